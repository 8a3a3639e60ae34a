"""Model-free measures of driving (Huang 2014, chapter 5)."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ideomotor.model import Spread, included
from ideomotor.paradigms.driving import drives
from ideomotor.paradigms.driving.reading import SERIES
from ideomotor.series import by_subject, summarise
from ideomotor.tables import Table, frames, public

Window = Literal["distance", "time"]
NAMES = (
    *("stop_position", "stop_velocity", "max_acceleration", "max_deceleration"),
    *("crossings", "action_cost", "start_time"),
)
_SHARE = 200 / 465
"""Of the distance to the line: the chapter's 200 pixels of 465."""
_FIRST_SECONDS, _LAST_SECONDS = 3.0, 2.0


def tables(
    table: Table, spread: Spread, per_trial: Callable[..., pd.DataFrame], names: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """`measures`, from `per_trial` of each person's rows, and `subjects`: the means of `names`."""
    trials = public(pd.concat(spread(per_trial, by_subject(table)), ignore_index=True))
    return {"measures": trials, "subjects": summarise(trials, names)}


def measure(person: pd.DataFrame, window: Window = "distance") -> pd.DataFrame:
    """A row per trial, with each of `NAMES`."""
    grid = frames.frames(person, SERIES)
    time, position, joystick = (grid.values[name] for name in ("time", *SERIES))
    rows, frame = np.arange(len(time)), np.arange(time.shape[1])
    last = (grid.seen * frame).max(axis=1)
    before = (grid.seen * frame * (frame < last[:, None])).max(axis=1)
    span = time[rows, last] - time[rows, before]
    if window == "distance":
        early = position <= (1 - _SHARE) * position[:, :1]
        late = position >= _SHARE * position[:, :1]
    else:
        early = time <= time[:, :1] + _FIRST_SECONDS + 1e-9
        late = time >= time[rows, last, None] - _LAST_SECONDS - 1e-9
    during = frame[1:] <= last[:, None]
    measures = {
        "stop_position": position[rows, last],
        "stop_velocity": (position[rows, last] - position[rows, before]) / np.where(span, span, 1),
        "max_acceleration": np.where(grid.seen & early, joystick, -np.inf).max(axis=1),
        "max_deceleration": np.where(grid.seen & late, joystick, np.inf).min(axis=1),
        "crossings": ((position[:, :-1] <= 0) & (position[:, 1:] > 0) & during).sum(axis=1),
        "action_cost": (joystick[:, :-1] ** 2 * np.diff(time) * during).sum(axis=1),
        "start_time": drives.starts(grid).time,
    }
    counted = included(grid.trials)
    columns = {name: np.where(counted & np.isfinite(x), x, np.nan) for name, x in measures.items()}
    return frames.annotate(grid.trials, None, **columns)
