"""Linear-quadratic-Gaussian control: what an optimal person does, and how to simulate them.

    x′ = A x + B u + V ε        the state, moved by the command u
    z′ = C x′ + W η             what the person senses
    u  = −K ŝ                   minimises Σ (xᵀQx + uᵀRu)
    ŝ′ = (I − LC)(A ŝ + B u) + L z′     their belief; L is the filter-form Kalman gain

ε and η are standard normal, and V, W and R are diagonal. Everything here is differentiable.
`lqg_likelihood` scores recorded movements under the same equations.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.theory.lqg_matrix import Matrix, Number

_DOUBLINGS = 17
"""Stationary gains look 2¹⁷ frames ahead: 36 minutes at 60 Hz."""


@dataclass(kw_only=True)
class System:
    """One frame of a task with n states, m commands and k senses. Matrices are lists of rows.

    Args:
        dynamics: A, n × n.
        control: B, n × m.
        state_noise: The n SDs on V's diagonal, per frame.
        senses: C, k × n.
        sensory_noise: The k SDs on W's diagonal, per frame; positive.
        state_cost: Q, n × n.
        effort_cost: The m weights on R's diagonal; positive.
        final_cost: The cost xᵀQx of the last frame, which makes the horizon finite. Without it
            the person uses stationary gains.
        origin: What a recording shows when the state is 0, such as the goal's position.
        limit: The largest size of a command, if any. The person clips, but does not plan for it.

    Example:
        A cart that is pushed every 10 ms, and whose position alone is seen and matters:

        >>> cart = System(
        ...     dynamics=[[1, 0.01], [0, 1]], control=[[0], [0.01]], state_noise=[0, 0.1],
        ...     senses=[[1, 0]], sensory_noise=[0.5],
        ...     state_cost=[[1, 0], [0, 0]], effort_cost=[0.01],
        ... )
    """

    dynamics: Any
    control: Any
    state_noise: Sequence[Number]
    senses: Any
    sensory_noise: Sequence[Number]
    state_cost: Any
    effort_cost: Sequence[Number]
    final_cost: Any = None
    origin: Sequence[Number] = field(default_factory=list)
    limit: float | None = None

    def __post_init__(self) -> None:
        n, m, k = len(self.state_noise), len(self.effort_cost), len(self.sensory_noise)
        shapes = {"dynamics": (n, n), "control": (n, m), "senses": (k, n), "state_cost": (n, n)}
        shapes |= {} if self.final_cost is None else {"final_cost": (n, n)}
        for name, (height, width) in shapes.items():
            given = getattr(self, name)
            rows = given.rows if isinstance(given, Matrix) else list(given)
            if [len([*row]) if np.iterable(row) else -1 for row in rows] != [width] * height:
                raise InputError(
                    f"{name} must be {height} rows of {width}, since state_noise has {n} entries, "
                    f"effort_cost {m} and sensory_noise {k}."
                )
            setattr(self, name, Matrix(rows))
        self.origin = list(self.origin) or [0.0] * n
        if len(self.origin) != n:
            raise InputError(f"origin must have {n} entries, like state_noise.")

    @property
    def state_covariance(self) -> Matrix:
        """VVᵀ."""
        return Matrix.diagonal([sd**2 for sd in self.state_noise])

    @property
    def sensory_variances(self) -> list[Number]:
        """The diagonal of WWᵀ."""
        return [sd**2 for sd in self.sensory_noise]

    def command(self, feedback: Matrix, belief: Matrix) -> tuple[Matrix, jax.Array | bool]:
        """u = −Kŝ within the limit, and whether that clipped nothing."""
        wanted = feedback * -1 @ belief
        if self.limit is None:
            return wanted, True
        clipped = Matrix.column(jnp.clip(u, -self.limit, self.limit) for u in wanted.entries)
        return clipped, reduce(jnp.maximum, map(jnp.abs, wanted.entries)) <= self.limit

    def believe(self, kalman: Matrix, belief: Matrix, command: Matrix, sensed: Matrix) -> Matrix:
        """The next belief ŝ′."""
        expected = self.dynamics @ belief + self.control @ command
        return expected + kalman @ (sensed - self.senses @ expected)


@dataclass(frozen=True)
class Gains:
    """The `feedback` K and the `kalman` gain L. If they `vary`, each entry has one per frame."""

    feedback: Matrix
    kalman: Matrix
    vary: bool = False

    def scan(self, step: Callable[..., Any], start: Any, frames: Any, length: int) -> Any:
        """`jax.lax.scan` of `step(carry, feedback, kalman, frame)`."""
        pair = self.feedback, self.kalman
        return jax.lax.scan(
            lambda carry, inputs: step(carry, *(inputs[0] or pair), inputs[1]),
            start,
            (pair if self.vary else None, frames),
            length,
        )


def observe(covariance: Matrix, row: Matrix, noise: Number) -> tuple[Matrix, Matrix, Number]:
    """Condition on one number, `row`·x plus noise of that variance.

    Returns the covariance after it, the gain, and the variance of the number.
    """
    link = covariance @ row.T
    variance = (row @ link).entries[0] + noise
    gain = link * (1 / variance)
    return covariance - gain @ link.T, gain, variance


def _update(prior: Matrix, rows: Matrix, noises: Sequence[Number]) -> tuple[Matrix, Matrix]:
    """The covariance after sensing `rows` one by one, and the gain PCᵀ(CPCᵀ + WWᵀ)⁻¹.

    Control is the dual of filtering, so with S, Bᵀ and R this also gives SB(BᵀSB + R)⁻¹.
    """
    columns: list[Matrix] = []
    for entries, noise in zip(rows.rows, noises, strict=True):
        row = Matrix([entries])
        prior, gain, _ = observe(prior, row, noise)
        columns = [*(column - gain @ (row @ column) for column in columns), gain]
    return prior, Matrix(column.entries for column in columns).T


def _riccati(transition: Matrix, rows: Matrix, noises: Sequence[Number], cost: Matrix) -> Matrix:
    """X = FᵀX(I + GX)⁻¹F + `cost`, G = rowsᵀ·diag(1/noises)·rows, by doubling (Anderson 1978)."""
    size = len(cost.rows)
    weight = rows.T @ Matrix.diagonal([1 / noise for noise in noises]) @ rows

    def double(_: int, carry: tuple) -> tuple:
        f, g, x = carry
        solved = jnp.linalg.solve(jnp.eye(size) + g @ x, jnp.hstack([f, g @ f.T]))
        ahead, spread = solved[:, :size], solved[:, size:]
        return f @ ahead, g + f @ spread, x + f.T @ x @ ahead

    start = transition.dense(), weight.dense(), cost.dense()
    return Matrix(jax.lax.fori_loop(0, _DOUBLINGS, double, start)[2])


def stationary_gains(system: System) -> Gains:
    """The gains of a person for whom the task neither begins nor ends."""
    a, inputs, variances = system.dynamics, system.control.T, system.sensory_variances
    value = _riccati(a, inputs, system.effort_cost, system.state_cost)
    error = _riccati(a.T, system.senses, variances, system.state_covariance)
    feedback = _update(value, inputs, system.effort_cost)[1].T @ a
    return Gains(feedback, _update(error, system.senses, variances)[1])


def finite_gains(
    system: System, length: int, horizon: Number, doubt: Matrix | None = None
) -> Gains:
    """The gains of each of `length` frames, where the final cost falls after `horizon` of them.

    `doubt` is the person's covariance of the starting state, which by default they know.
    """
    a, final = system.dynamics, system.final_cost.upper

    def backward(upper: list, frame: jax.Array) -> tuple:
        value, gain = _update(Matrix.symmetric(upper), system.control.T, system.effort_cost)
        earlier = (a.T @ value @ a + system.state_cost).upper
        kept = jax.tree.map(lambda x, end: jnp.where(frame < horizon, x, end), earlier, final)
        return kept, gain.T @ a

    def forward(upper: list, _: None) -> tuple:
        prior = a @ Matrix.symmetric(upper) @ a.T + system.state_covariance
        error, gain = _update(prior, system.senses, system.sensory_variances)
        return error.upper, gain

    feedback: Matrix = jax.lax.scan(backward, final, jnp.arange(length), reverse=True)[1]
    kalman: Matrix = jax.lax.scan(forward, (doubt or a * 0).upper, length=length)[1]
    return Gains(feedback, kalman, vary=True)


def per_trial(entries: Sequence[Number], trials: int) -> Matrix:
    """A vector each of whose entries has a value per trial."""
    return Matrix.column(jnp.broadcast_to(jnp.asarray(entry, float), trials) for entry in entries)


def simulate(
    system: System,
    gains: Gains,
    start: Sequence[Number],
    state_draws: jax.Array,
    sensory_draws: jax.Array,
    belief: Sequence[Number] | None = None,
    bounds: Sequence[float | None] | None = None,
) -> tuple[jax.Array, jax.Array]:
    """The states (n, trials, frames + 1) as recorded, and the commands (m, trials, frames).

    The draws ε (frames, n, trials) and η (frames, k, trials) are the caller's. `start` and the
    person's first `belief`, by default the truth, are as recorded. `bounds` clip the states.
    """
    length, size, trials = state_draws.shape
    origin = Matrix.column(system.origin)
    first = per_trial(start, trials) - origin

    def step(carry: tuple, feedback: Matrix, kalman: Matrix, draws: tuple) -> tuple:
        state, belief = carry
        command, _ = system.command(feedback, belief)
        noise = Matrix.diagonal(system.state_noise) @ Matrix.column(draws[0])
        moved = system.dynamics @ state + system.control @ command + noise
        pairs = zip(moved.entries, bounds or [None] * size, strict=True)
        state = per_trial([x if b is None else jnp.clip(x, -b, b) for x, b in pairs], trials)
        blur = Matrix.diagonal(system.sensory_noise) @ Matrix.column(draws[1])
        belief = system.believe(kalman, belief, command, system.senses @ state + blur)
        kept = [jnp.stack(vector.entries) for vector in (state + origin, command)]
        return (state, per_trial(belief.entries, trials)), kept

    believed = first if belief is None else per_trial(belief, trials) - origin
    _, (states, commands) = gains.scan(
        step, (first, believed), (state_draws, sensory_draws), length
    )
    states = jnp.concatenate([jnp.stack((first + origin).entries)[None], states])
    return jnp.moveaxis(states, 0, -1), jnp.moveaxis(commands, 0, -1)
