"""The two experiments: Move-and-Go, and driving to a stop."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import Fitted, Measured, Paradigm, Spread, included
from ideomotor.options import option
from ideomotor.paradigms.driving import drives, figures, measures, pushes
from ideomotor.sections import Section, number
from ideomotor.series import PREDICTED_ROWS, summarise
from ideomotor.tables import (
    FILE,
    TRIAL,
    TRIAL_ROLE,
    Data,
    Reading,
    Role,
    Table,
    frames,
    place,
    public,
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
_NEAREST, _FARTHEST = 1.05, 100.0
"""A car that starts nearer or farther than these is not measured in cm."""
_PLAIN_SPEED, _LATE = 1.0, 1.2
"""At this many cm/s or more, over a tenth of a study's pushes come within this many seconds."""


def _refuse(table: Table, role: str, where: np.ndarray, problem: str) -> None:
    if where.any():
        value = number(table.frame[role].iloc[where.argmax()])
        column = table.columns[role]
        raise InputError(f"{place(table.frame, where)}, column {column!r}: {value} {problem}")


def _check_joystick(table: Table) -> None:
    size = table.frame["joystick"].abs().where(included(table.frame))
    remedy = 'Rescale it to ±10, as with --derive "joystick={}".'.format
    outside = (size > 1.1 * task.FULL).to_numpy()
    _refuse(table, "joystick", outside, f"is beyond the limit. {remedy('joystick/3276.8')}")
    largest = size.groupby(table.frame[FILE], observed=True).transform("max")
    small = ((size == largest) & (largest <= 1.02) & ((largest > 0) | (size.max() == 0))).to_numpy()
    _refuse(table, "joystick", small, f"is its farthest from rest. {remedy('10*joystick')}")
    firm = np.sign(table.frame["joystick"]).where(size > task.FULL / 4)
    inverted = (firm < 0) & (
        firm.groupby(table.frame[FILE], observed=True).transform("mean") < -0.5
    )
    problem = (
        'is a pull, as most of this file is. If it is a push, add --derive "joystick=-joystick".'
    )
    _refuse(table, "joystick", inverted.to_numpy(), problem)


def _count_from_motion(table: Table) -> None:
    """Give every row its trial's speed, and make time 0 the moment that the car moves.

    Speed may be logged on one row alone. Or it is 0 during the wait, and so shows that moment.
    """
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
        late = firsts & (time > 1).to_numpy()
        _refuse(table, "time", late, f"s is this trial's first time. {remedy}")
    pushed = (speed >= _PLAIN_SPEED) & (frame["joystick"] > task.FULL / 2) & included(frame)
    if time[pushed].groupby(trial).min().quantile(0.1) > _LATE:
        problem = f"s is too late for a push at so fast a car, and most are as late. {remedy}"
        _refuse(table, "time", (pushed & (time > _LATE)).to_numpy(), problem)


def _per_trial(
    table: Table, spread: Spread, measure: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    people = [rows for _, rows in table.frame.groupby("subject", sort=False)]
    return public(pd.concat(spread(measure, people), ignore_index=True))


class MoveAndGo(Paradigm):
    """A car begins to move at some speed, and the person pushes a joystick once they see it."""

    name = "move-and-go"
    summary = "Pushing a joystick as soon as a car is seen to move"
    predicted_rows = 1  # The report needs only the expected reaction times.
    roles = (
        TRIAL_ROLE,
        frames.TIME_ROLE,
        Role("speed", "the car's speed", unit="cm/s", aliases=("car_speed", "velocity")),
        _JOYSTICK,
    )

    def read(self, data: Data, instructions: Reading) -> Table:
        table = super().read(data, instructions)
        frames.check_timing(table, ["joystick"])
        _check_joystick(table)
        _count_from_motion(table)
        return table

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        return frames.sampled(task.move_and_go_trials(rng, trials), 2, task.FRAME)

    def measure(self, table: Table, spread: Spread) -> Measured:
        trials = _per_trial(table, spread, pushes.measure)
        subjects = summarise(trials, ["reaction_time", "movement_time", "push_speed"])
        tables = {"measures": trials, "subjects": subjects}
        return Measured(tables, figures.describe_pushes(trials, subjects))

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return figures.describe_speeds(fitted)


class Driving(Paradigm):
    """The person drives a car to a line as fast as they can, without crossing it."""

    name = "driving"
    summary = "Driving a car to a stop with a joystick"
    predicted_rows = PREDICTED_ROWS
    roles = (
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

    window: measures.Window = option(
        default="distance",
        meaning="Where max_acceleration and max_deceleration are sought: in the first and last "
        "200/465 of the distance, or in the first 3 s and the last 2 s.",
    )

    def read(self, data: Data, instructions: Reading) -> Table:
        table = super().read(data, instructions)
        frames.check_timing(table, drives.SERIES)
        _check_joystick(table)
        frame = table.frame
        position = frame["position"].where(included(frame))
        farthest = position.groupby(frame[FILE], observed=True).transform("min")
        first = position.groupby(frame[TRIAL]).transform("first")
        typical = first.groupby(frame[FILE], observed=True).transform("median")
        _refuse(
            table,
            "position",
            ((position == first) & ((typical > 3) | ((typical >= 0) & (farthest > -1)))).to_numpy(),
            "is where this trial starts, but position counts from the line and is negative before "
            'it. Shift or flip it, as with --derive "position=position-10.62".',
        )
        # --where may have cut the start off.
        near = (farthest > -_NEAREST) & (not instructions.where)
        _refuse(
            table,
            "position",
            ((position == first) & (near | (typical < -_FARTHEST))).to_numpy(),
            'is no start in cm. Convert it, as with --derive "position=position*10.62/465".',
        )
        return table

    def measure(self, table: Table, spread: Spread) -> Measured:
        trials = _per_trial(table, spread, partial(measures.measure, window=self.window))
        subjects = summarise(trials, measures.NAMES)
        tables = {"measures": trials, "subjects": subjects}
        return Measured(tables, figures.describe_measures(table.frame, trials, subjects))

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return figures.describe_drivers(fitted)
