"""A model's profiles, solved once on a grid of its free parameters and then interpolated.

A fit asks for thousands of parameter values, which would be too many optimal-control problems.
The grid is even in each logarithm, spans each prior, and carries a cubic spline.
"""

import itertools
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.model.priors import Prior

type Array = np.ndarray | jax.Array

MOST_POINTS = 4000
TAIL = 0.001
"""The share of a prior that lies beyond each end of its axis."""

DURATION_RATIO = 1.09
STRIDE = 3
"""Every third duration is solved for. Those between blend their neighbours, stretched in time."""
_SOLVED = 7
_SHORTEST = 0.0045

# Noise enters squared, so its axis needs more nodes; saccades depend little on the unlisted.
_NODES = {"motor_noise": 11, "effort_cost": 7, "third_lag": 13, "noise_ratio": 25}
_FINER = {"motor_noise": 4, "effort_cost": 2}


class Axis(NamedTuple):
    """A free parameter, its lowest and highest logarithm, and how many nodes span them."""

    name: str
    low: float
    high: float
    nodes: int

    def finer(self, steps: int) -> Axis:
        """The same span, with so many steps from one of these nodes to the next."""
        return self._replace(nodes=steps * (self.nodes - 1) + 1)


@dataclass(frozen=True)
class Grid:
    """The `held` values, and an axis for each other parameter."""

    held: tuple[tuple[str, float], ...]
    axes: tuple[Axis, ...]

    @classmethod
    def spanning(cls, held: Mapping[str, float], priors: Mapping[str, Prior]) -> Grid:
        """The grid over these priors."""
        axes = (Axis(name, *_range(prior), _NODES.get(name, 7)) for name, prior in priors.items())
        grid = cls(tuple(sorted(held.items())), tuple(axes))
        if math.prod(grid.shape) > MOST_POINTS:
            raise InputError(
                f"saccades cannot tell {', '.join(priors)} apart: hold some of them with --set"
            )
        return grid

    @property
    def shape(self) -> tuple[int, ...]:
        """The nodes on each axis."""
        return tuple(axis.nodes for axis in self.axes)

    def finer(self) -> tuple[Grid, list[int]]:
        """A grid for profiles that have corners, and its steps to each of this one's, by axis."""
        steps = [_FINER.get(axis.name, 1) for axis in self.axes]
        grid = Grid(self.held, tuple(map(Axis.finer, self.axes, steps, strict=True)))
        return (grid, steps) if math.prod(grid.shape) <= MOST_POINTS else (self, [1] * len(steps))

    def points(self, finer: int = 1) -> list[dict[str, float]]:
        """Every node's values, last axis fastest, with `finer` steps from one node to the next."""
        choices = [
            [(axis.name, value) for value in np.exp(np.linspace(*axis.finer(finer)[1:]))]
            for axis in self.axes
        ]
        return [dict(self.held + point) for point in itertools.product(*choices)]


@cache
def _range(prior: Prior) -> tuple[float, float]:
    free = np.quantile(prior.draw(np.random.default_rng(0), 200_000), [TAIL, 1 - TAIL])
    low, high = np.log(np.maximum(prior.constrain(free), 1e-12))
    return float(low), float(high)


def durations(typical: float, finer: int = 1) -> np.ndarray:
    """An axis from about 0.4 to 1.9 times `typical`, on a lattice that all people share."""
    first = round(math.log(max(0.4 * typical, _SHORTEST), DURATION_RATIO) / STRIDE) * STRIDE
    return DURATION_RATIO ** (first + np.arange(finer * STRIDE * (_SOLVED - 1) + 1) / finer)


def along_durations(
    nodes: np.ndarray, profiles: Callable[[float, float], np.ndarray]
) -> np.ndarray:
    """Profiles (points, nodes, times), given `profiles(solved duration, stretched duration)`."""
    columns = []
    for index, duration in enumerate(nodes):
        below, share = index - index % STRIDE, index % STRIDE / STRIDE
        column = (1 - share) * profiles(nodes[below], duration)
        if share:
            column += share * profiles(nodes[below + STRIDE], duration)
        columns.append(column)
    return np.stack(columns, axis=1)


def _basis(fraction: float | jax.Array, xp: ModuleType) -> Array:
    """The four cubic B-splines that are alive between two nodes."""
    rest = 1 - fraction
    middle = [4 - 6 * share**2 + 3 * share**3 for share in (fraction, rest)]
    return xp.stack([rest**3, *middle, fraction**3]) / 6


def evaluation(nodes: int, finer: int) -> np.ndarray:
    """From n + 2 coefficients to values at evenly spaced places."""
    matrix = np.zeros((finer * (nodes - 1) + 1, nodes + 2))
    for row, place in enumerate(np.arange(len(matrix)) / finer):
        cell = min(int(place), nodes - 2)
        matrix[row, cell : cell + 4] = _basis(place - cell, np)
    return matrix


def _along_each(matrices: list[np.ndarray], array: np.ndarray) -> np.ndarray:
    for axis, matrix in enumerate(matrices):
        array = np.moveaxis(np.tensordot(matrix, array, (1, axis)), 0, axis)
    return array


def spline(values: np.ndarray) -> np.ndarray:
    """The coefficients of the not-a-knot spline through `values`, over all axes but the last."""
    inverses = []
    for nodes in values.shape[:-1]:
        ends = np.zeros((2, nodes + 2))
        ends[0, :5] = ends[1, -5:] = [1, -4, 6, -4, 1]
        inverses.append(np.linalg.inv(np.vstack([evaluation(nodes, 1), ends]))[:, :nodes])
    return _along_each(inverses, values)


def refined(coefficients: np.ndarray, finer: list[int]) -> np.ndarray:
    """The spline's values with `finer` steps between nodes, on each axis."""
    pairs = zip(coefficients.shape[:-1], finer, strict=True)
    return _along_each([evaluation(size - 2, steps) for size, steps in pairs], coefficients)


def interpolate(coefficients: Array, shares: Array) -> tuple[jax.Array, jax.Array]:
    """The spline at `shares` of the way along its first axes, and Σ(nodes beyond its ends)²."""
    cells = np.array(coefficients.shape[: len(shares)], dtype=int) - 3
    inside = jnp.clip(shares * cells, 0, cells)
    cell = jnp.minimum(inside.astype(int), cells - 1)
    rest = coefficients.shape[len(cells) :]
    corner = (*cell, *jnp.zeros(len(rest), int))
    near = jax.lax.dynamic_slice(coefficients, corner, (*[4] * len(cells), *rest))
    for fraction in inside - cell:
        near = reduce(operator.add, map(operator.mul, _basis(fraction, jnp), near, strict=True))
    return near, jnp.sum((shares * cells - inside) ** 2)
