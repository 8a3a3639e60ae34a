"""One person's Speed-and-Stop trials: which car they drove, and when they set off."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.integrate import cumulative_trapezoid
from scipy.signal import lfilter

from ideomotor.errors import InputError
from ideomotor.model import Prepared, included
from ideomotor.paradigms.driving.reading import SERIES
from ideomotor.series import transitions
from ideomotor.tables import FILE, frames
from ideomotor_lab.designs.driving import CARS, FULL, Car

_WINDOW = 0.5
"""Seconds over which movement is compared, long enough that whole pixels do not matter."""
_UNEXPLAINED = 0.1
"""The most of the changes in velocity that the right car may leave unexplained."""
FEW = 5
"""Fewer trials than this show neither a typical push, nor how the noise differs from the lag."""
_UNDER_WAY = 0.75
_AT_REST = 0.05


def identify(grid: frames.Frames) -> Car:
    """The car whose equation the data obey, integrated over windows of the recorded times.

    With D a difference across one window, the first-order car has Dp = gain·D∫c, and the
    second-order one D²p = gain·D²∬c − drag·D²∫p. Constants within 1% of a standard car's are its.
    """
    differences = [_differences(grid, trial) for trial in np.flatnonzero(included(grid.trials))]
    first, second = (np.hstack(order) for order in zip(*differences, strict=True))
    whole = first[4] <= max(0.2, np.median(first[4]))
    moved, pushed = first[:2, whole]
    bend, push, thrust, drag = second[:4, whole]
    if not (bend.any() and pushed.any()):
        raise InputError("the car or the joystick never moves")
    gain = moved @ pushed / (pushed @ pushed)
    constants = np.linalg.lstsq(np.c_[thrust, -drag], bend)[0]
    fits = [
        (bend - gain * push, Car(gain)),
        (bend - np.c_[thrust, -drag] @ constants, Car(constants[0], max(constants[1], 1e-4))),
    ]
    shares = [residual @ residual / (bend @ bend) for residual, _ in fits]
    car = fits[int(shares[0] > _UNEXPLAINED)][1]
    if min(shares) > _UNEXPLAINED or (car.drag and constants[1] < -0.05):
        raise InputError(
            "position and joystick fit neither car: a first-order one leaves "
            f"{min(shares[0], 1):.0%} of the changes in velocity unexplained, and a second-order "
            f"one {shares[1]:.0%}. Check that --column position=NAME and --column joystick=NAME "
            "name the same car's columns"
        )
    if car.gain < 0:
        raise InputError(
            'the car moves against the joystick. Add --derive "joystick=-joystick" if pushing is '
            "negative"
        )
    usual = CARS[car.order]
    pairs = (car.gain, usual.gain), (car.drag or 1, usual.drag or 1)
    return usual if all(math.isclose(*pair, rel_tol=0.01) for pair in pairs) else car


def _differences(grid: frames.Frames, trial: np.intp) -> tuple[np.ndarray, np.ndarray]:
    """D and D² of p, ∫c, ∬c, ∫p and the unseen time in windows, at times through one trial."""
    length = grid.clock.lengths[trial]
    time, position, joystick = (
        grid.values[name][trial, :length] for name in ("time", "position", "joystick")
    )
    window = min(_WINDOW, (time[-1] - time[0]) / 4)
    held = np.array([joystick, ~grid.seen[trial, :length] / (window or 1)])[:, :-1] * np.diff(time)
    push, unseen = np.pad(held.cumsum(axis=1), ((0, 0), (1, 0)))
    twice = cumulative_trapezoid([push, position], time, initial=0)
    times = np.arange(time[0], time[-1], max(window, 1e-6) / 2)
    series = np.array([np.interp(times, time, x) for x in (position, push, *twice, unseen)])
    first = series[:, 2:] - series[:, :-2]
    return (first[:, 2:] + first[:, :-2]) / 2, first[:, 2:] - first[:, :-2]


def velocities(car: Car, position: np.ndarray, joystick: np.ndarray, step: float) -> np.ndarray:
    """A second-order car's velocity, (trials, frames): the joystick's doing, plus what is left of
    the first velocity, which the first positions show.
    """
    coast, push, keep, thrust = car.coefficients(step)
    driven = lfilter([0, thrust], [1, -keep], joystick)
    fading = keep ** np.arange(joystick.shape[1])
    count = min(round(_WINDOW / step) + 1, len(fading) - 1)
    explained = (coast * driven + push * joystick)[:, :count].sum(axis=1)
    first = (position[:, count] - position[:, 0] - explained) / (coast * fading[:count].sum())
    return driven + first[:, None] * fading


class Starts(NamedTuple):
    """Per trial, the last frame at rest (`onset`), the first of a push that is `under_way`,
    whether the joystick was `pushed` at all, and if so the onset's `time` in seconds.

    A push is under way at three quarters of the person's typical peak. What follows that frame has
    no part in choosing it, so scoring from there adds no bias. It also leaves out most of the
    joystick's first rise, which in people is not exponential, and through which an error in motor
    speed would reach motivation.
    """

    onset: np.ndarray
    under_way: np.ndarray
    pushed: np.ndarray
    time: np.ndarray


def starts(grid: frames.Frames) -> Starts:
    """When each trial's driving began."""
    joystick, counted = grid.values["joystick"], included(grid.trials)
    peak = joystick.max(axis=1)
    moving = peak[counted & (peak > 0.05 * FULL)]
    typical = np.median(moving) if len(moving) else FULL
    level = np.minimum(peak, typical)[:, None]
    under_way = (joystick >= _UNDER_WAY * level).argmax(axis=1)
    frame = np.arange(joystick.shape[1])
    resting = (joystick <= _AT_REST * level) & (frame < under_way[:, None])
    onset, pushed = (resting * frame).max(axis=1), peak > 0.2 * typical
    return Starts(onset, under_way, pushed, np.where(pushed, onset * grid.clock.step, np.nan))


