"""The tracking experiment."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ideomotor.model import Fitted, Measured, Spread
from ideomotor.paradigms.tracking import figures, measures, reading
from ideomotor.paradigms.tracking.design import random_walks
from ideomotor.sections import Section
from ideomotor.series import SeriesParadigm
from ideomotor.tables import Reading, Table, public


class Tracking(SeriesParadigm):
    """A target takes a random walk along one axis, and the person follows it with a cursor."""

    name = "tracking"
    summary = "Following a wandering target with a cursor"
    roles = reading.ROLES

    def check(self, table: Table, instructions: Reading) -> None:
        reading.check(table)

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        return random_walks(rng, trials)

    def measure(self, table: Table, spread: Spread) -> Measured:
        trials, subjects, curves = measures.measure(table, spread)
        sections = figures.describe_measures(trials, subjects, curves)
        return Measured({"measures": public(trials), "subjects": subjects}, sections)

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return figures.describe_fit(fitted)
