"""Whether Markov chains have mixed, judged as Stan does (Vehtari et al. 2021)."""

import numpy as np
from scipy.special import ndtri

LARGEST_R_HAT = 1.01
FEWEST_EFFECTIVE = 400


def normal_scores(draws: np.ndarray) -> np.ndarray:
    """Draws (n, quantities) replaced by the normal quantiles of their ranks."""
    ranks = draws.argsort(axis=0).argsort(axis=0)
    return ndtri((ranks + 0.625) / (len(draws) + 0.25))


def convergence(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Effective draws and R-hat of each quantity in `draws` (chains, n, quantities).

    Chains are split and rank-normalised. The effective draws are the fewest of the bulk's and
    either 5% tail's; R-hat is the larger of the bulk's and the folded draws'.
    """
    from numpyro.diagnostics import effective_sample_size, gelman_rubin

    flat = draws.reshape(-1, draws.shape[-1])
    halves = (2 * len(draws), -1, flat.shape[1])
    bulk = normal_scores(flat).reshape(halves)
    folded = normal_scores(np.abs(flat - np.median(flat, axis=0))).reshape(halves)
    series = (bulk, (bulk < ndtri(0.05)) * 1.0, (bulk > ndtri(0.95)) * 1.0)
    effective = np.min([effective_sample_size(each) for each in series], axis=0)
    return effective, np.maximum(gelman_rubin(bulk), gelman_rubin(folded))
