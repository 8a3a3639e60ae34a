"""What needs no window: settings, names, files, schedules and stimuli."""

from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import ideomotor
from ideomotor import InputError
from ideomotor.lab import settings
from ideomotor_lab import files
from ideomotor_lab.designs import dots as reaching
from ideomotor_lab.designs import driving
from ideomotor_lab.errors import Refused
from ideomotor_lab.gaze import gaze_of
from ideomotor_lab.sitting import generator
from ideomotor_lab.tasks import TASKS, dots
from ideomotor_lab.tasks.moving_dots import MovingDots
from tests.support import command

running = import_module("ideomotor.lab.run")


def planned(task, *identity):
    return TASKS[task](settings.load()).schedule(generator(*identity))


@pytest.mark.parametrize(
    ("task", "trials", "blocks"),
    [
        ("motion", 1680, 14),
        ("search", 720, 8),
        ("move-and-go", 120, 2),
        ("speed-and-stop", 60, 3),
        ("dots", 420, 4),
        ("eye-hand", 120, 4),
    ],
)
def test_default_schedules_are_the_published_ones(task, trials, blocks):
    schedule = planned(task, 0, "01")
    keys = [(plan["block"], plan["trial"]) for plan in schedule]
    assert (len(keys), keys[-1][0]) == (trials, blocks)
    assert keys == sorted(set(keys))  # Resuming goes by this order.
    assert schedule == planned(task, 0, "01")
    assert task == "speed-and-stop" or schedule != planned(task, 0, "02")
    width, height = TASKS[task](settings.load()).extent()
    assert width < 28.5 and height < 16.5  # A 13-inch laptop's.


def test_each_coherence_has_two_blocks():
    blocks = {(plan["block"], plan["strength"]) for plan in planned("motion", 0)}
    assert np.unique([level for _, level in blocks], return_counts=True)[1].tolist() == [2] * 7


def test_the_defaults_agree_with_the_simulations():
    defaults = settings.load()
    assert defaults["move-and-go"]["countdown"] == driving.COUNTDOWN
    assert defaults["speed-and-stop"]["countdown"] == driving.COUNTDOWN
    assert defaults["dots"]["exposure"] == reaching.EXPOSURE
    assert 10 * defaults["dots"]["target_offset"] == pytest.approx(reaching.TARGET_MM)


@pytest.mark.parametrize("rate", [60, 144])
@pytest.mark.parametrize(("coherence", "direction"), [(0, 1), (0.256, -1), (1, 1)])
def test_moving_dots_have_their_density_speed_and_coherence(rate, coherence, direction):
    design = SimpleNamespace(**settings.load()["motion"])
    rng, lag = np.random.default_rng(0), round(0.05 * rate)
    trials = [
        [patch.advance(frame / rate, coherence, direction) for frame in range(40)]
        for patch in (MovingDots(design, 1 / rate, rng) for _ in range(100))
    ]
    shown = np.vstack([frame for frames in trials for frame in frames])
    assert np.hypot(*shown.T).max() <= 2.5
    assert len(shown) / (4000 / rate) / (np.pi * 2.5**2) == pytest.approx(16.7, rel=0.05)
    step, moved = np.array([direction * 5 * lag / rate, 0]), []
    for before, after in (pair for each in trials for pair in zip(each, each[lag:], strict=False)):
        for dot in before[np.hypot(*(before + step).T) <= 2.5]:
            moved.append(np.isclose(after, dot + step).all(axis=1).any())
    assert np.mean(moved) == pytest.approx(coherence, abs=0.025)


def test_dot_clouds_do_not_overlap_and_match_in_area_when_they_should():
    rng = np.random.default_rng(0)
    for plan in planned("dots", 0)[:60]:
        counts, radii = np.array([plan["n_left"], plan["n_right"]]), np.array(dots.radii(plan))
        assert np.isclose(*counts * radii**2) == plan["equal_area"]
        for count, radius in zip(counts, radii, strict=True):
            centres = dots.cloud(count, radius, rng)
            assert len(centres) == count
            assert np.all(pdist(centres) > 2 * radius)
            assert np.hypot(*centres.T).max() + radius <= dots.CLOUD


def test_gaze_is_the_mean_of_the_eyes_that_were_seen():
    both = {"left_gaze_x": 1, "left_gaze_y": 2, "right_gaze_x": 3, "right_gaze_y": 6}
    seen = [gaze_of(SimpleNamespace(status=status, **both)) for status in (0, 2, 20, 22)]
    seen += [gaze_of(SimpleNamespace(status=status, gaze_x=5, gaze_y=7)) for status in (0, 2)]
    lost = (np.nan, np.nan)
    np.testing.assert_array_equal(seen, [(2, 4), (1, 2), (3, 6), lost, (5, 7), lost])


