"""What the paradigms and models of whole trials of continuous movement share."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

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
PATH_INFERENCE = (
    "A trial's samples at about twenty moments were scored together, about the model's path and "
    "with its covariance, with little weight on fine detail or on a wild trial. Posteriors were "
    "widened to the sandwich covariance over trials (Chandler & Bate, 2007)."
)
_BLUR = 1.0
_FINEST = 0.001
"""A path is blurred by these shares of its spread between trials, and of its length."""
CELL = ("subject", "condition")
"""The columns that tell the rows of `subjects.csv` apart."""

type Tables = Mapping[str | None, pd.DataFrame]
"""The data under None, and each model's predictions under its label."""


class SeriesParadigm(Paradigm):
    """An experiment whose trials are sampled frame by frame."""

    replicates = 3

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


def spread(samples: np.ndarray) -> np.ndarray:
    """An SD over the first axis that neither a wild trial nor a second condition inflates.

    It is the lower quartile of the differences between nearby trials, scaled as for a Gaussian.
    """
    distances = range(1, min(len(samples), 13))
    differences = [np.abs(samples[apart:] - samples[:-apart]) for apart in distances]
    return 2.22 * np.quantile(np.concatenate(differences or [0 * samples]), 0.25, axis=0)


def at_knots(
    samples: np.ndarray, seen: np.ndarray, counted: np.ndarray, knots: Sequence[int]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """What `score_path` needs of `samples` (trials, frames, r): arrays by trial, and shared ones.

    The blur follows the spread of the `counted` trials at each knot and its neighbours. So a moment
    at which a person varies much has little say, whatever the model makes of that variation. A
    knot counts if it was `seen`, or both frames beside it were.
    """
    frames, kept = np.array(knots), samples[counted]
    around = np.pad(seen, ((0, 0), (0, 1)))
    counts = seen[:, frames] | seen[:, frames - 1] & around[:, frames + 1]
    variance = uniform_filter1d(spread(kept[:, frames]) ** 2, 3, axis=0, mode="nearest").clip(0)
    # A movement begins anywhere within a frame, which spreads a quick stretch this much at least.
    timing = np.median(kept[:, frames] - kept[:, frames - 1], axis=0) ** 2 / 12
    finest = _FINEST * np.maximum(np.median(np.ptp(kept, axis=1), axis=0), 1e-9)
    arrays = {
        "path": samples[:, frames].reshape(len(samples), -1),
        "path_counts": counts.repeat(samples.shape[2], axis=1),
    }
    return arrays, {"blur": np.sqrt(_BLUR**2 * variance + timing + finest**2).ravel()}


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
    tables: Tables = dict([(None, fitted.observed), *fitted.predicted.items()])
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
