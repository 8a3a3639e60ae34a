"""The tracking experiment."""

from ideomotor.model import Measured, Spread
from ideomotor.paradigms.tracking import checks, figures, measures, reading
from ideomotor.paradigms.tracking.design import random_walks
from ideomotor.series import SeriesParadigm
from ideomotor.tables import Table, public


class Tracking(SeriesParadigm):
    """A target takes a random walk along one axis, and the person follows it with a cursor."""

    name = "tracking"
    summary = "Following a wandering target with a cursor"
    roles = reading.ROLES
    check = staticmethod(reading.check)
    design = staticmethod(random_walks)
    describe = staticmethod(figures.describe_fit)
    statistics = staticmethod(checks.statistics)

    def measure(self, table: Table, spread: Spread) -> Measured:
        trials, subjects, curves = measures.measure(table, spread)
        sections = figures.describe_measures(trials, subjects, curves)
        return Measured({"measures": public(trials), "subjects": subjects}, sections)
