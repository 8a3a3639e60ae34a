"""A request applied to a study's people, and the fitting of each of them."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ideomotor.inference.fits import Fits
from ideomotor.inference.inherit import Inherited, Source
from ideomotor.inference.loading import reproducible
from ideomotor.inference.people import divide, result_column
from ideomotor.inference.person.fit import PersonFit
from ideomotor.inference.person.task import FitTask, Outcome, run_fit
from ideomotor.inference.population.pooling import require_population
from ideomotor.inference.prediction.splits import study_splits
from ideomotor.inference.request import Request, require_conditions
from ideomotor.inference.terms import effects_between
from ideomotor.results import Folder
from ideomotor.runner import Runner
from ideomotor.status import Status
from ideomotor.tables.participants import Participants

_PREDICTED_ROWS = 40_000
"""A small study is simulated up to 24 times, so that predicted curves are smooth."""
_MOST_PREDICTED_ROWS = 600_000
"""More would cost memory and change no figure, so a paradigm then draws only some people."""


class Specification:
    """Everything that decides a parameter's value on a trial, checked before any fitting.

    The study's `frame` is divided into `people`, who are each fitted in each of the `spaces`.
    Those are as `requested`, but for what `from_result` gives, which may be taken as `exact`.
    `effects` explain how people differ, and make the fit `hierarchical`.
    """

    def __init__(
        self,
        request: Request,
        frame: pd.DataFrame,
        *,
        by: Sequence[str] = (),
        pool: bool = False,
        from_result: Source | None = None,
        exact: bool = False,
        hierarchical: bool = False,
        participants: Participants | None = None,
    ) -> None:
        self.request, self.frame = request, frame
        self.hierarchical = hierarchical or bool(request.effects)
        for model in request.models.values():
            model.review(frame)
        require_conditions(request.paradigm, by)
        self.people = people = divide(frame, by, pool)
        self.requested = request.spaces(frame, people)
        if clash := {name for space in self.requested for name in space.priors} & set(by):
            raise result_column(min(clash))
        self.inherited = Inherited(from_result, self.requested, frame, people, exact)
        self.spaces = [self.inherited.shared(space) for space in self.requested]
        if self.hierarchical:
            require_population(self.spaces, people, request.effects)
        varied = {name: v.column for space in self.spaces for name, v in space.varied.items()}
        levels = {
            name: [*by, *([varied[name]] if name in varied else [])]
            for space in self.spaces
            for name in space.priors
        }
        self.effects = effects_between(request.effects, levels, frame, people, participants)

    def settings(self) -> dict[str, Any]:
        """What `run.json` records of it."""
        settings = {"models": self.request.describe(self.spaces), "from": self.inherited.describe()}
        effects = {name: formula.text for name, formula in self.request.effects.items()}
        return settings | ({"effects": effects} if self.hierarchical else {})

    def fit(
        self, seed: int, runner: Runner, folder: Folder | None = None, predict: bool = False
    ) -> Fits:
        """Every person's fit of every model, each kept in `folder` as it finishes, or recalled."""
        frame, people, spaces = self.frame, self.people, self.spaces
        jobs = [(person, space) for person in people for space in spaces]
        names = [json.dumps([person.key, space.label]) for person, space in jobs]
        keeps = [folder if reproducible(space) else None for _, space in jobs]
        replicates = min(math.ceil(_PREDICTED_ROWS / len(frame)), 24) if predict else 0
        subjects = list(dict.fromkeys(person.key["subject"] for person in people))
        step = math.ceil(len(frame) / _MOST_PREDICTED_ROWS)
        shown = set(subjects[::step])
        splits = study_splits(frame, spaces, self.request.columns) if predict else None

        def tasks() -> Iterator[FitTask]:
            for (person, space), name, keep in zip(jobs, names, keeps, strict=True):
                record = keep.recall(name) if keep else None
                personal, status, notes = self.inherited.personal(space, person)
                kept = PersonFit(**record) if record else None
                runs = replicates if person.key["subject"] in shown else 0
                table, pooled = person.table(frame), self.hierarchical
                yield FitTask(
                    personal, person.key, table, seed, runs, kept, pooled, status, notes, splits
                )

        outcomes: dict[int, Outcome] = {}
        for position, outcome in runner.each(run_fit, tasks(), len(jobs), "Fitting"):
            outcomes[position] = outcome
            if (keep := keeps[position]) and outcome.fit.status != Status.FAILED:
                keep.keep(names[position], outcome.fit.record())
        by_model = {
            space.label: [outcomes[position] for position in range(index, len(jobs), len(spaces))]
            for index, space in enumerate(spaces)
        }
        return Fits(people, spaces, by_model)
