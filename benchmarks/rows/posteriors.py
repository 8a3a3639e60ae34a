"""Effective posterior draws per second, beside HSSM sampling with NumPyro.

The study is 42 simulated people of 240 trials. Both sides fit one model, with the same priors and
lapses: `dbm-ddm:plain=yes` with stability held at 0.7 and prior mean at 0.5, which leaves drift,
boundary and non-decision time. HSSM is handed each trial's belief, and its analytical likelihood
gets the start that follows from it. Each posterior mean must agree within 0.2 SD, and each SD
within 15%.

- **Ours.** The time of one `ideomotor.fit` of everyone on one worker, with an empty compilation
  cache. It includes compiling, learning the beliefs, the evidence and the predictions. Effective
  draws are `ess` in `fits.csv`, summed over people: Kish's (Σw)²/Σw² for the importance weights.
- **HSSM.** The time to build and sample each person's model on one thread: 2 chains of 1,000
  warm-up and 1,000 kept draws, without pointwise log-likelihoods. It includes the compiling that
  recurs for every person, but a short untimed fit comes first. Effective draws are ArviZ's bulk
  ESS, averaged over the three parameters and summed over people. HSSM fits the first 3 people, or
  everyone with `--full`.

Imports are timed on neither side.
"""

import math
from functools import partial
from typing import Any

from benchmarks.harness import Bench, Comparison, Cost, require, timed
from benchmarks.rows._two_choice import (
    HSSM,
    PEOPLE,
    person_trials,
    sampled,
    simulate,
    start_point_model,
)

ORDER = 20


def ours(path: str) -> dict[str, Any]:
    from ideomotor import fit

    held = {"stability": 0.7, "prior_mean": 0.5}
    result, time = timed(lambda: fit(path, ["dbm-ddm:plain=yes"], held=held, workers=1))
    result.trials.to_csv("trials.csv")
    rows = result.estimates.itertuples()
    moments = {f"{row.subject} {row.parameter}": [row.estimate, row.sd] for row in rows}
    return {"effective": result.fits["ess"].sum(), "moments": moments, "time": time}


def _sample(trials: Any, draws: int) -> Any:
    import hssm

    model = start_point_model(
        trials,
        v=hssm.Prior("Uniform", lower=0.0, upper=10.0),
        a=hssm.Prior("LogNormal", mu=math.log(1.3 / 2), sigma=0.7),
        t=hssm.Prior("LogNormal", mu=math.log(0.25), sigma=0.7),
    )
    return model.sample(
        sampler="numpyro",
        initvals={"v": 2.0, "a": 0.65, "t": 0.2},
        chains=2,
        cores=1,
        tune=draws,
        draws=draws,
        random_seed=1,
        progressbar=False,
        idata_kwargs={"log_likelihood": False},
    )


def peer(subjects: list[int]) -> dict[str, Any]:
    import arviz
    import hssm
    import numpy as np

    hssm.set_floatX("float64")
    _sample(person_trials("trials.csv", PEOPLE), 10)
    effective, moments, total = 0.0, {}, np.zeros(2)
    for subject in subjects:
        trace, time = timed(partial(_sample, person_trials("trials.csv", subject), 1000))
        total += time
        for name, letter, scale in [
            ("drift", "v", 1),
            ("boundary", "a", 2),
            ("nondecision", "t", 1),
        ]:
            draws = scale * trace.posterior[letter].to_numpy()
            moments[f"{subject} {name}"] = [draws.mean(), draws.std()]
            effective += float(arviz.ess(draws, method="bulk")) / 3
    return {"effective": effective, "moments": moments, "time": total}


def run(bench: Bench) -> list[Comparison]:
    subjects = sampled(bench)
    mine = bench.call(ours, path=simulate(bench))
    theirs = bench.call(peer, HSSM, subjects=subjects)
    shifts, stretches = [], []
    for key, (mean, sd) in theirs["moments"].items():
        own_mean, own_sd = mine["moments"][key]
        shifts.append(abs(own_mean - mean) / sd)
        stretches.append(abs(own_sd / sd - 1))
        pair = f"{own_mean:.3f} ± {own_sd:.3f} against {mean:.3f} ± {sd:.3f}"
        require(shifts[-1] < 0.2 and stretches[-1] < 0.15, f"Person {key} differs: {pair}.")
    rates = [
        f"{side['effective'] / side['time'][0]:,.0f} effective draws per CPU s "
        f"({side['effective'] / people:,.0f} in {side['time'][0] / people:.2g} s a person)"
        for side, people in [(mine, PEOPLE), (theirs, len(subjects))]
    ]
    return [
        Comparison(
            "Start-point model, per effective draw",
            Cost(*mine["time"]) / mine["effective"],
            f"HSSM 0.5.0 with NumPyro, {len(subjects)} of {PEOPLE} people",
            Cost(*theirs["time"]) / theirs["effective"],
            50,
            f"Ours gave {rates[0]}, and HSSM {rates[1]}. Means agreed within {max(shifts):.2f} SD, "
            f"and SDs within {max(stretches):.0%}.",
        )
    ]
