"""The population's draws as the rows of `population.csv`, and as curves to draw."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

import numpy as np

from ideomotor.inference.population.convergence import FEWEST_EFFECTIVE, LARGEST_R_HAT, convergence
from ideomotor.inference.population.estimands import Estimand, Regression
from ideomotor.inference.population.hierarchy import Hierarchy
from ideomotor.inference.population.sampling import (
    CHAINS,
    DRAWS,
    LARGEST_BIAS,
    PopulationDraws,
    bias_of,
)
from ideomotor.inference.regressors import Regressors
from ideomotor.report.fit.population import Curve
from ideomotor.status import Status

COLUMNS = ["model", "parameter", "level", "term", "estimate", "sd", "lower", "upper", "ess"]
COLUMNS += ["r_hat", "scale", "change", "natural", "natural_lower", "natural_upper", "p_positive"]
COLUMNS += ["prior_share", "bias", "n_people", "status"]


def summarise_estimand(
    estimand: Estimand, regression: Regression, population: PopulationDraws, prior_draws: np.ndarray
) -> tuple[dict[str, Any], np.ndarray]:
    """Its row of the table, and the draws (chains, n) on the scale that the row names."""
    prior = regression.hierarchy.space.priors[regression.name]
    linked, natural = estimand.linked(population.joined), estimand.natural(population.joined, prior)
    is_mean = len(estimand.weights) == 1
    shown = natural if is_mean else linked
    (effective,), (r_hat,) = convergence(linked.reshape(CHAINS, DRAWS, 1))
    bias = bias_of(linked[:, None], population.bias)[0]
    sound = effective >= FEWEST_EFFECTIVE and r_hat <= LARGEST_R_HAT and bias <= LARGEST_BIAS
    low, high = np.quantile(linked, [0.025, 0.975])
    before = estimand.linked(prior_draws)
    row = {
        **{column: estimand.at.get(column, "") for column in regression.by},
        "parameter": regression.name,
        "level": estimand.at.get(regression.varied or "", ""),
        "term": estimand.term,
        "estimate": shown.mean(),
        "sd": shown.std(),
        **dict(zip(("lower", "upper"), _interval(shown), strict=True)),
        "ess": effective,
        "r_hat": r_hat,
        "scale": "natural" if is_mean else prior.scale,
        "change": " × ".join(step.label for step in estimand.steps),
        "natural": natural.mean(),
        **dict(zip(("natural_lower", "natural_upper"), _interval(natural), strict=True)),
        "p_positive": (linked > 0).mean() if estimand.steps else np.nan,
        "prior_share": ((before > low) & (before < high)).mean(),
        "bias": bias,
        "status": str(Status.OK if sound else Status.UNRELIABLE),
    }
    return row, shown.reshape(CHAINS, DRAWS)


def correlations(hierarchy: Hierarchy, population: PopulationDraws) -> Iterator[dict[str, Any]]:
    """The rows of `correlations.csv`: each pair of families, across people."""
    names = [":".join(filter(None, family)) for family in hierarchy.families]
    for first, second in combinations(range(len(names)), 2):
        draws = population.draws.correlations[:, first, second]
        yield {"parameter": names[first], "other": names[second]} | _summary(draws)


def spreads(hierarchy: Hierarchy, population: PopulationDraws) -> Iterator[dict[str, Any]]:
    """The rows of `spreads.csv`: each family's SD in each group, on the link's scale."""
    draws, predictors = population.draws, np.array([name for name, _ in hierarchy.group_names])
    for (at, (name, term)), (index, (predictor, level)) in product(
        enumerate(hierarchy.families), enumerate(hierarchy.group_names)
    ):
        member = hierarchy.groups[:, hierarchy.groups[index].argmax()] * (predictors == predictor)
        row = {"parameter": ":".join(filter(None, (name, term))), "predictor": predictor}
        row |= {"level": level, "scale": hierarchy.space.priors[name].scale}
        yield row | _summary(draws.sds[:, at] * np.exp(draws.log_ratios[:, at] @ member))


def _summary(draws: np.ndarray) -> dict[str, float]:
    (effective,), (r_hat,) = convergence(draws.reshape(CHAINS, DRAWS, 1))
    lower, upper = _interval(draws)
    numbers = {"estimate": draws.mean(), "sd": draws.std(), "lower": lower, "upper": upper}
    return numbers | {"ess": effective, "r_hat": r_hat}


def _interval(draws: np.ndarray) -> np.ndarray:
    return np.quantile(draws, [0.025, 0.975], axis=0, method="inverted_cdf")


def curves(regression: Regression, population: PopulationDraws) -> Iterator[Curve]:
    """The median in each cell along each predictor, with the others at their average."""
    space, effect = regression.hierarchy.space, regression.effect
    for regressors in filter(None, [effect.regressors if effect else None, regression.within]):
        between = regressors is not regression.within
        for name, places, beside, rows in _paths(regressors, split=not between):
            if between and effect and not any(name in term for term in effect.asked):
                continue
            person, trial = regression.centre, regression.average_trial
            pairs = [(row, trial) if between else (person, row) for row in rows]
            for cell in regression.cells if name != regressors.crossed else ():
                at = dict(zip(regression.factors, cell, strict=True))
                level = at.get(regression.varied or "", "")
                if beside.get(regression.varied or "", level) != level:
                    continue
                points = np.array([regression.point([cell], *pair) for pair in pairs])
                medians = space.priors[regression.name].constrain(population.joined @ points.T)
                held = {column: at[column] for column in regression.by}
                held |= {k: v for k, v in beside.items() if k != regression.varied}
                band = medians.mean(axis=0), *_interval(medians)
                yield Curve(space.label, regression.name, name, held, level, places, *band)


def _paths(
    regressors: Regressors, split: bool
) -> Iterator[tuple[str, np.ndarray, dict[str, str], np.ndarray]]:
    """Each predictor, places along it, the level of another that is held, and the rows there.

    With `split`, a score gets a path at each level of the first factor that it interacts with.
    """
    design, uses = regressors.design, [set(v.columns) for v in regressors.variables.values()]
    for name, variable in regressors.variables.items():
        if sum(bool(used & set(variable.columns)) for used in uses) > 1:
            continue  # Age cannot move while its square stays put.
        if not (score := regressors.scores.get(name)):
            labels = design.levels[name]
            yield name, np.array(labels, dtype=object), {}, regressors.at({name: labels})
            continue
        places = np.linspace(score.low, score.high, 2 if score.two_valued else 25)
        factors = [f for term in design.terms if name in term for f in term if f in design.levels]
        factors = factors[:1] if split else []
        for levels in product(*(design.levels[factor] for factor in factors)):
            beside = dict(zip(factors, levels, strict=True))
            held = {factor: [level] * len(places) for factor, level in beside.items()}
            yield name, places, beside, regressors.at({name: places - score.origin} | held)
