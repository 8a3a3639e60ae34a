"""The design matrix of a formula's terms, with treatment contrasts and lme4's column names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.tables import cells
from ideomotor.tables.formulas.parsing import INTERCEPT, Term, term_name

MOST_COLUMNS = 300


@dataclass(frozen=True)
class Column:
    """A product over the variables of `term`: of a number, or of whether a factor has a level.

    `parts` maps each variable that enters to its level, or to None if it is a number.
    """

    term: Term
    parts: Mapping[str, str | None]

    @property
    def name(self) -> str:
        """As lme4 names it: 'SexFemale:age'."""
        return ":".join(name + (level or "") for name, level in self.parts.items()) or INTERCEPT


@dataclass(frozen=True)
class Design:
    """`matrix` is (rows, columns). `levels` lists each factor's, with the reference first;
    `means` has each numeric variable's mean."""

    matrix: np.ndarray
    columns: tuple[Column, ...]
    levels: dict[str, list[str]]
    means: dict[str, float]

    @property
    def names(self) -> list[str]:
        """Each column's name."""
        return [column.name for column in self.columns]

    @property
    def terms(self) -> list[Term]:
        """Each column's term."""
        return [column.term for column in self.columns]

    @property
    def notes(self) -> list[str]:
        """A sentence on each factor's reference level."""
        return [
            f"The reference level of {name} is {levels[0]!r}."
            for name, levels in self.levels.items()
        ]

    def rows(self, values: pd.DataFrame | Mapping[str, Sequence[Any]]) -> np.ndarray:
        """The design's rows at new values of its variables, (new rows, columns).

        A number that is not given is held at its mean, and a factor that is not given is
        averaged over its levels with equal weights: the rows of estimated marginal means.
        """
        given = pd.DataFrame(values)
        for name in set(given) & set(self.levels):
            if strange := set(given[name].unique()) - set(self.levels[name]):
                raise unknown(f"level of {name}", str(strange.pop()), self.levels[name])
        return _matrix(self.columns, given, self.levels, self.means)


def design(terms: Sequence[Term], values: pd.DataFrame, people: pd.Series | None = None) -> Design:
    """The full-rank design of `terms` on `Formula.values`, which must have none missing.

    `people` says whose each row is, by index; a group of one person is then refused.
    """
    levels, means = {}, {}
    for name in dict.fromkeys(name for term in terms for name in term):
        column = values[name]
        if column.isna().any():
            whose = [] if people is None else people.loc[column.index[column.isna()]].unique()
            named = f" for {cells.listed(whose, 30)}" * bool(len(whose))
            raise InputError(f"{name} is missing{named}. Fill it in, or use --where.")
        if column.nunique() < 2:
            only = f"is {str(column.iloc[0])!r} throughout" if len(column) else "has no values"
            raise InputError(f"{name} {only}, so it can have no effect. Drop it from the formula.")
        if cells.is_numeric(column):
            means[name] = float(column.mean())
        else:
            levels[name] = list(column.cat.remove_unused_categories().cat.categories)
    columns = _columns(terms, levels)
    if people is not None:
        for name in values.columns.intersection([*levels, *means]):
            _refuse_group_of_one(name, values[name], people.loc[values.index])
    built = Design(_matrix(columns, values, levels, means), columns, levels, means)
    if len(set(built.names)) < len(columns):
        twice = next(name for name in built.names if built.names.count(name) > 1)
        raise InputError(f"Two effects would both be named {twice!r}. Rename a column or level.")
    _refuse_deficient(built, values)
    return built


