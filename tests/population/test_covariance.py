"""Correlations, spreads that differ between groups, and outliers, against importance sampling."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ideomotor
from ideomotor import Normal, Parameter, Prepared
from ideomotor.engine import jnp
from ideomotor.inference.space import Space
from tests.inference.toys import Mean, normal
from tests.population.exact import moments


class Pair(Mean):
    """Even trials measure one parameter, and odd trials the other."""

    name = "pair"
    parameters = (
        Parameter("mean", "One", 0.0, Normal(0, 1)),
        Parameter("other", "Two", 0.0, Normal(0, 1)),
    )

    def prepare(self, table):
        return Prepared(
            table, {"value": table["value"].to_numpy(), "odd": np.arange(len(table)) % 2}
        )

    def log_likelihood(self, values, data):
        return normal(data["value"], jnp.where(data["odd"], values["other"], values["mean"]))

    def simulate(self, values, table, rng):
        means = np.resize([values["mean"], values["other"]], len(table))
        return table.assign(value=rng.normal(means))


def paired_study(truth, repeats, rng):
    values = rng.normal(truth[:, None], 1, (len(truth), repeats, 2))
    people = np.repeat(range(len(truth)), 2 * repeats)
    return pd.DataFrame({"subject": people, "value": values.ravel(), "arm": people % 2}), values


def from_the_prior(seen, error, count=1_000_000):
    """Draws of everything from the priors as the manual states them, and their weights."""
    rng, s = np.random.default_rng(0), Space.default(Pair()).spread[0]
    x = np.arange(len(seen)) % 2 - 0.5
    scale = np.sqrt(4 * s**2 * rng.chisquare(1, (count, 2)))
    sigma = stats.invwishart(5, np.eye(2)).rvs(count, rng) * scale[:, None] * scale[..., None]
    log_ratio = rng.normal(0, 0.5 * 2**0.5, (count, 1, 2))
    # The means and effects are drawn from near the data instead, and weighted back.
    fitted = np.linalg.lstsq(np.column_stack([0 * x + 1, x]), seen)[0]
    width = 1.3 * np.array([[1], [2]]) * seen.std(axis=0) / len(seen) ** 0.5
    standard = rng.standard_t(5, (count, 2, 2))
    beta = fitted + width * standard
    centre = np.array([[Space.default(Pair()).centre[0]], [0]])
    prior = stats.norm.logpdf(beta, centre, [[s], [2 * s]]) - stats.t.logpdf(standard, 5)
    residual = seen - beta[:, :1] - x[:, None] * beta[:, 1:]
    spread = np.exp(log_ratio * x[:, None])
    a, c = (sigma[:, None, k, k] * spread[..., k] ** 2 + error**2 for k in (0, 1))
    b = sigma[:, None, 0, 1] * spread.prod(axis=-1)
    r, q, determinant = residual[..., 0], residual[..., 1], a * c - b**2
    usual = np.exp(-(c * r**2 - 2 * b * r * q + a * q**2) / (2 * determinant)) / determinant**0.5
    apart = np.exp(-(r**2 + q**2) / (2 * (s**2 + error**2))) / (s**2 + error**2)
    log_weights = prior.sum(axis=(1, 2)) + np.log(0.98 * usual + 0.02 * apart + 1e-300).sum(axis=1)
    weights = np.exp(log_weights - log_weights.max())
    assert weights.sum() ** 2 / (weights**2).sum() > 600
    return sigma, log_ratio[:, 0], beta, weights


@pytest.mark.parametrize("repeats", [2, 30], ids=["weak data", "strong data"])
def test_against_importance_sampling(repeats):
    rng = np.random.default_rng(3)
    truth = rng.multivariate_normal([0, 0], [[0.5, 0.35], [0.35, 0.5]], 10)
    truth[1::2, 0] *= 2
    data, values = paired_study(truth, repeats, rng)
    result = ideomotor.fit(data, Pair, effects="mean ~ arm", workers=1)
    assert result.ok
    sigma, log_ratio, beta, weights = from_the_prior(values.mean(axis=1), repeats**-0.5)
    sds = np.sqrt(sigma.diagonal(axis1=1, axis2=2))
    rows, spreads = result.population.set_index(["parameter", "term"]), result.spreads
    pairs = [
        (result.correlations.iloc[0], sigma[:, 0, 1] / sds.prod(axis=1)),
        (rows.loc["mean", "sd"], sds[:, 0]),
        (rows.loc["other", "sd"], sds[:, 1]),
        (rows.loc["mean", "arm"], beta[:, 1, 0]),
        (rows.loc["other", "arm"], beta[:, 1, 1]),
        (spreads.iloc[0], sds[:, 0] * np.exp(-log_ratio[:, 0] / 2)),
        (spreads.iloc[1], sds[:, 0] * np.exp(log_ratio[:, 0] / 2)),
    ]
    for row, draws in pairs:
        mean, sd = moments(draws, weights)
        assert row["estimate"] == pytest.approx(mean, abs=0.2 * sd), row
        assert row["sd"] == pytest.approx(sd, rel=0.15), row
    # The predictor is allowed for in the other parameter, but stays out of the headline.
    assert not any("other is" in text for text in result.findings)
