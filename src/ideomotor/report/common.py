"""What several reports share: means over people, closing sections, and the wording of tests."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import included
from ideomotor.sections import Listing, Section
from ideomotor.tables import EXCLUDED

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike
    from pandas.api.typing import SeriesGroupBy

type People = pd.DataFrame | SeriesGroupBy
"""People's values at several places: a row per person and a column per place, or a series that
is grouped by place."""


def mean_points(axes: Axes, people: People, x: ArrayLike | None = None, **style: object) -> None:
    """The mean ± its standard error at each place, or at `x`. `fmt="o-"` joins the points."""
    mean = people.mean()
    plotting.observed(axes, mean.index if x is None else x, mean, people.sem(), **style)


def mean_band(axes: Axes, people: People, colour: str) -> None:
    """The mean as a line, in a band of ± its standard error."""
    mean, error = people.mean(), people.sem().fillna(0)
    axes.fill_between(mean.index, mean - error, mean + error, color=colour, alpha=0.18, linewidth=0)
    axes.plot(mean.index, mean, color=colour)


def strip(axes: Axes, x: float, values: pd.Series, colour: str, width: float = 0.4) -> None:
    """A dot per person, spread over `width` around `x`, under their mean ± its standard error."""
    values = values.dropna()
    across = x + width * np.linspace(-0.5, 0.5, len(values) + 2)[1:-1]
    axes.scatter(across, values, s=12, color=colour, alpha=0.7, linewidths=0)
    mean_points(axes, values.to_frame(), [x])


def name_places(axes: Axes, names: Iterable[object], width: int = 12, margin: float = 0.5) -> None:
    """Label the places 0, 1, … of the x axis, each in at most `width` characters."""
    labels = [plotting.shorten(name, width) for name in names]
    axes.set_xticks(range(len(labels)), labels)
    axes.set_xlim(-margin, len(labels) - 1 + margin)


def data_key(colours: Mapping[str, str]) -> dict[str, str]:
    """The legend of data beside models with these `colours`. Data alone need none."""
    return {"data": plotting.INK, **colours} if colours else {}


def each_person(subjects: pd.DataFrame, caption: str, printed: bool = False) -> Section:
    """The section that lists `subjects.csv`, or some of its columns."""
    table = subjects.rename(columns=lambda name: name.replace("_", " "))
    return Section("Each person", [Listing(table, caption, "subjects.csv", printed)])


def listings(
    trials: pd.DataFrame,
    subjects: pd.DataFrame,
    caption: str = "Means over trials.",
    printed: bool = False,
) -> list[Section]:
    """The last sections of a `measure` report: each person's values, and the exclusions."""
    reasons = trials[EXCLUDED][~included(trials)].value_counts()
    left = Listing(reasons.rename_axis("Reason").reset_index(name="Trials"), "Trials left out.")
    return [
        each_person(subjects, caption, printed),
        Section("Exclusions", [left if len(reasons) else "Every trial that was read counts."]),
    ]


def p_cell(p: float) -> str:
    """A p value in a table: "0.012" or "< 0.001"."""
    return "" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_text(p: float) -> str:
    """A p value in a sentence: "p = 0.012" or "p < 0.001"."""
    return f"p = {p_cell(p)}" if p >= 0.001 else f"p {p_cell(p)}"
