"""Mean velocity profiles by amplitude, and the same summary of a model's saccade.

Each saccade is projected on its own direction, aligned where it is half done, and scaled to its
bin's mean displacement. Sampling and filtering are linear, so one matrix per bin does to a
model's positions just what the camera and the filter did to the eye's.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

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
        middle = midpoints(positions, self.times[-1] / step)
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
    """The place (n, 1) where each row is halfway between its values `reach` places to each side."""
    ends = positions[:, [0, -1]]
    for _ in range(3):
        level = ends.mean(axis=1, keepdims=True)
        below = np.maximum((positions > level).argmax(axis=1, keepdims=True) - 1, 0)
        low, high = (np.take_along_axis(positions, below + each, axis=1) for each in (0, 1))
        middle = below + np.clip((level - low) / np.maximum(high - low, 1e-300), 0, 1)
        ends = _at(positions, middle + reach * [-1, 1])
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
        duration = float(saccades["duration"].iloc[rows].median())
        times = (0.7 * duration + 0.002) * _SPAN
        views = [_view(traces[row], saccades.iloc[row], times, window) for row in rows]
        spoilt = np.array([view is None for view in views])
        exclude(rows[spoilt], "too near a blink, another movement or the recording's end")
        if (~spoilt).sum() < FEWEST:
            exclude(rows, f"fewer than {FEWEST} saccades of this size")
        else:
            bins.append(_bin(number, level, duration, times, [each for each in views if each]))
    if not bins:
        raise InputError(
            f"no amplitude bin has {FEWEST} usable saccades, of {len(saccades)} found: pool "
            "recordings, or widen the bins with the option edges"
        )
    names = np.array([*bin_names(edges), ""], dtype=object)[index]
    return saccades.assign(amplitude_bin=names, **{EXCLUDED: reasons.astype(str)}), bins


@dataclass(frozen=True)
class _View:
    """One saccade's velocities, then its displacement: each is Σ weights·position(offsets)."""

    values: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray


def _view(trace: Trace, saccade: pd.Series, times: np.ndarray, window: int) -> _View | None:
    angle, reach = np.radians(saccade["angle"]), times[-1] / trace.step
    first, last = (saccade["onset"] + np.array([0, saccade["duration"]]) - trace.start) / trace.step
    margin = reach + window // 2 + 2
    samples = np.arange(int(first - margin), int(last + margin) + 2)
    along = trace.gaze.take(samples, axis=0, mode="clip") @ [np.cos(angle), np.sin(angle)]
    # The search for the midpoint begins from the saccade itself, whatever lies about it.
    near = np.abs(samples - (first + last) / 2) <= max(reach, (last - first) / 2) + 1
    if np.isnan(along[near]).any():
        return None
    middle = midpoints(along[near][None], np.array([[reach]]))[0, 0] + near.argmax()
    if not first <= samples[0] + middle <= last:
        return None
    places = middle + times / trace.step
    whole = places.astype(int)
    fraction = (places - whole)[:, None]
    taps = np.arange(window + 1) - window // 2
    slope = filter_weights(window) / trace.step
    weights = (1 - fraction) * np.r_[slope, 0] + fraction * np.r_[0, slope]
    used = whole[:, None] + taps
    ends = np.r_[whole[0], whole[0] + 1, whole[-1], whole[-1] + 1]
    shares = np.r_[fraction[0] - 1, -fraction[0], 1 - fraction[-1], fraction[-1]]
    used = np.vstack([used, np.pad(ends, (0, window - 3), "edge")])
    weights = np.vstack([weights, np.pad(shares, (0, window - 3))])
    values = (weights * along[used]).sum(axis=1)
    # A wobble is part of a saccade, but going a long way further or back is another movement.
    whole_move = (
        np.ptp(along[whole[0] : whole[-1] + 2]) < 1.6 * values[-1] < 2.4 * saccade["amplitude"]
    )
    if samples[0] + used.max() >= len(trace.gaze) or np.isnan(values).any() or not whole_move:
        return None
    return _View(values, (used - middle) * trace.step, weights)


def _bin(index: int, level: str, duration: float, times: np.ndarray, views: list[_View]) -> Bin:
    values, count = np.array([view.values for view in views]), len(views)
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

    offsets = np.array([view.offsets for view in views])
    weights = np.array([view.weights for view in views]) / count
    grid, spacing = np.linspace(offsets.min(), offsets.max() + 1e-9, _GRID, retstep=True)
    whole, fraction = np.divmod((offsets - grid[0]) / spacing, 1)
    rows, operator = np.arange(POINTS + 1)[:, None], np.zeros((POINTS + 1, _GRID))
    np.add.at(operator, (rows, whole.astype(int)), weights * (1 - fraction))
    np.add.at(operator, (rows, whole.astype(int) + 1), weights * fraction)
    return Bin(
        int(index), level, count, amplitude, duration, times, observed, covariance, grid, operator
    )
