"""Simulated studies with known effects."""

import numpy as np
import pandas as pd
import xarray as xr

from ideomotor import Result


def crossed(people=12, items=8, seed=0, share=1.0):
    """Everyone meets every item; `y` is continuous and `hit` is 0 or 1."""
    rng = np.random.default_rng(seed)
    who, item = np.repeat(range(people), items), np.tile(range(items), people)
    hard, x = (who + item) % 2, rng.normal(size=people * items)
    mean = 0.4 * hard + 0.3 * x + rng.normal(size=people)[who] + rng.normal(0, 0.7, items)[item]
    mean += rng.normal(0, 0.6, people)[who] * hard
    frame = pd.DataFrame(
        {
            "subject": [f"s{each:02}" for each in who],
            "item": item,
            "group": np.where(who < people // 2, "control", "anxious"),
            "task": np.where(hard, "hard", "easy"),
            "x": x,
            "y": mean + rng.normal(size=len(x)),
            "hit": (rng.logistic(size=len(x)) < mean).astype(int),
        }
    )
    return frame.sample(frac=share, random_state=seed).sort_index().reset_index(drop=True)


def noisy_fit(rng, truth, errors, correlation=0.0, ids=None):
    """A fit of `a` and `b` with exact posteriors, whose Normal(0, 1) priors pull toward 0.

    `truth` is (people, 2), and `errors` each person's standard error of both.
    """
    ids = ids or [f"s{number:03}" for number in range(len(truth))]
    noise = np.square(errors)[:, None, None] * np.array([[1, correlation], [correlation, 1]])
    seen = truth + np.matvec(np.linalg.cholesky(noise), rng.normal(size=truth.shape))
    covariance = np.linalg.inv(np.linalg.inv(noise) + np.eye(2))
    means = np.matvec(covariance @ np.linalg.inv(noise), seen)
    draws = means + np.matvec(np.linalg.cholesky(covariance), rng.normal(size=(1000, *truth.shape)))
    fits = pd.DataFrame({"subject": ids, "model": "toy", "status": "ok"})
    estimates = pd.concat(
        fits[["subject", "model"]].assign(
            parameter=name, level="", estimate=means[:, at], sd=covariance[:, at, at] ** 0.5
        )
        for at, name in enumerate("ab")
    )
    dimensions = ("chain", "draw", "subject")
    variables = {name: (dimensions, draws[None, ..., at]) for at, name in enumerate("ab")}
    settings = {"models": {"toy": {"priors": dict.fromkeys("ab", "Normal(0, 1)")}}}
    tables = {"estimates": estimates.reset_index(drop=True), "fits": fits}
    posterior = {"posterior": xr.Dataset(variables, {"subject": ids})}
    return Result("fit", tables, {"command": "fit", "settings": settings}, posterior=posterior)
