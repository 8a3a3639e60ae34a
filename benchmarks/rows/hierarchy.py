"""A hierarchical fit, beside HSSM sampling with NumPyro.

The study is 10 simulated people of 240 trials, and the model is the start-point model of the
posteriors' row. Drift, boundary and non-decision time are normal across people, on the same scales
and under the same priors on both sides. The three population means and three SDs must agree within
0.25 posterior SD. Effective draws are averaged over those six.

- **Ours.** The time of one `ideomotor.fit(..., hierarchical=True)` on one worker, with an empty
  compilation cache. It includes each person's own fit and evidence, and the predictions. Effective
  draws are `ess` in `population.csv`: the fewest of the bulk's and the tails'.
- **HSSM.** The time to build and sample the model on one thread: 2 chains of 500 warm-up and 1,000
  kept draws, after a short untimed fit. People are centred, which suits these data, and the chains
  start near the answer. Its lapses span the study's slowest response, where ours span each
  person's. Effective draws are ArviZ's bulk ESS.

Imports are timed on neither side.
"""

import math
from functools import partial
from typing import Any

from benchmarks.harness import Bench, Comparison, Cost, require, timed
from benchmarks.rows._two_choice import HSSM, person_trials, simulate, start_point_model

ORDER = 35
PEOPLE = 10
LETTERS = {"drift": "v", "boundary": "a", "nondecision": "t"}


def ours(path: str) -> dict[str, Any]:
    from ideomotor import fit
    from ideomotor.inference.request import Request

    held = {"stability": 0.7, "prior_mean": 0.5}
    result, time = timed(
        lambda: fit(path, "dbm-ddm:plain=yes", held=held, hierarchical=True, workers=1)
    )
    result.trials.to_csv("trials.csv")
    (space,) = Request("dbm-ddm:plain=yes", held).spaces()
    moments, priors = {}, {}
    for at, (name, prior) in enumerate(space.priors.items()):
        draws = result.posterior["posterior"]
        mean = prior.unconstrain(draws[f"{name}.mean"].to_numpy())
        for term, values in {"mean": mean, "sd": draws[f"{name}.sd"].to_numpy()}.items():
            moments[f"{name} {term}"] = [values.mean(), values.std()]
        priors[name] = [space.centre[at], space.spread[at], mean.mean()]
    effective = result.population["ess"].mean()
    return {"ok": result.ok, "ess": effective, "moments": moments, "priors": priors, "time": time}


def _sample(trials: Any, priors: dict[str, list[float]], draws: int) -> Any:
    import hssm

    include, starts = [], {}
    for name, letter in LETTERS.items():
        centre, spread, start = priors[name]
        half = math.log(2) * (letter == "a")
        deviation = {"name": "HalfStudentT", "nu": 4, "sigma": spread}
        include.append(
            {
                "name": letter,
                "formula": f"{letter} ~ 1 + (1|subject)",
                "link": hssm.Link("gen_logit", bounds=(0, 10)) if letter == "v" else "log",
                "prior": {
                    "Intercept": {"name": "Normal", "mu": centre - half, "sigma": spread},
                    "1|subject": {"name": "Normal", "mu": 0.0, "sigma": deviation},
                },
            }
        )
        # A non-decision time above the fastest responses would leave a chain among the lapses.
        starts[f"{letter}_Intercept"] = start - half - 0.4 * (letter == "t")
    model = start_point_model(trials, include=include, noncentered=False)
    return model.sample(
        sampler="numpyro",
        initvals=starts,
        chains=2,
        cores=1,
        tune=draws // 2,
        draws=draws,
        random_seed=1,
        progressbar=False,
        idata_kwargs={"log_likelihood": False},
    )


def peer(priors: dict[str, list[float]]) -> dict[str, Any]:
    import arviz
    import hssm
    import pandas as pd

    hssm.set_floatX("float64")
    trials = pd.concat(
        [person_trials("trials.csv", n).assign(subject=n) for n in range(1, PEOPLE + 1)],
        ignore_index=True,
    )
    _sample(trials, priors, 4)
    trace, time = timed(partial(_sample, trials, priors, 1000))
    effective, moments = 0.0, {}
    for name, letter in LETTERS.items():
        mean = trace.posterior[f"{letter}_Intercept"].to_numpy() + math.log(2) * (letter == "a")
        sd = trace.posterior[f"{letter}_1|subject_sigma"].to_numpy()
        for term, draws in {"mean": mean, "sd": sd}.items():
            moments[f"{name} {term}"] = [draws.mean(), draws.std()]
            effective += float(arviz.ess(draws, method="bulk")) / 6
    return {"ess": effective, "moments": moments, "time": time}


def run(bench: Bench) -> list[Comparison]:
    mine = bench.call(ours, path=simulate(bench, PEOPLE))
    require(mine["ok"], "Our fit did not pass its checks.")
    theirs = bench.call(peer, HSSM, priors=mine["priors"])
    shifts = []
    for key, (mean, sd) in theirs["moments"].items():
        own_mean, own_sd = mine["moments"][key]
        shifts.append(abs(own_mean - mean) / sd)
        pair = f"{own_mean:.3f} ± {own_sd:.3f} against {mean:.3f} ± {sd:.3f}"
        require(shifts[-1] < 0.25, f"The population's {key} differs: {pair}.")
    rates = [
        f"{side['ess']:,.0f} effective draws in {side['time'][0]:.3g} CPU s"
        for side in (mine, theirs)
    ]
    return [
        Comparison(
            "Hierarchical fit of 10 × 240, per effective draw",
            Cost(*mine["time"]) / mine["ess"],
            "HSSM 0.5.0 with NumPyro",
            Cost(*theirs["time"]) / theirs["ess"],
            30,
            f"Ours gave {rates[0]}, and HSSM {rates[1]}. Means agreed within {max(shifts):.2f} SD.",
        )
    ]
