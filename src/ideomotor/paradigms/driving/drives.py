"""One person's Speed-and-Stop trials, each from the moment that they set off."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import Prepared, included
from ideomotor.paradigms.driving import cars
from ideomotor.tables import FILE, frames
from ideomotor_lab.designs.driving import FULL, Car

SERIES = ("position", "joystick")
FEW = 5
"""Fewer trials than this show neither a typical push, nor how the noise differs from the lag."""
_UNDER_WAY = 0.75
_AT_REST = 0.05


@dataclass(frozen=True)
class Starts:
    """Per trial, the last frame at rest (`onset`), the first of a push that is `under_way`, and
    whether the joystick was `pushed` at all.

    A push is under way at three quarters of the person's typical peak. What follows that frame has
    no part in choosing it, so scoring from there adds no bias. It also leaves out most of the
    joystick's first rise, which in people is not exponential, and through which an error in motor
    speed would reach motivation.
    """

    onset: np.ndarray
    under_way: np.ndarray
    pushed: np.ndarray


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
    return Starts((resting * frame).max(axis=1), under_way, peak > 0.2 * typical)


def read_car(grid: frames.Frames, wanted: str) -> Car:
    """The car in the data, which must be the `wanted` one unless that is "auto"."""
    if not included(grid.trials).any():
        raise InputError("no trial can be scored")
    car = cars.identify(grid)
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
            failures.append(f"{source}person {subject}: {error}.")
    raise InputError(failures[0])


def constants(car: Car, step: float) -> dict[str, np.ndarray | float]:
    """What the compiled equations need to know of the task."""
    return {"step": step, "car": np.array(car.coefficients(step)), "gain": car.gain}


def prepare(table: pd.DataFrame, wanted_car: str, from_onset: bool = False) -> Prepared:
    """The arrays that every driver scores. A transition `counts` if both its samples were seen."""
    grid = frames.frames(table, SERIES)
    car, began, step = read_car(grid, wanted_car), starts(grid), grid.clock.step
    many = (included(grid.trials) & began.pushed).sum() >= FEW
    first = began.under_way if many and not from_onset else began.onset
    position, joystick = (grid.values[name] for name in SERIES)
    arrays = {"position": position, "joystick": joystick.clip(-FULL, FULL)}
    if car.drag is not None:
        arrays["velocity"] = cars.velocities(car, position, joystick, step)
    arrays = {name: frames.shifted(array, first) for name, array in arrays.items()}
    seen = frames.shifted(grid.seen, first, False)
    counts = seen[:, 1:] & seen[:, :-1]
    reasons = {"no push": ~began.pushed, "too short": counts.sum(axis=1) < 3}
    start_time = np.where(began.pushed, began.onset * step, np.nan)
    trials = frames.annotate(grid.trials, reasons, start_time=start_time)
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
