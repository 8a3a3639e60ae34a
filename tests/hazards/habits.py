"""What people and labs do that a plain diffusion takes for something else."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tests.hazards.walkers import USUAL, people


@dataclass(frozen=True)
class Habit:
    """People made by `walkers.people(**doing)`, whose file is then changed by `edit`.

    `errors` are those that version 0.2.0 made, by parameter. `fit` has any arguments of
    `ideomotor.fit`. `levels` gives a value for each half of the trials, named as "drift first".
    """

    errors: dict
    doing: dict = field(default_factory=dict)
    edit: Callable = lambda study: study
    fit: dict = field(default_factory=dict)
    levels: dict = field(default_factory=dict)

    def study(self, count, trials=240, seed=0):
        half = np.arange(trials) >= trials // 2
        by_level = {name: np.where(half, *pair[::-1]) for name, pair in self.levels.items()}
        study = people(count, trials, seed=seed, **self.doing, **by_level)
        if self.levels:
            study["task"] = np.where(np.tile(half, count), "second", "first")
        return self.edit(study)

    def true(self, name):
        parameter, _, level = name.partition(" ")
        if level:
            return self.levels[parameter][level == "second"]
        return self.doing.get(parameter, USUAL[parameter])


def within_limits(study):
    return study[study["rt"].between(0.2, 1.5)]


def within_deviations(study):
    times = study.groupby("subject")["rt"]
    return study[(study["rt"] - times.transform("mean")).abs() < 2.5 * times.transform("std")]


def timed_out(study):
    late = study["rt"] > np.where(study["task"] == "first", 0.65, 3)
    return study.assign(rt=study["rt"].mask(late))


SLOW = {"drift": 1.4, "boundary": 2.0, "nondecision": 0.45}
QUICK = {"boundary": 0.95, "nondecision": 0.15}
SURVIVED = {"drift": 0.32}
"""For habits that 0.2.0 survived: the smallest false drift that it reported for any other."""

HABITS = {
    "side bias": Habit({"drift": 0.32, "boundary": 0.135, "nondecision": 0.02}, {"start": 0.68}),
    "lapses": Habit({"drift": 0.34}, {"lapses": 0.1}),
    "spread": Habit({"boundary": 0.2, "nondecision": 0.058}, {"spread": 0.2}),
    "slow and trimmed": Habit({"drift": 0.45}, SLOW, within_limits),
    "trimmed at 2.5 SD": Habit({"drift": 0.18}, edit=within_deviations),
    "fast ones dropped": Habit({"nondecision": 0.022}, QUICK, fit={"where": "rt > 0.2"}),
    "two deadlines": Habit(
        {"drift first": 0.52, "drift second": 0.52},
        edit=timed_out,
        fit={"vary": {"drift": "task", "boundary": "task"}},
        levels={"drift": (2.0, 2.0), "boundary": (1.0, 1.8)},
    ),
    "below chance": Habit(
        {"drift first": 0.42, "drift second": 0.13},
        fit={"vary": {"drift": "task"}},
        levels={"drift": (-0.4, 0.0)},
    ),
    "fast guesses": Habit(SURVIVED, {"guesses": 0.08}),
    "post-error slowing": Habit(SURVIVED, {"post_error": 0.08}),
    "wandering times": Habit(SURVIVED, {"wander": 0.05}),
    "misses": Habit(SURVIVED, {"misses": 0.1}),
    "several at once": Habit(
        {"drift": 0.34, "boundary": 0.2, "nondecision": 0.058},
        {"start": 0.62, "lapses": 0.06, "guesses": 0.04, "spread": 0.15, "misses": 0.03},
        within_limits,
    ),
}
