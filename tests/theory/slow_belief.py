"""Beliefs by listing every hypothesis about the last change, in logarithms."""

import numpy as np
from scipy.special import gammaln, logsumexp


def log_beta(counts):
    return gammaln(counts).sum(axis=-1) - gammaln(counts.sum(axis=-1))


def predictions(outcomes, stability, pseudo_counts, weights=(1.0,), contexts=None):
    """Before each of one block's `outcomes` (None: unseen), the chance of every outcome.

    Infinite pseudo-counts stand for equal rates that are known for certain.
    """
    certain = np.isinf(pseudo_counts).any(axis=1)
    pseudo_counts = np.where(certain[:, None], 1.0, pseudo_counts)
    length, kinds = len(outcomes), pseudo_counts.shape[1]
    contexts = [0] * length if contexts is None else contexts
    seen = np.zeros((length + 1, max(contexts) + 1, kinds))
    for trial, (outcome, context) in enumerate(zip(outcomes, contexts, strict=True)):
        seen[trial + 1] = seen[trial]
        if outcome is not None:
            seen[trial + 1, context, outcome] += 1
    with np.errstate(divide="ignore"):
        log_keep, log_change = np.log(stability + 1e-300), np.log1p(-stability)
    # log_start[s]: the chance of all before trial s, and of fresh rates at s.
    log_start, found = np.zeros(length), []
    for trial in range(length):
        posterior = (seen[trial] - seen[: trial + 1])[:, None] + pseudo_counts[None, :, None]
        segment = (log_beta(posterior) - log_beta(pseudo_counts)[:, None]).sum(-1)
        segment[:, certain] = (
            -np.log(kinds) * (seen[trial] - seen[: trial + 1]).sum((1, 2))[:, None]
        )
        segment += np.log(weights)
        if trial:
            ages = trial - 1 - np.arange(trial)
            log_start[trial] = log_change + logsumexp(
                (log_start[:trial] + ages * log_keep)[:, None] + segment[:-1]
            )
        joint = (log_start[: trial + 1] + np.arange(trial, -1, -1) * log_keep)[:, None] + segment
        own = posterior[:, :, contexts[trial]]
        means = np.where(certain[:, None], 1 / kinds, own / own.sum(axis=-1, keepdims=True))
        found.append(np.einsum("sm,smk->k", np.exp(joint - logsumexp(joint)), means))
    return np.array(found)
