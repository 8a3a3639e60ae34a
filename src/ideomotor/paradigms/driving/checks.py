"""What the models of pushing and of driving must reproduce."""

import numpy as np
import pandas as pd

from ideomotor.model import Statistic, included
from ideomotor.model.checks import along_trials, path_statistics, shape_statistic
from ideomotor.paradigms.driving import pushes
from ideomotor_lab.designs.driving import FULL

_SHARES = (0.05, 0.1, 0.15, 0.3, 0.6)
"""Of a trial. Most of the driving is over within its first fifth."""
_PATH_MATTERS, _STOP_MATTERS = 0.03, 0.01
"""As shares of the distance from the start to the line."""
_PUSH_MATTERS = 0.1
"""As a share of the joystick's range, or of a push's usual time or speed."""
_QUANTILES = (0.1, 0.5, 0.9)


def drive_statistics(table: pd.DataFrame) -> list[Statistic]:
    """Where the car stops, and the mean and spread of its path and of the joystick's."""
    position = along_trials(table, "position", (0, *_SHARES, 1))
    distance, stop = np.nanmedian(np.abs(position[:, 0])), position[:, -1]
    joystick = along_trials(table, "joystick", _SHARES)
    spread = max(_STOP_MATTERS * distance, np.nanstd(stop) / 2)
    return [
        Statistic("median stopping place", stop, _STOP_MATTERS * distance, "cm", quantiles=[0.5]),
        Statistic("spread of stopping places", stop, spread, "cm", spread=True),
        *path_statistics("position", position[:, 1:-1], _SHARES, _PATH_MATTERS * distance, "cm"),
        *path_statistics("joystick", joystick, _SHARES, _PUSH_MATTERS * FULL),
    ]


def push_statistics(table: pd.DataFrame) -> list[Statistic]:
    """The quantiles of reaction times and of the pushes' speeds."""
    trials = pushes.measure(table)

    def quantiles(name: str, unit: str) -> Statistic:
        values, words = trials[name], name.replace("_", " ")
        matters = _PUSH_MATTERS * values.quantile(list(_QUANTILES)).to_numpy()
        return Statistic(words, values, matters, unit, quantiles=_QUANTILES)

    return [
        quantiles("reaction_time", "s"),
        quantiles("push_speed", "1/s"),
        shape_statistic("push speeds", trials["push_speed"], included(trials)),
    ]
