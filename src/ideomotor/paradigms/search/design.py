"""The search task's schedule, as a table to simulate on."""

import numpy as np
import pandas as pd

from ideomotor.tables import EXCLUDED, RUN, UNSEEN
from ideomotor_lab.designs import search


def schedule(rng: np.random.Generator, trials: int | None, locations: int = 3) -> pd.DataFrame:
    """The trials of `search.schedule`, each block a run."""
    table = pd.DataFrame(search.schedule(rng, trials, locations))
    names = [str(number + 1) for number in range(locations)]
    table["target"] = pd.Categorical.from_codes(table["target"] - 1, names)
    table = table[["block", "condition", "trial", "target"]]
    return table.assign(**{RUN: table["block"] - 1, UNSEEN: 0, EXCLUDED: ""})
