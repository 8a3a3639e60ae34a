"""The two-choice experiment."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ideomotor.model import Fitted, Measured, Paradigm, Spread
from ideomotor.paradigms.two_choice import figures, measures, reading
from ideomotor.sections import Section
from ideomotor.tables import EXCLUDED, RUN, UNSEEN, Data, Reading, Table

BLOCK_LENGTH = 120


class TwoChoice(Paradigm):
    """A stimulus of one of two kinds, a response and its time, trial after trial."""

    name = "two-choice"
    summary = "Speeded choices between two responses"
    roles = reading.ROLES

    def read(self, data: Data, instructions: Reading) -> Table:
        return reading.read(data, instructions)

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        """Blocks of 120 random stimuli; two blocks by default, as the chapter analysed."""
        block, trial = np.divmod(np.arange(trials or 2 * BLOCK_LENGTH), BLOCK_LENGTH)
        side = rng.integers(2, size=len(trial))
        return pd.DataFrame(
            {
                "block": block + 1,
                "trial": trial + 1,
                "stimulus": np.array(["left", "right"])[side],
                reading.SIDE: side.astype(float),
                RUN: block,
                UNSEEN: 0,
                EXCLUDED: "",
            }
        )

    def measure(self, table: Table, spread: Spread) -> Measured:
        tables = measures.measure(table.frame)
        return Measured(tables, figures.describe_measures(tables))

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return figures.describe_fit(fitted)
