"""The diffusion as a timed rule, and the likelihood of trials that it decides."""

from typing import NamedTuple

import numpy as np

from ideomotor.engine import jax, jnp
from ideomotor.model import Arrays, Values
from ideomotor.model.priors import Numbers
from ideomotor.theory import diffusion, diffusion_integrals
from ideomotor.timed import responses, window

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)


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


def log_likelihood(values: Values, passage: Passage, data: Arrays, by_kind: bool) -> jax.Array:
    """Each trial's log density, given any window that `data` has.

    With `by_kind`, trials of one kind have the same diffusion, so that their chance of falling in
    the window is worked out once.
    """
    terms = sources(values, passage, data).total
    if "limits" not in data:
        return terms

    def at(trials: Numbers, inputs: Numbers) -> Numbers:
        return jax.tree.map(lambda array: array[..., trials] if jnp.ndim(array) else array, inputs)

    def log_any(trials: Numbers) -> jax.Array:
        both = {"correct": np.array([[0.0], [1.0]])}
        both |= {name: data[name][trials] for name in ("rt", "lapse_density")}
        return jax.nn.logsumexp(sources(*at(trials, (dict(values), passage)), both).total, axis=0)

    inputs = dict(values), passage, data["limits"].T, data["lapses_by"].T
    if by_kind:
        chances = responses.chance_by(*at(data["examples"], inputs))
        by_limits = jax.lax.optimization_barrier(chances)[:, data["kind"]]
    else:
        by_limits = responses.chance_by(*inputs)
    return window.given_window(terms, by_limits, log_any, data)
