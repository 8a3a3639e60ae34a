import json

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor import InputError, Result, measure
from tests.support import command, shared

GOALS = dict(zip([f"sub-{n:02}" for n in range(1, 9)], np.linspace(-0.9, -0.2, 8), strict=True))
ONSETS = (100.0, 110.0, 121.5)
TIME = np.arange(361) / 60


def position(goal, time):
    return goal + (-10.62 - goal) * np.exp(-0.9 * time)


@pytest.fixture(scope="module")
def driving():
    trials = [
        pd.DataFrame({"subject": who, "trial": number + 1, "onset": onset, "time": TIME}).assign(
            position=position(goal, TIME),
            joystick=(position(goal, TIME + 1 / 60) - position(goal, TIME)) * 60 * 0.35 / 0.5,
        )
        for who, goal in GOALS.items()
        for number, onset in enumerate(ONSETS)
    ]
    return pd.concat(trials, ignore_index=True)


@pytest.fixture(scope="module")
def faces():
    """Fear rises by 0.1 a cm in trials, and is higher in those who stop farther off."""
    rng, people = np.random.default_rng(0), []
    for number, (who, goal) in enumerate(GOALS.items()):
        start, time = 90.013 + number, np.arange(1200) / 30
        where = np.full(len(time), np.nan)
        for onset in ONSETS:
            within = start + time - onset
            where = np.where((within >= 0) & (within <= 6), position(goal, within), where)
        fear = np.nan_to_num(0.1 * where - 2 * goal - 2, nan=-4) + rng.normal(0, 0.02, len(time))
        joy = rng.normal(rng.normal(-1, 0.3), 0.3, len(time))
        columns = {"time": time, "fear": fear, "joy": joy, "truth": where, "group": number % 2}
        people.append(pd.DataFrame({"subject": who, "video_start": start, **columns}))
    return pd.concat(people, ignore_index=True)


def fitted(models=("speed-and-stop",), goals=GOALS):
    rows = [(who, model, "goal", "", goal) for who, goal in goals.items() for model in models]
    estimates = pd.DataFrame(rows, columns=["subject", "model", "parameter", "level", "estimate"])
    fits = estimates[["subject", "model"]].assign(status="ok")
    return Result("fit", {"estimates": estimates, "fits": fits}, {})


def test_frames_land_where_the_car_was(faces, driving):
    result = measure("faces", faces, align=driving, from_result=fitted())
    frames = result.measures
    np.testing.assert_allclose(frames["position"], frames["truth"], atol=1e-3)
    inside = frames.dropna(subset="trial")
    onsets = np.array(ONSETS)[inside["trial"].to_numpy(int) - 1]
    np.testing.assert_allclose(
        inside["trial_time"], inside["video_start"] + inside["time"] - onsets
    )
    assert result.trials["n_frames"].tolist() == [180] * 24

    tests = result.tests.set_index(["test", "emotion"])
    assert tests.loc[("approach", "fear"), "estimate"] == pytest.approx(0.1, abs=0.005)
    assert tests.loc[("goal", "fear"), "estimate"] < -0.99
    assert (tests["n_people"] == 8).all()
    found = tests[tests["p_holm"] < 0.05].index.tolist()
    assert found == [("approach", "fear"), ("goal", "fear"), ("goal within groups", "fear")]
    assert "Nearing the line" in result.report


def test_starts_from_the_participants_and_onsets_from_another_column(faces, driving):
    expected = measure("faces", faces, align=driving).distance
    result = measure(
        "faces",
        faces.drop(columns="video_start"),
        participants=faces[["subject", "video_start"]].drop_duplicates(),
        align=driving.assign(go_ms=driving["onset"] * 1000).drop(columns="onset"),
        align_derive={"onset": "go_ms / 1000"},
    )
    pd.testing.assert_frame_equal(result.distance, expected)


@pytest.mark.parametrize("remedy", [{"time": "time - onset"}, {"onset": "0"}])
def test_driving_times_on_the_tasks_clock(faces, driving, remedy):
    driving = driving.assign(time=driving["time"] + driving["onset"])
    frames = measure("faces", faces, align=driving, align_derive=remedy).measures
    np.testing.assert_allclose(frames["position"], frames["truth"], atol=1e-3)


def test_dropped_samples_take_their_frames_with_them(faces, driving):
    result = measure("faces", faces, align=driving, align_where="time < 2 or time > 3")
    assert not result.measures["trial_time"].between(2, 3).any()
    assert result.trials["n_frames"].between(148, 150).all()


