import math

import numpy as np
import pytest
from scipy import stats

from ideomotor import (
    Beta,
    DiscreteUniform,
    Gamma,
    HalfNormal,
    InputError,
    LogNormal,
    Normal,
    Uniform,
)
from ideomotor.model.priors import LogitNormal, ShiftedLogNormal, parse_prior

PAIRS = [
    (Normal(1, 2), stats.norm(1, 2)),
    (LogNormal(0.3, 0.7), stats.lognorm(0.7, scale=math.exp(0.3))),
    (ShiftedLogNormal(0.3, 0.7, -1), stats.lognorm(0.7, -1, math.exp(0.3))),
    (LogitNormal(-1, 1.5), stats.johnsonsb(1 / 1.5, 1 / 1.5)),
    (HalfNormal(1.5), stats.halfnorm(scale=1.5)),
    (Uniform(-1, 10), stats.uniform(-1, 11)),
    (Beta(0.5, 20), stats.beta(0.5, 20)),
    (Gamma(0.7, 3), stats.gamma(0.7, scale=1 / 3)),
]


@pytest.mark.parametrize(("prior", "known"), PAIRS, ids=lambda each: type(each).__name__)
def test_density_draws_and_link_agree_with_scipy(prior, known):
    free = np.linspace(-4, 1.5, 12)
    slope = (prior.constrain(free + 1e-6) - prior.constrain(free - 1e-6)) / 2e-6
    expected = known.logpdf(prior.constrain(free)) + np.log(slope)
    np.testing.assert_allclose(prior.log_density(free), expected, atol=1e-7)
    np.testing.assert_allclose(prior.unconstrain(prior.constrain(free)), free, atol=1e-9)
    draws = prior.constrain(prior.draw(np.random.default_rng(0), 5000))
    assert stats.kstest(draws, known.cdf).pvalue > 0.001
    assert parse_prior(str(prior)) == prior


def test_whole_numbers_are_equally_likely():
    prior = DiscreteUniform(1, 10)
    values, counts = np.unique(
        prior.constrain(prior.draw(np.random.default_rng(0), 20_000)), return_counts=True
    )
    assert values.tolist() == list(range(1, 11))
    assert stats.chisquare(counts).pvalue > 0.001
    np.testing.assert_array_equal(prior.constrain(prior.unconstrain(values)), values)


def test_priors_as_people_type_them():
    assert parse_prior(" log-normal( ln 1.3 , 0.7)") == LogNormal(math.log(1.3), 0.7)
    assert parse_prior("lognormal(log(2), 1)") == LogNormal(math.log(2), 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5", "Write a prior"),
        ("Normol(0, 1)", "Did you mean 'Normal'"),
        ("Normal(0)", r"Normal\(mean, sd\)"),
        ("Normal(0, -1)", "positive SD"),
        ("Uniform(1, 1)", "low below high"),
        ("Beta(nan, 1)", "positive"),
        ("Normal(__import__('os'), 1)", "with numbers"),
    ],
)
def test_bad_priors_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_prior(text)
