"""What the paradigms and models of whole trials of continuous movement share."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Fitted, Model, included
from ideomotor.sections import Panels
from ideomotor.tables import TRIAL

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
PREDICTED_ROWS = 600_000
"""More simulated samples than this would cost memory, and not change a figure."""


class SeriesModel(Model):
    """What models of whole trials of continuous movement have in common."""

    robust = True
    independent = True
    effective_draws = 750
    references: ClassVar[Sequence[str]] = (SCHULTHEIS, CHANDLER)


def time_course(table: pd.DataFrame, name: str, bins: int = 100) -> pd.DataFrame:
    """Each person's mean of a column (columns) by time since the trial began (rows)."""
    kept = table[["subject", "time", name, TRIAL]][included(table)]
    time = kept["time"] - kept.groupby(["subject", TRIAL])["time"].transform("first")
    width = max(time.quantile(0.999) / bins, 1e-9)
    slot = np.floor(time / width).clip(upper=bins - 1)
    means = kept[name].groupby([slot, kept["subject"]]).mean().unstack()
    return means.set_axis(time.groupby(slot).mean().loc[means.index])


def paired(fitted: Fitted) -> tuple[dict[Any, pd.DataFrame], str]:
    """The data (under None) and each model's predictions, of the people whom all models predict;
    and a sentence if that is not everyone.
    """
    tables: dict[Any, pd.DataFrame] = {None: fitted.observed, **fitted.predicted}
    common = list(set.intersection(*({*each["subject"].unique()} for each in tables.values())))
    everyone = fitted.observed["subject"].nunique()
    if len(common) in (0, everyone):
        return tables if common else {None: fitted.observed}, ""
    some = {label: table[table["subject"].isin(common)] for label, table in tables.items()}
    return some, f" These are {len(common):,} of the {everyone:,} people."


def _draw_courses(
    tables: Mapping[Any, pd.DataFrame],
    colours: Mapping[str, str],
    name: str,
    label: str,
    axes: Axes,
) -> None:
    for model, table in tables.items():
        mean = time_course(table, name).mean(axis=1)
        if model is None:
            plotting.observed(axes, mean.index, mean, markersize=2)
        else:
            axes.plot(mean.index, mean, color=colours[model])
    axes.set(xlabel="Time (s)", ylabel=label)


def courses(fitted: Fitted, labels: Mapping[str, str]) -> Panels:
    """The mean over time of each column that has a label, in the data and under each model."""
    (tables, some), colours = paired(fitted), plotting.colours(fitted.models)
    return Panels(
        [
            plotting.panel(partial(_draw_courses, tables, colours, name, label), label)
            for name, label in labels.items()
        ],
        "Means over trials, then over people. Points are the data, and lines are each model run "
        f"again at each person's best fit.{some}",
        colours,
    )


def cell_columns(trials: pd.DataFrame) -> list[str]:
    """The columns that tell the rows of `subjects.csv` apart."""
    return [name for name in ("subject", "condition") if name in trials]


def summarise(trials: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Each measure's mean per person and condition, over the trials that count.

    People stay in their order, and each one's conditions are sorted.
    """
    counts, keys = included(trials), cell_columns(trials)
    table = trials[list(names)].where(pd.Series(counts, trials.index), axis=0)
    by = [pd.factorize(trials["subject"])[0], *(trials[name] for name in keys)]
    cells = table.assign(n_trials=counts, n_excluded=~counts).groupby(by, dropna=False)
    means = cells[["n_trials", "n_excluded"]].sum().join(cells[list(names)].mean())
    return means.reset_index(keys).reset_index(drop=True)
