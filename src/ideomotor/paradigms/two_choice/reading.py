"""Two-choice files to one coding of stimulus, response and accuracy."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ideomotor.choice import cell
from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.paradigms.two_choice import plausibility
from ideomotor.paradigms.two_choice.plausibility import CLEAR, above_chance
from ideomotor.sections import count
from ideomotor.tables import (
    CORRECT_ROLE,
    EXCLUDED,
    FILE,
    RT_ROLE,
    RUN,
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
"""The stimulus as 0 or 1, in the order of its labels; NaN where it cannot be known."""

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
    """A study with `stimulus`, `response`, `correct`, `rt` and SIDE on every row."""
    table = read_table(data, ROLES, instructions)
    frame = table.frame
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
    _complete(table, counts)

    reasons = frame[EXCLUDED]
    reasons = reasons.mask(counts & frame["correct"].isna(), Reason.NO_RESPONSE)
    reasons = reasons.mask(counts & frame[SIDE].isna(), "stimulus unknown")
    frame[EXCLUDED] = reasons.mask(~answered, Reason.NO_RESPONSE)
    frame["rt"] = frame["rt"].mask(frame[EXCLUDED] == Reason.NO_RESPONSE)
    plausibility.review(table, frame[SIDE])
    return table


def _coded(values: pd.Series, labels: list[str]) -> pd.Series:
    fold = str.lower if len({label.lower() for label in labels}) == len(labels) else str
    codes = {fold(label): float(code) for code, label in enumerate(labels)}
    return cells.by_value(values, lambda words: words.map(fold).map(codes).astype(float))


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
    """Leave in their roles only the columns that can play them, and at least two."""
    frame, notes = table.frame, table.notes
    for name in ("stimulus", "response", "correct", "correct_response"):
        if name in frame and frame[name][counts].isna().all():
            _put_aside(table, name)
    if {"response", "stimulus"} <= set(frame) and _holds_accuracy(frame[counts]):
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
    if "stimulus" not in frame and "correct_response" in frame:
        frame["stimulus"] = frame["correct_response"]
        table.columns["stimulus"] = table.columns["correct_response"]
    present = [name for name in ("stimulus", "response", "correct") if name in frame]
    if len(present) == 2 and "correct" in frame:
        marks = frame["correct"][counts]
        if marks.isna().any() and marks.nunique() == 1:
            mark = marks.max()
            raise InputError(
                f"{cell(table, 'correct', counts & frame['correct'].isna())}: it is empty wherever "
                f'it is not {mark:g}. If empty means {1 - mark:g}, add --derive "correct='
                f'coalesce(correct, {1 - mark:g})"; if not, --where "not missing(correct)".'
            )
    if len(present) < 2:
        others = [n for n in public(frame) if n not in (*table.columns, "subject", EXCLUDED)]
        raise InputError(
            f"{frame[FILE].iloc[0]} needs two of stimulus, response and correct, and has "
            f"{'only ' + present[0] if present else 'none'}. Its other columns: "
            f"{listed(others, 30) or 'none'}. Name one with --column stimulus=NAME (or response, "
            "or correct), or compute it with --derive."
        )


def _holds_accuracy(trials: pd.DataFrame) -> bool:
    """Whether `response` says right or wrong, as in an accuracy-coded file."""
    words = {label.lower() for label in trials["response"].dropna().unique()}
    if words <= {"correct", "incorrect", "error", "wrong"}:
        return not words & {label.lower() for label in trials["stimulus"].dropna().unique()}
    return (
        "correct" in trials
        and words <= {"0", "1", "true", "false"}
        and trials["stimulus"].nunique() > 1
        and bool((cells.as_flag(trials["response"]) == trials["correct"]).all())
    )


def _two_labels(table: Table, role: str, rows: pd.Series | np.ndarray) -> list[str]:
    """A role's labels on these rows, refusing a third."""
    frame = table.frame
    tally = frame[role][rows].value_counts()
    if len(tally) > 2:
        stray = rows & frame[role].isin(tally.index[2:])
        remedy = (
            f'Keep two with --where "{role} in {cells.in_order(pd.Series(tally.index[:2]))}", or '
            f'sort them into two with --derive "{role}={role} in [...]".'
        )
        signs = np.sign(cells.as_number(pd.Series(tally.index)))
        if role == "stimulus" and min((signs < 0).sum(), (signs > 0).sum()) > 1:
            remedy = (
                'If these are signed strengths, add --derive "strength=abs(stimulus)" '
                '--derive "stimulus=stimulus > 0".'
            )
        raise InputError(
            f"{cell(table, role, stray)}: a two-choice {role} has two "
            f"values, not {len(tally):,}: {listed(tally.index)}. {remedy}"
        )
    labels = list(tally.index)
    if len(labels) == 1:  # The other may have been dropped by --where.
        labels += [name for name in frame[role].value_counts().index if name != labels[0]][:1]
    return cells.in_order(pd.Series(labels, dtype="str"))


