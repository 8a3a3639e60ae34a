"""The manual's recovery table: `python -m tests.driving.recovery [PEOPLE [CASE...]]` prints it."""

import sys

import numpy as np
import pandas as pd

from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.person.fit import fit_person, generator
from ideomotor.inference.request import Request
from ideomotor.inference.simulation import design, draw_values

# The simulated model's options; its true values; and the share of the truth at which a fit holds
# each speed. Every fit has the default options.
STEADY = {
    "motivation": (0.1, 0.8),
    "motor_noise": 1.0,
    "sensory_noise": 0.02,
    "command_noise": 0.0,
    "noise_correlation": 0.0,
}
CASES = {
    "default": ("", {}, {}),
    "steady white noise": ("car=first-order", STEADY, {}),
    "high noise": ("", STEADY | {"motor_noise": 3.0, "sensory_noise": 0.1}, {}),
    "second-order car": ("car=second-order", {"motivation": (0.1, 0.8)}, {}),
    "late start": ("start_delay=0.3", {}, {}),
    "speeds held wrong": ("", {}, {"motor_speed": 1.25, "sensory_speed": 0.5}),
}


def person(case, number):
    options, changes, shares = CASES[case]
    (truth,) = Request(f"speed-and-stop:{options}").spaces()
    rng = generator(0, case, number)
    values = draw_values(truth, rng)
    for name, value in changes.items():
        values[name] = np.exp(rng.uniform(*np.log(value))) if isinstance(value, tuple) else value
    table = truth.model.simulate(values, design(truth, "1", None, rng), rng)
    held = {name: share * values[name] for name, share in shares.items()}
    (space,) = Request("speed-and-stop", held).spaces()
    fit = fit_person(Likelihood(space, space.model.prepare(table)), rng)
    found = {name: row for (name, _), row in zip(fit.names, fit.summaries, strict=True)}
    recipe = Request("speed-and-stop:method=published").spaces()[0].model
    speeds = {name: values[name] for name in ("motor_speed", "sensory_speed")}
    published = recipe.estimate(recipe.prepare(table), speeds | held)
    return {
        "ok": fit.status == "ok",
        "motivation": found["motivation"][0] / values["motivation"] - 1,
        "goal": found["goal"][0] - values["goal"],
        **{f"{n}_covered": found[n][2] < values[n] < found[n][3] for n in ("motivation", "goal")},
        "published_motivation": published["motivation"] / values["motivation"] - 1,
        "published_goal": published["goal"] - values["goal"],
    }


def recovery(case, people=40):
    """Root-mean-square errors, as a share for motivation and in cm for goal; else means."""
    rows = pd.DataFrame([person(case, number) for number in range(people)])
    errors = ["motivation", "goal", "published_goal"]
    summary = rows.mean().to_dict() | ((rows[errors] ** 2).mean() ** 0.5).to_dict()
    return summary | {"motivation_bias": float(rows["motivation"].mean())}


if __name__ == "__main__":
    for name in sys.argv[2:] or CASES:
        summary = recovery(name, int(sys.argv[1]) if sys.argv[1:] else 40)
        print(name, {key: round(value, 3) for key, value in summary.items()}, flush=True)
