"""The evidence-weighted controller, run sample by sample, and the table that recording it gives."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erf, erfcx

from ideomotor.engine import jax, jnp
from ideomotor.paradigms.reach.design import (
    DURATION,
    GOAL,
    LATENESS,
    START,
    TARGET,
    cell_columns,
    has_dots,
)
from ideomotor.paradigms.reach.movements import ARRIVED, ARRIVING, LEAVING, Movements
from ideomotor.paradigms.reach.paths import STEPS, between
from ideomotor.tables import EXCLUDED
from ideomotor.theory.minimum_jerk import Chase, Corrections, jerk, minimum_jerk
from ideomotor_lab.designs.dots import TARGET_MM

LONGEST_WAIT = 5.0
"""Seconds after which the movement starts, whatever the threshold."""
LIFT_OFF = (0.01 / TARGET_MM, 0.1 / TARGET_MM)
"""The recording notices a movement at a distance drawn uniformly from this range."""
LATER_LIFT_OFF = 0.28 / TARGET_MM
_EULER_STEP = 0.001

Position = Callable[[np.ndarray], np.ndarray]
"""Each reach's position in target units at times of shape (reaches, n)."""

_SURE = 6.0
"""Beyond this, erf is 1 in double precision."""
# erfcx(x) is nearly a straight line in t = (3 − x)/(3 + x), so a short polynomial is exact.
_SERIES = Chebyshev.interpolate(lambda t: erfcx(3 * (1 - t) / (1 + t)), 16, [-1 / 3, 1])
_COEFFICIENTS = _SERIES.convert(kind=Polynomial).coef.tolist()
_AHEAD = 290 / TARGET_MM
"""How far ahead the targets are, in target units."""
_AT_ONCE = 500
_DESIGN = ("subject", "session", "block", "trial", "condition", "n_left", "n_right", EXCLUDED)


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
    horizon: Any = math.inf


@dataclass(frozen=True)
class Rules:
    """Structural choices.

    With `certainty` the whole update is scaled by certainty and aims at the favoured target.
    With `raw` the threshold applies to the sum of the samples themselves. With `fading` the
    starting guess shrinks linearly to nothing over the movement. With `corrective` each change of
    aim is made good within the mind's `horizon`, and not only by the end of the reach.
    """

    certainty: bool = False
    raw: bool = False
    fading: bool = False
    corrective: bool = False


class Reaches(NamedTuple):
    """Simulated reaches: when each `begins` and `ends`, and its planned `position`."""

    begins: np.ndarray
    ends: np.ndarray
    position: Position


def aim_at(z: jax.Array) -> jax.Array:
    """2Φ(z) − 1 = erf(z/√2), to 1e-13. XLA's own erf takes one number at a time."""
    size = jnp.minimum(jnp.abs(z) * 0.5**0.5, _SURE)
    t, scaled = (3 - size) / (3 + size), 0.0
    for coefficient in reversed(_COEFFICIENTS):
        scaled = scaled * t + coefficient
    return jnp.sign(z) * (1 - jnp.exp(-size * size) * scaled)


def certainty(aim: Any, xp: ModuleType = np) -> Any:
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
    if rules.certainty:
        return Reaches(begins, ends, _hesitant(aims, ends, interval))
    if rules.corrective:
        return Reaches(begins, ends, Corrections(updates, aims, ends, mind.horizon))
    return Reaches(begins, ends, Chase(updates, aims, ends))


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


def _lift_off(reaches: Reaches, rules: Rules, rng: np.random.Generator) -> np.ndarray:
    """When each reach first passes its lift-off distance, to a 3,200th of its duration."""
    early, late, position = reaches
    rows = np.arange(len(late))
    level = LATER_LIFT_OFF if rules.certainty else rng.uniform(*LIFT_OFF, size=(len(late), 1))
    for steps in (STEPS, np.linspace(0, 1, 33)):
        times = between(early, late, steps)
        after = np.maximum((np.abs(position(times)) > level).argmax(axis=1), 1)
        early, late = times[rows, after - 1], times[rows, after]
    return (early + late) / 2


def record(
    table: pd.DataFrame,
    mind: Callable[[pd.DataFrame], Mind],
    rules: Rules,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """A row per sample for a design, or for a person's own rows at their own timing."""
    if fresh := "time" not in table:
        trials, inner = table, not has_dots(table)
    else:
        movements = Movements.of(table)
        trials, inner = movements.design, movements.inner
        # A copy of every other column for each sample would take most of a large fit's memory.
        needed = {*_DESIGN, *cell_columns(trials)}
        trials = trials[[name for name in trials if name in needed or name.startswith("_")]]
    batches = (trials.iloc[first : first + _AT_ONCE] for first in range(0, len(trials), _AT_ONCE))
    parts = [_samples(batch, mind(batch), rules, rng, fresh, inner) for batch in batches]
    series = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    rows = np.repeat(np.arange(len(trials)), series["time"].shape[1])
    recorded = trials.drop(columns=[START, DURATION, GOAL, TARGET, LATENESS]).take(rows)
    return recorded.reset_index(drop=True).assign(**{n: s.ravel() for n, s in series.items()})


def _samples(
    trials: pd.DataFrame,
    mind: Mind,
    rules: Rules,
    rng: np.random.Generator,
    fresh: bool,
    inner: bool,
) -> dict[str, np.ndarray]:
    """Each column's samples: (trials, n)."""
    start, duration, goal, target = trials[[START, DURATION, GOAL, TARGET]].to_numpy(float).T
    reaches = reach(mind, rules, duration, rng, waits=fresh)
    steps = STEPS if fresh else STEPS[::2]
    first = np.zeros(len(trials)) if inner else _lift_off(reaches, rules, rng)
    time = between(first, reaches.ends, steps)
    progress = (time - reaches.begins[:, None]) / (reaches.ends - reaches.begins)[:, None]
    noise = wobble(progress.clip(0, 1), *rng.standard_normal((2, len(trials), 1)))
    x = reaches.position(time) + mind.motor_noise * noise
    # Before lift-off the recording shows no movement.
    x[:, 0] = 0
    correct = x[:, -1] > 0
    if has_dots(trials):
        arrived = np.logical_or.accumulate(np.abs(x) >= ARRIVED, axis=1)
        correct &= (np.sign(x) * ~arrived).sum(axis=1) >= 0
    time, zero = time + start[:, None], np.zeros((len(trials), 1))
    if inner:
        time, position = _with_approach(time, x)
    else:
        time, position = np.hstack([zero, time]), {"x": np.hstack([zero, x])}
    position["x"] *= goal[:, None]
    columns = {name: (axis * target[:, None]).round(4) + 0.0 for name, axis in position.items()}
    flags = np.broadcast_to(correct[:, None], time.shape).astype(float)
    return {"time": time.round(6), **columns, "correct": flags}


def _with_approach(time: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A forward motion, of which the model says nothing, that makes `time` the mouse's window.

    The cursor goes straight ahead as it leaves the start and as it enters the target.
    """
    zero, length = np.zeros((len(x), 1)), np.hypot(x[:, -1], _AHEAD)
    share = minimum_jerk(np.linspace(0.135, 0.753, x.shape[1]))
    share = (share - share[0]) / (share[-1] - share[0])
    y = between(LEAVING * length, _AHEAD - ARRIVING * length, share)
    rest = np.maximum(time[:, :1] - 0.03, time[:, :1] / 2)
    position = {
        "x": np.hstack([zero, zero, x, x[:, -1:]]),
        "y": np.hstack([zero, zero, y, zero + _AHEAD]),
    }
    return np.hstack([zero, rest, time, time[:, -1:] + 0.1]), position
