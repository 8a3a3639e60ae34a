"""Predicting the next outcome when the rates behind a sequence may change (Yu & Cohen 2009).

Before trial t the rates are kept with probability `keep[t]`, and otherwise redrawn from the prior.
So `keep` is the stability α on an ordinary trial, 0 at the start of a block, and α^(k+1) after k
unseen trials. `outcomes` has a row per trial that is one-hot, or all zero where nothing is learned.
Every function returns the prediction made before each trial's outcome, shape (trials, K).
"""

import math
from typing import Any

import numpy as np

from ideomotor.engine import jax, jnp, padded_length

Array = jax.typing.ArrayLike


def keep_probability(stability: Array, steps: Array, restart: Array) -> jax.Array:
    """`keep` for trials that lie `steps` after the previous one, or `restart` a block."""
    kept = jnp.exp(steps * jnp.log(jnp.maximum(stability, 1e-300)))
    return jnp.where(restart, 0.0, kept)


def counts_before(outcomes: np.ndarray, restart: np.ndarray) -> np.ndarray:
    """The sum of `outcomes` over the earlier trials of each trial's block."""
    before = np.cumsum(outcomes, axis=0) - outcomes
    first = np.maximum.accumulate(np.where(restart, np.arange(len(restart)), 0))
    return before - before[first]


def positions(restart: np.ndarray) -> np.ndarray:
    """How many trials of its block precede each trial."""
    return counts_before(np.ones(len(restart), dtype=int), restart)


def predict_fixed(counts: Any, pseudo_counts: Any) -> Any:
    """The prediction of rates that never change, from Dirichlet `pseudo_counts` and `counts`."""
    posterior = counts + pseudo_counts
    return posterior / posterior.sum(axis=-1, keepdims=True)


