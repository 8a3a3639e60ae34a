"""The columns of the two tasks, and what is refused in them."""

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.sections import number
from ideomotor.tables import (
    FILE,
    TRIAL,
    TRIAL_ROLE,
    Reading,
    Role,
    Table,
    frames,
    place,
)
from ideomotor.tables.sequence import changes
from ideomotor_lab.designs import driving as task

_JOYSTICK = Role(
    "joystick",
    "the joystick, from −10 (pulled) to 10 (pushed)",
    series=True,
    aliases=("stick", "joy", "joystick_y", "joystick_pos*"),
    fallbacks=("action", "throttle"),
)
SERIES = ("position", "joystick")
PUSH_ROLES = (
    TRIAL_ROLE,
    frames.TIME_ROLE,
    Role("speed", "the car's speed", unit="cm/s", aliases=("car_speed", "velocity")),
    _JOYSTICK,
)
DRIVE_ROLES = (
    TRIAL_ROLE,
    frames.TIME_ROLE,
    Role(
        "position",
        "the car's distance from the line, negative before it",
        unit="cm",
        series=True,
        aliases=("pos", "car_pos*"),
    ),
    _JOYSTICK,
)
_NEAREST, _FARTHEST = 1.05, 100.0
"""A car that starts nearer or farther than these is not measured in cm."""
_PLAIN_SPEED, _LATE = 0.2, 1.2
"""At this many cm/s or more, over a tenth of a study's pushes come within this many seconds."""


def _refuse(table: Table, role: str, where: pd.Series, problem: str) -> None:
    if where.any():
        value = number(table.frame[role].iloc[where.argmax()])
        column = table.columns[role]
        raise InputError(f"{place(table.frame, where)}, column {column!r}: {value} {problem}")


def _by_file(table: Table, values: pd.Series, statistic: str) -> pd.Series:
    return values.groupby(table.frame[FILE], observed=True).transform(statistic)


def _check_joystick(table: Table) -> None:
    size = table.frame["joystick"].abs().where(included(table.frame))
    remedy = 'Rescale it to ±10, as with --derive "joystick={}".'.format
    outside = size > 1.1 * task.FULL
    _refuse(table, "joystick", outside, f"is beyond the limit. {remedy('joystick/3276.8')}")
    largest = _by_file(table, size, "max")
    small = (size == largest) & (largest <= 1.02) & ((largest > 0) | (size.max() == 0))
    _refuse(table, "joystick", small, f"is its farthest from rest. {remedy('10*joystick')}")
    firm = np.sign(table.frame["joystick"]).where(size > task.FULL / 4)
    flip = 'is a pull, as most of this file is. If it is a push, add --derive "joystick=-joystick".'
    _refuse(table, "joystick", (firm < 0) & (_by_file(table, firm, "mean") < -0.5), flip)


def check_pushes(table: Table, instructions: Reading) -> None:
    """Give every row its trial's speed, and make time 0 the moment that the car moves.

    Speed may be logged on one row alone. Or it is 0 during the wait, and so shows that moment.
    """
    _check_joystick(table)
    frame = table.frame
    time, trial, logged = frame["time"], frame[TRIAL], frame["speed"].abs()
    frame["speed"] = speed = logged.groupby(trial).transform("max")
    still = time.where(logged == 0).groupby(trial).transform("max")
    moving = time.where(logged == speed).groupby(trial)
    began = moving.transform("min")
    waited = (still > 0.1) & (still < began) & (moving.transform("count") > 1)
    if waited.any():
        frame["time"] = time = time - began.where(waited, 0)
        table.notes.append("Counted time from each trial's first sample with a speed other than 0.")
    remedy = 'Count time from when the car moves, as with --derive "time=time-onset".'
    firsts = changes(trial) & included(frame)
    if time[firsts].median() > 1:
        _refuse(table, "time", (time > 1) & firsts, f"s is this trial's first time. {remedy}")
    pushed = (speed >= _PLAIN_SPEED) & (frame["joystick"] > task.FULL / 2) & included(frame)
    if time[pushed].groupby(trial).min().quantile(0.1) > _LATE:
        problem = f"s is too late for a push at so fast a car, and most are as late. {remedy}"
        _refuse(table, "time", pushed & (time > _LATE), problem)


def check_drives(table: Table, instructions: Reading) -> None:
    """Refuse positions that do not count in cm from the line."""
    _check_joystick(table)
    position = table.frame["position"].where(included(table.frame))
    first = position.groupby(table.frame[TRIAL]).transform("first")
    farthest, typical = _by_file(table, position, "min"), _by_file(table, first, "median")
    beyond = (typical > 3) | ((typical >= 0) & (farthest > -1))
    problem = (
        "is where this trial starts, but position counts from the line and is negative before "
        'it. Shift or flip it, as with --derive "position=position-10.62".'
    )
    _refuse(table, "position", (position == first) & beyond, problem)
    # --where may have cut the start off.
    near = (farthest > -_NEAREST) & (not instructions.where)
    problem = 'is no start in cm. Convert it, as with --derive "position=position*10.62/465".'
    _refuse(table, "position", (position == first) & (near | (typical < -_FARTHEST)), problem)
