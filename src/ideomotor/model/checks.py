"""How a paradigm names the statistics by which every fit is checked against the data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ideomotor.model.parts import included
from ideomotor.tables import TRIAL
from ideomotor.tables.sequence import changes


@dataclass(frozen=True)
class Statistic:
    """The mean over trials of `values`, which have an entry per trial, and NaN where none applies.

    It is taken of the person's scored trials and of simulations of them: of all, and of each
    condition's unless `split` is false. Only the data's `matters` is used.

    Args:
        name: What the values are, as in "time when correct".
        values: Shape (trials,), or (trials, points) for a path.
        matters: The smallest miss that matters, in `unit`; or one for each point or quantile.
        at: Words for each point of a path, as in "at 20%".
        quantiles: Take these quantiles in place of the mean.
        spread: Take the standard deviation in place of the mean.
        minus: Other trials' values, whose statistic is subtracted to give a contrast.
        trials: The `_trial` of each entry, if there is not exactly one per trial.

    Example:
        >>> def statistics(self, table):
        ...     return [ideomotor.Statistic("time", table["rt"], 0.05, "s", quantiles=(0.1, 0.9))]
    """

    name: str
    values: ArrayLike
    matters: ArrayLike
    unit: str = ""
    at: Sequence[str] = ()
    quantiles: Sequence[float] = ()
    spread: bool = False
    minus: ArrayLike | None = None
    split: bool = True
    trials: ArrayLike | None = None

    @property
    def points(self) -> list[str]:
        """Words for each number that it gives; one empty text if it gives only one."""
        if len(self.quantiles) > 1:
            return [f"{100 * share:g}% quantile" for share in self.quantiles]
        return list(self.at) or [""]


def along_trials(table: pd.DataFrame, name: str, shares: Sequence[float]) -> np.ndarray:
    """A series at these `shares` of the way through each trial's samples: (trials, shares)."""
    values = table[name].to_numpy(float)
    trial = np.cumsum(changes(table[TRIAL].to_numpy())) - 1
    known = np.flatnonzero(np.isfinite(values) & included(table))
    counts = np.bincount(trial[known], minlength=trial[-1] + 1)[:, None]
    places = counts.cumsum(axis=0) - counts + np.rint((counts - 1) * np.array(shares)).astype(int)
    return np.where(counts > 0, np.r_[values[known], np.nan][places], np.nan)


def path_statistics(
    name: str, paths: np.ndarray, shares: Sequence[float], matters: float, unit: str = ""
) -> list[Statistic]:
    """The mean of `paths` (trials, shares), and their spread.

    A miss of the spread matters only if it is also over half of the spread itself.
    """
    at = [f"at {share:.0%}" for share in shares]
    spread = np.ma.masked_invalid(paths).std(axis=0).filled(0.0)
    return [
        Statistic(name, paths, matters, unit, at),
        Statistic(
            f"spread of {name}", paths, np.maximum(matters, spread / 2), unit, at, spread=True
        ),
    ]


def shape_statistic(name: str, values: ArrayLike, counted: np.ndarray) -> Statistic:
    """The share of `values` in each quarter of the way from their 10% to their 90% quantile.

    This shows a second hump, where a quantile that falls between the two is too unsure to.
    """
    values = np.where(counted, np.asarray(values, float), np.nan)[:, None]
    known = values[~np.isnan(values)]
    edges = np.linspace(*np.quantile(known if len(known) else [0], [0.1, 0.9]), 5)
    within = np.where(np.isnan(values), np.nan, (values >= edges[:-1]) & (values < edges[1:]))
    at = [f"in the {place} quarter of their range" for place in ("1st", "2nd", "3rd", "4th")]
    return Statistic(f"share of {name}", within, 0.1, at=at, split=False)
