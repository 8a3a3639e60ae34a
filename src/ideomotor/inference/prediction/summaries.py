"""A statistic of the data and of each simulation at once, with its standard error."""

from typing import NamedTuple

import numpy as np

from ideomotor.model import Statistic

FEWEST = 5
"""Trials that a statistic needs."""
_FEWEST_BEYOND = 2
"""Trials that the data must have on each side of a quantile."""


class Summary(NamedTuple):
    """Each of shape (runs, points). The `value` is NaN where the `count` of trials is too small."""

    value: np.ndarray
    error: np.ndarray
    count: np.ndarray

    def minus(self, other: Summary) -> Summary:
        """The contrast of two sets of trials."""
        error, count = np.hypot(self.error, other.error), np.minimum(self.count, other.count)
        return Summary(self.value - other.value, error, count)


def summarise(statistic: Statistic, values: np.ndarray) -> Summary:
    """From `values` (runs, points, trials), in which NaN does not count. Run 0 is the data.

    Errors treat trials as independent. That of an SD s is √(Var(d²)/n)/2s for deviations d, and
    that of the quantile q is half the distance between the quantiles q ± √(q(1 − q)/n).
    """
    known = ~np.isnan(values)
    count = known.sum(axis=-1)
    enough, size = count >= FEWEST, np.maximum(count, 2)
    if statistic.quantiles:
        shares, ordered = np.array(statistic.quantiles), np.sort(values[:, 0], axis=-1)
        step = np.sqrt(shares * (1 - shares) / size)
        places = (shares + np.array([0, -1, 1])[:, None, None] * step).clip(0, 1) * (size - 1)
        runs, last = np.arange(len(values))[:, None], values.shape[-1] - 1
        below, above = (ordered[runs, end(places).astype(int).clip(max=last)] for end in _ROUNDINGS)
        value, low, high = below + places % 1 * (above - below)
        error = (high - low) / 2
        enough = enough & (count[0] * np.minimum(shares, 1 - shares) >= _FEWEST_BEYOND - 1e-9)
    else:
        value = np.where(known, values, 0).sum(axis=-1) / size
        squares = np.where(known, values - value[..., None], 0) ** 2
        variance = squares.sum(axis=-1) / (size - 1)
        error = np.sqrt(variance / size)
        if statistic.spread:
            scatter = np.maximum((squares**2).sum(axis=-1) / size - variance**2, variance**2 / 2)
            value = np.sqrt(variance)
            error = np.sqrt(scatter / size) / np.maximum(2 * value, 1e-300)
    return Summary(np.where(enough, value, np.nan), error, np.broadcast_to(count, value.shape))


_ROUNDINGS = (np.floor, np.ceil)
