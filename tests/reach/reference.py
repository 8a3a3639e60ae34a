"""The likelihood of the summaries, one frozen simulation at a time, as the manual states it."""

import math

import numpy as np
from scipy import stats

from ideomotor.paradigms.reach.moments import CLOSING, EDGES, EVIDENCE_STEPS
from tests.conformance.cases import Case

PROBES = (0.2, 0.4, 0.6, 0.8)


def smooth(r):
    r = min(max(r, 0), 1)
    return 10 * r**3 - 15 * r**4 + 6 * r**5


def summaries(probes, end):
    probes = [min(max(x, -2), 2) for x in probes]
    depth = min(max(-min(probes) / 0.3, 0), 1)
    return [*probes, end, *(x**2 for x in probes[1:]), 3 * depth**2 - 2 * depth**3]


def fades(model):
    return getattr(model, "fading", False)


def onset_of(values, trial):
    """When the evidence begins, in seconds after the stimulus."""
    return values["delay"] + values["locking"] * (
        trial["_start"] + trial["_duration"] - trial["usual"]
    )


def edges_of(model, values, trial):
    """The shares of the movement between which the aim is constant."""
    if model.name == "reach":
        return np.r_[EDGES, CLOSING] if model.variant == "certainty" else EDGES
    onset = min(max((onset_of(values, trial) - trial["_start"]) / trial["_duration"], 0), 1)
    guessing = np.linspace(0, onset, 5 if fades(model) else 2)
    return np.r_[guessing[:-1], np.linspace(onset, 1, EVIDENCE_STEPS + 1)]


def aims_of(model, values, trial, noise, shares):
    """The belief's aim at each share of the movement."""
    if model.name == "reach":
        signal = abs(trial["n_left"] - trial["n_right"])
        sd = values["weber"] * math.hypot(trial["n_left"], trial["n_right"])
        gain, lead, guess = values["gain"], 0, 0
    else:
        signal, sd, gain = 1, values["noise"], values["drift"]
        lead = trial["_start"] - onset_of(values, trial)
        guess = values["guess"] * (values["pull"][trial["condition"]] + noise[1])
    interval, lasting = values["sample_interval"], values["memory_time"]
    memory, integral, before, aims = noise[0], 0, 0, []
    for share, shock in zip(shares, noise[4:], strict=True):
        elapsed = max(lead + share * trial["_duration"] + interval / 2, 0)
        step = elapsed - before
        sample, kept = shock * math.sqrt(interval / (step + 1e-4)), math.exp(-step / lasting)
        integral += sample * step + (memory - sample) * lasting * (1 - kept)
        memory, before = sample + (memory - sample) * kept, elapsed
        z = gain * (signal * elapsed + sd * integral) + guess * (1 - share * fades(model))
        aims.append(math.erf(z / math.sqrt(2)))
    return aims


def weighted_path(aims, edges, horizon):
    changes = list(zip(np.diff(aims[:-1], prepend=0), edges[:-1], strict=True))
    probes = [
        sum(du * smooth((r - t) / min(horizon, 1 - t)) for du, t in changes if t < r)
        for r in PROBES
    ]
    return probes, aims[-1]


def certain_path(aims, edges):
    state, path = np.zeros(3), {}
    for aim, start, stop in zip(aims, edges[:-1], edges[1:], strict=True):
        entropy = -sum(w * math.log2(w) for w in ((1 + aim) / 2, (1 - aim) / 2) if w > 0)

        def slope(time, q, aim=aim, entropy=entropy):
            d = 1 - time
            jerk = 60 * (np.sign(aim) - q[0]) / d**3 - 36 * q[1] / d**2 - 9 * q[2] / d
            return (1 - entropy) * np.array([q[1], q[2], jerk])

        h = stop - start
        a = slope(start, state)
        b = slope(start + h / 2, state + h / 2 * a)
        c = slope(start + h / 2, state + h / 2 * b)
        state = state + h * (a + 2 * b + 2 * c + slope(stop, state + h * c)) / 6
        path[round(stop, 9)] = state[0]
    return [path[r] for r in PROBES], state[0]


def log_likelihood(model, values, table):
    prepared, total = model.prepare(table), 0.0
    arrays = prepared.arrays
    later = getattr(model, "variant", "") == "certainty"
    usual = (prepared.trials["window_start"] + prepared.trials["window"]).median()
    straight = [summaries([side * smooth(r) for r in PROBES], side) for side in (1, -1)]
    inputs = [name for name in ("_start", "_duration", "n_left", "n_right") if name in arrays]
    for term, noises in enumerate(arrays["noise"]):
        found = []
        for run, noise in enumerate(noises.T.tolist()):
            trial = {name: float(arrays[name][term, run]) for name in inputs}
            trial |= {"condition": prepared.terms["condition"].iloc[term], "usual": usual}
            edges = edges_of(model, values, trial)
            shares = [*((edges[1:] + edges[:-1]) / 2), *([] if later else [1])]
            horizon = values.get("horizon", math.inf) / trial["_duration"]
            aims = aims_of(model, values, trial, noise, shares)
            probes, end = (
                certain_path(aims, edges) if later else weighted_path(aims, edges, horizon)
            )
            bends = [64 * (r - r * r) ** 3 * (noise[2] + (6 * r - 3) * noise[3]) for r in PROBES]
            scale = max(abs(end), 0.5)
            probes = (np.array(probes) + values["motor_noise"] * np.array(bends)) / scale
            found.append(summaries(probes, end / scale))
        lapse = values["lapse"]
        mean = (1 - lapse) * np.mean(found, axis=0) + lapse * np.mean(straight, axis=0)
        covariance = np.linalg.inv(arrays["whitening"][term].T @ arrays["whitening"][term])
        total += stats.multivariate_normal(mean, covariance).logpdf(arrays["observed"][term])
    return total


CASES = [
    Case("reach", log_likelihood, trials=160, fits=2),
    Case("reach:variant=certainty", log_likelihood, trials=80, fits=1),
    Case("reach-conflict", log_likelihood, fits=2),
]
