import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ideomotor import InputError, measure
from ideomotor.paradigms import find_paradigm
from ideomotor.paradigms.faces.evidence import EMOTIONS
from ideomotor.studies.faces import simulate
from tests.support import shared
from tests.tables.forms import FORMS, assert_reads_alike

SCORES = list(EMOTIONS)
FACET = """#Study : S
#Version : 5.7
\t\t\t\t\t\t
Name\tStimulusName\tEventSource\tTimestamp\tNoOfFaces\tJoy Evidence\tJoy Intensity\tYaw
ann\troad\tET\t10\t-1\t\t\t
ann\troad\tEmotient FACET\t33\t1\t-1.5\t0\t3
ann\troad\tET\t43\t-1\t\t\t
ann\troad\tET|Emotient FACET\t66\t-1\t\t\t
ann\twall\tEmotient FACET\t100\t1\t2.5\t0\t40
"""


def test_the_public_facet_export():
    path = shared("faces/exports/iMotions_Test_v6.txt")
    theirs, ours = pd.read_csv(path, sep="\t", skiprows=5), measure("faces", path).measures
    np.testing.assert_allclose(ours["time"], theirs["Timestamp"] / 1000)
    np.testing.assert_array_equal(ours["face_found"], theirs["NoOfFaces"])
    np.testing.assert_allclose(ours[SCORES], theirs[[f"{n.title()} Evidence" for n in SCORES]])


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_alike_however_it_was_saved(form, tmp_path):
    clean = simulate(np.random.default_rng(0), seconds=0.4)[:36].rename(columns={"time_s": "time"})
    clean["face_found"] = (clean.index != 5).astype(int)
    clean.loc[5, SCORES] = np.nan
    assert_reads_alike(find_paradigm("faces"), clean, form, tmp_path)


def test_facet_columns_go_by_their_own_names():
    result = measure("faces:group=Gender", shared("faces/exports/iMotions_Test_v6.txt"))
    assert result.people["group"].tolist() == ["MALE"]
    assert "StimulusName" in result.report
    assert "time_ms" not in result.report


def test_facet_time_stamps_with_thousands_points_are_refused(tmp_path):
    rows = [f"ann\troad\tEmotient FACET\t{at}\t1\t-1\t0\t3\n" for at in ("990", "1.023", "1.056")]
    (path := tmp_path / "export.txt").write_text(FACET[: FACET.index("ann")] + "".join(rows))
    with pytest.raises(InputError, match=r"row 6: Timestamp falls to 1\.023"):
        measure("faces", path)


def test_the_public_py_feat_export():
    path = shared("faces/exports/001.csv")
    theirs, result = pd.read_csv(path), measure("faces", path)
    np.testing.assert_allclose(1 / (1 + 10 ** -result.measures["joy"]), theirs["happiness"])
    assert result.measures[["time", "contempt"]].isna().all(axis=None)
    assert any("faces:fps" in each for each in result.warnings)
    np.testing.assert_allclose(measure("faces:fps=2", path).measures["time"], theirs["frame"] / 2)


def test_facet_rows_among_an_eye_trackers(tmp_path):
    (path := tmp_path / "export.txt").write_text(FACET)
    result = measure("faces", path)
    assert result.measures["time"].tolist() == [0.033, 0.066, 0.1]
    assert result.measures["face_found"].tolist() == [1, 0, 1]
    assert result.subjects[["subject", "condition", "joy"]].to_numpy().tolist() == [
        ["ann", "road", -1.5],
        ["ann", "wall", 2.5],
    ]
    assert measure("faces", path, where="Yaw < 20").people["joy"].tolist() == [-1.5]
    path.write_text(FACET.replace("2.5", "oops"))
    with pytest.raises(InputError, match=r"row 9.*'oops'"):
        measure("faces", path)


