"""Simulating people whose parameters are known, and fitting them again."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ideomotor.inference.fits import with_scales
from ideomotor.inference.loading import reproducible
from ideomotor.inference.person.fit import SUMMARIES, generator
from ideomotor.inference.person.task import FitTask, run_fit
from ideomotor.inference.simulation import design, simulate_person
from ideomotor.inference.space import Coefficients, Space
from ideomotor.results import Folder
from ideomotor.runner import Runner


@dataclass(frozen=True)
class Refit:
    """A person of `source` at the `truth`, on their own `table` or else `trials` of the design.

    `key` becomes the first columns of the results. Its `subject` seeds the simulation.
    """

    key: Mapping[str, Any]
    source: Space
    truth: Coefficients
    spaces: Sequence[Space]
    seed: int
    trials: int | None = None
    table: pd.DataFrame | None = None


def run_refit(task: Refit) -> dict[str, list[dict[str, Any]]]:
    """Rows of `estimates` and `fits`, without the key."""
    subject = str(task.key["subject"])
    rng = generator(task.seed, subject, task.source.model.label, "trials")
    table = design(task.source, subject, task.trials, rng) if task.table is None else task.table
    table = simulate_person(task.source, task.truth, table, rng)
    estimates, fits = [], []
    for space in task.spaces:
        outcome = run_fit(FitTask(space, {"subject": subject}, table, task.seed))
        fit = outcome.fit
        checks = {"log_evidence": fit.log_evidence, "status": str(fit.status), "note": outcome.note}
        fits.append({"model": space.label} | checks)
        for (name, level), summary in zip(fit.names, fit.summaries.tolist(), strict=True):
            if space.label == task.source.label and name in space.priors:
                row = {"model": space.label, "parameter": name, "level": level}
                numbers = dict(zip(SUMMARIES, summary, strict=True))
                estimates.append(row | {"true": task.truth[name, level]} | numbers)
    return {"estimates": estimates, "fits": fits}


def refit_all(
    tasks: Sequence[Refit], runner: Runner, folder: Folder | None
) -> dict[str, pd.DataFrame]:
    """The tables `estimates`, beside the true values, and `fits`. An interrupted run resumes."""
    if not all(reproducible(space) for space in tasks[0].spaces):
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
        "estimates": with_scales(pd.DataFrame(rows["estimates"], columns=columns), tasks[0].spaces),
        "fits": pd.DataFrame(rows["fits"]),
    }
