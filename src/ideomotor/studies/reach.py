"""Alonso-Diaz, Cantlon & Piantadosi (2015): 22 people reach to the side with more dots."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ideomotor.studies.claims import Claim, Reproduction, drawn, planted, predicted, untested
from ideomotor.workflows.measure import measure
from ideomotor.workflows.simulate import simulate

TITLE = "Alonso-Diaz, Cantlon & Piantadosi (2015): cognition in reach"

_ACCURACY = np.array([99, 99, 98, 88, 65])


def run(seed: int, workers: int | None) -> Reproduction:
    """The people scatter about our defaults, since the paper's own values were not published."""
    held = {"weber": 0.17, "motor_noise": 0.0, "lapse": 0.0}
    study = simulate("reach", 22, 420, held=held, seed=seed)
    result = measure("reach:published=true", study, workers=workers)
    means = result.subjects.groupby("ratio").mean(numeric_only=True)
    claims = [
        *_behaviour(means, result.tests.set_index(["measure", "effect"]), result.weber.iloc[-1]),
        *_fit(result.best.set_index("run"), result.sensitivity),
    ]
    return Reproduction(claims, drawn(result, "Reach", "Paths", "Decisions", "The paper"))


def _numbers(values: Iterable[float], digits: int = 0) -> str:
    return ", ".join(f"{value:.{digits}f}" for value in values)


def _f(test: pd.Series) -> str:
    return f"F({test['df']:.0f}, {test['df_error']:.0f}) = {test['F']:.2f}"


def _behaviour(means: pd.DataFrame, tests: pd.DataFrame, weber: pd.Series) -> list[Claim]:
    accuracy, changes = 100 * means[["accuracy", "change_of_mind"]].to_numpy().T
    times, spreads = 1000 * means[["initiation_time", "initiation_time_sd"]].to_numpy().T
    gradient, side = tests.loc["mean_x", "ratio"], tests.loc["mean_x", "side"]
    waiting = tests.loc["initiation_time", "ratio"]
    return [
        predicted(
            "Harder ratios keep the hand nearer the midline",
            "F(4, 84) = 67.22",
            f"{_numbers(means['mean_x'], 1)} mm; {_f(gradient)}",
            gradient["p"] < 0.001 and means["mean_x"].is_monotonic_decreasing,
        ),
        planted("The side has no effect", "F(1, 21) = 0.13", _f(side), side["p"] > 0.05),
        predicted(
            "The model's accuracy is the people's, within 2 points at every ratio",
            f"{_numbers(_ACCURACY)}%",
            f"{_numbers(accuracy, 1)}%",
            np.abs(accuracy - _ACCURACY).max() <= 2,
        ),
        planted(
            "Equation 1 gives the Weber fraction, within 0.02",
            "0.17, R² = 0.99",
            f"{weber['weber']:.3f}, R² = {weber['r_squared']:.2f}",
            abs(weber["weber"] - 0.17) <= 0.02 and weber["r_squared"] > 0.95,
        ),
        predicted(
            "Reaction time grows with the ratio, up to 0.75",
            "F(4, 84) = 6.89",
            f"{_numbers(times)} ms; {_f(waiting)}",
            waiting["p"] < 0.001 and (np.diff(times[:4]) > 0).all(),
        ),
        predicted(
            "So does its SD",
            "figure 5",
            f"{_numbers(spreads)} ms",
            (np.diff(spreads[:4]) > 0).all(),
        ),
        predicted(
            "The model's reaction time dips at the hardest ratio",
            "figure 5",
            f"{times[3]:.1f} ms at 0.75, {times[4]:.1f} ms at 0.9",
            times[4] < times[3],
        ),
        predicted(
            "Changes of mind are commonest at ratios 0.75 and 0.9, and absent at 0.1 and 0.25",
            "figure 5",
            f"{_numbers(changes, 2)}%",
            changes[3:].min() > changes[2] and not changes[:2].any(),
        ),
        untested("Movement time varies with ratio", "F(4, 84) = 21.50"),
        untested("People change their minds more than the model", "figure 5"),
    ]


def _fit(best: pd.DataFrame, curves: pd.DataFrame) -> list[Claim]:
    thresholds = curves[curves["parameter"] == "threshold"]
    gradients = np.interp([0, 10, 50, 100], thresholds["value"], thresholds["gradient"])
    errors, threshold = best["error"], best.loc["published", "threshold"]
    return [
        planted("The grid's best threshold is zero", "α = 0", f"α = {threshold:g}", not threshold),
        predicted(
            "A threshold of 100 removes nine tenths of the gradient",
            "figure 4",
            f"{_numbers(gradients, 3)} targets at α = 0, 10, 50, 100",
            gradients[-1] < 0.1 * gradients[0],
        ),
        *(
            planted(
                f"The grid fits as well {words}, within 10% of the error",
                published,
                f"{errors[name]:.2g} against {errors['published']:.2g}",
                errors[name] <= 1.1 * errors["published"],
            )
            for name, words, published in [
                ("no threshold", "without a threshold", "similar results"),
                ("raw samples", "on raw samples", "practically identical"),
            ]
        ),
    ]
