"""Blocks of random stimuli, for simulations and for the task on screen."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.tables import EXCLUDED, RUN, UNSEEN

BLOCK_LENGTH = 120
STIMULI = ("left", "right")


def schedule(
    rng: np.random.Generator, trials: int | None, block_length: int = BLOCK_LENGTH
) -> pd.DataFrame:
    """Blocks of 120 random stimuli; two blocks by default, as the chapter analysed."""
    block, trial = np.divmod(np.arange(trials or 2 * block_length), block_length)
    side = rng.integers(2, size=len(trial))
    return pd.DataFrame(
        {
            "block": block + 1,
            "trial": trial + 1,
            "stimulus": np.array(STIMULI)[side],
            SIDE: side.astype(float),
            RUN: block,
            UNSEEN: 0,
            EXCLUDED: "",
        }
    )


def graded_schedule(
    rng: np.random.Generator, strengths: Sequence[float], block_length: int = BLOCK_LENGTH
) -> pd.DataFrame:
    """A block for each of `strengths`, such as coherences, in random order."""
    trials = schedule(rng, len(strengths) * block_length, block_length)
    return trials.assign(strength=np.repeat(rng.permutation(strengths), block_length))
