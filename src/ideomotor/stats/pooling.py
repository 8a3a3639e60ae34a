"""People's posterior draws, reweighted from the prior that they were fitted with to a population.

Person i's d coordinates are θᵢ ~ N(B'xᵢ, Σ). Draws weighted by that density over the prior's give
the posterior mean mᵢ and covariance Pᵢ under the population, and so the score sᵢ = Σ⁻¹(mᵢ - B'xᵢ)
and information Σ⁻¹ - Σ⁻¹PᵢΣ⁻¹ of the person's marginal likelihood. Newton's method finds B, and
expectation maximisation Σ. No likelihood is evaluated, and none is taken to be normal.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

_ROUNDS, _SETTLING = 51, 15
_EFFECTIVE = 50
"""Draws that each person keeps: where Σ is too narrow for that, it is widened for that person."""
_DAMPING = 0.1


@dataclass(frozen=True)
class Pooled:
    """`weights` is (people, draws). `centres` (B'xᵢ), `means` (mᵢ) and `pulls` are (people, d).

    A person's centre plus their pull is a jackknife pseudo-value: least squares on those gives B,
    and their scatter gives its uncertainty, that of the other coordinates' B included. Precise
    estimates are their own pseudo-values. `informed` is the least share of a coordinate's B that
    the data determine, (d,). B is `settled` if it is within a standard error of its optimum.
    """

    weights: np.ndarray
    centres: np.ndarray
    means: np.ndarray
    pulls: np.ndarray
    covariance: np.ndarray
    informed: np.ndarray
    settled: bool

    def pseudo_values(self, given: list[int]) -> np.ndarray:
        """Pseudo-values whose regression on the `means` of the coordinates `given` has the slopes
        that Σ implies, and not those of errors that go together within a person."""
        known = (self.means - self.centres)[:, given]
        slopes = np.linalg.solve(self.covariance[np.ix_(given, given)], self.covariance[given])
        return self.centres + known @ slopes + residuals(self.pulls, known)


def residuals(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """What least squares on the columns of `design`, of any rank, leaves of `values`."""
    basis = linalg.orth(design)
    return values - basis @ (basis.T @ values)


def basis(covariates: np.ndarray) -> np.ndarray:
    """Orthogonal columns of mean square 1, which span an intercept and these (people, k)."""
    centred = covariates - covariates.mean(axis=0)
    sizes = np.linalg.norm(centred, axis=0)
    varying = sizes > 1e-11 * np.linalg.norm(covariates, axis=0)
    columns = linalg.orth(centred[:, varying] / sizes[varying], 1e-8) * len(centred) ** 0.5
    return np.column_stack([np.ones(len(centred)), columns])


def _reweighted(
    offsets: np.ndarray, log_prior: np.ndarray, precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights toward a normal about zero, and each person's mean and covariance under them."""
    weights = special.softmax(-np.vecdot(offsets @ precision, offsets) / 2 - log_prior, axis=1)
    means = np.vecmat(weights, offsets)
    centred = offsets - means[:, None]
    unbiased = 1 - (weights**2).sum(axis=1).clip(max=0.5)[:, None, None]
    return weights, means, (centred.mT * weights[:, None]) @ centred / unbiased


def _total(design: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """The sum over people of xᵢxᵢ' ⊗ their matrix."""
    summed = np.einsum("ia,ib,icd->acbd", design, design, matrices, optimize=True)
    return summed.reshape(design.shape[1] * matrices.shape[1], -1)


def pool(draws: np.ndarray, log_prior: np.ndarray, design: np.ndarray) -> Pooled:
    """The population behind `draws`, (people, draws, d), made under `log_prior`, (people, draws).

    `design` is a `basis`. A weak prior keeps B finite where the data say nothing. It is worth
    one person at most, and does not move precise estimates.
    """
    origin, unit = draws.mean(axis=(0, 1)), draws.std(axis=(0, 1))
    draws = (draws - origin) / unit
    (people, _, size), width = draws.shape, design.shape[1]
    noise = (draws.var(axis=1)[:, :, None] + 1e-10) * np.eye(size)
    penalty = np.kron(np.eye(width), np.median(noise, axis=0).clip(max=1))
    effects, covariance = design.T @ draws.mean(axis=1) / people, np.eye(size)
    widening, step, pace = np.full((people, 1, 1), 0.3), np.zeros(len(penalty)), 1.0
    for left in reversed(range(_ROUNDS)):
        centres = design @ effects
        offsets = draws - centres[:, None]
        precision = np.linalg.inv(covariance + widening * noise)
        weights, shifts, spreads = _reweighted(offsets, log_prior, precision)
        scores = np.matvec(precision, shifts)
        if not left % 10:
            # Under a narrow Σ, the information is a small difference of noisy terms. So the
            # likelihood's curvature is measured under a wider one, which keeps more draws.
            wider = np.linalg.inv(covariance + (widening + 1) * noise)
            bends = np.linalg.inv(_reweighted(offsets, log_prior, wider)[2] + 1e-4 * noise) - wider
        information = precision - precision @ np.linalg.solve(bends + precision, precision)
        values, vectors = np.linalg.eigh(_total(design, information))
        curvature = (vectors * values.clip(0)) @ vectors.T + penalty
        inverse = np.linalg.inv(curvature)
        blocks = inverse.reshape(width, size, width, size)
        doubt = np.einsum("ia,acbd,ib->icd", design, blocks, design, optimize=True)
        slope = (design.T @ scores).ravel() - penalty @ effects.ravel()
        if not left:
            break
        # Where the curvature is too low, a step overshoots and the slope turns against it.
        pace = pace / 2 if slope @ step < 0 else min(1.3 * pace, 1)
        step = np.linalg.solve(curvature + _DAMPING * _total(design, precision), slope)
        effects = effects + pace * step.reshape(effects.shape) / max(np.abs(step).max(), 1)
        gain = scores[:, :, None] * scores[:, None] - precision + precision @ spreads @ precision
        # As in restricted maximum likelihood, Σ allows for B being estimated.
        gain += information @ doubt @ information
        values, vectors = np.linalg.eigh(covariance + covariance @ gain.mean(axis=0) @ covariance)
        covariance = (vectors * values.clip(1e-8)) @ vectors.T
        if left > _SETTLING:
            shortfall = _EFFECTIVE * (weights**2).sum(axis=1)[:, None, None]
            widening = (widening * shortfall.clip(0.3, 3) ** 0.5).clip(1e-3, 2)
    leverage = (design**2).sum(axis=1, keepdims=True) / people
    informed = 1 - np.diag(inverse @ penalty).reshape(width, size).max(axis=0)
    # The weak prior must not pass for precision.
    pulls = residuals(np.matvec(doubt, scores) / leverage, design) / informed.clip(0.1, 1)
    covariance = (covariance + (widening * noise).mean(axis=0)) * np.outer(unit, unit)
    centres = origin + unit * centres
    means, settled = centres + unit * shifts, bool(slope @ inverse @ slope < 1)
    return Pooled(weights, centres, means, unit * pulls, covariance, informed, settled)
