"""How well repeated measurements of the same people agree (McGraw & Wong 1996)."""

import numpy as np
from scipy.special import fdtri


def intraclass(scores: np.ndarray) -> dict[str, float]:
    """Intraclass correlations of one measurement, from `scores` of shape (people, occasions).

    `icc` is ICC(A,1), absolute agreement, which a shift between occasions lowers; `lower` and
    `upper` bound its 95% interval. `consistency` is ICC(C,1), which ignores such a shift.
    """
    people, occasions = scores.shape
    centred = scores - scores.mean()
    rows, columns = centred.mean(axis=1, keepdims=True), centred.mean(axis=0)
    between = occasions * (rows**2).sum() / (people - 1)
    shift = people * (columns**2).sum() / (occasions - 1)
    error_df = (people - 1) * (occasions - 1)
    error = ((centred - rows - columns) ** 2).sum() / error_df
    noise = (occasions * shift + (error_df - 1) * error) / people
    with np.errstate(all="ignore"):
        icc = (between - error) / (between + noise)
        # Satterthwaite's degrees of freedom for the mixture of shift and error.
        weight = occasions * icc / (people * (1 - icc))
        first, second = weight * shift, (1 + weight * (people - 1)) * error
        df = (first + second) ** 2 / (first**2 / (occasions - 1) + second**2 / error_df)
        low, high = between / fdtri(people - 1, df, 0.975), between * fdtri(df, people - 1, 0.975)
        return {
            "icc": icc,
            "lower": (low - error) / (low + noise),
            "upper": (high - error) / (high + noise),
            "consistency": (between - error) / (between + (occasions - 1) * error),
        }


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's r; NaN for fewer than three pairs, or where either does not vary."""
    if len(first) < 3 or not (np.ptp(first) > 0 and np.ptp(second) > 0):
        return np.nan
    return float(np.corrcoef(first, second)[0, 1])
