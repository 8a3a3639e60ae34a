"""Two-choice files to one coding of stimulus, response and accuracy."""

import shlex

import numpy as np
import pandas as pd

from ideomotor.choice import cell
from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.paradigms.two_choice import plausibility
from ideomotor.paradigms.two_choice.pairing import (
    are_signed,
    by_response,
    coded,
    pair_by_accuracy,
    pair_by_correct,
    same,
    two_labels,
)
from ideomotor.paradigms.two_choice.plausibility import CLEAR, above_chance
from ideomotor.tables import (
    CORRECT_ROLE,
    EXCLUDED,
    FILE,
    RT_ROLE,
    TRIAL_ROLE,
    Data,
    Reading,
    Reason,
    Role,
    Table,
    cells,
    public,
    read_table,
    set_aside,
)
from ideomotor.tables.cells import listed

SIDE = "_side"
"""The right response as 0 or 1, in the order of the responses' labels; NaN where it is unknown.

It follows each person's own keys. Without a stimulus to work it out from, it is 1 throughout.
"""

ROLES = (
    Role(
        "stimulus",
        "which of the two kinds was shown",
        "label",
        required=False,
        aliases=("stim", "stimuli"),
        fallbacks=("S",),
    ),
    Role(
        "response",
        "which of the two answers was given",
        "label",
        required=False,
        aliases=("resp", "responses", "choice", "key_press", "response_key", "*.keys", "*.resp"),
        fallbacks=("R", "key", "answer", "button", "button_pressed"),
    ),
    CORRECT_ROLE,
    RT_ROLE,
    TRIAL_ROLE,
    # No aliases: it changes the model, so it is taken only by name.
    Role("strength", "scales each trial's drift", required=False),
    Role(
        "correct_response",
        "stands in for a stimulus that is absent or has many values",
        "label",
        required=False,
        aliases=(
            "corr_ans",
            "correct_answer",
            "correct_key",
            "correct_resp",
            "corr_resp",
            "*.cresp",
        ),
    ),
)


def read(data: Data, instructions: Reading) -> Table:
    """A study with `stimulus`, `response`, `correct`, `rt` and SIDE on every row.

    Responses alone give no `stimulus`, and `correct` then says who gave the second response.
    Accuracy alone gives neither `stimulus` nor `response`.
    """
    table = read_table(data, ROLES, instructions)
    frame = table.frame
    stops = plausibility.stop_trials(table, instructions.where)
    plausibility.check_sign(table)
    plausibility.check_errors_are_timed(table)
    answered = frame["rt"] > 0
    if "response" in frame:
        words = [word for word in frame["response"].dropna().unique() if cells.no_answer(word)]
        given = frame["response"].notna() & ~frame["response"].isin(words)
        if "correct" in frame:  # A file may lack the column that the others have.
            evidence = pd.DataFrame({"given": given, "right": answered & (frame["correct"] == 1)})
            in_file = evidence.groupby(frame[FILE]).transform("any")
            given |= in_file["right"] & ~in_file["given"]
        answered &= given
    counts = answered & included(frame)
    if not counts.any():
        raise InputError(
            f"{frame[FILE].iloc[0]}: no trial has a response and a positive time in column "
            f"{table.columns['rt']!r}. If another column has the times, add --column rt=NAME."
        )
    for name in {"response", "correct", "rt"} & set(frame):
        frame[name] = frame[name].where(answered)
    _choose_columns(table, counts)
    if "stimulus" in frame or {"response", "correct"} <= set(frame):
        _complete(table, counts)
    else:
        _without_stimulus(table, counts, "stimulus" in map(str.lower, instructions.columns))

    reasons = frame[EXCLUDED]
    reasons = reasons.mask(counts & frame["correct"].isna(), Reason.NO_RESPONSE)
    reasons = reasons.mask(counts & frame[SIDE].isna(), "stimulus unknown")
    frame[EXCLUDED] = reasons.mask(~answered & ~stops, Reason.NO_RESPONSE)
    frame["rt"] = frame["rt"].mask(frame[EXCLUDED] == Reason.NO_RESPONSE)
    plausibility.review(table, frame[SIDE])
    return table


