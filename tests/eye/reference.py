"""The likelihood with every saccade solved afresh, and summarised without the table's shortcuts."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm

from tests.conformance.cases import Case

SCALES = 2 ** (np.arange(13) / 2)


def profile(model, values, each, duration):
    (path,), (own,) = model.paths([values], each.amplitude, duration)
    time = np.arange(len(path)) / 1000 * model.time_taken(values, each.amplitude, duration) / own

    def x(at):
        return np.interp(at, time, path)

    middle = brentq(lambda t: x(t) - x(t + each.times[[0, -1]]).mean(), 0.1 * own, 0.9 * own)
    # The slope of a parabola through five samples at 500 Hz, midway between cameras' phases.
    at = middle + each.times[:, None, None] + 0.002 * np.arange(-2, 3)[:, None]
    phases = np.linspace(-0.002, 0.002, 41)
    blurred = np.average(x(at + phases), axis=2, weights=0.002 - np.abs(phases))
    velocity = np.polyfit(0.002 * np.arange(-2, 3), blurred.T, 2)[1]
    return each.amplitude * velocity / (blurred[-1, 2] - blurred[0, 2])


def log_likelihood(model, values, table):
    total = 0.0
    for each in model.prepare(table).bins:
        durations, prior = [np.nan], 0.0
        if model.timed:
            usual = values["duration_intercept"] + values["duration_slope"] * each.amplitude
            logs, width = np.linspace(-0.4, 0.4, 41, retstep=True)
            durations, prior = usual * np.exp(logs), norm.logpdf(logs, 0, 0.4) + np.log(width)
        misses = np.array([profile(model, values, each, T) for T in durations]) - each.observed
        densities = [
            multivariate_normal(cov=scale**2 * each.covariance).logpdf(misses) + prior
            for scale in SCALES
        ]
        weights = SCALES**-2 / np.sum(SCALES**-2)
        total += logsumexp(np.reshape(densities, (len(SCALES), -1)), b=weights[:, None])
    return total


_BINS = "edges=12/16/26"
CASES = [
    Case(f"infomax:{_BINS}", log_likelihood, 90, people=12, fits=2, error=0.3),
    Case(f"internal-feedback:{_BINS}", log_likelihood, 90, people=12, fits=2, error=0.3),
    Case("min-variance:edges=4/6/8/12", log_likelihood, 90, people=12, fits=2, error=0.05),
    Case("min-variance:variant=van-beers", log_likelihood, 90, people=8, fits=1, error=0.3),
]
