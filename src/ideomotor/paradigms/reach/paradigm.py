"""Reaching, or moving a mouse, to one of two targets."""

from ideomotor.errors import InputError
from ideomotor.model import Measured, Paradigm, Spread
from ideomotor.options import option
from ideomotor.paradigms.reach import checks, design, figures, predictions, reading
from ideomotor.paradigms.reach.measures import Measures
from ideomotor.tables import Table


class Reaching(Paradigm):
    """A path from a start to the left or the right target, trial after trial."""

    name = "reach"
    summary = "Hand or mouse paths to one of two targets"
    roles = reading.ROLES
    read = staticmethod(reading.read)
    design = staticmethod(design.dots_design)
    describe = staticmethod(predictions.describe_fit)
    statistics = staticmethod(checks.statistics)
    replicates = 3

    smoothing: float = option(0.0, "the SD in seconds of a Gaussian filter on the paths")
    rest: float | None = option(None, "the distance from the start that counts as not yet moving")
    depth: float | None = option(
        None, "how far into the other side a change of mind goes; else 10/113 of the way"
    )
    clusters: int = option(5, "how many clusters of paths to find")
    published: bool = option(
        False, "also run the paper's grid and sensitivity curves on dot trials"
    )

    def validate(self) -> None:
        if not 0 <= self.smoothing <= 0.5:
            raise InputError(f"smoothing is in seconds, from 0 to 0.5, not {self.smoothing:g}.")
        if min(self.rest or 0, self.depth or 0) < 0:
            raise InputError("rest and depth are distances, so they cannot be negative.")
        if not 1 <= self.clusters <= 20:
            raise InputError(f"clusters is a whole number from 1 to 20, not {self.clusters}.")

    def measure(self, table: Table, spread: Spread) -> Measured:
        measures = Measures.of(table.frame, self.smoothing, self.rest, self.depth, self.clusters)
        tables = measures.tables() | measures.tests()
        sections = figures.describe_measures(measures, tables)
        if self.published:
            # Only this needs JAX, which is slow to import.
            from ideomotor.paradigms.reach import published

            procedure = published.run(table.frame)
            tables |= procedure.tables
            sections[-2:-2] = procedure.sections
        return Measured(tables, sections)
