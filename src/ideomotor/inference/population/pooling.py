"""`--hierarchical`: from everyone's own fits to the population, and to shrunken estimates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.fits import Fits
from ideomotor.inference.fitting import Fitting
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.people import Person, result_column
from ideomotor.inference.person.fit import PersonFit, generator, summarise
from ideomotor.inference.person.task import Outcome
from ideomotor.inference.population.convergence import FEWEST_EFFECTIVE, LARGEST_R_HAT, convergence
from ideomotor.inference.population.effects import Effect
from ideomotor.inference.population.estimands import Regression
from ideomotor.inference.population.hierarchy import Hierarchy, build_hierarchy
from ideomotor.inference.population.sampling import (
    CHAINS,
    DRAWS,
    LARGEST_BIAS,
    Population,
    Unit,
    bias_of,
    sample_population,
)
from ideomotor.inference.space import Space
from ideomotor.runner import Runner
from ideomotor.tables.formulas.parsing import Formula

if TYPE_CHECKING:
    import xarray as xr

_LEADING = ["model", "parameter", "level", "term", "estimate", "sd", "lower", "upper"]
_LEADING += ["ess", "r_hat"]
_FURTHER = ["scale", "change", "natural", "natural_lower", "natural_upper", "p_positive"]
_FURTHER += ["prior_share", "bias", "n_people", "status"]
_WORDS = ["_steps", "_given", "_in_cell"]


@dataclass(frozen=True)
class Pooled:
    """`fits` with shrunken estimates, and the population's `table`, with `draws` (rows, chains, n).

    The table's underscored columns are words for the report. `curves` are the population's medians
    along each predictor, with each fit's own value of it in `predictors`.
    """

    fits: Fits
    table: pd.DataFrame
    draws: np.ndarray
    curves: pd.DataFrame
    predictors: pd.DataFrame

    def posterior(self) -> dict[str, xr.Dataset] | None:
        """Everyone's draws, and a variable `PARAMETER.TERM` for each of the population's."""
        import xarray as xr

        found = self.fits.posterior(CHAINS, DRAWS)
        if found is None:
            return None
        models, variables = list(self.fits.outcomes), {}
        parts = self.table[[*self.fits.keys[1:], "level"]].astype("str")
        places = parts.agg(lambda row: ", ".join(filter(None, row)) or "average", axis=1)
        rows = self.table.assign(place=places)[self.table["status"] != "failed"]
        for (parameter, term), own in rows.groupby(["parameter", "term"], sort=False):
            name, labels = f"{parameter}.{term}", list(own["place"].unique())
            array = np.full((CHAINS, DRAWS, len(models), len(labels)), np.nan)
            for index, model, place in own[["model", "place"]].itertuples():
                array[..., models.index(model), labels.index(place)] = self.draws[index]
            axes = {"model": models, f"{name}_at": labels}
            variable = xr.DataArray(array, axes, ("chain", "draw", *axes))
            variables[name] = variable.squeeze(
                [k for k, v in axes.items() if len(v) == 1], drop=True
            )
        return {"posterior": found["posterior"].assign(variables)}


def require_population(
    spaces: Sequence[Space], people: Sequence[Person], formulas: Mapping[str, Formula]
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
    for name in formulas:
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
    if clash := set(by) & {*_LEADING, *_FURTHER}:
        raise result_column(min(clash))
    if by and not (shared := keys.duplicated(by, keep=False)).all():
        alone = people[int(np.argmin(shared))]
        raise InputError(
            f"--by makes a group of one: only {alone.name} is at that level, which so has no "
            "population. Leave the level out with --where."
        )


def pool_people(
    fitting: Fitting, fits: Fits, effects: Mapping[str, Effect], seed: int, runner: Runner
) -> Pooled:
    """Each model's population, of everyone whose own fit did not fail."""

    def spread(function: Any, items: Sequence[Any]) -> list[Any]:
        return runner.map(function, items, len(items), "Pooling")

    keys = pd.DataFrame([person.key for person in fits.people])
    outcomes, rows, curves = {}, [], []
    for space in fits.spaces:
        own = outcomes[space.label] = list(fits.outcomes[space.label])
        kept = [index for index, outcome in enumerate(own) if outcome.fit.status != "failed"]
        base = {"model": space.label, "n_people": keys["subject"][kept].nunique()}
        if base["n_people"] < 2:
            rows += [
                base | {"parameter": n, "term": "mean", "status": "failed"} for n in space.priors
            ]
            outcomes[space.label] = [_without_draws(outcome) for outcome in own]
            continue
        tasks = (
            (fitting.inherited.hold(space, person)[0], person.table(fitting.frame), own[at].fit)
            for at in kept
            for person in [fits.people[at]]
        )
        units = runner.map(_unit, tasks, len(kept), "Preparing")
        covariates = {name: each.design.matrix[kept, 1:] for name, each in effects.items()}
        observed = np.array([unit.observed for unit in units])
        hierarchy = build_hierarchy(space, keys.iloc[kept], observed, covariates)
        rng = generator(seed, "population", space.model.label)
        with runner.held():
            population = sample_population(hierarchy, units, rng, spread)
            regressions = [Regression(hierarchy, name, effects.get(name)) for name in space.priors]
            rows += [base | row for row in _rows(hierarchy, regressions, population, rng)]
            curves += [each for own in regressions for each in _curves(space, own, population)]
        shrunken = spread(_shrunken, list(zip(units, population.people, strict=True)))
        for at, fit, settled in zip(kept, shrunken, population.settled, strict=True):
            own[at] = replace(own[at], fit=fit)
            if not settled:
                notes = [*own[at].notes, "this person's draws in the hierarchy did not settle"]
                own[at] = replace(own[at], fit=replace(fit, status="unreliable"), notes=notes)
    missing = np.full((CHAINS, DRAWS), np.nan)
    draws = np.array([row.pop("draws", missing) for row in rows])
    by = fits.keys[1:]
    table = pd.DataFrame(rows).reindex(columns=[*by, *_LEADING, *_FURTHER, *_WORDS])
    texts = [*by, "level", "scale", "change", "_given"]
    table[texts] = table[texts].astype("str").fillna("")
    values = {f"_of {name}": column for e in effects.values() for name, column in e.values.items()}
    return Pooled(
        replace(fits, outcomes=outcomes),
        table,
        draws,
        pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(),
        keys.assign(**values),
    )


