"""Responses and their times, drawn from the diffusion."""

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import Values, included
from ideomotor.paradigms.two_choice import cutoff
from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.theory import diffusion

_MOST_REDRAWS = 200


def respond(
    table: pd.DataFrame,
    values: Values,
    drift: np.ndarray,
    start: np.ndarray,
    rng: np.random.Generator,
    cut: bool,
) -> pd.DataFrame:
    """`table` with new responses, given each trial's `drift` and `start`.

    If its times were `cut` off, trials are drawn until they end in time, and the lost stay lost.
    """
    if not cut:
        return _with_responses(table, *_draw(values, drift, start, rng))
    limit = table["rt"][included(table)].max()
    correct, rt = table["correct"].to_numpy(bool, copy=True), table["rt"].to_numpy(copy=True)
    late = np.flatnonzero(~cutoff.lost(table))
    for _ in range(_MOST_REDRAWS):
        of_late = {name: value[late] if np.ndim(value) else value for name, value in values.items()}
        correct[late], rt[late] = _draw(of_late, drift[late], start[late], rng, limit)
        if not len(late := late[rt[late] > limit]):
            return _with_responses(table, correct, rt)
    raise InputError(f"At these values hardly any response comes within {limit:.3g} s.")


def _draw(
    values: Values,
    drift: np.ndarray,
    start: np.ndarray,
    rng: np.random.Generator,
    slowest: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's accuracy and rt. Lapses come by `slowest`, or else by the slowest decision."""
    count = len(drift)
    drift = drift + values.get("drift_sd", 0.0) * rng.standard_normal(count)
    time, correct = diffusion.sample_passages(rng, drift, np.full(count, values["boundary"]), start)
    jitter = values.get("nondecision_range", 0.0) * rng.uniform(-0.5, 0.5, count)
    rt = time + values["nondecision"] + jitter
    lapses = rng.random(count) < values["lapse"]
    slowest = slowest or (rt if lapses.all() else rt[~lapses]).max()
    rt = np.where(lapses, slowest * (1 - rng.random(count)), rt)
    return np.where(lapses, rng.random(count) < 0.5, correct), rt


def _with_responses(table: pd.DataFrame, correct: np.ndarray, rt: np.ndarray) -> pd.DataFrame:
    """`table` with these responses, under its own labels. Unanswered trials stay so."""
    side = table[SIDE].to_numpy(float)
    answered = ~np.isnan(side) & (table["rt"].notna().to_numpy() if "rt" in table else True)
    drawn = {"correct": np.where(answered, correct, np.nan), "rt": np.where(answered, rt, np.nan)}
    if "response" in table:
        names, codes = table["response"], 1 - np.abs(side - table["correct"].to_numpy(float))
    elif "stimulus" in table:
        names, codes = table["stimulus"], side
    else:
        return table.assign(**drawn)
    labels = [names[codes == code].iloc[0] if code in codes else "other" for code in (0, 1)]
    response = np.where(correct == (side == 1), labels[1], labels[0])
    return table.assign(response=np.where(answered, response, None), **drawn)  # type: ignore[call-overload]
