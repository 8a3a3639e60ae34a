"""The trials that are simulated, and the cells, a condition and dot ratio each, that hold them."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ideomotor.model import included, level_names
from ideomotor.tables import EXCLUDED, RUN, TRIAL, UNSEEN
from ideomotor_lab.designs import dots

START, DURATION, GOAL, TARGET = "_start", "_duration", "_goal", "_target"
"""A design's columns: the movement's times, the correct side and the distance to a target."""
LATENESS = "_lateness"
"""A design's column: by how many seconds the movement ends later than the person's median."""
MOVEMENT_TIME = (0.6, 0.2)
"""The median in seconds, and the SD of the logarithm. The paper's own were not published."""
MOST_RATIOS = 8
"""More distinct ratios than this are scored in as many bands."""


def dots_design(rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
    """The paper's dot comparison task: 420 trials of five ratios by default."""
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
    order = {RUN: design["block"] - 1, UNSEEN: 0, TRIAL: design["trial"] - 1, EXCLUDED: ""}
    return timed(design.assign(**order), start, duration, goal, dots.TARGET_MM)


def timed(
    trials: pd.DataFrame, start: ArrayLike, duration: ArrayLike, goal: ArrayLike, target: ArrayLike
) -> pd.DataFrame:
    """`trials` with a design's columns, which hold all that a simulation takes as given."""
    trials = trials.assign(**{START: start, DURATION: duration, GOAL: goal, TARGET: target})
    ends, counted = trials[START] + trials[DURATION], included(trials)
    return trials.assign(**{LATENESS: ends - (ends[counted] if counted.any() else ends).median()})


def has_dots(frame: pd.DataFrame) -> bool:
    """Whether the trials say how many dots each side had."""
    return "n_left" in frame and "n_right" in frame


def more_dots(trials: pd.DataFrame) -> np.ndarray:
    """The side with more dots: 1 for the right, −1 for the left, and 0 or NaN for neither."""
    return np.sign(trials["n_right"] - trials["n_left"]).to_numpy(float)


def _ratios(trials: pd.DataFrame) -> pd.Series:
    counts = trials[["n_left", "n_right"]]
    return (counts.min(axis=1, skipna=False) / counts.max(axis=1)).round(6)


def banded_ratios(trials: pd.DataFrame) -> pd.Series:
    """Each trial's smaller number of dots over the larger; of many ratios, its band's mean."""
    ratio = _ratios(trials)
    if ratio.nunique() <= MOST_RATIOS:
        return ratio
    bands = pd.qcut(ratio, MOST_RATIOS, labels=False, duplicates="drop")
    return ratio.groupby(bands).transform("mean").round(3)


def _names(column: pd.Series) -> pd.Series:
    return pd.Series(level_names(column), column.index).where(column.notna())


def cell_names(trials: pd.DataFrame) -> pd.Series:
    """The name of each trial's cell. A trial that lacks its condition or ratio has none."""
    names = _names(trials.get("condition", pd.Series("all", trials.index)))
    if not has_dots(trials):
        return names
    if "condition" in trials and _ratios(trials).groupby(names).nunique().max() <= 1:
        return names
    labels = _names(banded_ratios(trials))
    return names + ", " + labels if "condition" in trials else labels


def cell_columns(trials: pd.DataFrame) -> list[str]:
    """The columns that have one value in each cell's scored trials, which `--vary` can use."""
    counted = included(trials)
    values = trials[counted].groupby(cell_names(trials)[counted]).nunique()
    return list(values.columns[(values <= 1).all()])
