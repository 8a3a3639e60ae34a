"""Finding saccades in gaze, and each one's amplitude, duration, peak velocity and skew.

Peaks of speed are sought above a threshold that follows the recording's noise, as Engbert and
Kliegl (2003) proposed. Each saccade then runs for as long as the eye keeps going the way that it
went at the peak, which leaves out the wobble that follows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import ndimage

from ideomotor.model import included
from ideomotor.tables import EXCLUDED, TRIAL, make_room

EDGE_SPEED = 20.0
"""Degrees a second, above any pursuit, at which a saccade begins and ends."""
LEAST_PEAK = 30.0
GREATEST_PEAK = 1200.0
NOISE_FACTOR = 6.0
FASTEST_PURSUIT = 40.0
WOBBLE = 0.04
"""Seconds after a saccade within which a slower movement is its oscillation."""
LID = 0.012
"""A movement that follows or precedes a blink with a shorter pause than this is the lid's."""
BRIDGED = 0.005
"""A loss of one sample, or of no more seconds than this, is interpolated."""

SLOWEST_RATE = 200
"""Samples a second below which the usual filter blurs a saccade's peak and duration."""

GROUPS = ("subject", "session", "block", "condition")
COLUMNS = (
    *("onset", "duration", "amplitude", "peak_velocity", "skew", "angle"),
    *("settled_amplitude", "start_x", "start_y", "landing_x", "landing_y"),
)


@dataclass(frozen=True)
class Trace:
    """Evenly spaced gaze (samples, 2), NaN where lost. `rows` are its trial's in the table."""

    rows: slice
    start: float
    step: float
    gaze: np.ndarray

    @property
    def time(self) -> np.ndarray:
        """Each sample's time."""
        return self.start + self.step * np.arange(len(self.gaze))

    def samples(self, seconds: float) -> int:
        """The nearest whole number of samples, and at least one."""
        return max(1, round(seconds / self.step))

    def blurs(self, window: int) -> bool:
        """Whether samples are so sparse that the filter spans more than a small saccade."""
        return self.step > 1.02 / SLOWEST_RATE and (window - 1) * self.step > 0.0205


@cache
def filter_weights(window: int) -> np.ndarray:
    """The slope per sample of a least-squares parabola, which is also the straight line's."""
    offsets = np.arange(window) - window // 2
    return offsets / (offsets @ offsets)


def velocity(trace: Trace, window: int) -> np.ndarray:
    """The Savitzky-Golay velocity, (samples, 2)."""
    weights = filter_weights(window) / trace.step
    return ndimage.correlate1d(trace.gaze, weights, axis=0, mode="nearest")


def trial_spans(table: pd.DataFrame) -> list[slice]:
    """Each trial's rows."""
    edges = np.flatnonzero(np.diff(table[TRIAL], prepend=-1, append=-1))
    return [slice(*pair) for pair in pairwise(edges)]


def clock(table: pd.DataFrame) -> np.ndarray:
    """Each row's time, with no gaps, so that a trial's rows can be searched by it."""
    return table["time"].groupby(table[TRIAL]).ffill().fillna(-np.inf).to_numpy()


def traces(table: pd.DataFrame) -> Iterator[Trace]:
    """Each unbroken stretch of recording."""
    time, gaze = table["time"].to_numpy(), table.reindex(columns=["x", "y"]).to_numpy(copy=True)
    for span in trial_spans(table):
        trial = gaze[span]
        if np.isnan(trial[:, 1]).all():
            trial[:, 1] = 0.0
        yield from _stretches(span, time[span], trial)


