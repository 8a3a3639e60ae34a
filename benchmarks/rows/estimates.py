"""Our whole cold `fit` of 42 simulated people of 240 trials, beside PyDDM's point estimates.

Ours is the process `ideomotor fit --model dbm-ddm:plain=yes --workers 1` with an empty compilation
cache: imports, reading, compiling, five parameters' posteriors, evidence, the result folder and the
report.

PyDDM has less to do. It is handed each trial's belief at our best fit, in 5 bins of equal count,
since it solves the diffusion once per distinct start. It fits drift, boundary and non-decision
time, with the same start rule and share of lapses, on its default grid and with its default
optimiser, differential evolution. Only building and fitting the models is timed, on one thread. It
fits the first 3 people and its time is scaled to 42, or it fits everyone with `--full`. Its
estimates must lie within 3 posterior SDs of our best fit, which leaves room for its bins and grid.

PyDDM's time grows with the number of bins, so further lines give it 20 and 50. With 5 bins the
target is out of reach: it leaves us under 3 CPU s, and importing JAX, pandas, SciPy and Matplotlib
takes about 2 of them.
"""

import csv
import math
from functools import partial
from typing import Any

from benchmarks.harness import Bench, Comparison, Cost, Peer, require, timed
from benchmarks.rows._two_choice import LAPSE, PEOPLE, TRIALS, person_trials, sampled, simulate

ORDER = 30


def _estimate(trials: Any, bins: int) -> dict[str, float]:
    import pandas as pd
    import pyddm

    binned = pd.qcut(trials["log_odds"], bins, duplicates="drop")
    trials = trials.assign(log_odds=trials["log_odds"].groupby(binned).transform("mean"))
    # PyDDM's bound is half of our boundary, and its start runs from -1 to 1.
    model = pyddm.gddm(
        drift="v",
        bound="half",
        nondecision="delay",
        starting_position=lambda v, half, log_odds: max(
            -0.96, min(log_odds / (2 * v * half), 0.96)
        ),
        mixture_coef=LAPSE,
        parameters={"v": (0.1, 6), "half": (0.25, 1.5), "delay": (0.05, 0.5)},
        conditions=["log_odds"],
        T_dur=math.ceil(trials["rt"].max() * 10) / 10,
    )
    sample = pyddm.Sample.from_pandas_dataframe(
        trials, rt_column_name="rt", choice_column_name="correct"
    )
    model.fit(sample, fitparams={"seed": 1}, verbose=False)
    found = dict(zip(model.get_model_parameter_names(), model.get_model_parameters(), strict=True))
    return {
        "drift": float(found["drift/v"]),
        "boundary": 2 * float(found["B/half"]),
        "nondecision": float(found["nondectime"]),
    }


def peer(subjects: list[int], bins: int) -> dict[str, Any]:
    import numpy as np
    import pyddm  # noqa: F401 (so that the import is not timed)

    estimates, total = {}, np.zeros(2)
    for subject in subjects:
        trials = person_trials("fitted/trials.csv", subject)
        estimates[subject], time = timed(partial(_estimate, trials, bins))
        total += time
    return {"estimates": estimates, "time": total}


def _compare(bench: Bench, mine: Cost, bins: int) -> Comparison:
    subjects = sampled(bench)
    theirs = bench.call(peer, Peer("pyddm"), subjects=subjects, bins=bins)
    with (bench.folder / "fitted/estimates.csv").open(encoding="utf-8-sig") as file:
        rows = {(row["subject"], row["parameter"]): row for row in csv.DictReader(file)}
    require(len(rows) == 5 * PEOPLE, "Our fit left someone out.")
    gaps = []
    for subject, estimates in theirs["estimates"].items():
        for name, value in estimates.items():
            best, sd = (float(rows[subject, name][column]) for column in ("best", "sd"))
            gaps.append(abs(value - best) / sd)
            require(gaps[-1] < 3, f"Person {subject}'s {name} is {best:.3f} against {value:.3f}.")
    each = Cost(*theirs["time"]) / len(subjects)
    return Comparison(
        f"Whole cold fit of {PEOPLE} people × {TRIALS} trials",
        mine,
        f"PyDDM 0.9.0, {bins} bins"
        + ("" if bench.full else f", scaled from {len(subjects)} people"),
        each * PEOPLE,
        20,
        f"With {bins} bins PyDDM took {each.cpu:.1f} CPU s a person, and its estimates were within "
        f"{max(gaps):.1f} SD of ours.",
    )


def run(bench: Bench) -> list[Comparison]:
    mine = bench.ideomotor(
        f"fit {simulate(bench)} --model dbm-ddm:plain=yes --workers 1 --out fitted"
    )
    require((bench.folder / "fitted/report.html").exists(), "Our fit wrote no report.")
    return [_compare(bench, mine, bins) for bins in (5, 20, 50)]
