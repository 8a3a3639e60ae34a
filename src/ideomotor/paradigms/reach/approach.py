"""The paper's description of a reach: its times, its lateral course and its changes of mind."""

from dataclasses import dataclass

import numpy as np

from ideomotor.model import included
from ideomotor.paradigms.reach.conditions import cell_names, has_dots
from ideomotor.paradigms.reach.paths import Paths, between
from ideomotor_lab.designs.dots import TARGET_MM

ARRIVED = 0.99
"""The share of the way to a target at which the paper's window ends."""
CHANGE_DEPTH = 10 / TARGET_MM
"""How far into the other side a change of mind goes, as a share of the way to a target."""
JITTER = 0.005
"""The share of a path's length within which a sensor that jitters is taken to be at rest."""


@dataclass(frozen=True)
class Approach:
    """A value per trial, and `x`: the way towards the chosen side at 101 even times.

    These run for `span` seconds, from `initiation` until the path is 99% of the way to its target
    or stops. `x` is in the data's units. `correct` is NaN where it is unknown. `jitters` says that
    no sample is ever quite at rest, so that initiation allowed for it.

    The paths that are averaged are `counted`: the correct ones, and all in a cell that has no
    right answer. Elsewhere a trial of unknown accuracy, such as a timeout, is not a correct one.
    """

    initiation: np.ndarray
    span: np.ndarray
    x: np.ndarray
    changes: np.ndarray
    correct: np.ndarray
    counted: np.ndarray
    jitters: bool

    @classmethod
    def of(cls, paths: Paths, rest: float | None = None, depth: float | None = None) -> Approach:
        """`rest` is the distance that counts as no movement, and `depth` makes a change of mind."""
        initiation, jitters = _initiation(paths, rest)
        towards = paths.position[0] * paths.side[paths.owner]
        stopped = paths.time[paths.last_where(paths.change(towards) != 0)]
        arrival = paths.crossing(towards - ARRIVED * paths.target[paths.owner]).clip(max=stopped)
        arrival = np.where(arrival > initiation, arrival, paths.duration)
        x = paths.at(towards, between(initiation, arrival))
        deepest = np.maximum.reduceat(-towards, paths.first)
        changes = deepest > (CHANGE_DEPTH * paths.target if depth is None else depth)
        trials = paths.trials
        correct = np.asarray(trials.get("correct", np.full(len(trials), np.nan)), dtype=float)
        if has_dots(trials) and "correct" not in trials:
            goal = np.sign(trials["n_right"] - trials["n_left"]).to_numpy(float)
            right = (goal == paths.side) & (np.sign(x).sum(axis=1) >= 0)
            correct = np.where(np.abs(goal) == 1, right, np.nan)
        counted = included(trials) & (correct != 0)
        if (unknown := np.isnan(correct)).any():
            cells = cell_names(trials).fillna("")
            counted &= ~(unknown & cells.isin(cells[~unknown].unique()).to_numpy())
        return cls(initiation, arrival - initiation, x, changes, correct, counted, jitters)


def _initiation(paths: Paths, rest: float | None) -> tuple[np.ndarray, bool]:
    """The time of the sample before the first that has moved, or the trial's end if none has."""
    away = np.linalg.norm(paths.position, axis=0)
    moved = away > (rest or 0.0)
    first = paths.first_where(moved)
    initiation = paths.time[first - moved[first]]
    if rest is None and (initiation == 0).mean() > 0.9:
        length = np.maximum.reduceat(away, paths.first) + 1e-12
        departure = paths.departure(away / (JITTER * length[paths.owner]))
        if np.median(departure) > 0.15:
            return departure, True
    return initiation, False
