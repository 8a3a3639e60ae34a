"""Mean velocity profiles by amplitude, and the same summary of a model's saccade.

Each saccade is projected on its own direction, aligned where it is half done, and scaled to its
bin's mean displacement. A profile ends where the eye turns back, since the wobble that follows is
no part of the saccade. Sampling and filtering are linear, so one matrix per bin does to a model's
positions just what the camera and the filter did to the eye's.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import included, level_names
from ideomotor.paradigms.eye.saccades import Trace, detect, filter_weights
from ideomotor.tables import EXCLUDED

POINTS = 25
"""Times at which a profile is scored."""
FEWEST = 4
"""Saccades that a bin needs."""
MODEL_ERROR = 0.02
"""The SD, as a share of the peak, by which any model is allowed to miss a true profile."""
TIMING_ERROR = 0.03
"""The same for its duration, which differs by about so much between nearby optima."""
WOBBLE = 0.05
"""The backward velocity, as a share of the peak, at which a profile counts as turning back."""

_SPAN = np.linspace(-1, 1, POINTS)
_CORRELATION = np.exp(-np.abs(_SPAN[:, None] - _SPAN) / 0.2)
_GRID = 161


@dataclass(frozen=True)
class Bin:
    """The saccades of one range of amplitudes, the `index`th, at one `level` of the split.

    `observed` is their mean velocity at `times` from the midpoint, and `covariance` its error's.
    `operator` maps positions at the times `grid` to those velocities, then to the displacement.
    """

    index: int
    level: str
    count: int
    amplitude: float
    duration: float
    times: np.ndarray
    observed: np.ndarray
    covariance: np.ndarray
    grid: np.ndarray
    operator: np.ndarray

    def summarise(self, positions: np.ndarray, step: np.ndarray | float) -> np.ndarray:
        """The profiles (n, POINTS) of saccades (n, samples) that have `step` seconds a sample."""
        step = np.reshape(step, (-1, 1))
        middle = midpoints(positions, self.times[[0, -1]] / step)
        seen = _at(positions, middle + self.grid / step) @ self.operator.T
        return self.amplitude * seen[:, :-1] / seen[:, -1:]


def _at(positions: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each row at its own fractional `places`; beyond either end it stands still."""
    rows, length = positions.shape
    places = np.clip(places, 0, length - 1 - 1e-9)
    whole = places.astype(int)
    flat, index = positions.ravel(), whole + length * np.arange(rows)[:, None]
    return flat[index] + (places - whole) * (flat[index + 1] - flat[index])


