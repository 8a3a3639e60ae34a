"""`--participants` and `--effect`: from what is known of people to each parameter's predictors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.inference.people import Person
from ideomotor.inference.space import Space
from ideomotor.inference.specify import require_parameters
from ideomotor.model import Paradigm, included
from ideomotor.sections import listed
from ideomotor.tables import COMMON_ROLES, EXCLUDED, Data, Expression, Reading, Table, cells, public
from ideomotor.tables.formulas.design import Design, design
from ideomotor.tables.formulas.parsing import Formula, parse
from ideomotor.tables.formulas.variables import Variable
from ideomotor.tables.participants import Participants, read_participants

_FEW_COLUMNS = 20
"""Of a wider participants file, only the columns in use are joined to every trial."""


@dataclass(frozen=True)
class Effect:
    """A parameter's regression on `values`, which has a row per fit.

    `design` is made of those values less their `origins`: a score's mean, or the lower of two
    numbers. So in `group * age`, the effect of group is that at the average age.
    """

    formula: Formula
    values: pd.DataFrame
    origins: Mapping[str, float]
    design: Design


def parse_effects(texts: Sequence[str], spaces: Sequence[Space]) -> dict[str, Formula]:
    """Each formula, by its parameter."""
    formulas: dict[str, Formula] = {}
    for text in texts:
        formula = parse(text)
        name = formula.response
        require_parameters([space.model for space in spaces], [name])
        if name in formulas:
            raise InputError(f"Two effects are on {name}. Join their terms with +.")
        formulas[name] = formula
    return formulas


def read_joined(
    paradigm: Paradigm, data: Data, reading: Reading, source: Data | None, used: Sequence[str]
) -> tuple[Table, Participants | None]:
    """The checked table, with the participants' columns that are `used` among its own.

    A `where` that is about those columns alone leaves whole people, or sessions, out.
    """
    if source is None:
        return paradigm.read(data, reading), None
    known = read_participants(source, reading.columns.get("subject"))
    filters = {text: Expression(text) for text in reading.where}
    late = {
        text: each
        for text, each in filters.items()
        if set(each.names) & set(known.columns) and set(each.names) <= {"subject", *known.columns}
    }
    table = paradigm.read(data, replace(reading, where=[t for t in filters if t not in late]))
    wanted = {*used, *(name for each in late.values() for name in each.names)}
    # Joined under such a name, a column would be read by the model as part of the data.
    reserved = {role.name for role in paradigm.roles} - {r.name for r in COMMON_ROLES} | {EXCLUDED}
    if clash := wanted & reserved & set(known.columns):
        raise InputError(
            f"{known.name}: column {min(clash)!r} has a meaning of its own in {paradigm.name} "
            "data. Rename it."
        )
    spare = set(known.columns) - wanted
    spare &= spare if len(known.columns) > _FEW_COLUMNS else reserved | set(table.frame)
    known = replace(known, frame=known.frame.drop(columns=list(spare)))
    notes = [*table.notes, *known.notes, *known.check(table.frame)]
    frame = known.join(table.frame)
    for text, each in late.items():
        kept = each.holds(frame.__getitem__, frame.index)
        if not kept.any():
            raise InputError(f"--where {text!r} keeps nobody in {known.name}.")
        if not kept.all():
            dropped = frame["subject"][~kept].unique()
            notes.append(f"--where {text!r} dropped rows of {listed(dropped, 30)}.")
        frame = frame[kept].reset_index(drop=True)
    return Table(frame, table.columns, notes, table.inputs | known.inputs), known


def build_effects(
    formulas: Mapping[str, Formula],
    spaces: Sequence[Space],
    frame: pd.DataFrame,
    people: Sequence[Person],
    known: Participants | None,
) -> dict[str, Effect]:
    """Each parameter's effect."""
    effects = {}
    for name, formula in formulas.items():
        varied = [space.varied[name].column for space in spaces if name in space.varied]
        within = [*list(people[0].key)[1:], *varied[:1]]
        effects[name] = _effect(formula, within, frame, people, known)
    return effects


