"""How well a fit predicts trials that it did not see: left out one at a time, or held out."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from ideomotor.errors import InputError
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.person.fit import PersonFit
from ideomotor.inference.person.importance import pareto_tail
from ideomotor.inference.person.robust import Rescaling
from ideomotor.inference.space import Space
from ideomotor.model import Prepared, included
from ideomotor.tables import EXCLUDED, TRIAL, Reason

type Pointwise = Mapping[str, np.ndarray]
"""One fit's scores, as `with_scores` names them."""

LOO_DRAWS = 256
"""Enough to put the Monte Carlo error of a person's elpd near 0.1, unless a trial sways the fit."""
_MOST_VALUES = 20_000_000
"""All the draws are then used, unless draws × trials would exceed this."""
_FEW_TRIALS = 250
"""With so few, all the draws cost little, and one trial may sway the fit in rare draws alone."""
_HARMLESS = 3.0
"""Weights that never exceed their mean by this factor have no tail to smooth."""


def with_scores(fit: PersonFit, likelihood: Likelihood, held_out: Likelihood | None) -> PersonFit:
    """`fit` with each scored trial's `loo` and `doubtful`, and each held-out term's log density.

    A model that scores summaries has no trial to leave out, and a recipe has no posterior.
    """
    space, prepared = likelihood.space, likelihood.prepared
    points, scores = _points(space, fit), {}
    if prepared.terms is None and not space.model.bare:
        spaced = np.unique(np.linspace(0, len(points) - 1, LOO_DRAWS).astype(int))
        few = (prepared.observations or likelihood.count) <= _FEW_TRIALS
        for chosen in [points] if few else [points[spaced], points]:
            scores["loo"], shapes = leave_one_out(likelihood.terms_at(chosen), prepared.scored)
            scores["doubtful"] = shapes > _largest_k(len(chosen))
            if not scores["doubtful"].any() or len(points) * likelihood.count > _MOST_VALUES:
                break
    if held_out is not None:
        total = np.full(held_out.count, -np.inf)
        for start in range(0, len(points), LOO_DRAWS):
            terms = held_out.terms_at(points[start : start + LOO_DRAWS])
            total = np.logaddexp(
                total, logsumexp(np.where(np.isnan(terms), -np.inf, terms), axis=0)
            )
        scores["held_out"] = total[held_out.prepared.scored] - math.log(len(points))
        scores["n_held_out"] = np.array(included(held_out.prepared.trials).sum())
    return dataclasses.replace(fit, pointwise=scores)


def _largest_k(draws: int) -> float:
    """The Pareto k above which so many draws cannot be trusted (Vehtari et al. 2024)."""
    return min(1 - 1 / math.log10(max(draws, 2)), 0.7)


def totals(pointwise: Pointwise) -> dict[str, float]:
    """A fit's columns of `fits.csv`."""
    columns = {"elpd_loo": math.nan}
    if "loo" in pointwise:
        doubtful = pointwise["doubtful"].sum()
        columns = {"elpd_loo": pointwise["loo"].sum(), "n_loo_doubtful": doubtful}
    if "held_out" in pointwise:
        columns["n_held_out"] = int(pointwise["n_held_out"])
        columns["held_out_log_likelihood"] = pointwise["held_out"].sum()
    return columns


def differences(people: Sequence[Sequence[Pointwise]]) -> dict[str, np.ndarray]:
    """Columns of `comparison.csv`, from each person's scores under each model.

    Each model's total is set against the best one's. For n paired differences d between their
    terms, the standard error is √(n·Var d).
    """
    names = {"loo": ("elpd_loo", "elpd"), "held_out": ("held_out_log_likelihood", "held_out")}
    columns = {}
    for kind, (total, prefix) in names.items():
        lengths = ({len(scores.get(kind, ())) for scores in person} for person in people)
        paired = [
            p for p, sizes in zip(people, lengths, strict=True) if sizes == {max(sizes)} != {0}
        ]
        if not paired and kind == "held_out":
            continue
        terms = np.full((len(people[0]), 1), np.nan)
        if paired:
            terms = np.hstack([[scores[kind] for scores in person] for person in paired])
        with np.errstate(invalid="ignore"):
            columns[total] = sums = terms.sum(axis=1)
            gaps = terms - terms[np.nan_to_num(sums, nan=-np.inf).argmax()]
            columns[f"{prefix}_difference"] = gaps.sum(axis=1)
            columns[f"{prefix}_difference_se"] = np.sqrt(gaps.shape[1] * gaps.var(axis=1))
    return columns


