"""A parameter's formulas, divided into the terms that change within a fit and those that do not.

The first become slopes, which each person has. The second explain how people differ.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.inference.people import Person
from ideomotor.inference.regressors import Regressors
from ideomotor.model import included
from ideomotor.sections import listed
from ideomotor.tables import FILE, ROW, public
from ideomotor.tables.formulas.design import design
from ideomotor.tables.formulas.parsing import Formula, Term, parse
from ideomotor.tables.formulas.variables import Variable
from ideomotor.tables.participants import Participants


@dataclass(frozen=True)
class Effect:
    """A parameter's regression on what differs between fits. `table` has a row per fit.

    Its terms beyond those `asked` for are there so that they cannot leak into another parameter.
    """

    formula: Formula
    regressors: Regressors
    table: pd.DataFrame
    asked: Collection[Term]

    def values(self) -> pd.DataFrame:
        """Each fit's value of each predictor, in its own units."""
        values, scores = self.regressors.values(self.table), self.regressors.scores
        return values.assign(**{name: values[name] + s.origin for name, s in scores.items()})


def slopes_within(
    vary: Formula | None,
    effect: Formula | None,
    by_level: str | None,
    study: pd.DataFrame,
    people: Sequence[Person],
) -> Regressors | None:
    """All of `vary`, and what in `effect` changes within a fit, beside any column of levels."""
    terms: list[Term] = []
    variables: dict[str, Variable] = {}
    for formula in filter(None, (effect, vary)):
        _refuse_other_forms(formula, between=formula is effect)
        trials = _scored(study, people, formula.columns)
        changing = _changing(formula, trials, people, by_level)
        if formula is vary and (constant := [n for n in formula.predictors if n not in changing]):
            raise InputError(
                f"{constant[0]} is constant within each person's trials, so it can have no slope "
                f'there. To compare people, write --effect "{formula.text}".'
            )
        variables |= {name: formula.variables[name] for name in changing}
        terms += _only(formula.fixed, changing)
    plain = {name: v for name, v in variables.items() if v.function in ("", "factor")}
    levels = {name for name, variable in plain.items() if variable.columns == [by_level]}
    if (written := vary or effect) is None or not variables.keys() - levels:
        return None
    crossed = ""
    if by_level:
        # The levels have their own values, so a slope must add something to those.
        crossed = min(levels, default=by_level)
        factor = parse(f"_ ~ factor(`{by_level}`)")
        variables[crossed] = replace(factor.variables[factor.predictors[0]], name=crossed)
    fixed = _only([(), (crossed,), *terms], variables)
    within = replace(written, fixed=fixed, random=(), variables=variables)
    if taken := {"mean", "sd"} & variables.keys():
        raise InputError(f"population.csv has its own term {min(taken)!r}. Rename that column.")
    trials = _scored(study, people, within.columns)
    regressors = Regressors.code(within, trials, trials["subject"], crossed)
    _refuse_unidentified(within, trials, people, lenient=effect is not None)
    return regressors


def effects_between(
    formulas: Mapping[str, Formula],
    levels: Mapping[str, Sequence[str]],
    study: pd.DataFrame,
    people: Sequence[Person],
    known: Participants | None,
) -> dict[str, Effect]:
    """The effect of each parameter in `levels`, which names the columns that divide it into cells.

    A predictor named for one parameter is allowed for in all: parameters trade off within a fit,
    so a difference that one of them is denied would turn up in another.
    """
    between = {n: _between(f, levels[n], study, people) for n, f in formulas.items()}
    effects = {}
    for name in dict.fromkeys([*between, *levels]) if between else ():
        asked = between.get(name, parse("_ ~ 1"))
        whole = replace(asked, response=name)
        for other in between.values():
            taken = {*whole.columns, *levels[name]}
            new = {n: v for n, v in other.variables.items() if not taken & set(v.columns)}
            terms = [term for term in other.fixed if set(term) <= new.keys()]
            variables = {n: new[n] for term in terms for n in term} | whole.variables
            whole = replace(
                whole, fixed=_only([*whole.fixed, *terms], variables), variables=variables
            )
        effects[name] = Effect(whole, *_coded(whole, study, people, known), asked.fixed)
    return effects


def _between(
    formula: Formula, levels: Sequence[str], study: pd.DataFrame, people: Sequence[Person]
) -> Formula:
    """The terms that differ between fits. Slopes, and the columns of `levels`, are crossed with
    all of these whether or not the formula says so."""
    trials = _scored(study, people, formula.columns)
    crossed = {name for name, v in formula.variables.items() if set(v.columns) & set(levels)}
    for name in crossed & set(formula.predictors):
        variable = formula.variables[name]
        if variable.function not in ("", "factor"):
            raise InputError(
                f"{name} cannot be an effect: {formula.response} has a value at each level of "
                f"{listed(levels)}, and those are compared. Name the column itself."
            )
        if variable.reference is not None:
            variable.values(study)
    inner = crossed | set(_changing(formula, trials, people, *levels))
    for part in formula.random:
        if any(set(term) - inner for term in part.terms):
            raise _random_term(formula)
    fixed = _only([(), *formula.fixed], formula.variables.keys() - inner)
    between = replace(formula, fixed=fixed, random=())
    if taken := {"mean", "sd"} & set(between.predictors):
        raise InputError(f"population.csv has its own term {min(taken)!r}. Rename that column.")
    return between


