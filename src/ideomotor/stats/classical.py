"""Classical tests whose unit is the person. None means that the data allow no test.

SciPy is imported only where it is used: `scipy.stats` would add half a second to every command.
`report.common` puts p values into words.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Test:
    """An estimate with its 95% interval, where there is one, and the test of its being 0."""

    statistic: float
    p: float
    df: float = np.nan
    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan


def mean_interval(values: pd.Series) -> tuple[float, float]:
    """The 95% t interval of the mean, without missing values; NaN for fewer than three."""
    from scipy.special import stdtrit

    values = values.dropna()
    half = stdtrit(len(values) - 1, 0.975) * values.sem() if len(values) > 2 else np.nan
    return values.mean() - half, values.mean() + half


def nonzero(values: np.ndarray) -> Test | None:
    """Student's t test of the mean."""
    from scipy.stats import ttest_1samp

    if len(values) < 2 or np.ptp(values) == 0:
        return None
    test = ttest_1samp(values, 0)
    return Test(test.statistic, test.pvalue, test.df, values.mean(), *test.confidence_interval())


def means(values: np.ndarray, group: np.ndarray) -> Test | None:
    """Welch's t test of the second group less the first; for more groups, Welch's (1951) F."""
    from scipy.stats import f_oneway, ttest_ind

    samples = [values[group == label] for label in np.unique(group)]
    if len(samples) < 2 or any(np.ptp(sample) == 0 for sample in samples):
        return None
    if len(samples) == 2:
        test = ttest_ind(samples[1], samples[0], equal_var=False)
        difference = samples[1].mean() - samples[0].mean()
        return Test(test.statistic, test.pvalue, test.df, difference, *test.confidence_interval())
    # SciPy does not return the degrees of freedom of the error.
    sizes = np.array([len(sample) for sample in samples])
    weights = sizes / np.array([sample.var(ddof=1) for sample in samples])
    df = (len(samples) ** 2 - 1) / (3 * ((1 - weights / weights.sum()) ** 2 / (sizes - 1)).sum())
    test = f_oneway(*samples, equal_var=False)
    return Test(test.statistic, test.pvalue, df)


def correlation(x: np.ndarray, y: np.ndarray, group: np.ndarray) -> Test | None:
    """Pearson's r after taking out each group's means, with Fisher's interval."""
    from scipy.special import ndtri, stdtr

    _, group, sizes = np.unique(group, return_inverse=True, return_counts=True)
    x, y = (values - (np.bincount(group, values) / sizes)[group] for values in (x, y))
    df = len(x) - len(sizes) - 1
    if df < 2 or min(np.ptp(x), np.ptp(y)) < 1e-12:
        return None
    r = float(np.clip(np.corrcoef(x, y)[0, 1], -1 + 1e-12, 1 - 1e-12))
    t = r * np.sqrt(df / (1 - r * r))
    lower, upper = np.tanh(np.arctanh(r) + ndtri([0.025, 0.975]) / np.sqrt(df - 1))
    return Test(t, 2 * stdtr(df, -abs(t)), df, r, lower, upper)


def repeated_measures(trials: pd.DataFrame, measure: str, factors: Sequence[str]) -> pd.DataFrame:
    """A row per effect of the within-person `factors` on each person's mean `measure`.

    People who lack a cell are left out. `eta_squared` is the generalised one, and `p_corrected`
    allows for a lack of sphericity (Greenhouse–Geisser).
    """
    from scipy.special import fdtrc

    means = trials.groupby(["subject", *factors])[measure].mean()
    sizes = [len(level) for level in means.index.levels]
    cells = means.reindex(pd.MultiIndex.from_product(means.index.levels)).to_numpy(float)
    cells = cells.reshape(sizes[0], -1) if len(cells) else np.empty((0, 0))
    cells = cells[~np.isnan(cells).any(axis=1)]
    if len(cells) < 2 or min(sizes[1:]) < 2 or not np.ptp(cells):
        return pd.DataFrame()
    people, between, rows = len(cells), 0.0, []
    for varied in itertools.product([False, True], repeat=len(factors)):
        # Orthonormal contrasts for the factors in this effect, and the mean over the others.
        bases = [np.linalg.qr(np.ones((size, 1)), "complete").Q for size in sizes[1:]]
        parts = [b[:, 1:] if used else b[:, :1] for b, used in zip(bases, varied, strict=True)]
        scores = cells @ reduce(np.kron, parts)
        residuals = scores - scores.mean(axis=0)
        scatter, df = residuals.T @ residuals, scores.shape[1]
        effect, error = people * (scores.mean(axis=0) ** 2).sum(), np.trace(scatter)
        between += error
        if any(varied) and error > 0:
            ratio, sphericity = effect / error * (people - 1), error**2 / df / (scatter**2).sum()
            rows.append(
                {
                    "measure": measure,
                    "effect": " × ".join(itertools.compress(factors, varied)),
                    "df": df,
                    "df_error": df * (people - 1),
                    "F": ratio,
                    "p": fdtrc(df, df * (people - 1), ratio),
                    "p_corrected": fdtrc(sphericity * df, sphericity * df * (people - 1), ratio),
                    "eta_squared": effect,
                }
            )
    for row in rows:
        row["eta_squared"] /= row["eta_squared"] + between
    return pd.DataFrame(rows)


def holm(p: np.ndarray) -> np.ndarray:
    """p values adjusted so that the chance of any false alarm among them is held (Holm 1979)."""
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