def test_each_session_has_its_own_clock(faces, driving):
    both = pd.concat(
        [driving.assign(session=1), driving.assign(session=2, onset=driving.onset + 5)]
    )
    later = faces.assign(session="02", video_start=faces["video_start"] + 5)
    frames = measure("faces", pd.concat([faces.assign(session="01"), later]), align=both).measures
    np.testing.assert_allclose(frames["position"], frames["truth"], atol=1e-3)
    with pytest.raises(InputError, match="Only the driving files tell a person's sessions apart"):
        measure("faces", faces, align=both)


def test_people_on_one_side_only_are_named(faces, driving):
    result = measure(
        "faces",
        faces[faces["subject"] != "sub-01"],
        align=driving,
        align_where="subject != 'sub-02'",
    )
    assert any("falls in a trial for sub-02" in each for each in result.warnings)
    assert any("3 of 21 trials have no frames: of sub-01" in each for each in result.warnings)


@pytest.mark.parametrize(
    ("face_columns", "driving_columns", "message"),
    [
        ({"video_start": np.nan}, {}, "StartTime"),
        (
            {"video_start": lambda f: f["video_start"].where(f["subject"] > "sub-01")},
            {},
            "StartTime",
        ),
        ({"video_start": 1.7e9}, {}, "No frame falls in a trial"),
        ({"time": lambda f: f["time"] % 20}, {}, "time goes back"),
        ({"subject": lambda f: f["subject"].str.replace("sub-0", "P")}, {}, "No one is in both"),
        ({}, {"onset": np.nan}, "holds no number"),
        ({}, {"time": lambda f: f["onset"] + f["time"]}, "would count twice"),
        ({}, {"onset": 100}, "both under way"),
        ({}, {"onset": lambda f: f["onset"] * 1000}, "cannot be seconds"),
        ({}, {"onset": lambda f: f["onset"] + f["time"]}, "changes within a trial"),
    ],
)
def test_nothing_is_guessed(faces, driving, face_columns, driving_columns, message):
    with pytest.raises(InputError, match=message):
        measure("faces", faces.assign(**face_columns), align=driving.assign(**driving_columns))


def test_missing_columns_name_the_options_for_the_driving_files(faces, driving):
    with pytest.raises(InputError, match="needs one column `onset`"):
        measure("faces", faces, align=driving.drop(columns="onset"))
    with pytest.raises(InputError, match=r'align_columns={"time": "NAME"}'):
        measure("faces", faces, align=driving.rename(columns={"time": "when"}))
    renamed = driving.rename(columns={"position": "whereabouts"})
    named = measure("faces", faces, align=renamed, align_columns={"position": "whereabouts"})
    assert "distance" in named.tables


def test_the_goal_comes_from_one_model(faces):
    both = fitted(["speed-and-stop", "pd-driver"])
    with pytest.raises(InputError, match="faces:model=speed-and-stop"):
        measure("faces", faces, from_result=both)
    people = measure("faces:model=pd-driver", faces, from_result=both).people
    assert people["goal"].tolist() == list(GOALS.values())
    with pytest.raises(InputError, match="has no fit of"):
        measure("faces", faces, from_result=fitted(goals={"x": 0.0}))


def test_a_video_beside_its_driving_file(driving, tmp_path):
    from tests.faces.films import pictures, write

    folder = tmp_path / "study" / "sub-01" / "beh"
    folder.mkdir(parents=True)
    own = driving[driving["subject"] == "sub-01"].drop(columns="subject")
    own.to_csv(folder / "sub-01_task-drive_run-1_beh.tsv", sep="\t", index=False)
    video = write(folder / "sub-01_task-drive_run-1_video.mkv", pictures("single_face")[:30])
    arguments = ["--models", shared("faces/models"), "--align", tmp_path / "study"]
    arguments = ["measure", "faces", tmp_path / "study", *arguments, "--out", tmp_path / "out"]
    refused = command(*arguments)
    assert refused.returncode == 2 and "StartTime" in refused.stderr
    video.with_suffix(".json").write_text(json.dumps({"StartTime": 109.5}))
    done = command(*arguments)
    assert done.returncode == 0, done.stderr
    frames = ideomotor.load(tmp_path / "out").measures
    assert frames["trial"].fillna(0).tolist() == [0] * 13 + [2] * 17
    assert frames["position"][20] == pytest.approx(position(GOALS["sub-01"], 0.3), abs=1e-3)
