"""What a person expects before each trial: a weight per location, shape (trials, K)."""

import itertools
from typing import Literal

import numpy as np
import pandas as pd

from ideomotor.choice import learning_arrays
from ideomotor.engine import jax, jnp, padded_length
from ideomotor.model import Arrays
from ideomotor.paradigms.search.reading import one_hot
from ideomotor.tables import UNSEEN, block_starts
from ideomotor.theory import belief

PriorKind = Literal["chapter", "symmetric"]
LONGEST_MEMORY = 10
_CERTAIN = 1e14
"""A pseudo-count so large that the component's rates are fixed."""


def dirichlets(
    locations: int, kind: PriorKind, concentration: float
) -> tuple[np.ndarray, np.ndarray]:
    """The prior as a mixture of Dirichlets: pseudo-counts (M, K) and weights (M,)."""
    if locations != 3 or kind == "symmetric":
        return np.full((1, locations), concentration), np.ones(1)
    biased = concentration * np.array(list(itertools.permutations([9, 3, 1]))) / 13
    return np.vstack([np.full(3, _CERTAIN), biased]), np.r_[1 / 4, np.full(6, 1 / 8)]


def fixed_beliefs(table: pd.DataFrame, kind: PriorKind, concentration: float) -> np.ndarray:
    """The prediction of a learner for whom the rates never change within a block."""
    outcomes = one_hot(table, "target")
    prior = dirichlets(outcomes.shape[1], kind, concentration)
    return belief.predict_fixed_mixture(outcomes, block_starts(table), *prior)


def dynamic_arrays(table: pd.DataFrame) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    """Arrays and constants for `dynamic_beliefs`."""
    arrays, longest = learning_arrays(table, one_hot(table, "target"))
    return arrays, {"longest": padded_length(longest), "nodes": belief.node_count(longest)}


def dynamic_beliefs(
    data: Arrays, stability: jax.Array, kind: PriorKind, concentration: float
) -> jax.Array:
    """The prediction of a learner for whom the rates are kept with probability `stability`."""
    outcomes, position = data["outcomes"], data["position"]
    keep = belief.keep_probability(stability, data["steps"], position == 0)
    if outcomes.shape[1] == 2 and concentration == 1:
        return belief.predict_by_quadrature(outcomes, keep, data["counts"], 0.5, data["nodes"])
    prior = dirichlets(outcomes.shape[1], kind, concentration)
    contexts = jnp.ones((len(keep), 1))
    chances = belief.predict_by_run_length(
        outcomes, contexts, keep, position, *prior, data["longest"]
    )
    return jnp.where(stability == 1, data["fixed"], chances)


def recent_counts(table: pd.DataFrame) -> np.ndarray:
    """Each location's targets in the block's last 1, 2, ... 10 trials: (trials, 10, K).

    Unseen trials take up room in the memory, but count for no location.
    """
    outcomes, restart = one_hot(table, "target"), block_starts(table)
    clock = np.cumsum(np.where(restart, LONGEST_MEMORY + 1, table[UNSEEN].to_numpy() + 1))
    before = np.vstack([0 * outcomes[:1], outcomes.cumsum(axis=0)])
    oldest = np.searchsorted(clock, clock[:, None] - np.arange(1, LONGEST_MEMORY + 1))
    return before[:-1, None] - before[oldest]


def maximise[Weights: (np.ndarray, jax.Array)](weights: Weights) -> Weights:
    """All on the heaviest location, shared equally in a tie."""
    top = 1.0 * (weights >= weights.max(axis=-1, keepdims=True) - 1e-12)
    return top / top.sum(axis=-1, keepdims=True)
