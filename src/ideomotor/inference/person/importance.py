"""Adaptive importance sampling: posterior draws and the evidence, with no need of a gradient."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ideomotor.inference.person.mixture import Mixture, fit_mixture, log_sum_exp
from ideomotor.inference.person.modes import LogDensity, Mode

LARGEST_PARETO_K = 0.7
LARGEST_R_HAT = 1.05
LARGEST_EVIDENCE_ERROR = 0.3
_DEFENSIVE_SHARE = 0.08


@dataclass(frozen=True)
class Draws:
    """Posterior `points` (n, d) with `weights` that sum to 1, and the evidence, by any method.

    `log_target` is the unnormalised log posterior at each. Importance sampling has a `pareto_k`,
    and Markov chains an `r_hat`.
    """

    points: np.ndarray
    log_target: np.ndarray
    weights: np.ndarray
    effective: float
    log_evidence: float
    evidence_error: float
    pareto_k: float = math.nan
    r_hat: float = math.nan

    def fault(self, wanted: float) -> str:
        """Why the draws cannot be trusted; empty if they can."""
        limits = {
            "Pareto k": (self.pareto_k, LARGEST_PARETO_K),
            "R-hat": (self.r_hat, LARGEST_R_HAT),
            "evidence error": (self.evidence_error, LARGEST_EVIDENCE_ERROR),
        }
        faults = [
            f"{name} {x:.2f} (limit {most})" for name, (x, most) in limits.items() if x > most
        ]
        if self.effective >= wanted and not faults:
            return ""
        return ", ".join([f"{self.effective:.0f} effective draws ({wanted:.0f} needed)", *faults])


@dataclass(frozen=True)
class Sample:
    """Draws (n, d) from one proposal, with the unnormalised target's log density at each."""

    points: np.ndarray
    log_target: np.ndarray
    log_proposal: np.ndarray

    @classmethod
    def join(cls, samples: Sequence[Sample]) -> Sample:
        """One sample from several of the same proposal."""
        names = ("points", "log_target", "log_proposal")
        return cls(*(np.concatenate([getattr(part, name) for part in samples]) for name in names))

    @cached_property
    def log_evidence(self) -> float:
        """The log of the mean importance ratio."""
        return float(log_sum_exp(self.log_target - self.log_proposal)) - math.log(len(self.points))

    @cached_property
    def weights(self) -> np.ndarray:
        """Importance weights that sum to 1."""
        return _normalised(self.log_target - self.log_proposal)

    @cached_property
    def effective(self) -> float:
        """Kish's effective number of draws; 0 if the target was nowhere positive."""
        return _effective(self.weights) if np.isfinite(self.log_evidence) else 0.0

    @property
    def evidence_error(self) -> float:
        """The Monte Carlo standard error of `log_evidence`."""
        return math.sqrt(max(1 / max(self.effective, 1) - 1 / len(self.points), 0.0))

    @cached_property
    def pareto_k(self) -> float:
        """The shape of the weights' upper tail."""
        return pareto_tail(self.weights)[0]

    @property
    def draws(self) -> Draws:
        """The sample as a result."""
        figures = self.effective, self.log_evidence, self.evidence_error, self.pareto_k
        return Draws(self.points, self.log_target, self.weights, *figures)

    def reliable(self, wanted: float) -> bool:
        """Whether there are `wanted` effective draws, and the weights' tail is light enough."""
        return self.effective >= wanted and self.pareto_k <= LARGEST_PARETO_K


def _normalised(log_weights: np.ndarray) -> np.ndarray:
    return np.exp(log_weights - log_sum_exp(log_weights))


def _effective(weights: np.ndarray) -> float:
    return float(1 / (weights @ weights))


