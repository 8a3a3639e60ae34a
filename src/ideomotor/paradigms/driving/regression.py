"""The chapter's estimator: regress the command on the state, then invert the regulator."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.signal import lfilter

from ideomotor.errors import InputError
from ideomotor.model import Prepared


def reward_diagonal(dynamics: np.ndarray, control: np.ndarray, feedback: np.ndarray) -> np.ndarray:
    """Equation 16, symmetrised: the diagonal M = KᵀK − Aᵀw − wA, in continuous time.

    The symmetric w solves Bᵀw = K and makes the rest of M vanish: as many equations as unknowns.
    """
    size = len(feedback)
    upper, above = np.triu_indices(size), np.triu_indices(size, 1)
    units = np.zeros((len(upper[0]), size, size))
    units[range(len(units)), *upper] = units[range(len(units)), *upper[::-1]] = 1
    flows, effort = dynamics.T @ units + units @ dynamics, np.outer(feedback, feedback)
    equations = np.hstack([control @ units, flows[:, *above]]).T
    weights = np.linalg.solve(equations, np.r_[feedback, effort[above]])
    return np.diag(effort - np.tensordot(weights, flows, 1))


def continuous(
    gain: float, drag: float, motor: float, sensory: float, leak: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """A and B of equations 7 and 8, with a velocity after the position if there is a `drag`."""
    car = np.array([[-leak, gain]] if math.isnan(drag) else [[0, 1, 0], [0, -drag, gain]])
    size = len(car) + 2
    dynamics, control = np.zeros((size, size)), np.zeros(size)
    dynamics[:-2, :-1] = car
    dynamics[-2, -2], control[-2] = -motor, motor
    dynamics[-1, [0, -1]] = sensory, -sensory
    return dynamics, control


def _motor_speed(prepared: Prepared) -> float:
    """From how fast trials fall back to their mean: that is noise, which the person cannot feel."""
    joystick, counts = prepared.arrays["joystick"], prepared.arrays["counts"]
    pairs = np.array([joystick[:, :-1], joystick[:, 1:]]) * counts
    means = pairs.sum(axis=1, keepdims=True) / counts.sum(axis=0).clip(1)
    before, after = (pairs - means)[:, counts]
    if not 0 < before @ after < before @ before:
        raise InputError("method=published needs motor_speed: add --from or --set")
    return -math.log(before @ after / (before @ before)) / prepared.shared["step"]


def estimate(prepared: Prepared, held: Mapping[str, float]) -> dict[str, float]:
    """Goal and motivation M_xx + M_yy, from u = d − K·(p, [v], c, perceived p).

    The goal is where that command holds the car still: d/(k_x + k_y) for a car with no leak.
    """
    arrays, step, counts = prepared.arrays, prepared.shared["step"], prepared.arrays["counts"]
    motor = held.get("motor_speed") or _motor_speed(prepared)
    lag, position, joystick = math.exp(-motor * step), arrays["position"], arrays["joystick"]
    command = ((joystick[:, 1:] - lag * joystick[:, :-1]) / (1 - lag))[counts]

    def regress(sensory: float) -> tuple[np.ndarray, float]:
        keep, first = math.exp(-sensory * step), position[:, :1]
        perceived = first + lfilter([0, 1 - keep], [1, -keep], position - first)
        states = [arrays[name] for name in ("position", "velocity", "joystick") if name in arrays]
        columns = [-state[:, :-1][counts] for state in (*states, perceived)]
        design = np.column_stack([*columns, np.ones(len(command))])
        slopes = np.linalg.lstsq(design, command)[0]
        return slopes, float(np.mean((command - design @ slopes) ** 2))

    sensory = held.get("sensory_speed") or float(
        minimize_scalar(lambda speed: regress(speed)[1], bounds=(1, 10), options={"xatol": 0.05}).x
    )
    slopes, variance = regress(sensory)
    gain, drag, leak, rest = (prepared.shared[name] for name in ("gain", "drag", "leak", "rest"))
    diagonal = reward_diagonal(*continuous(gain, drag, motor, sensory, leak), slopes[:-1])
    holding = (1 + slopes[-3]) * leak / gain
    return {
        "goal": (slopes[-1] + holding * rest) / (slopes[0] + slopes[-2] + holding),
        "motivation": diagonal[0] + diagonal[-1],
        "motor_speed": motor,
        "sensory_speed": sensory,
        "motor_noise": (1 - lag) * math.sqrt(variance / step),
    }
