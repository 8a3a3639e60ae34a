"""Blocks of random left and right stimuli."""

from collections.abc import Sequence

import numpy as np

from ideomotor_lab.designs import numbered

BLOCK_LENGTH = 120
STIMULI = ("left", "right")


def schedule(
    rng: np.random.Generator, trials: int | None, block_length: int = BLOCK_LENGTH
) -> dict[str, np.ndarray]:
    """Blocks of 120 random stimuli; two blocks by default, as the chapter analysed."""
    trials = trials or 2 * block_length
    stimulus = np.array(STIMULI)[rng.integers(2, size=trials)]
    return numbered(trials, block_length) | {"stimulus": stimulus}


def graded_schedule(
    rng: np.random.Generator, strengths: Sequence[float], block_length: int = BLOCK_LENGTH
) -> dict[str, np.ndarray]:
    """A block for each of `strengths`, such as coherences, in random order."""
    trials = schedule(rng, len(strengths) * block_length, block_length)
    return trials | {"strength": np.repeat(rng.permutation(strengths), block_length)}
