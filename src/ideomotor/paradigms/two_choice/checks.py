"""What a model of timed choices must reproduce."""

import numpy as np
import pandas as pd

from ideomotor.model import Statistic, included
from ideomotor.model.checks import shape_statistic
from ideomotor.paradigms.two_choice.measures import PATTERNS, history

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_TIME_MATTERS = np.array([0.15, 0.15, 0.15, 0.25, 0.4])
"""As shares of the person's interquartile range. The slow tail is stretched, so it gets more."""
_LEAST_TIME, _SEQUENCE_MATTERS, _ACCURACY_MATTERS = 0.02, 0.01, 0.03


def statistics(table: pd.DataFrame) -> list[Statistic]:
    """Accuracy, the quantiles of right and wrong responses' times, and sequential effects."""
    rt, correct = (table[name].to_numpy(float) for name in ("rt", "correct"))
    early, late = np.nanquantile(rt[included(table)], [0.25, 0.75])
    matters = np.maximum(_TIME_MATTERS * (late - early), _LEAST_TIME)
    repetition, pattern = history(table)

    def times(name: str, chosen: np.ndarray) -> Statistic:
        return Statistic(name, np.where(chosen, rt, np.nan), matters, "s", quantiles=QUANTILES)

    def cost(name: str, slower: np.ndarray, faster: np.ndarray) -> Statistic:
        first, second = (np.where(chosen, rt, np.nan) for chosen in (slower, faster))
        return Statistic(name, first, _SEQUENCE_MATTERS, "s", (), (0.5,), minus=second, split=False)

    def after(*names: str) -> list[np.ndarray]:
        return [pattern == PATTERNS.index(name) for name in names]

    return [
        Statistic("accuracy", correct, _ACCURACY_MATTERS),
        times("time when correct", correct == 1),
        times("time of errors", correct == 0),
        shape_statistic("times", rt, included(table)),
        cost("repetition benefit", repetition == 0, repetition == 1),
        cost("cost of breaking a run of repetitions", *after("RRRA", "RRRR")),
        cost("cost of breaking a run of alternations", *after("AAAR", "AAAA")),
    ]
