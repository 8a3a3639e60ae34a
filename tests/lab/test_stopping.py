"""Runs that are cut short, on the real clock, and what may be done with their files."""

import json
import signal

import numpy as np
import pytest

import ideomotor
from ideomotor import InputError
from ideomotor.lab import settings as configuration
from ideomotor_lab.sitting import generator
from ideomotor_lab.tasks import TASKS
from tests.lab.screen import settings, sidecar, table

MOTION = """[motion]
coherences = [0.256, 0.512, 1]
blocks_per_coherence = 1
block_length = 3
interval = 0.05
practice_trials = [2]
"""


def test_a_killed_run_resumes_to_the_same_complete_schedule(play, tmp_path):
    line, study = "motion --subject P7 --out study", tmp_path / "study"
    killed = play(f"{line} --seed 5", settings(MOTION), stop=["kill", 2, 2])
    assert killed.status == -signal.SIGKILL, killed.output
    (path,) = study.glob("sub-P7/ses-1/beh/*.tsv")
    before = path.read_bytes()
    assert len(ideomotor.check("two-choice", study).data) == 4

    with pytest.raises(InputError, match="never overwritten"):
        ideomotor.run("motion", "P7", study)
    with pytest.raises(InputError, match="only in case"):
        ideomotor.run("motion", "p7", study)
    with pytest.raises(InputError, match="began with `seed` = 5"):
        ideomotor.run("motion", "P7", study, resume=True, seed=6)
    with pytest.raises(InputError, match="began with coherences"):
        ideomotor.run("motion", "P7", study, resume=True, settings={"screen": {"width": 30}})

    escaped = play(f"{line} --resume", stop=["escape", 2, 3])
    assert escaped.status == 3, escaped.output
    assert "Escape was pressed.\n5 of 9 trials" in escaped.output
    paused = play(f"{line} --resume --blocks 1")
    assert (paused.status, len(table(study, "motion"))) == (0, 6), paused.output
    assert play(f"{line} --resume").status == 0

    assert path.read_bytes().startswith(before)
    task = TASKS["motion"](configuration.load(tmp_path / "lab.toml"))
    planned, trials = task.schedule(generator(5, "P7", "1", "motion")), table(study, "motion")
    assert trials[list(planned[0])].to_dict("records") == planned
    assert trials["sitting"].tolist() == [1, 1, 1, 1, 2, 3, 4, 4, 4]
    assert trials["onset"].is_monotonic_increasing
    assert len(table(study, "motion", "desc-practice_beh.tsv")) == 2
    assert sidecar(study, "motion")["Seed"] == 5
    with pytest.raises(InputError, match="is complete"):
        ideomotor.run("motion", "P7", study, resume=True)


def test_a_crash_is_reported_with_what_was_saved(play):
    line = "motion --subject 1 --out study"
    done = play(line, settings(MOTION), clock="virtual", stop=["crash", 1, 3])
    assert done.status == 3, done.output
    assert "ended unexpectedly.\n2 of 9 trials" in done.output


def test_an_unplugged_stick_loses_one_trial_and_the_mouse_can_go_on(play, tmp_path):
    design = '[speed-and-stop]\ntrials = 2\nschedule = "chapter-5"\ncountdown = 0'
    line = "speed-and-stop --subject 1 --out study"
    done = play(line, settings(design), clock="virtual", stick=True, stop=["unplug", 1, 2])
    assert done.status == 3, done.output
    assert "The joystick was unplugged.\n1 of 2 trials" in done.output
    done = play(f"{line} --resume", settings(design, 'joystick = "mouse"'), clock="virtual")
    assert done.status == 0, done.output
    trials = table(tmp_path, "speedandstop").groupby("trial")
    assert trials["input"].first().tolist() == ["stick", "mouse"]
    assert trials.size().tolist() == [361, 361]
    # The scripted driver's first push in the leaky car, whichever device carries it.
    assert trials["joystick"].max().tolist() == pytest.approx([4.6, 4.6], abs=0.4)
    assert list(sidecar(tmp_path, "speedandstop")["Sittings"][1]["ChangedSettings"]) == ["devices"]
    assert not list(tmp_path.rglob("*video*"))


def test_a_video_outlives_a_kill_and_is_on_the_tasks_clock(play, tmp_path):
    from ideomotor.paradigms.faces import alignment, videos
    from ideomotor.tables import Reading

    av = pytest.importorskip("av")
    devices = 'camera = "testsrc=size=160x120:rate=30,realtime"\ncamera_format = "lavfi"'
    design = '[speed-and-stop]\ntrials = 2\nschedule = "chapter-5"\ncountdown = 2'
    line = "speed-and-stop --subject 1 --out study --webcam"
    done = play(line, settings(design, devices), stick=True, stop=["kill", 1, 2])
    assert done.status == -signal.SIGKILL, done.output
    (path,) = videos.find(tmp_path / "study")
    with av.open(path) as video:
        times = np.array([frame.time for frame in video.decode(video=0)])
    assert times[0] == 0
    assert np.all(np.diff(times) > 0)

    recording = videos.read([path], Reading()).frame
    assert (
        recording["video_start"][0]
        == json.loads(path.with_suffix(".json").read_text())["StartTime"]
    )
    frames = recording.loc[np.zeros(len(times), int)].reset_index(drop=True).assign(time=times)
    driving = ideomotor.find_paradigm("driving").read(tmp_path / "study", Reading()).frame
    placed = alignment.align(frames, alignment.check(frames, driving)).dropna(subset="trial_time")
    assert placed["trial_time"].min() < 1
    assert placed["trial_time"].max() > 5
