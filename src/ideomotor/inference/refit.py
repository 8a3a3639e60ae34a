"""Simulating people whose parameters are known, and fitting them again."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.inference import specify
from ideomotor.inference.person.fit import SUMMARIES, generator
from ideomotor.inference.person.task import FitTask, run_fit
from ideomotor.inference.simulation import design, draw_values, simulate_person
from ideomotor.inference.space import Space
from ideomotor.model.priors import Prior
from ideomotor.results import Folder
from ideomotor.runner import Runner


@dataclass(frozen=True)
class Refit:
    """A person of `source` at `values`, on their own `table` or else `trials` of the design.

    `key` becomes the first columns of the results. Its `subject` seeds the simulation.
    """

    key: Mapping[str, Any]
    source: Space
    values: Mapping[str, Any]
    spaces: Sequence[Space]
    seed: int
    trials: int | None = None
    table: pd.DataFrame | None = None


class Population:
    """Plausible people of a model; the parameters in `distributions` are drawn from those."""

    def __init__(self, space: Space, distributions: Mapping[str, Prior]) -> None:
        own = {*space.priors, *space.held}
        self._given = {name: each for name, each in distributions.items() if name in own}
        held = {name: value for name, value in space.held.items() if name not in self._given}
        priors = {**space.priors, **self._given}
        self._space = dataclasses.replace(space, priors=priors, held=held, varied={})
        self._varied = space.varied

    def draw(self, rng: np.random.Generator) -> dict[str, Any]:
        """One person's values, with an independent one at each level of a varied parameter."""
        values: dict[str, Any] = draw_values(self._space, rng, self._given)
        for name, each in self._varied.items():
            values[name] = {
                lv: draw_values(self._space, rng, self._given)[name] for lv in each.levels
            }
        return values


def distributions(
    models: specify.ModelNames,
    held: Mapping[str, float | str] | None,
    population: Mapping[str, Prior | str] | None,
) -> dict[str, Prior]:
    """The `--population` option, checked as priors are."""
    spaces = specify.specify(models, held, population)
    return {n: s.priors[n] for s in spaces for n in population or () if n in s.priors}


def run_refit(task: Refit) -> dict[str, list[dict[str, Any]]]:
    """Rows of `estimates` and `fits`, without the key."""
    subject = str(task.key["subject"])
    rng = generator(task.seed, subject, task.source.model.label, "trials")
    table = design(task.source, subject, task.trials, rng) if task.table is None else task.table
    table = simulate_person(task.source, task.values, table, rng)
    estimates, fits = [], []
    for space in task.spaces:
        outcome = run_fit(FitTask(space, {"subject": subject}, table, task.seed))
        fit = outcome.fit
        fits.append(
            {
                "model": space.label,
                "log_evidence": fit.log_evidence,
                "status": fit.status,
                "note": "; ".join(outcome.notes),
            }
        )
        for (name, level), summary in zip(fit.names, fit.summaries.tolist(), strict=True):
            if space.label == task.source.label and name in space.priors:
                true = task.values[name][level] if level else task.values[name]
                row = {"model": space.label, "parameter": name, "level": level, "true": true}
                estimates.append(row | dict(zip(SUMMARIES, summary, strict=True)))
    return {"estimates": estimates, "fits": fits}


def refit_all(
    tasks: Sequence[Refit], runner: Runner, folder: Folder | None
) -> dict[str, pd.DataFrame]:
    """The tables `estimates`, beside the true values, and `fits`. An interrupted run resumes."""
    if not all(specify.reproducible(space) for space in tasks[0].spaces):
        folder = None
    names = [json.dumps(task.key) for task in tasks]
    records: list[Any] = [folder.recall(name) if folder else None for name in names]
    left = [index for index, record in enumerate(records) if record is None]
    for position, record in runner.each(
        run_refit, (tasks[i] for i in left), len(left), "Refitting"
    ):
        records[left[position]] = record
        if folder:
            folder.keep(names[left[position]], record)
    rows = {
        name: [{**t.key, **row} for t, r in zip(tasks, records, strict=True) for row in r[name]]
        for name in ("estimates", "fits")
    }
    columns = [*tasks[0].key, "model", "parameter", "level", "true", *SUMMARIES]
    return {
        "estimates": pd.DataFrame(rows["estimates"], columns=columns),
        "fits": pd.DataFrame(rows["fits"]),
    }
