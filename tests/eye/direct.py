"""A fit's posterior by quadrature, with a saccade solved at each node and nothing interpolated."""

import itertools

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, norm

import ideomotor
from ideomotor.paradigms.eye import lookup
from tests.eye.reference import SCALES

NODES = {"effort_cost": 8, "motor_noise": 20}


def _moments(weights, values):
    mean = weights @ values
    return mean, np.sqrt(weights @ (values - mean) ** 2)


def _log_joint(model, points, each, fitted):
    """Durations in whole steps about the `fitted` one, and the density of each with each point."""
    span = np.clip(
        fitted["estimate"] + 5 * fitted["sd"] * np.array([-1, 1]),
        *lookup.durations(each.duration)[[0, -1]],
    )
    first, last = np.ceil(1000 * span).astype(int)
    stride = max(1, first // 20)
    durations = np.arange(first, last, stride) / 1000
    misses = np.stack([model.profiles(points, each, T) for T in durations], 1) - each.observed
    densities = [multivariate_normal(cov=s**2 * each.covariance).logpdf(misses) for s in SCALES]
    weights = (SCALES**-2 / np.sum(SCALES**-2))[:, None, None]
    usual = points[0]["duration_intercept"] + points[0]["duration_slope"] * each.amplitude
    prior = norm.logpdf(np.log(durations / usual), 0, 0.4) + np.log(stride / 1000 / durations)
    return durations, logsumexp(densities, axis=0, b=weights) + prior


def compare(data, name, held):
    """For each estimate, its error in SDs and the ratio of SDs; and the log evidence's error."""
    result = ideomotor.fit(data, name, held=held, pool=True, workers=1)
    assert result.fits["status"].tolist() == ["ok"]
    model, fitted = ideomotor.find_model(name), result.estimates.set_index("parameter")
    defaults = {each.name: each.default for each in model.parameters} | held
    free = [each for each in NODES if each not in held]
    axes = []
    for each in free:
        low, high = np.log(fitted.loc[each, ["lower", "upper"]].to_numpy(float))
        margin = 0.3 * (high - low) + 0.1
        axes.append(np.linspace(low - margin, high + margin, NODES[each]))
    nodes = np.exp(list(itertools.product(*axes)))
    points = [defaults | dict(zip(free, node, strict=True)) for node in nodes]
    bins = model.prepare(ideomotor.check("eye", data).table.frame).bins
    rows = (row for _, row in fitted.iloc[len(free) :].iterrows())
    joints = [_log_joint(model, points, *pair) for pair in zip(bins, rows, strict=True)]
    total = norm.logpdf(np.log(nodes / [defaults[each] for each in free])).sum(axis=1)
    total += sum(logsumexp(joint, axis=1) for _, joint in joints)
    weights = softmax(total)
    moments = [_moments(weights, column) for column in nodes.T]
    moments += [_moments(weights @ softmax(joint, axis=1), T) for T, joint in joints]
    mean, sd = np.array(moments).T
    evidence = logsumexp(total) + sum(np.log(axis[1] - axis[0]) for axis in axes)
    return (
        (fitted["estimate"].to_numpy() - mean) / sd,
        fitted["sd"].to_numpy() / sd,
        result.fits["log_evidence"].iloc[0] - evidence,
    )
