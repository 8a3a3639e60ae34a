"""The diffusion as a timed rule, and the likelihood of trials that it decides."""

from typing import Literal, NamedTuple

import numpy as np

from ideomotor.engine import jax, jnp
from ideomotor.model import Arrays, Values
from ideomotor.model.priors import Numbers
from ideomotor.theory import diffusion, diffusion_integrals
from ideomotor.timed import responses, window

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)

START_LIMITS = (0.02, 0.98)
"""A belief moves the start no closer to a bound than this."""
_CHEBYSHEV = np.polynomial.chebyshev.chebpts1(32)
_STARTS = np.interp(_CHEBYSHEV, (-1, 1), START_LIMITS)
_TO_COEFFICIENTS = np.linalg.inv(np.polynomial.chebyshev.chebvander(_CHEBYSHEV, 31))

type Differences = Literal["none", "start", "any"]
"""What may differ between the diffusions of trials that are of one kind."""


class Passage(NamedTuple):
    """Each trial's diffusion, with the response of interest at the lower bound.

    A drift that varies across trials leaves no closed form over time, so it takes quadrature.
    """

    drift: Numbers
    boundary: Numbers
    start: Numbers
    drift_sd: Numbers | None

    def toward(self, upper: Numbers) -> Passage:
        """Turned over wherever the response of interest is at the `upper` bound (1, not 0)."""
        mirror = 1 - 2 * upper
        return self._replace(drift=mirror * self.drift, start=0.5 + mirror * (self.start - 0.5))

    def log_density(self, time: Numbers) -> jax.Array:
        """The log density of the lower bound at `time`."""
        return diffusion.log_density(time, *self)

    def chance_between(self, early: Numbers, late: Numbers) -> jax.Array:
        """The chance of the lower bound between two times."""
        if self.drift_sd is None:
            return diffusion_integrals.chance_between(early, late, *self[:3])
        width = late - early
        return width * jnp.exp(diffusion.log_density_jittered(early + width / 2, width, *self))

    def time_ended(self, early: Numbers, late: Numbers) -> jax.Array:
        """The integral, between two times, of the chance of having reached either bound."""
        if self.drift_sd is None:
            return diffusion_integrals.time_ended(early, late, *self[:3])
        early, late = jnp.maximum(early, 0), jnp.maximum(late, 0)
        times = early + (late - early) * (1 + _NODES[:, None, None]) / 2
        return (late - early) * jnp.tensordot(_WEIGHTS / 2, diffusion.chance_ended(times, *self), 1)


def sources(values: Values, passage: Passage, data: Arrays) -> responses.Sources:
    """How likely each trial's response and time are, where the upper bound is the correct one."""
    given = passage.toward(data["correct"])
    return responses.sources(values, given, data["rt"], data["lapse_density"])


def log_likelihood(
    values: Values, passage: Passage, data: Arrays, differences: Differences
) -> jax.Array:
    """Each trial's log density, given any window that `data` has."""
    terms = sources(values, passage, data).total
    if "limits" not in data:
        return terms

    def log_any(trials: Numbers) -> jax.Array:
        both = {"correct": np.array([[0.0], [1.0]])}
        both |= {name: data[name][trials] for name in ("rt", "lapse_density")}
        their_values, their_passage = _at(trials, (dict(values), passage))
        return jax.nn.logsumexp(sources(their_values, their_passage, both).total, axis=0)

    return window.given_window(terms, _by_limits(values, passage, data, differences), log_any, data)


def _at(trials: Numbers, inputs: Numbers) -> Numbers:
    """Every array among `inputs` at some `trials`, which are its last axis."""
    return jax.tree.map(lambda array: array[..., trials] if jnp.ndim(array) else array, inputs)


def _by_limits(
    values: Values, passage: Passage, data: Arrays, differences: Differences
) -> jax.Array:
    """Each trial's chance of a response by its window's two limits, shape (2, trials).

    This is the dearest part of the likelihood, so it is worked out once for each kind of trial. If
    their starts differ, it is interpolated between Chebyshev points, to about 1e-7.
    """
    inputs = dict(values), passage, data["limits"].T, data["lapses_by"].T
    examples, kind = data["examples"], data["kind"]
    if differences == "none":
        return jax.lax.optimization_barrier(responses.chance_by(*_at(examples, inputs)))[:, kind]
    if differences == "any" or len(examples) > min(8, len(kind) // (2 * len(_STARTS))):
        return responses.chance_by(*inputs)
    usual, example, *limits = _at(jnp.repeat(examples, len(_STARTS)), inputs)
    example = example._replace(start=np.tile(_STARTS, len(examples)))
    chances = responses.chance_by(usual, example, *limits).reshape(2, len(examples), -1)
    coefficients = jnp.tensordot(_TO_COEFFICIENTS, chances, (1, 2))[..., None]
    x = (passage.start - 0.5) / (START_LIMITS[1] - 0.5)
    last = before = 0.0
    for coefficient in coefficients[:0:-1]:  # Clenshaw's recurrence.
        last, before = 2 * x * last + (coefficient - before), last
    by_kind = x * last + (coefficients[0] - before)
    return jnp.where(kind == jnp.arange(len(examples))[:, None], by_kind, 0.0).sum(axis=1)