def read_car(grid: frames.Frames, wanted: str) -> Car:
    """The car in the data, which must be the `wanted` one unless that is "auto"."""
    if not included(grid.trials).any():
        raise InputError("no trial can be scored")
    car = identify(grid)
    if wanted not in ("auto", car.order):
        raise InputError(
            f"position and joystick show a {car.order} car, not a {wanted} one. Leave out the "
            "option car"
        )
    return car


def first_car(study: pd.DataFrame, wanted: str) -> Car:
    """The car of the first person whose data show one."""
    failures = []
    for subject, rows in study.groupby("subject", sort=False).indices.items():
        person = study.take(rows)
        try:
            return read_car(frames.frames(person, SERIES), wanted)
        except InputError as error:
            source = f"{person[FILE].iloc[0]}, " if FILE in person else ""
            failures.append(f"{source}person {subject}: {error.message}.")
    raise InputError(failures[0])


def constants(car: Car, step: float) -> dict[str, np.ndarray | float]:
    """What the compiled equations need to know of the task."""
    return {"step": step, "car": np.array(car.coefficients(step)), "gain": car.gain}


def prepare(table: pd.DataFrame, wanted_car: str, from_onset: bool) -> Prepared:
    """The arrays that every driver scores. A transition `counts` if both its samples were seen."""
    grid = frames.frames(table, SERIES)
    car, began, step = read_car(grid, wanted_car), starts(grid), grid.clock.step
    many = (included(grid.trials) & began.pushed).sum() >= FEW
    first = began.under_way if many and not from_onset else began.onset
    position, joystick = (grid.values[name] for name in SERIES)
    arrays = {"position": position, "joystick": joystick.clip(-FULL, FULL)}
    if car.drag is not None:
        arrays["velocity"] = velocities(car, position, joystick, step)
    arrays = {name: frames.shifted(array, first) for name, array in arrays.items()}
    seen = frames.shifted(grid.seen, first, False)
    counts = transitions(seen)
    reasons = {"no push": ~began.pushed, "too short": counts.sum(axis=1) < 3}
    trials = frames.annotate(grid.trials, reasons, start_time=began.time)
    arrays["counts"] = counts = counts & included(trials)[:, None]

    ends = arrays["joystick"][:, 1:]
    sides = np.sign(ends) * (np.abs(ends) >= FULL) * counts
    notes = list(grid.notes)
    if sides.any():
        most = min(1 << int(np.abs(sides).sum(axis=1).max()).bit_length(), sides.shape[1])
        places = np.argsort(sides == 0, axis=1, kind="stable")[:, : max(most, 64)]
        arrays |= {"limit_frames": places, "limit_sides": np.take_along_axis(sides, places, 1)}
        share = np.abs(sides).sum() / counts.sum()
        notes.append(f"the joystick is at its limit in {100 * share:.2g}% of samples")
    if not many and not from_onset:
        notes.append(f"with under {FEW} trials, motor noise is taken to be white")
    shared = constants(car, step) | {"drag": car.drag or np.nan}
    fixed = {"second_order": car.drag is not None, "many": bool(many)}
    return Prepared(trials, arrays, shared, fixed, notes=notes, observations=int(counts.sum()))
