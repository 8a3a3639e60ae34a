"""The two experiments: Move-and-Go, and driving to a stop."""

from functools import partial

from ideomotor.model import Measured, Spread
from ideomotor.options import option
from ideomotor.paradigms.driving import checks, design, figures, measures, pushes, reading
from ideomotor.series import SeriesParadigm
from ideomotor.tables import (
    Table,
)


class Pushing(SeriesParadigm):
    """A car begins to move at some speed, and the person pushes a joystick once they see it."""

    name = "move-and-go"
    summary = "Pushing a joystick as soon as a car is seen to move"
    roles = reading.PUSH_ROLES
    check = staticmethod(reading.check_pushes)
    design = staticmethod(design.move_and_go)
    describe = staticmethod(figures.describe_speeds)
    statistics = staticmethod(checks.push_statistics)
    splits = ("speed",)

    def measure(self, table: Table, spread: Spread) -> Measured:
        tables = measures.tables(table, spread, pushes.measure, pushes.NAMES)
        return Measured(tables, figures.describe_pushes(*tables.values()))


class Driving(SeriesParadigm):
    """The person drives a car to a line as fast as they can, without crossing it."""

    name = "driving"
    summary = "Driving a car to a stop with a joystick"
    roles = reading.DRIVE_ROLES
    check = staticmethod(reading.check_drives)
    describe = staticmethod(figures.describe_drivers)
    statistics = staticmethod(checks.drive_statistics)

    window: measures.Window = option(
        default="distance",
        meaning="Where max_acceleration and max_deceleration are sought: in the first and last "
        "200/465 of the distance, or in the first 3 s and the last 2 s.",
    )

    def measure(self, table: Table, spread: Spread) -> Measured:
        measure = partial(measures.measure, window=self.window)
        tables = measures.tables(table, spread, measure, measures.NAMES)
        return Measured(tables, figures.describe_measures(table.frame, *tables.values()))
