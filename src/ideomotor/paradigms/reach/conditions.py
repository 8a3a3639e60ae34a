"""The cells in which trials are summarised, a condition and dot ratio each, and means over them."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor.model import included, level_names

if TYPE_CHECKING:
    from pandas.api.typing import DataFrameGroupBy

MOST_RATIOS = 8
"""More distinct ratios than this are scored in as many bands."""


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


def by_person(
    values: np.ndarray | dict[str, np.ndarray], people: pd.Series, cells: pd.Series
) -> DataFrameGroupBy:
    """`values`, which have a row per trial, grouped by cell and then by person."""
    return pd.DataFrame(values).groupby([cells.to_numpy(), people.to_numpy()])


def over_people(means: pd.DataFrame, statistic: str = "mean") -> pd.DataFrame:
    """For each cell, a statistic of people's `means`, which are indexed as by `by_person`."""
    return in_order(means.groupby(level=0).agg(statistic))


def group_means(values: np.ndarray, people: pd.Series, cells: pd.Series) -> pd.DataFrame:
    """For each cell, the mean over people of their mean `values`."""
    return over_people(by_person(values, people, cells).mean())


def in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows named by numbers, put in the order of those numbers."""
    numbers = pd.to_numeric(frame.index, errors="coerce")
    return frame if numbers.isna().any() else frame.take(numbers.argsort())
