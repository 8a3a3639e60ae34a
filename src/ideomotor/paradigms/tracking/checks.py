"""What a model of tracking must reproduce. Every trial has its own path, so none is averaged."""

import numpy as np
import pandas as pd

from ideomotor.model import Statistic
from ideomotor.paradigms.tracking.reading import SERIES
from ideomotor.series import transitions
from ideomotor.tables import frames

_LAGS = (0.1, 0.2, 0.4, 0.8)
_MATTERS = 0.15
"""As a share of the person's own error or step, or of a step of the target."""


def statistics(table: pd.DataFrame) -> list[Statistic]:
    """The size of the error and of the cursor's steps, and how soon a target's step is followed.

    That share is the regression of the cursor's travel over a lag on the target's step before it.
    """
    grid = frames.frames(table, SERIES)
    target, cursor = (grid.values[name] for name in SERIES)
    counts = transitions(grid.seen)

    def mean(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
        sizes = counted.sum(axis=1)
        return (values * counted).sum(axis=1) / np.where(sizes, sizes, np.nan)

    def followed(lag: float) -> np.ndarray:
        later = 1 + round(lag / grid.clock.step)
        counted = counts & frames.shifted(grid.seen, later, False)[:, :-1]
        travel, step = (frames.shifted(cursor, later) - cursor)[:, :-1], np.diff(target)
        return mean(travel * step, counted) / np.maximum(mean(step**2, counted), 1e-300)

    error = np.sqrt(mean((cursor - target) ** 2, grid.seen))
    steps = np.sqrt(mean(np.diff(cursor) ** 2, counts))
    shares, at = np.column_stack([*map(followed, _LAGS)]), [f"after {lag:g} s" for lag in _LAGS]
    return [
        Statistic("tracking error", error, _MATTERS * np.nanmean(error)),
        Statistic("size of the cursor's steps", steps, _MATTERS * np.nanmean(steps)),
        Statistic("share of a step followed", shares, _MATTERS, at=at),
    ]