@pytest.mark.parametrize("name", ["../x", "/tmp/x", "a/b", "a\\b", "..", "", "a_b", "é", "a\n"])
@pytest.mark.parametrize("option", ["subject", "session"])
def test_an_id_cannot_name_another_folder(tmp_path, option, name):
    with pytest.raises(InputError, match="no BIDS label"):
        ideomotor.run("motion", **{"subject": "1", option: name}, out=tmp_path / "study")
    assert not list(tmp_path.iterdir())


def test_nor_can_a_link(tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "sub-1").symlink_to(tmp_path)
    with pytest.raises(InputError, match="leads outside"):
        ideomotor.run("motion", 1, tmp_path / "study")


def test_a_mistyped_id_is_not_resumed(tmp_path):
    with pytest.raises(InputError, match="no run to resume"):
        ideomotor.run("motion", 1, tmp_path, resume=True)


@pytest.mark.parametrize(
    ("begun", "car", "fastest"),
    [(None, "leaky", 0.3), ({"Edition": 2}, "leaky", 0.3), ({"Seed": 0}, "first-order", 3.0)],
)
def test_a_study_goes_on_with_the_design_that_it_began_with(
    tmp_path, monkeypatch, begun, car, fastest
):
    shown = []
    monkeypatch.setattr(running, "interpreter", lambda python: python)
    monkeypatch.setattr(running, "call", lambda _, show: shown.append(show.args) or ("", []))
    for task in ("speed-and-stop", "move-and-go"):
        if begun:
            first = files.Files(tmp_path, "01", "1", task)
            first.data.parent.mkdir(parents=True, exist_ok=True)
            first.data.touch()
            files.write_json(first.sidecar, begun)
        ideomotor.run(task, "02", tmp_path)
    (drives, _, record, *_), (pushes, *_) = shown
    assert drives.task.car == driving.CARS[car]
    assert record["Edition"] == drives.task.edition
    assert max(plan["speed"] for plan in pushes.left) == pytest.approx(fastest)


def test_a_failed_write_leaves_whole_trials(tmp_path, monkeypatch):
    path, columns = tmp_path / "data.tsv", ["block", "trial", "time", "correct"]
    files.add_trial(path, columns, {"block": 1, "trial": 1, "correct": None}, {"time": [0.0, 10.5]})
    written = "block\ttrial\ttime\tcorrect\n1\t1\t0\tn/a\n1\t1\t10.5\tn/a\n"

    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(files, "flush", full)
    with pytest.raises(OSError, match="No space"):
        files.add_trial(path, columns, {"block": 1, "trial": 2, "correct": True}, {"time": [0.0]})
    assert [each.read_text() for each in tmp_path.iterdir()] == [written]
    assert files.saved_trials(path, columns) == [{"block": 1, "trial": 1, "correct": None}]
    path.write_text(written.replace("\t", ","))
    with pytest.raises(Refused, match="changed since it was recorded"):
        files.saved_trials(path, columns)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_settings_are_read_as_editors_save_them(tmp_path, encoding):
    text = '[wording]\r\nnext = "Drücken Sie die Leertaste für mehr."\r\n[eye_hand]\r\nwindow = 1'
    (tmp_path / "lab.toml").write_bytes(text.encode(encoding))
    read = settings.load(tmp_path / "lab.toml")
    assert read["wording"]["next"] == "Drücken Sie die Leertaste für mehr."
    assert read["eye-hand"]["window"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[screen]\nwidht = 30", "Did you mean 'width'"),
        ("width = 30", "under its section"),
        ("[screen]\nwidth = 1920", "from 0 to 200"),
        ("[screen]\nwidth = nan", "from 0 to 200"),
        ("[screen]\nwidth = 34,5", "not valid TOML"),
        ('[screen]\nwidth = "34 cm"', "takes a number"),
        ("[motion]\ninterval = 650", "Times are seconds"),
        ("[motion]\ncoherences = [0, 51.2]", "from 0 to 1"),
        ("[motion]\ncoherences = []", "at least one"),
        ("[motion]\npractice_trials = [5, 5, 5]", "each of the 3"),
        ("[dots]\ntrials = 1000000000", "to 10000"),
        ('[devices]\ngaze = "eyelink"', "name of an ioHub tracker"),
        ('[wording]\nblock = "Block {numer}"', "Did you mean 'number'"),
    ],
)
def test_bad_settings_are_refused_by_name(tmp_path, text, message):
    (tmp_path / "lab.toml").write_text(text)
    with pytest.raises(InputError, match=rf"lab\.toml.*{message}"):
        settings.load(tmp_path / "lab.toml")


def test_written_settings_are_the_defaults_and_replace_nothing(tmp_path):
    path = tmp_path / "lab.toml"
    assert command("run", "--write-settings", path).returncode == 0
    assert settings.load(path) == settings.load()
    assert command("run", "--write-settings", path).returncode == 2
