"""The exact gradient of one person's log posterior, for a batch of points at a time."""

import threading
from functools import partial
from typing import Any

import numpy as np

from ideomotor.engine import jax
from ideomotor.inference.likelihood import Layout, Likelihood
from ideomotor.inference.person.modes import Slope
from ideomotor.inference.person.robust import Rescaling

MOST_BYTES = 256 * 2**20
"""The working memory that one call of the gradient may take."""
_STEP = 1e-6
_compiling = threading.Lock()
"""Threads take turns, or each would compile the same program."""


@partial(jax.jit, static_argnums=0)
def _totals_and_gradients(layout: Layout, naturals: Any, inputs: Any) -> Any:
    total = jax.value_and_grad(lambda natural: layout.terms(natural, inputs).sum())
    return jax.vmap(total)(naturals)


def posterior_slope(likelihood: Likelihood, rescaling: Rescaling, most: int) -> Slope | None:
    """The log posterior with its gradient, or None if JAX cannot give one within `MOST_BYTES`.

    Up to `most` points go in a batch. The compiled program holds the likelihood alone, in natural
    units, so people and priors share it. Links and priors act on one coordinate each, and are
    differenced outside it.
    """
    space, layout, inputs = likelihood.space, likelihood.layout, likelihood.inputs
    for batch in (most, 1):
        with _compiling:
            try:
                program = _totals_and_gradients.lower(layout, np.zeros((batch, space.size)), inputs)
            except ValueError, NotImplementedError:
                return None  # A while loop or a callback, say, which has no reverse mode.
            memory = program.compile().memory_analysis()
            if memory and memory.temp_size_in_bytes <= MOST_BYTES:
                break
    else:
        return None
    priors = [coordinate.prior for coordinate in space.coordinates]
    columns = {prior: np.flatnonzero([other == prior for other in priors]) for prior in priors}
    steps = np.array([0.0, _STEP])[:, None, None]

    def slope(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        naturals, stepped = space.constrain(rescaling(points) + steps)
        padded = naturals.take(range(-(-len(points) // batch) * batch), axis=0, mode="clip")
        batches = padded.reshape(-1, batch, space.size)
        results = [_totals_and_gradients(layout, rows, inputs) for rows in batches]
        totals, gradients = (np.concatenate(a)[: len(points)] for a in zip(*results, strict=True))
        gradients = (gradients * (stepped - naturals) / _STEP) @ rescaling.matrix
        for prior, indices in columns.items():
            here, ahead = prior.log_density(points[:, indices] + steps)
            totals += here.sum(axis=1)
            gradients[:, indices] += (ahead - here) / _STEP
        return np.where(np.isfinite(totals), totals, -np.inf), gradients

    return slope
