"""The two-choice experiment."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ideomotor.model import Fitted, Measured, Paradigm, Spread
from ideomotor.paradigms.two_choice import checks, design, figures, measures, reading
from ideomotor.sections import Section
from ideomotor.tables import Data, Reading, Table


class TwoChoice(Paradigm):
    """A stimulus of one of two kinds, a response and its time, trial after trial."""

    name = "two-choice"
    summary = "Speeded choices between two responses"
    roles = reading.ROLES
    responses = ("response", "correct", "rt")
    splits = ("stimulus", "strength")
    statistics = staticmethod(checks.statistics)

    def read(self, data: Data, instructions: Reading) -> Table:
        return reading.read(data, instructions)

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        return design.schedule(rng, trials)

    def measure(self, table: Table, spread: Spread) -> Measured:
        tables = measures.measure(table.frame)
        return Measured(tables, figures.describe_measures(tables))

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return figures.describe_fit(fitted)
