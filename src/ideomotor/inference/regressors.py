"""A formula's terms as columns of numbers, coded once for the whole study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from ideomotor.model import level_names
from ideomotor.tables import cells
from ideomotor.tables.formulas.design import Column, Design, design
from ideomotor.tables.formulas.parsing import Formula
from ideomotor.tables.formulas.variables import Variable


@dataclass(frozen=True)
class Score:
    """A numeric variable in the study. It is counted from its `origin`: its mean, or the lower of
    only two values. So in `group * age`, the effect of group is that at the average age.

    `shift` and `unit` take the numbers in a table to the variable's, as `scale` and `center` do.
    """

    origin: float
    sd: float
    low: float
    high: float
    two_valued: bool
    shift: float
    unit: float

    @classmethod
    def of(cls, values: pd.Series, typed: pd.Series) -> Self:
        """From the variable's `values`, and the numbers that they were worked out from."""
        two_valued, unit = values.nunique() == 2, typed.std() / values.std()
        origin = values.min() if two_valued else values.mean()
        shift = typed.mean() - unit * values.mean()
        return cls(origin, values.std(), values.min(), values.max(), two_valued, shift, unit)


@dataclass(frozen=True)
class Regressors:
    """The `columns` of a `design` that get a coefficient each, less their `means` in the study.

    Since they are centred, the intercept is the value on an average row. Where the factor `crossed`
    has an intercept for each level, `means` (levels, k) are those of the whole study put at each.
    `spellings` maps each factor's labels, as typed, to its levels.
    """

    variables: Mapping[str, Variable]
    scores: Mapping[str, Score]
    spellings: Mapping[str, Mapping[str, str]]
    design: Design
    columns: tuple[Column, ...]
    means: np.ndarray
    sds: np.ndarray
    crossed: str = ""

    @classmethod
    def code(
        cls,
        formula: Formula,
        study: pd.DataFrame,
        people: pd.Series,
        crossed: str = "",
    ) -> Self:
        """Code the fixed terms of `formula`, but for the intercept and the factor `crossed`.

        A missing value, a constant and a collinear term are each refused by name.
        """
        values = formula.values(study)
        design(formula.fixed, values, people)  # As typed, so that a refusal quotes the user.
        variables = {name: formula.variables[name] for name in values}
        scores, spellings = {}, {}
        for name, variable in variables.items():
            typed = variable.labels(study)
            if cells.is_numeric(values[name]):
                scores[name] = Score.of(values[name], cells.as_number(typed))
            else:
                spellings[name] = dict(zip(level_names(typed), values[name], strict=True))
        shifted = {name: values[name] - score.origin for name, score in scores.items()}
        coded = design(formula.fixed, values := values.assign(**shifted))
        kept = [term not in ((), (crossed,)) for term in coded.terms]
        columns = tuple(compress(coded.columns, kept))
        studies = [values.assign(**{crossed: level}) for level in coded.levels.get(crossed, ())]
        means = np.array([coded.rows(rows)[:, kept].mean(axis=0) for rows in studies or [values]])
        sds = coded.matrix[:, kept].std(axis=0)
        small = replace(coded, matrix=coded.matrix[:0].copy())  # It travels with every task.
        return cls(variables, scores, spellings, small, columns, means, sds, crossed)

    @property
    def names(self) -> list[str]:
        """Each column's name, as in `theta:site[west]`. A level is given if a term has several."""
        return [
            ":".join(
                f"{name}[{level}]" if level and self.design.terms.count(column.term) > 1 else name
                for name, level in column.parts.items()
            )
            for column in self.columns
        ]

    def values(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each variable on the rows of any table of this study: a score less its origin."""
        values = {}
        for name, variable in self.variables.items():
            typed = variable.labels(frame)
            if score := self.scores.get(name):
                values[name] = (cells.as_number(typed) - score.shift) / score.unit - score.origin
            else:
                values[name] = pd.Series(level_names(typed), frame.index).map(self.spellings[name])
        return pd.DataFrame(values, index=frame.index)

    def at(self, values: pd.DataFrame | Mapping[str, Sequence[Any]]) -> np.ndarray:
        """The columns, (rows, k), at these `values`; a variable left out is at its average."""
        kept = [column in self.columns for column in self.design.columns]
        means = self.means.mean(axis=0)
        if self.crossed in values:
            levels = pd.Index(self.design.levels[self.crossed])
            means = self.means[levels.get_indexer(values[self.crossed])]
        return self.design.rows(values)[:, kept] - means

    def rows(self, frame: pd.DataFrame) -> np.ndarray:
        """The columns on each row of `frame`. One with a value missing is an average row."""
        values = self.values(frame)
        complete = values.notna().all(axis=1).to_numpy()
        rows = np.zeros((len(frame), len(self.columns)))
        if complete.any():
            rows[complete] = self.at(values[complete])
        return rows
