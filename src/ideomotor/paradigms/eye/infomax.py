"""Eye movements planned on the belief state: position x, velocity v, mean m and variance P.

With e = x − z for a target at z that moves at η, and q = (βe)^ρ, the eye observes

    dy = e·g dt + r dW,    g = exp(−q/ρ − γ(v − η)²/2),    H = ∂(e·g)/∂z = −g(1 − q)

and an extended Kalman filter gives P' = P/(1 + P·H²·dt/r²) + n²·dt. Plans assume no innovation.
"""

from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType
from typing import Literal

import numpy as np
from numpy.random import Generator

from ideomotor.engine import jax, jnp
from ideomotor.model import Arrays, Values
from ideomotor.paradigms.eye.plant import STEP, command_noise, plant, steps
from ideomotor.theory import ilqg
from ideomotor.theory.minimum_jerk import minimum_jerk

type Array = jax.Array

Objective = Literal["position", "information", "hand"]
"""What is scored beside P: the eye's error (eq. 8), nothing (eq. 15) or the hand's (eq. 16)."""

HAND_EFFORT = 1e-9
HAND_WINDOW = 0.1
"""The hand is scored over this many seconds at the end."""

_HURRIED, _LATER = range(-1, 9), 4
"""A saccade that lands so many steps after T may be stuck there, and is tried so many later."""

_SENSES = ("acuity_falloff", "motion_blur", "sensory_noise", "target_noise")


@dataclass(frozen=True)
class EyeTask:
    """The `target`'s position at each step, and the `objective` scored from step `scored_from`."""

    target: np.ndarray
    scored_from: int
    objective: Objective = "position"

    @property
    def horizon(self) -> int:
        """The number of commands."""
        return len(self.target) - 1


def acuity[A: (jax.Array, np.ndarray)](
    error: A, slip: A, senses: Values, shape: int, xp: ModuleType = jnp
) -> tuple[A, A]:
    """g and H at an eccentricity in degrees and a retinal slip in degrees a second."""
    q = (senses["acuity_falloff"] * error) ** shape
    g = xp.exp(-q / shape - senses["motion_blur"] * slip**2 / 2)
    return g, -g * (1 - q)


def _next_variance[A: (jax.Array, np.ndarray)](variance: A, slope: A, senses: Values) -> A:
    information = slope**2 * STEP / senses["sensory_noise"] ** 2
    return variance / (1 + variance * information) + senses["target_noise"] ** 2 * STEP


def _positive_part(matrix: Array) -> Array:
    """A symmetric 2 × 2 matrix with its negative eigenvalues set to 0."""
    middle = (matrix[0, 0] + matrix[1, 1]) / 2
    radius = jnp.sqrt((matrix[0, 0] - middle) ** 2 + matrix[0, 1] ** 2) + 1e-150
    high, low = jnp.maximum(middle + radius, 0), jnp.maximum(middle - radius, 0)
    unit = np.eye(2)
    return (high - low) / (2 * radius) * (matrix - middle * unit) + (high + low) / 2 * unit


@cache
def _problem(shape: int) -> ilqg.Problem:
    def variance(seen: Array, state: Array, k: Array, data: Arrays) -> Array:
        _, slope = acuity(seen[0], seen[1] - data["velocity"][k], data, shape)
        return _next_variance(state[3], slope, data)

    def seen(state: Array) -> Array:
        return jnp.stack([state[0] - state[2], state[1]])

    def step(state: Array, command: Array, k: Array, data: Arrays) -> Array:
        eye = data["A"][:, 0] * state[0] + data["A"][:, 1] * state[1] + data["B"] * command[0]
        mean = state[2] + data["velocity"][k] * STEP
        return jnp.stack([*eye, mean, variance(seen(state), state, k, data)])

    def state_cost(state: Array, k: Array, data: Arrays) -> Array:
        cost = data["aiming"] * (state[0] - state[2]) ** 2 + state[3]
        return (k >= data["scored_from"]) * STEP * cost

    def cost(state: Array, command: Array, k: Array, data: Arrays) -> Array:
        return state_cost(state, k, data) + data["prices"][k] * command[0] ** 2

    def curvature(state: Array, command: Array, k: Array, slope: Array, data: Arrays) -> Array:
        bend = slope[3] * _positive_part(jax.hessian(variance)(seen(state), state, k, data))
        # Eccentricity is x − m, so m bends as x does, with the opposite sign.
        axis, sign = np.array([0, 1, 0, 0]), np.array([1.0, 1.0, -1.0, 0.0])
        return bend[axis][:, axis] * np.outer(sign, sign)

    return ilqg.Problem(step, cost, state_cost, curvature=curvature)