def pareto_tail(weights: np.ndarray) -> tuple[float, float, int]:
    """The generalised Pareto shape and scale of the largest weights, and how many those are
    (Vehtari et al. 2024).

    Zhang and Stephens's (2009) estimate, pulled toward ½ as by ten observations.
    """
    count = math.ceil(min(0.2 * len(weights), 3 * math.sqrt(len(weights))))
    largest = np.sort(weights)[-count - 1 :]
    excess = (largest[1:] - largest[0]) / largest[-1]
    quartile = excess[int(count / 4 + 0.5) - 1]
    if not quartile > 1e-200:
        # The tail is flat: either a few weights dwarf it, or the largest are tied.
        return -math.inf if largest[0] > 1e-100 * largest[-1] else math.inf, math.nan, count
    grid = 30 + int(math.sqrt(count))
    rates = 1 / excess[-1] + (1 - np.sqrt(grid / (np.arange(grid) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    rate = _normalised(count * (np.log(-rates / shapes) - shapes - 1)) @ rates
    total = np.log1p(-rate * excess).sum()
    return float((total + 5) / (count + 10)), float(-total / count / rate * largest[-1]), count


def exploring_proposal(modes: Sequence[Mode], centre: np.ndarray, spread: np.ndarray) -> Mixture:
    """A first proposal: the modes, each also stretched to the prior along every axis in turn, and
    the prior's own breadth. The stretched ones find the ridges and side peaks that curvature hides.
    """
    prior = Mixture(np.ones(1), centre[None], np.diag(spread**2)[None])
    if not modes:
        return prior
    weights = _normalised(np.array([mode.log_mass for mode in modes])) + 0.2 / len(modes)
    means = np.array([mode.point for mode in modes])
    scales = np.array([mode.covariance for mode in modes])
    parts = [(0.6, Mixture(weights, means, scales)), (0.05, prior)]
    # Along an axis that the data pin down tightly, a stretch to the prior would hit nothing.
    for axis, width in enumerate(spread):
        stretched = scales.copy()
        stretched[:, axis, axis] += np.minimum(width**2, 100 * scales[:, axis, axis])
        parts.append((0.35 / len(spread), Mixture(weights, means, stretched)))
    return Mixture.combine(parts)


class Sampler:
    """Adapts a proposal to a density over rounds, learning from all the draws so far.

    The sample returned comes from the last proposal alone, so adaptation does not bias it. Every
    proposal keeps a share of the first, and so keeps looking for mass that it has missed. A
    `thorough` one also fits the density's square root, in which faint modes and tails stand out.
    """

    def __init__(self, explorer: Mixture, rng: np.random.Generator, thorough: bool = False) -> None:
        self.explorer, self.rng, self.thorough = explorer, rng, thorough
        self.proposal = explorer
        self._history: list[tuple[Mixture, int]] = []
        self._points = np.empty((0, explorer.means.shape[1]))
        self._log_target = np.empty(0)
        self._log_pooled = np.empty(0)

    def run(self, density: LogDensity, wanted: int, round_size: int, rounds: int = 12) -> Sample:
        """A sample of `wanted` effective draws, or else the one after `rounds` of adapting."""
        for number in range(rounds):
            sample = self._draw(density, round_size)
            # Accept a poorer proposal once further rounds are unlikely to improve it.
            if number and sample.effective / round_size >= 0.5 * 0.75**number:
                sample = self._top_up(density, sample, wanted)
                if sample.reliable(wanted):
                    return sample
            self.learn(sample)
        return self._top_up(density, self._draw(density, round_size), wanted)

    def adopt(self, points: np.ndarray) -> None:
        """Refit the proposal to equally weighted posterior draws from elsewhere."""
        self._guard(self._fit(points, np.full(len(points), 1 / len(points))))

    def _draw(self, density: LogDensity, count: int) -> Sample:
        points = self.proposal.draw(self.rng, count)
        return Sample(points, density(points), self.proposal.log_density(points))

    def _top_up(self, density: LogDensity, sample: Sample, wanted: int) -> Sample:
        for _ in range(3):
            if sample.effective >= wanted:
                break
            needed = len(sample.points) * (1.08 * wanted / max(sample.effective, 1) - 1)
            more = self._draw(density, 32 * math.ceil(min(needed, 4 * wanted) / 32))
            efficiency = sample.effective / len(sample.points)
            sample = Sample.join([sample, more])
            if sample.effective / len(sample.points) < efficiency / 2:
                break  # New mass was found, and adapting to it is cheaper than drawing on.
        return sample

    def learn(self, sample: Sample) -> None:
        """Pool `sample` with the earlier ones, as if all came from their proposals mixed."""
        count = len(sample.points)
        old = np.logaddexp(
            self._log_pooled, self.proposal.log_density(self._points) + np.log(count)
        )
        new = [past.log_density(sample.points) + np.log(size) for past, size in self._history]
        new.append(sample.log_proposal + np.log(count))
        self._history.append((self.proposal, count))
        self._log_pooled = np.concatenate([old, log_sum_exp(np.array(new))])
        self._points = np.concatenate([self._points, sample.points])
        self._log_target = np.concatenate([self._log_target, sample.log_target])
        size = self._points.shape[1]
        if np.isfinite(self._log_target).sum() <= size + 1:
            return

        def fit(power: float) -> Mixture:
            log_weights = power * self._log_target - self._log_pooled
            return self._fit(self._points, _tempered(log_weights, min(20 + 8 * size, count / 4)))

        self._guard(Mixture.combine([(0.6, fit(1)), (0.4, fit(0.5))]) if self.thorough else fit(1))

    def _fit(self, points: np.ndarray, weights: np.ndarray) -> Mixture:
        size = points.shape[1]
        supported = _effective(weights) / (15 + size * (size + 3) / 2)
        components = int(np.clip(supported, 1, 3 + len(self._history)))
        return fit_mixture(points, weights, components, self.rng)

    def _guard(self, fitted: Mixture) -> None:
        """Propose from `fitted`, with small shares of a wider copy and of the first proposal."""
        wider = Mixture(fitted.weights, fitted.means, 5 * fitted.scales)
        self.proposal = Mixture.combine(
            [
                (1 - 2 * _DEFENSIVE_SHARE, fitted),
                (_DEFENSIVE_SHARE, wider),
                (_DEFENSIVE_SHARE, self.explorer),
            ]
        )


def _tempered(log_weights: np.ndarray, wanted: float) -> np.ndarray:
    """Weights to the largest power up to 1 that leaves `wanted` effective draws."""
    power = 1.0
    weights = _normalised(log_weights)
    while _effective(weights) < wanted and power > 1e-12:
        power *= 0.7
        weights = _normalised(power * log_weights)
    return weights
