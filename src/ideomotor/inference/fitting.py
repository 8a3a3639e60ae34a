"""Fitting every person of a study: the part that `fit`, `reliability` and `recover` share."""

import json
import math
from collections.abc import Iterator, Sequence

import pandas as pd

from ideomotor.inference import specify
from ideomotor.inference.fits import Fits
from ideomotor.inference.inherit import Inherited, Source
from ideomotor.inference.people import Person
from ideomotor.inference.person.fit import PersonFit
from ideomotor.inference.person.task import FitTask, Outcome, run_fit
from ideomotor.inference.space import Space
from ideomotor.results import Folder
from ideomotor.runner import Runner

_PREDICTED_ROWS = 40_000
"""A small study is simulated up to 24 times, so that predicted curves are smooth."""


class Fitting:
    """The `people` of a study's `frame`, and the `spaces` in which each is to be fitted.

    Parameters that `from_result` gives are no longer free in `spaces`.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        people: Sequence[Person],
        spaces: Sequence[Space],
        from_result: Source | None = None,
    ) -> None:
        self.frame, self.people = frame, people
        self.inherited = Inherited(from_result, spaces, people)
        self.spaces = [self.inherited.without(space) for space in spaces]

    def run(
        self, seed: int, runner: Runner, folder: Folder | None = None, predict: bool = False
    ) -> Fits:
        """Every person's fit of every model, each kept in `folder` as it finishes, or recalled."""
        frame, people, spaces = self.frame, self.people, self.spaces
        jobs = [(person, space) for person in people for space in spaces]
        names = [json.dumps([person.key, space.label]) for person, space in jobs]
        keeps = [folder if specify.reproducible(space) else None for _, space in jobs]
        replicates = min(math.ceil(_PREDICTED_ROWS / len(frame)), 24) if predict else 0
        subjects = list(dict.fromkeys(person.key["subject"] for person in people))
        step = math.ceil(len(frame) / spaces[0].model.paradigm.predicted_rows) or 1
        shown = set(subjects[::step])

        def tasks() -> Iterator[FitTask]:
            for (person, space), name, keep in zip(jobs, names, keeps, strict=True):
                record = keep.recall(name) if keep else None
                own, status = self.inherited.hold(space, person)
                kept = PersonFit(**record) if record else None
                runs = replicates if person.key["subject"] in shown else 0
                yield FitTask(own, person.key, person.table(frame), seed, runs, kept, status)

        outcomes: dict[int, Outcome] = {}
        for position, outcome in runner.each(run_fit, tasks(), len(jobs), "Fitting"):
            outcomes[position] = outcome
            if (keep := keeps[position]) and outcome.fit.status != "failed":
                keep.keep(names[position], outcome.fit.record())
        by_model = {
            space.label: [outcomes[position] for position in range(index, len(jobs), len(spaces))]
            for index, space in enumerate(spaces)
        }
        return Fits(people, spaces, by_model)