def _prices(data: Arrays, horizon: Array, closed: Array) -> tuple[Array, Array]:
    """Each command's weight R_k = Q·dt + (c²/dt)·BᵀS'B, and the cost of the constant noise.

    S is what a disturbance of the eye costs in later error: left to run, or if `closed`, corrected.
    """
    moved = jnp.column_stack([data["A"], data["B"]])

    def weight(k: Array) -> Array:
        return (k >= data["scored_from"]) * data["aiming"] * STEP * np.diag([1.0, 0.0])

    def retreat(back: Array, carry: tuple[Array, ...]) -> tuple[Array, ...]:
        later, prices, total = carry
        k = horizon - 1 - back
        parts = (later[i, j] * jnp.outer(moved[i], moved[j]) for i in (0, 1) for j in (0, 1))
        joint = sum(parts, jnp.zeros(()))
        price = data["effort_cost"] * STEP + data["motor_noise"] ** 2 / STEP * joint[2, 2]
        saved = closed * jnp.outer(joint[2, :2], joint[2, :2]) / (price + joint[2, 2])
        return weight(k) + joint[:2, :2] - saved, prices.at[k].set(price), total + joint[2, 2]

    start = (weight(horizon), jnp.zeros(len(data["velocity"])), 0.0)
    _, prices, total = jax.lax.fori_loop(0, horizon, retreat, start)
    return prices, data["constant_noise"] ** 2 / STEP * total


_NUMBERS = (*_SENSES, "effort_cost", "motor_noise", "constant_noise", "prior_variance")


@partial(jax.jit, static_argnums=0)
def _solve(shape: int, numbers: Array, series: Array) -> ilqg.Solution:
    # Two arrays carry everything, since each argument adds to the cost of a call.
    data = dict(zip(_NUMBERS, numbers[11:], strict=True))
    data |= {"A": numbers[:4].reshape(2, 2), "B": numbers[4:6], "velocity": series[:, 1]}
    position, horizon, data["scored_from"], data["aiming"], closed = numbers[6:11]
    horizon = horizon.astype(int)
    data["prices"], constant = _prices(data, horizon, closed)
    start = jnp.array([0.0, 0.0, position, data["prior_variance"]])
    plan = ilqg.optimise(_problem(shape), start, series[:, :1], horizon, data)
    return plan._replace(cost=plan.cost + constant)


def first_guess(path: np.ndarray, lags: tuple[float, float], duration: float) -> np.ndarray:
    """The commands of a minimum-jerk move onto `path` that takes so many seconds."""
    time = STEP * np.arange(-1, len(path) + 1)
    position = np.pad(path, 1, "edge") * minimum_jerk(time / duration)
    velocity = np.diff(position) / STEP
    acceleration = (velocity[2:] - velocity[:-2]) / (2 * STEP)
    middle = (position[1:-2] + position[2:-1]) / 2
    return middle + (lags[0] + lags[1]) * velocity[1:-1] + lags[0] * lags[1] * acceleration


def _landing(velocity: np.ndarray) -> int:
    """The first step after the peak at which the eye has a tenth of that speed or less."""
    speed = np.abs(velocity)
    peak = speed.argmax()
    return int(peak + (speed[peak:] <= 0.1 * speed[peak]).argmax())


