"""What is implausible in a two-choice study, and what is merely odd."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy

from ideomotor.choice import cell, check_errors_are_not_dropped
from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.sections import count
from ideomotor.tables import (
    EXCLUDED,
    FILE,
    RUN,
    UNSEEN,
    Expression,
    Reason,
    Table,
    cells,
    place,
    public,
)
from ideomotor.tables.cells import listed

CLEAR = 3.0
"""How many standard errors from chance count as clearly off it."""
_DELAY = re.compile("(true|req)?(ssd|stop(signal)?delay)(ms|s)?")
_SIGNAL = re.compile("(is)?(stop|signal|stopsignal)(trial)?")


def above_chance(hits: pd.Series | SeriesGroupBy) -> pd.Series:
    """By how many standard errors the 1s outnumber the 0s: in all, or in each group."""
    return (2 * hits.sum() - hits.count()) / np.sqrt(np.maximum(hits.count(), 1))


def responses_alone(frame: pd.DataFrame) -> bool:
    """Whether no answer is known to be right, so that `correct` marks the second response."""
    return "response" in frame and "stimulus" not in frame


def review(table: Table, side: pd.Series) -> None:
    """Refuse the implausible, and add notes on the odd. `side` codes each trial's stimulus."""
    rt = table.frame["rt"].where(included(table.frame))
    _check_withheld(table, rt, side)
    if not responses_alone(table.frame):
        _check_accuracy(table)
    _check_deadline(table, rt)
    _check_late_errors(table, rt)
    _check_strength(table)
    _remark(table, rt, side)


def stop_trials(table: Table, where: str | Sequence[str]) -> np.ndarray:
    """Which trials have a stop signal. Those must be dropped, or the drift would be too high.

    If the file has delays but marks no trial, the user is trusted to have dropped them,
    provided that `where` names a column of their own.
    """
    frame = table.frame
    tests = [where] if isinstance(where, str) else where
    roles = {cells.simplified(name) for pair in table.columns.items() for name in pair}
    roles -= {"condition", cells.simplified(table.columns.get("condition", ""))}
    filtered = {cells.simplified(name) for test in tests for name in Expression(test).names} - roles
    scored = included(frame)
    delays = [name for name in public(frame) if _DELAY.fullmatch(cells.simplified(name))]
    stops, remedy = _marked_stops(table, delays) or (scored & bool(delays and not filtered), "...")
    if (stops & scored).any():
        raise InputError(
            f"{place(frame, stops & scored)}: these are stop-signal data. Only fast responses "
            "escape a stop signal, so scoring stop trials would make the drift too high. To "
            f'analyse the go trials alone, add --where "{remedy}". No model here explains stopping.'
        )
    return stops


def _marked_stops(table: Table, delays: list[str]) -> tuple[np.ndarray, str] | None:
    """Which trials have a stop signal, and the expression that keeps the others."""
    frame = table.frame
    for name, column in public(frame).items():
        if name in ("subject", "stimulus", "response") or not 2 <= column.nunique() <= 8:
            continue
        labels, quoted = cells.as_text(column), f"`{name}`" if not name.isidentifier() else name
        words = labels.dropna().unique()
        stops = [word for word in words if re.search("(?<![a-z])stop", word.lower())]
        stops = [word for word in stops if not re.match("no", word.lower())]
        marked = labels.isin(stops)
        # Words or lights that say stop and go are shown equally often, and always answered.
        shown = marked.mean() > 0.4 and (frame["rt"][marked] > 0).mean() > 0.9
        goes = any(re.match("go(?![a-z])", word.lower()) for word in words)
        if stops and (delays or (goes and not shown)):
            return marked.to_numpy(), f"{quoted} not in {stops}"
        if _SIGNAL.fullmatch(cells.simplified(name)) and delays:
            flags = cells.as_flag(column) == 1
            if 0 < flags.mean() < 1:
                return flags.to_numpy(), f"{quoted} != {labels[flags].iloc[0]!r}"
    for name in delays:
        delay, quoted = cells.as_number(frame[name]), f"`{name}`"
        if 0 < delay.notna().mean() < 0.6:
            return delay.notna().to_numpy(), f"missing({quoted})"
        if 0 < (delay != (none := delay.mode().max())).mean() < 0.6 and none <= 0:
            return (delay != none).to_numpy(), f"{quoted} == {none:g}"
    return None


def check_sign(table: Table) -> None:
    """Refuse times whose sign codes the response: as timeouts, one bound's trials would be lost."""
    rt = table.frame["rt"].where(included(table.frame))
    sizes = -rt[rt < 0]
    # A timeout has one or two codes, and an anticipation is small.
    if sizes.nunique() >= 5 and sizes.median() > 0.5 * rt[rt > 0].median():
        raise InputError(
            f"{cell(table, 'rt', rt < 0)}: {len(sizes):,} times are negative but look like "
            'response times. If the sign marks errors or one response, add --derive "rt=abs(rt)"; '
            'if they are no responses, --where "rt > 0".'
        )


