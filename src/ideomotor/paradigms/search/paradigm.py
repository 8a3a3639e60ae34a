"""The search experiment."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ideomotor.model import Fitted, Measured, Paradigm, Spread
from ideomotor.paradigms.search import checks, design, figures, measures, reading
from ideomotor.sections import Section
from ideomotor.tables import Data, Reading, Table


class Search(Paradigm):
    """Choose one of K locations, then learn where the target was."""

    name = "search"
    summary = "Predicting which of several outcomes comes next"
    roles = reading.ROLES
    responses = ("choice", "second_choice")
    statistics = staticmethod(checks.statistics)

    def read(self, data: Data, instructions: Reading) -> Table:
        return reading.read(data, instructions)

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        return design.schedule(rng, trials)

    def measure(self, table: Table, spread: Spread) -> Measured:
        tables = measures.measure(table.frame)
        return Measured(tables, figures.describe_measures(table.frame, tables))

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return figures.describe_fit(fitted)
