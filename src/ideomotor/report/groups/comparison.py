"""What the report of `groups` is written from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Comparison:
    """A fitted formula.

    `values` has a column per variable; `people`, `outcome` and `fitted` go with its rows. `event`
    is the value whose chance a logistic model gives. `references` has a sentence on each factor's
    reference level. `terms` are in the order of the `tests` table, and `means` maps some of them
    to a grid of values and the marginal means on it.
    """

    formula: str
    response: str
    event: str | None
    values: pd.DataFrame
    people: pd.Series | None
    outcome: np.ndarray
    fitted: np.ndarray
    levels: Mapping[str, list[str]]
    references: Sequence[str]
    terms: Sequence[tuple[str, ...]]
    means: Mapping[tuple[str, ...], tuple[pd.DataFrame, pd.DataFrame]]
    tables: Mapping[str, pd.DataFrame]

    @property
    def explained(self) -> str:
        """What the model predicts, in words."""
        if self.event is None:
            return self.response
        return f"the chance that {self.response} is {self.event}"
