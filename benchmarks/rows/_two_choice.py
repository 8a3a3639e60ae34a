"""The study and peers that the two-choice rows share."""

from typing import Any

from benchmarks.harness import Bench, Peer

HSSM = Peer("hssm")
PEOPLE, TRIALS = 42, 240
LAPSE = 0.02


def simulate(bench: Bench, people: int = PEOPLE, trials: int = TRIALS) -> str:
    """Write a simulated study, and give its file's name."""
    name = f"study-{people}x{trials}.csv"
    size = f"--subjects {people} --trials {trials}"
    bench.ideomotor(f"simulate --model dbm-ddm:plain=yes {size} --seed 1 --out {name}")
    return name


def sampled(bench: Bench) -> list[int]:
    """The people whom a slow peer fits."""
    return list(range(1, (PEOPLE if bench.full else 3) + 1))


def person_trials(path: str, subject: int) -> Any:
    """One person's fitted trials, with the log odds of their belief in the stimulus shown."""
    import numpy as np
    import pandas as pd

    trials = pd.read_csv(path)
    trials = trials[trials["subject"] == subject].reset_index(drop=True)
    log_odds = np.log(trials["belief"] / (1 - trials["belief"]))
    return trials[["rt", "correct"]].assign(log_odds=log_odds)


def start_point_model(trials: Any, **parameters: Any) -> Any:
    """HSSM's diffusion with our lapses, started where each trial's `log_odds` put it."""
    import hssm
    import pytensor.tensor as pt
    from hssm.likelihoods import logp_ddm

    # HSSM's `a` is half of our boundary, and its lapse density covers both responses.
    def biased(data: Any, v: Any, a: Any, z: Any, t: Any, log_odds: Any) -> Any:
        return logp_ddm(data, v, a, pt.clip(z + log_odds / (4 * v * a), 0.02, 0.98), t)

    return hssm.HSSM(
        trials.assign(response=2 * trials["correct"].astype(int) - 1),
        model="ddm",
        loglik=biased,
        loglik_kind="analytical",
        model_config={"extra_fields": ["log_odds"]},
        z=0.5,
        p_outlier=LAPSE,
        lapse=hssm.Prior("Uniform", lower=0.0, upper=2 * trials["rt"].max()),
        **parameters,
    )
