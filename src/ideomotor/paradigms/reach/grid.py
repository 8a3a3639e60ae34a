"""The paper's simulations at many points of its four parameters at once, by the exact solution."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp, padded_length
from ideomotor.paradigms.reach.approach import ARRIVED
from ideomotor.paradigms.reach.belief import aim_at
from ideomotor.paradigms.reach.controller import LIFT_OFF, LONGEST_WAIT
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


@dataclass(frozen=True)
class Trials:
    """One ratio's simulated trials, with the random numbers that every point shares.

    `waiting` holds each trial's samples until the threshold is reached, and `moving` those after,
    which are independent of them. `level` is the lift-off distance.
    """

    waiting: Any
    moving: Any
    duration: Any
    level: Any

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
        own = points[["threshold", "recency", "uncertainty"]].to_numpy(float)[rows].T
        for index, each in enumerate(ratios):
            trials = (each.waiting, each.moving, each.duration, each.level)
            paths[rows, index] = np.asarray(_mean_path(own, float(interval), raw, trials)).T
    return paths


@jax.jit
def _mean_path(points: Any, interval: Any, raw: Any, trials: Any) -> Any:
    def add(sums: Any, trial: Any) -> Any:
        waiting, moving, duration, level = trial
        start = _wait(points, interval, raw, waiting)
        path = _windowed(_move(points, interval, start, moving, duration), level)
        correct = (path[-1] > 0) & (jnp.sign(path).sum(axis=0) >= 0)
        return (sums[0] + jnp.where(correct, path, 0.0), sums[1] + correct), None

    empty = (jnp.zeros((POINTS, points.shape[1])), jnp.zeros(points.shape[1]))
    total, count = jax.lax.scan(add, empty, trials)[0]
    return total / jnp.maximum(count, 1)


def _wait(points: Any, interval: Any, raw: Any, samples: Any) -> tuple[Any, Any]:
    """Each point's memory and total at the sample that reaches its threshold."""
    threshold, recency, _ = points

    def waiting(state: Any) -> Any:
        index, _, _, compared = state
        return (jnp.abs(compared) < threshold).any() & (index * interval <= LONGEST_WAIT)

    def sample(state: Any) -> Any:
        index, memory, total, compared = state
        waits = jnp.abs(compared) < threshold
        memory = jnp.where(waits, memory + recency * (samples[index] - memory), memory)
        compared = jnp.where(waits, compared + jnp.where(raw, samples[index], memory), compared)
        return index + 1, memory, jnp.where(waits, total + memory, total), compared

    first = jnp.full_like(threshold, samples[0])
    return jax.lax.while_loop(waiting, sample, (1, first, first, first))[1:3]


def _move(points: Any, interval: Any, start: Any, samples: Any, duration: Any) -> Any:
    """Positions at 101 even times of the movement: (101, points)."""
    _, recency, uncertainty = points
    scale = 1 / uncertainty

    def sample(index: Any, state: Any) -> Any:
        memory, total, before, third, fourth, fifth = state
        aim, rate = aim_at(total * scale), 1 / (duration - index * interval)
        step = (aim - before) * rate**3
        memory += recency * (samples[index] - memory)
        return (
            memory,
            total + memory,
            aim,
            third + step,
            fourth + step * rate,
            fifth + step * rate**2,
        )

    def advance(state: Any, given: Any) -> Any:
        first, stop, remaining = given
        state = jax.lax.fori_loop(first, stop, sample, state)
        return state, position_from_sums(state[2], state[3:], remaining)

    # How many samples come before each time.
    counts = jnp.ceil(STEPS * duration / interval - 1e-9).astype(int)
    given = (jnp.r_[0, counts[:-1]], counts, (1 - STEPS) * duration)
    return jax.lax.scan(advance, (*start, *jnp.zeros((4, len(scale)))), given)[1]


def _windowed(x: Any, level: Any) -> Any:
    """101 points from lift-off until 99% of the way, or else the end, by linear interpolation."""
    size, last = jnp.abs(x), POINTS - 1

    def crossing(height: Any) -> Any:
        after = jnp.where(size >= height, np.arange(POINTS)[:, None], last).min(axis=0)
        low, high = jnp.sqrt(jnp.take_along_axis(size, jnp.stack([after - 1, after]), axis=0))
        # Square roots, since a reach leaves its start along a steep curve.
        return after - jnp.where(high**2 >= height, (high - jnp.sqrt(height)) / (high - low), 0.0)

    start, stop = crossing(level), crossing(ARRIVED)
    place = start + (stop - start) * STEPS[:, None]
    whole = jnp.minimum(place.astype(jnp.int32), last - 1)
    low, high = (jnp.take_along_axis(x, whole + n, axis=0, mode="clip") for n in (0, 1))
    return low + (place - whole) * (high - low)
