"""A stand-in for one person's likelihood, under which people can be integrated out exactly.

It is a sum of Gaussian bumps on the unconstrained scale, regressed on true likelihood values where
the population puts this person. It needs no gradient.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ideomotor.inference.person.mixture import Mixture, fit_mixture, log_sum_exp, resample

_HEADROOM = 1.5
"""How far a bump may rise above the best log-likelihood seen. A slope needs room to peak."""
_HEAVIEST = 25
"""No point weighs more than this many average ones, so that none can take over the fit."""


def most_bumps(size: int) -> int:
    """How many bumps a few thousand points can support in `size` dimensions."""
    return int(np.clip(360 // ((size + 1) * (size + 2)), 3, 16))


@dataclass(frozen=True)
class Surrogate:
    """g(θ) = exp(top)·Σₖ exp(−½ xᵀQₖx), with x = (θ, 1) and `forms` Q of shape (k, d + 1, d + 1).

    Each Q is positive semi-definite. So g is bounded, yet may be flat in any direction, as the
    likelihood is where the data are silent.
    """

    top: float
    forms: np.ndarray

    @classmethod
    def from_draws(cls, draws: np.ndarray, best: float, rng: np.random.Generator) -> Surrogate:
        """A first guess: the shape of a person's own posterior, peaking at `best`."""
        mixture = fit_mixture(draws, np.ones(len(draws)), 3, rng)
        heights = np.log(mixture.weights) - 0.5 * np.linalg.slogdet(mixture.scales)[1]
        depths = _HEADROOM + 0.5 + heights.max() - heights
        bumps = zip(mixture.means, np.linalg.inv(1.3 * mixture.scales), depths, strict=True)
        return cls(best + _HEADROOM, np.array([_bump(*each) for each in bumps]))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """log g at points of shape (n, d)."""
        x = _with_one(points)
        return self.top + log_sum_exp(-0.5 * ((x @ self.forms) * x).sum(axis=2))

    def times(self, mean: np.ndarray, covariance: np.ndarray) -> tuple[Mixture, float]:
        """The components of g(θ)·Normal(θ; mean, covariance), and the log of its integral."""
        forms = self.forms + _bump(mean, np.linalg.inv(covariance), 0.0)
        scales = np.linalg.inv(forms[:, :-1, :-1])
        means = -(scales @ forms[:, :-1, -1:])[..., 0]
        depths = forms[:, -1, -1] + (means * forms[:, :-1, -1]).sum(axis=1)
        masses = 0.5 * (np.linalg.slogdet(scales)[1] - np.linalg.slogdet(covariance)[1] - depths)
        total = float(log_sum_exp(masses))
        shares = np.exp(masses - total) + 0.1 / len(masses)
        return Mixture(shares, means, (scales + scales.swapaxes(1, 2)) / 2), self.top + total


@dataclass(frozen=True)
class Probes:
    """True log-likelihoods at `points` (n, d). Σ exp(log_volume)·f estimates ∫ f × population."""

    points: np.ndarray
    log_likelihood: np.ndarray
    log_volume: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[tuple[float, Probes]]) -> Probes:
        """One set from several, each with its share."""
        return cls(
            np.concatenate([part.points for _, part in parts]),
            np.concatenate([part.log_likelihood for _, part in parts]),
            np.concatenate([part.log_volume + math.log(share) for share, part in parts]),
        )

    def halved(self) -> Probes:
        """Every other point, each with its volume as it was."""
        return Probes(self.points[::2], self.log_likelihood[::2], self.log_volume[::2])

    def capped(self) -> Probes:
        """With less volume at any point that would weigh too much."""
        most = math.log(_HEAVIEST / len(self.points)) - self.log_likelihood
        return Probes(self.points, self.log_likelihood, np.minimum(self.log_volume, most))


def refit(
    surrogate: Surrogate, probes: Probes, core: Probes, tolerance: float, rng: np.random.Generator
) -> Surrogate:
    """The surrogate closest to the likelihood L at `probes`, with two more bumps if the divergence
    is above `tolerance` nats. Last, short steps settle it on the `core` probes alone.

    It minimises Σ volume·(g − L·log g), the Kullback-Leibler divergence for unnormalised
    functions. At the minimum, g and L give the person the same posterior mean and covariance, and
    those are all that the population's score depends on. Where g can equal L there is no Monte
    Carlo error at all.
    """
    top = max(surrogate.top, float(probes.log_likelihood.max()) + _HEADROOM)
    mass = np.exp(probes.log_volume + probes.log_likelihood)
    weights = mass + 0.1 * np.exp(np.minimum(probes.log_volume + surrogate(probes.points), 0))
    weights += 1e-3 * weights.mean() + 1e-300
    size = probes.points.shape[1]
    unwhiten = np.eye(size + 1)
    unwhiten[:-1, -1] = weights @ probes.points / weights.sum()
    covariance = np.atleast_2d(np.cov(probes.points.T, aweights=weights, ddof=0))
    unwhiten[:-1, :-1] = np.linalg.cholesky(covariance + np.diag(1e-9 * np.diag(covariance)))
    whiten = np.linalg.inv(unwhiten)
    forms = surrogate.forms.copy()
    forms[:, -1, -1] += 2 * (top - surrogate.top)

    problem = _Regression(probes, whiten, top)
    state = problem.descend(problem.at(unwhiten.T @ forms @ unwhiten), 8)
    if state.loss > tolerance:
        grown = state
        for _ in range(2):
            grown = problem.with_bump(grown, most_bumps(size), rng)
        state = min(state, problem.descend(grown, 10), key=lambda each: each.loss)
    problem = _Regression(core, whiten, top)
    state = problem.descend(problem.at(state.forms), 3, damping=1e-2)
    return Surrogate(top, whiten.T @ state.forms @ whiten)


