"""`--hierarchical`: from everyone's own fits to the population, and to shrunken estimates."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.fits import Fits
from ideomotor.inference.loading import reproducible
from ideomotor.inference.people import Person, result_column
from ideomotor.inference.person.fit import PersonFit, generator, summarise
from ideomotor.inference.person.task import Outcome
from ideomotor.inference.population.estimands import Regression
from ideomotor.inference.population.hierarchy import build_hierarchy
from ideomotor.inference.population.sampling import (
    CHAINS,
    DRAWS,
    Checkpoint,
    Unit,
    sample_population,
)
from ideomotor.inference.population.summary import (
    COLUMNS,
    correlations,
    curves,
    spreads,
    summarise_estimand,
)
from ideomotor.inference.space import Space
from ideomotor.inference.terms import Effect
from ideomotor.model import level_names
from ideomotor.report.fit.population import Curve, PopulationReport, Wording
from ideomotor.results import Folder
from ideomotor.runner import Runner
from ideomotor.status import Note, Status, Topic

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Pooled:
    """`fits` with shrunken estimates, the population's `tables`, and the `draws` (rows, chains, n)
    of each row of its main one."""

    fits: Fits
    tables: Mapping[str, pd.DataFrame]
    draws: np.ndarray
    report: PopulationReport

    @property
    def table(self) -> pd.DataFrame:
        """`population.csv`."""
        return self.report.table

    def posterior(self) -> dict[str, xr.Dataset] | None:
        """Everyone's draws, and a variable `PARAMETER.TERM` for each of the population's."""
        import xarray as xr

        people = self.fits.posterior(CHAINS, DRAWS)
        if people is None:
            return None
        models, variables = list(self.fits.outcomes), {}
        parts = self.table[[*self.fits.keys[1:], "level"]].astype("str")
        places = parts.agg(lambda row: ", ".join(filter(None, row)) or "average", axis=1)
        rows = self.table.assign(place=places)[self.table["status"] != Status.FAILED]
        for (parameter, term), part in rows.groupby(["parameter", "term"], sort=False):
            name, labels = f"{parameter}.{term}", list(part["place"].unique())
            array = np.full((CHAINS, DRAWS, len(models), len(labels)), np.nan)
            for index, model, place in part[["model", "place"]].itertuples():
                array[..., models.index(model), labels.index(place)] = self.draws[index]
            axes = {"model": models, f"{name}_at": labels}
            variable = xr.DataArray(array, axes, ("chain", "draw", *axes))
            variables[name] = variable.squeeze(
                [k for k, v in axes.items() if len(v) == 1], drop=True
            )
        return {"posterior": people["posterior"].assign(variables)}


def require_population(
    spaces: Sequence[Space], people: Sequence[Person], effects: Collection[str]
) -> None:
    """Refuse a hierarchy that cannot be fitted, before any work is done."""
    for space in spaces:
        if space.model.bare:
            raise InputError(
                f"{space.label} is a recipe with no posterior, so it has no hierarchy. Fit it "
                "without --hierarchical and --effect, and give the result to `ideomotor groups`."
            )
        if not space.size:
            raise InputError(f"Every parameter of {space.label} is held, so there is none to pool.")
    for name in effects:
        if not any(name in space.priors for space in spaces):
            raise InputError(
                f"{name} is held, so it can have no effect. Free it, or drop that effect."
            )
    keys = pd.DataFrame([person.key for person in people])
    if keys["subject"].nunique() < 2:
        raise InputError(
            "A population needs at least two people, and this fit has one. Drop --pool, or fit "
            "without --hierarchical and --effect."
        )
    by = list(keys.columns[1:])
    if clash := set(by) & set(COLUMNS):
        raise result_column(min(clash))
    if by and not (shared := keys.duplicated(by, keep=False)).all():
        alone = people[int(np.argmin(shared))]
        raise InputError(
            f"--by makes a group of one: only {alone.name} is at that level, which so has no "
            "population. Leave the level out with --where."
        )


def pool_people(
    fits: Fits,
    effects: Mapping[str, Effect],
    seed: int,
    runner: Runner,
    folder: Folder | None = None,
) -> Pooled:
    """Each model's population, of everyone whose own fit did not fail. It resumes from `folder`."""

    def spread(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return runner.map(function, items, len(items), "Pooling")

    keys = pd.DataFrame([person.key for person in fits.people])
    covariates = {name: effect.regressors.rows(effect.table) for name, effect in effects.items()}
    scores = {n: column for e in effects.values() for n, column in e.values().items()}
    factors = {
        n: level_names(v) for n, v in scores.items() if v.dtype.kind != "f" or v.nunique() == 2
    }
    labels = keys.drop(columns="subject").assign(**factors)
    further: dict[str, list[dict[str, Any]]] = {"correlations": [], "spreads": []}
    outcomes, rows, draws, wordings = {}, [], [], []
    lines: list[Curve] = []
    for space in fits.spaces:
        people = outcomes[space.label] = list(fits.outcomes[space.label])
        units = {at: Unit(o.likelihood, o.fit) for at, o in enumerate(people) if o.likelihood}
        kept = list(units)
        base = {"model": space.label, "n_people": keys["subject"][kept].nunique()}
        predictors = {name: matrix[kept] for name, matrix in covariates.items()}
        # Failed fits may have emptied a group.
        if base["n_people"] < 2 or any(map(_deficient, predictors.values())):
            failed = base | {"term": "mean", "status": str(Status.FAILED)}
            rows += [failed | {"parameter": name} for name in space.priors]
            draws += [np.full((CHAINS, DRAWS), np.nan)] * len(space.priors)
            wordings += [Wording()] * len(space.priors)
            people[:] = [replace(o, fit=replace(o.fit, draws=np.empty(0))) for o in people]
            continue
        observed = np.array([unit.observed for unit in units.values()])
        hierarchy = build_hierarchy(space, keys.iloc[kept], observed, predictors, labels.iloc[kept])
        checkpoint = None
        if folder and reproducible(space):
            key = f"population of {space.label}"
            checkpoint = Checkpoint(partial(folder.keep, key), folder.recall(key))
        with runner.held():
            population = sample_population(hierarchy, [*units.values()], seed, spread, checkpoint)
            prior_draws = np.hstack(hierarchy.draw_prior(generator(seed, "prior"), 4000))
            for name in space.priors:
                regression = Regression(hierarchy, name, effects.get(name))
                for estimand in regression.estimands():
                    row, chains = summarise_estimand(estimand, regression, population, prior_draws)
                    rows.append(base | row)
                    draws.append(chains)
                    wordings.append(
                        Wording(estimand.steps, estimand.given, estimand.in_cell, estimand.asked)
                    )
                lines += curves(regression, population)
        for name, summary in {"correlations": correlations, "spreads": spreads}.items():
            further[name] += [{"model": space.label} | r for r in summary(hierarchy, population)]
        apart = population.draws.outliers.mean(axis=0)[hierarchy.person]
        shrunken = spread(_shrunken, list(zip(units.values(), population.people, strict=True)))
        for at, fit, settled, chance in zip(kept, shrunken, population.settled, apart, strict=True):
            people[at] = _with_fit(people[at], fit, settled, chance)
    by = fits.keys[1:]
    table = pd.DataFrame(rows).reindex(columns=[*by, *COLUMNS])
    texts = [*by, "level", "scale", "change"]
    table[texts] = table[texts].astype("str").fillna("")
    report = PopulationReport(table, wordings, lines, keys, scores)
    tables = {"population": table, "separate": fits.estimates()}
    tables |= {n: pd.DataFrame(part) for n, part in further.items() if part}
    return Pooled(replace(fits, outcomes=outcomes), tables, np.array(draws), report)


def _deficient(predictors: np.ndarray) -> bool:
    return bool(np.linalg.matrix_rank(predictors - predictors.mean(axis=0)) < predictors.shape[1])


def _with_fit(outcome: Outcome, fit: PersonFit, settled: bool, apart: float) -> Outcome:
    notes = list(outcome.notes)
    if apart > 0.5:
        text = "this person is so unlike the rest that they count for little in the population"
        notes.append(Note(Topic.MODEL, f"{text} (probability {apart:.2f})"))
    if not settled:
        notes.append(Note(Topic.SAMPLING, "this person's draws in the hierarchy did not settle"))
        fit = replace(fit, status=Status.UNRELIABLE)
    return replace(outcome, fit=fit, notes=notes)


def _shrunken(task: tuple[Unit, np.ndarray]) -> PersonFit:
    """The fit with the hierarchy's draws and summaries. Its best values stay the person's own."""
    unit, draws = task[0], task[0].filled(task[1])
    fit, values = unit.fit, unit.likelihood.named(unit.likelihood.space.constrain(draws))
    summaries = fit.summaries.copy()
    for row, (name, level) in zip(summaries, fit.names, strict=True):
        row[:4] = summarise(values[name, level], np.full(len(draws), 1 / len(draws)))
    return replace(fit, summaries=summaries, draws=draws)
