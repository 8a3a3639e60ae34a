"""The paper's simulations at many points of its four parameters at once, by the exact solution."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp, padded_length
from ideomotor.paradigms.reach.controller import LIFT_OFF, LONGEST_WAIT, aim_at
from ideomotor.paradigms.reach.movements import ARRIVED
from ideomotor.paradigms.reach.paths import POINTS, STEPS
from ideomotor.theory.minimum_jerk import position_from_sums

GRID: Mapping[str, Sequence[float]] = {
    "threshold": (0, 5, 10, 50, 100, 250, 500),
    "sample_interval": (0.001, 0.005, 0.01, 0.05, 0.15),
    "recency": (0, 0.005, 0.25, 0.5, 1),
    "uncertainty": (30, 40, 45, 50, 100),
}
"""The published values of α, λ (in seconds), ζ and γ."""
TRIALS_PER_RATIO = 240
SHORTEST_INTERVAL = 0.001


def grid_points(held: Mapping[str, float] | None = None) -> pd.DataFrame:
    """The 875 points, or fewer with some parameters `held`."""
    axes = [[held[name]] if held and name in held else values for name, values in GRID.items()]
    return pd.DataFrame(list(itertools.product(*axes)), columns=list(GRID), dtype=float)


class Trials(NamedTuple):
    """One ratio's simulated trials, with the random numbers that every point shares.

    `waiting` holds each trial's samples until the threshold is reached, and `moving` those after,
    which are independent of them. `level` is the lift-off distance.
    """

    waiting: jax.Array
    moving: jax.Array
    duration: jax.Array
    level: jax.Array

    @classmethod
    def draw(
        cls, pairs: np.ndarray, weber: float, duration: np.ndarray, rng: np.random.Generator
    ) -> Trials:
        """Trials with these `pairs` of dots (trials, 2), with the correct side positive."""
        before = round(LONGEST_WAIT / SHORTEST_INTERVAL) + 1
        # At least 2 s, so that most studies share one compiled program.
        after = padded_length(int(max(duration.max(), 2) / SHORTEST_INTERVAL) + 1)
        # Annotated, since inferring these from NumPy's overloads stalls mypy.
        signal: np.ndarray = np.abs(np.diff(pairs))
        noise: np.ndarray = weber * np.hypot(pairs[:, :1], pairs[:, 1:])
        samples = [signal + noise * rng.standard_normal((len(pairs), n)) for n in (before, after)]
        level = rng.uniform(LIFT_OFF[0], LIFT_OFF[1], len(pairs))
        return cls(*jax.device_put([*samples, duration, level]))


def mean_paths(points: pd.DataFrame, ratios: Sequence[Trials], raw: bool = False) -> np.ndarray:
    """The mean of the correct trials' 101-point paths: (points, ratios, 101), in target units.

    With `raw`, the threshold applies to the sum of the samples themselves.
    """
    paths = np.empty((len(points), len(ratios), POINTS))
    for interval, rows in points.groupby("sample_interval").indices.items():
        columns = points[["threshold", "recency", "uncertainty"]].to_numpy(float)[rows].T
        for index, trials in enumerate(ratios):
            paths[rows, index] = np.asarray(_mean_path(columns, float(interval), raw, trials)).T
    return paths


@jax.jit
def _mean_path(points: jax.Array, interval: float, raw: bool, trials: Trials) -> jax.Array:
    def add(sums: tuple, trial: Trials) -> tuple:
        start = _wait(points, interval, raw, trial.waiting)
        path = _windowed(_move(points, interval, start, trial.moving, trial.duration), trial.level)
        correct = (path[-1] > 0) & (jnp.sign(path).sum(axis=0) >= 0)
        return (sums[0] + jnp.where(correct, path, 0.0), sums[1] + correct), None

    empty = (jnp.zeros((POINTS, points.shape[1])), jnp.zeros(points.shape[1]))
    total, count = jax.lax.scan(add, empty, trials)[0]
    return total / jnp.maximum(count, 1)


def _wait(
    points: jax.Array, interval: float, raw: bool, samples: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Each point's memory and total at the sample that reaches its threshold."""
    threshold, recency, _ = points

    def waiting(state: tuple) -> jax.Array:
        index, _, _, compared = state
        return (jnp.abs(compared) < threshold).any() & (index * interval <= LONGEST_WAIT)

    def sample(state: tuple) -> tuple:
        index, memory, total, compared = state
        waits = jnp.abs(compared) < threshold
        memory = jnp.where(waits, memory + recency * (samples[index] - memory), memory)
        compared = jnp.where(waits, compared + jnp.where(raw, samples[index], memory), compared)
        return index + 1, memory, jnp.where(waits, total + memory, total), compared

    first = jnp.full_like(threshold, samples[0])
    return jax.lax.while_loop(waiting, sample, (1, first, first, first))[1:3]


def _move(
    points: jax.Array, interval: float, start: tuple, samples: jax.Array, duration: jax.Array
) -> jax.Array:
    """Positions at 101 even times of the movement: (101, points)."""
    _, recency, uncertainty = points
    scale = 1 / uncertainty

    def sample(index: jax.Array, state: tuple) -> tuple:
        memory, total, before, third, fourth, fifth = state
        aim, rate = aim_at(total * scale), 1 / (duration - index * interval)
        step = (aim - before) * rate**3
        memory += recency * (samples[index] - memory)
        sums = third + step, fourth + step * rate, fifth + step * rate**2
        return memory, total + memory, aim, *sums

    def advance(state: tuple, given: tuple) -> tuple:
        first, stop, remaining = given
        state = jax.lax.fori_loop(first, stop, sample, state)
        return state, position_from_sums(state[2], state[3:], remaining)

    # How many samples come before each time.
    counts = jnp.ceil(STEPS * duration / interval - 1e-9).astype(int)
    given = (jnp.r_[0, counts[:-1]], counts, (1 - STEPS) * duration)
    return jax.lax.scan(advance, (*start, *jnp.zeros((4, len(scale)))), given)[1]


def _windowed(x: jax.Array, level: jax.Array) -> jax.Array:
    """101 points from lift-off until 99% of the way, or else the end, by linear interpolation."""
    size, last = jnp.abs(x), POINTS - 1

    def crossing(height: jax.Array | float) -> jax.Array:
        after = jnp.where(size >= height, np.arange(POINTS)[:, None], last).min(axis=0)
        low, high = jnp.sqrt(jnp.take_along_axis(size, jnp.stack([after - 1, after]), axis=0))
        # Square roots, since a reach leaves its start along a steep curve.
        return after - jnp.where(high**2 >= height, (high - jnp.sqrt(height)) / (high - low), 0.0)

    start, stop = crossing(level), crossing(ARRIVED)
    place = start + (stop - start) * STEPS[:, None]
    whole = jnp.minimum(place.astype(jnp.int32), last - 1)
    low, high = (jnp.take_along_axis(x, whole + n, axis=0, mode="clip") for n in (0, 1))
    return low + (place - whole) * (high - low)