def level_order(column: str, levels: Sequence[str], formula: Formula | None) -> list[str]:
    """Levels with the reference first, chosen as for any factor of a formula."""
    named = formula.variables.values() if formula else ()
    reference = next((v.reference for v in named if v.columns == [column] and v.reference), None)
    factor = Variable(column, "level", "factor", reference)
    codes = factor.values(pd.DataFrame({"level": pd.Series(levels, dtype="str")})).cat.codes
    return [levels[at] for at in np.argsort(codes.to_numpy(), kind="stable")]


def _effect(
    formula: Formula,
    within: Sequence[str],
    frame: pd.DataFrame,
    people: Sequence[Person],
    known: Participants | None,
) -> Effect:
    """The design of the terms that differ between fits. Those `within` are always crossed."""
    inner = {name for name, v in formula.variables.items() if set(v.columns) & set(within)}
    for name in inner & set(formula.predictors):
        variable = formula.variables[name]
        if variable.function not in ("", "factor"):
            raise InputError(
                f"{name} cannot be an effect: {formula.response} has a value at each level of "
                f"{listed(within)}, and those are compared. Name the column itself."
            )
        if variable.reference is not None:
            variable.values(frame)
    for part in formula.random:
        if part.group != ("subject",) or any(set(term) - inner for term in part.terms):
            raise InputError(
                f"Cannot use the random term in {formula.text!r}: people differ in every "
                "parameter and --vary contrast already, and no other grouping is modelled."
            )
    stripped = (tuple(name for name in term if name not in inner) for term in formula.fixed)
    terms = tuple(sorted(dict.fromkeys([(), *stripped]), key=len))
    between = replace(formula, fixed=terms, random=())
    if taken := {"mean", "sd"} & set(between.predictors):
        raise InputError(f"population.csv has its own term {min(taken)!r}. Rename that column.")
    values = _values(between, _per_fit(between, frame, people), known)
    origins = {
        name: float(column.mean() if column.nunique() > 2 else column.min())
        for name, column in values.items()
        if cells.is_numeric(column)
    }
    keys = pd.DataFrame([person.key for person in people])
    design(terms, values, keys["subject"])  # As typed, so that a refusal quotes the user's values.
    shifted = values.assign(**{name: values[name] - at for name, at in origins.items()})
    whole = design(terms, shifted)
    by = list(keys.columns[1:])
    for level, rows in keys.groupby(by, sort=False) if by else ():
        where = ", ".join(f"{name} {value}" for name, value in zip(by, level, strict=True))
        try:
            if len(design(terms, values.loc[rows.index], rows["subject"]).names) < len(whole.names):
                raise InputError("a group has nobody in it. Leave the level out with --where.")
        except InputError as error:
            raise InputError(
                f"Effects are fitted at each --by level. At {where}, {error.message}"
            ) from None
    return Effect(formula, values, origins, whole)


def _per_fit(formula: Formula, frame: pd.DataFrame, people: Sequence[Person]) -> pd.DataFrame:
    """The one value that each fit has in each of the formula's columns."""
    scored, found = included(frame), {}
    owned = [person.rows[person.own] for person in people]
    owned = [rows[scored[rows]] if scored[rows].any() else rows for rows in owned]
    whose = np.repeat(range(len(people)), [len(rows) for rows in owned])
    for name in formula.columns:
        if name not in public(frame):
            error = unknown("column", name, public(frame).columns)
            raise InputError(f"{error.message} Columns about people go in --participants FILE.")
        groups = frame[name].take(np.concatenate(owned)).groupby(whose)
        if (mixed := groups.nunique() > 1).any():
            raise InputError(
                f"Column {name!r} differs between the trials of {people[mixed.argmax()].name}. "
                f"To compare its levels within people, add --vary {formula.response}={name}; if "
                "it changes between sessions, add --by session."
            )
        found[name] = groups.first()
    return pd.DataFrame(found, index=range(len(people)))


def _values(formula: Formula, table: pd.DataFrame, known: Participants | None) -> pd.DataFrame:
    try:
        return formula.values(table)
    except InputError:
        if known and set(formula.columns) <= set(known.columns):
            formula.values(known.frame)  # The same refusal, with its file and row.
        raise
