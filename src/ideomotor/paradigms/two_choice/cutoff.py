"""How the plain model tells that slow responses were lost to a deadline or to `--where`."""

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.tables import EXCLUDED, Reason

_FEWEST_LOST = 3
_LEAST_SHARE = 0.01
"""Losing less hardly moves the drift."""
_CLEAR = 2.0
"""A log likelihood ratio. It can be low, since truncating a whole tail biases nothing."""


def lost(table: pd.DataFrame) -> np.ndarray:
    """The trials that may have been slower than every scored one."""
    rt = table["rt"].to_numpy(float)
    slowest = rt[included(table)].max(initial=0.0)
    late = (table[EXCLUDED] == Reason.DROPPED).to_numpy() & (rt > slowest)
    return late | (table[EXCLUDED] == Reason.NO_RESPONSE).to_numpy()


def is_cut(table: pd.DataFrame) -> bool:
    """Whether the scored times end as abruptly as they would if the `lost` trials lay beyond them.

    In an exponential tail of mean μ, the gap d_i below the i-th slowest time is exponential with
    mean μ/i (Rényi 1953), or μ/(i + m) if m slower times are missing. The two are compared on the
    slower half, each at its best μ.
    """
    rt = np.sort(table["rt"].to_numpy(float)[included(table)])[::-1]
    missing, ranks = lost(table).sum(), np.arange(1, len(rt) // 2 + 1)
    gaps = -np.diff(rt)[: len(ranks)]
    if missing < max(_FEWEST_LOST, _LEAST_SHARE * len(rt)) or not gaps.any():
        return False
    stretch = (ranks + missing) @ gaps / (ranks @ gaps)
    return bool(np.log1p(missing / ranks).sum() - len(ranks) * np.log(stretch) > _CLEAR)
