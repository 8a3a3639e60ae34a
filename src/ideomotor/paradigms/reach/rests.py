"""Rests that a file does not show as such: before the first real sample, and between events."""

import numpy as np

from ideomotor.paradigms.reach.paths import trial_begins
from ideomotor.sections import count
from ideomotor.tables import Table

_PAUSE = 3.5
"""A step of so many usual intervals is a pause; shorter ones are dropped frames."""
_BRIEFEST = 0.05
"""Seconds. Nobody stops and starts again in less."""


def _steps(table: Table, axes: list[str]) -> np.ndarray:
    """The distance from each sample to the next; NaN from a trial's last."""
    frame = table.frame
    steps = np.sqrt(sum(np.diff(frame[name], append=np.nan) ** 2 for name in axes))
    return np.where(np.r_[trial_begins(frame)[1:], True], np.nan, steps)


def mend_starts(table: Table, axes: list[str]) -> None:
    """Put a first sample of zeros where the hand really rests, if it was logged before any reading.

    That shows as a jump and then a rest, in most of the trials that begin with zeros.
    """
    frame, steps = table.frame, np.r_[_steps(table, axes), np.full(3, np.nan)]
    first = np.flatnonzero(trial_begins(frame))
    moves_later = np.add.reduceat(np.nan_to_num(steps), first) > 1.5 * steps[first]
    zeros = first[(frame[axes].take(first) == 0).all(axis=1) & moves_later]
    jumps = steps[zeros] > 10 * (steps[zeros + 1] + steps[zeros + 2])
    if 2 * jumps.sum() > len(zeros):
        rows = zeros[steps[zeros] > 0]
        frame.loc[rows, axes] = frame.loc[rows + 1, axes].to_numpy()
        table.notes.append(
            f"In {count(len(rows), 'trial')} the first sample is 0 and the next ones rest "
            "elsewhere, so it is taken for a placeholder."
        )


def mend_pauses(table: Table, axes: list[str]) -> None:
    """Add a sample at rest to the end of each pause, as in a log of mouse events.

    A path that has gone about as far as its speed would take it has only lost samples.
    """
    frame, steps = table.frame, _steps(table, axes)
    lasts = np.diff(frame["time"], append=np.nan)
    if not (timed := np.isfinite(steps) & (lasts > 0)).any():
        return
    people = frame["subject"]
    usual = frame["time"].diff(-1).abs().where(timed).groupby(people).transform("median").to_numpy()
    around = np.fmax(np.r_[np.nan, steps[:-1]], np.r_[steps[1:], np.nan])
    long = (lasts > _PAUSE * usual) & (lasts > _BRIEFEST)
    rows = np.flatnonzero(long & (steps > 0) & (steps <= 2 * around))
    if len(rows):
        frame = frame.take(np.sort(np.r_[np.arange(len(frame)), rows])).reset_index(drop=True)
        frame.loc[rows + np.arange(len(rows)) + 1, "time"] += (lasts - usual)[rows]
        table.frame = frame
        table.notes.append(f"Took {count(len(rows), 'pause')} without samples for a rest.")
