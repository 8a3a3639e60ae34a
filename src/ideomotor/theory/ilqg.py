"""Iterative linear-quadratic-Gaussian control (Todorov & Li 2005).

For states x (n,) and controls u (m,) that follow

    x' = step(x, u, k) + noise(x, u, k)·ξ,    ξ standard normal,

it finds the policy u = ū_k + L_k(x − x̄_k) that locally minimises the expected value of
Σ_k cost(x, u, k) + final_cost(x_N). Each iteration models the cost-to-go as a quadratic about the
present path, with Hessian S. Noise F then adds ½·tr(FᵀS'F) to a stage's cost, which is how noise
that grows with the command makes the policy cautious.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError

MESSAGES = (
    "converged",
    "stopped at the limit on iterations",
    "no step lowers the cost: check that the functions are smooth",
    "the first guess gives a cost that is not finite",
)
_CONVERGED, _RUNNING, _STALLED, _NOT_FINITE = range(4)
_LEAST_DAMPING, _MOST_DAMPING = 1e-9, 1e12
_SHORTEST_STEP = 2.0**-20


@dataclass(frozen=True)
class Problem:
    """Functions in `jax.numpy` of a state, a control, the step's number and any `data`.

    `step(x, u, k, data)` is the mean next state, and `cost(x, u, k, data)` and
    `final_cost(x, k, data)` are scalars. `noise(x, u, k, data)` has shape (n, sources).

    The method linearises `step`, so it is slow where the cost is linear in a state that bends.
    `curvature(x, u, k, slope, data)` may then give a positive-semidefinite (n, n) stand-in for the
    Hessian in x of slope·step, where `slope` is the gradient of the next cost-to-go.
    """

    step: Callable[..., Any]
    cost: Callable[..., Any]
    final_cost: Callable[..., Any] | None = None
    noise: Callable[..., Any] | None = None
    curvature: Callable[..., Any] | None = None


class Solution(NamedTuple):
    """The mean `states` (N + 1, n) and `controls` (N, m), and the feedback `gains` (N, m, n).

    `cost` is the expected cost, to second order in the noise.
    """

    states: Any
    controls: Any
    gains: Any
    cost: Any
    iterations: Any
    status: Any

    @property
    def converged(self) -> bool:
        """Whether a further step would gain less than the tolerance."""
        return bool(self.status == _CONVERGED)

    @property
    def message(self) -> str:
        """Why the solver stopped."""
        return MESSAGES[int(self.status)]

    def policy(self, state: Any, k: int) -> Any:
        """The control at step `k` for states of shape (..., n)."""
        return self.controls[k] + (state - self.states[k]) @ self.gains[k].T

    def trimmed(self, horizon: int) -> Solution:
        """Without its padding, as NumPy arrays and plain numbers."""
        states, controls, gains, cost, iterations, status = map(np.asarray, self)
        paths = (states[: horizon + 1], controls[:horizon], gains[:horizon])
        return Solution(*paths, float(cost), int(iterations), int(status))


def padded(array: np.ndarray, horizon: int) -> np.ndarray:
    """`array` followed by zeros, to the length that every horizon of this order shares."""
    length = 1024
    while length <= horizon:
        length *= 4
    longer = np.zeros((length, *array.shape[1:]))
    longer[: len(array)] = array
    return longer


def solve(
    problem: Problem,
    start: ArrayLike,
    guess: ArrayLike,
    data: Any = None,
    *,
    tolerance: float = 1e-9,
    iterations: int = 500,
) -> Solution:
    """The locally optimal policy from the state `start` (n,) and the controls `guess` (N, m).

    It stops once the predicted relative gain is below `tolerance`. `data` is any nest of arrays
    and numbers. One compiled program serves all horizons under 1,024 steps, another all under
    4,096, and so on, provided that the shapes in `data` stay the same: see `padded`.
    """
    start, guess = np.asarray(start, dtype=float), np.asarray(guess, dtype=float)
    if start.ndim != 1 or guess.ndim != 2 or not guess.size:
        raise InputError(
            "The start must have shape (states,) and the guess (steps, controls), "
            f"not {start.shape} and {guess.shape}."
        )
    horizon = len(guess)
    solution = optimise(
        problem, start, padded(guess, horizon), horizon, data, tolerance, iterations
    )
    return solution.trimmed(horizon)


@partial(jax.jit, static_argnums=0)
def optimise(
    problem: Problem,
    start: Any,
    guess: Any,
    horizon: Any,
    data: Any,
    tolerance: float = 1e-9,
    iterations: int = 500,
) -> Solution:
    """`solve` for use inside compiled code: only the first `horizon` rows of `guess` count."""
    (length, m), n = guess.shape, len(start)
    idle = _Pass(
        jnp.zeros((length, m)),
        jnp.zeros((length, m, n)),
        jnp.zeros((length if problem.noise else 0, n, n)),
        jnp.zeros(()),
        jnp.zeros(()),
        jnp.array(True),
    )
    forward = partial(_forward, problem, start, horizon, data)
    first = forward(_Path(jnp.zeros((length + 1, n)), guess, 0.0, 0.0), idle, 0.0)

    def iterate(carry: tuple) -> tuple:
        path, plan, damping, count, _ = carry
        plan = _backward(problem, horizon, data, path, plan, damping)
        cost = path.cost + plan.noise_cost
        usable = plan.convex & jnp.isfinite(plan.decrease)
        settled = usable & (plan.decrease <= 2 * tolerance * jnp.abs(cost) + 1e-30)
        search = usable & ~settled & (count < iterations)

        def halve(trial: tuple) -> tuple:
            size = trial[0] / 2
            tried = forward(path, plan, size)
            return size, tried, cost - tried.cost - tried.noise_cost >= 0.1 * size * plan.decrease

        _, tried, better = jax.lax.while_loop(
            lambda trial: search & ~trial[2] & (trial[0] > _SHORTEST_STEP),
            halve,
            (2.0, path, False),
        )
        path = jax.tree.map(partial(jnp.where, better), tried, path)
        # Heavy damping also predicts little gain, so that is no convergence.
        status = jnp.where(damping > _MOST_DAMPING, _STALLED, _RUNNING)
        status = jnp.where(settled & (damping < 2 * _LEAST_DAMPING), _CONVERGED, status)
        less = jnp.where(damping < 2 * _LEAST_DAMPING, 0.0, damping / 10)
        damping = jnp.where(better | settled, less, jnp.maximum(10 * damping, _LEAST_DAMPING))
        return path, plan, damping, count + 1, status

    status = jnp.where(jnp.isfinite(first.cost), _RUNNING, _NOT_FINITE)
    path, plan, _, count, status = jax.lax.while_loop(
        lambda carry: (carry[4] == _RUNNING) & (carry[3] <= iterations),
        iterate,
        (first, idle, 0.0, 0, status),
    )
    cost = path.cost + plan.noise_cost
    return Solution(path.states, path.controls, plan.gains, cost, jnp.maximum(count - 1, 0), status)


class _Path(NamedTuple):
    states: Any
    controls: Any
    cost: Any
    noise_cost: Any


class _Pass(NamedTuple):
    """A backward pass: `hessians[k]` is S after step k, and `decrease` is first-order."""

    steps: jax.Array
    gains: jax.Array
    hessians: jax.Array
    decrease: jax.Array
    noise_cost: jax.Array
    convex: jax.Array


def _times(left: jax.Array, right: jax.Array) -> Any:
    """A product of small matrices, written so that it compiles inline and calls no library."""
    return sum(left[:, i, None] * right[i] for i in range(len(right)))


def _apply(matrix: jax.Array, vector: jax.Array) -> Any:
    return sum(matrix[:, i] * vector[i] for i in range(len(vector)))


def _divide(matrix: jax.Array, right: jax.Array) -> tuple[jax.Array, jax.Array]:
    """matrix⁻¹·right by Gauss-Jordan elimination, and whether `matrix` is positive definite."""
    size = len(matrix)
    rows, positive = jnp.hstack([matrix, right]), jnp.array(True)
    for i in range(size):
        positive &= rows[i, i] > 0
        unit = rows[i] / rows[i, i]
        rows = jnp.where(np.arange(size)[:, None] == i, unit, rows - rows[:, i, None] * unit)
    return rows[:, size:], positive


def _final(problem: Problem, state: Any, horizon: Any, data: Any) -> Any:
    return problem.final_cost(state, horizon, data) if problem.final_cost else 0.0


def _forward(
    problem: Problem, start: Any, horizon: Any, data: Any, old: _Path, plan: _Pass, size: Any
) -> _Path:
    """The path under a step of this `size`. Its noise is priced at the old path's Hessians."""

    def advance(k: int, carry: tuple) -> tuple:
        x, (states, controls, cost, noise_cost) = carry
        u = old.controls[k] + size * plan.steps[k] + _apply(plan.gains[k], x - old.states[k])
        if problem.noise:
            noise = problem.noise(x, u, k, data)
            noise_cost += 0.5 * jnp.sum(noise * _times(plan.hessians[k], noise))
        cost += problem.cost(x, u, k, data)
        path = _Path(states.at[k].set(x), controls.at[k].set(u), cost, noise_cost)
        return problem.step(x, u, k, data), path

    x, path = jax.lax.fori_loop(0, horizon, advance, (start, _Path(*old[:2], *jnp.zeros(2))))
    cost = path.cost + _final(problem, x, horizon, data)
    return path._replace(states=path.states.at[horizon].set(x), cost=cost)