def predict_fixed_mixture(
    outcomes: np.ndarray, restart: np.ndarray, pseudo_counts: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """As `predict_fixed`, for a mixture of Dirichlets: `pseudo_counts` (M, K), `weights` (M,)."""
    means = np.asarray(predict_fixed(counts_before(outcomes, restart)[:, None], pseudo_counts))
    log_chances = (np.log(means) * outcomes[:, None]).sum(axis=-1)
    # Only differences between components matter, and they lose less to rounding when summed.
    log_shares = np.log(weights) + counts_before(log_chances - log_chances[:, -1:], restart)
    shares = np.exp(log_shares - log_shares.max(axis=1, keepdims=True))
    return (shares[:, :, None] * means).sum(axis=1) / shares.sum(axis=1, keepdims=True)


def predict_by_run_length(
    outcomes: Array,
    contexts: Array,
    keep: Array,
    position: Array,
    pseudo_counts: Array,
    weights: Array,
    longest: int,
) -> jax.Array:
    """The exact prediction, as a mixture over the trial at which the rates last changed.

    Each one-hot row of `contexts` (trials, C) selects a set of rates, such as those that follow
    each outcome; all sets change together. The prior is as in `predict_fixed_mixture`, which is the
    one to use for a mixture that never changes: here a component can underflow for good.
    `position` counts trials from the block's start, and is below `longest`. Time is proportional to
    trials × longest.
    """
    outcomes, contexts, pseudo_counts = map(jnp.asarray, (outcomes, contexts, pseudo_counts))
    totals = pseudo_counts.sum(axis=1)
    slots = jnp.arange(longest)

    # The slot, last on every axis, is the position of the last change. Only `mass` depends on
    # `keep`, so the rest is computed once for a whole batch of stabilities.
    def step(state: tuple, trial: tuple) -> tuple[tuple, jax.Array]:
        mass, shares, counts = state
        outcome, context, kept, here = trial
        fresh = slots >= here
        counts = jnp.where(fresh, 0.0, counts)
        shares = jnp.where(fresh, jnp.asarray(weights)[:, None], shares)
        seen = (context[:, None, None] * counts).sum(axis=0)
        scaled = shares / (totals[:, None] + seen.sum(axis=0))
        by_slot = pseudo_counts.T @ scaled + seen * scaled.sum(axis=0)
        mass = kept * mass + (1 - kept) * (slots == here)
        prediction = by_slot @ mass

        # Seeing nothing is the event "any outcome", which has chance 1 under every hypothesis.
        event = outcome + 1 - outcome.sum()
        chance = event @ by_slot
        mass = mass * chance / (event @ prediction)
        joint = scaled * ((pseudo_counts @ event)[:, None] + event @ seen)
        shares = joint / chance
        return (mass, shares, counts + jnp.outer(context, outcome)[:, :, None]), prediction

    start = (
        jnp.zeros(longest),
        jnp.zeros((len(totals), longest)),
        jnp.zeros((contexts.shape[1], outcomes.shape[1], longest)),
    )
    return jax.lax.scan(step, start, (outcomes, contexts, keep, position))[1]


def node_count(longest: int) -> int:
    """Nodes that keep `predict_by_quadrature` within 1e-6 in a block of `longest` trials.

    After n trials the likelihood's Chebyshev coefficients fall as exp(−k²/2n).
    """
    return padded_length(max(32, math.ceil(5.8 * math.sqrt(longest))))


def _beta_quadrature(mean: Array, count: int) -> tuple[np.ndarray, jax.Array]:
    """Nodes in [0, 1] and weights that integrate polynomials exactly against Beta(2e, 2 − 2e).

    The nodes are Chebyshev's extrema, whatever e = `mean`. The weights are the cosine transform of
    the prior's moments M_k = E[T_k(2θ − 1)], which obey (k + 2)M_{k+1} = 4M_1M_k + (k − 2)M_{k−1}.
    """
    first = 2 * jnp.asarray(mean, dtype=float) - 1

    def step(pair: tuple, order: jax.Array) -> tuple[tuple, jax.Array]:
        previous, current = pair
        return (current, (4 * first * current + (order - 2) * previous) / (order + 2)), previous

    moments = jax.lax.scan(step, (jnp.ones_like(first), first), jnp.arange(1.0, count + 1))[1]
    angles = np.linspace(0, math.pi, count)
    halved = np.r_[0.5, np.ones(count - 2), 0.5]
    transform = np.cos(np.outer(angles, np.arange(count))) * np.outer(halved, halved)
    return (1 + np.cos(angles)) / 2, transform @ moments * (2 / (count - 1))


def predict_by_quadrature(
    outcomes: Array, keep: Array, counts: Array, mean: Array, nodes: int
) -> jax.Array:
    """The prediction of two outcomes in time linear in the trials, to within 1e-6.

    The second outcome's rate has prior Beta(2e, 2 − 2e), e = `mean`, which is singular unless
    e = ½; the quadrature is built for that prior. `counts` come from `counts_before`.
    """
    rates, prior = _beta_quadrature(mean, nodes)

    def step(mass: jax.Array, trial: tuple) -> tuple[jax.Array, jax.Array]:
        (no, yes), kept = trial
        mass = kept * mass + (1 - kept) * prior
        chance = mass @ rates
        # Affine in the rate: 1 − θ, θ, or 1 where nothing is learned.
        scale = 1 / jnp.maximum(1 - yes + (yes - no) * chance, 1e-100)
        return mass * (1 - yes + (yes - no) * rates) * scale, chance

    chance = jax.lax.scan(step, prior, (outcomes, keep))[1]
    # With no renewal at all, nodes that a long run has underflowed could never recover.
    fixed = predict_fixed(counts, beta_prior(mean))[:, 1]
    never_changes = jnp.all(keep * (1 - keep) == 0) & jnp.any(keep == 1)
    chance = jnp.where(never_changes, fixed, chance)
    return jnp.stack([1 - chance, chance], axis=-1)


def beta_prior(mean: Array) -> jax.Array:
    """Beta(2e, 2 − 2e) on the second of two outcomes, as `pseudo_counts` of shape (1, 2)."""
    return jnp.stack([2 - 2 * mean, 2 * mean])[None]
