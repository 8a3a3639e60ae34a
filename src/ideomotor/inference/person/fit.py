"""One person's fit of one model: a pure task, whose result depends on nobody else."""

import dataclasses
import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ideomotor.errors import InputError
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.person.mixture import resample
from ideomotor.inference.person.posterior import maximum_likelihood, sample_posterior
from ideomotor.status import Status

DRAWS = 1000
"""Equally weighted draws kept per fit. Summaries use the whole weighted sample."""

SUMMARIES = ("estimate", "sd", "lower", "upper", "best")


def generator(seed: int, *names: object) -> np.random.Generator:
    """A random stream that depends only on the seed and on whom and what it is for."""
    digest = hashlib.sha256(repr([str(name) for name in names]).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16])])


def _empty() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True)
class PersonFit:
    """What inference found, as arrays and plain values that can be stored without pickling.

    `summaries` has a row of `SUMMARIES` for each of `names`, pairs of parameter and level.
    `best` is in natural units over the space's coordinates. `draws` are unconstrained, and follow
    the likelihood as widened by `rescaling_centre` and `rescaling_matrix`. `checks` and
    `pointwise` scores are added by `inference.prediction`.
    """

    status: Status
    notes: list[str] = field(default_factory=list)
    names: list[list[str]] = field(default_factory=list)
    summaries: np.ndarray = field(default_factory=_empty)
    best: np.ndarray = field(default_factory=_empty)
    draws: np.ndarray = field(default_factory=_empty)
    rescaling_centre: np.ndarray = field(default_factory=_empty)
    rescaling_matrix: np.ndarray = field(default_factory=_empty)
    log_likelihood: float = math.nan
    log_evidence: float = math.nan
    evidence_error: float = math.nan
    bic: float = math.nan
    ess: float = math.nan
    pareto_k: float = math.nan
    scores: dict[str, float] = field(default_factory=dict)
    checks: Mapping[str, Any] = field(default_factory=dict)
    pointwise: Mapping[str, np.ndarray] = field(default_factory=dict)

    def record(self) -> dict[str, Any]:
        """The fields by name; `PersonFit(**record)` is the fit again."""
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}


def fit_person(likelihood: Likelihood, rng: np.random.Generator) -> PersonFit:
    """Estimates, evidence and a checked status."""
    space, model, prepared = likelihood.space, likelihood.space.model, likelihood.prepared
    # Far-flung draws overflow harmlessly, and are given no weight.
    with np.errstate(all="ignore"):
        fit = (
            _sampled(likelihood, rng) if space.size and not model.bare else _point(likelihood, rng)
        )
    try:
        total = float(likelihood.terms_at(fit.best[None]).sum())
    except NotImplementedError:
        if not model.bare:
            raise
        total = math.nan  # A recipe needs no likelihood.
    else:
        if not math.isfinite(total):
            raise InputError("the data are impossible at these parameter values")
    free = len(likelihood.own(fit.best[None]))
    counted = prepared.observations or int(prepared.scored.sum())
    scores = model.scores(space.values(fit.best), prepared, space.held)
    return dataclasses.replace(
        fit,
        log_likelihood=total,
        log_evidence=total if not (space.size or model.bare) else fit.log_evidence,
        bic=math.nan if model.bare else free * math.log(counted) - 2 * total,
        scores={name: float(value) for name, value in scores.items()},
    )


def _point(likelihood: Likelihood, rng: np.random.Generator) -> PersonFit:
    """A recipe's estimates, or with everything held none at all."""
    space = likelihood.space
    given: Mapping[str, float] | None = {}
    if space.size:
        given = space.model.estimate(likelihood.prepared, space.held)
    if given is None:
        best = space.constrain(maximum_likelihood(likelihood, rng))
    elif space.varied or space.regressed:
        raise InputError("this recipe gives one value a person, so use --by in place of --vary")
    else:
        best = np.array([given[each.parameter] for each in space.coordinates], dtype=float)
    if not np.isfinite(best).all():
        raise InputError("the recipe gave no finite estimate")
    values = likelihood.named(best[None])
    rows = [[value[0], math.nan, math.nan, math.nan, value[0]] for value in values.values()]
    return PersonFit(Status.OK, [], [list(name) for name in values], np.array(rows), best)


def _sampled(likelihood: Likelihood, rng: np.random.Generator) -> PersonFit:
    space = likelihood.space
    posterior = sample_posterior(likelihood, rng)
    sample, best = posterior.sample, space.constrain(posterior.best)
    draws = sample.points[rng.permutation(resample(sample.weights, DRAWS, rng))]
    weighty = sample.weights > 0
    own = likelihood.own(np.vstack([best, space.constrain(sample.points[weighty])]))
    rows = {
        name: [*summarise(values[1:], sample.weights[weighty]), values[0]]
        for name, values in own.items()
    }
    notes = _prior_limits(likelihood, rows)
    for name, values in likelihood.derived(np.vstack([best, space.constrain(draws)])).items():
        rows[name] = [*summarise(values[1:], np.full(DRAWS, 1 / DRAWS)), values[0]]
    if posterior.reason:
        notes.append(posterior.reason)
    return PersonFit(
        Status.UNRELIABLE if posterior.reason else Status.OK,
        notes,
        [list(name) for name in rows],
        np.array(list(rows.values())),
        best,
        draws,
        posterior.rescaling.centre,
        posterior.rescaling.matrix,
        log_evidence=sample.log_evidence,
        evidence_error=sample.evidence_error,
        ess=sample.effective,
        pareto_k=sample.pareto_k,
    )


def summarise(values: np.ndarray, weights: np.ndarray) -> tuple[float, float, float, float]:
    """The weighted mean, SD and central 95% interval."""
    mean = weights @ values
    order = np.argsort(values)
    lower, upper = values[order[np.searchsorted(np.cumsum(weights[order]), [0.025, 0.975])]]
    return mean, math.sqrt(weights @ (values - mean) ** 2), lower, upper


def _prior_limits(likelihood: Likelihood, rows: Mapping[tuple[str, str], list[float]]) -> list[str]:
    """A note for each posterior that piles up against a bound which only the prior imposes."""
    space = likelihood.space
    supports = {each.name: each.support for each in space.model.parameters}
    notes = []
    priors = {coordinate.key: coordinate.prior for coordinate in space.coordinates}
    for (name, level), (mean, *_) in rows.items():
        low, high = priors[name, level].support
        for bound in {low, high} - {*supports[name]}:
            if math.isfinite(high - low) and abs(mean - bound) < 0.05 * (high - low):
                notes.append(f"{name} presses against its prior's limit of {bound:g}: widen it")
    return list(dict.fromkeys(notes))