def _complete(table: Table, counts: pd.Series) -> None:
    """Fill in SIDE, and whichever of stimulus, response and correct the others imply."""
    frame = table.frame
    if "stimulus" not in frame:
        labels = _two_labels(table, "response", counts)
        side = _same(_coded(frame["response"], labels), frame["correct"])
        if counts.sum() >= 20 and side[counts].nunique() == 1:
            raise InputError(
                f"{frame[FILE].iloc[0]}: by columns {table.columns['response']!r} and "
                f"{table.columns['correct']!r} the same answer was always right, so both seem to "
                "hold accuracy. Name the stimulus with --column stimulus=NAME."
            )
        if "_item" in frame and side.isna().any():
            by_item = side.groupby([frame["subject"], frame["_item"]])
            if (by_item.min() != by_item.max())[by_item.count() > 0].sum() == 0:
                side = side.fillna(by_item.transform("first"))
        table.notes.append("Worked out each stimulus from the response and whether it was right.")
    else:
        labels = _two_labels(table, "stimulus", included(frame))
        side = _coded(frame["stimulus"], labels)
        if "response" not in frame:
            frame["response"] = pd.Series(np.nan, index=frame.index, dtype="str")
        elif "correct" not in frame:
            frame["correct"] = _same(_pair_by_accuracy(table, side, labels, counts), side)
        else:
            chosen = _pair_by_correct(table, side, labels, counts)
            frame["correct"] = frame["correct"].fillna(_same(chosen, side))
            side = side.mask(frame["stimulus"].isna(), _same(chosen, frame["correct"]))
    frame[SIDE] = side
    frame["response"] = frame["response"].fillna(_named(_same(side, frame["correct"]), labels))
    frame["stimulus"] = _named(side, labels).fillna(frame.get("stimulus", np.nan))
    if "_item" in frame:
        del frame["_item"]


def _same(first: pd.Series, second: pd.Series) -> pd.Series:
    """1 where two 0/1 codes agree, 0 where they differ, and NaN where either is unknown."""
    return 1 - (first - second).abs()


def _pairing(answers: Iterable[str], sides: Iterable[float], labels: list[str]) -> str:
    names = [*labels, f"not {labels[0]}"]
    return " and ".join(
        f"response {answer!r} with stimulus {names[int(side)]!r}"
        for answer, side in zip(answers, sides, strict=False)
    )


