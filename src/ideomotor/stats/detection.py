"""The chance that a study detects an effect, by drawing studies from a pool of fitted people."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtr

type StudyTest = Callable[[np.ndarray, int, int, np.random.Generator], np.ndarray]
"""From a pool, the p values of so many studies of so many people.

A pool has shape (people, 2, groups): true values, in rising order, and their estimates.
"""

_STUDIES = 10_000
_POOLS = 40


def _two_sided(t: np.ndarray, df: np.ndarray | int) -> np.ndarray:
    """p values. The tests of `scipy.stats` would take nearly three times as long here."""
    return 2 * stdtr(df, -np.abs(t))


def difference(pool: np.ndarray, studies: int, people: int, rng: np.random.Generator) -> np.ndarray:
    """Welch's test between groups of `people` each.

    The pool's own mean error in a group is luck that every study drawn from it would share, so it
    is removed. Error here is what is left about a cubic of the true value, which keeps any bias.
    """
    true, estimate = pool[:, 0].T, pool[:, 1].T
    powers = np.vander(((true - true.mean()) / true.std()).ravel(), 4)
    residual = estimate - (powers @ np.linalg.lstsq(powers, estimate.ravel())[0]).reshape(2, -1)
    centred = estimate - residual.mean(axis=1, keepdims=True)
    groups = np.array([rng.choice(group, (studies, people)) for group in centred])
    errors = groups.var(axis=2, ddof=1) / people
    total = errors.sum(axis=0)
    t = np.diff(groups.mean(axis=2), axis=0)[0] / np.sqrt(total)
    return _two_sided(t, (people - 1) * total**2 / (errors**2).sum(axis=0))


def slope_test(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """p of the slope in each row of (studies, people), as `groups` tests it (CR2, here HC2)."""
    people = x.shape[1]
    x, y = (values - values.mean(axis=1, keepdims=True) for values in (x, y))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    slope, leverage = np.vecdot(x, y), 1 / people + x**2
    weights = x**2 / (1 - leverage)
    variance = np.vecdot(weights, (y - slope[:, None] * x) ** 2)
    # The sum of wⱼwₖ(I - H)ⱼₖ², where the hat matrix H is 1/n + xx'.
    wobble = np.vecdot(weights**2, 1 - 2 * leverage) + (weights.sum(axis=1) / people) ** 2
    wobble += 2 * np.vecdot(weights, x) ** 2 / people + np.vecdot(weights, x**2) ** 2
    return _two_sided(slope / np.sqrt(variance), 1 / wobble)


def association(strength: float) -> StudyTest:
    """The test of a slope on a score that correlates by `strength` with the true parameter."""

    def study(pool: np.ndarray, studies: int, people: int, rng: np.random.Generator) -> np.ndarray:
        true, estimate = np.moveaxis(rng.choice(pool[..., 0], (studies, people)), -1, 0)
        score = strength * true / pool[:, 0].std()
        score += np.sqrt(1 - strength**2) * rng.standard_normal(true.shape)
        return slope_test(score, estimate)

    return study


def chance(
    study: StudyTest, pool: np.ndarray, people: int, alpha: float, rng: np.random.Generator
) -> tuple[float, float]:
    """The share of studies with p < `alpha`, and its Monte Carlo standard error.

    Most of that error comes from the pool being a sample, so the pool is itself resampled,
    within runs of about ten people since its true values were not left to chance.
    """

    def share(drawn: np.ndarray, batches: int) -> float:
        with np.errstate(all="ignore"):
            return float(np.mean([study(drawn, size, people, rng) < alpha for _ in range(batches)]))

    size = _STUDIES // 20
    power = share(pool, 20)
    strata = np.array_split(pool, max(len(pool) // 10, 1))
    pools = (np.concatenate([rng.choice(s, len(s)) for s in strata]) for _ in range(_POOLS))
    others = np.array([share(drawn, 1) for drawn in pools])
    from_pool = max(others.var(ddof=1) - (others * (1 - others)).mean() / size, 0)
    return power, float(np.sqrt(from_pool + power * (1 - power) / _STUDIES))
