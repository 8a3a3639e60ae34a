"""Seconds or milliseconds: told apart by size, and refused where size cannot tell."""

import numpy as np
import pandas as pd

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6}
WORDS = {1.0: "seconds", 1e3: "milliseconds", 1e6: "microseconds"}

# The typical values that can only be seconds, and those that can only be milliseconds.
_CLEAR = {
    "duration": ((0.02, 15.0), (100.0, 60_000.0)),
    "clock": ((1e-4, 0.21), (0.45, 400.0)),
}
_ENOUGH = 5


def sizes(values: pd.Series, kind: str) -> pd.Series:
    """What shows the unit: positive durations, or a clock's positive steps. NaN elsewhere."""
    sized = values.diff() if kind == "clock" else values
    return sized.where(sized > 0)


def _judge(typical: np.ndarray, kind: str) -> np.ndarray:
    clear = [(low <= typical) & (typical <= high) for low, high in _CLEAR[kind]]
    return np.select(clear, [1.0, 1e3], np.nan)


def per_second(sized: pd.Series, kind: str, sheet: np.ndarray, person: np.ndarray) -> np.ndarray:
    """How many of each row's units make a second; NaN where that is unclear.

    Files, and people within a file, may have been recorded differently. So the median of a
    person's values decides; or, where they are few or unclear, the file's; or else the study's.
    """
    if sized.isna().all():
        return np.ones(len(sized))
    scale = np.full(len(sized), _judge(np.array(sized.median()), kind))
    for group, fewest in ((sheet, 1), (person, _ENOUGH)):
        if group.max() > 0:
            summary = sized.groupby(group).agg(["median", "count"]).reindex(range(group.max() + 1))
            judged = _judge(summary["median"].where(summary["count"] >= fewest).to_numpy(), kind)
            scale = np.where(np.isnan(judged[group]), scale, judged[group])
    return scale


def strays(values: pd.Series, scale: np.ndarray) -> np.ndarray:
    """Durations that look like seconds among milliseconds, or the reverse.

    1.234 among whole milliseconds is a thousands separator or another unit, and so is 543 among
    seconds unless it is a rare pause or a code for a timeout.
    """
    numbers = values.to_numpy()
    fraction = (numbers > 0) & (numbers != np.rint(numbers))
    small = (scale == 1e3) & (numbers > 0) & (numbers < 15)
    if (small & fraction).any() and not (fraction & (scale == 1e3) & ~small).any():
        return small & fraction
    large = (scale == 1) & (numbers >= 100)
    for odd in (small, large):
        if odd.mean() > 0.05 and len(np.unique(numbers[odd])) >= 10:
            return odd
    return np.zeros(len(numbers), dtype=bool)
