"""The study's commonest ramp: how people followed it, and how the infomax model would."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ideomotor.paradigms.eye import measures, pursuit
from ideomotor.paradigms.eye.plant import LETTING_GO, STEP, steps
from ideomotor.paradigms.eye.pursuit import TIMES
from ideomotor.tables import EXCLUDED, TRIAL

SPEEDS, STEPS = 0.1, 0.5
"""Ramps are alike within this share of their speed, and so many degrees of their step."""
_ONSET = int(np.argmax(TIMES >= 0))


@dataclass(frozen=True)
class Comparison:
    """Alike ramps: their rows of `pursuit.csv`, each one's eye (ramps, times), and their `mean`.

    `mean` has a row per time, with the model's columns unless it has no `predicted` row of
    `pursuit.csv`. `step` is in degrees, and `speed` in degrees a second.
    """

    trials: pd.DataFrame
    x: np.ndarray
    mean: pd.DataFrame
    step: float
    speed: float
    predicted: pd.DataFrame | None


def _commonest(speed: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Whether each ramp is like the one that most are like; on a tie, the middling one."""
    candidates = np.unique(np.column_stack([speed, step]).round(1), axis=0)
    candidates = candidates[np.argsort(np.abs(candidates[:, 0] - np.median(speed)))]
    alike = (
        (np.abs(speed - pace) <= SPEEDS * pace + 0.05) & (np.abs(step - size) <= STEPS)
        for pace, size in candidates
    )
    return max(alike, key=np.sum)


def compare(table: pd.DataFrame, curves: np.ndarray, window: int) -> Comparison | None:
    """From the rows of `pursuit.csv` and their `pursuit.curves`; None if there is no ramp."""
    ramps = np.flatnonzero(np.isfinite(curves[:, 0, _ONSET]))
    if not len(ramps):
        return None
    speeds, starts = table["speed"].to_numpy(), curves[:, 0, _ONSET].astype(float)
    ramps = ramps[_commonest(speeds[ramps], starts[ramps])]
    trials, step, speed = table.iloc[ramps], starts[ramps].mean(), speeds[ramps].mean()
    target, x, velocity = (pd.DataFrame(curves[ramps, row], dtype=float) for row in range(3))
    mean = pd.DataFrame(
        {
            "time": TIMES.round(3),
            "n_trials": x.count(),
            "target": target.mean(),
            "x": x.mean(),
            "velocity": velocity.mean(),
            "velocity_sd": velocity.std(),
        }
    )
    last = trials["duration"].median()
    mean = mean[(2 * mean["n_trials"] >= len(ramps)) & (last >= TIMES)]
    predicted, latency = None, trials["latency"].median()
    # The model has no latency of its own, and cannot anticipate.
    if (
        latency >= 0
        and (samples := _infomax(step, speed, latency, min(last, TIMES[-1]))) is not None
    ):
        model = measures.measure_person(samples, window)
        predicted = model.tables.get("pursuit")
        for name in ("x", "velocity"):
            mean[f"infomax_{name}"] = np.interp(mean["time"], samples["time"], samples[name])
    return Comparison(trials, x.to_numpy(), mean, step, speed, predicted)


def _infomax(step: float, speed: float, latency: float, duration: float) -> pd.DataFrame | None:
    """The model's noise-free samples at its default constants; None if it finds no movement."""
    # These bring JAX, which measures otherwise do without.
    from ideomotor.paradigms.eye import models, scenarios
    from ideomotor.paradigms.eye.infomax import EyeTask

    model, wait, rest = models.Infomax(), steps(latency), steps(pursuit.BEFORE)
    target = step + speed * STEP * np.arange(steps(duration) + LETTING_GO + 1)
    scored_from = scenarios.steps_to_follow(target[min(wait, len(target) - 1)])
    if wait + scored_from + LETTING_GO >= len(target):
        return None
    values = {parameter.name: parameter.default for parameter in model.shape_parameters}
    plan = model.planner.plan(EyeTask(target[wait:], scored_from, "information"), values, True)
    if not plan.converged:
        return None
    x, velocity = np.pad(plan.states[:-LETTING_GO, :2], ((rest + wait, 0), (0, 0))).T
    columns = {"time": STEP * (np.arange(len(x)) - rest), "x": x, "velocity": velocity}
    columns["target"] = np.pad(target[:-LETTING_GO], (rest, 0))
    return pd.DataFrame(columns).assign(**{"subject": "infomax", TRIAL: 0, EXCLUDED: ""})