def _stretches(rows: slice, time: np.ndarray, gaze: np.ndarray) -> Iterator[Trace]:
    time, gaze = time[known := np.isfinite(time)], gaze[known]
    ticks, first, repeats = np.unique(time, return_index=True, return_counts=True)
    if len(ticks) < 5:
        return
    step = np.median(np.diff(ticks))
    copied = np.array_equal(gaze, gaze[first].repeat(repeats, axis=0), equal_nan=True)
    if np.median(repeats) > 1 and not copied:  # The clock ticks more slowly than the camera.
        order = np.arange(len(time)) - first.repeat(repeats)
        time = time + step * order / repeats.repeat(repeats)
        step /= np.median(repeats)
    else:
        time, gaze = ticks, gaze[first]
    breaks = np.flatnonzero(np.diff(time) > max(2.5 * step, BRIDGED + step)) + 1
    for stamps, stretch in zip(np.split(time, breaks), np.split(gaze, breaks), strict=True):
        if len(stamps) < 5:
            continue
        even, spacing = np.linspace(stamps[0], stamps[-1], len(stamps), retstep=True)
        stretch = _bridged(stretch, max(1, int(BRIDGED / spacing)))
        # Stamps that only jitter about a steady rate are the clock's error, not the camera's.
        if np.abs(stamps - even).max() > 0.49 * spacing or np.diff(stamps).max() > 1.6 * spacing:
            length = round((stamps[-1] - stamps[0]) / step) + 1
            even, spacing = np.linspace(stamps[0], stamps[-1], max(length, 2), retstep=True)
            stretch = np.column_stack([np.interp(even, stamps, axis) for axis in stretch.T])
        yield Trace(rows, stamps[0], float(spacing), stretch)


