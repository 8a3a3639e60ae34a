"""The part of each path that is described: the paper's `Approach`, and the models' `Movements`."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.paradigms.reach.design import cell_names, has_dots, more_dots, timed
from ideomotor.paradigms.reach.paths import STEPS, Paths, between
from ideomotor.tables import EXCLUDED
from ideomotor.tables.frames import annotate
from ideomotor_lab.designs.dots import TARGET_MM

ARRIVED = 0.99
"""The share of the way to a target at which the paper's window ends."""
CHANGE_DEPTH = 10 / TARGET_MM
"""How far into the other side a change of mind goes, as a share of the way to a target."""
JITTER = 0.005
"""The share of a path's length within which a sensor that jitters is taken to be at rest."""
LEAVING, ARRIVING = 0.02, 0.10
"""A mouse's movement runs from this share of the way until within that share of its end."""
STILL = 0.0025
"""A hand within this share of the target's distance (0.28 mm of 113) has not yet moved."""
_RESTS = (0.25, 0.15)
"""Typical seconds of stillness, before and after, beyond which a record holds real rest."""
_CREEP = (0.065, 0.04)
"""Seconds for which the controller typically moves unnoticed, at its start and at its end."""
LONGEST = 30.0
"""Seconds beyond which a trial is no speeded reach."""
LEAST_SCALE = 0.5
"""A path is scaled to end at ±1, unless it ends short of this share of the way to a target."""
WRONG_SIDE = 0.15
PROBES = np.array([0.2, 0.4, 0.6, 0.8])
"""The shares of the movement at which its position is scored."""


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
            goal = more_dots(trials)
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


@dataclass(frozen=True)
class Movements:
    """Each trial's movement: `start` and `duration` in seconds, and `x` at 101 even times.

    `x` is scaled to end at ±1, and positive towards `goal`, the correct side (1 is right).
    `inner` says that the window is a mouse's, which leaves out both ends of the path.
    """

    paths: Paths
    start: np.ndarray
    duration: np.ndarray
    goal: np.ndarray
    target: np.ndarray
    x: np.ndarray
    inner: bool

    @classmethod
    def of(cls, table: pd.DataFrame) -> Movements:
        """The movements in rows of a checked table. Each unusable one is given its reason."""
        paths = Paths.of(table)
        trials, inner = paths.trials, len(paths.axes) > 1 and not has_dots(table)
        start, stop = _inner_window(paths) if inner else _whole_window(paths)
        # Not the median, since the model's own reaches may often fall short.
        target = paths.lateral(0.9)
        x = paths.at(paths.position[0], between(start, stop)) / target[:, None]
        if has_dots(trials):
            goal = more_dots(trials)
        else:
            correct = np.asarray(trials.get("correct", 1.0), dtype=float)
            goal = paths.side * (2 * correct - 1)
        reasons = {
            "no movement": stop - start < 0.02,
            f"longer than {LONGEST:g} s": stop > LONGEST,
            "no side is known to be correct": np.abs(goal) != 1,
            "no condition": pd.isna(trials.get("condition", "")),
        }
        trials[EXCLUDED] = annotate(trials, reasons)[EXCLUDED]
        goal = np.where(goal < 0, -1.0, 1.0)
        x = goal[:, None] * x / np.maximum(np.abs(x[:, -1:]), LEAST_SCALE)
        return cls(paths, start, stop - start, goal, target, x, inner)

    @property
    def trials(self) -> pd.DataFrame:
        """A row per trial."""
        return self.paths.trials

    @property
    def design(self) -> pd.DataFrame:
        """The trials in the form of a design, so that simulations keep their timing."""
        start, duration = self.start.clip(max=LONGEST), self.duration.clip(0.02, LONGEST)
        return timed(self.trials, start, duration, self.goal, self.target)

    @property
    def errs(self) -> np.ndarray:
        """Whether each movement ends on the wrong side."""
        return self.x[:, -1] <= 0

    @property
    def strays(self) -> np.ndarray:
        """Whether each goes well into the wrong side, and then ends on the right one."""
        return (self.x.min(axis=1) < -WRONG_SIDE) & ~self.errs


def _inner_window(paths: Paths) -> tuple[np.ndarray, np.ndarray]:
    length = np.linalg.norm(paths.end, axis=0)[paths.owner]
    away = np.linalg.norm(paths.position, axis=0)
    left = np.linalg.norm(paths.position - paths.end.take(paths.owner, axis=1), axis=0)
    return paths.crossing(away - LEAVING * length), paths.crossing(ARRIVING * length - left)


def _whole_window(paths: Paths) -> tuple[np.ndarray, np.ndarray]:
    """The whole record, less the rest at either end if this person's records typically hold one.

    The model has no encoding time and creeps off its mark, so a record that starts with the
    movement also starts with some stillness. Cutting that off would bias the gain.
    """
    x, still = paths.position[0], STILL * paths.target[paths.owner]
    lift = paths.departure(np.abs(x) / still)
    land = paths.arrival(np.abs(x - paths.end[0][paths.owner]) / still)
    rests = pd.DataFrame({"before": lift, "after": paths.duration - land})[included(paths.trials)]
    typical = rests.groupby(paths.trials["subject"]).median().reindex(paths.trials["subject"])
    before, after = (typical.to_numpy() > _RESTS).T
    start = np.where(before, np.maximum(lift - _CREEP[0], 0), 0.0)
    return start, np.where(after, np.minimum(land + _CREEP[1], paths.duration), paths.duration)


def summarise(probes: Sequence[Any], end: Any, xp: ModuleType = np) -> list[Any]:
    """A scaled path's nine summaries, from its positions at the four `PROBES` and at its end.

    They are those positions, the squares of the last three probes, and a smooth step that is
    near 1 if a probe lies beyond `WRONG_SIDE`. The end, at ±1, measures errors.
    """
    probes = [xp.clip(x, -2.0, 2.0) for x in probes]
    deepest = xp.minimum(xp.minimum(probes[0], probes[1]), xp.minimum(probes[2], probes[3]))
    depth = xp.clip(-deepest / (2 * WRONG_SIDE), 0.0, 1.0)
    return [*probes, end, *(x * x for x in probes[1:]), depth * depth * (3 - 2 * depth)]


def summarise_paths(x: np.ndarray) -> np.ndarray:
    """`summarise` for rows of 101 points."""
    probes = x[:, np.rint(PROBES * (len(STEPS) - 1)).astype(int)]
    return np.column_stack(summarise(list(probes.T), x[:, -1]))
