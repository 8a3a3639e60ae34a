"""Small linear algebra, written out so that it compiles into one loop with the sampler's sweep."""

from ideomotor.engine import jax, jnp
from ideomotor.model.priors import Numbers


def factor(rows: Numbers) -> Numbers:
    """[A | B] to [U | U⁻ᵀB], where A = UᵀU, for every entry of the last axis."""
    order = jnp.arange(len(rows))[:, None, None]

    def eliminate(index: Numbers, rows: Numbers) -> Numbers:
        row = rows[index] * jax.lax.rsqrt(rows[index, index])
        below = jnp.where(order > index, rows - row[: len(rows), None] * row, rows)
        return jnp.where(order == index, row, below)

    return jax.lax.fori_loop(0, len(rows), eliminate, rows)


def back_substitute(upper: Numbers, right: Numbers) -> Numbers:
    """U⁻¹b, for every entry of the last axis."""
    order = jnp.arange(len(right))[:, None]

    def solve(step: Numbers, right: Numbers) -> Numbers:
        index = len(right) - 1 - step
        value = right[index] / upper[index, index]
        above = jnp.where(order < index, right - upper[:, index] * value, right)
        return jnp.where(order == index, value, above)

    return jax.lax.fori_loop(0, len(right), solve, right)


def gaussian(precision: Numbers, slope: Numbers, normal: Numbers) -> Numbers:
    """A draw from the density ∝ exp(slopeᵀx − ½xᵀ·precision·x)."""
    rows = factor(jnp.column_stack([precision, slope])[..., None])
    return back_substitute(rows[:, :-1], rows[:, -1] + normal[:, None])[:, 0]


def root_of_inverse(matrix: Numbers) -> Numbers:
    """B with B·Bᵀ = matrix⁻¹."""
    size = len(matrix)
    return factor(jnp.hstack([matrix, jnp.eye(size)])[..., None])[:, size:, 0].T
