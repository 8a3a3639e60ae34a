"""When a target moves smoothly, as against standing still or jumping.

A recorded target often moves once a screen frame, and by whole pixels. So a jump is told from
motion by the changes about it, and speed is taken over a tenth of a second.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from ideomotor.paradigms.eye.saccades import runs

SPAN = 0.1
"""Seconds over which the target's velocity is taken, and the longest that a frame may last."""
SLOWEST, FASTEST = 0.8, 150.0
"""Degrees a second between which a target counts as moving."""
SHORTEST = 0.2
"""Seconds that a motion must last."""
LEAST_JUMP = 0.2
"""Degrees."""
TURNING = 0.3
"""Seconds for which a target may all but stop within one motion, as a sinusoid does."""
HIDDEN = 1.5
"""Seconds for which the eye may go on pursuing a target that is blanked."""
RAMP = 1.5
"""Seconds from a motion's onset over which a ramp is checked, drawn and predicted."""


@dataclass(frozen=True)
class Motion:
    """A target's `position` in degrees at each `time` from `onset`, at the table's `rows`.

    `origin` is where it stood before, or NaN if it was not shown. It starts `from_rest` unless
    it was moving just before, as when it jumps on its way.
    """

    rows: np.ndarray
    onset: float
    time: np.ndarray
    position: np.ndarray
    origin: float
    from_rest: bool

    @property
    def duration(self) -> float:
        """Seconds."""
        return float(self.time[-1])

    @property
    def line(self) -> tuple[float, float] | None:
        """The velocity and starting position of a ramp from rest; None for any other motion."""
        time, position = self.time[self.time <= RAMP], self.position[self.time <= RAMP]
        slope, start = np.polyfit(time, position, 1)
        # A flat screen bends a straight ramp a little, once its pixels are degrees.
        straight = np.std(position - start - slope * time) < 0.02 + 0.012 * abs(slope)
        return (slope, start) if straight and self.from_rest else None


def velocity(time: np.ndarray, position: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The target's mean velocity over `SPAN` about the times `at`, as far as it is recorded."""
    early, late = (np.clip(at + side * SPAN / 2, time[0], time[-1]) for side in (-1, 1))
    moved = np.interp(late, time, position) - np.interp(early, time, position)
    return moved / np.maximum(late - early, 1e-9)


def _jumps(time: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The samples at which the target has just jumped or reappeared."""
    changed = np.flatnonzero(np.diff(target)) + 1
    size = np.abs(target[changed] - target[changed - 1])
    gaps = np.diff(time[changed], prepend=-np.inf, append=np.inf)
    alone = np.minimum(gaps[:-1], gaps[1:]) > SPAN
    larger = size > 3 * ndimage.median_filter(size, 5, mode="mirror")
    jumped = changed[(size > LEAST_JUMP) & (alone | larger)]
    return np.union1d(jumped, np.flatnonzero(np.diff(time) > 1.5 * SPAN) + 1)


def _departure(time: np.ndarray, position: np.ndarray) -> float:
    """When a line through the first of the movement leaves the starting level."""
    moved = np.abs(position - position[0])
    near = int(np.argmax(moved >= 0.15))
    far = int(np.argmax(moved >= moved[near] + 0.5))
    if far <= near:
        return time[0]
    return time[near] - moved[near] * (time[far] - time[near]) / (moved[far] - moved[near])


def _stretches(time: np.ndarray, position: np.ndarray) -> Iterator[tuple[float, float]]:
    """When each motion begins and ends, among samples without a jump."""
    speed = np.abs(velocity(time, position, time))
    moving = speed > SLOWEST
    for start, stop in runs(~moving):
        if start and stop < len(time) and time[stop] - time[start] < TURNING:
            moving[start:stop] = True
    for start, stop in runs(moving):
        at, path = time[start:stop], position[start:stop]
        if np.ptp(path) < 1 or np.median(speed[start:stop]) > FASTEST:
            continue
        onset, end = _departure(at, path), _departure(at[::-1], path[::-1])
        onset = time[0] if onset < time[0] + 0.02 else onset
        end = time[-1] if end > time[-1] - 0.02 else end
        if end - onset >= SHORTEST:
            yield onset, end


def find(time: np.ndarray, target: np.ndarray, span: slice) -> list[Motion]:
    """The motions in one trial, whose rows are `span`."""
    rows = span.start + np.flatnonzero(np.isfinite(target[span] + time[span]))
    time, target = time[rows], target[rows]
    if len(rows) < 2 or not np.ptp(target):
        return []
    motions, ended = [], -np.inf
    for first, stop in pairwise([0, *_jumps(time, target), len(rows)]):
        for onset, end in _stretches(time[first:stop], target[first:stop]):
            edges = np.searchsorted(time[first:stop], [onset - 1e-6, end + 1e-6])
            inside = first + np.arange(*edges)
            before = inside[0] - 1
            shown = before >= 0 and onset - time[before] <= 1.5 * SPAN
            origin = target[before] if shown else np.nan
            from_rest = bool(onset - ended > (SHORTEST if shown else HIDDEN))
            since = time[inside] - onset
            motions.append(Motion(rows[inside], onset, since, target[inside], origin, from_rest))
            ended = end
    return motions