@pytest.mark.parametrize("joy", ["happiness", "Happy"])
def test_py_feat_with_a_second_face_and_with_none(joy):
    rows = [(0, 100, 0.5), (1, 400, 0.99), (1, 102, 0.1), (2, 400, 0.99), (3, np.nan, np.nan)]
    export = pd.DataFrame([*rows, (4, 101, 1.0)], columns=["frame", "FaceRectX", joy]).assign(
        FaceRectY=50, FaceRectWidth=90, FaceRectHeight=110, input=r"C:\d\sub-07_ses-2_video.mp4"
    )
    frames = measure("faces:fps=10", export).measures
    np.testing.assert_allclose(frames["joy"], [0, np.log10(1 / 9), np.nan, np.nan, 6])
    assert frames["n_faces"].tolist() == [1, 2, 1, 0, 1]
    assert frames["time"].tolist() == [0, 0.1, 0.2, 0.3, 0.4]
    assert frames.loc[0, ["subject", "session"]].tolist() == ["sub-07", 2]


def test_other_scales_are_never_taken_for_evidence():
    table = pd.DataFrame({"time": [0, 0.1, 0.2], "Joy": [50, 10, 90]})
    with pytest.raises(InputError, match="faces:scale=probability"):
        measure("faces", table)
    with pytest.raises(InputError, match="row 1: joy is 50, which is no probability"):
        measure("faces:scale=probability", table)
    joy = measure("faces:scale=percent", table).measures["joy"]
    np.testing.assert_allclose(joy, np.log10([1, 1 / 9, 9]), atol=1e-12)
    with pytest.raises(InputError, match="no column for any of anger"):
        measure("faces", table.rename(columns={"Joy": "valence"}))


def test_an_expressions_name_means_its_evidence():
    table = pd.DataFrame({"time": [0, 0.1, 0.2], "smile": [0.2, 0.6, 0.9]})
    derive = {"joy": "smile", "smiling": "joy > 0"}
    result = measure("faces:scale=probability", table, derive=derive, where="joy < 0.5")
    assert result.measures["smiling"].tolist() == [0, 1, 1]
    assert result.subjects["n_frames"].tolist() == [2]
    with pytest.raises(InputError, match="Unknown column 'limit'"):
        measure("faces:scale=probability", table, derive=derive, where="joy < limit")


def test_spoiled_rows():
    table = pd.DataFrame({"subject": [*"aaaa", "Total"], "time": np.arange(5) / 30, "joy": -1})
    with pytest.raises(InputError, match="row 5: 'Total' has one frame"):
        measure("faces", table)
    export = pd.DataFrame({"frame": ["0", "1"], "FaceRectX": ["?", "9"], "happiness": 0.5})
    assert measure("faces", export).measures["joy"].tolist() == [0, 0]
    with pytest.raises(InputError, match="row 2, column 'frame': 'one'"):
        measure("faces", export.assign(frame=["0", "one"]))


def test_a_code_for_missing_is_refused():
    with pytest.raises(InputError, match="row 2: joy is -99"):
        measure("faces", pd.DataFrame({"time": [0, 0.1, 0.2], "joy": [-1, -99, 1]}))


def test_a_frame_without_a_face_has_no_evidence():
    table = pd.DataFrame({"time": [0, 0.1, 0.2], "joy": [-1, 0, -2], "face_found": [1, 0, 1]})
    assert measure("faces", table).subjects["joy"].tolist() == [-1.5]


def test_our_own_table_reads_back(tmp_path):
    first = measure("faces", shared("faces/exports/iMotions_Test_v6.txt"), out=tmp_path / "a")
    again = measure("faces", tmp_path / "a" / "measures.csv")
    pd.testing.assert_frame_equal(again.subjects, first.subjects)


def test_exports_need_no_extra(tmp_path):
    (tmp_path / "export.txt").write_text(FACET)
    (tmp_path / "a.mp4").write_bytes(b"0")
    script = """
import sys
sys.modules.update(dict.fromkeys(["av", "onnxruntime", "huggingface_hub"]))
import ideomotor
print(len(ideomotor.measure("faces", "export.txt", out="out").measures))
ideomotor.measure("faces", "a.mp4")
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.stdout == "3\n"
    assert "pip install 'ideomotor[faces]'" in done.stderr
