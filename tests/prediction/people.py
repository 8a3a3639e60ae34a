"""For each paradigm, a model and people who plainly are not of it."""

from pathlib import Path

import numpy as np
import pandas as pd

import ideomotor

LOGISTIC = f"{Path(__file__).parents[2] / 'docs/examples/logistic.py'}:Logistic"


def fit(data, models, **options):
    return ideomotor.fit(data, models, workers=1, progress=False, **options)


def _alternating(model, count, first, second):
    """People whose odd trials come from one set of values, and even ones from another."""
    odd, even = (ideomotor.simulate(model, count, held=held) for held in (first, second))
    halves = [odd[odd["trial"] % 2 == 1], even[even["trial"] % 2 == 0]]
    return pd.concat(halves).sort_values(["subject", "trial"], kind="stable")


def two_humps(count):
    study = ideomotor.simulate("ddm:plain=yes", count, 600)
    late = np.random.default_rng(0).random(len(study)) < 0.4
    return study.assign(rt=study["rt"] + 0.6 * late)


def favourite_place(count):
    study = ideomotor.simulate("dbm-softmax", count).drop(columns="second_choice")
    habit = np.random.default_rng(0).random(len(study)) < 0.3
    return study.assign(choice=study["choice"].mask(habit, study["choice"].iloc[0]))


def answers_extremes(count):
    study = ideomotor.simulate(LOGISTIC, count)
    return study.assign(answer=1.0 * (study["cue"].abs() > 0.7))


def two_speeds(count):
    return _alternating("move-and-go", count, {"motor_speed": 6}, {"motor_speed": 20})


def stops_short(count):
    return ideomotor.simulate("pd-driver", count, held={"goal": -2})


def lags(count):
    return ideomotor.simulate("tracking:delay=0.4", count)


def guesses(count):
    return ideomotor.simulate("reach-conflict", count, 320, held={"guess": 2.5})


def slow_eyes(count):
    return ideomotor.simulate("min-variance", count, held={"duration_intercept": 0.08})


WRONG = {
    "ddm": (two_humps, {}),
    "dbm-softmax": (favourite_place, {}),
    LOGISTIC: (answers_extremes, {}),
    "move-and-go": (two_speeds, {}),
    "pd-driver": (stops_short, {"held": {"goal": 0}}),
    "tracking": (lags, {"held": {"delay": 0}}),
    "reach": (guesses, {}),
    "min-variance:variant=van-beers": (slow_eyes, {"held": {"noise_ratio": 200}}),
}
"""Each model's wrong people, and the options with which it is fitted to them."""