def _pair_by_correct(
    table: Table, side: pd.Series, labels: list[str], counts: pd.Series
) -> pd.Series:
    """The side that each response stands for: in the study, or else by person, or else by block."""
    frame = table.frame
    implied = _same(side, frame["correct"]).where(counts)
    answer = pd.Series(pd.factorize(frame["response"])[0]).where(frame["response"].notna())
    person = pd.Series(pd.factorize(frame["subject"])[0])
    if (keys := answer[counts].groupby(person).nunique()).max() > 2:
        _two_labels(table, "response", counts & (person == keys.idxmax()))
    known = implied.notna() & answer.notna()
    if not known.any():
        return _pair_by_accuracy(table, side, labels, counts)
    scopes = {"": person * 0, "people": person, "blocks": frame[RUN]}
    for between, scope in scopes.items():
        share = implied.groupby([scope, answer]).transform("mean")
        one_side = not (known & (share > 0) & (share < 1)).any()
        distinct = answer[known].groupby([scope, implied]).nunique().le(1).all()
        if one_side and distinct and (not between or known.sum() >= 4 * scope.nunique()):
            if between:
                table.notes.append(
                    f"Which response goes with which stimulus differs between {between}."
                )
            else:
                pairs = implied[known].groupby(frame["response"]).first()
                if list(_coded(pd.Series(pairs.index), labels)) != list(pairs):
                    table.notes.append(f"Paired {_pairing(pairs.index, pairs, labels)}.")
            return share
    share = implied.groupby([person, answer]).transform("mean")
    odd = known & ((implied - share).abs() >= 0.5)
    odd = odd if odd.any() else known
    row = frame[odd].iloc[0]
    raise InputError(
        f"{cell(table, 'correct', odd)}: response "
        f"{row['response']!r} to stimulus {row['stimulus']!r} is marked "
        f"{'right' if row['correct'] else 'wrong'}, which contradicts this person's other trials "
        f"({count(odd.sum(), 'trial')} in all). Mend it, or leave out the column at fault "
        "with --column correct=@none, stimulus=@none or response=@none."
    )


def _pair_by_accuracy(
    table: Table, side: pd.Series, labels: list[str], counts: pd.Series
) -> pd.Series:
    """The side that each response stands for, where no column says which were right."""
    frame, source = table.frame, table.frame[FILE].iloc[0]
    answers = _two_labels(table, "response", counts)
    alike = {name.lower() for name in answers} <= {name.lower() for name in labels}
    chosen = _coded(frame["response"], labels if alike else answers)
    hits = _same(chosen, side).where(counts)
    lead, leads = above_chance(hits), above_chance(hits.groupby(frame["subject"], sort=False))
    ones = cells.as_flag(frame["response"])[counts]
    if (above_chance(ones.groupby(side)) > CLEAR).sum() == 2 and abs(hits.mean() - 0.5) < 0.1:
        raise InputError(
            f"{source}, column {table.columns['response']!r}: it is {answers[-1]!r} on "
            f"{ones.mean():.0%} of trials whatever the stimulus, so it seems to hold accuracy. "
            f"If so, add --column correct={table.columns['response']}. If it is the answer, add "
            '--derive "correct=response == stimulus", or whatever made an answer right.'
        )
    if min((leads > 2).mean(), (leads < -2).mean()) >= 0.25:
        if alike or (leads.abs() < 2).any():
            raise InputError(
                f"{source}: some people are far above chance, and others far below "
                f"({listed(leads.index[leads < -2])}), as if keys were counterbalanced. Say "
                'which answers were right, as in --derive "correct=(response == stimulus) == '
                '(group == 1)", or with --column correct=NAME.'
            )
        table.notes.append(
            "Keys seem counterbalanced, so each person has the pairing of responses and stimuli "
            f"that puts them above chance: {_pairing(answers, [0, 1], labels)}, but the reverse "
            f"for {listed(leads.index[leads < 0])}."
        )
        return chosen.mask(frame["subject"].isin(leads.index[leads < 0]), 1 - chosen)
    if alike:
        return chosen
    if lead == 0:
        raise InputError(
            f"{source}: nothing says which of the responses {listed(answers)} goes with which of "
            f"the stimuli {listed(labels)}. Name the accuracy column with --column correct=NAME, "
            'or add --derive "correct='
            f'(response == {answers[0]!r}) == (stimulus == {labels[0]!r})".'
        )
    table.notes.append(
        f"Paired {_pairing(answers, [0, 1] if lead > 0 else [1, 0], labels)}, "
        f"which puts the study {'' if abs(lead) > CLEAR else 'barely '}above chance."
    )
    return chosen if lead > 0 else 1 - chosen
