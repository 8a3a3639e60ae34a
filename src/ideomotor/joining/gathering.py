"""The one table that a formula is fitted to.

The table that holds the outcome gives the rows. Every other column is looked up for those rows,
by person and by whatever else both tables have, and must have just one value for each.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.joining.draws import Estimates
from ideomotor.joining.sources import ORDER, Piece, identifier
from ideomotor.sections import count, listed
from ideomotor.tables import FILE, Expression, cells, evaluate, public
from ideomotor.tables.formulas.parsing import Formula
from ideomotor.tables.formulas.variables import written
from ideomotor.tables.participants import Participants, disagree, key_text, near_miss

_ORIGINS = ("table", "model")
_PLACE = "_place"
_TRUTHS = ("true", "false")


@dataclass
class Gathered:
    """The rows to analyse, the `keys` that say what each is about, and how they were joined.

    `stored` is the table before `derive`. For each of its columns of estimates, `origins` has the
    row of each source's table that a row took. `of_estimates` is true if the rows are a fit's.
    """

    frame: pd.DataFrame
    keys: list[str]
    derive: Mapping[str, str]
    of_estimates: bool
    stored: pd.DataFrame = field(default_factory=pd.DataFrame)
    origins: dict[str, dict[Estimates, pd.Series]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def sources_of(self, names: Sequence[str]) -> list[str]:
        """The stored columns that `names` are, or are derived from."""
        return _stored(names, self.derive)

    def derived(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Some stored columns, with all that can be derived from them."""
        for name, text in self.derive.items():
            if all(used in frame or used.lower() in _TRUTHS for used in Expression(text).names):
                frame = frame.assign(**{name: evaluate(text, frame)})
        return frame

    def trace(self, name: str, pieces: Sequence[Piece], places: pd.Series) -> None:
        """Record the origins of `name`, from each row's place among the stacked `pieces`."""
        start = 0
        for piece in pieces:
            within = places[places.between(start, start + len(piece.frame) - 1)].astype(int)
            if piece.source and piece.find(name) == (piece.parameter or "estimate"):
                taken = pd.Series(piece.frame.index[within - start], index=within.index)
                self.origins.setdefault(name, {})[piece.source] = taken
            start += len(piece.frame)


def gather(
    pieces: Sequence[Piece],
    formula: Formula,
    participants: Participants | None,
    where: Sequence[str],
    derive: Mapping[str, str],
) -> Gathered:
    """Join what the formula needs, compute `derive` in order, and keep the rows of `where`."""
    outcome = _stored(formula.variables[formula.response].columns, derive)
    modelled = _stored(formula.columns, derive)
    filters = {text: _stored(Expression(text).names, derive) for text in where}
    used = [name for names in filters.values() for name in names]
    needed = list(dict.fromkeys([*outcome, *modelled, *used, *_stored(list(derive), derive)]))
    participants = _allow_capitals(needed, pieces, participants)
    personal = participants.columns if participants else []
    offered = {name: [piece for piece in pieces if piece.find(name)] for name in needed}
    for name in needed:
        if not offered[name] and name not in (*personal, "table") and name.lower() not in _TRUTHS:
            raise _unknown(name, pieces, [*personal, *derive])

    # A key such as `subject` is in every table, so it cannot say which one is meant.
    leads = [name for name in (*outcome, *modelled) if offered[name]]
    leads.sort(key=lambda name: name not in outcome and name in offered[name][0].keys)
    lead = leads[0] if leads else None
    main = _choose(offered[lead] if lead else pieces, lead, needed, bool(formula.random))
    gathered = Gathered(*_stack(main, needed), derive, any(piece.source for piece in main))
    _account(gathered, main, "The rows are those of", lead in outcome)
    for name in needed:
        if name in gathered.frame:
            gathered.trace(name, main, gathered.frame[_PLACE])
        elif name not in personal and offered[name]:
            others = _choose(offered[name], name, needed)
            found = _look_up(gathered, others, name, where)
            gathered.frame[name] = found[name]
            gathered.trace(name, others, found[_PLACE])
            _account(gathered, others, f"{name} comes from", name in outcome)

    frame = gathered.frame
    if participants:
        if "subject" not in frame:
            raise _no_ids(main[0])
        frame = participants.join(frame, strict=False)
    gathered.stored = frame
    for name, text in derive.items():
        frame = frame.assign(**{name: evaluate(text, frame)})
    holds = {text: _holds(text, frame) for text in where}
    everyone = np.ones(len(frame), dtype=bool)
    if participants:
        # A filter on the participants' own columns must not hide that someone has no row.
        general = [holds[text] for text in where if not set(filters[text]) & set(personal)]
        wanted = np.all([everyone, *general], axis=0)
        gathered.warnings += participants.check(gathered.stored[wanted])
    kept = np.all([everyone, *holds.values()], axis=0)
    if not kept.any():
        why = f"--where {listed(map(repr, where))} keeps none" if len(frame) else "none is usable"
        problem = f"Of the rows of {_names(main)}, {why}."
        raise InputError(" ".join([problem, *dict.fromkeys(gathered.warnings)]))
    if not kept.all():
        gathered.notes.append(f"--where dropped {count((~kept).sum(), 'row')}.")
    gathered.frame = frame[kept]
    _refuse_mixture(gathered.frame, main, lead or formula.response, modelled)
    _refuse_shared_ids(gathered.frame, lead or formula.response, modelled)
    return gathered


