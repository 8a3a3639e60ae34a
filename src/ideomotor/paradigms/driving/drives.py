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
from ideomotor.series import at_knots, transitions
from ideomotor.tables import FILE, frames
from ideomotor.theory.lqg_path import knot_frames
from ideomotor_lab.designs.driving import CARS, FULL, Car

_WINDOW = 0.5
"""Seconds over which movement is compared, long enough that whole pixels do not matter."""
_UNEXPLAINED = 0.1
"""The most of the changes in velocity that the right car may leave unexplained."""
_TRIALS = 16
"""The fullest trials in which the joystick moved, which are enough to show the car."""
_SLIGHT_LEAK = 0.01
"""Per second. A smaller leak is taken for none."""
_UNDER_WAY = 0.25
_AT_REST = 0.05


def identify(grid: frames.Frames) -> Car:
    """The car whose equation the data obey, integrated over windows of the recorded times.

    A joystick sample may have moved the car after its own position, or before it. The reading that
    leaves less unexplained is taken.
    """
    moving = np.ptp(grid.values["joystick"], axis=1) > 0.05 * FULL
    fullness = grid.seen.sum(axis=1) * (moving & included(grid.trials))
    if not fullness.any():
        raise InputError("the car or the joystick never moves")
    counted = np.argsort(-fullness, kind="stable")[: min(_TRIALS, np.count_nonzero(fullness))]
    readings = [_cars(grid, counted, pairing) for pairing in (slice(None, -1), slice(1, None))]
    (first_share, first), (second_share, second) = (
        min(fits, key=lambda fit: fit[0]) for fits in zip(*readings, strict=True)
    )
    # A second-order car with much drag can mimic a first-order one, which is the simpler.
    simple = first_share <= min(2 * second_share + 1e-4, _UNEXPLAINED)
    if not simple and (second_share > _UNEXPLAINED or second.drag < -0.05):
        raise InputError(
            "position and joystick fit neither car: a first-order one leaves "
            f"{min(first_share, 1):.0%} of the changes in velocity unexplained, and a second-order "
            f"one {second_share:.0%}. Check that --column position=NAME and --column joystick=NAME "
            "name the same car's columns"
        )
    car = first if simple else Car(second.gain, max(second.drag, 1e-4))
    if car.gain < 0:
        raise InputError(
            'the car moves against the joystick. Add --derive "joystick=-joystick" if pushing is '
            "negative"
        )
    return next((usual for usual in CARS.values() if _alike(car, usual)), car)


def _alike(car: Car, usual: Car) -> bool:
    """Whether their constants agree within about 1%."""
    pairs = (car.gain, usual.gain), (car.drag or 1, usual.drag or 1)
    return (
        car.order == usual.order
        and all(math.isclose(*pair, rel_tol=0.01) for pair in pairs)
        and abs(car.leak - usual.leak) < _SLIGHT_LEAK
        and abs(car.leak * car.rest - usual.leak * usual.rest) < 4 * _SLIGHT_LEAK
    )


def _cars(grid: frames.Frames, trials: np.ndarray, pairing: slice) -> list[tuple[float, Car]]:
    """The best car of each order, with the share of the changes in velocity that it leaves.

    With D a difference across one window, the first-order car has
    Dp = gain·D∫c − leak·D∫p + leak·rest·Dt, and the second-order one D²p = gain·D²∬c − drag·D²∫p.
    """
    differences = [_differences(grid, trial, pairing) for trial in trials]
    first, second = (np.hstack(order) for order in zip(*differences, strict=True))
    whole = first[-1] <= max(0.2, np.median(first[-1]))
    moved, pushed, _, place, window = first[:-1, whole]
    bend, push, thrust, drag, _ = second[:-1, whole]
    if not (bend.any() and pushed.any()):
        raise InputError("the car or the joystick never moves")
    gain, leak, drift = np.linalg.lstsq(np.c_[pushed, -place, window], moved)[0]
    leaky = Car(gain, None, leak, drift / leak) if abs(leak) >= _SLIGHT_LEAK else None
    simple = leaky or Car(moved @ pushed / (pushed @ pushed))
    constants = np.linalg.lstsq(np.c_[thrust, -drag], bend)[0]
    fits = [
        (bend - simple.gain * push + simple.leak * drag, simple),
        (bend - np.c_[thrust, -drag] @ constants, Car(*constants)),
    ]
    # Any smooth approach looks like a leak, so only what the joystick adds to one counts.
    unleaked = bend - drag * (drag @ bend) / (drag @ drag)
    return [(residual @ residual / (unleaked @ unleaked), car) for residual, car in fits]


