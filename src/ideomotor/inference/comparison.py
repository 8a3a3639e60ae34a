"""Which model the data favour, in each person and in the population."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, expit, gammainc, gammaincinv, gammaln, softmax, xlogy

METHOD = (
    "Models were compared by Bayes factors (Kass & Raftery, 1995), and across people by "
    "random-effects model selection with protected exceedance probabilities (Stephan et al., 2009; "
    "Rigoux et al., 2014)."
)
REFERENCES = (
    "Kass, R. E., & Raftery, A. E. (1995). Bayes factors. Journal of the American Statistical "
    "Association, 90, 773–795.",
    "Stephan, K. E., Penny, W. D., Daunizeau, J., Moran, R. J., & Friston, K. J. (2009). Bayesian "
    "model selection for group studies. NeuroImage, 46, 1004–1017.",
    "Rigoux, L., Stephan, K. E., Friston, K. J., & Daunizeau, J. (2014). Bayesian model selection "
    "for group studies – revisited. NeuroImage, 84, 971–985.",
)


def strength(log_bayes_factors: np.ndarray) -> np.ndarray:
    """Kass and Raftery's word for the size of each Bayes factor, whichever way it points."""
    words = np.array(["barely worth mentioning", "positive", "strong", "very strong"])
    return words[np.searchsorted(np.log([3, 20, 150]), np.abs(log_bayes_factors))]


@dataclass(frozen=True)
class Selection:
    """Per model: its expected share of the population, and the chance that it is the commonest.

    `omnibus_risk` is the chance that all models are equally common, which `protected` allows for.
    """

    frequency: np.ndarray
    exceedance: np.ndarray
    protected: np.ndarray
    omnibus_risk: float


def select_models(log_evidence: np.ndarray) -> Selection:
    """Random-effects selection from log evidences of shape (people, models).

    Each person's model is drawn with frequencies r ~ Dirichlet(1, …, 1). The variational posterior
    is Dirichlet(α), with α = 1 + Σ g and g ∝ evidence·exp(ψ(α)) per person.
    """
    count = log_evidence.shape[1]
    relative = log_evidence - log_evidence.max(axis=1, keepdims=True)
    alpha = np.ones(count)
    for _ in range(10_000):
        assigned = softmax(relative + digamma(alpha), axis=1)
        previous, alpha = alpha, 1 + assigned.sum(axis=0)
        if np.abs(alpha - previous).max() < 1e-9:
            break
    # The free energy; at the fixed point its terms in ψ(α) cancel.
    varying = (assigned * relative - xlogy(assigned, assigned)).sum()
    varying += gammaln(alpha).sum() - gammaln(alpha.sum()) + gammaln(count)
    equal = np.log(np.exp(relative).mean(axis=1)).sum()
    risk = float(expit(equal - varying))
    exceedance = _exceedance(alpha)
    return Selection(alpha / alpha.sum(), exceedance, (1 - risk) * exceedance + risk / count, risk)


def _exceedance(alpha: np.ndarray) -> np.ndarray:
    """P(r_k is largest) = E[Π_j≠k P(x_j < x_k)] for independent x ~ Gamma(α), by quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(400)
    draws = gammaincinv(alpha[:, None], (nodes + 1) / 2)
    below = gammainc(alpha[None, :, None], draws[:, None, :])
    below[np.diag_indices(len(alpha))] = 1.0
    chances = below.prod(axis=1) @ weights
    return chances / chances.sum()
