"""Schedules, cars and points in plain NumPy, which the tasks and the simulators share."""

import numpy as np


def numbered(trials: int, block_length: int) -> dict[str, np.ndarray]:
    """The columns `block` and `trial`, which counts within it, both from 1."""
    block, trial = np.divmod(np.arange(trials), block_length)
    return {"block": block + 1, "trial": trial + 1}
