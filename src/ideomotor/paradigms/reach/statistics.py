"""The paper's tests: the Weber fraction from errors, and repeated-measures analyses of variance."""

import itertools
import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd

_WEBER_RANGE = (0.01, 3.0)


def error_rate(ratio: np.ndarray, weber: float) -> np.ndarray:
    """Equation 1: ½ erfc(|n₁ − n₂| / (ω √2 √(n₁² + n₂²))), which depends only on n₁/n₂."""
    distance = (1 - ratio) / np.hypot(1, ratio) / (weber * math.sqrt(2))
    return np.array([math.erfc(each) / 2 for each in distance])


def fit_weber(ratio: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """The least-squares ω for the error rate at each ratio, and R².

    Both are NaN where the errors do not bound ω: there are none, or no fewer than chance.
    """
    from scipy.optimize import minimize_scalar

    def misfit(weber: float) -> float:
        return float(((error_rate(ratio, weber) - errors) ** 2).sum())

    tried = np.geomspace(*_WEBER_RANGE, 60)
    best = int(np.argmin([misfit(each) for each in tried]))
    if not errors.any() or best in (0, len(tried) - 1):
        return math.nan, math.nan
    found = minimize_scalar(misfit, bounds=tried[[best - 1, best + 1]], options={"xatol": 1e-8})
    total = float(((errors - errors.mean()) ** 2).sum())
    return float(found.x), 1 - found.fun / total if total else math.nan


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
        parts = [b[:, 1:] if own else b[:, :1] for b, own in zip(bases, varied, strict=True)]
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
