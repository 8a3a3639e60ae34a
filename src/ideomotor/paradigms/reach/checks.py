"""What a model of reaching must reproduce."""

import numpy as np
import pandas as pd

from ideomotor.model import Statistic, included
from ideomotor.model.checks import path_statistics
from ideomotor.paradigms.reach.movements import Movements

_SHARES = (0.2, 0.35, 0.5, 0.65, 0.8)
_PATH_MATTERS, _RATE_MATTERS = 0.1, 0.05


def statistics(table: pd.DataFrame) -> list[Statistic]:
    """The path toward the correct target, which is at 1, and how often it ends or strays amiss."""
    movements = Movements.of(table)
    usable = np.where(included(movements.trials), 1.0, np.nan)
    points = np.rint(np.array(_SHARES) * (movements.x.shape[1] - 1)).astype(int)
    paths = movements.x[:, points] * usable[:, None]
    return [
        *path_statistics("position", paths, _SHARES, _PATH_MATTERS),
        Statistic("share ending on the wrong side", movements.errs * usable, _RATE_MATTERS),
        Statistic("share straying to the wrong side", movements.strays * usable, _RATE_MATTERS),
    ]