def check_errors_are_timed(table: Table) -> None:
    """Refuse times that were blanked on errors: as timeouts, every error would be lost."""
    frame = table.frame
    if "correct" not in frame:
        return
    wrong = (frame["correct"] == 0) & included(frame)
    if wrong.sum() < 10 or (frame["rt"][wrong] > 0).any() or not (frame["rt"] > 0).any():
        return
    # A timeout has no answer, or one code for it; errors have both.
    if "response" not in frame or frame["response"][wrong].nunique() > 1:
        raise InputError(
            f"{cell(table, 'rt', wrong)}: none of the {wrong.sum():,} "
            "errors has a time, so nobody would seem to err. Name the column that times every "
            'response with --column rt=NAME; or if these are all timeouts, add --where "rt > 0".'
        )


def check_errors_are_kept(frame: pd.DataFrame) -> None:
    """Refuse a selection of the right responses, as is usual for mean times, or of one answer."""
    trials = frame.reindex(columns=["correct", "response", UNSEEN])
    scored, dropped = trials[included(frame)], trials[frame[EXCLUDED] == Reason.DROPPED]
    why = "The diffusion explains errors too, and without them its drift and boundary are too high."
    check_errors_are_not_dropped(frame, 1 - frame["correct"], "errors", why)
    gaps = (scored[UNSEEN] > 0).sum()
    if scored["correct"].all() and len(scored) >= 300 and gaps >= 0.02 * len(scored):
        raise InputError(
            f"{frame[FILE].iloc[0]}: no response is wrong, and the trial numbers have {gaps:,} "
            f"gaps, as if errors were deleted. {why} Fit the file that still has them; or if "
            "there were none, add --column trial=@none."
        )
    kept, others = (rows["response"].dropna().unique() for rows in (scored, dropped))
    if len(kept) == 1 == len(others) and kept[0] != others[0] and not scored["correct"].all():
        raise InputError(
            f"--where keeps only the response {kept[0]!r}. The diffusion explains which answer "
            "was given, so it needs both. Select by stimulus, or leave that condition out."
        )


def _check_withheld(table: Table, rt: pd.Series, side: pd.Series) -> None:
    """Refuse go/no-go trials. Scored as two timed answers, the withheld one would be lost."""
    frame = table.frame
    silent = frame[EXCLUDED] == Reason.NO_RESPONSE
    answer = 1 - (side - frame["correct"]).abs().where(rt.notna())
    person = pd.factorize(frame["subject"])[0]

    def refuse(rows: pd.Series, what: str) -> None:
        if rows.any():
            raise InputError(
                f"{cell(table, 'rt', rows)}: for subject "
                f"{frame['subject'][rows].iloc[0]!r} {what}, as in a go/no-go task. Two-choice "
                "models and measures need two answers that are both timed. If only some blocks or "
                "people are like this, leave them out with --where."
            )

    conditions = [[person, frame["condition"]]] if "condition" in frame else []
    for scope in (person, frame[RUN], *conditions) if silent.any() else ():
        # Someone who merely keeps to one key still presses it when the other stimulus comes.
        given = answer.groupby(scope)
        only = given.transform("mean").where(given.transform("count") >= 10)
        withheld = silent & only.isin((0, 1)) & (side != only)
        wrong = (answer != side) & answer.notna()
        misses, errors = (rows.groupby(scope).transform("sum") for rows in (withheld, wrong))
        refuse(withheld & (misses >= 5) & (misses > errors), "one answer is given or withheld")

    # Or the withheld answer is logged with the deadline as its time, give or take a frame.
    times = rt.groupby([person, answer])
    spread = (times.transform("std") / times.transform("mean")).where(times.transform("size") >= 10)
    fixed = (spread < 0.02) & (spread.groupby(person).transform("max") > 0.05)
    refuse(fixed, "one answer always takes the same time")


def _check_accuracy(table: Table) -> None:
    frame = table.frame
    correct = frame["correct"].where(included(frame))
    if above_chance(correct) < -2:
        column = table.columns.get("correct")
        remedy = (
            f'If column {column!r} marks errors, add --derive "correct=1 - correct"; if it is not '
            "accuracy at all, name that with --column correct=NAME or compute it with --derive."
            if column
            else 'If the labels are swapped, add --derive "correct=response != stimulus".'
        )
        below = f"{correct.mean():.0%} of responses are right, which is below chance. {remedy}"
        # A misleading condition can pull a study a little below chance, and the drift has a sign.
        if correct.mean() < 0.4:
            raise InputError(f"{frame[FILE].iloc[0]}: only {below}")
        table.notes.append(f"Only {below}")
    by_person = correct.groupby(frame["subject"], sort=False)
    leads, trials = above_chance(by_person), by_person.count()
    given = frame.reindex(columns=["response"])["response"]
    answers = given.groupby(frame["subject"], sort=False).nunique()
    for who, what in (
        (leads < -CLEAR, "Far below chance, as if the keys were swapped"),
        ((leads.abs() < 2) & (trials >= 40), "No better than chance"),
        ((answers == 1) & (trials >= 10), "Always gave the same answer"),
        (trials == 0, "No trial to score"),
    ):
        if who.any():
            table.notes.append(f"{what}: {listed(who.index[who])}.")