@dataclass(frozen=True)
class _State:
    """Forms, each one's `shares` (k, n) of the `fitted` mass at each point, and the `losses`."""

    forms: np.ndarray
    shares: np.ndarray
    fitted: np.ndarray
    losses: np.ndarray

    @property
    def loss(self) -> float:
        return float(self.losses.sum())


class _Regression:
    """Poisson regression of the probes' mass on exp(offset)·Σₖ exp(−½ xᵀQₖx), at whitened x."""

    def __init__(self, probes: Probes, whiten: np.ndarray, top: float) -> None:
        self.points = points = _with_one(probes.points) @ whiten.T
        self.mass = np.exp(probes.log_volume + probes.log_likelihood)
        self.offset = probes.log_volume + top
        self.log_mass = np.log(self.mass + 1e-300)
        self.basis = _symmetric_basis(points.shape[1])
        rows, columns = np.triu_indices(points.shape[1])
        scale = np.where(rows == columns, -0.5, -(0.5**0.5))[:, None]
        self.features = scale * points.T[rows] * points.T[columns]
        self.single = self.features.astype(np.float32)

    def at(self, forms: np.ndarray) -> _State:
        heights = np.tensordot(forms, self.basis, ([1, 2], [1, 2])) @ self.features
        peak = heights.max(axis=0)
        shares = np.exp(np.maximum(heights - peak, -30))
        total = shares.sum(axis=0)
        log_fitted = self.offset + peak + np.log(total)
        fitted = np.exp(np.clip(log_fitted, -60, 300))
        losses = fitted - self.mass + self.mass * (self.log_mass - log_fitted)
        return _State(forms, shares / total, fitted, losses)

    def descend(self, state: _State, steps: int, damping: float = 1e-3) -> _State:
        """Levenberg-Marquardt on the symmetric root B of each Q = B², so that Q stays definite."""
        count, width = len(state.forms), len(self.basis)
        flat = self.basis.reshape(width, -1)
        for _ in range(steps):
            values, vectors = np.linalg.eigh(state.forms)
            roots = np.sqrt(np.maximum(values, 1e-6))
            turned = vectors[:, None] @ self.basis @ vectors.swapaxes(1, 2)[:, None]
            rows, columns = np.triu_indices(roots.shape[1])
            chain = turned.reshape(count, width, -1) @ flat.T
            chain *= (roots[:, rows] + roots[:, columns])[..., None]
            slope = (state.shares * (state.fitted - self.mass)) @ self.features.T
            gradient = (chain @ slope[..., None]).ravel()
            # What B² adds to the Gauss-Newton curvature. It matters where a root is near zero.
            bend = np.abs(((slope @ flat).reshape(vectors.shape) @ vectors * vectors).sum(axis=1))
            weight = np.sqrt(np.minimum(np.maximum(state.fitted, self.mass), 1e6))
            weight = state.shares * weight
            weight = np.where(weight > 1e-9, weight, 0).astype(np.float32)
            jacobian = (chain.astype(np.float32) @ self.single) * weight[:, None]
            jacobian = jacobian.reshape(count * width, -1)
            curvature = (jacobian @ jacobian.T).astype(float)
            ridge = (bend[:, rows] + bend[:, columns]).ravel() + 1e-6 * np.diag(curvature)
            for _ in range(6):
                step = np.linalg.solve(curvature + np.diag(ridge + damping), -gradient)
                root = (vectors * roots[:, None]) @ vectors.swapaxes(1, 2)
                root += (step.reshape(count, width, 1, 1) * turned).sum(axis=1)
                tried = self.at(root @ root)
                if tried.loss < state.loss:
                    break
                damping *= 6
            else:
                return state
            gain, state, damping = state.loss - tried.loss, tried, max(damping / 4, 1e-6)
            if gain < 0.02 * state.loss + 1e-8 and damping < 1e-3:
                break
        return state

    def with_bump(self, state: _State, most: int, rng: np.random.Generator) -> _State:
        """A further bump where the fit falls short, in place of an idle one if there is no room."""
        forms = state.forms
        if len(forms) >= most:
            used = state.shares @ np.minimum(state.fitted, self.mass)
            if used.min() > 0.01:
                return state
            forms = np.delete(forms, used.argmin(), axis=0)
        short = np.where(self.mass > state.fitted, state.losses, 0.0)
        if not short.sum() > 0:
            return state
        at = resample(short, 1, rng)[0]
        nearest = state.forms[state.shares[:, at].argmax(), :-1, :-1]
        height = math.log(0.6 * (self.mass[at] - state.fitted[at])) - self.offset[at]
        bump = _bump(self.points[at, :-1], 1.3 * nearest + 0.5 * np.eye(len(nearest)), -height)
        return self.at(np.concatenate([forms, bump[None]]))


def _with_one(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))])


def _bump(mean: np.ndarray, precision: np.ndarray, depth: float) -> np.ndarray:
    """The Q for which ½xᵀQx = ½(θ − mean)ᵀ·precision·(θ − mean) + depth."""
    shift = np.column_stack([np.eye(len(mean)), -mean])
    form = shift.T @ precision @ shift
    form[-1, -1] += 2 * depth
    return form


@cache
def _symmetric_basis(size: int) -> np.ndarray:
    """An orthonormal basis of the symmetric matrices, in the order of `np.triu_indices`."""
    rows, columns = np.triu_indices(size)
    basis = np.zeros((len(rows), size, size))
    entries = np.where(rows == columns, 1.0, 0.5**0.5)
    basis[range(len(rows)), rows, columns] = basis[range(len(rows)), columns, rows] = entries
    return basis
