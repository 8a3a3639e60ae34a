"""What a model of saccades must reproduce: the main sequence."""

import numpy as np
import pandas as pd

from ideomotor.model import Statistic, included
from ideomotor.paradigms.eye.profiles import bin_names
from ideomotor.paradigms.eye.saccades import detect
from ideomotor.tables import TRIAL

_SPEED_MATTERS, _DURATION_MATTERS = 0.15, 0.3
"""As shares of the person's own. Where a saccade ends is harder to tell than how fast it went."""


def saccade_statistics(
    table: pd.DataFrame, edges: tuple[float, ...], window: int
) -> list[Statistic]:
    """The mean peak velocity and duration of the saccades between each pair of `edges`.

    They are not split, since a simulation has one duration for each size.
    """
    saccades, _ = detect(table, window)
    saccades = saccades[included(saccades)]
    size = np.searchsorted(edges, saccades["amplitude"], side="right") - 1
    within, trials = size[:, None] == np.arange(len(edges) - 1), table[TRIAL][saccades.index]
    at = [f"at {name}" for name in bin_names(edges)]

    def by_size(name: str, matters: float, unit: str) -> Statistic:
        values = np.where(within, saccades[name].to_numpy(float)[:, None], np.nan)
        means = np.nansum(values, axis=0) / within.sum(axis=0).clip(1)
        words = name.replace("_", " ")
        return Statistic(words, values, matters * means, unit, at, split=False, trials=trials)

    return [
        by_size("peak_velocity", _SPEED_MATTERS, "deg/s"),
        by_size("duration", _DURATION_MATTERS, "s"),
    ]
