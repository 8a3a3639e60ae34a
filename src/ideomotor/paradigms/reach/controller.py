"""The evidence-weighted controller, run sample by sample."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import erf

from ideomotor.paradigms.reach.paths import STEPS, between
from ideomotor.theory.minimum_jerk import Chase, jerk
from ideomotor_lab.designs.dots import TARGET_MM

LONGEST_WAIT = 5.0
"""Seconds after which the movement starts, whatever the threshold."""
LIFT_OFF = (0.01 / TARGET_MM, 0.1 / TARGET_MM)
"""The recording notices a movement at a distance drawn uniformly from this range."""
LATER_LIFT_OFF = 0.28 / TARGET_MM
_EULER_STEP = 0.001

Position = Callable[[np.ndarray], np.ndarray]
"""Each reach's position in target units at times of shape (reaches, n)."""


class Mind(NamedTuple):
    """What drives a reach. Positive is towards the correct side, and time 0 is its start.

    From `lead` seconds before the start, a sample s ~ Normal(`signal`, `noise`) arrives every
    `sample_interval` λ. Memory is e_1 = s_1, then e_k = ζ s_k + (1 − ζ) e_{k−1} with
    ζ = λ / `memory_time`. The belief in the correct side is Φ(z), with z = z_0 + `gain`·λ·Σe and a
    starting guess z_0 ~ Normal(`guess`·`pull`, `guess`). Nothing moves until |Σe| reaches
    `threshold`. `signal`, `noise` and `lead` may have a value per reach.
    """

    signal: Any
    noise: Any
    gain: Any
    memory_time: Any
    sample_interval: Any
    motor_noise: Any = 0.0
    lapse: Any = 0.0
    threshold: Any = None
    lead: Any = 0.0
    guess: Any = 0.0
    pull: Any = 0.0


@dataclass(frozen=True)
class Rules:
    """Structural choices.

    With `certainty` the whole update is scaled by certainty and aims at the favoured target.
    With `raw` the threshold applies to the sum of the samples themselves. With `fading` the
    starting guess shrinks linearly to nothing over the movement.
    """

    certainty: bool = False
    raw: bool = False
    fading: bool = False


@dataclass(frozen=True)
class Reaches:
    """Simulated reaches: when each `begins`, `lifts` off and `ends`, and its planned `position`."""

    begins: np.ndarray
    lifts: np.ndarray
    ends: np.ndarray
    position: Position


def certainty(aim: Any, xp: Any = np) -> Any:
    """1 − H(w)/ln 2, where the aim is 2w − 1 and H is entropy."""
    size = xp.minimum(xp.abs(aim), 1 - 1e-12)
    return ((1 + size) * xp.log(1 + size) + (1 - size) * xp.log(1 - size)) / math.log(4)


def wobble(progress: Any, first: Any, second: Any) -> Any:
    """Motor noise of unit SD at mid-movement: a bow and an S-bend, which vanish at both ends."""
    return 64 * (progress * (1 - progress)) ** 3 * (first + 3 * (2 * progress - 1) * second)


def reach(
    mind: Mind, rules: Rules, duration: np.ndarray, rng: np.random.Generator, waits: bool = True
) -> Reaches:
    """A reach for each `duration`, which follows the wait for the threshold if it `waits`."""
    count, interval = len(duration), mind.sample_interval
    lead = np.maximum(mind.lead, -duration)
    horizon = (lead + duration).max() + (LONGEST_WAIT if mind.threshold and waits else 0)
    idle, length = math.ceil(max(-lead.min(), 0) / interval), int(horizon / interval) + 2
    times = interval * np.arange(-idle, length) - lead[:, None]
    samples = mind.signal + mind.noise * rng.standard_normal((length, count))
    totals = np.vstack([np.zeros((idle, count)), _remembered(samples, mind).cumsum(axis=0)]).T

    begins = np.zeros(count)
    if mind.threshold:
        compared = samples.cumsum(axis=0).T if rules.raw else totals[:, idle:]
        reached = (np.abs(compared) >= mind.threshold) | (times[:, idle:] >= LONGEST_WAIT)
        reached[:, -1] = True
        begins = np.maximum(times[np.arange(count), idle + reached.argmax(axis=1)], 0)
    lapses = rng.random(count) < mind.lapse
    begins[lapses] = 0
    ends = begins + duration if waits else duration
    begins = np.minimum(begins, 0.95 * ends)

    guess = mind.guess * (mind.pull + rng.standard_normal((count, 1)))
    if rules.fading:
        guess = guess * np.clip(1 - (times + interval / 2) / ends[:, None], 0, 1)
    aims = erf((guess + mind.gain * interval * totals) / math.sqrt(2))
    aims[lapses] = rng.choice([-1.0, 1.0], size=(lapses.sum(), 1))
    updates = np.maximum(times, begins[:, None])
    position = _hesitant(aims, ends, interval) if rules.certainty else Chase(updates, aims, ends)
    level = LATER_LIFT_OFF if rules.certainty else rng.uniform(*LIFT_OFF, size=(count, 1))
    return Reaches(begins, _lift_off(position, begins, ends, level), ends, position)


def _remembered(samples: np.ndarray, mind: Mind) -> np.ndarray:
    recency = mind.sample_interval / max(mind.memory_time, mind.sample_interval)
    memory = recency * samples
    memory[0] = samples[0]
    for index in range(1, len(samples)):
        memory[index] += (1 - recency) * memory[index - 1]
    return memory


def _hesitant(aims: np.ndarray, ends: np.ndarray, interval: float) -> Position:
    """The later variant, which has no exact solution and is defined by its Euler steps of 1 ms."""
    counts = np.maximum(np.rint(ends / _EULER_STEP), 1)
    weights, targets = _EULER_STEP * certainty(aims).T, np.sign(aims).T
    x = np.zeros((int(counts.max()) + 2, len(ends)))
    velocity, acceleration = np.zeros((2, len(ends)))
    for step in range(len(x) - 1):
        latest = min(int(step * _EULER_STEP / interval + 1e-9), len(weights) - 1)
        weight, remaining = weights[latest] * (step < counts), np.maximum(counts - step, 1)
        change = jerk(x[step], velocity, acceleration, targets[latest], remaining * _EULER_STEP)
        x[step + 1] = x[step] + weight * velocity
        velocity, acceleration = velocity + weight * acceleration, acceleration + weight * change

    def position(times: np.ndarray) -> np.ndarray:
        whole, part = np.divmod(np.clip(times / _EULER_STEP, 0, len(x) - 2), 1)
        before, after = (np.take_along_axis(x.T, whole.astype(int) + n, axis=1) for n in (0, 1))
        return before + part * (after - before)

    return position


def _lift_off(position: Position, begins: np.ndarray, ends: np.ndarray, level: Any) -> np.ndarray:
    """When each reach first passes its lift-off distance, to a 3,200th of its duration."""
    rows, early, late = np.arange(len(ends)), begins, ends
    for steps in (STEPS, np.linspace(0, 1, 33)):
        times = between(early, late, steps)
        after = np.maximum((np.abs(position(times)) > level).argmax(axis=1), 1)
        early, late = times[rows, after - 1], times[rows, after]
    return (early + late) / 2