def _allow_capitals(
    names: Sequence[str], pieces: Sequence[Piece], participants: Participants | None
) -> Participants | None:
    """Let a name that no table has mean the one column that differs from it only in capitals."""

    def spelling(name: str, columns: Sequence[str]) -> str | None:
        alike = [column for column in columns if str(column).casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else None

    personal = participants.columns if participants else []
    for name in names:
        if name in (*personal, "table") or any(piece.find(name) for piece in pieces):
            continue
        for piece in pieces:
            if column := spelling(name, list(piece.frame)):
                piece.spellings[name] = column
        if participants and (column := spelling(name, personal)):
            frame = participants.frame.assign(**{name: participants.frame[column]})
            participants = replace(participants, frame=frame)
    return participants


def _stored(names: Sequence[str], derive: Mapping[str, str]) -> list[str]:
    """The tables' own columns that `names` are, or are derived from."""
    names = list(names)
    for derived, text in reversed(list(derive.items())):
        uses = (Expression(text).names if name == derived else [name] for name in names)
        names = list(dict.fromkeys(chain.from_iterable(uses)))
    return names


def _holds(text: str, frame: pd.DataFrame) -> np.ndarray:
    def lookup(name: str) -> pd.Series:
        if name not in frame:
            raise unknown("column", name, public(frame))
        return frame[name]

    return Expression(text).holds(lookup, frame.index)


def _unknown(name: str, pieces: Sequence[Piece], others: Sequence[str]) -> InputError:
    parameters = [piece.parameter for piece in pieces if piece.parameter]
    columns = [column for piece in pieces for column in public(piece.frame)]
    return unknown("column", name, dict.fromkeys([*parameters, *others, *columns]))


def _no_ids(piece: Piece) -> InputError:
    return InputError(
        f"{piece.name} cannot be joined by person: none of its columns "
        f"({cells.listed(list(public(piece.frame)))}) is clearly an id. Name that column 'subject'."
    )


def _names(pieces: Sequence[Piece]) -> str:
    return listed(dict.fromkeys(piece.name for piece in pieces))


def _choose(
    pieces: Sequence[Piece], name: str | None, needed: Sequence[str], repeats: bool = False
) -> list[Piece]:
    """Of each source, the table to take `name` from, for every model that has it."""
    chosen = []
    for table in dict.fromkeys(piece.table for piece in pieces):
        parts = [piece for piece in pieces if piece.table == table]
        best = _most_apt(parts, name, needed, repeats)
        chosen += [p for p in parts if (p.part, p.parameter) == (best.part, best.parameter)]
    # A fit's trials and the measures of the same people are the same trials twice.
    if {piece.part for piece in chosen} == {"trials", "measures"} and "table" not in needed:
        best = _most_apt(chosen, name, needed, repeats)
        people = set(best.frame["subject"])
        if all(people.issuperset(piece.frame["subject"].unique()) for piece in chosen):
            return [piece for piece in chosen if piece.part == best.part]
    return chosen


def _most_apt(pieces: list[Piece], name: str | None, needed: Sequence[str], repeats: bool) -> Piece:
    """The first, and so the coarsest, of the pieces that three preferences leave.

    In order: the estimates of a parameter called `name`; those with most of the `needed`
    columns; and, if the formula needs `repeats`, main tables with several rows per person.
    """
    pieces = [piece for piece in pieces if name and piece.find(name) == piece.parameter] or pieces
    held = [sum(piece.find(column) is not None for column in needed) for piece in pieces]
    pieces = [piece for piece, number in zip(pieces, held, strict=True) if number == max(held)]
    # A side table, such as a person's means by pattern, may have columns of the same names.
    main = [piece for piece in pieces if repeats and piece.part in ORDER]
    return next((piece for piece in main if not piece.frame["subject"].is_unique), pieces[0])


def _stack(pieces: Sequence[Piece], needed: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """The pieces one under another, with each row's `table`; and the keys that all have."""
    frames = []
    for piece in pieces:
        named = {name: piece.frame[column] for name in needed if (column := piece.find(name))}
        frames.append(piece.frame.assign(**named, table=piece.frame.get("table", piece.table)))
    frame = pd.concat(frames, ignore_index=True)
    frame[_PLACE] = frame.index
    for name in frame.select_dtypes("object", exclude="str"):
        convert = cells.as_text if name == "subject" else cells.natural
        frame[name] = convert(frame[name])
    if len(pieces) > 1 and "subject" in frame:
        # One table's sub-01 is another's 01.
        same = frame["subject"].groupby(key_text(frame["subject"], "subject"), dropna=False)
        frame["subject"] = same.transform("first")
    return frame, [key for key in pieces[0].keys if all(key in piece.keys for piece in pieces)]


def _account(gathered: Gathered, pieces: Sequence[Piece], opening: str, is_outcome: bool) -> None:
    """Say where a column came from. Estimates that were drawn together are no independent data."""
    gathered.notes += [
        f"{opening} {_names(pieces)}.",
        *(n for piece in pieces for n in piece.notes),
    ]
    gathered.warnings += [text for piece in pieces for text in piece.warnings]
    shrunken = [piece for piece in pieces if piece.shrunken is not None]
    apart = len({piece.table for piece in pieces}) > 1
    for piece in shrunken:
        if piece.shrunken or (apart and is_outcome):
            raise InputError(
                f"{piece.name} is from a hierarchical fit, which drew each estimate toward the "
                "mean of its group, level or table. A test on them would find differences too "
                "readily. Ask that fit itself, with --effect, or fit without --hierarchical."
            )
        gathered.warnings.append(
            f"{piece.name} is from a hierarchical fit, which drew estimates toward their mean. "
            "That can be undone only roughly; ask that fit itself, with --effect."
        )


def _index(frame: pd.DataFrame, keys: Sequence[str]) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([key_text(frame[key], key).fillna("") for key in keys])


def _look_up(
    gathered: Gathered, pieces: Sequence[Piece], name: str, where: Sequence[str]
) -> pd.DataFrame:
    """The value of `name` in `pieces`, and its place there, for each row of the main table."""
    main = gathered.frame
    other, other_keys = _stack(pieces, [name])
    if "subject" not in other or "subject" not in main:
        raise _no_ids(pieces[0] if "subject" not in other else Piece(main, [], main["table"][0]))
    keys = [
        key for key in dict.fromkeys(gathered.keys + other_keys) if key in main and key in other
    ]
    for origin in _ORIGINS:
        if origin in main and origin in other and set(main[origin]) & set(other[origin]):
            keys += [origin] * (other[origin].nunique() > 1)
    for text in where:
        # A filter on what only this table has, such as its models or levels, picks its rows.
        names = set(Expression(text).names)
        if names <= set(other) - set(keys) and (names == {"model"} or not names & set(main)):
            other = other[wanted] if (wanted := _holds(text, other)).any() else other

    def distinct() -> tuple[pd.DataFrame, pd.MultiIndex]:
        rows = other[other[name].notna()].drop_duplicates([*keys, name])
        return rows, _index(rows, keys)

    rows, theirs = distinct()
    if not theirs.is_unique:
        # Labels of the user's own, such as `day` or `item`, may tell the rows apart.
        shared = [key for key in public(main) if key in other and key not in (*keys, *_ORIGINS)]
        keys += [key for key in shared if other[key].dtype.kind != "f" and not pieces[0].part]
        rows, theirs = distinct()
    first = ~theirs.duplicated()
    if disagree(rows[name], rows[name][first].iloc[theirs[first].get_indexer(theirs)]).any():
        raise _several(name, rows[theirs.duplicated(keep=False)], keys, pieces)
    ours = _index(main, keys)
    positions = theirs[first].get_indexer(ours)
    _compare_people(gathered, other, pieces)
    if (positions < 0).all():
        raise InputError(
            f"No row of {_names(pieces)} has a value of {name} and the {listed(keys)} of a row "
            f"to analyse, such as {cells.listed(ours[0])}. Label them alike in both tables."
        )
    found = rows.loc[first, [name, _PLACE]].reset_index(drop=True)
    return found.reindex(positions).set_axis(main.index)


def _several(name: str, rows: pd.DataFrame, keys: list[str], pieces: Sequence[Piece]) -> InputError:
    twins = rows[_index(rows, keys) == _index(rows, keys)[0]]
    who = f"{name} has several values for {twins['subject'].iloc[0]!r}"
    for origin in _ORIGINS:
        if origin in twins and twins[origin].nunique() > 1:
            choices = [written(f"{identifier(label)}.{name}") for label in twins[origin].unique()]
            return InputError(f"{who}, one per {origin}. Write {' or '.join(choices)}.")
    finer = [key for key in pieces[0].keys if key not in keys and twins[key].nunique() > 1]
    choice = " and ".join(f"{written(key)} == {twins[key].tolist()[0]!r}" for key in finer)
    remedy = (
        f'Choose one with --where "{choice}"' if finer else "Give a table with one row for each"
    )
    return InputError(
        f"{who} in {_names(pieces)}{f' (by {listed(finer)})' * bool(finer)}, where the outcome "
        f"has one for each {listed(keys)}. {remedy}."
    )


def _compare_people(gathered: Gathered, other: pd.DataFrame, pieces: Sequence[Piece]) -> None:
    """Name those who are in one table only, and refuse ids that look like slips."""
    ours, theirs = (
        dict(zip(key_text(ids, "subject"), ids, strict=True))
        for ids in (rows["subject"].dropna().drop_duplicates() for rows in (gathered.frame, other))
    )
    absent = [label for key, label in ours.items() if key not in theirs]
    spare = [label for key, label in theirs.items() if key not in ours]
    said = [f"{_names(pieces)} has nothing for {cells.listed(absent, 20)}."] * bool(absent)
    said += [f"{cells.listed(spare, 20)}: in {_names(pieces)}, but with no outcome."] * bool(spare)
    if (hint := near_miss(absent, spare)) or len(absent) == len(ours):
        raise InputError(" ".join(said) + (hint or " Use the same ids in both."))
    gathered.warnings += said


def _refuse_mixture(
    frame: pd.DataFrame, main: Sequence[Piece], name: str, modelled: Sequence[str]
) -> None:
    """Different models' or parameters' values for the same person are not replicates."""
    estimates = name in ("estimate", "best", "sd", "lower", "upper")
    for origin, applies in (("model", main[0].model or estimates), ("parameter", estimates)):
        if applies and origin in frame and origin not in modelled and frame[origin].nunique() > 1:
            choice = frame[origin].iloc[0]
            also = f", or write {identifier(choice)}.{name}" * (not estimates)
            raise InputError(
                f"{name} is there for more than one {origin}: {listed(frame[origin].unique())}. "
                f"Choose one with --where \"{origin} == '{choice}'\"{also}."
            )


def _refuse_shared_ids(frame: pd.DataFrame, name: str, modelled: Sequence[str]) -> None:
    """An id in two files may be two people, unless some label tells its rows apart."""
    files = frame[FILE] if FILE in frame else frame["table"]
    files = files.astype("str").fillna(frame["table"].astype("str"))
    if "subject" not in frame or files.nunique() < 2:
        return
    labels = [key for key in modelled if key in frame and frame[key].dtype.kind != "f"]
    keys = [key for key in dict.fromkeys(["subject", "session", "block", *labels]) if key in frame]
    rows = frame.assign(**{FILE: files}).drop_duplicates([*keys, FILE])
    whose = _index(rows, keys)
    if not (again := whose.duplicated()).any():
        return
    twins = rows[whose.isin([whose[int(np.argmax(again))]])]
    tables = twins["table"].unique()
    where, remedy = twins[FILE].unique(), "Add a session column if these are one person's."
    if len(tables) > 1:
        where = tables
        remedy = (
            f"Choose one by writing {written(f'{identifier(str(tables[0]))}.{name}')}, or compare "
            "them by adding + table + (1 | subject) to the formula."
        )
    raise InputError(
        f"{name} of {twins['subject'].iloc[0]!r} is in {listed(where, 3)}. {remedy} If they are "
        "different people, give them different ids."
    )