def runs(mask: np.ndarray) -> np.ndarray:
    """The start and stop of each run of true values, (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _bridged(gaze: np.ndarray, longest: int) -> np.ndarray:
    gaze = gaze.copy()
    for start, stop in runs(np.isnan(gaze).any(axis=1)):
        if start > 0 and stop < len(gaze) and stop - start <= longest:
            gaze[start - 1 : stop + 1] = np.linspace(gaze[start - 1], gaze[stop], stop - start + 2)
    return gaze


def _blinks(trace: Trace, lost: np.ndarray, fast: np.ndarray) -> np.ndarray:
    """The lost samples, and the movements that adjoin them."""
    if not lost.any():
        return lost
    joined = ndimage.maximum_filter1d(lost | fast, trace.samples(LID) | 1)
    labels, _ = ndimage.label(joined)
    return np.isin(labels, labels[lost])


def find(trace: Trace, window: int) -> list[tuple[float, ...]]:
    """A row of `COLUMNS` for each saccade, in order."""
    measured = velocity(trace, window)
    # Five samples of a fast camera span too little time to tell movement from noise.
    smooth = velocity(trace, max(window, trace.samples(0.008) | 1))
    lost = np.isnan(smooth).any(axis=1)
    if lost.all():
        return []
    smooth[lost] = 0.0
    span = trace.samples(0.5) | 1
    medians = [ndimage.median_filter(axis, span, mode="constant") for axis in smooth.T]
    pursuit = np.clip(np.column_stack(medians), -FASTEST_PURSUIT, FASTEST_PURSUIT)
    smooth -= pursuit
    # The lower quartile of a Gaussian's size is 0.319 SD, and saccades barely move it.
    noise = np.quantile(np.abs(smooth[~lost]), 0.25, axis=0) / 0.319
    fast = np.hypot(*(smooth / np.maximum(NOISE_FACTOR * noise, LEAST_PEAK)).T) > 1
    blinks = _blinks(trace, lost, fast)
    speed = np.pad(np.hypot(*smooth.T), 1)
    peaks = np.flatnonzero(fast & ~blinks & (speed[1:-1] >= np.maximum(speed[:-2], speed[2:])))
    taken, rows, reach = np.zeros(len(fast), dtype=bool), [], trace.samples(1.0)
    for peak in peaks[np.argsort(-speed[peaks + 1], kind="stable")]:
        if taken[peak]:
            continue
        low = max(peak - reach, 0)
        near = slice(low, peak + reach)
        along = (measured[near] - pursuit[near]) @ (smooth[peak] / speed[peak + 1]) - EDGE_SPEED
        above = runs(along > 0)
        for start, stop in above[(above[:, 0] <= peak - low) & (peak - low < above[:, 1])]:
            run = slice(low + start, low + stop)
            if not taken[run].any() and _is_saccade(trace, measured, run):
                before = _beyond(along, start, start - 1)
                after = _beyond(along, stop - 1, stop)
                rows.append(_describe(trace, measured, pursuit[peak], run, before, after))
            taken[run.start : run.stop + trace.samples(WOBBLE)] = True
    return sorted(rows)


def _beyond(excess: np.ndarray, inside: int, outside: int) -> float:
    """How far past the sample `inside` the threshold is crossed, in samples."""
    if not 0 <= outside < len(excess) or np.isnan(excess[outside]):
        return 0.0
    return excess[inside] / (excess[inside] - excess[outside])


def _is_saccade(trace: Trace, velocities: np.ndarray, run: slice) -> bool:
    """Whether a movement is recorded whole, is humanly possible, and takes the eye somewhere."""
    gaze, peak = trace.gaze, np.hypot(*velocities[run].T).max()
    first, last = max(run.start - 1, 0), min(run.stop, len(gaze) - 1)
    cut = run.stop == len(gaze) or (
        run.start == 0 and np.hypot(*(gaze[1] - gaze[0])) / trace.step > peak / 2
    )
    if cut or np.isnan(velocities[[first, last]]).any():
        return False
    rest = trace.samples(0.02)
    before, after = gaze[max(first - rest, 0) : first + 1], gaze[last : last + rest + 1]
    moved = gaze[last] - gaze[first]
    stayed = (np.nanmean(after, axis=0) - np.nanmean(before, axis=0)) @ moved > moved @ moved / 3
    seconds = (run.stop - run.start) * trace.step
    return bool(stayed and peak < GREATEST_PEAK and seconds > 0.0055)


def _describe(
    trace: Trace,
    velocities: np.ndarray,
    pursuit: np.ndarray,
    run: slice,
    before: float,
    after: float,
) -> tuple[float, ...]:
    start, end = trace.gaze[max(run.start - 1, 0)], trace.gaze[run.stop]
    speed = np.hypot(*velocities[run].T)
    top = float(speed.argmax())
    if 0 < (at := int(top)) < len(speed) - 1:  # The vertex of a parabola through three samples.
        rise, fall = speed[at] - speed[at - 1], speed[at] - speed[at + 1]
        top += (rise - fall) / (rise + fall) / 2
    length = before + len(speed) - 1 + after
    across, up = end - start
    # Where the eye settles once it has stopped wobbling, less any pursuit since.
    later = trace.gaze[run.stop : run.stop + trace.samples(1.25 * WOBBLE) + 1]
    later = later - trace.step * np.arange(len(later))[:, None] * pursuit
    later = later[~np.isnan(later).any(axis=1)]
    landing = np.median(later[len(later) // 2 :], axis=0)
    return (
        trace.start + trace.step * (run.start - before),
        trace.step * length,
        np.hypot(across, up),
        speed.max(),
        (before + top) / length,
        np.degrees(np.arctan2(up, across)) % 360,
        np.hypot(*(landing - start)),
        *start,
        *landing,
    )


def detect(table: pd.DataFrame, window: int) -> tuple[pd.DataFrame, list[Trace]]:
    """A row per saccade, and the trace that each lies in.

    Beside `COLUMNS`, a row has the table's other columns as they stood at the saccade's end, which
    is also its index, and the reason why any of its samples is excluded.
    """
    detected = [(trace, row) for trace in traces(table) for row in find(trace, window)]
    time, kept, ends, blamed = clock(table), included(table), [], []
    for trace, (onset, duration, *_) in detected:
        span = np.searchsorted(time[trace.rows], [onset, onset + duration]) + trace.rows.start
        first, last = np.minimum(span, trace.rows.stop - 1)
        ends.append(last)
        blamed.append(first + kept[first : last + 1].argmin())
    others = table.drop(columns=["time", "x", "y", EXCLUDED], errors="ignore")
    others = others.iloc[ends].set_axis(ends)
    others = make_room(others, COLUMNS)
    keys = [name for name in (*GROUPS, "trial") if name in others]
    frame = pd.DataFrame([row for _, row in detected], ends, list(COLUMNS), dtype=float)
    frame = pd.concat([others[keys], frame, others.drop(columns=keys)], axis=1)
    frame[EXCLUDED] = table[EXCLUDED].to_numpy()[blamed] if EXCLUDED in table else ""
    return frame, [trace for trace, _ in detected]
