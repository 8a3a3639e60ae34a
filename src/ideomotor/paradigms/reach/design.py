"""The trials that are simulated: the paper's, a conflict task's, or a person's own."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ideomotor.paradigms.reach.conditions import more_dots
from ideomotor.paradigms.reach.movements import LONGEST, Movements
from ideomotor.tables import EXCLUDED, RUN, TRIAL, UNSEEN
from ideomotor_lab.designs import dots

START, DURATION, GOAL, TARGET = "_start", "_duration", "_goal", "_target"
"""A design's columns: the movement's times, the correct side and the distance to a target."""
MOVEMENT_TIME = (0.6, 0.2)
"""The median in seconds, and the SD of the logarithm. The paper's own were not published."""


def dots_design(rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
    """The paper's trials."""
    design = pd.DataFrame(dots.schedule(rng, trials))
    median, spread = MOVEMENT_TIME
    duration = rng.lognormal(np.log(median), spread, len(design))
    return _completed(design, 0.0, duration, more_dots(design))


def conflict_design(rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
    """Congruent and incongruent trials, timed like a mouse study that urges early starts."""
    kind = rng.permutation(trials or 240)
    condition = np.array(["congruent", "incongruent"])[kind % 2]
    design = pd.DataFrame({"block": 1, "trial": np.arange(len(kind)) + 1, "condition": condition})
    start, duration = rng.lognormal(np.log([0.15, 0.6]), [0.5, 0.25], (len(kind), 2)).T
    return _completed(design, start, duration, kind // 2 % 2 * 2 - 1)


def _completed(
    design: pd.DataFrame, start: ArrayLike, duration: ArrayLike, goal: ArrayLike
) -> pd.DataFrame:
    timing = {START: start, DURATION: duration, GOAL: goal, TARGET: dots.TARGET_MM}
    order = {RUN: design["block"] - 1, UNSEEN: 0, TRIAL: design["trial"] - 1, EXCLUDED: ""}
    return design.assign(**timing, **order)


def timed_trials(movements: Movements) -> pd.DataFrame:
    """Observed trials in the form of a design, so that simulations keep their timing."""
    start, duration = movements.start.clip(max=LONGEST), movements.duration.clip(0.02, LONGEST)
    timing = {START: start, DURATION: duration, GOAL: movements.goal, TARGET: movements.target}
    return movements.trials.assign(**timing)