def _columns(terms: Sequence[Term], levels: dict[str, list[str]]) -> tuple[Column, ...]:
    """Each term's columns, spanning just what the terms before it do not.

    A term with factors F spans a piece for each subset of F, coded without reference levels.
    Pieces S and S + f together are S times all levels of f, which reads better.
    """
    columns: list[Column] = []
    spanned: set[frozenset[str]] = set()
    for term in terms:
        factors = [name for name in term if name in levels]
        numbers = frozenset(term) - set(factors)
        pieces: list[dict[str, bool]] = []
        for size in range(len(factors) + 1):
            for subset in combinations(factors, size):
                if numbers.union(subset) not in spanned:
                    spanned.add(numbers.union(subset))
                    pieces.append(dict.fromkeys(subset, False))
        for name in factors:
            for piece in list(pieces):
                if name not in piece and (longer := piece | {name: False}) in pieces:
                    pieces[pieces.index(longer)][name] = True
                    pieces.remove(piece)
        for piece in pieces:
            # The first variable's levels change fastest, as in R.
            names = [name for name in term if name in piece or name in numbers]
            choices: list[Sequence[str | None]] = [
                levels[name][0 if piece[name] else 1 :] if name in piece else [None]
                for name in reversed(names)
            ]
            if len(columns) + prod(map(len, choices)) > MOST_COLUMNS:
                raise InputError(
                    f"With {term_name(term)} the design has more than {MOST_COLUMNS} columns. A "
                    "label with many levels belongs in a random term, as in (1 | item)."
                )
            columns += [
                Column(term, dict(zip(names, reversed(chosen), strict=True)))
                for chosen in product(*choices)
            ]
    return tuple(columns)


def _matrix(
    columns: Sequence[Column],
    values: pd.DataFrame,
    levels: dict[str, list[str]],
    means: dict[str, float],
) -> np.ndarray:
    matrix = np.ones((len(values) if values.shape[1] else max(len(values), 1), len(columns)))
    for at, column in enumerate(columns):
        for name, level in column.parts.items():
            if name not in values:
                matrix[:, at] *= means[name] if level is None else 1 / len(levels[name])
            else:
                factor = values[name] if level is None else values[name] == level
                matrix[:, at] *= factor.to_numpy(float)
    return matrix


def _refuse_group_of_one(name: str, column: pd.Series, people: pd.Series) -> None:
    if cells.is_numeric(column) and column.nunique() > 2:
        return
    pairs = pd.DataFrame({"level": column, "person": people}).drop_duplicates()
    if pairs["person"].duplicated().any():
        return
    if pairs["level"].is_unique and len(pairs) > 2:
        instead = " People belong in a random term, as in (1 | subject)."
        raise InputError(
            f"Each level of {name} is one person, so drop it from the formula."
            + instead * (len(pairs) < len(column))
        )
    if len(alone := pairs[~pairs["level"].duplicated(keep=False)]):
        level, person = alone.iloc[0]
        raise InputError(
            f"{name} has a group of one: {str(level)!r} holds only {person!r}, so that group "
            "cannot be told from that person. Mend the label, merge the group with another, or "
            "leave the person out with --where."
        )


def _refuse_deficient(built: Design, values: pd.DataFrame) -> None:
    """Name the first column that the ones before it already span."""
    rows, count = built.matrix.shape
    if rows < count:
        raise InputError(
            f"The design is rank-deficient: it has {count} columns but only {rows} rows. "
            "Use fewer terms."
        )
    if not count:
        return
    norms = np.linalg.norm(built.matrix, axis=0)
    triangle = np.asarray(np.linalg.qr(built.matrix / np.where(norms > 0, norms, 1), mode="r"))
    if not (spanned := np.abs(np.diag(triangle)) < 1e-9).any():
        return
    at = int(np.argmax(spanned))
    term = built.terms[at]
    factors = [name for name in term if name in built.levels]
    seen = set(values[factors].drop_duplicates().itertuples(index=False, name=None))
    for cell in product(*(built.levels[name] for name in factors)) if factors else ():
        if cell not in seen:
            empty = " and ".join(f"{a} = {b!r}" for a, b in zip(factors, cell, strict=True))
            raise InputError(
                f"The design is rank-deficient: no row has {empty}, so {term_name(term)} cannot "
                "be estimated. Drop that term, or merge levels."
            )
    weights = np.linalg.solve(triangle[:at, :at], triangle[:at, at])
    others = [built.names[each] for each in np.flatnonzero(np.abs(weights) > 1e-6)]
    why = f"follows from {cells.listed(others)}" if others else "is zero throughout"
    raise InputError(
        f"The design is rank-deficient: {built.names[at]!r} {why}, so their effects cannot be "
        f"told apart. Drop {term_name(term)} or one of those from the formula."
    )
