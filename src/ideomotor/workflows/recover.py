"""`recover`: can this design tell the parameters, and the models, apart?"""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference import specify
from ideomotor.inference.fits import Fits
from ideomotor.inference.fitting import Fitting
from ideomotor.inference.people import divide, instructions
from ideomotor.inference.person.fit import generator
from ideomotor.inference.refit import Population, Refit, distributions, refit_all
from ideomotor.inference.simulation import design
from ideomotor.inference.space import Space
from ideomotor.model.priors import Prior
from ideomotor.report.reading import describe_reading
from ideomotor.report.trust import describe_recovery
from ideomotor.results import Folder, Result, provenance
from ideomotor.runner import Runner
from ideomotor.stats.agreement import correlation
from ideomotor.tables import Data
from ideomotor.workflows.simulate import MOST_SUBJECTS, MOST_TRIALS, require_count

_USUAL_SUBJECTS = 40


def recover(
    models: specify.ModelNames,
    subjects: int | None = None,
    trials: int | None = None,
    *,
    data: Data | None = None,
    columns: Mapping[str, str] | None = None,
    where: str | Sequence[str] = (),
    derive: Mapping[str, str] | None = None,
    from_result: Result | str | os.PathLike[str] | None = None,
    population: Mapping[str, Prior | str] | None = None,
    held: Mapping[str, float | str] | None = None,
    vary: Mapping[str, str] | None = None,
    priors: Mapping[str, Prior | str] | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Result:
    """Simulate people from each of `models`, and fit all the models to each of them.

    Without `data`, 40 plausible people (or `subjects`) do `trials` of the model's design. With it,
    its people do their own trials at their own estimates, in turn until there are `subjects`. The
    estimates are those of `from_result`, or else are fitted first. A parameter in `population` is
    drawn from that distribution instead. The other arguments are as in `fit`.

    The result has `recovery`, `tradeoffs`, `estimates` and `fits`, and for several models
    `confusion`.
    """
    runner = Runner(workers, scheduler, progress)
    spaces = specify.specify(models, held, priors)
    if len(spaces) == 1 and not spaces[0].size:
        raise InputError("Every parameter is held, so there is nothing to recover.")
    given = distributions(models, held, population)
    reading = instructions(columns, where, derive)
    if data is None and (from_result is not None or any(vars(reading).values())):
        raise InputError("--from, --column, --where and --derive need DATA: your study's files.")
    if data is not None and trials is not None:
        raise InputError("With DATA, people keep their own trials. Drop --trials, or the files.")
    if trials is not None:
        require_count("trials", trials, MOST_TRIALS)
    table = None if data is None else spaces[0].model.paradigm.read(data, reading)
    frame = table.frame if table else design(spaces[0], "1", trials, generator(seed))
    if table or vary or any(space.model.varies(frame) for space in spaces):
        spaces = specify.with_levels(spaces, vary or {}, frame, review=table is not None)
    people = divide(frame) if table else []
    subjects = (len(people) or _USUAL_SUBJECTS) if subjects is None else subjects
    require_count("subjects", subjects, MOST_SUBJECTS)
    fitting = Fitting(frame, people, spaces, from_result)

    settings = {
        "models": specify.describe(spaces),
        "subjects": subjects,
        "trials": trials,
        "population": given,
        "from": fitting.inherited.describe(),
    }
    run = provenance("recover", settings | vars(reading), table, seed)
    folder = None if out is None else Folder(out, run, overwrite)

    # Whatever the earlier result does not give is fitted now.
    fits = fitting.run(seed, runner, folder) if table else None
    tasks = []
    for space, free in zip(spaces, fitting.spaces, strict=True):
        own = _own_people(fitting, fits, free) if fits else []
        plausible = Population(space, given)
        for number in range(subjects):
            subject, rows = str(number + 1), None
            values = plausible.draw(generator(seed, subject, "values"))
            if own:
                turn, (name, estimates, rows) = number // len(own), own[number % len(own)]
                subject = f"{name} ({turn + 1})" if turn else name
                values |= {key: value for key, value in estimates.items() if key not in given}
            key = {"subject": subject, "simulated": space.label}
            tasks.append(Refit(key, space, values, spaces, seed, trials, rows))
    refits = refit_all(tasks, runner, folder)

    good = _good(**refits)
    tables = {"recovery": _recovery(good), "tradeoffs": _tradeoffs(good)}
    if len(confusion := _confusion(refits["fits"], spaces)):
        tables["confusion"] = confusion
    tables |= refits
    sections = [*describe_recovery(tables, good, run), *describe_reading(run)]
    result = Result("recover", tables, run, sections, title="Recovery from simulated people")
    return folder.finish(result) if folder else result


def _own_people(
    fitting: Fitting, fits: Fits, free: Space
) -> list[tuple[str, dict[str, Any], pd.DataFrame]]:
    """The name, estimates and trials of each person who has a sound fit."""
    found = []
    for person, outcome in zip(fits.people, fits.outcomes[free.label], strict=True):
        if outcome.fit.status != "ok":
            continue
        means = dict(zip(map(tuple, outcome.fit.names), outcome.fit.summaries, strict=True))
        natural = [
            means[each.parameter, each.level][0] if (each.parameter, each.level) in means else best
            for each, best in zip(free.coordinates, outcome.fit.best, strict=True)
        ]
        whole = [each.prior.discrete for each in free.coordinates]
        own = fitting.inherited.hold(free, person)[0]
        values = own.values(np.where(whole, np.round(natural), natural))
        found.append((person.name, values, person.table(fitting.frame)))
    if not found:
        raise InputError(f"Nobody in these data has a sound fit of {free.label} to simulate from.")
    return found


def _good(estimates: pd.DataFrame, fits: pd.DataFrame) -> pd.DataFrame:
    """The estimates whose fits passed their checks."""
    keys = ["subject", "simulated", "model"]
    return estimates.merge(fits.loc[fits["status"] == "ok", keys], on=keys)


def _recovery(estimates: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for key, own in estimates.groupby(["model", "parameter", "level"], sort=False):
        error = own["estimate"] - own["true"]
        covered = own["true"].between(own["lower"], own["upper"]).where(own["lower"].notna())
        agreement = correlation(own["true"].to_numpy(), own["estimate"].to_numpy())
        rmse = np.sqrt((error**2).mean())
        rows.append((*key, agreement, error.mean(), rmse, covered.astype(float).mean(), len(own)))
    names = ["model", "parameter", "level", "correlation", "bias", "rmse", "coverage", "n"]
    return pd.DataFrame(rows, columns=names)


def _tradeoffs(estimates: pd.DataFrame) -> pd.DataFrame:
    """The correlation across people between the errors in each pair of parameters."""
    errors = estimates.assign(
        error=estimates["estimate"] - estimates["true"],
        name=(estimates["parameter"] + " " + estimates["level"]).str.strip(),
    )
    rows = []
    for model, own in errors.groupby("model", sort=False):
        wide = own.pivot(index="subject", columns="name", values="error")
        for pair in itertools.combinations(own["name"].unique(), 2):
            rows.append((model, *pair, correlation(*wide[list(pair)].dropna().to_numpy().T)))
    return pd.DataFrame(rows, columns=["model", "parameter", "other", "correlation"])


def _confusion(fits: pd.DataFrame, spaces: Sequence[Space]) -> pd.DataFrame:
    """How often each model has the most evidence, for people simulated from each.

    `share` is of those simulated from a model; `inverse` is of those whom a model won.
    """
    labels = specify.rivals(spaces)[0]
    if len(labels) < 2:
        return pd.DataFrame()
    sound = fits[(fits["status"] == "ok") & fits["simulated"].isin(labels)]
    wide = sound.pivot(index=["simulated", "subject"], columns="model", values="log_evidence")
    winners = wide.reindex(columns=labels).dropna().idxmax(axis=1).rename("fitted").reset_index()
    pairs = pd.MultiIndex.from_product([labels, labels], names=["simulated", "fitted"])
    counts = winners.value_counts(["simulated", "fitted"]).reindex(pairs, fill_value=0)
    shares = {
        name: counts / counts.groupby(level=level).transform("sum")
        for name, level in [("share", "simulated"), ("inverse", "fitted")]
    }
    return pd.DataFrame({"n": counts, **shares}).reset_index()
