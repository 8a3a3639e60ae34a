"""One person's posterior: modes, then importance sampling, escalating until the checks pass."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ideomotor.errors import InputError
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.person.blocks import Blocks, sample_blocks
from ideomotor.inference.person.gradient import posterior_slope
from ideomotor.inference.person.hamiltonian import CHAINS, sample_chains
from ideomotor.inference.person.importance import Draws, Sampler, exploring_proposal
from ideomotor.inference.person.modes import (
    LogDensity,
    Mode,
    climb,
    covariance_from,
    curvature,
    find_modes,
    refine_without_gradient,
    separate_peaks,
)
from ideomotor.inference.person.robust import Rescaling, sandwich_rescaling

METHOD = (
    "Posterior modes were sought from several starting points, "
    "and the posterior and marginal likelihood (evidence) were estimated by adaptive importance "
    "sampling from a mixture of Student-t distributions (Cappé et al., 2008). A fit was accepted "
    "with enough effective draws and a Pareto k of at most 0.7 (Vehtari et al., 2024). Where "
    "that failed, Hamiltonian Monte Carlo with bridge sampling (Meng & Wong, 1996) was accepted "
    "with an R-hat of at most 1.05. Estimates are posterior means with central 95% intervals."
)
REFERENCES = (
    "Cappé, O., Douc, R., Guillin, A., Marin, J.-M., & Robert, C. P. (2008). Adaptive importance "
    "sampling in general mixture classes. Statistics and Computing, 18, 447–459.",
    "Meng, X.-L., & Wong, W. H. (1996). Simulating ratios of normalizing constants via a simple "
    "identity: A theoretical exploration. Statistica Sinica, 6, 831–860.",
    "Vehtari, A., Simpson, D., Gelman, A., Yao, Y., & Gabry, J. (2024). Pareto smoothed importance "
    "sampling. Journal of Machine Learning Research, 25(72), 1–58.",
)

_FEW = 12
"""Up to this many coordinates, importance sampling of them all at once usually succeeds."""
_MANY = 20
"""Past this many, climbing by the exact gradient repays compiling it."""


@dataclass(frozen=True)
class Posterior:
    """A weighted `sample`, the maximum-likelihood point `best`, and any robust widening.

    `reason` says why the fit is unreliable, and is empty if it is not.
    """

    sample: Draws
    best: np.ndarray
    rescaling: Rescaling
    reason: str


def least_effective(wanted: int) -> float:
    """The effective draws below which a fit is unreliable."""
    return min(400, wanted / 2)


def sample_posterior(likelihood: Likelihood, rng: np.random.Generator) -> Posterior:
    """Sample the posterior, and find the best fit."""
    space, model = likelihood.space, likelihood.space.model
    rescaling = Rescaling.none(space.size)

    def density(points: np.ndarray) -> np.ndarray:
        return likelihood(rescaling(points)) + space.log_prior(points)

    modes = _search(likelihood, density, rng) if space.smooth or model.robust else []
    peaks = [mode.point for mode in modes]
    if model.robust:
        rescaling = sandwich_rescaling(likelihood, modes[0])
        widen = np.linalg.inv(rescaling.matrix)
        covariance = widen @ modes[0].covariance @ widen.T
        modes = [Mode(modes[0].point, modes[0].height, covariance)]

    for sample in _attempts(likelihood, density, rescaling, modes, rng):
        if not (fault := sample.fault(least_effective(model.effective_draws))):
            break
    if not np.isfinite(sample.log_target).any():
        raise _impossible()

    fits = sample.log_target - space.log_prior(sample.points)
    candidates = [*peaks, rescaling(sample.points[fits.argmax()])]
    covariance = np.atleast_2d(np.cov(sample.points.T, aweights=sample.weights, ddof=0))
    best = _maximise(likelihood, np.array(candidates), covariance, rng)
    return Posterior(sample, best, rescaling, fault and f"sampling did not settle: {fault}")


def _attempts(
    likelihood: Likelihood,
    density: LogDensity,
    rescaling: Rescaling,
    modes: list[Mode],
    rng: np.random.Generator,
) -> Iterator[Draws]:
    """Samples by one method after another, the likeliest to be cheap first. Each has a bound."""
    space, wanted = likelihood.space, likelihood.space.model.effective_draws
    few = space.size <= _FEW
    round_size = 32 * round(max(wanted / 3, 128, min(5 * space.size**2, 4096)) / 32)
    sampler = Sampler(exploring_proposal(modes, space.centre, space.spread), rng)
    if few:
        yield sampler.run(density, wanted, round_size).draws
    modes = modes or [Mode(space.centre, 0.0, np.diag(space.spread**2))]
    # Widening mixes the coordinates, which leaves no blocks.
    if not space.model.robust and (blocks := Blocks.find(likelihood, modes[0].point)):
        yield from sample_blocks(blocks, modes, wanted, rng)
    larger = min(4 * round_size, 4096)
    yield sampler.run(density, wanted, larger, rounds=4).draws
    chains = None
    if space.smooth and (slope := posterior_slope(likelihood, rescaling, space.model.batch)):
        starts, least = sampler.proposal.draw(rng, CHAINS), least_effective(wanted)
        chains = sample_chains(density, slope, starts, modes[0].covariance, least, rng)
        if not few:
            yield chains
            return
        sampler.adopt(chains.points[:: 1 + len(chains.points) // 4096])
    # Importance weights give each mode its share, even if no chain passes between them.
    sample = sampler.run(density, wanted, larger).draws
    yield sample
    # Chains that missed mass which the weights found are not to be trusted.
    if chains and chains.log_evidence > sample.log_evidence - 0.3:
        yield chains


def maximum_likelihood(likelihood: Likelihood, rng: np.random.Generator) -> np.ndarray:
    """The best fit alone, for a recipe that has no posterior."""
    space = likelihood.space
    modes = _search(likelihood, lambda points: likelihood(points) + space.log_prior(points), rng)
    return _maximise(likelihood, np.array([m.point for m in modes]), modes[0].covariance, rng)


def _impossible() -> InputError:
    return InputError("the data are impossible under every parameter value tried")


def _search(likelihood: Likelihood, density: LogDensity, rng: np.random.Generator) -> list[Mode]:
    """Modes from the model's own starts, and from the best of some draws from the prior."""
    space = likelihood.space
    suggested = [space.point(start) for start in space.model.starts(likelihood.prepared) or [{}]]
    drawn = space.draw(rng, 16 * max(1, space.model.effective_draws // 375))
    starts = np.vstack(
        [suggested, separate_peaks(density, drawn, space.spread)[: max(1, 4 - len(suggested))]]
    )
    if space.smooth:
        exact = space.size > _MANY
        slope = posterior_slope(likelihood, Rescaling.none(space.size), 1) if exact else None
        modes = find_modes(density, starts, space.spread, slope)
    else:
        wide = np.diag(space.spread**2)
        refined = (refine_without_gradient(density, start, wide, rng) for start in starts)
        point, height = max(refined, key=lambda pair: pair[1])
        covariance = covariance_from(curvature(density, point, space.spread), space.spread)
        modes = [Mode(point, height, covariance)] if np.isfinite(height) else []
    if not modes:
        raise _impossible()
    return modes


def _maximise(
    likelihood: Likelihood, candidates: np.ndarray, covariance: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The likelihood's maximum uphill of the best candidate.

    Where the data leave a direction unbounded, the climb ends 6 prior SDs out.
    """
    space = likelihood.space
    start = candidates[likelihood(candidates).argmax()]
    low = np.minimum(space.centre - 6 * space.spread, start - space.spread)
    high = np.maximum(space.centre + 6 * space.spread, start + space.spread)

    def bounded(points: np.ndarray) -> np.ndarray:
        return likelihood(np.clip(points, low, high))

    covariance = covariance + np.diag(1e-12 * space.spread**2)
    if space.smooth:
        best, _ = climb(bounded, start, np.linalg.cholesky(covariance))
    else:
        best, _ = refine_without_gradient(bounded, start, covariance, rng)
    return np.clip(best, low, high)
