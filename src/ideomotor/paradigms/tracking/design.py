"""The trials that are simulated."""

import numpy as np
import pandas as pd

from ideomotor.tables import frames


def random_walks(rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
    """20 trials of 10 s at 60 Hz, with steps of SD 1."""
    walks = rng.standard_normal((trials or 20, 601)).cumsum(axis=1)
    table = frames.sampled({"trial": np.arange(len(walks)) + 1}, walks.shape[1], 1 / 60)
    return table.assign(target=(walks - walks[:, :1]).ravel())
