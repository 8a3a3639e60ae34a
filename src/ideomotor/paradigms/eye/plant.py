"""The eye as a cascade of first-order lags, whose command is the position that it would hold."""

from functools import lru_cache

import numpy as np
from scipy.linalg import expm

STEP = 0.001
"""Seconds per step of every model."""
LETTING_GO = 30
"""Steps to discard before a horizon, where holding the eye is no longer worth its effort."""
INTERCEPT, SLOPE = 0.023, 0.0027
"""A saccade's usual duration: seconds, and seconds a degree."""


def steps(seconds: float) -> int:
    """The nearest whole number of steps."""
    return round(seconds / STEP)


def usual_duration(amplitude: float) -> float:
    """Seconds that a saccade of so many degrees usually takes."""
    return INTERCEPT + SLOPE * abs(amplitude)


@lru_cache(maxsize=4096)
def plant(*lags: float) -> tuple[np.ndarray, np.ndarray]:
    """A and B of s' = As + Bu, exact for a command held over the step.

    The state is the position and its derivatives, one entry per lag.
    """
    order = len(lags)
    polynomial = np.poly(-1 / np.array(lags))[:0:-1]
    rates = np.eye(order + 1, k=1)
    rates[order - 1] = [*-polynomial, polynomial[0]]
    exact = expm(rates * STEP)
    return exact[:order, :order], exact[:order, order]


def command_noise(commands: np.ndarray, signal: float, constant: float) -> np.ndarray:
    """The SD of each command as the muscles get it: √((c²u² + c0²)/dt)."""
    return np.hypot(signal * commands, constant) / np.sqrt(STEP)


def impulse_response(lags: tuple[float, ...], length: int) -> np.ndarray:
    """AʲB for j below `length`: the state, j steps after a unit command has acted."""
    power, response = plant(*lags)[0], plant(*lags)[1][None]
    while len(response) < length:
        response, power = np.vstack([response, response @ power.T]), power @ power
    return response[:length]


def drive(lags: tuple[float, ...], commands: np.ndarray) -> np.ndarray:
    """The positions (N + 1,) of an eye that starts at rest at 0 and gets `commands` (N,)."""
    response = impulse_response(lags, len(commands))[:, 0]
    return np.r_[0.0, np.convolve(commands, response)[: len(commands)]]
