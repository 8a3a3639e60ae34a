"""The two experiments: Move-and-Go, and driving to a stop."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from ideomotor.model import Fitted, Measured, Spread
from ideomotor.options import option
from ideomotor.paradigms.driving import design, figures, measures, pushes, reading
from ideomotor.sections import Section
from ideomotor.series import SeriesParadigm
from ideomotor.tables import (
    Reading,
    Table,
)


class MoveAndGo(SeriesParadigm):
    """A car begins to move at some speed, and the person pushes a joystick once they see it."""

    name = "move-and-go"
    summary = "Pushing a joystick as soon as a car is seen to move"
    predicted_rows = 1  # The report needs only the expected reaction times.
    roles = reading.PUSH_ROLES

    def check(self, table: Table, instructions: Reading) -> None:
        reading.check_pushes(table)

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        return design.move_and_go(rng, trials)

    def measure(self, table: Table, spread: Spread) -> Measured:
        tables = measures.tables(table, spread, pushes.measure, pushes.NAMES)
        return Measured(tables, figures.describe_pushes(*tables.values()))

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return figures.describe_speeds(fitted)


class Driving(SeriesParadigm):
    """The person drives a car to a line as fast as they can, without crossing it."""

    name = "driving"
    summary = "Driving a car to a stop with a joystick"
    roles = reading.DRIVE_ROLES

    window: measures.Window = option(
        default="distance",
        meaning="Where max_acceleration and max_deceleration are sought: in the first and last "
        "200/465 of the distance, or in the first 3 s and the last 2 s.",
    )

    def check(self, table: Table, instructions: Reading) -> None:
        reading.check_drives(table, instructions)

    def measure(self, table: Table, spread: Spread) -> Measured:
        measure = partial(measures.measure, window=self.window)
        tables = measures.tables(table, spread, measure, measures.NAMES)
        return Measured(tables, figures.describe_measures(table.frame, *tables.values()))

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return figures.describe_drivers(fitted)
