"""Tests whose unit is the person. Frames follow each other too closely to count as observations."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

PERMUTATIONS = 9999


@dataclass(frozen=True)
class Test:
    """An estimate with its 95% interval, where there is one, and the test of its being 0."""

    statistic: float
    p: float
    df: float = np.nan
    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan


def _student(estimate: float, error: float, df: float) -> Test:
    reach, t = stats.t.ppf(0.975, df) * error, estimate / error
    return Test(t, 2 * stats.t.sf(abs(t), df), df, estimate, estimate - reach, estimate + reach)


def nonzero(values: np.ndarray) -> Test | None:
    """Student's t test of the mean. Here and below, None means that the data allow no test."""
    if len(values) < 2 or np.ptp(values) == 0:
        return None
    return _student(values.mean(), stats.sem(values), len(values) - 1)


def means(values: np.ndarray, group: np.ndarray) -> Test | None:
    """Welch's t test of the second group less the first; for more groups, Welch's (1951) F."""
    parts = [values[group == each] for each in np.unique(group)]
    k, n = len(parts), np.array([len(part) for part in parts])
    if k < 2 or n.min() < 2 or any(np.ptp(part) == 0 for part in parts):
        return None
    mean = np.array([part.mean() for part in parts])
    variance = np.array([part.var(ddof=1) for part in parts]) / n
    share = (1 / variance) / (1 / variance).sum()
    spread = ((1 - share) ** 2 / (n - 1)).sum()
    df = (k * k - 1) / (3 * spread)
    if k == 2:
        return _student(mean[1] - mean[0], np.sqrt(variance.sum()), df)
    between = ((mean - share @ mean) ** 2 / variance).sum() / (k - 1)
    f = between / (1 + 2 * (k - 2) * spread / (k * k - 1))
    return Test(f, stats.f.sf(f, k - 1, df), df)


def distributions(frames: list[np.ndarray], group: np.ndarray) -> Test | None:
    """Whether groups differ in the distribution of evidence, by permuting people.

    At each of 99 values x, spread as everyone's evidence is, a person has arcsin √F(x), where F
    is their distribution function. The statistic is the largest share, over x, of the variance
    between people that the groups explain. A difference in a tail thus counts like any other.
    """
    _, group, n = np.unique(group, return_inverse=True, return_counts=True)
    if len(n) < 2 or n.min() < 2:
        return None
    levels = np.arange(1, 100) / 100
    finer = np.arange(0.0005, 1, 0.001)
    grid = np.quantile([np.quantile(own, finer) for own in frames], levels)
    curves = np.array([np.searchsorted(np.sort(own), grid, "right") / len(own) for own in frames])
    curves = np.arcsin(np.sqrt(curves[:, np.ptp(curves, axis=0) > 0]))
    if not curves.size:
        return None
    curves -= curves.mean(axis=0)
    shuffled = np.random.default_rng(0).permuted(np.tile(group, (PERMUTATIONS, 1)), axis=1)
    labels = np.vstack([group, shuffled])
    between = sum(((labels == g) @ curves) ** 2 / size for g, size in enumerate(n))
    explained = np.asarray((between / (curves**2).sum(axis=0)).max(axis=1))
    return Test(explained[0], np.mean(explained >= explained[0] * (1 - 1e-9)))


def correlation(x: np.ndarray, y: np.ndarray, group: np.ndarray) -> Test | None:
    """Pearson's r after taking out each group's means, with Fisher's interval."""
    _, group, n = np.unique(group, return_inverse=True, return_counts=True)
    x, y = (each - (np.bincount(group, each) / n)[group] for each in (x, y))
    df = len(x) - len(n) - 1
    if df < 2 or min(np.ptp(x), np.ptp(y)) < 1e-12:
        return None
    r = float(np.clip(np.corrcoef(x, y)[0, 1], -1 + 1e-12, 1 - 1e-12))
    t = r * np.sqrt(df / (1 - r * r))
    lower, upper = np.tanh(
        np.arctanh(r) + np.array([-1, 1]) * stats.norm.ppf(0.975) / (df - 1) ** 0.5
    )
    return Test(t, 2 * stats.t.sf(abs(t), df), df, r, lower, upper)
