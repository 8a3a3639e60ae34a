"""The smoothest movement (Hogan 1984), and its feedback controller (Hoff & Arbib 1993)."""

from types import ModuleType
from typing import Any

import numpy as np


def minimum_jerk(progress: Any, xp: ModuleType = np) -> Any:
    """The share of the distance covered at a share r of the duration: S = 10r³ − 15r⁴ + 6r⁵.

    It is 0 before the movement and 1 after it. `xp` is NumPy or `jax.numpy`.
    """
    r = xp.clip(progress, 0.0, 1.0)
    return r * r * r * (10 + r * (6 * r - 15))


def jerk(position: Any, velocity: Any, acceleration: Any, aim: Any, remaining: Any) -> Any:
    """The controller: x‴ = 60(u − x)/D³ − 36x′/D² − 9x″/D, for aim u and remaining time D."""
    rate = 1 / remaining
    return rate * (rate * (rate * 60 * (aim - position) - 36 * velocity) - 9 * acceleration)


def position_from_sums(aim: Any, sums: Any, remaining: Any) -> Any:
    """x = u − 10D³M₃ + 15D⁴M₄ − 6D⁵M₅, where `sums` are M_p = Σ Δu_k / D_k^p so far."""
    third, fourth, fifth = sums
    inner = 10 * third - remaining * (15 * fourth - 6 * remaining * fifth)
    return aim - remaining * remaining * remaining * inner


class Chase:
    """The controller's exact path from rest, when its aim changes in steps.

    Each change of aim adds one minimum-jerk movement that ends with the reach:
    x(t) = Σ_k (u_k − u_{k−1}) S((t − t_k)/(t_f − t_k)), with u_0 = 0. Running sums make the cost
    linear in the number of changes.

    `updates` (t_k, never decreasing) and `aims` (u_k) have shape (reaches, changes), and `ends`
    (t_f) has shape (reaches,). Changes at or after the end are ignored.
    """

    def __init__(self, updates: np.ndarray, aims: np.ndarray, ends: np.ndarray) -> None:
        self._ends = ends[:, None]
        remaining = self._ends - updates
        timely = remaining > 1e-9
        rate = 1 / np.where(timely, remaining, 1.0)
        steps = np.diff(aims, prepend=0.0) * timely
        third = steps * rate * rate * rate
        terms = (steps, third, third * rate, third * rate * rate)
        self._sums = [np.cumsum(term, axis=1).ravel() for term in terms]
        # All reaches on one clock, so that one search finds each time's latest change.
        self._shifts = (np.ptp(np.r_[updates.ravel(), ends]) + 1) * np.arange(len(ends))[:, None]
        self._clock, self._first = (updates + self._shifts).ravel(), updates[:, :1]

    def __call__(self, times: np.ndarray) -> np.ndarray:
        """Positions at `times`, of shape (reaches, n)."""
        times = np.minimum(times, self._ends)
        moving = times > self._first
        clock = np.maximum(times, self._first) + self._shifts
        latest = np.searchsorted(self._clock, clock, side="right") - 1
        aim, *sums = (term[latest] for term in self._sums)
        return np.where(moving, position_from_sums(aim, sums, self._ends - times), 0.0)


class Corrections:
    """A path from rest in which each change of aim is made good within `horizon` seconds.

    x(t) = Σ_k (u_k − u_{k−1}) S((t − t_k)/min(horizon, t_f − t_k)), with u_0 = 0: overlapping
    submovements (Flash & Henis 1991). With a horizon as long as the reach, this is `Chase`, whose
    arguments these are. The cost is that of the changes that can be under way at once.
    """

    def __init__(
        self, updates: np.ndarray, aims: np.ndarray, ends: np.ndarray, horizon: float
    ) -> None:
        self._ends = ends[:, None]
        remaining = self._ends - updates
        timely = remaining > 1e-9
        # Of simultaneous changes only the sum matters, so the last of them carries it.
        superseded = np.diff(updates, append=np.inf) == 0
        latest = np.where(timely & ~superseded, np.arange(updates.shape[1]), -1)
        latest = np.maximum.accumulate(latest, axis=1)
        held = np.take_along_axis(aims, latest, axis=1) * (latest >= 0)
        # Each row opens with a change of nothing, long ago, at which looking back ends.
        self._aims = np.pad(held, ((0, 0), (1, 0)))
        self._steps = np.diff(self._aims, prepend=0.0)
        self._rates = np.pad(1 / remaining.clip(1e-9, horizon), ((0, 0), (1, 0)), "edge")
        self._updates = np.pad(updates, ((0, 0), (1, 0)), constant_values=-np.inf)

    def __call__(self, times: np.ndarray) -> np.ndarray:
        """Positions at `times`, of shape (reaches, n)."""
        times = np.minimum(times, self._ends)
        first = self._updates.shape[1] * np.arange(len(times))[:, None]
        begun = [row.searchsorted(at) for row, at in zip(self._updates, times, strict=True)]
        change = first + np.array(begun) - 1
        x = self._aims.take(change)
        while True:
            progress = (times - self._updates.take(change)) * self._rates.take(change)
            if (progress >= 1).all():
                return x
            x -= self._steps.take(change) * (1 - minimum_jerk(progress))
            change = np.maximum(change - 1, first)
