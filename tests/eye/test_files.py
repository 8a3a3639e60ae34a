"""EyeLink's trials and columns, BIDS eye tracking, and MATLAB tables."""

import gzip
import json

import numpy as np
import pytest
from scipy.io import savemat

import ideomotor
from ideomotor import InputError

SIDES = ["left", "right", "left"]


def asc(order, eyes="RIGHT", more="", rate=500, once=False):
    """Three trials whose lines come in `order`. Gaze is at x = 500 + 100 × the trial's number."""
    start = f"START\t0 \t{eyes}\tSAMPLES\tEVENTS\nSAMPLES\tGAZE\t{eyes}\tRATE\t{rate}"
    end = "END\t0 \tSAMPLES\tEVENTS\tRES\t 35.00\t 35.00"
    lines = ["** CONVERTED", "MSG\t0 GAZE_COORDS 0.00 0.00 1023.00 767.00", *[start] * once]
    clock = iter(range(10**6))

    def samples(x, count):
        eye = f"\t{x:7.1f}\t  384.0\t 900.0"
        gaze = eye if "\t" not in eyes else "\t   .\t   .\t 0.0" + eye
        return "\n".join(f"{next(clock) * 1000 // rate}{gaze}{more}\t..." for _ in range(count))

    for number, side in enumerate(SIDES, start=1):
        parts = {"start": start, "end": end, "id": f"MSG\t0 TRIALID {number}"}
        parts |= {"var": f"MSG\t0 !V TRIAL_VAR side {side}", "result": "MSG\t0 TRIAL_RESULT 0"}
        for part in order.split():
            lines.append(parts.get(part) or samples(500 + 100 * number * (part == "gaze"), 10))
    return "\n".join([*lines, *[end] * once]) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        asc("id start gaze end var result"),
        asc("id start gaze end result var"),
        asc("start idle id gaze var result idle end"),
        asc("start idle id gaze var end"),
        asc("start var id gaze result end"),
        asc("idle id gaze var result", once=True),
        asc("id gaze var", once=True),
        asc("start gaze end var"),
        asc("var start gaze end"),
        asc("id start gaze end var result", more="\t 1.0\t 1.0\t 35.00\t 35.00"),
        asc("id start gaze end var result", eyes="LEFT\tRIGHT", more="\t 35.00\t 35.00"),
    ],
    ids=range(11),
)
def test_eyelink_trials(tmp_path, text):
    (tmp_path / "a.asc").write_text(text)
    data = ideomotor.check("eye:pixels_per_degree=100", tmp_path).data
    assert list(data["side"]) == list(np.repeat(SIDES, 10))
    np.testing.assert_allclose(data["x"], np.repeat([1, 2, 3], 10) - 0.115)
    np.testing.assert_allclose(data["time"], np.tile(np.arange(10) / 500, 3))


def test_an_eyelink_trial_of_two_recordings_at_2000_hz(tmp_path):
    (tmp_path / "a.asc").write_text(asc("id start gaze end start gaze end var result", rate=2000))
    time = ideomotor.check("eye", tmp_path).data["time"]
    np.testing.assert_allclose(time, np.tile(np.arange(20) / 2000, 3))


@pytest.mark.parametrize(
    ("origin", "at"), [(["top", "left"], (600, 300)), (["center", "center"], (100, 100))]
)
def test_bids_eye_tracking(tmp_path, origin, at):
    stem = tmp_path / "sub-01_task-look"
    screen = {"ScreenDistance": 0.5, "ScreenResolution": [1000, 800], "ScreenSize": [0.5, 0.4]}
    files = {
        "events.json": json.dumps({"StimulusPresentation": screen | {"ScreenOrigin": origin}}),
        "events.tsv": "onset\tduration\ttrial_type\n0\t0.01\tgap\n0.02\t0.02\tstep\n",
    }
    for number, eye in enumerate(["left", "right"], start=1):
        sidecar = {"PhysioType": "eyetrack", "RecordedEye": eye, "SamplingFrequency": 500}
        sidecar |= {"Columns": ["timestamp", "x_coordinate", "y_coordinate"], "StartTime": 0}
        files[f"recording-eye{number}_physio.json"] = json.dumps(sidecar)
        files[f"recording-eye{number}_physioevents.json"] = '{"Columns": ["onset"]}'
        gaze = ["n/a\tn/a" if eye == "left" and n == 3 else "{}\t{}".format(*at) for n in range(20)]
        rows = "".join(f"{7000 + 2 * n}\t{cells}\n" for n, cells in enumerate(gaze))
        files[f"recording-eye{number}_physio.tsv.gz"] = gzip.compress(rows.encode())
    for name, content in files.items():
        content = content.encode() if isinstance(content, str) else content
        stem.with_name(f"{stem.name}_{name}").write_bytes(content)
    data = ideomotor.check("eye", tmp_path).data
    np.testing.assert_allclose(data[["x", "y"]], np.degrees(np.arctan(0.1)))
    np.testing.assert_allclose(data["time"], np.arange(20) / 500)
    assert ideomotor.check("eye:eye=left", tmp_path).data["x"].isna().sum() == 1
    assert len(ideomotor.check("eye", f"{stem}_recording-eye1_physio.tsv.gz").data) == 20
    split = ideomotor.check("eye", tmp_path, columns={"trial": "event", "condition": "trial_type"})
    assert list(split.data["condition"]) == ["gap"] * 5 + ["step"] * 10
    stem.with_name(f"{stem.name}_events.json").unlink()
    with pytest.raises(InputError, match="seem to be pixels"):
        ideomotor.check("eye", tmp_path)


def test_a_matlab_table_of_gaze(tmp_path):
    savemat(tmp_path / "a.mat", {"time": np.arange(9) / 500, "x": np.arange(9.0)})
    assert list(ideomotor.check("eye", tmp_path).data["x"]) == list(range(9))
