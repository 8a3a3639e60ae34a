"""Linear-quadratic-Gaussian control: what an optimal person does, and how to simulate them.

    x′ = A x + B u + V ε        the state, moved by the command u
    z′ = C x′ + W η             what the person senses
    u  = −K ŝ                   minimises Σ (xᵀQx + uᵀRu)
    ŝ′ = (I − LC)(A ŝ + B u) + L z′     their belief; L is the filter-form Kalman gain

ε and η are standard normal, and V, W and R are diagonal. Everything here is differentiable.
`lqg_path` and `lqg_likelihood` score recorded movements under the same equations.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.theory.lqg_matrix import Matrix, Number, is_zero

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
        holding: The m commands that hold the state at `origin`, where that takes any. u and its
            cost count from these, and `limit` applies to the sum.
        noise_correlation: Of the state noise w from one frame to the next: w′ = ρw + (1 − ρ)ε
            replaces ε. This smooths the noise, and leaves its effect over long times the same.
        command_noise: The SD of ξ, where the command that takes effect is u(1 + ξ). The person
            learns of this error only through their senses.
        command_correlation: Of ξ from one frame to the next.
        vigour_spread: The SD across trials of the logarithm of a factor on K, which the person
            knows.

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
    holding: Sequence[Number] = field(default_factory=list)
    noise_correlation: Number = 0.0
    command_noise: Number = 0.0
    command_correlation: Number = 0.0
    vigour_spread: Number = 0.0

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
        self.holding = list(self.holding) or [0.0] * m
        if len(self.holding) != m:
            raise InputError(f"holding must have {m} entries, like effort_cost.")

    @property
    def linear(self) -> bool:
        """Whether the command has no limit, and all noise is additive and white."""
        noises = self.noise_correlation, self.command_noise, self.vigour_spread
        return self.limit is None and all(map(is_zero, noises))

    @property
    def state_covariance(self) -> Matrix:
        """VVᵀ."""
        return Matrix.diagonal([sd**2 for sd in self.state_noise])

    @property
    def sensory_variances(self) -> list[Number]:
        """The diagonal of WWᵀ."""
        return [sd**2 for sd in self.sensory_noise]

    def command(self, feedback: Matrix, belief: Matrix, engaged: Number = 1.0) -> Matrix:
        """u = −Kŝ within the limit. A person who is not yet `engaged` does nothing at all."""
        holding = Matrix.column(self.holding)
        whole = holding - feedback @ belief
        if self.limit is not None:
            whole = Matrix.column(jnp.clip(u, -self.limit, self.limit) for u in whole.entries)
        return whole * engaged - holding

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

    def until(self, length: int) -> Gains:
        """Those of the first `length` frames."""
        if not self.vary:
            return self
        feedback, kalman = jax.tree.map(lambda entry: entry[:length], (self.feedback, self.kalman))
        return Gains(feedback, kalman, vary=True)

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


def engagement(frame: jax.Array, wait: Number | None) -> Number:
    """The share of a `frame` that follows a `wait` of so many frames, which need not be whole.

    A negative wait is a head start, which the first frame makes up.
    """
    if wait is None:
        return 1.0
    return jnp.clip(frame + 1 - wait, 0, jnp.where(frame == 0, jnp.inf, 1))


def _correlated(draws: jax.Array, correlation: Number) -> jax.Array:
    """Standard normal `draws`, correlated along their first axis."""
    if is_zero(correlation):
        return draws

    def step(before: jax.Array, draw: jax.Array) -> tuple[jax.Array, jax.Array]:
        return correlation * before + jnp.sqrt(1 - correlation**2) * draw, before

    return jax.lax.scan(step, draws[0], jnp.roll(draws, -1, axis=0))[1]


def simulate(
    system: System,
    gains: Gains,
    start: Sequence[Number],
    state_draws: jax.Array,
    sensory_draws: jax.Array,
    belief: Sequence[Number] | None = None,
    bounds: Sequence[float | None] | None = None,
    command_draws: jax.Array | None = None,
    wait: Number | None = None,
    vigour_draws: Number = 0.0,
) -> tuple[jax.Array, jax.Array]:
    """The states (n, trials, frames + 1) as recorded, and the commands (m, trials, frames).

    The draws ε (frames, n, trials), η (frames, k, trials) and, for any command noise, ξ (frames,
    m, trials) are the caller's, as is one for each trial's vigour. All are white and standard
    normal. `start` and the person's first `belief`, by default the truth, are as recorded.
    `bounds` clip the states as recorded. The person does nothing for each trial's `wait`, in
    frames.
    """
    length, size, trials = state_draws.shape
    origin, rho = Matrix.column(system.origin), system.noise_correlation
    first = per_trial(start, trials) - origin
    state_draws = _correlated(state_draws, rho) * ((1 - rho) / (1 + rho)) ** 0.5
    vigour = jnp.exp(system.vigour_spread * vigour_draws)
    if command_draws is not None:
        command_draws = _correlated(command_draws, system.command_correlation)

    def step(carry: tuple, feedback: Matrix, kalman: Matrix, inputs: tuple) -> tuple:
        (state, belief), (frame, motor, sensory, error) = carry, inputs
        engaged, feedback = engagement(frame, wait), feedback * vigour
        command = done = system.command(feedback, belief, engaged)
        if error is not None:
            scales = Matrix.diagonal(list(1 + system.command_noise * error))
            done = system.command(scales @ feedback, belief, engaged)
        noise = Matrix.diagonal(system.state_noise) @ Matrix.column(motor)
        moved = system.dynamics @ state + system.control @ done + noise
        limits = zip(moved.entries, bounds or [None] * size, system.origin, strict=True)
        bounded = [x if b is None else jnp.clip(x, -b - zero, b - zero) for x, b, zero in limits]
        state = per_trial(bounded, trials)
        blur = Matrix.diagonal(system.sensory_noise) @ Matrix.column(sensory)
        belief = system.believe(kalman, belief, command, system.senses @ state + blur)
        kept = [jnp.stack(vector.entries) for vector in (state + origin, done)]
        return (state, per_trial(belief.entries, trials)), kept

    believed = first if belief is None else per_trial(belief, trials) - origin
    inputs = jnp.arange(length), state_draws, sensory_draws, command_draws
    _, (states, commands) = gains.scan(step, (first, believed), inputs, length)
    states = jnp.concatenate([jnp.stack((first + origin).entries)[None], states])
    return jnp.moveaxis(states, 0, -1), jnp.moveaxis(commands, 0, -1)
