"""Formats, folders, damaged files and limits."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ideomotor
from ideomotor import InputError
from ideomotor.tables import ROW, RUN, UNSEEN, read_plain
from ideomotor.tables.limits import LIMITS
from tests.support import command, shared
from tests.tables.studies import SERIES, read, samples, trials


def test_a_folders_other_files_are_passed_over(tmp_path):
    trials().to_csv(tmp_path / "study.csv", index=False)
    pd.DataFrame({"stimulus": ["left"], "size": [3]}).to_excel(tmp_path / "conditions.xlsx")
    (tmp_path / "notes.txt").write_text('Ran on Tuesday, "late\nAll well, mostly, I think\n')
    (tmp_path / "study.log").write_text("0.1\tEXP\tstarted\n")
    (tmp_path / "._study.csv").write_bytes(b"\0\5")
    (results := tmp_path / "results").mkdir()
    (results / "run.json").write_text("{}")
    trials().to_csv(results / "trials.csv", index=False)
    table = read(tmp_path)
    assert list(table.inputs) == [str(tmp_path / "study.csv")]
    assert any("conditions.xlsx" in note for note in table.notes)


def test_a_persons_file_that_lacks_a_column_is_not_passed_over(tmp_path):
    trials(["a"]).to_csv(tmp_path / "a.csv")
    trials(["b"]).drop(columns="rt").to_csv(tmp_path / "b.csv")
    with pytest.raises(InputError, match=r"b\.csv has no column for rt"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "No rows"),
        ("a.csv", b"stimulus,rt\n", "No rows"),
        ("a.csv", b"stimulus,rt\nleft,0.5\nleft,0,5\n", "row 3: 3 cells"),
        ("a.csv", b'rt,stimulus\n0.5,"left\n0.6,left\n', "quotation mark"),
        ("a.csv", bytes(range(256)), "not text"),
        ("a.csv.gz", gzip.compress(b"stimulus,rt\nleft,0.5\n")[:-9], "gzip"),
        ("a.json", b'[{"rt": 1', "JSON"),
        ("a.xlsx", b"PK\x03\x04 and no more", "spreadsheet"),
        ("a.parquet", b"PAR1 and no more", "Parquet"),
    ],
)
def test_a_damaged_file_gets_a_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


@given(st.lists(st.sampled_from([*',;\t\n\r" 1', "0.5", "left", "rt", "NA", "é"]), max_size=30))
def test_any_text_under_a_header_is_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("any") / "a.csv"
    path.write_text("stimulus,rt\nleft,0.25\n" + "".join(pieces), encoding="utf-8")
    try:
        assert read(path).frame["rt"][0] == 0.25
    except InputError as error:
        assert "a.csv" in str(error)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Zoë", "Müller", "Ångström’s", "é"])
def test_accents_survive(tmp_path, encoding, name):
    trials([name]).to_csv(tmp_path / "a.csv", encoding=encoding)
    assert set(read(tmp_path).frame["subject"]) == {name}


def test_an_accent_is_the_same_however_it_was_composed():
    assert (
        read(trials(["Zo\u00eb", "Zoe\u0308"]).drop(columns="trial")).frame["subject"].nunique()
        == 1
    )


def test_a_workbook_with_two_tables_is_not_half_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name in ("one", "two"):
            trials([name]).to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match="'one' and 'two'"):
        read(tmp_path)


def test_a_workbook_with_a_stray_cell_far_out_is_refused(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
        trials().to_excel(book, sheet_name="data")
        book.sheets["data"]["ZZ100000"] = 1
    with pytest.raises(InputError, match="cells in a sheet"):
        read(tmp_path)


def test_limits(tmp_path, monkeypatch):
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"rt\n" + b"1\n" * 10**6))
    monkeypatch.setitem(LIMITS, "bytes in a file", 10**5)
    with pytest.raises(InputError, match="100,000 bytes in a file"):
        read(tmp_path / "bomb.csv.gz")
    monkeypatch.setitem(LIMITS, "rows or samples", 1000)
    with pytest.raises(InputError, match="1,000 rows or samples"):
        read(pd.DataFrame({"time": ["1 " * 2000], "x": ["1 " * 2000]}), SERIES)
    trials(length=1000).to_parquet(tmp_path / "long.parquet")
    with pytest.raises(InputError, match=r"long\.parquet.*1,000 rows or samples"):
        read(tmp_path / "long.parquet")


@pytest.fixture
def dataset(tmp_path):
    (tmp_path / "dataset_description.json").write_text('{"Name": "x"}')
    (tmp_path / "participants.tsv").write_text("participant_id\tage\nsub-01\t31\nsub-02\tn/a\n")
    sidecar = {"Columns": ["x"], "SamplingFrequency": 2, "StartTime": -1}
    (tmp_path / "task-go_physio.json").write_text(json.dumps(sidecar))
    for person in ("01", "02"):
        (folder := tmp_path / f"sub-{person}" / "ses-pre" / "beh").mkdir(parents=True)
        for run in (1, 2):
            stem = f"sub-{person}_ses-pre_task-go_run-{run}"
            events = (
                f"onset\tduration\tstimulus\tresponse_time\n0\t1\tleft\t0.{run}5\n2\t1\tleft\tn/a\n"
            )
            (folder / f"{stem}_events.tsv").write_text(events)
            (folder / f"{stem}_physio.tsv.gz").write_bytes(gzip.compress(b"7\nn/a\n9\n"))
    return tmp_path


def test_bids_events(dataset):
    frame = read(dataset).frame
    assert list(frame["subject"]) == ["sub-01"] * 4 + ["sub-02"] * 4
    assert list(frame["block"]) == [1, 1, 2, 2] * 2
    assert set(frame["session"]) == {"pre"}
    np.testing.assert_array_equal(frame["age"], [31] * 4 + [np.nan] * 4)
    np.testing.assert_array_equal(frame["rt"], [0.15, np.nan, 0.25, np.nan] * 2)


def test_bids_physio(dataset):
    frame = read(dataset, SERIES).frame
    np.testing.assert_array_equal(frame["time"], [-1, -0.5, 0] * 4)
    np.testing.assert_array_equal(frame["x"], [7, np.nan, 9] * 4)
    assert list(frame[ROW][:3]) == [1, 2, 3]


def test_eprime_trials_take_the_values_of_the_frames_around_them(tmp_path):
    def logged(level, **values):
        lines = "".join(f"{key.replace('_', '.')}: {value}\n" for key, value in values.items())
        return f"Level: {level}\n*** LogFrame Start ***\n{lines}*** LogFrame End ***\n"

    text = "*** Header Start ***\nLevelName: Session\nLevelName: Block\nSubject: 007\n"
    text += "*** Header End ***\n"
    for pace in ("fast", "slow"):
        text += logged(3, Stimulus="left", Slide_RT=512, Slide_ACC=1) * 2 + logged(2, Pace=pace)
    (tmp_path / "a.txt").write_text(text + logged(1, Age=30), encoding="utf-16")
    frame = read(tmp_path).frame
    assert frame[["subject", "block", "Pace", "Age", "rt"]].to_numpy().tolist() == (
        [["007", 1, "fast", 30, 0.512]] * 2 + [["007", 2, "slow", 30, 0.512]] * 2
    )


def test_real_eprime_logs():
    frame = read_plain(shared("exports/eprime")).frame
    assert set(frame["Subject"]) == {"001", "002"}
    assert list(frame.loc[0, ["Sound", "Correct", "Response"]]) == ["LAKE1.WAV", "Word", "Word"]
    with pytest.raises(InputError, match="positive time"):
        ideomotor.check("two-choice", shared("exports/eprime"))


def test_real_jspsych_export_as_json_and_csv(tmp_path):
    path = shared("exports/jspsych/demo-simple-rt-task.json")
    pd.DataFrame(json.loads(path.read_text())).to_csv(tmp_path / "a.csv", index=False)
    for data in (path, tmp_path):
        frame = ideomotor.check("two-choice", data).table.frame
        assert list(frame["rt"][:3]) == [0.612, 0.665, 0.523]
        assert (len(frame), frame[UNSEEN].sum(), frame[RUN].max()) == (10, 0, 0)


def test_real_opensesame_folder():
    folder = shared("two-choice/faulkenberry-opensesame")
    with pytest.raises(InputError, match='"subject": "@file"'):
        ideomotor.check("two-choice", folder)
    people = ideomotor.check("two-choice", folder, columns={"subject": "@file"}).people
    assert list(people["trials"]) == [192] * 35


def test_real_psychopy_files():
    folder = shared("exports/psychopy")
    with pytest.raises(InputError, match="several columns"):
        ideomotor.check("two-choice", folder)
    columns = {role: f"requiredResponse.{end}" for role, end in (("rt", "rt"), ("correct", "corr"))}
    with pytest.raises(InputError, match="below chance"):
        ideomotor.check(
            "two-choice", folder, columns=columns | {"response": "requiredResponse.keys"}
        )
    people = ideomotor.check(
        "two-choice",
        folder,
        columns={"stimulus": "requiredResponse", "response": "@none", "block": "blocks.thisN"},
        derive={
            "correct": "missing(feedbackResponse.rt)",
            "rt": "coalesce(feedbackResponse.rt, requiredResponse.rt)",
        },
    ).people
    assert list(people["blocks"]) == [7, 7, 7]
    assert people["errors"].sum() == 37


def test_real_mouse_tracks():
    frame = read(shared("reach/kh2017/KH2017_raw.csv"), SERIES).frame
    assert len(frame.groupby(["subject", "trial"])) == 1140
    assert list(frame["time"][:2]) == [96.581, 96.591]


def test_check_on_the_command_line(tmp_path):
    trials().to_csv(tmp_path / "a.csv", index=False)
    done = command("check", "two-choice", tmp_path, "--where", "block == 1")
    assert (done.returncode, done.stderr) == (0, "")
    assert "40 trials of 2 people" in done.stdout
    samples().to_csv(tmp_path / "a.csv", index=False)
    refused = command("check", "two-choice", tmp_path)
    assert refused.returncode == 2
    assert refused.stderr.count("\n") == 1
    assert "--column rt=NAME" in refused.stderr


def test_valid_utf8_is_never_taken_for_another_encoding(tmp_path):
    file = tmp_path / "minus.csv"
    lines = "".join(f"a,{row},−0.{row},−1.{row}\n" for row in range(3))
    file.write_text("subject,trial,position,joystick\n" + lines, encoding="utf-8")
    assert read_plain(file).frame["joystick"].tolist() == [-1.0, -1.1, -1.2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("heading", ["#", "−", "é", "名前", "charset=cp1252"])
def test_the_first_heading_does_not_sway_the_encoding(tmp_path, encoding, heading):
    (tmp_path / "a.csv").write_text(f"{heading},b\nZoë,−1\nÅsa,−2\n", encoding=encoding)
    assert read_plain(tmp_path).frame[heading].tolist() == ["Zoë", "Åsa"]
