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
    from arviz_stats.base import array_stats

    tails = array_stats.ess(draws, 0, 1, method="tail", prob=(0.05, 0.95))
    return np.minimum(array_stats.ess(draws, 0, 1), tails), array_stats.rhat(draws, 0, 1)