def _check_deadline(table: Table, rt: pd.Series) -> None:
    """Many responses at exactly the longest time are timeouts, if absurdly late or all wrong.

    So is even one that is absurdly late and all nines.
    """
    slowest = rt == rt.max()
    absurd = rt.max() > 10 * rt.median()
    nines = absurd and re.fullmatch("9{2,}", f"{rt.max():.10g}".replace(".", ""))
    if (slowest.sum() < 3 and not nines) or rt.nunique() <= 10:
        return
    what = f"The longest time, {rt.max():g} s, is on {count(slowest.sum(), 'trial')}"
    remedy = f'add --where "rt < {rt.max():.10g}"'
    if absurd or (slowest.sum() >= 5 and not table.frame["correct"][slowest].any()):
        raise InputError(
            f"{cell(table, 'rt', slowest)}: {what.lower()}, and seems "
            f"to mark a timeout. To learn from those trials without scoring them, {remedy}."
        )
    table.notes.append(f"{what}. If that marks a timeout, {remedy}.")


def _check_late_errors(table: Table, rt: pd.Series) -> None:
    """Errors within a frame of the longest time are timeouts, noticed as the screen refreshed."""
    late = rt > rt.max() - 0.02
    if late.sum() < 8 or rt[late].nunique() == 1 or table.frame["correct"][late].any():
        return
    what = (
        f"{late.sum():,} longest times are almost equal and all errors, as timeouts would be. To "
        "learn from those trials without scoring them, "
        f'add --where "rt < {rt[late].min() - 5e-4:.3f}".'
    )
    # A handful among thousands may be chance, and would hardly move an estimate.
    if late.sum() > 0.005 * rt.count():
        raise InputError(f"{cell(table, 'rt', late)}: the {what}")
    table.notes.append(f"The {what}")


def _check_strength(table: Table) -> None:
    frame = table.frame
    if "strength" not in frame:
        return
    scored = included(frame)
    bad = scored & ~(frame["strength"] >= 0)
    if bad.any() or not frame["strength"][scored].any():
        raise InputError(
            f"{cell(table, 'strength', bad)}: a strength is a number, "
            "zero or more, on every trial, and not always zero. For a signed one add --derive "
            '"strength=abs(strength)"; to fit without it, --column strength=@none.'
        )
    table.notes.append(f"Each trial's drift scales with column {table.columns['strength']!r}.")


def _remark(table: Table, rt: pd.Series, side: pd.Series) -> None:
    """Say what is odd but not wrong."""
    frame, notes = table.frame, table.notes
    if silent := int((frame[EXCLUDED] == Reason.NO_RESPONSE).sum()):
        notes.append(f"Not scored for want of a response: {count(silent, 'trial')}.")
    if unknown := int(side.isna().sum()):
        notes.append(f"The stimulus cannot be known on {count(unknown, 'trial')}.")
    if fast := int((rt < 0.1).sum()):
        notes.append(f"Faster than 0.1 s, and kept: {count(fast, 'response')}.")
    if slow := int((rt > (limit := 20 * rt.median())).sum()):
        notes.append(f"Slower than {limit:.3g} s, and kept: {count(slow, 'response')}.")
    if warning := disorder(frame, side):
        notes.append(warning)


def disorder(frame: pd.DataFrame, side: pd.Series) -> str:
    """What to tell the user if the rows have no numbers and are plainly not in the order run."""
    if "trial" in frame or len(frame) < 40 * frame[RUN].nunique():
        return ""
    inside = frame[RUN].diff() == 0
    steps = frame["rt"].diff()[inside].dropna()
    by_time = steps.any() and max((steps >= 0).mean(), (steps <= 0).mean()) > 0.9
    signs = {
        "response time": by_time,
        "stimulus": "stimulus" in frame and (side.diff()[inside] == 0).mean() > 0.95,
        "response": _clumped((side - frame["correct"]).abs(), frame[RUN]),
        "accuracy": _clumped(frame["correct"], frame[RUN]),
    }
    if not any(signs.values()):
        return ""
    return (
        f"The rows look sorted by {max(signs, key=signs.__getitem__)}. Models that learn need the "
        "order in which trials were run: add --column trial=NAME."
    )


def _clumped(code: pd.Series, runs: pd.Series) -> bool:
    """Whether a 0/1 code changes less than a tenth as often as it would in a random order."""
    by_run = code.groupby(runs)
    expected = (2 * by_run.sum() * (1 - by_run.mean())).sum()
    return bool(expected >= 20 and by_run.diff().abs().sum() < 0.1 * expected)
