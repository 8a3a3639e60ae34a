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
SPEEDS = (0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08, 0.09, 0.1, 0.15, 0.2, 0.25, 0.3)
"""The cars of Move-and-Go in cm/s, as in the recording that the dissertation's author published."""
WIDE_SPEEDS = (0.01, 3.0)
"""The ends of the log-spaced speeds that version 0.2.0 showed."""
WAITS = (1.0, 3.0)
"""The range of the wait between the countdown and the car's moving."""

Schedule = Literal["chapter-6", "chapter-5"]


@dataclass(frozen=True)
class Car:
    """ṗ = gain·c − leak·(p − rest) without a `drag`; with one, ṗ = v and v̇ = −drag·v + gain·c.

    Neither a stop sign nor a wall stops it: the recorded position may pass the line.
    """

    gain: float
    drag: float | None = None
    leak: float = 0.0
    rest: float = 0.0

    @property
    def order(self) -> str:
        """Which of the two equations it obeys."""
        return "first-order" if self.drag is None else "second-order"

    def coefficients(self, seconds: float) -> tuple[float, float, float, float, float]:
        """The exact step with c held, as (lost, coast, push, keep, thrust) in

        p′ = p − lost·(p − rest) + coast·v + push·c,  v′ = keep·v + thrust·c.
        """
        if self.drag is None:
            lost = -math.expm1(-self.leak * seconds)
            return lost, 0.0, self.gain * (lost / self.leak if self.leak else seconds), 0.0, 0.0
        coast = -math.expm1(-self.drag * seconds) / self.drag
        push = self.gain * (seconds - coast) / self.drag
        return 0.0, coast, push, math.exp(-self.drag * seconds), self.gain * coast

    def step(self, position: Any, velocity: Any, joystick: Any, seconds: float) -> tuple[Any, Any]:
        """The position and velocity `seconds` later. Record a sample, then step by its joystick.

        A first-order car has no velocity of its own, and gives 0.
        """
        lost, coast, push, keep, thrust = self.coefficients(seconds)
        moved = coast * velocity + push * joystick - lost * (position - self.rest)
        return position + moved, keep * velocity + thrust * joystick


CARS = {
    "leaky": Car(1.402, leak=0.35, rest=-3.4167),
    "first-order": Car(0.5 / 0.35),
    "second-order": Car(0.5, 0.35),
}
"""Chapter 6's car, from its author's recording; version 0.2.0's guess at it; and chapter 5's."""


def move_and_go_trials(
    rng: np.random.Generator, trials: int | None = None, wide: bool = False
) -> dict[str, np.ndarray]:
    """Each trial's `block`, `trial`, `speed` and `wait`: two blocks of 60 by default.

    Each block has the `SPEEDS` about equally often, in random order; or `wide` ones, log-spaced.
    """

    def speeds(count: int) -> np.ndarray:
        if wide:
            return np.geomspace(*WIDE_SPEEDS, count)
        return np.take(SPEEDS, (np.arange(count) * 2 + 1) * len(SPEEDS) // (2 * count))

    numbers = numbered(trials or 120, 60)
    speed = np.concatenate([rng.permutation(speeds(n)) for n in np.bincount(numbers["block"] - 1)])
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
