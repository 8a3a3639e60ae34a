"""Hamiltonian Monte Carlo in many chains at once, with the evidence by bridge sampling."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from ideomotor.inference.person.importance import Draws
from ideomotor.inference.person.mixture import fit_mixture
from ideomotor.inference.person.modes import LogDensity, Slope
from ideomotor.inference.population.convergence import convergence

CHAINS = 32
_WINDOWS = (12, 12, 16, 24)
"""Warm-up transitions between one estimate of the covariance and the next."""
_MOST_LEAPS = 32


class _Chains:
    """Chains that leap in step, so that gradients come in batches. `root` whitens them."""

    def __init__(self, slope: Slope, points: np.ndarray, rng: np.random.Generator) -> None:
        self.slope, self.points, self.rng = slope, points, rng
        self.heights, self.gradients = slope(points)
        self.root, self.step, self.spent = np.eye(points.shape[1]), 0.3, 0

    def move(self) -> float:
        """One transition of about a quarter of an orbit; gives the mean chance of acceptance."""
        leaps = min(math.ceil(self.rng.uniform(1.2, 2.4) / self.step), _MOST_LEAPS)
        # An occasional short step frees a chain from a corner too tight for the usual one.
        steps = self.step * self.rng.power(3, (CHAINS, 1)) * 4 / 3
        points, gradients = self.points, self.gradients
        momenta = self.rng.standard_normal(points.shape)
        before = self.heights - 0.5 * (momenta**2).sum(axis=1)
        for _ in range(leaps):
            momenta = momenta + steps / 2 * gradients @ self.root
            points = points + steps * momenta @ self.root.T
            heights, gradients = self.slope(points)
            momenta = momenta + steps / 2 * gradients @ self.root
        self.spent += leaps * CHAINS
        chances = np.nan_to_num(np.exp(heights - 0.5 * (momenta**2).sum(axis=1) - before))
        moved = self.rng.random(CHAINS) < chances
        self.points = np.where(moved[:, None], points, self.points)
        self.gradients = np.where(moved[:, None], gradients, self.gradients)
        self.heights = np.where(moved, heights, self.heights)
        return float(np.minimum(chances, 1).mean())

    def warm_up(self, covariance: np.ndarray) -> None:
        """Tune the step and the whitening, and bring back chains stranded far below the rest."""
        size = len(covariance)
        for window in _WINDOWS:
            self.root, visited = np.linalg.cholesky(covariance), []
            for _ in range(window):
                self.step *= math.exp(0.5 * (self.move() - 0.7))
                visited.append(self.points)
            # The log density of a normal posterior has an SD of √(d/2).
            floor = np.quantile(self.heights, 0.75, method="higher") - 8 - 4 * math.sqrt(size / 2)
            kept = np.flatnonzero(self.heights >= floor)
            source = self.rng.choice(kept, CHAINS)
            source[kept] = kept
            self.points = self.points[source]
            self.heights, self.gradients = self.heights[source], self.gradients[source]
            draws = np.array(visited)[window // 3 :, kept].reshape(-1, size)
            doubt = 2 * size / (2 * size + len(draws))
            covariance = doubt * covariance + (1 - doubt) * np.cov(draws.T)
        self.root = np.linalg.cholesky(covariance)


def sample_chains(
    density: LogDensity,
    slope: Slope,
    starts: np.ndarray,
    covariance: np.ndarray,
    wanted: float,
    rng: np.random.Generator,
) -> Draws:
    """Draws from `CHAINS` chains, begun at `starts` and first whitened by `covariance`.

    They run until every coordinate has `wanted` effective draws, or 1,000 gradients for each.
    """
    chains = _Chains(slope, starts, rng)
    chains.warm_up(covariance)
    points: list[np.ndarray] = []
    heights: list[np.ndarray] = []
    while True:
        for _ in range(max(64, len(points) // 4 * 2)):
            chains.move()
            points.append(chains.points)
            heights.append(chains.heights)
        draws, log_target = np.stack(points, axis=1), np.stack(heights, axis=1)
        effective, r_hat = convergence(draws)
        sample = Draws(
            draws.reshape(log_target.size, -1),
            log_target.ravel(),
            np.full(log_target.size, 1 / log_target.size),
            float(np.nan_to_num(effective).min()),
            *_bridge(density, draws, log_target, rng),
            r_hat=float(np.nan_to_num(r_hat, nan=np.inf).max()),
        )
        if not sample.fault(wanted) or chains.spent > 1000 * wanted:
            return sample


def _bridge(
    density: LogDensity, draws: np.ndarray, log_target: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """The log evidence and its standard error (Meng & Wong 1996), from `draws` (chains, n, d).

    A Student-t q is fitted to half of the chains. With p the unnormalised posterior, Z is where
    p/(p + Zq), averaged over draws of q, equals Zq/(p + Zq) averaged over the other chains. That
    needs only some overlap of q with the posterior, where importance sampling needs q to cover it.
    """
    fitted, held_out = (half.reshape(-1, draws.shape[2]) for half in np.split(draws, 2))
    proposal = fit_mixture(fitted, np.ones(len(fitted)), 1, rng)
    proposed = proposal.draw(rng, len(held_out))
    outer = density(proposed) - proposal.log_density(proposed)
    inner = log_target[CHAINS // 2 :] - proposal.log_density(held_out).reshape(CHAINS // 2, -1)
    low, high = inner.min() - 1e3, inner.max() + 1e3
    if not np.isfinite([low, high]).all() or outer.max() < low + 50:
        return math.nan, math.inf
    log_z = brentq(lambda z: expit(outer - z).mean() - expit(z - inner).mean(), low, high)
    shares = expit(outer - log_z), expit(log_z - inner).mean(axis=1)
    return log_z, math.sqrt(sum(a.var(ddof=1) / len(a) / a.mean() ** 2 for a in shares))
