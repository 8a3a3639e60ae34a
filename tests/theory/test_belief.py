import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ideomotor.engine import jax
from ideomotor.theory import belief
from tests.theory import slow_belief

quadrature = jax.jit(belief.predict_by_quadrature, static_argnums=4)
run_length = jax.jit(belief.predict_by_run_length, static_argnums=6)


def both_ways(sequence, stability, mean):
    outcomes = np.array([[x == 0, x == 1] for x in sequence], float)
    count = len(sequence)
    restart = np.arange(count) == 0
    keep = belief.keep_probability(stability, np.ones(count), restart)
    counts = belief.counts_before(outcomes, restart)
    prior = belief.beta_prior(mean), np.ones(1)
    return (
        quadrature(outcomes, keep, counts, mean, belief.node_count(count))[:, 1],
        run_length(outcomes, np.ones((count, 1)), keep, np.arange(count), *prior, count)[:, 1],
    )


@pytest.mark.parametrize(
    ("stability", "mean", "expected"),
    [
        (0.77, 0.5, [0.628333333, 0.503375509, 0.496665404]),
        (0.9, 0.1, [0.37, 0.393014952, 0.337797616]),
        (1.0, 0.3, [0.533333333, 0.6, 0.466666667]),
    ],
)
def test_check_values(stability, mean, expected):
    for found in both_ways([1, 1, 1, 0, 1, 0, 0, 0, 0, 1, None], stability, mean):
        np.testing.assert_allclose(np.asarray(found)[[1, 4, 10]], expected, atol=1e-9)


@given(
    st.lists(st.sampled_from([0, 1, 1, None]), min_size=40, max_size=40),
    st.floats(0, 1),
    st.floats(1e-6, 1 - 1e-6),
)
def test_agrees_with_the_listed_hypotheses(sequence, stability, mean):
    expected = slow_belief.predictions(sequence, stability, [[2 - 2 * mean, 2 * mean]])[:, 1]
    for found in both_ways(sequence, stability, mean):
        np.testing.assert_allclose(found, expected, atol=1e-8)


# 121, 273 and 1095 are the longest blocks that their numbers of nodes serve.
@pytest.mark.parametrize("length", [121, 273, 1095, 10_000])
def test_quadrature_is_within_a_millionth_in_long_blocks(length):
    rng = np.random.default_rng(length)
    switching = np.repeat([0.02, 0.97, 0.5], length // 3 + 1)[:length]
    few = length > 2000
    for rates in [0.5, switching] if few else [0.5, 0.9, 1.0, switching]:
        sequence = (rng.random(length) < rates).astype(int)
        for stability in [0.9999, 1 - 1e-12] if few else [0.9, 0.999, 1 - 1e-6, 1 - 1e-12]:
            for mean in [0.02] if few else [1e-4, 0.3, 0.5, 0.99]:
                np.testing.assert_allclose(*both_ways(sequence, stability, mean), atol=1e-6, rtol=0)


def test_a_stability_of_one_counts_even_after_a_run_that_underflows():
    sequence = np.repeat([1, 0], 2000)
    expected = (0.6 + np.r_[0, np.cumsum(sequence)[:-1]]) / (2 + np.arange(4000))
    for found in both_ways(sequence, 1.0, 0.3):
        np.testing.assert_allclose(found, expected, atol=1e-10)


def test_contexts_and_a_mixed_prior():
    rng = np.random.default_rng(0)
    sequence, contexts = rng.integers(3, size=30), rng.integers(2, size=30)
    prior = np.array([[1, 1, 1], [0.7, 0.2, 0.1]]), np.array([0.3, 0.7])
    keep = belief.keep_probability(0.9, np.ones(30), np.arange(30) == 0)
    found = run_length(np.eye(3)[sequence], np.eye(2)[contexts], keep, np.arange(30), *prior, 32)
    expected = slow_belief.predictions(sequence, 0.9, *prior, contexts)
    np.testing.assert_allclose(found, expected, atol=1e-12)
