"""Simulated reaches as the table that a recording would give."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ideomotor.paradigms.reach import controller
from ideomotor.paradigms.reach.approach import ARRIVED
from ideomotor.paradigms.reach.conditions import cell_columns, has_dots
from ideomotor.paradigms.reach.controller import Mind, Rules
from ideomotor.paradigms.reach.movements import ARRIVING, LEAVING, LONGEST, Movements
from ideomotor.paradigms.reach.paths import STEPS, between
from ideomotor.tables import EXCLUDED, RUN, TRIAL, UNSEEN
from ideomotor.theory.minimum_jerk import minimum_jerk
from ideomotor_lab.designs import dots

START, DURATION, GOAL, TARGET = "_start", "_duration", "_goal", "_target"
"""A design's columns: the movement's times, the correct side and the distance to a target."""
MOVEMENT_TIME = (0.6, 0.2)
"""The median in seconds, and the SD of the logarithm. The paper's own were not published."""
_AHEAD = 290 / dots.TARGET_MM
"""How far ahead the targets are, in target units."""
_AT_ONCE = 500
_DESIGN = ("subject", "session", "block", "trial", "condition", "n_left", "n_right", EXCLUDED)


def dots_design(rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
    """The paper's trials."""
    design = pd.DataFrame(dots.schedule(rng, trials))
    median, spread = MOVEMENT_TIME
    duration = rng.lognormal(np.log(median), spread, len(design))
    return _completed(design, 0.0, duration, np.sign(design["n_right"] - design["n_left"]))


def conflict_design(rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
    """Congruent and incongruent trials, timed like a mouse study that urges early starts."""
    kind = rng.permutation(trials or 240)
    condition = np.array(["congruent", "incongruent"])[kind % 2]
    design = pd.DataFrame({"block": 1, "trial": np.arange(len(kind)) + 1, "condition": condition})
    start, duration = rng.lognormal(np.log([0.15, 0.6]), [0.5, 0.25], (len(kind), 2)).T
    return _completed(design, start, duration, kind // 2 % 2 * 2 - 1)


def _completed(design: pd.DataFrame, start: object, duration: object, goal: object) -> pd.DataFrame:
    timing = {START: start, DURATION: duration, GOAL: goal, TARGET: dots.TARGET_MM}
    order = {RUN: design["block"] - 1, UNSEEN: 0, TRIAL: design["trial"] - 1, EXCLUDED: ""}
    return design.assign(**timing, **order)


def timed_trials(movements: Movements) -> pd.DataFrame:
    """Observed trials in the form of a design, so that simulations keep their timing."""
    return movements.trials.assign(
        **{
            START: np.minimum(movements.start, LONGEST),
            DURATION: np.clip(movements.duration, 0.02, LONGEST),
            GOAL: movements.goal,
            TARGET: movements.target,
        }
    )


def record(
    table: pd.DataFrame,
    mind: Callable[[pd.DataFrame], Mind],
    rules: Rules,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """A row per sample for a design, or for a person's own rows at their own timing."""
    if fresh := "time" not in table:
        trials, inner = table, not has_dots(table)
    else:
        movements = Movements.of(table)
        trials, inner = timed_trials(movements), movements.inner
        # A copy of every other column for each sample would take most of a large fit's memory.
        needed = {*_DESIGN, *cell_columns(trials)}
        trials = trials[[name for name in trials if name in needed or name.startswith("_")]]
    parts = [
        _samples(
            part := trials.iloc[first : first + _AT_ONCE], mind(part), rules, rng, fresh, inner
        )
        for first in range(0, len(trials), _AT_ONCE)
    ]
    series = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    rows = np.repeat(np.arange(len(trials)), series["time"].shape[1])
    recorded = trials.drop(columns=[START, DURATION, GOAL, TARGET]).take(rows)
    return recorded.reset_index(drop=True).assign(**{n: s.ravel() for n, s in series.items()})


def _samples(
    trials: pd.DataFrame,
    mind: Mind,
    rules: Rules,
    rng: np.random.Generator,
    fresh: bool,
    inner: bool,
) -> dict[str, np.ndarray]:
    """Each column's samples: (trials, n)."""
    start, duration, goal, target = trials[[START, DURATION, GOAL, TARGET]].to_numpy(float).T
    reaches = controller.reach(mind, rules, duration, rng, waits=fresh)
    steps = STEPS if fresh else STEPS[::2]
    time = between(np.zeros(len(trials)) if inner else reaches.lifts, reaches.ends, steps)
    progress = (time - reaches.begins[:, None]) / (reaches.ends - reaches.begins)[:, None]
    noise = controller.wobble(progress.clip(0, 1), *rng.standard_normal((2, len(trials), 1)))
    x = reaches.position(time) + mind.motor_noise * noise
    # Before lift-off the recording shows no movement.
    x[:, 0] = 0
    correct = x[:, -1] > 0
    if has_dots(trials):
        arrived = np.logical_or.accumulate(np.abs(x) >= ARRIVED, axis=1)
        correct &= (np.sign(x) * ~arrived).sum(axis=1) >= 0
    time, zero = time + start[:, None], np.zeros((len(trials), 1))
    if inner:
        time, position = _with_approach(time, x)
    else:
        time, position = np.hstack([zero, time]), {"x": np.hstack([zero, x])}
    position["x"] *= goal[:, None]
    columns = {name: (each * target[:, None]).round(4) + 0.0 for name, each in position.items()}
    flags = np.broadcast_to(correct[:, None], time.shape).astype(float)
    return {"time": time.round(6), **columns, "correct": flags}


def _with_approach(time: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A forward motion, of which the model says nothing, that makes `time` the mouse's window.

    The cursor goes straight ahead as it leaves the start and as it enters the target.
    """
    zero, length = np.zeros((len(x), 1)), np.hypot(x[:, -1], _AHEAD)
    share = minimum_jerk(np.linspace(0.135, 0.753, x.shape[1]))
    share = (share - share[0]) / (share[-1] - share[0])
    y = between(LEAVING * length, _AHEAD - ARRIVING * length, share)
    rest = np.maximum(time[:, :1] - 0.03, time[:, :1] / 2)
    position = {
        "x": np.hstack([zero, zero, x, x[:, -1:]]),
        "y": np.hstack([zero, zero, y, zero + _AHEAD]),
    }
    return np.hstack([zero, rest, time, time[:, -1:] + 0.1]), position
