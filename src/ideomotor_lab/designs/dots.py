"""The trials of the dot comparison task (Alonso-Diaz, Cantlon & Piantadosi 2015).

Simulations and the task on screen share this schedule, so it needs only NumPy.
"""

import numpy as np

RATIOS = (0.1, 0.25, 0.5, 0.75, 0.9)
"""The smaller number of dots over the larger."""
MOST_DOTS = 25
TRIALS = 420
BLOCKS = 4
EXPOSURE = 0.2
"""Seconds for which the dots are shown."""
TARGET_MM = 113.0
"""How far each target lies from the midline."""


def dot_pairs(ratio: float) -> np.ndarray:
    """Every (smaller, larger) pair of exactly this ratio, up to `MOST_DOTS`: shape (pairs, 2)."""
    larger = np.arange(1, MOST_DOTS + 1)
    smaller = np.rint(larger * ratio).astype(int)
    return np.column_stack([smaller, larger])[np.isclose(smaller, larger * ratio)]


def schedule(rng: np.random.Generator, trials: int | None = None) -> dict[str, np.ndarray]:
    """One person's trials in the order shown, as columns.

    They are `block` (1 to 4), `trial` (from 1), `condition` (the ratio), `n_left`, `n_right` and
    `equal_area` (1 where both sides' dots cover the same area). Ratio, side and area are crossed
    as evenly as the number of trials allows, over the session and within each block. Dot pairs
    are drawn uniformly from those of the ratio.
    """
    number = np.arange(TRIALS if trials is None else trials)
    block = number * min(BLOCKS, len(number)) // len(number)
    # Blocks are cut from one repeating cycle of the 20 kinds of trial, and then shuffled.
    kind = number[np.lexsort([rng.random(len(number)), block])]
    level, right_has_more, equal_area = kind % len(RATIOS), kind % 2 == 1, kind // 2 % 2
    pairs = np.empty((len(number), 2), dtype=int)
    for index, ratio in enumerate(RATIOS):
        pairs[level == index] = rng.choice(dot_pairs(ratio), size=(level == index).sum())
    left, right = np.where(right_has_more[:, None], pairs, pairs[:, ::-1]).T
    return {
        "block": block + 1,
        "trial": number + 1,
        "condition": np.array(RATIOS)[level],
        "n_left": left,
        "n_right": right,
        "equal_area": equal_area,
    }