def _without_draws(outcome: Outcome) -> Outcome:
    return replace(outcome, fit=replace(outcome.fit, draws=np.empty(0)))


def _unit(task: tuple[Space, pd.DataFrame, PersonFit]) -> Unit:
    space, table, fit = task
    return Unit(Likelihood(space, space.model.prepare(table)), fit)


def _shrunken(task: tuple[Unit, np.ndarray]) -> PersonFit:
    """The fit with the hierarchy's draws and summaries. Its best values stay the person's own."""
    unit, draws = task[0], task[0].filled(task[1])
    fit, values = unit.fit, unit.likelihood.named(unit.likelihood.space.constrain(draws))
    summaries = fit.summaries.copy()
    for row, (name, level) in zip(summaries, fit.names, strict=True):
        row[:4] = summarise(values[name, level], np.full(len(draws), 1 / len(draws)))
    return replace(fit, summaries=summaries, draws=draws)


def _joined(population: Population) -> np.ndarray:
    both = np.concatenate([population.coefficients, population.sds], axis=-1)
    return both.reshape(CHAINS * DRAWS, -1)


def _rows(
    hierarchy: Hierarchy,
    regressions: Sequence[Regression],
    population: Population,
    rng: np.random.Generator,
) -> Iterator[dict[str, Any]]:
    draws, prior_draws = _joined(population), np.hstack(hierarchy.draw_prior(rng, 4000))
    for regression in regressions:
        prior = hierarchy.space.priors[regression.name]
        for each in regression.estimands():
            linked, natural = each.linked(draws), each.natural(draws, prior)
            is_mean = len(each.weights) == 1
            shown = natural if is_mean else linked
            (effective,), (r_hat,) = convergence(linked.reshape(CHAINS, DRAWS, 1))
            bias = bias_of(linked[:, None], population.bias)[0]
            sound = (
                effective >= FEWEST_EFFECTIVE and r_hat <= LARGEST_R_HAT and bias <= LARGEST_BIAS
            )
            low, high = np.quantile(linked, [0.025, 0.975])
            before = each.linked(prior_draws)
            bounded = f"logit({prior.support[0]:g}, {prior.support[1]:g})"
            link = {"identity": "natural", "log": "log", "logit": bounded}[prior.link]
            yield {
                **{column: each.at.get(column, "") for column in regression.by},
                "parameter": regression.name,
                "level": each.at.get(regression.varied or "", ""),
                "term": each.term,
                "estimate": shown.mean(),
                "sd": shown.std(),
                **_interval(shown, ""),
                "ess": effective,
                "r_hat": r_hat,
                "scale": "natural" if is_mean else link,
                "change": " × ".join(step.label for step in each.steps),
                "natural": natural.mean(),
                **_interval(natural, "natural_"),
                "p_positive": (linked > 0).mean() if each.steps else np.nan,
                "prior_share": ((before > low) & (before < high)).mean(),
                "bias": bias,
                "status": "ok" if sound else "unreliable",
                "_steps": [(step.phrase, step.noun) for step in each.steps],
                "_given": " and ".join(each.given),
                "_in_cell": each.in_cell,
                "draws": shown.reshape(CHAINS, DRAWS),
            }


def _interval(draws: np.ndarray, prefix: str) -> dict[str, Any]:
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0, method="inverted_cdf")
    return {f"{prefix}lower": lower, f"{prefix}upper": upper}


def _curves(space: Space, regression: Regression, population: Population) -> Iterator[pd.DataFrame]:
    """The median in each cell along each predictor, with the others at their average."""
    effect, draws = regression.effect, _joined(population)
    for name, column in effect.values.items() if effect else ():
        assert effect
        uses = [set(effect.formula.variables[each].columns) for each in effect.values]
        if sum(bool(each & set(effect.formula.variables[name].columns)) for each in uses) > 1:
            continue  # Age cannot move while its square stays put.
        if name in effect.origins:
            places: Any = np.linspace(
                column.min(), column.max(), 2 if column.nunique() == 2 else 25
            )
            rows = regression.rows({name: places - effect.origins[name]})
        else:
            places = effect.design.levels[name]
            rows = regression.rows({name: places})
        for cell in regression.cells:
            points = np.array([regression.point([cell], row) for row in rows])
            medians = space.priors[regression.name].constrain(draws @ points.T)
            at = dict(zip(regression.factors, cell, strict=True))
            names = {"model": space.label, "parameter": regression.name, "_predictor": name}
            names |= {c: at[c] for c in regression.by} | {
                "level": at.get(regression.varied or "", "")
            }
            numbers = {"_x": places, "estimate": medians.mean(axis=0), **_interval(medians, "")}
            yield pd.DataFrame(names | numbers)
