"""What is implausible in a two-choice study, and what is merely odd."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.tables import EXCLUDED, FILE, RUN, Table, place
from ideomotor.tables.cells import counted, listed

CLEAR = 3.0
"""How many standard errors from chance count as clearly off it."""


def above_chance(hits: pd.Series, trials: pd.Series | int) -> pd.Series:
    """Standard errors above chance."""
    return (2 * hits - trials) / np.sqrt(np.maximum(trials, 1))


def review(table: Table, side: pd.Series) -> None:
    """Refuse the implausible, and add notes on the odd. `side` codes each trial's stimulus."""
    _check_accuracy(table)
    _check_deadline(table)
    _check_strength(table)
    _remark(table, side)


def _check_accuracy(table: Table) -> None:
    frame = table.frame
    correct = frame["correct"].where(frame[EXCLUDED] == "")
    if above_chance(correct.sum(), correct.count()) < -2:
        column = table.columns.get("correct")
        remedy = (
            f'If column {column!r} marks errors, add --derive "correct=1 - correct"; if it is not '
            "accuracy at all, name that with --column correct=NAME or compute it with --derive."
            if column
            else 'If the labels are swapped, add --derive "correct=response != stimulus".'
        )
        raise InputError(
            f"{frame[FILE].iloc[0]}: only {correct.mean():.0%} of responses are right, "
            f"which is below chance. {remedy}"
        )
    by_person = correct.groupby(frame["subject"], sort=False)
    leads, count = above_chance(by_person.sum(), by_person.count()), by_person.count()
    answers = frame["response"].groupby(frame["subject"], sort=False).nunique()
    for who, what in (
        (leads < -CLEAR, "Far below chance, as if the keys were swapped"),
        ((leads.abs() < 2) & (count >= 40), "No better than chance"),
        ((answers == 1) & (count >= 10), "Always gave the same answer"),
        (count == 0, "No trial to score"),
    ):
        if who.any():
            table.notes.append(f"{what}: {listed(who.index[who])}.")


def _check_deadline(table: Table) -> None:
    """Many responses at exactly the longest time are timeouts, if absurdly late or all wrong."""
    frame = table.frame
    rt = frame["rt"].where(frame[EXCLUDED] == "")
    slowest = rt == rt.max()
    if slowest.sum() < 3 or rt.nunique() <= 10:
        return
    what = f"{slowest.sum():,} responses share the longest time, {rt.max():g} s"
    remedy = f'add --where "rt < {rt.max():.10g}"'
    if rt.max() > 10 * rt.median() or (slowest.sum() >= 5 and not frame["correct"][slowest].any()):
        raise InputError(
            f"{place(frame, slowest)}, column {table.columns['rt']!r}: {what}, which seems to "
            f"mark a timeout. To learn from those trials without scoring them, {remedy}."
        )
    table.notes.append(f"{what}. If that marks a timeout, {remedy}.")


def _check_strength(table: Table) -> None:
    frame = table.frame
    if "strength" not in frame:
        return
    scored = frame[EXCLUDED] == ""
    bad = scored & ~(frame["strength"] >= 0)
    if bad.any() or not frame["strength"][scored].any():
        raise InputError(
            f"{place(frame, bad)}, column {table.columns['strength']!r}: a strength is a number, "
            "zero or more, on every trial, and not always zero. For a signed one add --derive "
            '"strength=abs(strength)"; to fit without it, --column strength=@none.'
        )
    table.notes.append(f"Each trial's drift scales with column {table.columns['strength']!r}.")


def _remark(table: Table, side: pd.Series) -> None:
    """Say what is odd but not wrong."""
    frame, notes = table.frame, table.notes
    if silent := int((frame[EXCLUDED] == "no response").sum()):
        notes.append(f"Not scored for want of a response: {counted(silent, 'trial')}.")
    if unknown := int(side.isna().sum()):
        notes.append(f"The stimulus cannot be known on {counted(unknown, 'trial')}.")
    rt = frame["rt"][frame[EXCLUDED] == ""]
    if fast := int((rt < 0.1).sum()):
        notes.append(f"Faster than 0.1 s, and kept: {counted(fast, 'response')}.")
    if warning := disorder(frame, side):
        notes.append(warning)


def disorder(frame: pd.DataFrame, side: pd.Series) -> str:
    """What to tell the user if the rows have no numbers and are plainly not in the order run."""
    if "trial" in frame or len(frame) < 40 * frame[RUN].nunique():
        return ""
    inside = frame[RUN].diff() == 0
    steps = frame["rt"].diff()[inside].dropna()
    by_time = steps.any() and max((steps >= 0).mean(), (steps <= 0).mean()) > 0.9
    if not (by_time or (side.diff()[inside] == 0).mean() > 0.95):
        return ""
    return (
        f"The rows look sorted by {'response time' if by_time else 'stimulus'}. Models that learn "
        "need the order in which trials were run: add --column trial=NAME."
    )
