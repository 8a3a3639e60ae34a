"""How the cursor's steps follow the target's (Bonnen et al. 2015)."""

import numpy as np
import pandas as pd

from ideomotor.tables import frames

SERIES = ("target", "cursor")
LONGEST_LAG = 1.0


def correlogram(grid: frames.Frames, rows: np.ndarray) -> pd.Series:
    """The correlation of the cursor's steps with the target's in these trials, by lag (s)."""
    counts = (grid.seen[:, 1:] & grid.seen[:, :-1])[rows]
    target, cursor = (np.diff(grid.values[name][rows]) * counts for name in SERIES)
    lags = np.arange(min(round(LONGEST_LAG / grid.clock.step), counts.shape[1] - 1) + 1)
    size = 2 * counts.shape[1]  # Room for any lag, since the transform wraps round.
    spectrum = (np.fft.rfft(target, size).conj() * np.fft.rfft(cursor, size)).sum(axis=0)
    scale = np.sqrt((target**2).sum() * (cursor**2).sum())
    return pd.Series(np.fft.irfft(spectrum, size)[lags] / (scale or 1.0), lags * grid.clock.step)


def rise(curve: pd.Series) -> float:
    """The lag from which a correlogram stays above half of its peak, until that peak."""
    rising = curve.loc[: curve.idxmax()]
    return float(rising.index[(rising[::-1] > curve.max() / 2).cummin()[::-1].argmax()])
