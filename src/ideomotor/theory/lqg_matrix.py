"""Small matrices held entry by entry, for recursions over thousands of frames.

XLA runs a product of 3 × 3 arrays slowly, and multiplies by their zeros. Here each entry is an
array of its own, which vectorises over trials and parameter values, and an entry that is a plain
Python 0 or 1 costs nothing.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ideomotor.engine import jax, jnp

type Number = jax.Array | np.ndarray | float
"""One entry: a plain number, a traced value, or an array with a value per trial or frame."""


def is_zero(entry: Number) -> bool:
    """Whether `entry` is zero whatever the parameters."""
    return isinstance(entry, int | float) and entry == 0


def _plus(left: Number, right: Number) -> Number:
    return right if is_zero(left) else left if is_zero(right) else left + right


def _times(left: Number, right: Number) -> Number:
    for one, other in ((left, right), (right, left)):
        if isinstance(one, int | float) and one in (0, 1):
            return other if one else 0.0
    return left * right


@jax.tree_util.register_pytree_node_class
class Matrix:
    """Rows of numbers, traced values or arrays, with `@`, `+`, `-`, `*` by a scalar and `T`."""

    def __init__(self, rows: Iterable[Iterable[Any]]) -> None:
        self.rows: list[list[Any]] = [list(row) for row in rows]

    @classmethod
    def column(cls, entries: Iterable[Any]) -> Matrix:
        """A vector."""
        return cls([entry] for entry in entries)

    @classmethod
    def diagonal(cls, entries: Sequence[Any]) -> Matrix:
        """A diagonal matrix."""
        places = range(len(entries))
        return cls([entries[i] if i == j else 0.0 for j in places] for i in places)

    @classmethod
    def symmetric(cls, upper: Sequence[Sequence[Any]]) -> Matrix:
        """The matrix whose `upper` triangle is given."""
        places = range(len(upper))
        return cls([upper[min(i, j)][abs(i - j)] for j in places] for i in places)

    @property
    def upper(self) -> list[list[jax.Array]]:
        """The upper triangle as arrays, for a scan to carry."""
        return [[jnp.asarray(x, float) for x in row[i:]] for i, row in enumerate(self.rows)]

    @property
    def entries(self) -> list[Any]:
        """All entries, row by row."""
        return [entry for row in self.rows for entry in row]

    @property
    def T(self) -> Matrix:
        """The transpose."""
        return Matrix(zip(*self.rows, strict=True))

    def dense(self) -> jax.Array:
        """As one array, whose last two axes are the matrix's."""
        stacked = jnp.stack(jnp.broadcast_arrays(*self.entries), axis=-1).astype(np.float64)
        return stacked.reshape(*stacked.shape[:-1], len(self.rows), -1)

    def __matmul__(self, other: Matrix) -> Matrix:
        columns = other.T.rows
        return Matrix(
            [reduce(_plus, map(_times, row, column, strict=True)) for column in columns]
            for row in self.rows
        )

    def __add__(self, other: Matrix) -> Matrix:
        pairs = zip(self.rows, other.rows, strict=True)
        return Matrix(map(_plus, *pair, strict=True) for pair in pairs)

    def __mul__(self, factor: Number) -> Matrix:
        return Matrix([_times(entry, factor) for entry in row] for row in self.rows)

    def __sub__(self, other: Matrix) -> Matrix:
        return self + other * -1

    def tree_flatten(self) -> tuple[list[list[Any]], None]:
        return self.rows, None

    @classmethod
    def tree_unflatten(cls, _: None, rows: Iterable[Iterable[Any]]) -> Matrix:
        return cls(rows)
