"""The report of a fit: observed beside predicted paths, and whether a model misfits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Fitted, included
from ideomotor.paradigms.reach import figures
from ideomotor.paradigms.reach.approach import Approach, group_means
from ideomotor.paradigms.reach.movements import WRONG_SIDE, Movements, cell_names
from ideomotor.paradigms.reach.paths import STEPS, Paths
from ideomotor.paradigms.reach.reading import has_dots
from ideomotor.sections import Listing, Panels, Section, count
from ideomotor.tables import TRIAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MISFIT_LEVEL = 0.01
_DATA = "data"


@dataclass(frozen=True)
class _Summary:
    """Per condition, the mean path and the `rates`; and each person's own mean paths."""

    paths: pd.DataFrame
    rates: pd.DataFrame
    people: pd.DataFrame


def _summarise(frame: pd.DataFrame, movements: Movements, names: pd.Series) -> _Summary:
    """`names` gives the condition of each trial that counts, by its number in the study."""
    trials = movements.trials
    cells = trials[TRIAL].map(names)
    kept = included(trials) & cells.notna().to_numpy()
    mean = partial(group_means, people=trials["subject"][kept], cells=cells[kept])
    rates = mean(100.0 * np.column_stack([movements.errs, movements.strays])[kept])
    rates = rates.set_axis(["Errors (%)", "Strays (%)"], axis=1)
    if has_dots(trials):
        found = Approach.of(Paths.of(frame))
        times = figures.decision_rates(
            trials, cells, found.initiation, found.changes, found.correct
        )
        rates = rates.join(times.drop(columns="Correct (%)", errors="ignore"))
    people = pd.DataFrame(movements.x).groupby([trials["subject"], cells.where(kept)]).mean()
    return _Summary(mean(movements.x[kept]), rates, people)


def describe_fit(fitted: Fitted) -> list[Section]:
    """The data beside each model's predictions for the same trials."""
    movements = Movements.of(fitted.observed)
    trials = movements.trials
    kept = included(trials)
    for frame in fitted.predicted.values():
        kept = kept & trials[TRIAL].isin(frame[TRIAL].unique()).to_numpy()
    misfits = misfit(fitted.fits)
    warnings = [_warning(*row) for row in misfits[misfits["misfits"]].itertuples()]
    if not fitted.predicted or not kept.any():
        return [Section("Paths", warnings, warnings=warnings)] if warnings else []
    names = cell_names(trials).set_axis(trials[TRIAL])[kept]
    data = _summarise(fitted.observed, movements, names)
    models = {
        label: _summarise(frame, Movements.of(frame), names)
        for label, frame in fitted.predicted.items()
    }
    colours = plotting.colours(fitted.models)
    key = {_DATA: plotting.INK} | {label: colours[label] for label in models}
    paths = [
        figures.titled(partial(_paths, cell=cell, data=data, models=models, key=key), _title(cell))
        for cell in data.paths.index[: figures.MOST_CONDITIONS]
    ]
    rates = [
        plotting.panel(
            partial(_rates, label=label, data=data, models=models, key=key), label, plotting.THIRD
        )
        for label in data.rates
    ]
    table = pd.DataFrame([_row(_DATA, data, None), *(_row(*m, data) for m in models.items())])
    rejected = {row.Index: f"{row.rejected} of {row.fits}" for row in misfits.itertuples()}
    table["Fits rejected"] = [rejected.get(label, "") for label in table["Source"]]
    content: list[str | Panels | Listing] = [
        Panels(
            paths,
            "Mean paths towards the correct side, errors included, scaled to end at ±1. Each model "
            "is simulated on the same trials at each person's best fit.",
            key,
        ),
        Panels(
            rates,
            f"A path strays if it goes over {WRONG_SIDE:g} of the way to the wrong target and ends "
            "at the right one. Where initiation times are shown, they were not fitted.",
            key,
        ),
        Listing(
            table,
            "The path error is the median over people and conditions of the root mean square "
            "difference between mean paths. A fit is rejected if its summaries differ from the "
            f"model's at p < {MISFIT_LEVEL:g}, by a chi-squared test.",
            printed=True,
        ),
    ]
    return [Section("Observed and predicted paths", [*warnings, *content], warnings=warnings)]


def _title(cell: str) -> str:
    return cell if any(map(str.isalpha, cell)) else f"Condition {cell}"


def misfit(fits: pd.DataFrame) -> pd.DataFrame:
    """For each model: its `fits`, how many are `rejected`, and whether that is beyond chance."""
    from scipy.special import bdtrc, chdtrc

    tested = fits.reindex(
        columns=["model", "log_likelihood", "log_likelihood_ceiling", "misfit_df"]
    )
    tested = tested.dropna()
    shortfall = (tested["log_likelihood_ceiling"] - tested["log_likelihood"]).clip(lower=0)
    rejected = chdtrc(tested["misfit_df"], 2 * shortfall) < MISFIT_LEVEL
    table = rejected.groupby(tested["model"], sort=False).agg(fits="size", rejected="sum")
    chance = bdtrc(table["rejected"].astype(int) - 1, table["fits"], MISFIT_LEVEL)
    return table.assign(misfits=chance < 0.05)


def _warning(label: str, fits: int, rejected: int, _: bool) -> str:
    remedy = (
        "" if "conflict" in label else " If people start moving on a guess, try reach-conflict."
    )
    return (
        f"{label} misfits: the paths differ from its predictions beyond chance in {rejected:,} of "
        f"{count(fits, 'fit')}. Their intervals may be too narrow, so judge the estimates by the "
        f"predicted paths.{remedy}"
    )


def _row(label: str, own: _Summary, data: _Summary | None) -> dict[str, object]:
    gaps = ((own.people - data.people) ** 2).mean(axis=1) ** 0.5 if data else pd.Series([np.nan])
    return {"Source": label, **own.rates.iloc[:, :2].mean(), "Path error": gaps.median()}


def _paths(
    axes: Axes, cell: str, data: _Summary, models: Mapping[str, _Summary], key: Mapping[str, str]
) -> None:
    plotting.observed(axes, 100 * STEPS[::5], data.paths.loc[cell].to_numpy()[::5])
    lines = {label: own.paths.reindex([cell]).iloc[0] for label, own in models.items()}
    figures.curves(axes, pd.DataFrame(lines).T, key, "Position")
    axes.set_ylim(min(data.paths.min(axis=None), 0) - 0.08, 1.08)


def _rates(
    axes: Axes, label: str, data: _Summary, models: Mapping[str, _Summary], key: Mapping[str, str]
) -> None:
    for name, own in models.items():
        values = own.rates.reindex(index=data.rates.index, columns=[label])[label]
        figures.by_condition(axes, values, label, color=key[name], markersize=3)
    figures.by_condition(axes, data.rates[label], label, linestyle="", markersize=4.5)
    axes.set_ylim(0, None)