def _named(codes: pd.Series, labels: list[str]) -> pd.Series:
    names = pd.array([*labels, f"not {labels[0]}"][:2], dtype="str")
    return pd.Series(names.take(codes.fillna(-1).to_numpy(int), allow_fill=True))


def _put_aside(table: Table, role: str) -> str:
    """Take a column out of its role, and keep it among the user's own."""
    frame, column = table.frame, table.columns.pop(role)
    name = set_aside(role, list(frame)) if column in frame else column
    frame[name] = frame.pop(role)
    return name


def _choose_columns(table: Table, counts: pd.Series) -> None:
    """Leave in their roles only the columns that can play them."""
    frame, notes = table.frame, table.notes
    for name in ("stimulus", "response", "correct", "correct_response"):
        if name in frame and frame[name][counts].isna().all():
            _put_aside(table, name)
    if "response" in frame and _holds_accuracy(frame[counts]):
        notes.append(f"Column {table.columns['response']!r} holds accuracy, not the answer given.")
        frame["correct"] = cells.as_flag(frame["response"])
        table.columns.setdefault("correct", table.columns["response"])
        _put_aside(table, "response")
    if {"response", "correct_response"} <= set(frame) and "correct" not in frame:
        given, right = (frame[name].str.lower() for name in ("response", "correct_response"))
        if set(given[counts]) <= set(right.dropna()):
            frame["correct"] = (given == right).astype(float).where(given.notna() & right.notna())
    distinct = frame["stimulus"][included(frame)].nunique() if "stimulus" in frame else 0
    if distinct > 2 and ("correct_response" in frame or {"response", "correct"} <= set(frame)):
        column = table.columns["stimulus"]
        frame["_item"] = frame["stimulus"]
        notes.append(
            f"Column {column!r} has {distinct:,} values, so the kind of stimulus is the answer "
            f"that was right. It is kept as {_put_aside(table, 'stimulus')!r}."
        )
    elif distinct > 2 and _are_conditions(frame[counts]):
        notes.append(
            f"Column {table.columns['stimulus']!r} has {distinct:,} values, so it is no two-choice "
            f"stimulus. It is kept as {_put_aside(table, 'stimulus')!r}."
        )
    if "stimulus" not in frame and "correct_response" in frame:
        frame["stimulus"] = frame["correct_response"]
        table.columns["stimulus"] = table.columns["correct_response"]
    present = [name for name in ("stimulus", "response", "correct") if name in frame]
    if len(present) < 3 and "correct" in frame:
        marks = frame["correct"][counts]
        if marks.isna().any() and marks.nunique() == 1:
            mark = marks.max()
            raise InputError(
                f"{cell(table, 'correct', counts & frame['correct'].isna())}: it is empty wherever "
                f'it is not {mark:g}. If empty means {1 - mark:g}, add --derive "correct='
                f'coalesce(correct, {1 - mark:g})"; if not, --where "not missing(correct)".'
            )
    if not {"response", "correct"} & set(frame):
        raise InputError(
            f"{frame[FILE].iloc[0]} has no column for response or for correct. Its other columns: "
            f"{listed(_others(table), 30) or 'none'}. Name one with --column response=NAME (or "
            "correct), or compute it with --derive."
        )


def _others(table: Table) -> list[str]:
    return [name for name in public(table.frame) if name not in (*table.columns, EXCLUDED)]


def _holds_accuracy(trials: pd.DataFrame) -> bool:
    """Whether `response` says right or wrong, as in an accuracy-coded file."""
    words = {label.lower() for label in trials["response"].dropna().unique()}
    shown = trials["stimulus"].dropna().unique() if "stimulus" in trials else []
    if words <= {"correct", "incorrect", "error", "wrong"}:
        return not words & {label.lower() for label in shown}
    return (
        "correct" in trials
        and words <= {"0", "1", "true", "false"}
        and (len(shown) > 1 or (not len(shown) and len(trials) >= 20))
        and bool((cells.as_flag(trials["response"]) == trials["correct"]).all())
    )


