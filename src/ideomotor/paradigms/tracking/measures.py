"""The error of tracking, and how the cursor's steps follow the target's (Bonnen et al. 2015)."""

from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from ideomotor.model import Spread, included
from ideomotor.paradigms.tracking.reading import SERIES
from ideomotor.series import CELL, by_subject, summarise, transitions
from ideomotor.tables import Table, frames

LONGEST_LAG = 1.0


def measure(table: Table, spread: Spread) -> tuple[pd.DataFrame, pd.DataFrame, list[pd.Series]]:
    """Each trial's root-mean-square `error`; a row per person and condition, which adds the
    correlogram's `peak` and its `lag` in seconds; and those correlograms.
    """
    trials, cells, curves = zip(*spread(_measure_person, by_subject(table)), strict=True)
    stack = partial(pd.concat, ignore_index=True)
    return stack(trials), stack(cells), list(chain(*curves))


def _measure_person(person: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, list[pd.Series]]:
    grid = frames.frames(person, SERIES)
    squares, counted = (grid.values["cursor"] - grid.values["target"]) ** 2, included(grid.trials)
    error = np.sqrt((squares * grid.seen).sum(1) / grid.seen.sum(1).clip(1))
    trials = frames.annotate(grid.trials, error=np.where(counted, error, np.nan))
    cells, curves = summarise(trials, ["error"]), []
    cell = trials.groupby(list(trials.filter(CELL)), dropna=False).ngroup().to_numpy()
    for index in range(len(cells)):
        curves.append(curve := correlogram(grid, counted & (cell == index)))
        cells.loc[index, ["peak", "lag"]] = (curve.max(), curve.idxmax()) if curve.any() else np.nan
    return trials, cells, curves


def correlogram(grid: frames.Frames, rows: np.ndarray) -> pd.Series:
    """The correlation of the cursor's steps with the target's in these trials, by lag (s)."""
    counts = transitions(grid.seen)[rows]
    target, cursor = (np.diff(grid.values[name][rows]) * counts for name in SERIES)
    lags = np.arange(min(round(LONGEST_LAG / grid.clock.step), counts.shape[1] - 1) + 1)
    size = 2 * counts.shape[1]  # Room for any lag, since the transform wraps round.
    spectrum = (np.fft.rfft(target, size).conj() * np.fft.rfft(cursor, size)).sum(axis=0)
    scale = np.sqrt((target**2).sum() * (cursor**2).sum())
    return pd.Series(np.fft.irfft(spectrum, size)[lags] / (scale or 1.0), lags * grid.clock.step)


def rise(curve: pd.Series) -> float:
    """The lag from which a correlogram stays above half of its peak, until that peak."""
    rising = curve.loc[: curve.idxmax()]
    return float(rising.index[(rising[::-1] > curve.max() / 2).cummin()[::-1].argmax()])
