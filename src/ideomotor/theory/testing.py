"""Allowing for many tests."""

import numpy as np


def holm(p: np.ndarray) -> np.ndarray:
    """p values adjusted so that the chance of any false alarm among them is held (Holm 1979)."""
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
