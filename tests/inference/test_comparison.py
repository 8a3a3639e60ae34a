import numpy as np
import pytest
from scipy.special import logsumexp

from ideomotor.inference.comparison import select_models, strength


def exact(log_evidence):
    """Frequency, exceedance and omnibus risk by weighting draws from the Dirichlet prior."""
    count = log_evidence.shape[1]
    shares = np.random.default_rng(0).dirichlet(np.ones(count), 400_000)
    heights = np.log(shares @ np.exp(log_evidence).T).sum(axis=1)
    weights = np.exp(heights - logsumexp(heights))
    varying = logsumexp(heights) - np.log(len(shares))
    equal = np.log(np.exp(log_evidence).mean(axis=1)).sum()
    risk = 1 / (1 + np.exp(varying - equal))
    return weights @ shares, np.bincount(shares.argmax(axis=1), weights), risk


def test_clear_cut_people_give_the_exact_posterior():
    log_evidence = -40.0 * (1 - np.eye(3)[[0] * 7 + [1] * 3 + [2] * 2])
    found = select_models(log_evidence - 1e4)
    frequency, exceedance, risk = exact(log_evidence)
    np.testing.assert_allclose(found.frequency, frequency, atol=0.003)
    np.testing.assert_allclose(found.exceedance, exceedance, atol=0.005)
    assert found.omnibus_risk == pytest.approx(risk, abs=0.005)
    np.testing.assert_allclose(found.protected, (1 - risk) * exceedance + risk / 3, atol=0.005)


def test_equal_evidence_favours_nothing():
    found = select_models(np.zeros((30, 4)))
    np.testing.assert_allclose(found.protected, 0.25)
    assert found.omnibus_risk > 0.5


def test_one_outlier_does_not_decide():
    log_evidence = np.array([[5.0, 0.0]] * 20 + [[0.0, 1000.0]])
    assert select_models(log_evidence).protected[0] > 0.99


def test_kass_and_raftery_words():
    words = strength(np.log([2, 1 / 5, 25, 1e-3]))
    assert list(words) == ["barely worth mentioning", "positive", "strong", "very strong"]
