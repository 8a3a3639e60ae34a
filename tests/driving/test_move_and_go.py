import numpy as np
import pytest

import ideomotor
from ideomotor.paradigms.driving.move_and_go import reaction_time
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
