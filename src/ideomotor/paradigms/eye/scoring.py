"""The likelihood of a bin's profile, with the bin's own duration integrated out.

Given the other parameters the bins' durations are independent, so each is a sum over one axis of
the table. Sampling them instead is slow, since the range of durations that fit narrows and widens
sharply with the other parameters.
"""

import math
from functools import partial
from types import ModuleType

import numpy as np

from ideomotor.engine import jax, jnp
from ideomotor.model import Arrays, Values
from ideomotor.paradigms.eye import lookup
from ideomotor.paradigms.eye.profiles import POINTS, Bin

SCALES = 2 ** (np.arange(13) / 2)
"""Factors by which a bin's errors may exceed their covariance, with prior weights 1/scale²."""
DURATION_SCATTER = 0.4
"""The prior SD of a duration's logarithm about the line through the amplitudes."""
FINER = 4
"""Durations that are summed over, for each one in the table."""

_LOG_WEIGHTS = -2 * np.log(SCALES) - np.log(np.sum(SCALES**-2))


def term(bin_: Bin, spline: np.ndarray) -> Arrays:
    """A bin's arrays: its spline of whitened errors, and what else its density needs."""
    whiten = np.linalg.inv(np.linalg.cholesky(bin_.covariance))
    return {
        "errors": (spline - bin_.observed) @ whiten.T,
        "constant": np.log(np.diag(whiten)).sum() - POINTS / 2 * math.log(math.tau),
        "amplitude": bin_.amplitude,
        "log_durations": np.log(lookup.durations(bin_.duration, FINER)),
    }


def log_density(errors: lookup.Array, xp: ModuleType = np) -> lookup.Array:
    """The density of whitened errors (..., times), less its constant, summed over the `SCALES`."""
    squares = xp.sum(errors**2, axis=-1, keepdims=True)
    scaled = _LOG_WEIGHTS - POINTS * np.log(SCALES) - squares / (2 * SCALES**2)
    top = scaled.max(axis=-1)
    return top + xp.log(xp.exp(scaled - top[..., None]).sum(axis=-1))


def log_joint(values: Values, data: Arrays) -> jax.Array:
    """Each profile's density with each duration's probability, (terms, durations), in logarithms.

    A model that predicts its durations has one column.
    """
    zeros = jnp.zeros(len(data["amplitude"]))
    columns = jnp.array([values[name] + zeros for name in data["axes"]]).reshape(-1, len(zeros))
    low, high = data["ends"].T
    shares = (jnp.log(columns.T) - low) / (high - low)
    errors, beyond = jax.vmap(lookup.interpolate)(data["errors"], shares)
    if errors.ndim == 2:
        errors, prior = errors[:, None], 0.0
    else:
        errors = lookup.evaluation(errors.shape[1] - 2, FINER) @ errors
        usual = values["duration_intercept"] + values["duration_slope"] * data["amplitude"]
        z = (data["log_durations"] - jnp.log(usual)[:, None]) / DURATION_SCATTER
        width = math.log(lookup.DURATION_RATIO) / FINER
        prior = math.log(width / (DURATION_SCATTER * math.tau**0.5)) - z**2 / 2
    # Nothing is known beyond the grid, so a steep wall keeps the fit on it.
    return log_density(errors, jnp) + prior + (data["constant"] - 8 * beyond)[:, None]


@partial(jax.jit, static_argnums=0)
def _log_joints(axes: tuple[str, ...], values: Values, data: Arrays) -> jax.Array:
    return jax.lax.map(partial(log_joint, data={**data, "axes": axes}), values)


def draw_durations(axes: tuple[str, ...], values: Values, data: Arrays) -> np.ndarray:
    """A duration for each point and term of `values`, from its distribution given those values.

    The quantiles are spread evenly, by the golden ratio, and the first point gets the median.
    """
    joint = np.asarray(_log_joints(axes, dict(values), dict(data)))
    weights = np.exp(joint - joint.max(axis=-1, keepdims=True))
    summed = weights.cumsum(axis=-1)
    quantiles = (0.5 + np.arange(len(joint)) * (5**0.5 - 1) / 2) % 1
    wanted = quantiles[:, None, None] * summed[..., -1:]
    cell = (summed < wanted).sum(axis=-1, keepdims=True)
    over, mass = (np.take_along_axis(array, cell, axis=-1) for array in (summed - wanted, weights))
    logs = data["log_durations"]
    return np.exp(logs[:, 0] + (cell + 0.5 - over / mass)[..., 0] * (logs[:, 1] - logs[:, 0]))
