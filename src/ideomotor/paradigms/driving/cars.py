"""Which car a person drove, from their recorded position and joystick."""

import math

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.signal import lfilter

from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.tables.frames import Frames
from ideomotor_lab.designs.driving import CARS, Car

_WINDOW = 0.5
"""Seconds over which movement is compared, long enough that whole pixels do not matter."""
_UNEXPLAINED = 0.1
"""The most of the changes in velocity that the right car may leave unexplained."""


def identify(grid: Frames) -> Car:
    """The car whose equation the data obey, integrated over windows of the recorded times.

    With D a difference across one window, the first-order car has Dp = gain·D∫c, and the
    second-order one D²p = gain·D²∬c − drag·D²∫p. Constants within 1% of a standard car's are its.
    """
    differences = [
        _differences(grid, int(trial)) for trial in np.flatnonzero(included(grid.trials))
    ]
    first, second = (np.hstack(each) for each in zip(*differences, strict=True))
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


def _differences(grid: Frames, trial: int) -> tuple[np.ndarray, np.ndarray]:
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
    series = np.array([np.interp(times, time, each) for each in (position, push, *twice, unseen)])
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