def _differences(
    grid: frames.Frames, trial: np.intp, pairing: slice
) -> tuple[np.ndarray, np.ndarray]:
    """D and D² of p, ∫c, ∬c, ∫p, t and the unseen time in windows, at times through one trial."""
    length = grid.clock.lengths[trial]
    time, position, joystick = (
        grid.values[name][trial, :length] for name in ("time", "position", "joystick")
    )
    window = min(_WINDOW, (time[-1] - time[0]) / 4)
    rates = np.array([joystick, ~grid.seen[trial, :length] / (window or 1)])[:, pairing]
    push, unseen = np.pad((rates * np.diff(time)).cumsum(axis=1), ((0, 0), (1, 0)))
    twice = cumulative_trapezoid([push, position], time, initial=0)
    times = np.arange(time[0], time[-1], max(window, 1e-6) / 2)
    series = np.array([np.interp(times, time, x) for x in (position, push, *twice, time, unseen)])
    first = series[:, 2:] - series[:, :-2]
    return (first[:, 2:] + first[:, :-2]) / 2, first[:, 2:] - first[:, :-2]


def velocities(car: Car, position: np.ndarray, joystick: np.ndarray, step: float) -> np.ndarray:
    """A second-order car's velocity, (trials, frames): the joystick's doing, plus what is left of
    the first velocity, which the first positions show.
    """
    _, coast, push, keep, thrust = car.coefficients(step)
    driven = lfilter([0, thrust], [1, -keep], joystick)
    fading = keep ** np.arange(joystick.shape[1])
    count = min(round(_WINDOW / step) + 1, len(fading) - 1)
    explained = (coast * driven + push * joystick)[:, :count].sum(axis=1)
    first = (position[:, count] - position[:, 0] - explained) / (coast * fading[:count].sum())
    return driven + first[:, None] * fading


class Starts(NamedTuple):
    """Per trial, the last frame at rest (`onset`) before the joystick first reaches a quarter of
    the person's typical peak; whether it was `pushed` at all; and if so the onset's `time` (s).
    """

    onset: np.ndarray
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
    return Starts(onset, pushed, np.where(pushed, onset * grid.clock.step, np.nan))


def read_car(grid: frames.Frames, wanted: str) -> Car:
    """The car in the data, which must be the `wanted` one unless that is "auto"."""
    if not included(grid.trials).any():
        raise InputError("no trial can be scored")
    car = identify(grid)
    shown = "leaky" if car.leak else car.order
    if wanted not in ("auto", shown, car.order):
        raise InputError(
            f"position and joystick show a {shown} car, not a {wanted} one. Leave out the "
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
    numbers = {"gain": car.gain, "drag": car.drag or np.nan, "leak": car.leak, "rest": car.rest}
    return {"step": step, "car": np.array(car.coefficients(step)), **numbers}


def prepare(table: pd.DataFrame, wanted_car: str, every_frame: bool) -> Prepared:
    """Each trial from its onset: the position at the knots, and if asked for `every_frame`.

    A trial's `start` is its first position, any velocity, and joystick.
    """
    grid = frames.frames(table, SERIES)
    car, began, step = read_car(grid, wanted_car), starts(grid), grid.clock.step
    position, joystick = (grid.values[name] for name in SERIES)
    series = {"position": position}
    if car.drag is not None:
        series["velocity"] = velocities(car, position, joystick, step)
    series["joystick"] = joystick.clip(-FULL, FULL)
    series = {name: frames.shifted(array, began.onset) for name, array in series.items()}
    seen = frames.shifted(grid.seen, began.onset, False)
    knots = knot_frames(seen.shape[1] - 1)
    reasons = {"no push": ~began.pushed, "too short": seen[:, knots].sum(axis=1) < 3}
    trials = frames.annotate(grid.trials, reasons, start_time=began.time)
    if not (counted := included(trials)).any():
        raise InputError("no trial can be scored")

    arrays, shared = at_knots(series["position"][..., None], seen, counted, knots)
    arrays["start"] = np.column_stack([array[:, 0] for array in series.values()])
    shared |= constants(car, step) | {"usual_start": np.median(arrays["start"][counted], axis=0)}
    if every_frame:
        arrays |= series | {"counts": transitions(seen) & counted[:, None]}
    fixed = {"second_order": car.drag is not None, "knots": knots}
    observations = int(arrays["path_counts"][counted].sum())
    return Prepared(trials, arrays, shared, fixed, notes=grid.notes, observations=observations)