@dataclass(frozen=True)
class Planner:
    """The model's structure: how motor noise is priced, and ρ, the `shape` of acuity's falloff."""

    closed_loop: bool = False
    shape: int = 2

    def plan(self, task: EyeTask, values: Values, search: bool = False) -> ilqg.Solution:
        """The cheapest policy that is reached from a few first guesses.

        The first lands as scoring begins. A still eye sees well, so each time of landing is a local
        optimum, and a saccade that is short of time stays there though landing later would be
        cheaper: then a later guess is tried. `search` adds other paces, and the side lobe of H².
        """
        lags = (values["slow_lag"], values["fast_lag"])
        moves, pushes = plant(*lags)
        setting = (task.target[0], task.horizon, task.scored_from, task.objective == "position")
        numbers = np.array(
            [*moves.flat, *pushes, *setting, self.closed_loop, *(values[n] for n in _NUMBERS)]
        )
        starts = [(1.0, 0.0)]
        if search:
            lobe = (self.shape + 1) ** (1 / self.shape) / values["acuity_falloff"]
            starts += [(0.8, 0.0), (1.2, 0.0), (1.5, 0.0), (1.0, np.copysign(lobe, task.target[0]))]

        def solve(duration: float, shortfall: float = 0.0) -> ilqg.Solution:
            guess = first_guess(task.target - shortfall, lags, STEP * duration)
            series = np.column_stack([guess, np.diff(task.target) / STEP])
            series = ilqg.padded(series, task.horizon)
            return _solve(self.shape, numbers, series).trimmed(task.horizon)

        plans = [solve(pace * task.scored_from, shortfall) for pace, shortfall in starts]
        landing = _landing(plans[0].states[:, 1])
        if landing - task.scored_from in _HURRIED:
            plans.append(solve(landing + _LATER))
        return min(plans, key=lambda plan: (not plan.converged, plan.cost))

    def run(
        self, task: EyeTask, values: Values, solution: ilqg.Solution, count: int, rng: Generator
    ) -> np.ndarray:
        """`count` noisy movements under the policy, as states of shape (count, steps + 1, 4).

        The eye knows its own state, and the target keeps to its path: n only makes beliefs fade.
        """
        moves, pushes = plant(values["slow_lag"], values["fast_lag"])
        states = np.empty((task.horizon + 1, count, 4))
        states[0] = solution.states[0]
        motor, sensory = rng.standard_normal((2, task.horizon, count))
        blur = values["sensory_noise"]
        for k, velocity in enumerate(np.diff(task.target) / STEP):
            x, v, mean, variance = states[k].T
            command = solution.policy(states[k], k)[:, 0]
            spread = command_noise(command, values["motor_noise"], values["constant_noise"])
            command += spread * motor[k]
            errors = np.stack([x - task.target[k], x - mean])
            g, slopes = acuity(errors, v - velocity, values, self.shape, np)
            seen, expected = errors * g * STEP
            innovation = seen - expected + blur * np.sqrt(STEP) * sensory[k]
            gain = variance * slopes[1] / (blur**2 + variance * slopes[1] ** 2 * STEP)
            states[k + 1, :, :2] = states[k, :, :2] @ moves.T + command[:, None] * pushes
            states[k + 1, :, 2] = mean + velocity * STEP + gain * innovation
            states[k + 1, :, 3] = _next_variance(variance, slopes[1], values)
        return states.swapaxes(0, 1)


def _hand_error(state: Array, k: Array, data: Arrays) -> Array:
    return (k >= data["scored_from"]) * STEP * (state[0] - data["target"][k]) ** 2


_HAND = ilqg.Problem(
    lambda state, push, k, data: state + STEP * jnp.stack([state[1] + STEP * push[0] / 2, push[0]]),
    lambda state, push, k, data: _hand_error(state, k, data) + HAND_EFFORT * STEP * push[0] ** 2,
    _hand_error,
)


def plan_hand(task: EyeTask) -> ilqg.Solution:
    """A point mass's reach for the target. Its part of eq. 16 does not involve the eye."""
    data = {
        "target": ilqg.padded(task.target, task.horizon),
        "scored_from": task.horizon - steps(HAND_WINDOW),
    }
    return ilqg.solve(_HAND, np.zeros(2), np.zeros((task.horizon, 1)), data)
