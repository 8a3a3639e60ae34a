"""What a kind of experiment gives, and what it is handed to measure and draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model.checks import Statistic
from ideomotor.options import Options
from ideomotor.sections import Section
from ideomotor.tables import Data, Reading, Role, Table, read_table

if TYPE_CHECKING:
    from ideomotor.model.model import Model

type Spread = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
"""Like `map`, but on the user's cores or cluster: for heavy work that is separate per item."""


REPLICATE = "_replicate"
"""The column that tells one simulation of a study from the next."""


@dataclass(frozen=True)
class Fitted:
    """A study after fitting, for a paradigm to draw.

    `observed` is the checked table. `predicted` maps each model's label to that table simulated
    again from each person's posterior, one or more times (column `_replicate`). `trials`,
    `estimates` and `fits` are the result's tables. `person` names the columns that tell one fit
    from another in all of them: `subject`, then any `--by` columns. `tables` are those that
    the models add.
    """

    observed: pd.DataFrame
    predicted: Mapping[str, pd.DataFrame]
    trials: pd.DataFrame
    estimates: pd.DataFrame
    fits: pd.DataFrame
    models: Mapping[str, Model]
    person: Sequence[str] = ("subject",)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Measured:
    """Model-free results: tables by file name (`measures`, `subjects`, ...) and their report."""

    tables: Mapping[str, pd.DataFrame]
    sections: Sequence[Section] = ()


class Paradigm(Options):
    """A kind of experiment: its columns, trial design, model-free measures and figures.

    Its fields are the options of `measure NAME:option=value`. It needs only `name` and `roles`.
    """

    name: ClassVar[str]
    summary: ClassVar[str] = ""
    roles: ClassVar[tuple[Role, ...]]
    trial_word: ClassVar[str] = "trial"
    """What a fit's report calls a row of `trials.csv`."""
    responses: ClassVar[tuple[str, ...]] = ()
    """The roles that its models explain, by which a fit therefore cannot be split."""
    splits: ClassVar[tuple[str, ...]] = ()
    """Columns at whose levels `statistics` are also checked, as they are at each condition's. The
    first is crossed with the conditions."""
    replicates: ClassVar[int] = 8
    """How many times each person is simulated for the checks."""

    def read(self, data: Data, instructions: Reading) -> Table:
        """Files or frames to a checked table, refusing what is implausible."""
        return read_table(data, self.roles, instructions)

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        """One person's trials without responses, as `read` would give them; None is the usual."""
        raise InputError(f"The {self.name} paradigm has no trial design to simulate.")

    def measure(self, table: Table, spread: Spread) -> Measured:
        """Model-free measures, per trial and per person."""
        raise InputError(f"The {self.name} paradigm has no model-free measures.")

    def statistics(self, table: pd.DataFrame) -> Sequence[Statistic]:
        """What a model must reproduce, from one person's rows or from a simulation of them.

        Give the same list every time. With none, the columns that are simulated are checked.
        """
        return ()

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        """Report sections that set the data beside each model's predictions."""
        return ()
