"""What the paradigms and models of whole trials of continuous movement share."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Fitted, Model, Paradigm, included
from ideomotor.sections import Panels
from ideomotor.tables import TRIAL, Data, Reading, Table, frames

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCHULTHEIS = (
    "Schultheis, M., Straub, D., & Rothkopf, C. A. (2021). Inverse optimal control adapted to the "
    "noise characteristics of the human sensorimotor system. Advances in Neural Information "
    "Processing Systems, 34."
)
CHANDLER = (
    "Chandler, R. E., & Bate, S. (2007). Inference for clustered data using the independence "
    "loglikelihood. Biometrika, 94, 167–183."
)
INFERENCE = (
    "The person's belief was integrated out of the likelihood (Schultheis et al., 2021), and "
    "posteriors were widened to the sandwich covariance over trials (Chandler & Bate, 2007)."
)
CELL = ("subject", "condition")
"""The columns that tell the rows of `subjects.csv` apart."""

type Tables = Mapping[str | None, pd.DataFrame]
"""The data under None, and each model's predictions under its label."""


class SeriesParadigm(Paradigm):
    """An experiment whose trials are sampled frame by frame."""

    replicates = 4

    def read(self, data: Data, instructions: Reading) -> Table:
        table = super().read(data, instructions)
        series = [role.name for role in self.roles if role.series and role.name != "time"]
        frames.check_timing(table, series)
        self.check(table, instructions)
        return table

    def check(self, table: Table, instructions: Reading) -> None:
        """Refuse what is implausible in a table whose clocks make sense."""


class SeriesModel(Model):
    """What models of whole trials of continuous movement have in common."""

    robust = True
    effective_draws = 750
    references: ClassVar[Sequence[str]] = (SCHULTHEIS, CHANDLER)


def transitions(seen: np.ndarray) -> np.ndarray:
    """Whether both ends of each step between frames were `seen`: (trials, frames − 1)."""
    return seen[:, 1:] & seen[:, :-1]


def by_subject(table: Table) -> list[pd.DataFrame]:
    """Each person's rows, in the study's order."""
    return [rows for _, rows in table.frame.groupby("subject", sort=False)]


def plot_name(*words: object) -> str:
    """A figure's name from its labels: "Errors (%)" gives "errors"."""
    text = re.sub(r"\(.*?\)", "", " ".join(map(str, words)))
    return "-".join(re.findall(r"[^\W_]+", text.lower()))


def time_course(table: pd.DataFrame, name: str, bins: int = 100) -> pd.DataFrame:
    """Each person's mean of a column (columns) by time since the trial began (rows)."""
    kept = table[["subject", "time", name, TRIAL]][included(table)]
    time = kept["time"] - kept.groupby(["subject", TRIAL])["time"].transform("first")
    width = max(time.quantile(0.999) / bins, 1e-9)
    slot = np.floor(time / width).clip(upper=bins - 1)
    means = kept[name].groupby([slot, kept["subject"]]).mean().unstack()
    return means.set_axis(time.groupby(slot).mean().loc[means.index])


def paired(fitted: Fitted) -> tuple[Tables, str]:
    """The tables of the people whom all models predict, and a sentence if that is not everyone."""
    tables: Tables = {None: fitted.observed, **fitted.predicted}
    common = list(set.intersection(*({*table["subject"].unique()} for table in tables.values())))
    everyone = fitted.observed["subject"].nunique()
    if len(common) in (0, everyone):
        return tables if common else {None: fitted.observed}, ""
    some = {label: table[table["subject"].isin(common)] for label, table in tables.items()}
    return some, f" These are {len(common):,} of the {everyone:,} people."


def courses(fitted: Fitted, labels: Mapping[str, str]) -> Panels:
    """The mean over time of each column that has a label, in the data and under each model."""
    (tables, some), colours = paired(fitted), plotting.colours(fitted.models)

    def draw(name: str, axes: Axes) -> None:
        for model, table in tables.items():
            mean = time_course(table, name).mean(axis=1)
            if model is None:
                plotting.observed(axes, mean.index, mean, markersize=2)
            else:
                axes.plot(mean.index, mean, color=colours[model])
        axes.set(xlabel="Time (s)", ylabel=labels[name])

    plots = [
        plotting.panel(partial(draw, name), label, name=plot_name(name, "over time"))
        for name, label in labels.items()
    ]
    caption = (
        "Means over trials, then over people. Points are the data, and lines are each model run "
        f"again from each person's posterior.{some}"
    )
    return Panels(plots, caption, colours)


def summarise(
    trials: pd.DataFrame,
    names: Sequence[str],
    by: Sequence[str] = CELL,
    with_sd: Sequence[str] = (),
) -> pd.DataFrame:
    """Each measure's mean over the trials that count, `by` those columns that the trials have.

    People stay in their order, and each one's conditions are sorted.
    """
    counts, keys = included(trials), list(trials.filter(by))
    table = trials[list(names)].where(pd.Series(counts, trials.index), axis=0)
    groups = [pd.factorize(trials["subject"])[0], *(trials[name] for name in keys)]
    cells = table.assign(n_trials=counts, n_excluded=~counts).groupby(groups, dropna=False)
    parts = [cells[["n_trials", "n_excluded"]].sum(), cells[list(names)].mean()]
    parts += [cells[name].std().rename(f"{name}_sd") for name in with_sd]
    return pd.concat(parts, axis=1).reset_index(keys).reset_index(drop=True)
