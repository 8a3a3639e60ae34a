"""The two-choice schedule, as a table to simulate on."""

import numpy as np
import pandas as pd

from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.tables import EXCLUDED, RUN, UNSEEN
from ideomotor_lab.designs import two_choice


def schedule(rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
    """The trials of `two_choice.schedule`, each block a run."""
    table = pd.DataFrame(two_choice.schedule(rng, trials))
    side = (table["stimulus"] == two_choice.STIMULI[1]).astype(float)
    return table.assign(**{SIDE: side, RUN: table["block"] - 1, UNSEEN: 0, EXCLUDED: ""})