def _coded(
    between: Formula, study: pd.DataFrame, people: Sequence[Person], known: Participants | None
) -> tuple[Regressors, pd.DataFrame]:
    """The formula's regressors, and its columns with a row per fit."""
    trials = _scored(study, people, between.columns)
    table = trials[between.columns].groupby(trials["_fit"]).first().reindex(range(len(people)))
    keys = pd.DataFrame([person.key for person in people])
    try:
        regressors = Regressors.code(between, table, keys["subject"])
    except InputError:
        if known and set(between.columns) <= set(known.columns):
            between.values(known.frame)  # The same refusal, with its file and row.
        raise
    values, by = between.values(table), list(keys.columns[1:])
    for level, rows in keys.groupby(by, sort=False) if by else ():
        where = ", ".join(f"{name} {value}" for name, value in zip(by, level, strict=True))
        try:
            at_level = design(between.fixed, values.loc[rows.index], rows["subject"])
            if len(at_level.columns) < len(regressors.design.columns):
                raise InputError("a group has nobody in it. Leave the level out with --where.")
        except InputError as error:
            raise InputError(
                f"Effects are fitted at each --by level. At {where}, {error.message}"
            ) from None
    return regressors, table


def _only(terms: Iterable[Term], names: Collection[str]) -> tuple[Term, ...]:
    """The distinct terms that are left of each once other variables are struck out."""
    struck = (tuple(name for name in term if name in names) for term in terms)
    return tuple(sorted({frozenset(term): term for term in struck}.values(), key=len))


def _scored(study: pd.DataFrame, people: Sequence[Person], columns: Sequence[str]) -> pd.DataFrame:
    """These `columns` on the rows that each fit scores, and in `_fit` whose those are."""
    for name in columns:
        if name not in public(study):
            error = unknown("column", name, public(study).columns)
            raise InputError(f"{error.message} Columns about people go in --participants FILE.")
    scored = included(study)
    owned = [person.rows[person.own] for person in people]
    owned = [rows[scored[rows]] if scored[rows].any() else rows for rows in owned]
    wanted = study.columns.intersection([*columns, "subject", FILE, ROW])
    trials = study[wanted].take(np.concatenate(owned)).reset_index(drop=True)
    return trials.assign(_fit=np.repeat(range(len(people)), [len(rows) for rows in owned]))


def _changing(
    formula: Formula, trials: pd.DataFrame, people: Sequence[Person], *levels: str | None
) -> list[str]:
    """The formula's variables that take several values within a fit."""
    changing = []
    for name in formula.predictors:
        variable = formula.variables[name]
        changes = variable.labels(trials).groupby(trials["_fit"]).nunique() > 1
        # A slip in one person's label must not turn a group into a condition.
        if 0 < changes.mean() < 0.5 and not set(variable.columns) & set(levels):
            raise InputError(
                f"{name} differs between the trials of {people[changes.argmax()].name}, but is "
                "constant for most people. Mend it there, or leave those people out with --where."
            )
        changing += [name] * bool(changes.any())
    return changing


def _random_term(formula: Formula) -> InputError:
    return InputError(
        f"Cannot use the random term in {formula.text!r}: people differ in every parameter, slope "
        "and --vary contrast already, and no other grouping is modelled."
    )


def _refuse_other_forms(formula: Formula, between: bool) -> None:
    if any(part.group != ("subject",) for part in formula.random):
        raise _random_term(formula)
    if () not in formula.fixed and not between:
        raise InputError(
            f"Keep the intercept in {formula.text!r}: it is the value of {formula.response} on an "
            "average trial. For a value per level, write --vary PARAMETER=COLUMN."
        )


def _refuse_unidentified(
    formula: Formula, trials: pd.DataFrame, people: Sequence[Person], lenient: bool
) -> None:
    """Each person's own trials must tell the slopes apart. In a population, where the others
    speak for them, it is enough that someone's do."""
    values = formula.values(trials)
    whole, first = len(design(formula.fixed, values).columns), None
    for index, rows in values.groupby(trials["_fit"]):
        try:
            if len(design(formula.fixed, rows).columns) < whole:
                raise InputError("a level is missing. Leave them out with --where.")
        except InputError as error:
            name = people[index].name
            first = first or f"For {formula.response} in person {name}, {error.message}"
            if not lenient:
                raise InputError(f"{first} With --effect, a person may lack a term.") from None
        else:
            if lenient:
                return
    if first:
        raise InputError(first)
