"""The two-choice likelihood, trial by trial, as the manual states it."""

import math
from functools import cache
from itertools import pairwise

import numpy as np
from scipy import integrate, special

from ideomotor.tables import Reason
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


def chance_by(values, rt, drift, boundary, start):
    """At the lower bound. A decision of length t is followed by a response in time or not."""
    width, limit = values.get("nondecision_range", 0), rt - values["nondecision"]
    sharp = {**values, "nondecision": 0, "nondecision_range": 0}

    def density(time):
        in_time = min((limit - time) / width + 0.5, 1) if width else 1
        return in_time * trial_density(sharp, time, drift, boundary, start)

    ends = np.maximum([0, limit - width / 2, limit + width / 2], 0)
    return sum(integrate.quad(density, *pair)[0] for pair in pairwise(ends))


def diffusions(model, values, scored):
    """For each trial, the diffusion as seen from the wrong bound and from the right one."""
    strengths = scored["strength"] / scored["strength"].mean() if "strength" in scored else 1
    for trial in scored.assign(strength=strengths).itertuples():
        log_odds = math.log(trial.shown / (1 - trial.shown))
        drift = values["drift"] * trial.strength + values.get("drift_gain", 0) * log_odds
        start, scale = 0.5, 2 * values["drift"] * values["boundary"]
        if "start_bias" in values:
            start = values["start_bias"] if trial.stimulus == "right" else 1 - values["start_bias"]
            scale = (scale**4 + 16) ** 0.25
        if getattr(model, "bias", "") != "drift":
            start = min(max(start + log_odds / scale, 0.02), 0.98)
        yield trial, [(drift, values["boundary"], start), (-drift, values["boundary"], 1 - start)]


def wide_log_likelihood(model, values, scored, dropped):
    """Any trials that were `dropped` were faster than the rest, and of the only condition."""
    lapse, guess, delay = values["lapse"], values["guess"], values["nondecision"]
    slowest = scored["rt"].max()
    knee = min(10 * scored["rt"].median(), scored["rt"].nlargest(1 + len(scored) // 200).min())

    def area(shape, end):
        return integrate.quad(shape, 0, end, points=[delay, min(knee, end)], epsabs=1e-12)[0]

    def lapsing(time):
        return min(1, (knee / time) ** 8)

    def guessing(time):
        return special.expit(12 * (1 - time / delay))

    shares = lapse / area(lapsing, slowest), (1 - lapse) * guess / area(guessing, 9 * delay)

    def stray(time):
        return shares[0] * lapsing(time) + shares[1] * guessing(time)

    @cache
    def ended(time, *bounds):
        decided = sum(chance_by(values, time, *bound) for bound in bounds)
        return area(stray, time) + (1 - lapse) * (1 - guess) * decided

    total, trials = 0.0, list(diffusions(model, values, scored))
    for level in {getattr(trial, "condition", "") for trial, _ in trials}:
        cell = [pair for pair in trials if getattr(pair[0], "condition", "") == level]
        cell.sort(key=lambda pair: pair[0].rt)
        low, high = cell[0][0].rt, cell[-1][0].rt
        all_slower = 1.0
        for trial, bounds in [*cell[1:], cell[0]]:
            decided = np.array([trial_density(values, trial.rt, *bound) for bound in bounds])
            densities = stray(trial.rt) / 2 + (1 - lapse) * (1 - guess) * decided
            total += math.log(densities[int(trial.correct)])
            if model.cutoff == "no":
                continue
            if low < trial.rt < high:
                kept = ended(high, *bounds) - ended(low, *bounds)
                total -= math.log(kept)
                all_slower *= kept / ended(high, *bounds)
            else:
                total -= math.log(densities.sum())
        if model.cutoff != "no":
            count = len(cell) - 1
            share = 1 - all_slower ** (1 / (count - 1))
            whole = densities.sum() / ended(high, *bounds) * all_slower
            whole *= math.comb(count + dropped, dropped) * share**dropped
            limit = (1 - all_slower) * math.exp(-((share / 0.3) ** 4)) / (2 * low * count)
            total += math.log((whole + limit) / 2)
    return total


def log_likelihood(model, values, table):
    shown = np.concatenate([beliefs(model, values, block) for _, block in table.groupby("block")])
    scored = table.assign(shown=shown)[table["rt"].notna() & (table["excluded"] == "")]
    if model.method == "published":
        accuracy = (scored["correct"].sum() + 0.5) / (len(scored) + 1)
        boundary = math.log(accuracy / (1 - accuracy)) / values["drift"]
        values = {**values, "boundary": boundary, "nondecision": scored["rt"].min(), "lapse": 0}
        scored = scored[scored["rt"] > scored["rt"].min()]
    elif model.plain == "no":
        return wide_log_likelihood(
            model, values, scored, table["excluded"].eq(Reason.DROPPED).sum()
        )
    total = 0.0
    for trial, bounds in diffusions(model, values, scored):
        density = trial_density(values, trial.rt, *bounds[int(trial.correct)])
        lapse, slowest = values["lapse"], scored["rt"].max()
        total += math.log((1 - lapse) * density + lapse / (2 * slowest))
        if model.cutoff == "yes":
            ended = sum(chance_by(values, slowest, *bound) for bound in bounds)
            total -= math.log((1 - lapse) * ended + lapse)
    return total


CASES = [
    Case("ddm", log_likelihood),
    Case("dbm-ddm", log_likelihood, trials=120, fits=1),
    Case("ddm:plain=yes", log_likelihood),
    Case("fbm-ddm:plain=yes", log_likelihood),
    Case("dbm-ddm:plain=yes", log_likelihood),
    Case("dbm-ddm:plain=yes,tracks=stimulus,bias=drift", log_likelihood, fits=1),
    Case("dbm-ddm:plain=yes,tracks=transitions,bias=both", log_likelihood, fits=1),
    Case("fbm-ddm:plain=yes,tracks=transitions,variability=drift", log_likelihood, fits=1),
    Case("ddm:plain=yes,variability=both", log_likelihood, fits=1),
    Case("dbm-ddm:method=published", log_likelihood, generative=False),
]
