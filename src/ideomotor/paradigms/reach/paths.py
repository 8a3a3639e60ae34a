"""Many paths of different lengths in flat arrays, and the operations that every analysis shares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.tables import EXCLUDED, ROW, TRIAL
from ideomotor.tables.sequence import changes

AXES = ("x", "y", "z")
POINTS = 101
STEPS = np.linspace(0, 1, POINTS)
"""Normalised time."""


@dataclass(frozen=True)
class Paths:
    """Every trial's samples, one trial after another.

    `trials` has a row per trial. `time` (samples,) is in seconds from the trial's first sample, and
    `position` (axes, samples) is measured from there too. `first` indexes each trial's first
    sample; every trial has at least one.
    """

    trials: pd.DataFrame
    axes: tuple[str, ...]
    time: np.ndarray
    position: np.ndarray
    first: np.ndarray

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Paths:
        """The paths of a checked table.

        Samples that are incomplete or excluded are passed over, and of those that share a time
        stamp the last is kept. A trial without a movement gets a reason in `excluded`.
        """
        axes = tuple(name for name in AXES if name in frame)
        time, position = frame["time"].to_numpy(float), np.array([frame[a] for a in axes], float)
        begins = trial_begins(frame)
        starts, owner = np.flatnonzero(begins), np.cumsum(begins) - 1
        counted = included(frame)
        counts = np.logical_or.reduceat(counted, starts)
        sound = np.isfinite(time + position.sum(axis=0)) & (counted | ~counts[owner])
        sound[starts] |= ~np.logical_or.reduceat(sound, starts)
        kept = np.flatnonzero(sound)
        kept = kept[np.r_[(np.diff(time[kept]) != 0) | (np.diff(owner[kept]) != 0), True]]
        first = np.flatnonzero(changes(owner[kept]))
        origin = kept[first][owner[kept]]
        time = np.nan_to_num(time[kept] - time[origin]).round(9)
        position = np.nan_to_num(position.take(kept, axis=1) - position.take(origin, axis=1))

        trials = _per_trial(frame, begins)
        moved = np.logical_or.reduceat(position.any(axis=0), first)
        trials[EXCLUDED] = frame.get(EXCLUDED, pd.Series("", frame.index)).array.take(starts)
        trials.loc[counts, EXCLUDED] = np.where(moved[counts], "", "no movement")
        return cls(trials, axes, time, position, first)

    @cached_property
    def last(self) -> np.ndarray:
        """The index of each trial's last sample."""
        return np.r_[self.first[1:], len(self.time)] - 1

    @cached_property
    def owner(self) -> np.ndarray:
        """Each sample's trial."""
        return np.repeat(np.arange(len(self.first)), self.last - self.first + 1)

    @property
    def duration(self) -> np.ndarray:
        """Each trial's last time."""
        return self.time[self.last]

    @property
    def end(self) -> np.ndarray:
        """Each trial's last position: (axes, trials)."""
        return self.position[:, self.last]

    @property
    def side(self) -> np.ndarray:
        """1 for a trial that ends to the right of its start, and −1 otherwise."""
        return np.where(self.end[0] > 0, 1.0, -1.0)

    @cached_property
    def target(self) -> np.ndarray:
        """For each trial, the lateral distance to a target: the median of that person's ends."""
        return self.lateral(0.5)

    def lateral(self, quantile: float) -> np.ndarray:
        """For each trial, this quantile of how far to the side that person's paths end."""
        ends = pd.Series(np.abs(self.end[0])).where(included(self.trials))
        people = [self.trials[name] for name in ("subject", "session") if name in self.trials]
        typical = ends.groupby(people, dropna=False).transform("quantile", quantile).to_numpy()
        return np.where(typical > 0, typical, np.maximum(np.abs(self.end[0]), 1e-12))

    def change(self, values: np.ndarray) -> np.ndarray:
        """Each sample's value less the one before; 0 at a trial's first sample."""
        steps = np.diff(values, prepend=0.0)
        steps[..., self.first] = 0
        return steps

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each trial's samples."""
        return np.add.reduceat(values, self.first, dtype=float)

    def peak(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each trial's largest value, and the index of the first sample that has it."""
        largest = np.maximum.reduceat(values, self.first)
        return largest, self.first_where(values == largest[self.owner])

    def first_where(self, holds: np.ndarray) -> np.ndarray:
        """The index of each trial's first sample at which something holds, or else its last."""
        indices = np.r_[np.flatnonzero(holds), len(holds)]
        return np.minimum(indices[np.searchsorted(indices, self.first)], self.last)

    def last_where(self, holds: np.ndarray) -> np.ndarray:
        """The index of each trial's last sample at which something holds, or else its first."""
        indices = np.r_[-1, np.flatnonzero(holds)]
        return np.maximum(
            indices[np.searchsorted(indices, self.last, side="right") - 1], self.first
        )

    def crossing(self, values: np.ndarray) -> np.ndarray:
        """When `values` first rise above 0, by linear interpolation, or else the trial's end."""
        after = self.first_where(values > 0)
        before = np.maximum(after - 1, self.first)
        crosses = (values[after] > 0) & (after > before)
        beyond = crosses * values[after] / np.where(crosses, values[after] - values[before], 1.0)
        return self.time[after] - beyond * (self.time[after] - self.time[before])

    def departure(self, distance: np.ndarray) -> np.ndarray:
        """When `distance` was last within 1 before it first passed 10, which jitter cannot fool."""
        gone = self.time[self.first_where(distance > 10)]
        return self.time[self.last_where((distance <= 1) & (self.time <= gone[self.owner]))]

    def arrival(self, distance: np.ndarray) -> np.ndarray:
        """When `distance` was first within 1 after it was last beyond 10."""
        near = self.time[self.last_where(distance > 10)]
        return self.time[self.first_where((distance <= 1) & (self.time >= near[self.owner]))]

    def at(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """A value per sample, interpolated linearly at `times` of shape (trials, n)."""
        shifts = self._shifts
        wanted = np.clip(times, 0, self.duration[:, None]) + shifts[:, None]
        return np.interp(wanted, self.time + shifts[self.owner], values)

    @property
    def _shifts(self) -> np.ndarray:
        """What puts all trials on one clock, one after another."""
        return np.r_[0, np.cumsum(np.ceil(self.duration[:-1]) + 1)]

    def remapped(self) -> Paths:
        """Mirrored so that every path ends to the left and ahead, as mousetrap has them."""
        signs = np.where(self.end < 0, -1.0, 1.0)
        signs[0] = -self.side
        return replace(self, position=self.position * signs.take(self.owner, axis=1) + 0.0)

    def smoothed(self, width: float) -> Paths:
        """Filtered by a Gaussian whose SD is `width` seconds, at rest before and after a trial."""
        if not width:
            return self
        # Taps further apart than the samples would let the noise between them through.
        rate = (len(self.time) - len(self.first)) / max(self.duration.sum(), 1e-9)
        offsets = np.linspace(-3, 3, max(2 * round(3 * width * rate), 24) + 1)
        weights = np.exp(-(offsets**2) / 2)
        shifts = self._shifts[self.owner]
        clock, ends = self.time + shifts, self.duration[self.owner]
        position = np.zeros_like(self.position)
        for offset, weight in zip(offsets, weights / weights.sum(), strict=True):
            wanted = np.clip(self.time + offset * width, 0, ends) + shifts
            position += weight * np.array([np.interp(wanted, clock, p) for p in self.position])
        return replace(self, position=position - position.take(self.first[self.owner], axis=1))


def between(start: np.ndarray, stop: np.ndarray, steps: np.ndarray = STEPS) -> np.ndarray:
    """The times at these shares of each interval: (trials, steps)."""
    return start[:, None] + (stop - start)[:, None] * steps


def trial_begins(frame: pd.DataFrame) -> np.ndarray:
    """Whether each row is the first of a trial, or of one simulation of it."""
    return changes(*(frame[name] for name in (TRIAL, "_replicate") if name in frame))


def _per_trial(frame: pd.DataFrame, begins: np.ndarray) -> pd.DataFrame:
    """A row per trial, with the columns that have one value in a trial."""
    starts = np.flatnonzero(begins)
    others = frame.drop(columns=["time", *AXES, EXCLUDED], errors="ignore")
    trials = others.take(starts).reset_index(drop=True)
    if ROW in frame and not np.diff(frame[ROW].to_numpy())[~begins[1:]].any():
        return trials
    owner = np.cumsum(begins) - 1
    for name, column in others.items():
        if str(name).startswith("_"):
            continue
        # A value may be written on only one of a trial's rows, such as its last.
        codes, values = pd.factorize(column)
        largest = np.maximum.reduceat(codes, starts)
        if ((codes >= 0) & (codes != largest[owner])).any():
            del trials[name]
        elif (codes[starts] != largest).any():
            trials[name] = pd.Series(values).reindex(largest).to_numpy()
    return trials
