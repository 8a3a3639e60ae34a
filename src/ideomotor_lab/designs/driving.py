"""The two tasks as a person meets them: cars and trial schedules, in plain NumPy.

Lengths are cm and times are seconds. The joystick runs from −10 (pulled) to 10 (pushed).
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ideomotor_lab.designs import numbered

FRAME = 1 / 60
FULL = 10.0
"""The joystick's limit."""
PUSHED = 0.95 * FULL
"""A Move-and-Go trial ends here, since a first-order push never quite reaches the limit."""
DISTANCE = 10.62
"""From the car to the line. Positions count from the line, so a trial starts at −DISTANCE."""
COUNTDOWN = 3.0
SPEEDS = (0.01, 3.0)
"""The slowest and fastest car of Move-and-Go, in cm/s."""
WAITS = (1.0, 3.0)
"""The range of the wait between the countdown and the car's moving."""

Schedule = Literal["chapter-6", "chapter-5"]


@dataclass(frozen=True)
class Car:
    """ṗ = gain·c without a `drag`; with one, ṗ = v and v̇ = −drag·v + gain·c.

    Neither a stop sign nor a wall stops it: the recorded position may pass the line.
    """

    gain: float
    drag: float | None = None

    @property
    def order(self) -> str:
        """As the option `car` spells it."""
        return "first-order" if self.drag is None else "second-order"

    def coefficients(self, seconds: float) -> tuple[float, float, float, float]:
        """The exact step p′ = p + coast·v + push·c, v′ = keep·v + thrust·c, with c held."""
        if self.drag is None:
            return 0.0, self.gain * seconds, 0.0, self.gain
        coast = -math.expm1(-self.drag * seconds) / self.drag
        push = self.gain * (seconds - coast) / self.drag
        return coast, push, math.exp(-self.drag * seconds), self.gain * coast

    def step(self, position: Any, velocity: Any, joystick: Any, seconds: float) -> tuple[Any, Any]:
        """The position and velocity `seconds` later. Record a sample, then step by its joystick."""
        coast, push, keep, thrust = self.coefficients(seconds)
        return position + coast * velocity + push * joystick, keep * velocity + thrust * joystick


CARS = {"first-order": Car(0.5 / 0.35), "second-order": Car(0.5, 0.35)}
"""Chapter 6's car, given the terminal speed of chapter 5's; and chapter 5's."""


def move_and_go_trials(
    rng: np.random.Generator, trials: int | None = None
) -> dict[str, np.ndarray]:
    """Each trial's `block`, `trial`, `speed` and `wait`: two blocks of 60 by default.

    Speeds are log-spaced and shuffled within a block. Uniform ones would leave almost no slow cars,
    and it takes slow and fast ones to tell sensory speed from the threshold.
    """
    numbers = numbered(trials or 120, 60)
    counts = np.bincount(numbers["block"] - 1)
    speed = np.concatenate([rng.permutation(np.geomspace(*SPEEDS, count)) for count in counts])
    return numbers | {"speed": speed, "wait": rng.uniform(*WAITS, len(speed))}


def speed_and_stop_trials(
    trials: int | None = None, schedule: Schedule = "chapter-6"
) -> dict[str, np.ndarray]:
    """Each trial's `block`, `trial`, `condition` and `duration`.

    Chapter 6 has three blocks of 20 trials of 10 s at a stop sign. Chapter 5 has four blocks of 15
    trials of 6 s, at a stop sign and a wall in turn.
    """
    length, duration, ends = (20, 10.0, 1) if schedule == "chapter-6" else (15, 6.0, 2)
    numbers = numbered(trials or 60, length)
    condition = np.array(["stop-sign", "wall"])[(numbers["block"] - 1) % ends]
    return numbers | {"condition": condition, "duration": np.full(len(condition), duration)}