def _points(space: Space, fit: PersonFit) -> np.ndarray:
    """Where each draw takes the likelihood, in natural units. A robust fit's is rescaled."""
    if not fit.draws.size:
        return fit.best[None]
    return space.constrain(Rescaling(fit.rescaling_centre, fit.rescaling_matrix)(fit.draws))


def leave_one_out(terms: np.ndarray, scored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """log p(y_i | the other terms) and its Pareto k, from log-likelihoods (draws, terms).

    Draws are weighted by w = 1/p(y_i | θ), and the largest weights replaced by the quantiles of a
    generalised Pareto distribution fitted to them. k is NaN where they needed no smoothing.
    """
    places = np.flatnonzero(scored)
    elpd, shapes = np.empty(len(places)), np.full(len(places), np.nan)
    for start in range(0, len(places), 4096):
        part = terms[:, places[start : start + 4096]]
        least = part.min(axis=0)
        with np.errstate(invalid="ignore"):
            weights = np.exp(least - part)
        mean = weights.mean(axis=0)
        elpd[start : start + len(mean)] = least - np.log(mean)
        for index in np.flatnonzero(mean < 1 / _HARMLESS):
            smooth, shapes[start + index] = _smoothed(weights[:, index])
            elpd[start + index] = logsumexp(part[:, index], b=smooth / smooth.sum())
    return elpd, shapes


def _smoothed(weights: np.ndarray) -> tuple[np.ndarray, float]:
    shape, scale, count = pareto_tail(weights)
    if not math.isfinite(shape):
        return weights, shape
    order, smooth = np.argsort(weights), weights.copy()
    tail = scale * np.expm1(-shape * np.log1p(-(np.arange(count) + 0.5) / count)) / shape
    smooth[order[-count:]] = np.minimum(weights[order[-count - 1]] + tail, weights.max())
    return smooth, shape


def held_out_likelihood(space: Space, table: pd.DataFrame, training: Prepared) -> Likelihood | None:
    """The likelihood of the trials of `table` that are held out; None if it has none to score."""
    reasons, model = table[EXCLUDED], space.model
    if not (held := (reasons == Reason.HELD_OUT).to_numpy()).any():
        return None
    trained = training.trials[included(training.trials)]
    if TRIAL in trained and trained[TRIAL].isin(table[TRIAL][held]).any():
        raise InputError("they were fitted, since prepare did not keep the reasons in excluded")
    restored = reasons.mask(held, "")
    if training.terms is not None:
        # Summaries are taken again, of the held-out trials alone.
        alone = restored.mask(included(table), Reason.OTHER_LEVEL)
        prepared = model.held_out(training, model.prepare(table.assign(**{EXCLUDED: alone})))
    else:
        prepared = model.held_out(training, model.prepare(table.assign(**{EXCLUDED: restored})))
        if TRIAL not in (trials := prepared.trials):
            raise InputError(f"--holdout needs prepare to keep the column {TRIAL} in its trials")
        others = ~trials[TRIAL].isin(table[TRIAL][held].unique())
        excluded = trials[EXCLUDED].mask(others, Reason.OTHER_LEVEL)
        prepared = dataclasses.replace(prepared, trials=trials.assign(**{EXCLUDED: excluded}))
    return Likelihood(space, prepared) if len(prepared.units) and prepared.scored.any() else None