def _are_conditions(trials: pd.DataFrame) -> bool:
    """Whether three or more stimuli are conditions, of which none calls for the other response."""
    tally = trials["stimulus"].value_counts()
    if are_signed(tally.index) or tally.iloc[2:].sum() < 0.1 * tally.sum():  # Two, and slips.
        return False
    if "response" not in trials:
        return True
    usual = 1.0 * (trials["response"] == trials["response"].mode()[0])
    leads = above_chance(usual.groupby(trials["stimulus"]))
    return bool(tally.min() >= 10 and leads.min() > -2 and above_chance(usual) > CLEAR)


def _without_stimulus(table: Table, counts: pd.Series, declared: bool) -> None:
    """Fill in SIDE for accuracy alone or responses alone. The user may have `declared` as much."""
    frame = table.frame
    if "response" in frame:
        labels = two_labels(table, "response", counts)
        if len(labels) < 2:
            raise InputError(
                f"{cell(table, 'response', counts)}: the only response is {labels[0]!r}, as in a "
                "go/no-go task. Two-choice models and measures need two answers."
            )
        second = coded(frame["response"], labels)
        if not declared:
            _check_no_column_is_stimulus(table, second.where(counts))
        frame["correct"] = second
        table.notes.append(
            f"No column gives a stimulus or accuracy, so the response {labels[1]!r} counts as "
            f"correct and {labels[0]!r} as an error. A drift is toward {labels[1]!r}."
        )
    else:
        table.notes.append("No column gives a stimulus or a response, so only accuracy is known.")
    frame[SIDE] = 1.0


def _check_no_column_is_stimulus(table: Table, second: pd.Series) -> None:
    """Refuse a column whose values call for opposite responses: pooled, they would cancel."""
    frame = table.frame
    for name in [*_others(table), *({"condition"} & set(frame))]:
        if frame[name].nunique() > 12:
            continue
        # Within each person, since keys may be counterbalanced.
        leads = above_chance(second.groupby([frame["subject"], frame[name]])).groupby(level=0)
        pooled = above_chance(second.groupby(frame[name]))
        within = frame[name].groupby(frame["subject"]).nunique().max() > 1
        opposed = (leads.max() > 2) & (leads.min() < -2)
        if opposed.mean() >= 0.5 or (within and min(pooled.max(), -pooled.min()) > CLEAR):
            column = table.columns.get(name, name)
            raise InputError(
                f"{frame[FILE].iloc[0]}: no column gives a stimulus, but the usual response turns "
                f"with column {column!r}. If that is the stimulus, add --column "
                f"{shlex.quote(f'stimulus={column}')}. If not, add --column stimulus=@none."
            )


def _complete(table: Table, counts: pd.Series) -> None:
    """Fill in SIDE, and whichever of stimulus, response and correct the others imply."""
    frame = table.frame
    if "stimulus" not in frame:
        labels = two_labels(table, "response", counts)
        side = same(coded(frame["response"], labels), frame["correct"])
        if "_item" in frame and side.isna().any():
            by_item = side.groupby([frame["subject"], frame["_item"]])
            if (by_item.min() != by_item.max())[by_item.count() > 0].sum() == 0:
                side = side.fillna(by_item.transform("first"))
        table.notes.append("Worked out each stimulus from the response and whether it was right.")
    else:
        labels = two_labels(table, "stimulus", included(frame))
        side = coded(frame["stimulus"], labels)
        if "response" not in frame:
            frame["response"] = pd.Series(np.nan, index=frame.index, dtype="str")
        elif "correct" not in frame:
            frame["correct"] = same(pair_by_accuracy(table, side, labels, counts), side)
        else:
            chosen = pair_by_correct(table, side, labels, counts)
            frame["correct"] = frame["correct"].fillna(same(chosen, side))
            side = side.mask(frame["stimulus"].isna(), same(chosen, frame["correct"]))
    frame[SIDE] = by_response(frame, side, counts)
    frame["response"] = frame["response"].fillna(_named(same(side, frame["correct"]), labels))
    frame["stimulus"] = _named(side, labels).fillna(frame.get("stimulus", np.nan))
    if "_item" in frame:
        del frame["_item"]
