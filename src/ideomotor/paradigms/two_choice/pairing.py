"""Two labels to the codes 0 and 1, and which response goes with which stimulus."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ideomotor.choice import cell
from ideomotor.errors import InputError
from ideomotor.paradigms.two_choice.plausibility import CLEAR, above_chance
from ideomotor.sections import count
from ideomotor.tables import FILE, RUN, Table, cells
from ideomotor.tables.cells import listed


def coded(values: pd.Series, labels: list[str]) -> pd.Series:
    """Each value's place among `labels`; NaN if it is none of them."""
    fold = str.lower if len({label.lower() for label in labels}) == len(labels) else str
    codes = {fold(label): float(code) for code, label in enumerate(labels)}
    return cells.by_value(values, lambda words: words.map(fold).map(codes).astype(float))


def are_signed(labels: Iterable[str]) -> bool:
    """Whether labels are several numbers on each side of zero."""
    signs = np.sign(cells.as_number(pd.Series(labels)))
    return bool(min((signs < 0).sum(), (signs > 0).sum()) > 1)


def two_labels(table: Table, role: str, rows: pd.Series | np.ndarray) -> list[str]:
    """A role's labels on these rows, refusing a third."""
    frame = table.frame
    tally = frame[role][rows].value_counts()
    if len(tally) > 2:
        stray = rows & frame[role].isin(tally.index[2:])
        remedy = (
            f'Keep two with --where "{role} in {cells.in_order(pd.Series(tally.index[:2]))}", or '
            f'sort them into two with --derive "{role}={role} in [...]".'
        )
        if role == "stimulus" and are_signed(tally.index):
            remedy = (
                'If these are signed strengths, add --derive "strength=abs(stimulus)" '
                '--derive "stimulus=stimulus > 0".'
            )
        elif role == "stimulus":
            remedy += " If they are conditions, add --column stimulus=@none."
        raise InputError(
            f"{cell(table, role, stray)}: a two-choice {role} has two "
            f"values, not {len(tally):,}: {listed(tally.index)}. {remedy}"
        )
    labels = list(tally.index)
    if len(labels) == 1:  # The other may have been dropped by --where.
        labels += [name for name in frame[role].value_counts().index if name != labels[0]][:1]
    return cells.in_order(pd.Series(labels, dtype="str"))


def same(first: pd.Series, second: pd.Series) -> pd.Series:
    """1 where two 0/1 codes agree, 0 where they differ, and NaN where either is unknown."""
    return 1 - (first - second).abs()


def _pairing(answers: Iterable[str], sides: Iterable[float], labels: list[str]) -> str:
    names = [*labels, f"not {labels[0]}"]
    return " and ".join(
        f"response {answer!r} with stimulus {names[int(side)]!r}"
        for answer, side in zip(answers, sides, strict=False)
    )


def pair_by_correct(
    table: Table, side: pd.Series, labels: list[str], counts: pd.Series
) -> pd.Series:
    """The side that each response stands for: in the study, or else by person, or else by block."""
    frame = table.frame
    implied = same(side, frame["correct"]).where(counts)
    answer = pd.Series(pd.factorize(frame["response"])[0]).where(frame["response"].notna())
    person = pd.Series(pd.factorize(frame["subject"])[0])
    if (keys := answer[counts].groupby(person).nunique()).max() > 2:
        two_labels(table, "response", counts & (person == keys.idxmax()))
    known = implied.notna() & answer.notna()
    if not known.any():
        return pair_by_accuracy(table, side, labels, counts)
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
                if list(coded(pd.Series(pairs.index), labels)) != list(pairs):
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


def _check_not_accuracy(table: Table, answers: list[str], side: pd.Series, hits: pd.Series) -> None:
    """Refuse a coded `response` that has one usual value, whatever the stimulus."""
    frame, column, labels = table.frame, table.columns["response"], pd.Series(answers)
    are_flags = cells.as_flag(labels).notna().all()
    if not (are_flags or cells.as_number(labels).notna().all()) or abs(hits.mean() - 0.5) >= 0.1:
        return
    second = coded(frame["response"], answers).where(side.notna())
    leads = above_chance(second.groupby(side))
    if max((leads > CLEAR).sum(), (leads < -CLEAR).sum()) < 2:
        return
    usual = answers[int(second.mean() > 0.5)]
    remedy = f"--column correct={column}"
    if not are_flags:
        remedy = f'--derive "correct=`{column}` == {usual}" --column response=@none'
    raise InputError(
        f"{frame[FILE].iloc[0]}, column {column!r}: it is {usual!r} on "
        f"{max(second.mean(), 1 - second.mean()):.0%} of trials whatever the stimulus, so it seems "
        f"to hold accuracy. If so, add {remedy}. If it is the answer, add "
        '--derive "correct=response == stimulus", or whatever made an answer right.'
    )


def pair_by_accuracy(
    table: Table, side: pd.Series, labels: list[str], counts: pd.Series
) -> pd.Series:
    """The side that each response stands for, where no column says which were right."""
    frame, source = table.frame, table.frame[FILE].iloc[0]
    answers = two_labels(table, "response", counts)
    alike = {name.lower() for name in answers} <= {name.lower() for name in labels}
    chosen = coded(frame["response"], labels if alike else answers)
    hits = same(chosen, side).where(counts)
    lead, leads = above_chance(hits), above_chance(hits.groupby(frame["subject"], sort=False))
    _check_not_accuracy(table, answers, side.where(counts), hits)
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


def by_response(frame: pd.DataFrame, side: pd.Series, counts: pd.Series) -> pd.Series:
    """The code of the right response, in the responses' order, from the stimulus's code `side`.

    Each block has one pairing. Where people have different keys, each person's two are in order.
    """
    given = frame["response"].where(counts)
    answer = coded(given, cells.in_order(given))
    if answer.max() > 1:
        keys = answer.groupby(frame["subject"])
        lowest, highest = keys.transform("min"), keys.transform("max")
        answer = ((answer - lowest) / (highest - lowest)).where(highest > lowest)
    elif answer.max() == 0:  # One answer has no order.
        return side
    agrees = same(answer, same(side, frame["correct"]))
    in_block, in_person = (agrees.groupby(frame[key]).transform("mean") for key in (RUN, "subject"))
    return side.mask(in_block.fillna(in_person).fillna(agrees.mean()) < 0.5, 1 - side)
