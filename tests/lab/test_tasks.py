"""Each task, played in a real window into one study folder, and then read with no options."""

import shutil
import subprocess
from functools import cache

import numpy as np
import pytest

import ideomotor
from tests.lab import screen
from tests.lab.screen import settings, sidecar, table

DESIGN = """
[motion]
coherences = [0.128, 1]
blocks_per_coherence = 1
block_length = 12
practice_trials = [5, 2]
[search]
trials = 14
practice_trials = [2]
[move-and-go]
trials = 8
[speed-and-stop]
trials = 12
countdown = 0.2
[dots]
trials = 20
[eye-hand]
blocks = 2
block_length = 3
"""
SCRIPTS = {
    "motion": {
        "wrong": [["practice", 1, 1], ["practice", 1, 2], ["practice", 2, 5], ["main", 1, 3]],
        "hasty": [["main", 2, 5]],
    },
    "search": {"wrong": [["main", 1, 2]]},
    "move-and-go": {"stick": True, "hasty": [["main", 1, 3]]},
    "speed-and-stop": {"stick": True, "driver": [-0.5, 0.25], "late": 0.005},
    "dots": {"wrong": [["main", 1, 2]]},
    "eye-hand": {"wrong": [["main", 1, 2], ["main", 2, 3]]},
}


@pytest.fixture(scope="module")
def study(display, tmp_path_factory):
    """Plays a task on first use. Gives the study's folder and what the participant saw."""
    folder = tmp_path_factory.mktemp("lab")

    @cache
    def played(task):
        line, script = f"{task} --subject 01 --out study", SCRIPTS[task]
        done = screen.play(display, folder, line, settings(DESIGN), clock="virtual", **script)
        assert done.status == 0, done.output
        assert not done.log["jax"]
        assert not done.log["sockets"]
        return folder / "study", done.log

    return played


def test_motion_times_keys_within_a_frame_and_follows_the_published_course(study):
    folder, seen = study("motion")
    trials, practice = table(folder, "motion"), table(folder, "motion", "desc-practice_beh.tsv")
    # 3 of 5 is repeated, 4 of 5 passes, and the second level follows.
    assert practice.groupby("block")["correct"].sum().tolist() == [3, 4, 2]
    assert practice.groupby("block")["strength"].first().tolist() == [1, 1, 0.512]
    assert any("60% right, and need 80%" in page[1] for page in seen["pages"])
    assert [page[0] for page in seen["pages"]][-4:] == ["block", "rest", "block", "end"]

    hasty = (trials["block"] == 2) & (trials["trial"] == 5)
    pressed = np.where(hasty, 0.02, 0.253 + 0.051 * (trials["trial"] % 4))
    np.testing.assert_allclose(trials["rt"], pressed, atol=0.0006)
    assert trials["premature"].tolist() == hasty.tolist()
    intervals = np.where(trials["trial"] == 1, np.nan, 0.65 + 4 * np.roll(hasty, 1))
    np.testing.assert_allclose(trials["interval"], intervals, atol=1 / 120 + 1e-6)
    assert trials.index[trials["correct"] == 0].tolist() == [2]
    assert seen["tones"] == [*practice["correct"], *trials["correct"][~hasty]]
    frames = table(folder, "motion", "frames.tsv")
    assert set(trials["onset"]) <= set(frames["time"])

    measured = ideomotor.measure("two-choice", folder, workers=1)
    assert len(measured.tables["measures"]) == 24
    assert set(measured.tables["measures"]["strength"]) == {0.128, 1}


def test_search_records_fixations_and_scores_them(study):
    folder, seen = study("search")
    trials = table(folder, "search")
    final = (trials["target"] - 1 + (trials["trial"] == 2)) % 3 + 1
    assert (trials["choice"] == 1).all()
    assert trials["final_choice"].tolist() == final.tolist()
    assert trials["switches"].tolist() == (final != 1).tolist()
    np.testing.assert_array_equal(trials["second_choice"], final.where(final != 1))
    points = 100 - 12.5 * trials["rt"] - 25 * (final != 1) + np.where(trials["trial"] == 2, -50, 50)
    np.testing.assert_allclose(trials["points"], points, atol=1e-4)
    assert f"{points.sum():.0f} points" in seen["pages"][-1][1]
    assert f"move to the {trials['direction'][0]}" in seen["pages"][1][1]
    assert len(ideomotor.measure("search", folder, workers=1).tables["measures"]) == 14


