"""A formula and a table as a mixed model, checked and ready to fit."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from ideomotor.errors import InputError
from ideomotor.stats.mixed.effects import Effects, Grouping, MixedFit
from ideomotor.stats.mixed.linear import Linear
from ideomotor.stats.mixed.logistic import Logistic
from ideomotor.tables import cells
from ideomotor.tables.formulas.design import Design, design
from ideomotor.tables.formulas.parsing import INTERCEPT, Formula, Random, Term, term_name
from ideomotor.tables.formulas.variables import Variable, written

MOST_CROSSED = 3_000
"""Random effects beyond the largest grouping's. Time grows with the cube of their number."""
MOST_VARYING = 16
"""Coefficients that vary in one grouping."""
_TRAITS = [["group"], ["grp"], ["diagnosis"], ["dx"]]


class MixedModel:
    """The model of `formula` on the complete rows of `frame`.

    `people` says whose each row is, if that is known. `values` has the rows used, with a column
    per variable. `event` is the outcome whose chance a logistic model gives, and None in a
    linear one. An `outcome` that is given takes the place of the formula's own.
    """

    def __init__(
        self,
        formula: Formula,
        frame: pd.DataFrame,
        people: pd.Series | None = None,
        outcome: pd.Series | None = None,
    ) -> None:
        self.formula = formula
        values = formula.values(frame)
        if outcome is None:
            outcome = formula.variables[formula.response].values(frame)
        values.insert(0, formula.response, outcome)
        labels = {name: formula.variables[name].labels(frame) for name in formula.groupings}
        everything = values.assign(**{n: label for n, label in labels.items() if n not in values})
        self.missing = everything.isna()
        self.values = everything[~self.missing.any(axis=1)]
        if self.values.empty:
            raise InputError(
                f"No row has all of {cells.listed(list(everything))}; "
                f"{self.missing.sum().idxmax()!r} is missing most often. Check the tables."
            )
        self.people = None if people is None else people.loc[self.values.index]
        self.outcome, self.event = _outcome(
            self.values[formula.response], formula.variables[formula.response]
        )
        self.design = design(formula.fixed, self.values, self.people)
        if not self.design.columns:
            raise InputError("The formula has no fixed term. Keep at least the intercept, 1.")
        parts: dict[Term, list[Random]] = {}
        for part in formula.random:
            parts.setdefault(part.group, []).append(part)
        groupings = [self._grouping(group, terms) for group, terms in parts.items()]
        _check_together(groupings)
        self.effects = Effects(groupings, len(self.outcome))

    @cached_property
    def best(self) -> MixedFit:
        """The maximum-likelihood fit."""
        if self.event is None:
            return Linear(self.outcome, self.design.matrix, self.effects).fit()
        return Logistic(self.outcome, self.design.matrix, self.effects, self.design.names).fit()

    @cached_property
    def persons(self) -> np.ndarray | None:
        """Each row's person, from 0. In (1 | group:subject), each group has ids of its own."""
        if self.people is None:
            return None
        traits = [self.values[name] for name in self.formula.groupings if self.is_trait(name)]
        whose = self.people.groupby([self.people, *traits], dropna=False, observed=True)
        return whose.ngroup().to_numpy()

    def is_trait(self, name: str) -> bool:
        """Whether a variable is named as groups of people are, which no one moves between."""
        return list(map(cells.simplified, self.formula.variables[name].columns)) in _TRAITS

    @property
    def explained(self) -> str:
        """What the model predicts, in words."""
        response = self.formula.response
        return response if self.event is None else f"the chance that {response} is {self.event}"

    def refit(self, fixed: Design) -> MixedFit:
        """The maximum-likelihood fit with other fixed effects, for its likelihood."""
        if self.event is None:
            return Linear(self.outcome, fixed.matrix, self.effects).fit([self.best.point])
        model = Logistic(self.outcome, fixed.matrix, self.effects, fixed.names)
        return model.fit([self.best.point], errors=False)

    def _grouping(self, group: Term, parts: Sequence[Random]) -> Grouping:
        name, response = term_name(group), self.formula.response
        codes = self.values.groupby(list(group), observed=True).ngroup().to_numpy()
        designs = [design(part.terms, self.values) for part in parts]
        names = [name for part in designs for name in part.names]
        matrix = np.hstack([part.matrix for part in designs])
        pairs = zip(designs, parts, strict=True)
        blocks = [np.eye(len(coded.names)) + part.correlated for coded, part in pairs]
        built = Grouping(name, names, codes, matrix, block_diag(*blocks) > 0)
        if built.levels < 2:
            raise InputError(
                f"{name} has only one level, so nothing can vary by it. Drop its term."
            )
        if len(names) > MOST_VARYING:
            raise InputError(
                f"{len(names)} coefficients vary by {name}, and the limit is {MOST_VARYING}. For "
                f"a factor with many levels write (1 | {name}) + (1 | {name}:FACTOR)."
            )
        if len(parts) > 1 and np.linalg.matrix_rank(matrix / np.abs(matrix).max(0)) < len(names):
            raise InputError(
                f"The random terms of {name} overlap ({cells.listed(names)}). Each has an "
                f"intercept unless it starts with 0, as in (1 | {name}) + (0 + x | {name})."
            )
        if built.levels == len(codes):
            raise InputError(
                f"Each level of {name} has one row, so its variance cannot be told from the "
                "residual's. Drop its random term from the formula."
            )
        if INTERCEPT in names and _spans(self.design.matrix, codes):
            raise InputError(
                f"{name} is both a fixed and a random term, so its variance cannot be told from "
                "its effect. Keep one; people, in groups or not, need only (1 | subject)."
            )
        if not varies_within(self.outcome, codes).any():
            raise InputError(
                f"{response} never varies within a level of {name}. Give one row per {name}, and "
                "drop its random term."
            )
        flat = ~varies_within(matrix, codes).any(axis=0)
        if (tied := np.triu(built.together, 1) & np.outer(flat, flat)).any():
            raise InputError(
                f"{names[np.argwhere(tied)[0, 1]]!r} never varies within a level of {name}, so "
                f"it can have no slope by {name}. Take it out of the random term."
            )
        if self.event is None and built.size >= len(codes):
            raise InputError(
                f"The {built.size:,} random effects of {name} would fit the {len(codes):,} rows "
                f"exactly. Use fewer slopes, as in (1 | {name})."
            )
        return built


