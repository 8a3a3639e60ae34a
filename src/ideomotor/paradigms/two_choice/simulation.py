"""Responses and their times, drawn from the diffusion."""

import numpy as np
import pandas as pd

from ideomotor.model import Values, included
from ideomotor.paradigms.two_choice import cutoff
from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.theory import diffusion
from ideomotor.timed import responses
from ideomotor.timed.window import Window


def respond(
    table: pd.DataFrame,
    values: Values,
    drift: np.ndarray,
    start: np.ndarray,
    rng: np.random.Generator,
    window: Window | None,
    wide: bool,
) -> pd.DataFrame:
    """`table` with new responses, given each trial's `drift` and `start`.

    Scored trials keep to any `window`. The trials at its edges, on which the likelihood is
    conditional, stay as they were, and so do those that were lost beyond it.
    """
    count = len(table)
    boundary = np.broadcast_to(values["boundary"], count)
    spread = np.broadcast_to(values.get("drift_sd", 0.0), count)

    def decide(trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rate = drift[trials] + spread[trials] * rng.standard_normal(len(trials))
        return diffusion.sample_passages(rng, rate, boundary[trials], start[trials])

    def lapses(decisions: np.ndarray) -> responses.Lapses:
        times = table["rt"].to_numpy(float)[included(table)] if window else decisions
        return responses.Lapses.among(times, even=not wide)

    earliest, latest = np.zeros(count), np.full(count, np.inf)
    if window:
        inside = included(table) & ~window.edge
        earliest[inside], latest[inside] = window.earliest[inside], window.latest[inside]
    rt, correct = responses.draw(values, decide, earliest, latest, lapses, rng)
    if window:
        given = window.edge | cutoff.lost(table)
        rt = np.where(given, table["rt"].to_numpy(float), rt)
        correct = np.where(given, table["correct"].to_numpy(float), correct)
    return _with_responses(table, correct, rt)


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
    return table.assign(response=np.where(answered, response, None), **drawn)
