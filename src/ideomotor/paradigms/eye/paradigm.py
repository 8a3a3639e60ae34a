"""Recordings of gaze."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from ideomotor.model import Fitted, Measured, Paradigm, Spread
from ideomotor.paradigms.eye import design, figures, measures, prediction, pursuit_figures, reading
from ideomotor.sections import Section
from ideomotor.tables import Data, Reading, Table


class Eye(reading.Recording, Paradigm):
    """Where the eye points over time, with or without a target to look at."""

    name = "eye"
    summary = "Saccades, pursuit and eye-hand coordination"
    roles = reading.ROLES
    trial_word = "saccade"
    replicates = 2  # Each solves the model again, and holds many saccades.

    def read(self, data: Data, instructions: Reading) -> Table:
        return reading.read(data, instructions, self)

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        return design.session(rng, trials)

    def measure(self, table: Table, spread: Spread) -> Measured:
        people = [rows for _, rows in table.frame.groupby("subject", sort=False)]
        measured = spread(partial(measures.measure_person, window=self.window), people)
        tables = {
            name: pd.concat(parts, ignore_index=True)
            for name in ("measures", "subjects", "targets", "pursuit")
            if (parts := [person.tables[name] for person in measured if name in person.tables])
        }
        sections = []
        if "pursuit" in tables:
            sections.append(pursuit_figures.describe(tables["pursuit"], tables["subjects"]))
            curves = np.array([ramp for person in measured for ramp in person.curves])
            if comparison := prediction.compare(tables["pursuit"], curves, self.window):
                tables["pursuit_ramp"] = comparison.mean.reset_index(drop=True)
                sections.append(pursuit_figures.beside_infomax(comparison))
        blurred = [
            rows["subject"].iloc[0]
            for rows, person in zip(people, measured, strict=True)
            if person.blurred
        ]
        sections += figures.describe_measures(tables, people[0], self.window, blurred)
        return Measured(tables, sections)

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return figures.describe_fit(fitted)
