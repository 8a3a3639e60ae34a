import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor.paradigms.driving.models import reaction_time
from tests.driving import reference


def test_reaction_time_is_lambert_s():
    values = {"sensory_speed": 3.0, "detection_threshold": 0.1, "nondecision": 0.0}
    assert reaction_time(values, 0.3, np) == pytest.approx(0.613802, abs=5e-7)
    speeds = np.geomspace(1e-3, 1e3, 200)
    expected = reference.reaction_time(3.0, 0.1, speeds)
    np.testing.assert_allclose(reaction_time(values, speeds, np), expected, rtol=1e-10)


def test_noisy_traces_give_their_onsets_and_speeds():
    clean = ideomotor.simulate("move-and-go", 1, 60)
    noise = np.random.default_rng(0).normal(0, 0.1, len(clean))
    noisy = clean.assign(joystick=(clean["joystick"] + noise).clip(-10, 10))
    exact, found = (ideomotor.measure("move-and-go", each).measures for each in (clean, noisy))
    assert (found["reaction_time"] - exact["reaction_time"]).abs().max() < 0.01
    assert (found["push_speed"] / exact["push_speed"]).median() == pytest.approx(1, abs=0.01)


def test_trials_without_a_proper_push_are_excluded():
    study = ideomotor.simulate("move-and-go", 1, 8)
    for trial, column, change in [(2, "joystick", 0.3), (4, "speed", 0)]:
        study.loc[study["trial"] == trial, column] *= change
    study.loc[study["trial"] == 3, "time"] -= 20
    reasons = ideomotor.measure("move-and-go", study).measures["excluded"].tolist()
    assert reasons[:5] == ["", "no full push", "false start", "car did not move", ""]


def test_a_clock_that_does_not_start_with_the_car_is_refused():
    study = ideomotor.simulate("move-and-go", 1, 8)
    with pytest.raises(ideomotor.InputError, match="Count time from when the car moves"):
        ideomotor.check("move-and-go", study.assign(time=study["time"] + 30 * study["trial"]))


def test_one_speed_leaves_sensory_speed_open_and_says_so():
    result = ideomotor.fit(
        ideomotor.simulate("move-and-go", 1, 60).assign(speed=0.3), "move-and-go"
    )
    assert "vary too little" in result.fits["note"].iloc[0]
    row = result.estimates.set_index("parameter").loc["sensory_speed"]
    assert row["upper"] > 5 * row["lower"]


def test_speeds_pass_to_the_driving_fit():
    speeds = ideomotor.fit(ideomotor.simulate("move-and-go", 1, 60), "move-and-go")
    study = ideomotor.simulate("speed-and-stop", 1, 6)
    result = ideomotor.fit(study, "speed-and-stop:method=published", from_result=speeds)
    (inherited,) = result.run["settings"]["from"]["parameters"].values()
    assert sorted(inherited) == ["motor_speed", "sensory_speed"]


def with_waits(study):
    """As logged from each trial's start, with a speed of 0 until the car moves."""
    trials = []
    for number, rows in study.groupby("trial"):
        wait = 60 + 13 * number
        before = rows.iloc[[0] * wait].assign(speed=0.0)
        trials.append(pd.concat([before, rows]).assign(time=np.arange(wait + len(rows)) / 60))
    return pd.concat(trials, ignore_index=True)


def test_a_speed_of_zero_during_the_wait_shows_when_the_car_moved():
    study = ideomotor.simulate("move-and-go", 1, 8)
    clean, waited = (ideomotor.measure("move-and-go", each) for each in (study, with_waits(study)))
    names = ["speed", "reaction_time", "push_speed"]
    np.testing.assert_allclose(waited.measures[names], clean.measures[names], rtol=1e-4)


def test_a_speed_on_one_row_alone_leaves_the_clock_alone():
    study = ideomotor.simulate("move-and-go", 1, 8)
    last = study.assign(speed=study["speed"].where(study["trial"].diff(-1) != 0, 0))
    clean, found = (ideomotor.measure("move-and-go", each).measures for each in (study, last))
    np.testing.assert_array_equal(found["reaction_time"], clean["reaction_time"])


def test_reaction_times_that_hide_the_wait_are_refused():
    study = with_waits(ideomotor.simulate("move-and-go", 1, 8))
    study["speed"] = study.groupby("trial")["speed"].transform("max")
    with pytest.raises(ideomotor.InputError, match="Count time from when the car moves"):
        ideomotor.check("move-and-go", study)


@pytest.mark.parametrize(
    ("paradigm", "model"), [("move-and-go", "move-and-go"), ("driving", "speed-and-stop")]
)
def test_a_joystick_whose_push_is_negative_is_refused_before_any_measure(paradigm, model):
    study = ideomotor.simulate(model, 1, 6)
    with pytest.raises(ideomotor.InputError, match='"joystick": "-joystick"'):
        ideomotor.measure(paradigm, study.assign(joystick=-study["joystick"]))