def test_move_and_go_gives_back_each_push(study):
    folder, _ = study("move-and-go")
    assert sidecar(folder, "moveandgo")["Sittings"][0]["Joystick"]["Axis"] == 2
    trials = ideomotor.measure("move-and-go", folder, workers=1).tables["measures"]
    assert trials["false_start"].tolist() == (trials["trial"] == 3).tolist()
    assert (trials["excluded"].fillna("") != "").tolist() == (trials["trial"] == 3).tolist()
    pushes = trials[trials["trial"] != 3]
    # The participant counts from the first frame on which the car has moved.
    late = pushes["reaction_time"] - (0.3 + 0.1 / np.sqrt(pushes["speed"]))
    assert late.between(-0.001, 1 / 60 + 0.001).all()
    np.testing.assert_allclose(pushes["push_speed"], 12, rtol=0.01)


def assert_driver_recovered(folder):
    result = ideomotor.fit(folder, models=["speed-and-stop"], workers=1)
    estimate = result.tables["estimates"].set_index("parameter")["estimate"]
    print(result.tables["estimates"][["parameter", "estimate", "lower", "upper"]])
    assert estimate["goal"] == pytest.approx(-0.5, abs=0.08)
    assert estimate["motivation"] == pytest.approx(0.25, rel=0.1)


def test_a_scripted_driver_gets_goal_and_motivation_back(study):
    folder, _ = study("speed-and-stop")
    samples = table(folder, "speedandstop")
    for _, trial in samples.groupby("trial"):
        steps = np.diff(trial["time"])
        settled = -3.4167 + 1.402 / 0.35 * trial["joystick"][:-1]
        moved = (trial["position"][:-1] - settled) * np.expm1(-0.35 * steps)
        np.testing.assert_allclose(np.diff(trial["position"]), moved, atol=3e-5)
        assert trial["time"].iloc[-1] == pytest.approx(10, abs=0.02)
        assert trial["dropped_frames"].iloc[0] - np.sum(np.rint(60 * steps) - 1) in (0, 1)
    assert samples["dropped_frames"].any()
    assert_driver_recovered(folder)


@pytest.mark.slow
def test_the_driver_is_recovered_on_the_real_clock_too(play, tmp_path):
    line = "speed-and-stop --subject 01 --out study"
    done = play(line, settings(DESIGN), stick=True, driver=[-0.5, 0.25])
    assert done.status == 0, done.output
    print(done.output)
    assert_driver_recovered(tmp_path / "study")


def test_dots_records_the_reach_in_millimetres(study):
    folder, _ = study("dots")
    ends = table(folder, "dots").groupby("trial").last()
    rightward = (ends["n_right"] > ends["n_left"]) != (ends.index == 2)
    np.testing.assert_allclose(ends["x"], np.where(rightward, 113, -113), atol=0.5)
    np.testing.assert_allclose(ends["y"], 120, atol=0.5)
    np.testing.assert_allclose(ends["exposure"], 0.2, atol=1e-5)
    assert ends.index[ends["correct"] == 0].tolist() == [2]
    assert len(ideomotor.measure("reach", folder, workers=1).tables["measures"]) == 20


def test_eye_hand_rewards_the_end_point(study):
    folder, _ = study("eye-hand")
    trials = table(folder, "eyehand").groupby(["block", "trial"])
    first, last = trials.first(), trials.last()
    np.testing.assert_allclose(first["x"], -12.5, atol=0.05)
    np.testing.assert_allclose(last["time"], 0.6, atol=1e-5)
    assert last["points"].tolist() == [10, 0, 10, 10, 10, 0]
    np.testing.assert_allclose(last["x"][last["points"] > 0], 12.5, atol=0.05)
    assert last["hand"].notna().tolist() == (last["condition"] == "eye-hand").tolist()
    assert set(last["condition"]) == {"eye-hand", "eyes-only"}
    measured = ideomotor.measure("eye", folder, workers=1)
    assert set(measured.tables["subjects"]["condition"]) == {"eye-hand", "eyes-only"}


