"""Slow, obviously right posteriors of a population, and toy studies to try them on."""

import numpy as np
import pandas as pd
from scipy import stats

from ideomotor import DiscreteUniform, Parameter
from ideomotor.engine import jnp
from tests.inference.toys import Mean, normal


class Whole(Mean):
    """The likelihood is a staircase in the unconstrained value."""

    name = "whole"
    parameters = (Parameter("mean", "A whole number", 3, DiscreteUniform(1, 6)),)


class Capped(Mean):
    """Above 1 the data cannot tell values apart, so the likelihood has a plateau."""

    name = "capped"

    def log_likelihood(self, values, data):
        return normal(data["value"], jnp.minimum(values["mean"], 1.0))


def study(means, trials=10, seed=0, noise=1.0, **columns):
    """A person for each of `means`; `columns` have a value per person."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame({"subject": [f"p{n}" for n in range(len(means))], **columns})
    frame = people.loc[people.index.repeat(trials)].reset_index(drop=True)
    return frame.assign(value=rng.normal(np.repeat(means, trials), noise))


def moments(values, weights):
    """A weighted mean and SD."""
    mean = np.average(values, weights=weights)
    return mean, np.sqrt(np.average((values - mean) ** 2, weights=weights))


def by_quadrature(log_likelihoods, centre, spread, natural=lambda free: free):
    """Moments of the population's SD, and in `natural` units of its median and of each person.

    `log_likelihoods` maps values (n,) to (people, n). Each cell of a fine grid gets its exact
    normal probability, so an SD near zero is no trouble.
    """
    grid = centre + spread * np.linspace(-9, 9, 3601)
    edges = np.r_[-np.inf, (grid[1:] + grid[:-1]) / 2, np.inf]
    heights = log_likelihoods(grid)
    likelihoods = np.exp(heights - heights.max(axis=1, keepdims=True))
    means = grid[1200:2401:4]
    roots = np.linspace(0, 2, 81)[1:] - 0.0125
    sds = spread * roots**2
    log_weights, firsts, seconds = [], [], []
    outlying = 0.02 * np.diff(stats.norm.cdf(edges, means[:, None], spread), axis=1)
    for sd, root in zip(sds, roots, strict=True):
        cells = outlying + 0.98 * np.diff(stats.norm.cdf(edges, means[:, None], sd), axis=1)
        total, first, second = (cells @ (likelihoods * natural(grid) ** k).T for k in range(3))
        total += 1e-300
        prior = stats.norm.logpdf(means, centre, spread) + stats.t.logpdf(sd / spread, 4)
        log_weights.append(np.log(total).sum(axis=1) + prior + np.log(root))
        firsts.append(first / total)
        seconds.append(second / total)
    weights = np.exp(log_weights - np.max(log_weights))
    weights /= weights.sum()
    first, second = (np.tensordot(weights, np.array(each)) for each in (firsts, seconds))
    return {
        "mean": moments(natural(means), weights.sum(axis=0)),
        "sd": moments(sds, weights.sum(axis=1)),
        "people": (first, np.sqrt(np.maximum(second - first**2, 0))),
    }


def linear_mixed(values, errors, fixed, prior_covariance, groupings, spread, group, seed=0):
    """Weighted draws of β and the SDs, where `values` ~ Normal(fixed·β + deviations, errors²).

    Each of `groupings` labels the rows that share a deviation. The first one's SD changes by
    a ratio along the centred indicator `group`. The SDs and that ratio are importance-sampled, and
    everything else is one dense Gaussian. Nobody is an outlier.
    """
    rng = np.random.default_rng(seed)
    same = np.array([np.equal.outer(each, each) for each in map(np.asarray, groupings)])
    sds = rng.exponential(0.4, (6000, len(same)))
    log_weights = (stats.t.logpdf(sds / spread, 4) + sds / 0.4).sum(axis=1)
    draws = []
    for at, own in enumerate(sds):
        first = own[0] * np.exp(rng.normal(0, 0.5 * 2**0.5) * group)
        noise = np.diag(errors**2) + np.tensordot(own[1:] ** 2, same[1:], 1)
        noise += np.outer(first, first) * same[0]
        whole = noise + fixed @ prior_covariance @ fixed.T
        gain = np.linalg.solve(whole, np.column_stack([values, fixed @ prior_covariance]))
        log_weights[at] -= 0.5 * (values @ gain[:, 0] + np.linalg.slogdet(whole)[1])
        covariance = prior_covariance - prior_covariance @ fixed.T @ gain[:, 1:]
        root = np.linalg.cholesky(covariance)
        draws.append(gain[:, 1:].T @ values + root @ rng.standard_normal(len(root)))
    weights = np.exp(log_weights - log_weights.max())
    assert weights.sum() ** 2 / (weights**2).sum() > 250
    return np.array(draws), sds, weights