def _backward(
    problem: Problem, horizon: Any, data: Any, path: _Path, plan: _Pass, damping: Any
) -> _Pass:
    n, m = path.states.shape[1], path.controls.shape[1]

    def retreat(back: int, carry: tuple) -> tuple:
        slope, hessian, plan = carry
        k = horizon - 1 - back
        x, u = path.states[k], path.controls[k]
        z = jnp.concatenate([x, u])

        def joint(function: Callable) -> Callable:
            return lambda z: function(z[:n], z[n:], k, data)

        # The cost of this step and all later ones is gradient·δz + ½·δzᵀ·second·δz.
        jacobian = jax.jacfwd(joint(problem.step))(z)
        gradient = jax.grad(joint(problem.cost))(z) + _apply(jacobian.T, slope)
        second = jax.hessian(joint(problem.cost))(z) + _times(jacobian.T, _times(hessian, jacobian))
        if problem.curvature:
            second += jnp.pad(problem.curvature(x, u, k, slope, data), (0, m))
        if problem.noise:
            noise, slopes = joint(problem.noise)(z), jax.jacfwd(joint(problem.noise))(z)
            priced = _times(hessian, noise)
            for source in range(noise.shape[1]):
                gradient += _apply(slopes[:, source].T, priced[:, source])
                second += _times(slopes[:, source].T, _times(hessian, slopes[:, source]))
            plan = plan._replace(
                hessians=plan.hessians.at[k].set(hessian),
                noise_cost=plan.noise_cost + 0.5 * jnp.sum(noise * priced),
            )
        cross = second[n:, :n]
        solved, convex = _divide(
            second[n:, n:] + damping * np.eye(m), jnp.column_stack([gradient[n:], cross])
        )
        step, gain = -solved[:, 0], -solved[:, 1:]
        hessian = second[:n, :n] + _times(cross.T, gain)
        plan = plan._replace(
            steps=plan.steps.at[k].set(step),
            gains=plan.gains.at[k].set(gain),
            decrease=plan.decrease - jnp.sum(step * gradient[n:]),
            convex=plan.convex & convex,
        )
        return gradient[:n] + _apply(cross.T, step), (hessian + hessian.T) / 2, plan

    def final(x: Any) -> Any:
        return _final(problem, x, horizon, data)

    end = path.states[horizon]
    fresh = plan._replace(decrease=jnp.zeros(()), noise_cost=jnp.zeros(()), convex=jnp.array(True))
    carry = (jax.grad(final)(end), jax.hessian(final)(end), fresh)
    return jax.lax.fori_loop(0, horizon, retreat, carry)[2]
