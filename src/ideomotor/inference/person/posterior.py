"""One person's posterior: modes, then importance sampling, escalating until the checks pass."""

from dataclasses import dataclass

import numpy as np

from ideomotor.engine import jnp
from ideomotor.errors import InputError
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.person.importance import Sample, Sampler, exploring_proposal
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
from ideomotor.inference.person.nuts import nuts_draws
from ideomotor.inference.person.robust import Rescaling, sandwich_rescaling

METHOD = (
    "Posterior modes were sought from several starting points, "
    "and the posterior and marginal likelihood (evidence) were estimated by adaptive importance "
    "sampling from a mixture of Student-t distributions (Cappé et al., 2008). A fit was accepted "
    "with enough effective draws and a Pareto k of at most 0.7 (Vehtari et al., 2024). Estimates "
    "are posterior means with central 95% intervals."
)
REFERENCES = (
    "Cappé, O., Douc, R., Guillin, A., Marin, J.-M., & Robert, C. P. (2008). Adaptive importance "
    "sampling in general mixture classes. Statistics and Computing, 18, 447–459.",
    "Vehtari, A., Simpson, D., Gelman, A., Yao, Y., & Gabry, J. (2024). Pareto smoothed importance "
    "sampling. Journal of Machine Learning Research, 25(72), 1–58.",
)


@dataclass(frozen=True)
class Posterior:
    """A weighted `sample`, the maximum-likelihood point `best`, and any robust widening."""

    sample: Sample
    best: np.ndarray
    rescaling: Rescaling
    reliable: bool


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

    wanted = model.effective_draws
    round_size = 32 * round(max(wanted / 3, 128, 5 * space.size**2) / 32)
    sampler = Sampler(density, exploring_proposal(modes, space.centre, space.spread), rng)
    sample = sampler.run(wanted, round_size)
    if not sample.effective:
        raise _impossible()
    if not sample.reliable(least_effective(wanted)):
        if space.smooth:
            sampler.adopt(
                nuts_draws(
                    lambda point: likelihood.traced(rescaling(point)) + space.log_prior(point, jnp),
                    modes[0],
                    max(2000, 2 * round_size),
                    rng,
                )
            )
        sample = sampler.run(wanted, 4 * round_size)

    fits = sample.log_target - space.log_prior(sample.points)
    candidates = [*peaks, rescaling(sample.points[fits.argmax()])]
    covariance = np.atleast_2d(np.cov(sample.points.T, aweights=sample.weights, ddof=0))
    best = _maximise(likelihood, np.array(candidates), covariance, rng)
    return Posterior(sample, best, rescaling, sample.reliable(least_effective(wanted)))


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
    own = [space.point(start) for start in space.model.starts(likelihood.prepared) or [{}]]
    drawn = space.draw(rng, 16 * max(1, space.model.effective_draws // 375))
    starts = np.vstack([own, separate_peaks(density, drawn, space.spread)[: max(1, 4 - len(own))]])
    if space.smooth:
        modes = find_modes(density, starts, space.spread)
    else:
        wide = np.diag(space.spread**2)
        found = (refine_without_gradient(density, start, wide, rng) for start in starts)
        point, height = max(found, key=lambda pair: pair[1])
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