def midpoints(positions: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The place (n, 1) where each row is halfway between its values at the offsets `reach`."""
    ends = positions[:, [0, -1]]
    for _ in range(3):
        level = ends.mean(axis=1, keepdims=True)
        below = np.maximum((positions > level).argmax(axis=1, keepdims=True) - 1, 0)
        low, high = (np.take_along_axis(positions, below + side, axis=1) for side in (0, 1))
        middle = below + np.clip((level - low) / np.maximum(high - low, 1e-300), 0, 1)
        ends = _at(positions, middle + reach)
    return middle


def bin_names(edges: tuple[float, ...]) -> list[str]:
    """Each range of amplitudes in words."""
    return [f"{low:g} to {high:g}°" for low, high in pairwise(edges)]


def summarise(
    table: pd.DataFrame, edges: tuple[float, ...], window: int, split: str
) -> tuple[pd.DataFrame, list[Bin]]:
    """One person's saccades, each with its `amplitude_bin` or why it is left out, and the bins."""
    saccades, traces = detect(table, window)
    saccades = saccades.reset_index(drop=True)
    index = np.searchsorted(edges, saccades["amplitude"], side="right") - 1
    reasons = saccades[EXCLUDED].to_numpy(dtype=object, copy=True)

    def exclude(which: np.ndarray, reason: str) -> None:
        reasons[which[reasons[which] == ""]] = reason

    exclude(np.flatnonzero(index < 0), f"smaller than {edges[0]:g}°")
    exclude(np.flatnonzero(index >= len(edges) - 1), f"larger than {edges[-1]:g}°")
    # As when two coders' files of one recording are pooled.
    copies = saccades[included(saccades)].duplicated(["onset", "amplitude", "peak_velocity"])
    exclude(copies.index[copies].to_numpy(), "a copy of another saccade")
    levels = level_names(saccades[split]) if split in saccades else np.full(len(index), "")
    keys = pd.DataFrame({"level": levels, "index": index})[reasons == ""]
    bins = []
    for (level, number), group in keys.groupby(["level", "index"]):
        rows = group.index.to_numpy()
        seen_at = partial(_views, [traces[row] for row in rows], saccades.iloc[rows], window=window)
        duration = float(saccades["duration"].iloc[rows].median())
        views = seen_at((0.7 * duration + 0.002) * _SPAN)
        if (end := _turning(views)) < views.times[-1]:
            views = seen_at(np.linspace(views.times[0], end, POINTS))
        exclude(rows[~views.usable], "too near a blink, another movement or the recording's end")
        if len(views.values) < FEWEST:
            exclude(rows, f"fewer than {FEWEST} saccades of this size")
        else:
            bins.append(_bin(number, level, duration, views))
    if not bins:
        raise InputError(
            f"no amplitude bin has {FEWEST} usable saccades, of {len(saccades)} found: pool "
            "recordings, or widen the bins with the option edges"
        )
    names = np.array([*bin_names(edges), ""], dtype=object)[index]
    return saccades.assign(amplitude_bin=names, **{EXCLUDED: reasons.astype(str)}), bins


class _Views(NamedTuple):
    """Each `usable` saccade's velocities, then its displacement: Σ weights·position(offsets)."""

    usable: np.ndarray
    times: np.ndarray
    values: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray


def _between(rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Each row standing still outside its own places from `low` to `high`."""
    places = np.clip(np.arange(rows.shape[1]), np.ceil(low), np.floor(high)).astype(int)
    return np.take_along_axis(rows, places, axis=1)


def _views(traces: list[Trace], saccades: pd.DataFrame, times: np.ndarray, window: int) -> _Views:
    begun, step, length = np.array([(t.start, t.step, len(t.gaze)) for t in traces]).T[..., None]
    columns = saccades[["onset", "duration", "amplitude", "angle"]].to_numpy().T[..., None]
    onset, duration, amplitude, angle = columns
    # Places are samples from `start`, which leaves room for the profile and the filter.
    reach = -times[0] / step
    margin = reach + window // 2 + 2
    start = np.floor((onset - begun) / step - margin).astype(int)
    first, last = ((moment - begun) / step - start for moment in (onset, onset + duration))
    samples = start + np.arange(int((last + margin).max()) + 2)
    pairs = zip(traces, samples, strict=True)
    gaze = np.array([trace.gaze.take(indices, axis=0, mode="clip") for trace, indices in pairs])
    along = gaze[..., 0] * np.cos(np.radians(angle)) + gaze[..., 1] * np.sin(np.radians(angle))
    # The search for the midpoint begins from the saccade itself, whatever lies about it.
    centre, half = (first + last) / 2, np.maximum(reach, (last - first) / 2) + 1
    near = _between(along, centre - half, centre + half)
    middle = midpoints(np.nan_to_num(near), times[[0, -1]] / step)
    usable = (first <= middle) & (middle <= last) & np.isfinite(near).all(axis=1, keepdims=True)
    middle = np.where(usable, middle, centre)

    whole, fraction = np.divmod((middle + times / step)[..., None], 1)
    slope = filter_weights(window)
    weights = ((1 - fraction) * np.r_[slope, 0] + fraction * np.r_[0, slope]) / step[..., None]
    used = whole + np.arange(window + 1) - window // 2
    # One more row takes the position at the last time less that at the first.
    low, high, early, late = whole[:, 0], whole[:, -1], fraction[:, 0], fraction[:, -1]
    spare = ((0, 0), (0, window - 3))
    ends = np.pad(np.hstack([low, low + 1, high, high + 1]), spare, "edge")
    shares = np.pad(np.hstack([early - 1, -early, 1 - late, late]), spare)
    used, weights = np.hstack([used, ends[:, None]]), np.hstack([weights, shares[:, None]])
    values = (weights * np.take_along_axis(along[:, None], used.astype(int), axis=2)).sum(axis=2)

    # A wobble is part of a saccade, but going a long way further or back is another movement.
    covered, moved = np.ptp(_between(along, low, high + 1), axis=1, keepdims=True), values[:, -1:]
    usable &= (covered < 1.6 * moved) & (moved < 1.5 * amplitude)
    usable &= start + used[:, -2, -1:] < length
    kept = usable[:, 0] & np.isfinite(values).all(axis=1)
    offsets = (used - middle[..., None]) * step[..., None]
    return _Views(kept, times, values[kept], offsets[kept], weights[kept])


def _turning(views: _Views) -> float:
    """When the mean velocity passes through 0 on its way into a wobble, or else the last time."""
    after = views.times >= 0
    total = (views.values[:, :-1] / views.values[:, -1:]).sum(axis=0)[after]
    if total[0] <= 0 or total.min() > -WOBBLE * total.max():
        return views.times[-1]
    crossing = (total < 0).argmax() - np.arange(2)
    return float(np.interp(0, total[crossing], views.times[after][crossing]))


def _bin(index: int, level: str, duration: float, views: _Views) -> Bin:
    _, times, values, offsets, weights = views
    count = len(values)
    amplitude = float(values[:, -1].mean())
    profiles = amplitude * values[:, :-1] / values[:, -1:]
    observed, sample = profiles.mean(axis=0), np.cov(profiles.T)
    # Few saccades span few directions, so the others borrow each time's variance. The divisor is
    # n(n − 3)/(n − 1), as for the variance of Student's t.
    spread = np.sqrt(np.diag(sample))
    borrowed = POINTS / (POINTS + count) * np.outer(spread, spread) * _CORRELATION
    covariance = (sample + borrowed) * (count - 1) / (count * (count - 3))
    covariance += (MODEL_ERROR * observed.max()) ** 2 * _CORRELATION
    stretching = TIMING_ERROR * np.gradient(times * observed, times)
    covariance += np.outer(stretching, stretching)

    grid, spacing = np.linspace(offsets.min(), offsets.max() + 1e-9, _GRID, retstep=True)
    whole, fraction = np.divmod((offsets - grid[0]) / spacing, 1)
    rows, operator = np.arange(POINTS + 1)[:, None], np.zeros((POINTS + 1, _GRID))
    np.add.at(operator, (rows, whole.astype(int)), weights / count * (1 - fraction))
    np.add.at(operator, (rows, whole.astype(int) + 1), weights / count * fraction)
    return Bin(
        int(index), level, count, amplitude, duration, times, observed, covariance, grid, operator
    )
