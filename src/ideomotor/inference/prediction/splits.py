"""The parts of a person's trials in which a statistic is checked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ideomotor.inference.people import ordered_levels
from ideomotor.inference.request import MOST_LEVELS
from ideomotor.inference.space import Space
from ideomotor.model import Paradigm, included, level_names
from ideomotor.tables import cells, cut

_MOST_VALUES = 8
"""A column with more numbers than this is divided into quarters."""


@dataclass(frozen=True)
class Split:
    """A column's `levels`: its values, or the bands between `edges`, the same for everyone."""

    column: str
    levels: tuple[str, ...]
    edges: tuple[float, ...] = ()

    def parts(self, trials: pd.DataFrame) -> dict[str, np.ndarray]:
        """Which of `trials` are at each level, by words such as "condition easy"."""
        column = trials[self.column]
        names = level_names(cut(cells.as_number(column), *self.edges) if self.edges else column)
        return {f"{self.column} {level}": names == level for level in self.levels}


type Splits = Sequence[tuple[Split, ...]]
"""Each entry is one column, or two that are crossed."""


def study_splits(study: pd.DataFrame, spaces: Sequence[Space], named: Sequence[str]) -> Splits:
    """By `condition`, the columns `named` in a request or by a model, and the paradigm's own."""
    paradigm, counted = spaces[0].model.paradigm, included(study)
    varied = [varied.column for space in spaces for varied in space.varied.values()]

    def splits(columns: Sequence[str]) -> list[Split]:
        present = [column for column in dict.fromkeys(columns) if column in study]
        made = (_split(study[column][counted], column in varied) for column in present)
        return [split for split in made if 1 < len(split.levels) <= MOST_LEVELS]

    usual = _usual_columns(paradigm)
    asked = splits([c for c in ["condition", *named, *varied] if c not in usual])
    crossed = [(split, first) for first in splits(paradigm.splits[:1]) for split in asked]
    return [*((split,) for split in [*asked, *splits(usual)]), *crossed]


def _usual_columns(paradigm: Paradigm) -> Sequence[str]:
    """A paradigm that names no statistics is checked against each of its trials' other roles."""
    if paradigm.splits or type(paradigm).statistics is not Paradigm.statistics:
        return paradigm.splits
    roles = [role for role in paradigm.roles if not role.series and role.name != "trial"]
    return [role.name for role in roles if role.name not in paradigm.responses]


def _split(column: pd.Series, by_level: bool) -> Split:
    name = str(column.name)
    if by_level or column.nunique() <= _MOST_VALUES or not cells.is_numeric(column):
        return Split(name, ordered_levels(column.dropna()))
    numbers = cells.as_number(column)
    # As few digits as tell the edges apart, since they are read in labels.
    digits = 1 - int(np.floor(np.log10(numbers.std())))
    edges = tuple(np.unique(numbers.quantile([0.25, 0.5, 0.75]).round(digits)).tolist())
    return Split(name, tuple(cut(numbers[:1], *edges).cat.categories), edges)


def parts(splits: Splits, trials: pd.DataFrame) -> dict[str, np.ndarray]:
    """Which of `trials` belong to each level of each split."""
    by_split = {split: split.parts(trials) for entry in splits for split in entry}
    members = {}
    for first, *others in splits:
        for words, rows in by_split[first].items():
            if not others:
                members[words] = rows
            for other in others:
                members |= {f"{words}, {w}": rows & more for w, more in by_split[other].items()}
    return {words: rows for words, rows in members.items() if rows.any()}
