"""What the reports show of tracking."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Fitted, included, level_names
from ideomotor.paradigms.tracking.measures import LONGEST_LAG, correlogram, rise
from ideomotor.paradigms.tracking.reading import SERIES
from ideomotor.report.common import listings
from ideomotor.sections import Panels, Plot, Section
from ideomotor.series import Tables, paired
from ideomotor.tables import EXCLUDED, TRIAL, frames

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type Curves = Mapping[str | None, pd.Series]
type Colours = Mapping[str | None, str]

_CORRELOGRAM = "How the cursor's steps correlate with the target's earlier steps"
_LAGS = np.linspace(0, LONGEST_LAG, 61)
_CLEAR = 8.0
"""A correlogram shows when it rises only if its peak is this many standard errors high."""
_MISTIMED = 0.075
"""Seconds between the data's rise and a model's that call for another delay."""


def _mean(curves: Sequence[pd.Series]) -> pd.Series:
    """People's frame rates may differ, so their lags do."""
    return pd.Series(np.mean([np.interp(_LAGS, c.index, c) for c in curves], axis=0), _LAGS)


def _correlogram_plot(curves: Curves, colours: Colours) -> Plot:
    def draw(axes: Axes) -> None:
        for label, curve in curves.items():
            axes.plot(curve, color=colours[label])
        axes.set(xlabel="Lag (s)", ylabel="Correlation")

    return plotting.panel(draw, _CORRELOGRAM, name="correlogram")


def describe_measures(
    trials: pd.DataFrame, subjects: pd.DataFrame, curves: Sequence[pd.Series]
) -> list[Section]:
    """The report of `measure tracking`, given a correlogram for each row of `subjects`."""
    kept = subjects[subjects["peak"].notna()]
    names = level_names(kept.get("condition", pd.Series("", kept.index)))
    means = {
        name: _mean([curves[index] for index in rows.index])
        for name, rows in kept.groupby(names, sort=False)
    }
    colours = plotting.colours(means)
    key = {plotting.shorten(name): colour for name, colour in colours.items() if name}
    caption = f"{_CORRELOGRAM}: means over people{', by condition' * bool(key)}."
    legend = "Mean root-mean-square error, and the correlogram's peak with its lag in seconds."
    shown = Section("Tracking", [Panels([_correlogram_plot(means, colours)], caption, key)])
    return [shown, *listings(trials, subjects, legend, printed=True)]


def _draw_trial(tables: Tables, colours: Colours, axes: Axes) -> None:
    data = tables[None]
    first = data[TRIAL][included(data)].iloc[0]
    for label, table in tables.items():
        rows = table[table[TRIAL] == first]
        if label is None:
            axes.plot(rows["time"], rows["target"], color=plotting.GREY, linewidth=0.6)
        axes.plot(rows["time"], rows["cursor"], color=colours[label], linewidth=1)
    axes.set(xlabel="Time (s)", ylabel="Position")


def _correlograms(table: pd.DataFrame) -> list[pd.Series]:
    grids = (
        frames.frames(person[[*SERIES, "time", TRIAL, EXCLUDED]], SERIES)
        for _, person in table[included(table)].groupby("subject")
        if person["time"].nunique() > 2
    )
    return [correlogram(grid, included(grid.trials)) for grid in grids]


def _mistimed(fitted: Fitted, curves: Curves, samples: int) -> list[str]:
    """A warning for each model whose given delay is not the data's, which it mistakes for noise."""
    if None not in curves or curves[None].max() * np.sqrt(samples) < _CLEAR:
        return []
    warnings = []
    for label, curve in curves.items():
        gap = rise(curves[None]) - rise(curve)
        delay = getattr(fitted.models.get(label or ""), "delay", None)
        if delay is not None and abs(gap) > _MISTIMED:
            warnings.append(
                f"The cursor responds about {abs(gap):.1f} s {'later' if gap > 0 else 'sooner'} "
                f"than under {label}, which biases every estimate. Leave out the option delay, so "
                f"that it is estimated, or give delay={max(delay + gap, 0):.2f}."
            )
    return warnings


def describe_fit(fitted: Fitted) -> list[Section]:
    """One trial and the mean correlogram, in the data and under each model."""
    tables, some = paired(fitted)
    tables = {
        label: table if label is None else table[table["_replicate"] == 0]
        for label, table in tables.items()
    }
    people = {label: _correlograms(table) for label, table in tables.items()}
    curves = {label: _mean(people[label]) for label in people if people[label]}
    colours = dict([(None, plotting.INK), *plotting.colours(fitted.models).items()])
    trial = plotting.panel(partial(_draw_trial, tables, colours), "One trial", name="first-trial")
    plots = [trial, _correlogram_plot(curves, colours)]
    caption = (
        f"Left: the first trial. Right: {_CORRELOGRAM.lower()}. Each model tracked the same "
        f"targets from each person's posterior.{some}"
    )
    key = {"target": plotting.GREY, "data": plotting.INK, **plotting.colours(fitted.models)}
    warnings = _mistimed(fitted, curves, int(included(tables[None]).sum()))
    return [Section("Data and predictions", [Panels(plots, caption, key)], warnings=warnings)]
