"""The default diffusion takes no habit of people or labs for a drift, a boundary or a belief."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ideomotor
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.people import divide, instructions
from ideomotor.inference.person.modes import find_modes
from ideomotor.inference.request import Request
from tests.hazards.habits import HABITS
from tests.hazards.walkers import USUAL, people

LEANING = {"start": 0.65, "share_right": 0.75}
NO_LEARNING = {
    "a lean toward the commoner stimulus": LEANING,
    "all else": {"guesses": 0.08, "post_error": 0.08, "wander": 0.05, "start": 0.6},
}


def peak(study, model="ddm", near=USUAL, where=(), vary=None):
    """One person's posterior mode by name, and its height. The climb starts `near` the truth."""
    request = Request(model, vary=vary)
    frame = request.paradigm.read(study, instructions(None, where, None)).frame
    (space,) = request.spaces(frame, divide(frame))
    likelihood = Likelihood(space, space.model.prepare(frame))
    start = space.point({**near, "nondecision_range": 0.02, "lapse": 0.002, "guess": 0.002})
    (mode,) = find_modes(lambda x: likelihood(x) + space.log_prior(x), start[None], space.spread)
    named = space.named(space.constrain(mode.point))
    return {" ".join(key).strip(): value for key, value in named.items()}, mode.height


@pytest.mark.parametrize("name", HABITS)
def test_a_long_session_gives_the_truth(name):
    habit = HABITS[name]
    values, _ = peak(habit.study(1, 6000, seed=1), near=USUAL | habit.doing, **habit.fit)
    for parameter, error in habit.errors.items():
        assert values[parameter] == pytest.approx(habit.true(parameter), abs=error / 3)


@pytest.mark.parametrize(
    ("doing", "learns"),
    [*((doing, False) for doing in NO_LEARNING.values()), ({"memory": 0.8}, True)],
)
def test_only_learning_is_taken_for_learning(doing, learns):
    study = people(1, 960, **doing).assign(block=np.arange(960) // 120)
    gain = peak(study, "dbm-ddm")[1] - peak(study)[1]
    assert gain > 10 if learns else gain < 1


@cache
def fitted(name):
    habit = HABITS[name]
    study = habit.study(60, seed=1)
    return ideomotor.fit(study, "ddm", **habit.fit)


def estimates(result, name):
    parameter, _, level = name.partition(" ")
    rows = result.estimates
    return rows["estimate"][(rows["parameter"] == parameter) & (rows["level"] == level)].to_numpy()


@cache
def controls():
    return ideomotor.fit(people(60, seed=2), "ddm")


@pytest.mark.slow
@pytest.mark.parametrize("name", HABITS)
def test_sixty_pairs(name):
    """Where only patients have the habit, their difference from controls is what must be right."""
    habit, result = HABITS[name], fitted(name)
    assert result.ok
    for parameter, error in habit.errors.items():
        errors = estimates(result, parameter) - habit.true(parameter)
        if not habit.fit:
            errors -= estimates(controls(), parameter) - USUAL[parameter]
        assert abs(errors.mean()) < error / 3


@pytest.mark.slow
def test_a_true_difference_in_drift_is_found():
    patients = ideomotor.fit(people(60, seed=1, drift=1.6, lapses=0.05, start=0.6), "ddm")
    test = stats.ttest_ind(*(estimates(result, "drift") for result in (patients, controls())))
    low, high = test.confidence_interval()
    assert low < -0.4 < high < -0.2


@pytest.mark.slow
@pytest.mark.parametrize("doing", [*NO_LEARNING.values(), {"memory": 0.8, **LEANING}])
def test_sixty_people_are_found_to_learn_only_if_they_do(doing):
    result = ideomotor.fit(people(60, seed=1, **doing), ["ddm", "dbm-ddm"])
    evidence = pd.Series(*result.comparison[["log_evidence", "model"]].T.to_numpy())
    assert (evidence["dbm-ddm"] > evidence["ddm"]) == ("memory" in doing)
