"""The two-choice likelihood, trial by trial, as the manual states it."""

import math

import numpy as np
from scipy import integrate

from tests.conformance.cases import Case
from tests.theory import slow_belief


def passage_density(time, drift, boundary, start):
    """At the lower bound, by the method of images with many terms."""
    if time <= 0:
        return 0.0
    images = boundary * (start + 2 * np.arange(-30, 31))
    series = (images * np.exp(-(images**2) / (2 * time))).sum() / math.sqrt(math.tau * time**3)
    return series * np.exp(-drift * boundary * start - drift**2 * time / 2)


def beliefs(model, values, block):
    """The belief in each stimulus shown, in one block whose `trial` numbers may have gaps."""
    if "prior_mean" not in values:
        return [0.5] * len(block)
    shown = dict(zip(block["trial"], (block["stimulus"] == "right").astype(int), strict=True))
    numbers = range(min(shown), max(shown) + 1)
    if model.tracks == "stimulus":
        events = [shown.get(n) for n in numbers]
    else:
        events = [
            int(shown[n] == shown[n - 1]) if {n, n - 1} <= {*shown} else None for n in numbers
        ]
    contexts = [shown.get(n - 1, 0) for n in numbers] if model.tracks == "transitions" else None
    prior = [[2 - 2 * values["prior_mean"], 2 * values["prior_mean"]]]
    chances = slow_belief.predictions(events, values.get("stability", 1), prior, contexts=contexts)
    pairs = zip(numbers, chances, events, strict=True)
    return [0.5 if event is None else chance[event] for n, chance, event in pairs if n in shown]


def trial_density(values, rt, drift, boundary, start):
    spread, width = values.get("drift_sd"), values.get("nondecision_range")
    if spread:
        nodes, weights = np.polynomial.hermite_e.hermegauss(80)
        drift, weights = drift + spread * nodes, weights / weights.sum()

    def density(time):
        found = passage_density(time, drift, boundary, start)
        return np.sum(found * weights) if spread else found

    time = rt - values["nondecision"]
    if not width:
        return density(time)
    return integrate.quad(density, max(time - width / 2, 0), max(time + width / 2, 0))[0] / width


def chance_by(values, rt, *passage):
    earliest = values["nondecision"] - values.get("nondecision_range", 0) / 2
    return integrate.quad(lambda each: trial_density(values, each, *passage), earliest, rt)[0]


def log_likelihood(model, values, table):
    shown = np.concatenate([beliefs(model, values, block) for _, block in table.groupby("block")])
    scored = table.assign(shown=shown)[table["rt"].notna() & (table["excluded"] == "")]
    if model.method == "published":
        accuracy = (scored["correct"].sum() + 0.5) / (len(scored) + 1)
        boundary = math.log(accuracy / (1 - accuracy)) / values["drift"]
        values = {**values, "boundary": boundary, "nondecision": scored["rt"].min(), "lapse": 0}
        scored = scored[scored["rt"] > scored["rt"].min()]
    strengths = scored["strength"] / scored["strength"].mean() if "strength" in scored else 1
    total = 0.0
    for trial in scored.assign(strength=strengths).itertuples():
        log_odds = math.log(trial.shown / (1 - trial.shown))
        drift = values["drift"] * trial.strength + values.get("drift_gain", 0) * log_odds
        start = 0.5 + log_odds / (2 * values["drift"] * values["boundary"])
        start = 0.5 if getattr(model, "bias", "") == "drift" else min(max(start, 0.02), 0.98)
        bounds = [(drift, values["boundary"], start), (-drift, values["boundary"], 1 - start)]
        density = trial_density(values, trial.rt, *bounds[int(trial.correct)])
        lapse, slowest = values["lapse"], scored["rt"].max()
        total += math.log((1 - lapse) * density + lapse / (2 * slowest))
        if model.cutoff == "yes":
            ended = sum(chance_by(values, slowest, *bound) for bound in bounds)
            total -= math.log((1 - lapse) * ended + lapse)
    return total


CASES = [
    Case("ddm", log_likelihood),
    Case("fbm-ddm", log_likelihood),
    Case("dbm-ddm", log_likelihood),
    Case("dbm-ddm:tracks=stimulus,bias=drift", log_likelihood, fits=1),
    Case("dbm-ddm:tracks=transitions,bias=both", log_likelihood, fits=1),
    Case("fbm-ddm:tracks=transitions,variability=drift", log_likelihood, fits=1),
    Case("ddm:variability=both", log_likelihood, fits=1),
    Case("dbm-ddm:method=published", log_likelihood, generative=False),
]