@pytest.mark.parametrize(
    ("paradigm", "task"),
    [
        ("two-choice", "motion"),
        ("search", "search"),
        ("move-and-go", "moveandgo"),
        ("driving", "speedandstop"),
        ("reach", "dots"),
        ("eye", "eyehand"),
    ],
)
def test_each_paradigm_finds_its_own_file_among_all_six(study, paradigm, task):
    (folder,) = {study(each)[0] for each in SCRIPTS}
    (path,) = folder.glob(f"sub-01/*/beh/*-{task}_beh.tsv")
    alone = ideomotor.check(paradigm, path).data
    assert len(alone) == len(table(folder, task))
    assert set(alone["subject"]) == {"sub-01"}
    assert ideomotor.check(paradigm, folder).data.equals(alone)


def test_another_tasks_folder_is_refused(study, tmp_path):
    for path in study("eye-hand")[0].rglob("*eyehand_beh.*"):
        shutil.copy(path, tmp_path)
    with pytest.raises(ideomotor.InputError, match="recorded for another paradigm"):
        ideomotor.check("reach", tmp_path)


def test_a_faster_screen_is_measured_and_its_missed_refreshes_counted(play, tmp_path):
    text = "[dots]\ntrials = 6"
    script = {"clock": "virtual", "refresh": 144, "late": 0.02, "card": 171}
    done = play("dots --subject 01 --out study", text, **script)
    assert done.status == 0, done.output
    (sitting,) = sidecar(tmp_path, "dots")["Sittings"]
    assert sitting["SynchronisedToScreen"]
    assert sitting["FrameRate"] == pytest.approx(144)
    assert sitting["ScreenWidth"] == pytest.approx(8.56 * 640 / 171)
    frames = table(tmp_path, "dots", "frames.tsv")
    missed = (144 * frames.groupby("trial")["time"].diff() - 1).fillna(0)
    np.testing.assert_allclose(frames["dropped"], missed, atol=1e-3)
    assert f"Dropped {missed.sum():.0f} of" in done.output
    assert missed.sum() > 5
    np.testing.assert_allclose(table(tmp_path, "dots")["exposure"], 29 / 144, atol=2.1 / 144)


def test_a_preview_needs_nothing_and_saves_nothing(play, tmp_path):
    done = play("move-and-go --preview", clock="virtual")
    assert done.status == 0, done.output
    assert [page[0] for page in done.log["pages"]] == [
        "mouse_stick",
        "instructions",
        "block",
        "end",
    ]
    assert {path.name for path in tmp_path.iterdir()} == {".home", "seen.log"}


def test_gaze_comes_from_an_iohub_tracker(play, tmp_path):
    # ioHub listens on every interface, so it gets a network with nothing but loopback.
    inside = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*inside, "true"], check=False).returncode:
        pytest.skip("needs a network namespace, to keep ioHub off the network")
    devices = """gaze = "eyetracker.hw.mouse.EyeTracker"
    calibrate_gaze = false
    tracker = { runtime_settings = { sampling_rate = 250 } }"""
    text = settings("[eye-hand]\nblocks = 2\nblock_length = 1\nwindow = 2\nfeedback = 0", devices)
    done = play("eye-hand --subject 01 --out study", text, prefix=inside)
    assert done.status == 0, done.output
    samples = table(tmp_path, "eyehand")
    trials = samples.groupby("block")
    assert set(samples["gaze_source"]) == {"tracker"}
    assert trials["time"].diff().median() == pytest.approx(1 / 250, abs=1e-5)
    np.testing.assert_allclose(trials["x"].first(), -12.5, atol=0.2)
    np.testing.assert_allclose(trials["x"].last(), 12.5, atol=0.2)
    assert (samples["points"] == 10).all()