def varies_within(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whether each row of `values` differs from another row of the same level."""
    witness = np.zeros(codes.max() + 1, dtype=int)
    witness[codes] = np.arange(len(codes))
    return values != values[witness[codes]]


def _spans(fixed: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the fixed effects already give each level a mean of its own."""
    if codes.max() >= fixed.shape[1]:
        return False
    basis, levels = np.linalg.qr(fixed)[0], np.eye(codes.max() + 1)[codes]
    return np.allclose(basis @ (basis.T @ levels), levels, atol=1e-6)


def _check_together(groupings: Sequence[Grouping]) -> None:
    ranked = sorted(groupings, key=lambda grouping: -grouping.size)
    if (crossed := sum(grouping.size for grouping in ranked[1:])) > MOST_CROSSED:
        raise InputError(
            f"Beside those of {ranked[0].name}, the formula has {crossed:,} random effects, and "
            f"the limit is {MOST_CROSSED:,}. Drop a slope or a grouping."
        )
    for at, first in enumerate(ranked):
        for second in ranked[:at]:
            alike = first.levels == second.levels and set(first.names) & set(second.names)
            if alike and not varies_within(first.codes, second.codes).any():
                raise InputError(
                    f"{second.name} and {first.name} divide the rows in the same way, so their "
                    "variances cannot be told apart. Keep one."
                )


def _are_codes(values: pd.Series) -> bool:
    """Whether two distinct values stand for two outcomes, and are not two people's measures."""
    if not cells.is_numeric(values) or values.isin((0, 1)).all():
        return True
    return len(values) > 3 and (values % 0.5 == 0).all()


def _outcome(values: pd.Series, variable: Variable) -> tuple[np.ndarray, str | None]:
    """The outcome as numbers, and the value that counts as 1 if it has two codes."""
    name, distinct = variable.name, values.drop_duplicates().sort_values()
    term = f"({variable.expression})" if variable.function else written(name)
    if len(distinct) < 2:
        raise InputError(f"{name} is {str(distinct.iloc[0])!r} throughout: nothing to explain.")
    if len(distinct) == 2 and _are_codes(values):
        flags = cells.as_flag(distinct.astype("str"))
        event = distinct[flags == 1].iloc[0] if set(flags) == {0, 1} else distinct.iloc[1]
        return (values == event).to_numpy(float), cells.as_text(pd.Series([event])).iloc[0]
    if not cells.is_numeric(values):
        raise InputError(
            f"The outcome {name} holds text ({cells.listed(distinct)}). It must be a number or "
            f"have two values, as I({term} == {str(distinct.iloc[0])!r}) has."
        )
    if values.isin((0, 1)).mean() > 0.9 and len(distinct) <= 4 and (values % 1 == 0).all():
        others = cells.listed([f"{value:g}" for value in distinct if value not in (0, 1)])
        raise InputError(
            f"The outcome {name} is 0 or 1 but for a few rows that hold {others}. Leave those "
            f'out with --where "{term} in [0, 1]", or recode them with --derive.'
        )
    return values.to_numpy(float), None
