"""`recover`: can this design tell the parameters, and the models, apart?"""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.fits import Fits, rivals
from ideomotor.inference.inherit import Source
from ideomotor.inference.loading import ModelNames
from ideomotor.inference.people import instructions
from ideomotor.inference.person.fit import generator
from ideomotor.inference.refit import Refit, refit_all
from ideomotor.inference.request import Held, Priors, Request, Vary
from ideomotor.inference.simulation import draw_coefficients, spaces_on_design
from ideomotor.inference.space import Coefficients, Space
from ideomotor.inference.specification import Specification
from ideomotor.report.reading import describe_reading
from ideomotor.report.trust import describe_recovery
from ideomotor.results import Folder, Result, provenance
from ideomotor.runner import Runner
from ideomotor.stats.agreement import correlation
from ideomotor.status import Status
from ideomotor.tables import Data
from ideomotor.workflows.simulate import MOST_SUBJECTS, MOST_TRIALS, require_count

_USUAL_SUBJECTS = 40


def recover(
    models: ModelNames,
    subjects: int | None = None,
    trials: int | None = None,
    *,
    data: Data | None = None,
    columns: Mapping[str, str] | None = None,
    where: str | Sequence[str] = (),
    derive: Mapping[str, str] | None = None,
    from_result: Source | None = None,
    population: Priors | None = None,
    held: Held | None = None,
    vary: Vary | None = None,
    priors: Priors | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Result:
    """Simulate people from each of `models`, and fit all the models to each of them.

    Args:
        models: As in `fit`, like every argument that is not described here.
        subjects: How many people to simulate: 40, or as many as `data` has, by default.
        trials: How many trials of the model's design they do.
        data: A study whose people do their own trials instead, at their own estimates, in turn.
        from_result: A fit that gives those estimates. Otherwise they are fitted first.
        population: Distributions from which to draw these parameters instead.

    Returns:
        The tables `recovery`, `tradeoffs`, `estimates` and `fits`, and for several models
        `confusion`.

    Example:
        >>> ideomotor.recover("ddm", subjects=10, trials=100).recovery
    """
    runner = Runner(workers, scheduler, progress)
    request = Request(models, held, priors, vary)
    if len(request.models) == 1 and not request.spaces()[0].size:
        raise InputError("Every parameter is held, so there is nothing to recover.")
    given = Request(models, held, population).priors
    reading = instructions(columns, where, derive)
    if data is None and (from_result is not None or any(vars(reading).values())):
        raise InputError("--from, --column, --where and --derive need DATA: your study's files.")
    if data is not None and trials is not None:
        raise InputError("With DATA, people keep their own trials. Drop --trials, or the files.")
    if trials is not None:
        require_count("trials", trials, MOST_TRIALS)
    table = None if data is None else request.paradigm.read(data, reading)
    study = (
        Specification(request, table.frame, from_result=from_result, exact=True) if table else None
    )
    spaces = study.requested if study else spaces_on_design(request, trials, seed)
    if subjects is None:
        subjects = len(study.people) if study else _USUAL_SUBJECTS
    require_count("subjects", subjects, MOST_SUBJECTS)

    settings = {
        "models": request.describe(spaces),
        "subjects": subjects,
        "trials": trials,
        "population": given,
        "from": study and study.inherited.describe(),
    }
    run = provenance("recover", settings | vars(reading), table, seed)
    folder = None if out is None else Folder(out, run, overwrite)

    # Whatever the earlier result does not give is fitted now.
    fits = study.fit(seed, runner, folder) if study else None
    tasks = []
    for index, space in enumerate(spaces):
        real = _real_people(study, fits, index) if study and fits else []
        for number in range(subjects):
            subject, rows = str(number + 1), None
            truth = dict(draw_coefficients(space, generator(seed, subject, "values"), given))
            if real:
                turn, (name, estimates, rows) = number // len(real), real[number % len(real)]
                subject = f"{name} ({turn + 1})" if turn else name
                truth |= {key: value for key, value in estimates.items() if key[0] not in given}
            key = {"subject": subject, "simulated": space.label}
            tasks.append(Refit(key, space, truth, spaces, seed, trials, rows))
    refits = refit_all(tasks, runner, folder)

    good = _good(**refits)
    tables = {"recovery": _recovery(good), "tradeoffs": _tradeoffs(good)}
    if len(confusion := _confusion(refits["fits"], spaces)):
        tables["confusion"] = confusion
    tables |= refits
    sections = [*describe_recovery(tables, good, run), *describe_reading(run)]
    result = Result("recover", tables, run, sections, title="Recovery from simulated people")
    return folder.finish(result) if folder else result


def _real_people(
    study: Specification, fits: Fits, index: int
) -> Sequence[tuple[str, Coefficients, pd.DataFrame]]:
    """The name, estimates and trials of each person who has a sound fit of the `index`th model."""
    space, people = study.spaces[index], []
    for person, outcome in zip(fits.people, fits.outcomes[space.label], strict=True):
        if (fit := outcome.fit).status != Status.OK:
            continue
        estimates = dict(study.inherited.personal(space, person)[0].named(fit.best))
        means = {tuple(name): row[0] for name, row in zip(fit.names, fit.summaries, strict=True)}
        for coordinate in space.coordinates:
            mean = means.get(coordinate.key, estimates[coordinate.key])
            estimates[coordinate.key] = float(round(mean) if coordinate.prior.discrete else mean)
        people.append((person.name, estimates, person.table(study.frame)))
    if not people:
        raise InputError(f"Nobody in these data has a sound fit of {space.label} to simulate from.")
    return people


def _good(estimates: pd.DataFrame, fits: pd.DataFrame) -> pd.DataFrame:
    """The estimates whose fits passed their checks."""
    keys = ["subject", "simulated", "model"]
    return estimates.merge(fits.loc[fits["status"] == Status.OK, keys], on=keys)


def _recovery(estimates: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for key, part in estimates.groupby(["model", "parameter", "level"], sort=False):
        error = part["estimate"] - part["true"]
        covered = part["true"].between(part["lower"], part["upper"]).where(part["lower"].notna())
        agreement = correlation(part["true"].to_numpy(), part["estimate"].to_numpy())
        rmse = np.sqrt((error**2).mean())
        rows.append((*key, agreement, error.mean(), rmse, covered.astype(float).mean(), len(part)))
    names = ["model", "parameter", "level", "correlation", "bias", "rmse", "coverage", "n"]
    return pd.DataFrame(rows, columns=names)


def _tradeoffs(estimates: pd.DataFrame) -> pd.DataFrame:
    """The correlation across people between the errors in each pair of parameters."""
    errors = estimates.assign(
        error=estimates["estimate"] - estimates["true"],
        name=(estimates["parameter"] + " " + estimates["level"]).str.strip(),
    )
    rows = []
    for model, part in errors.groupby("model", sort=False):
        wide = part.pivot(index="subject", columns="name", values="error")
        for pair in itertools.combinations(part["name"].unique(), 2):
            rows.append((model, *pair, correlation(*wide[list(pair)].dropna().to_numpy().T)))
    return pd.DataFrame(rows, columns=["model", "parameter", "other", "correlation"])


def _confusion(fits: pd.DataFrame, spaces: Sequence[Space]) -> pd.DataFrame:
    """How often each model has the most evidence, for people simulated from each.

    `share` is of those simulated from a model; `inverse` is of those whom a model won.
    """
    labels = rivals(spaces)[0]
    if len(labels) < 2:
        return pd.DataFrame()
    sound = fits[(fits["status"] == Status.OK) & fits["simulated"].isin(labels)]
    wide = sound.pivot(index=["simulated", "subject"], columns="model", values="log_evidence")
    winners = wide.reindex(columns=labels).dropna().idxmax(axis=1).rename("fitted").reset_index()
    pairs = pd.MultiIndex.from_product([labels, labels], names=["simulated", "fitted"])
    counts = winners.value_counts(["simulated", "fitted"]).reindex(pairs, fill_value=0)
    shares = {
        name: counts / counts.groupby(level=level).transform("sum")
        for name, level in [("share", "simulated"), ("inverse", "fitted")]
    }
    return pd.DataFrame({"n": counts, **shares}).reset_index()
