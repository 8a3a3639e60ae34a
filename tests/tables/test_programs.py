"""What each program writes gives the clean table, and each remedy works when it is followed."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.io import savemat

import ideomotor
from ideomotor import InputError
from ideomotor.tables import EXCLUDED, RUN, UNSEEN, evaluate
from ideomotor.tables.participants import read_participants
from tests.tables.remedies import followed
from tests.tables.studies import SERIES, read, samples, trials

ONE, THREE = trials(["7"], blocks=1, length=40), trials("abc", blocks=1, length=12)
LATE = ONE["trial"] % 8 == 0
MS = (1000 * ONE["rt"]).round().astype(int)


def checked(data, **instructions):
    return ideomotor.check("two-choice", data, **instructions).table.frame


def assert_same(frame, clean, late=None):
    late = np.zeros(len(clean), dtype=bool) if late is None else late
    assert list(frame[EXCLUDED] == "no response") == list(late)
    for name in ("rt", "correct"):
        np.testing.assert_allclose(frame[name], clean[name].mask(late))
    assert not frame[UNSEEN].any()


@pytest.mark.parametrize(
    ("column", "answer", "limit", "screen"),
    [
        ("Zone Type", "response_keyboard", "timelimit_screen", "Screen Number"),
        ("Response Type", "response", "timedOut", "Screen"),
    ],
)
def test_gorilla(tmp_path, column, answer, limit, screen):
    about = {"Participant Private ID": 7, "Trial Number": ONE["trial"], "Display": "task"}
    feedback = pd.DataFrame(about | {screen: 3, column: limit, "Reaction Time": 300, "Correct": 0})
    responses = feedback.assign(
        **{screen: 2, column: np.where(LATE, limit, answer), "Reaction Time": MS.mask(LATE, 1500)},
        Response=ONE["response"].mask(LATE),
        Correct=ONE["correct"].mask(LATE, 0),
        Attempt=1,
    )
    again = responses[~LATE].iloc[:3].assign(Attempt=2, Correct=1)
    rows = pd.concat([responses, again, feedback]).sort_index(kind="stable")
    (tmp_path / "a.csv").write_text(rows.to_csv(index=False) + "END OF FILE\n")
    assert_same(checked(tmp_path), ONE, LATE)


def test_a_column_that_marks_timeouts_outranks_what_else_the_row_says():
    raw = ONE.assign(timed_out=LATE, rt=ONE["rt"].mask(LATE, 1.5), event=np.where(LATE, "x", "y"))
    assert_same(checked(raw), ONE, LATE)


def test_inquisit(tmp_path):
    keys = ONE["response"].map({"left": 18, "right": 23})
    rows = pd.DataFrame({"subject": 7, "blocknum": 2, "trialcode": ONE["stimulus"]}).assign(
        response=keys.mask(LATE, 0),
        correct=ONE["correct"].mask(LATE, 0),
        latency=MS.mask(LATE, 900),
    )
    crosses = rows.assign(trialcode="cross", response=0, correct=1, latency=500)
    rows = pd.concat([crosses, rows]).sort_index(kind="stable").assign(trialnum=range(80))
    rows.to_csv(tmp_path / "a.iqdat", sep="\t", index=False)
    assert_same(checked(tmp_path), ONE, LATE)


def test_a_timeout_that_is_a_penalty_hides_no_response():
    assert_same(checked(ONE.assign(timeout=ONE["trial"] % 3 == 0)), ONE)


def test_most_trials_may_time_out():
    keys, late = ONE["response"].map({"left": 18, "right": 23}), ONE["trial"] % 5 < 3
    rows = ONE[["subject", "trial"]].assign(trialcode="test", response=keys.mask(late, 0))
    rows = rows.assign(correct=ONE["correct"].mask(late, 0), latency=MS.mask(late, 900))
    assert_same(checked(rows), ONE, late)


def test_inquisit_keys_recoded_as_0_and_1_are_responses():
    rows = ONE.assign(trialcode="test", response=1 * (ONE["response"] == "left"))
    assert_same(checked(rows.rename(columns={"rt": "latency"})), ONE)


def test_an_eprime_export_without_its_trial_column():
    rows = trials(["7"], blocks=2, length=20)
    names = {"subject": "Subject", "block": "Block", "rt": "S.RT", "correct": "S.ACC"}
    frame = checked(rows[list(names)].rename(columns=names).assign(Procedure="p"))
    assert frame[RUN].nunique() == 2
    assert_same(frame, rows)


def test_psytoolkit(tmp_path):
    status = (2 - ONE["correct"]).mask(LATE, 3).astype(int)
    rows = zip(ONE["stimulus"], status, MS.mask(LATE, 2000), strict=True)
    (tmp_path / "a.txt").write_text("".join(f'"main" {a} {b} {c} \n' for a, b, c in rows))
    with pytest.raises(InputError, match="no header"):
        checked(tmp_path)
    (tmp_path / "data.csv").write_text("participant,age\na.txt,31\n")
    columns = {"stimulus": "column_2", "correct": "column_3", "rt": "column_4"}
    assert_same(checked(tmp_path, columns=columns), ONE, LATE)


def lines(records, between="\n"):
    return between.join(map(json.dumps, records))


JATOS = {
    "a list a line": lines,
    "an object a line": lambda people: lines({"browser": "x", "data": own} for own in people),
    "text in an object": lambda people: lines({"data": json.dumps(own)} for own in people),
    "appended": lambda people: "\n".join(lines(own, "") for own in people),
    "appended by block": lambda people: "\n".join(lines([p[:6], p[6:]], "") for p in people),
    "a list of lists": json.dumps,
    "a list of objects": lambda people: json.dumps([{"trials": own} for own in people]),
    "by key": lambda people: json.dumps(dict(zip("xyz", people, strict=True))),
    "saved twice": lambda people: lines(part for own in people for part in (own[:5], own)),
}
COUNTED = {
    "a trial a line": lambda people: "\n".join(map(lines, people)),
    "a block a line": lambda people: "\n".join(lines([own[:6], own[6:]]) for own in people),
}


@pytest.mark.parametrize(
    ("shape", "counted"), [*((s, False) for s in JATOS), *((s, True) for s in JATOS | COUNTED)]
)
def test_each_jatos_record_is_a_person(tmp_path, shape, counted):
    rows = THREE.assign(trial_index=THREE["trial"] - 1).drop(columns=["block", "trial"])
    rows = rows if counted else rows.drop(columns="trial_index")
    people = [own.drop(columns="subject").to_dict("records") for _, own in rows.groupby("subject")]
    (tmp_path / "results.txt").write_text((JATOS | COUNTED)[shape](people))
    frame = checked(tmp_path)
    assert list(frame.groupby("subject").size()) == [12, 12, 12]
    assert_same(frame, THREE)


@pytest.mark.parametrize("wrap", [dict, lambda form: [form | {"trial_index": 0}]])
@pytest.mark.parametrize("order", ["FT", "TF", "FTT", "TTF", "TFT", "forms first"])
def test_an_id_in_a_record_of_its_own_names_the_right_tasks(tmp_path, wrap, order):
    records = []
    for who, rows in THREE.groupby("subject"):
        task = rows.drop(columns=["subject", "block", "trial"]).to_dict("records")
        parts = iter([task[:6], task[6:]] if order.count("T") == 2 else [task])
        kinds = "FT" if order == "forms first" else order
        records += [wrap({"subject": who}) if kind == "F" else next(parts) for kind in kinds]
    if order == "forms first":
        records.sort(key=len)
    (tmp_path / "r.txt").write_text(lines(records))
    if order in ("TFT", "forms first"):
        with pytest.raises(InputError, match="whose trials are whose"):
            checked(tmp_path)
    else:
        assert list(checked(tmp_path)["subject"]) == list(THREE["subject"])
        assert_same(checked(tmp_path), THREE)


def test_an_id_logged_once_names_its_whole_record_and_no_other(tmp_path):
    people = [own.iloc[:, 1:].to_dict("records") for _, own in THREE.groupby("subject")]
    people[1][0]["participant"] = "ann"
    (tmp_path / "r.txt").write_text(lines(people))
    assert list(checked(tmp_path)["subject"].unique()) == ["r-1", "ann", "r-3"]


@pytest.mark.parametrize("saved", [False, True])
def test_the_keys_of_a_concatenated_dict_are_not_pooled(tmp_path, saved):
    data = pd.concat({who: own.iloc[:, 1:] for who, own in THREE.groupby("subject")})
    if saved:
        data.to_csv(data := tmp_path / "a.csv")
    assert list(followed("two-choice", data).data["subject"]) == list(THREE["subject"])


@pytest.mark.parametrize("text", [",score\np0,3\np1,9\n", ",group\np0,old\np1,young\n"])
def test_participants_in_an_unnamed_column(tmp_path, text):
    (file := tmp_path / "people.csv").write_text(text)
    for data in (file, pd.read_csv(file, index_col=0), pd.read_csv(file)):
        people = read_participants(data)
        assert list(people.frame[people.subject]) == ["p0", "p1"]


def test_row_numbers_are_not_taken_for_ids(tmp_path):
    (file := tmp_path / "people.csv").write_text(",code,score\n1,2,3\n2,1,9\n")
    with pytest.raises(InputError, match="cannot tell which column"):
        read_participants(file)


@pytest.mark.parametrize("extra", [{}, {"task": "go"}])
def test_bids_tasks_are_not_pooled(tmp_path, extra):
    for run, task in enumerate(["flanker", "stroop"], start=1):
        rows = ONE.iloc[:, 2:].assign(rt=ONE["rt"] * run, **extra)
        rows.to_csv(tmp_path / f"sub-1_task-{task}_run-{run}_events.tsv", sep="\t", index=False)
    assert_same(followed("two-choice", tmp_path).table.frame, ONE)
    assert len(followed("two-choice", tmp_path, remedy=1).data) == 80


COUNT = np.arange(40)
LEVELS = {
    "Block": ({"Block": COUNT + 1}, 1),
    "Block, with one Trial": ({"Block": COUNT + 1, "Trial": 1}, 1),
    "Trial": ({"Block": COUNT // 20 + 1, "Trial": COUNT % 20 + 1}, 2),
    "SubTrial": ({"Block": COUNT // 20 + 1, "Trial": COUNT // 10 % 2, "SubTrial": COUNT % 10}, 4),
    "a list, then Block": (
        {"Block": np.maximum(COUNT - 8, 1), "Trial": np.where(COUNT < 10, COUNT + 1, np.nan)},
        2,
    ),
}


def eprime_rows(levels):
    slide = {"Slide.RESP": ONE["response"], "Slide.ACC": ONE["correct"], "Slide.RT": MS}
    return pd.DataFrame({"Subject": 7, "Session": 1, **levels, "Procedure": "P", **slide})


@pytest.mark.parametrize("level", LEVELS)
def test_eprime_trials_at_any_level(level):
    levels, blocks = LEVELS[level]
    frame = checked(eprime_rows(levels))
    assert frame[RUN].nunique() == blocks
    assert_same(frame, ONE)


def test_eprime_levels_survive_empty_rows_and_capitals(tmp_path):
    rows = eprime_rows(LEVELS["Block, with one Trial"][0]).rename(columns=str.upper)
    (tmp_path / "a.csv").write_text(rows.to_csv(index=False).replace("\n", "\n\n", 3))
    assert checked(tmp_path)[RUN].nunique() == 1


def test_eprime_parts_of_a_trial_count_once():
    rows = eprime_rows(LEVELS["Trial"][0])
    parts = pd.concat(rows.assign(SubTrial=part) for part in (1, 2, 3)).sort_index(kind="stable")
    assert_same(checked(parts), ONE)


def test_an_eprime_log_with_a_list_for_each_trial(tmp_path):
    text = "*** Header Start ***\nSubject: 7\n*** Header End ***\n"
    for row in eprime_rows({}).to_dict("records"):
        values = "".join(f"{name}: {value}\n" for name, value in row.items())
        for level, body in ((3, values), (2, "")):
            text += f"Level: {level}\n*** LogFrame Start ***\n{body}*** LogFrame End ***\n"
    (tmp_path / "a.txt").write_text(text)
    assert_same(frame := checked(tmp_path), ONE)
    assert frame[RUN].nunique() == 1


def _rds(path, frame):
    pytest.importorskip("rdata").write_rds(path, frame.astype({"response": "category"}))


def _structure_array(path, frame):
    records = np.array([tuple(row) for row in frame.to_numpy()], [(n, object) for n in frame])
    savemat(path, {"results": records})


def _vectors(frame):
    return {name: column.to_numpy() for name, column in frame.drop(columns="subject").items()}


def _version_7_3(path, frame):
    import h5py

    with h5py.File(path, "w", userblock_size=512) as file:
        for name in ("correct", "rt"):
            file[name] = frame[[name]].to_numpy().T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "a.rds": _rds,
    "a.RData": lambda path, frame: pytest.importorskip("rdata").write_rda(path, {"d": frame}),
    "a.sav": lambda path, frame: pytest.importorskip("pyreadstat").write_sav(frame, path),
    "a.feather": lambda path, frame: frame.to_feather(path),
    "structures.mat": _structure_array,
    "structure.mat": lambda path, frame: savemat(path, {"subject": "7", "d": _vectors(frame)}),
    "vectors.mat": lambda path, frame: savemat(path, _vectors(frame)),
    "hdf5.mat": _version_7_3,
}


@pytest.mark.parametrize("name", WRITERS)
def test_saved_workspaces(tmp_path, name):
    clean = ONE.assign(rt=ONE["rt"].mask(LATE))
    texts = dict.fromkeys(["subject", "stimulus", "response"], object)
    WRITERS[name](tmp_path / name, clean.astype(texts))
    assert_same(checked(tmp_path), ONE, LATE)


def test_a_row_of_char_has_a_letter_for_each_trial(tmp_path):
    letters = ONE["response"].str[0]
    savemat(
        tmp_path / "a.mat", _vectors(ONE[["subject", "correct", "rt"]]) | {"key": letters.sum()}
    )
    assert list(checked(tmp_path)["response"]) == list(letters)


def test_a_field_of_ids_that_is_too_short_is_not_passed_over(tmp_path):
    savemat(tmp_path / "a.mat", _vectors(ONE) | {"subject": np.repeat([1, 2], 20)[:-1]})
    with pytest.raises(InputError, match="'subject' has 39 values, and the others 40"):
        checked(tmp_path)


@pytest.mark.parametrize("totals", [["Total"], ["Mean", "SD"], ["average:", None]])
def test_a_row_of_totals_is_no_person(totals):
    people = pd.DataFrame({"subject": ["SD", "Max", *"abcd"], "age": range(20, 26)})
    people["score"] = [3.0, 1, 4, 1, 5, 9]
    raw = pd.concat([people, pd.DataFrame({"subject": totals, "age": 135, "score": 23})])
    assert list(read_participants(raw).frame["subject"]) == list(people["subject"])
    ours, clean = (ideomotor.groups(data, formula="score ~ age") for data in (raw, people))
    pd.testing.assert_frame_equal(ours.coefficients, clean.coefficients)


def test_matlab_matrices(tmp_path):
    savemat(tmp_path / "a.mat", {"m": ONE[["correct", "rt"]].to_numpy()})
    assert_same(checked(tmp_path, columns={"correct": "column_1", "rt": "column_2"}), ONE)
    clean = samples(["a"])
    series = {name: clean[name].to_numpy().reshape(3, -1) for name in ("time", "x")}
    savemat(tmp_path / "a.mat", {"paths": {"trial": [1, 2, 3], **series}})
    pd.testing.assert_frame_equal(read(tmp_path, SERIES).frame[list(clean)], clean)


@pytest.mark.parametrize("name", ["a.xlsx", "a.mat"])
def test_one_of_several_tables_is_chosen_as_the_message_says(tmp_path, name):
    tables = {"first": ONE.drop(columns="subject"), "second": THREE[:12].drop(columns="subject")}
    if name == "a.mat":
        savemat(tmp_path / name, {key: _vectors(t.assign(subject=0)) for key, t in tables.items()})
    else:
        with pd.ExcelWriter(tmp_path / name) as book:
            for key, table in tables.items():
                table.to_excel(book, sheet_name=key, index=False)
    with pytest.raises(InputError, match="'first' and 'second'") as refusal:
        checked(tmp_path)
    (first,) = shlex.split(re.search('as in (".*")', refusal.value.message)[1])
    assert_same(checked(first), ONE)
    assert len(checked(f"{tmp_path}::second")) == 12
    assert list(checked([first, first.replace("::first", "::second")]).value_counts("subject")) == [
        40,
        12,
    ]


def test_a_workspace_beside_the_tables_is_a_copy(tmp_path):
    ONE.to_csv(tmp_path / "a.csv", index=False)
    _structure_array(tmp_path / "a.mat", ONE)
    assert_same(checked(tmp_path), ONE)


def test_arrow_and_polars_frames():
    assert_same(checked(pa.table(THREE)), THREE)
    assert_same(checked(pytest.importorskip("polars").from_pandas(THREE)), THREE)


@pytest.mark.parametrize("form", [None, "%Y-%m-%dT%H:%M:%S.%f+01:00", "%H:%M:%S.%f"])
def test_date_times(form):
    clean = samples()
    stamps = pd.Timestamp("2027-01-05 10:59:59.95") + pd.to_timedelta(clean["time"], unit="s")
    time = read(clean.assign(time=stamps.dt.strftime(form) if form else stamps), SERIES).frame[
        "time"
    ]
    np.testing.assert_allclose(time - time[0], clean["time"], atol=1e-6)


def test_a_clock_in_whole_seconds_is_refused():
    clean = samples()
    raw = clean.assign(time=1.8e9 + 5 * clean["trial"], sample=(100 * clean["time"]).round())
    with pytest.raises(InputError, match="too coarse"):
        read(raw, SERIES)
    time = read(raw, SERIES, derive={"time": "sample/100"}).frame["time"]
    np.testing.assert_allclose(time, clean["time"])


def test_trials_may_have_text_for_ids():
    shuffled = ONE.assign(trial="t" + ONE["trial"].astype(str)).sort_values("trial")
    assert_same(checked(shuffled), ONE)
    clean = samples()
    raw = clean.assign(trial=clean["trial"].map({1: "dog", 2: "cat", 3: "ant"}))
    pd.testing.assert_frame_equal(read(raw, SERIES).frame[list(clean)], clean)


def test_a_total_or_a_row_of_units_is_no_sample():
    clean = samples()
    named = clean.assign(trial="id" + clean["trial"].astype(str))
    total = pd.DataFrame({"subject": ["a"], "trial": "Total", "time": 9.0, "x": 9.0})
    assert len(read(pd.concat([named, total]), SERIES).frame) == len(clean)
    units = pd.DataFrame({"subject": ["-"], "time": "-", "x": "-"})
    assert len(read(pd.concat([units, clean[:12].drop(columns="trial")]), SERIES).frame) == 12


def test_numpys_types_in_cells():
    assert_same(checked(ONE.assign(rt=[str([value]) for value in ONE["rt"].to_numpy()])), ONE)
    clean = samples(["a"], count=1)
    raw = pd.DataFrame({name: [str(list(clean[name].to_numpy()))] for name in ("time", "x")})
    assert "np.float64" in raw["x"][0]
    np.testing.assert_array_equal(read(raw, SERIES).frame["x"], clean["x"])


@pytest.mark.parametrize("edges", ["1e999", "-1e999, 1", "1, 1.0000000000001"])
def test_cut_refuses_edges_that_make_no_bands(edges):
    with pytest.raises(InputError, match="rising edges"):
        evaluate(f"cut(rt, {edges})", ONE)
