"""What a learner sees of a stimulus sequence, and how strongly it expects each stimulus."""

from typing import Literal

import numpy as np
import pandas as pd

from ideomotor.choice import learning_arrays
from ideomotor.engine import jax, jnp, padded_length
from ideomotor.model import Arrays
from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.tables import previous
from ideomotor.theory import belief

Tracks = Literal["repetition", "stimulus", "transitions"]


def sequence_arrays(
    table: pd.DataFrame, tracks: Tracks
) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    """Arrays and constants for `predict`.

    The event learned about is a repeat, or under `tracks=stimulus` the second stimulus. A repeat
    is undefined on a block's first trial and after an unseen stimulus; its outcome row is zero.
    """
    side = table[SIDE].to_numpy(float)
    last = previous(side, table)
    event = side if tracks == "stimulus" else 1 - np.abs(side - last)
    outcomes, contexts = (1.0 * (codes[:, None] == [0, 1]) for codes in (event, last))
    arrays, longest = learning_arrays(table, outcomes)
    arrays["contexts"] = contexts
    if tracks != "transitions":
        return arrays, {"size": belief.node_count(longest)}
    both = belief.counts_before(contexts[:, :, None] * outcomes[:, None], arrays["position"] == 0)
    arrays["counts"] = (contexts[:, :, None] * both).sum(axis=1)
    return arrays, {"size": padded_length(longest)}


def predict(
    data: Arrays, tracks: Tracks, mean: jax.Array, stability: jax.Array | None = None
) -> jax.Array:
    """The predicted chance of the tracked event on each trial; no `stability` is a fixed belief."""
    mean = jnp.clip(mean, 1e-9, 1 - 1e-9)
    prior = belief.beta_prior(mean), jnp.ones(1)
    if stability is None:
        return belief.predict_fixed(data["counts"], prior[0])[:, 1]
    outcomes, position = data["outcomes"], data["position"]
    keep = belief.keep_probability(stability, data["steps"], position == 0)
    if tracks == "transitions":
        return belief.predict_by_run_length(
            outcomes, data["contexts"], keep, position, *prior, data["size"]
        )[:, 1]
    return belief.predict_by_quadrature(outcomes, keep, data["counts"], mean, data["size"])[:, 1]


def belief_in_shown(data: Arrays, chance: jax.Array) -> jax.Array:
    """q, the belief in the stimulus that came: ½ where the event is undefined."""
    sign = data["outcomes"][:, 1] - data["outcomes"][:, 0]
    return jnp.clip(0.5 + sign * (chance - 0.5), 1e-12, 1 - 1e-12)
