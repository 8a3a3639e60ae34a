"""What people do in the movement tasks must not come back as a finding about something else."""

import numpy as np
import pandas as pd
import pytest

import ideomotor
from tests.support import shared
from tests.tracking import bonnen

STEP = 1 / 60


def pushes(speed, rng):
    """Forty pushes of the joystick, at about this `speed`."""
    trials = []
    for trial, car in enumerate(np.tile([0.01, 0.03, 0.1, 0.3], 10)):
        onset, rate = np.array([0.4 + 0.016 / car, speed]) * rng.lognormal(0, 0.1, 2)
        time = np.arange(0, onset + 0.5, STEP)
        joystick = 10 * (1 - np.exp(-rate * (time - onset).clip(0)))
        trials.append(
            pd.DataFrame({"trial": trial, "time": time, "speed": car, "joystick": joystick})
        )
    return pd.concat(trials)


def drives(hand, rng):
    """Twelve drives of the leaky car to −0.3 cm, by a hand of this speed, at 0.7 per cm to go."""
    position, joystick, frames = np.full(12, -10.62), np.zeros(12), []
    keenness = 0.7 * rng.lognormal(0, 0.1, 12)
    for frame in range(361):
        columns = {"time": frame * STEP, "position": position, "joystick": joystick}
        frames.append(pd.DataFrame({"trial": range(12), **columns}))
        wanted = 0.778 + keenness * (-0.3 - position)
        position = position + STEP * (1.402 * joystick - 0.35 * (position + 3.4167))
        joystick = wanted + (joystick - wanted) * np.exp(-hand * STEP) + rng.normal(0, 0.05, 12)
    return pd.concat(frames).sort_values(["trial", "time"])


@pytest.mark.parametrize(
    ("model", "name"), [("pd-driver", "drive"), ("speed-and-stop", "motivation")]
)
def test_a_faster_push_in_move_and_go_does_not_change_how_people_drive(model, name):
    """Each patient pushes 40% faster than their control, but makes the very same drives."""
    speeds = {"control": 12, "patient": 17}
    people = [(f"{group}{pair}", pair, speed) for group, speed in speeds.items() for pair in (0, 1)]
    pushed, driven = (
        pd.concat(
            task(speed, np.random.default_rng(pair)).assign(subject=who)
            for who, pair, speed in people
        )
        for task in (pushes, lambda _, rng: drives(12, rng))
    )
    result = ideomotor.fit(driven, model, from_result=ideomotor.fit(pushed, "move-and-go"))
    assert (result.fits["status"] == "ok").all()
    estimates = result.estimates.pivot(index="subject", columns="parameter", values="estimate")
    controls, patients = estimates[name].to_numpy().reshape(2, 2)
    np.testing.assert_allclose(patients, controls, rtol=0.05)
    np.testing.assert_allclose(estimates["goal"], -0.3, atol=0.03)
    assert "damping" not in estimates
    if name == "drive":
        np.testing.assert_allclose(estimates[name], 0.7, rtol=0.1)


def test_a_tracker_s_lateness_is_not_taken_for_poor_sight():
    recording = bonnen.table(shared("tracking/bonnen2015/data.mat")).query("condition == 11")
    default, shifted = (
        ideomotor.fit(recording, model).estimates.set_index("parameter")
        for model in ("tracking", "tracking:delay=0.2")
    )
    assert default.loc["delay", "estimate"] == pytest.approx(0.2, abs=0.03)
    noise = shifted.loc["target_noise"]
    assert noise["lower"] < default.loc["target_noise", "estimate"] < noise["upper"]
