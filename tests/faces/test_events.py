"""Faces beside an ordinary task's events, and action units beside emotions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ideomotor
from ideomotor import InputError, measure
from tests.support import shared

PEOPLE = [f"sub-{n:02}" for n in range(1, 9)]
ONSETS = 101 + 3.0 * np.arange(6)


@pytest.fixture(scope="module")
def events():
    one = pd.DataFrame({"onset": ONSETS, "duration": 1.5, "trial_type": ["win", "loss"] * 3})
    return pd.DataFrame({"subject": PEOPLE}).merge(one.assign(rt=0.5), how="cross")


@pytest.fixture(scope="module")
def faces():
    """Joy rises by 1 during a win, and so does AU12, by 2. Fear does nothing."""
    rng, time = np.random.default_rng(0), np.arange(200) / 10
    since = (100.05 + time - ONSETS[::2, None]).T
    win = ((since >= 0) & (since < 1.5)).any(axis=1)
    frames = pd.DataFrame({"subject": PEOPLE, "group": ["a", "b"] * 4, "video_start": 100.05})
    frames = frames.merge(pd.DataFrame({"time": time, "win": win}), how="cross")
    joy, fear, smile = rng.normal(0, 0.1, (3, len(frames)))
    win = frames.pop("win")
    return frames.assign(joy=joy - 2 + win, fear=fear - 1, AU12_r=smile + 1 + 2 * win)


@pytest.fixture(scope="module")
def aligned(faces, events):
    return measure("faces", faces, align=events)


def test_each_event_has_the_mean_of_its_own_frames(faces, events, aligned):
    at = faces["video_start"] + faces["time"]
    for event, row in zip(events.itertuples(), aligned.trials.itertuples(), strict=True):
        since = (at - event.onset)[faces["subject"] == event.subject]
        assert row.joy == pytest.approx(faces["joy"][since.index[since.between(0, 1.5)]].mean())
        before = faces["joy"][since.index[since.between(-0.5, 0)]].mean()
        assert row.joy_before == pytest.approx(before)
        assert (row.trial_condition, row.rt, row.n_frames) == (event.trial_type, 0.5, 15)
    assert aligned.measures["trial_condition"].value_counts().to_dict() == {"win": 360, "loss": 360}


def test_conditions_are_compared_within_people(aligned):
    tests = aligned.tests.set_index(["test", "emotion"])
    means = aligned.trials.pivot_table("fear", "subject", "trial_condition")
    paired = stats.ttest_rel(means["win"], means["loss"])
    assert tests.loc[("condition", "fear"), "p"] == pytest.approx(paired.pvalue)
    effects = tests.loc["condition", "estimate"].to_dict()
    assert effects == pytest.approx({"fear": 0, "joy": 1, "au12_r": 2}, abs=0.03)
    assert tests.loc[("onset", "joy"), "estimate"] == pytest.approx(0.5, abs=0.03)
    assert any("win shows more AU12 (lip corner puller) than loss" in f for f in aligned.findings)
    assert aligned.figures["time-course-au12_r"].axes[0].get_ylabel() == "Intensity (0 to 5)"


def test_groups_takes_events_and_not_frames(faces, events):
    ages = pd.DataFrame({"subject": PEOPLE, "age": range(20, 28)})
    result = measure("faces", faces, align=events, participants=ages)
    fitted = ideomotor.groups(result, "joy ~ trial_condition + group + age + (1 | subject)")
    assert len(fitted.tables["data"]) == len(events)


def test_three_conditions_get_an_f_test(faces, events):
    kinds = np.tile(["win", "loss", "win", "draw", "win", "loss"], len(PEOPLE))
    tests = measure("faces", faces, align=events.assign(trial_type=kinds)).tests
    assert tests.query("test == 'condition' and p_holm < 0.05")["emotion"].tolist() == [
        "joy",
        "au12_r",
    ]


def test_action_units_leave_the_emotions_tests_alone(faces, events, aligned):
    alone = measure("faces", faces.drop(columns="AU12_r"), align=events).tests
    beside = aligned.tests[aligned.tests["emotion"] != "au12_r"].reset_index(drop=True)
    pd.testing.assert_frame_equal(beside, alone)


def as_samples(events):
    trials = events.assign(trial=np.tile(np.arange(6), len(PEOPLE))).drop(columns="duration")
    return trials.merge(pd.DataFrame({"time": np.arange(16) / 10, "x": range(16)}), how="cross")


def in_milliseconds(events):
    timed = events.assign(onset_ms=1000 * events["onset"], duration_ms=1500)
    return timed.drop(columns=["onset", "duration"])


@pytest.mark.parametrize(
    "form", [as_samples, in_milliseconds, lambda events: events.sort_values("trial_type")]
)
def test_other_forms_of_the_same_events(faces, events, aligned, form):
    result = measure("faces", faces, align=form(events))
    pd.testing.assert_frame_equal(result.conditions, aligned.conditions)


def test_bids_events_with_a_run_each(faces, events, aligned, tmp_path):
    for (subject, run), rows in events.groupby(["subject", events["onset"] // 109.5 + 1]):
        rows = rows.drop(columns="subject").assign(onset=rows["onset"] - 9 * (run - 1))
        path = tmp_path / f"{subject}_task-bet_run-{run:02.0f}_events.tsv"
        rows.to_csv(path, sep="\t", index=False)
    later = faces["time"] >= 9
    runs = faces.assign(run=later + 1, time=faces["time"] - 9 * later)
    result = measure("faces", runs, align=tmp_path)
    pd.testing.assert_frame_equal(result.conditions, aligned.conditions)
    with pytest.raises(InputError, match="begin again"):
        measure("faces", faces, align=tmp_path)


def test_trials_without_a_duration_last_until_the_next(faces, events):
    trials = events.drop(columns="duration")
    assert measure("faces", faces, align=trials).trials["n_frames"].eq(30).all()
    wins = measure("faces", faces, align=trials, align_where="trial_type == 'win'")
    assert wins.trials["duration"].tolist() == [3] * 24
    timed = measure("faces", faces, align=trials, align_derive={"duration": "rt"})
    assert timed.trials["n_frames"].eq(5).all()


def test_a_frame_counts_in_every_event_and_is_labelled_by_the_newest(faces, events):
    block = pd.DataFrame({"subject": PEOPLE, "onset": 100.5, "duration": 18, "trial_type": "block"})
    both = pd.concat([block, events]).sort_values(["subject", "onset"])
    result = measure("faces", faces, align=both)
    assert result.trials["n_frames"].tolist()[:2] == [180, 15]
    assert result.measures["trial_condition"].value_counts()["win"] == 360


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"onset": 101}, "begin again"),
        ({"onset": lambda f: f["onset"] % 9}, "begin again"),
        ({"onset": lambda f: (f["onset"] - 101) * 1000, "duration": 1500}, "cannot be seconds"),
        ({"duration": 1500}, "cannot be seconds"),
        ({"duration": 150}, "cannot be seconds"),
        ({"onset": lambda f: f["onset"] + 100}, "No frame falls in a trial"),
        ({"duration": -1}, "negative"),
        ({"subject": lambda f: "x" + f["subject"]}, "No one is in both"),
    ],
)
def test_nothing_is_guessed(faces, events, columns, message):
    with pytest.raises(InputError, match=message):
        measure("faces", faces, align=events.assign(**columns))


def test_one_persons_files_need_no_id(faces, events):
    face, task = (t[t["subject"] == "sub-01"].drop(columns="subject") for t in (faces, events))
    assert measure("faces", face.assign(subject="ann"), align=task).trials["n_frames"].eq(15).all()


def openface():
    columns = {"frame": [1, 2, 3], " face_id": 0, " timestamp": [0, 0.04, 0.08], " confidence": 0.9}
    columns |= {" success": [1, 0, 1], " AU12_r": [1.0, 0, 2], " AU12_c": [0, 0, 1]}
    columns |= {" AU28_c": [0, 0, 1]} | {f" x_{number}": 1.0 for number in range(150)}
    return pd.DataFrame(columns)


def test_openface(tmp_path):
    openface().to_csv(tmp_path / "ann.csv", index=False)
    result = measure("faces", tmp_path / "ann.csv", out=tmp_path / "out")
    assert result.people.dropna(axis=1).iloc[0].to_dict() == pytest.approx(
        {"subject": "ann", "n_frames": 3, "face_found": 2 / 3, "au12_r": 1.5, "au28_c": 0.5}
    )
    again = measure("faces", tmp_path / "out" / "measures.csv")
    pd.testing.assert_frame_equal(again.subjects, result.subjects)
    other = openface().assign(**{" face_id": 1, " AU12_r": 5})
    crowd = pd.concat([openface(), other]).sort_values("frame", kind="stable")
    with pytest.raises(InputError, match="several faces"):
        measure("faces", crowd)
    assert measure("faces", crowd, where="face_id == 0").people["au12_r"].tolist() == [1.5]


def test_action_units_in_the_public_exports():
    path = shared("faces/exports/iMotions_Test_v6.txt")
    theirs = pd.read_csv(path, sep="\t", skiprows=5)
    np.testing.assert_allclose(measure("faces", path).measures["au04"], theirs["AU4 Evidence"])
    path = shared("faces/exports/001.csv")
    odds = 10 ** measure("faces", path).measures["au12"]
    np.testing.assert_allclose(odds / (1 + odds), pd.read_csv(path)["AU12"], atol=1e-6)


def test_a_units_scale_is_never_guessed():
    wide = {f"other{number}": 0.5 for number in range(150)}
    table = pd.DataFrame({"time": [0, 0.1, 0.2], "AU6": [0.5, 4, 3], **wide})
    with pytest.raises(InputError, match="scale=intensity"):
        measure("faces", table)
    assert measure("faces:scale=intensity", table).people["au06_r"].tolist() == [2.5]
    assert ideomotor.check("faces", table.assign(AU6=[0, 1, 1])).columns["au06_c"] == "AU6"
    with pytest.raises(InputError, match="row 2: au06_r is -99"):
        measure("faces:scale=intensity", table.assign(AU6=[1, -99, 2]))
