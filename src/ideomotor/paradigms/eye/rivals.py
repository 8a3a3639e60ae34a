"""The two earlier accounts of saccades. Each gives commands that vision does not change."""

from functools import lru_cache

import numpy as np

from ideomotor.paradigms.eye.plant import STEP, impulse_response, plant

HOLD = 50
"""Steps for which both score the eye's position after the movement."""
VELOCITY_WEIGHT = 1e-4
LONGEST = 300
"""Steps beyond which no duration is tried."""
_DURATIONS = range(5, LONGEST + 1)


def _variance_weights(lags: tuple[float, ...], duration: int) -> np.ndarray:
    """w_k = Σ_{t=T..T+F} h²_{t−k−1}: the variance over the hold that a unit of noise at k adds."""
    summed = np.r_[0.0, np.cumsum(impulse_response(lags, duration + HOLD)[:, 0] ** 2)]
    remaining = duration - np.arange(duration + HOLD)
    return summed[remaining + HOLD] - summed[np.maximum(remaining - 1, 0)]


def minimum_variance(lags: tuple[float, ...], duration: int) -> np.ndarray:
    """The commands (T + F,) that bring the eye to rest at 1° with the least variance in the hold.

    u = D⁻¹Cᵀ(CD⁻¹Cᵀ)⁻¹s*, with D = diag(w) and C[:, k] = A^(T−1−k)·B (Harris & Wolpert 1998).
    """
    reach = impulse_response(lags, duration)[::-1].T
    scales = np.abs(reach).max(axis=1, keepdims=True)
    reach, goal = reach / scales, np.eye(len(lags))[0] / scales[:, 0]
    weighted = reach / _variance_weights(lags, duration)[:duration]
    return np.r_[np.linalg.solve(weighted @ reach.T, goal) @ weighted, np.ones(HOLD)]


@lru_cache(maxsize=256)
def _variances(lags: tuple[float, ...]) -> np.ndarray:
    """Σ w·u² and Σ w for a 1° saccade of each duration."""
    pairs = ((_variance_weights(lags, n), minimum_variance(lags, n)) for n in _DURATIONS)
    return np.array([(weights @ commands**2, weights.sum()) for weights, commands in pairs]).T


def best_duration(lags: tuple[float, ...], amplitude: float, noise_ratio: float) -> float:
    """The seconds that minimise Σ w_k(u_k² + (c0/c)²), which is van Beers's (2008) account."""
    signal, constant = _variances(lags)
    total = amplitude**2 * signal + noise_ratio**2 * constant
    best = int(total.argmin())
    if not 0 < best < len(total) - 1:
        return STEP * _DURATIONS[best]
    fall, rise = total[best - 1] - total[best], total[best + 1] - total[best]
    return STEP * (_DURATIONS[best] + (fall - rise) / (fall + rise) / 2)


def internal_feedback(
    lags: list[tuple[float, ...]], effort: np.ndarray, noise: np.ndarray, duration: int
) -> np.ndarray:
    """The commands (eyes, T + F) of a 1° saccade that a forward model steers, for several eyes.

    The state ends with the target. Sx prices the state, and Se the forward model's error, which
    nothing corrects during the saccade (Chen-Harris et al. 2008).
    """
    moves, pushes = np.tile(np.eye(4), (len(lags), 1, 1)), np.zeros((len(lags), 4, 1))
    for index, eye in enumerate(lags):
        moves[index, :3, :3], pushes[index, :3, 0] = plant(*eye)
    error = np.array([1.0, 0.0, 0.0, -1.0])
    weight = np.outer(error, error) + np.diag([0.0, VELOCITY_WEIGHT, 0.0, 0.0])
    effort, variance = effort[:, None, None], noise[:, None, None] ** 2 / STEP
    of_state, of_error, gains = weight, np.zeros((4, 4)), []
    for k in reversed(range(duration + HOLD)):
        price = effort + pushes.mT @ (of_state + variance * (of_state + of_error)) @ pushes
        gains.append(gain := pushes.mT @ of_state @ moves / price)
        carried = moves.mT @ of_state
        of_error = carried @ pushes @ gain + moves.mT @ of_error @ moves
        of_state = (k >= duration) * weight + carried @ (moves - pushes @ gain)
    estimate, commands = np.eye(4)[:, 3:], []
    for gain in reversed(gains):
        commands.append(command := -gain @ estimate)
        estimate = moves @ estimate + pushes @ command
    return np.array(commands)[:, :, 0, 0].T
