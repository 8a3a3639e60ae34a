"""The paths that each fitted model predicts, beside the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Fitted, included
from ideomotor.model.paradigm import REPLICATE
from ideomotor.paradigms.reach.design import cell_names, has_dots
from ideomotor.paradigms.reach.figures import (
    BAND,
    BANDS,
    MOST_CONDITIONS,
    by_condition,
    curves,
    decision_rates,
    spoken,
    titled,
)
from ideomotor.paradigms.reach.measures import by_person, over_people, standard_errors
from ideomotor.paradigms.reach.movements import WRONG_SIDE, Approach, Movements
from ideomotor.paradigms.reach.paths import STEPS
from ideomotor.report.common import data_key
from ideomotor.sections import Listing, Panels, Plot, Section, listed, number
from ideomotor.tables import TRIAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POSITION = "Mean position"


@dataclass(frozen=True)
class _Profile:
    """By cell and person: the mean `paths`, their sampling `variance` over time, and `rates`.

    `errors` are the standard errors of each cell's mean path. `runs` has the mean position over
    people in each cell (row) and simulation (column); the data have one column.
    """

    paths: pd.DataFrame
    variance: pd.Series
    rates: pd.DataFrame
    errors: pd.DataFrame
    runs: pd.DataFrame

    @classmethod
    def of(cls, movements: Movements, people: pd.Series, cells: pd.Series) -> _Profile:
        """`people` and `cells` are indexed by the number in the study of each trial that counts."""
        trials = movements.trials
        people, cells = trials[TRIAL].map(people), trials[TRIAL].map(cells).where(included(trials))
        values = {
            _POSITION: movements.x.mean(axis=1),
            "Strays (%)": 100.0 * movements.strays,
            "Errors (%)": 100.0 * movements.errs,
        }
        rates = by_person(values, people, cells).mean()
        if has_dots(trials):
            times = decision_rates(Approach.of(movements.paths), people, cells)
            rates = rates.join(times.drop(columns="Correct (%)", errors="ignore"))
        paths = by_person(movements.x, people, cells)
        variance = paths.var().mean(axis=1) / paths.size()
        run = trials.get(REPLICATE, pd.Series(0, trials.index))
        positions = pd.Series(values[_POSITION], trials.index).groupby([cells, run, people]).mean()
        runs = positions.groupby(level=[0, 1]).mean().unstack()
        return cls(paths.mean(), variance, rates, standard_errors(paths), runs)

    @property
    def extremes(self) -> tuple[str, str]:
        """The cells with the highest and the lowest mean position."""
        positions = over_people(self.rates[_POSITION])
        return positions.idxmax(), positions.idxmin()

    def effect(self, high: str, low: str) -> str:
        """The mean position in one cell less that in another, with the simulations' error."""
        effects = self.runs.reindex([low, high]).diff().iloc[1]
        error = f" (simulation error {number(effects.sem())})" if effects.count() > 1 else ""
        return number(effects.mean()) + error

    def gap(self, data: _Profile) -> tuple[float, float]:
        """The root mean square difference from the data's mean paths, and that due to chance."""
        chance = (self.variance + data.variance).dropna()
        squares = ((self.paths - data.paths) ** 2).mean(axis=1)
        return squares.reindex(chance.index).mean() ** 0.5, chance.mean() ** 0.5


def describe_fit(fitted: Fitted) -> list[Section]:
    """The data beside each model's predictions for the same trials."""
    movements = Movements.of(fitted.observed)
    trials = movements.trials.set_axis(movements.trials[TRIAL].to_numpy())
    kept = included(trials)
    for frame in fitted.predicted.values():
        kept = kept & trials[TRIAL].isin(frame[TRIAL].unique()).to_numpy()
    if not fitted.predicted or not kept.any():
        return []
    # A pooled fit predicts everyone's paths together, and nobody's own.
    people = trials["subject"].where(trials["subject"].isin(fitted.fits["subject"]), "")
    summary = partial(_Profile.of, people=people, cells=cell_names(trials)[kept])
    data = summary(movements)
    models = {label: summary(Movements.of(frame)) for label, frame in fitted.predicted.items()}
    rows = [(label, *model.gap(data)) for label, model in models.items()]
    rates = {name: over_people(model.rates) for name, model in ({"data": data} | models).items()}
    content: list[str | Panels | Listing] = [
        *_predicted_panels(data, models, plotting.colours(fitted.models)),
        Listing(
            pd.DataFrame(rows, columns=["Model", "Path error", "By chance"]),
            "The path error is the root mean square difference between each person's observed and "
            "predicted mean paths in each condition, where a target is at 1. The last column is "
            "what sampling noise alone would give.",
            printed=True,
        ),
        Listing(
            pd.concat(rates, names=["Source", "Condition"]).reset_index(),
            "The observed and predicted values in each condition",
            folded=True,
        ),
    ]
    warnings = []
    mostly_misfits = fitted.fits["misfit"].fillna(False).mean() >= 0.5
    if mostly_misfits and not any(m.name == "reach-conflict" for m in fitted.models.values()):
        warnings.append("The paths misfit. If people start moving on a guess, try reach-conflict.")
    return [Section("Observed and predicted paths", content, _effects(data, models), warnings)]


def _effects(data: _Profile, models: Mapping[str, _Profile]) -> list[str]:
    """The effect of condition, which may be too small to count as a misfit in any one person."""
    high, low = data.extremes
    if high == low:
        return []
    predictions = [f"{label} predicts {model.effect(high, low)}" for label, model in models.items()]
    return [
        f"The mean position is {data.effect(high, low)} of the way to a target higher for "
        f"{spoken(high)} than for {spoken(low)}; {listed(predictions)}."
    ]


def _against_data(
    axes: Axes,
    mean: pd.Series,
    error: pd.Series,
    predicted: Mapping[str, pd.Series],
    key: Mapping[str, str],
    label: str,
) -> None:
    """An observed curve in its band, and each model's."""
    time = 100 * STEPS
    axes.fill_between(time, mean - error, mean + error, color=plotting.GREY, **BAND)
    plotting.observed(axes, time[::5], mean[::5], markersize=2.5)
    curves(axes, pd.DataFrame(predicted).T, key, label)


def _difference(data: _Profile, lines: Mapping[str, pd.DataFrame], key: Mapping[str, str]) -> Plot:
    """The effect of condition. Its error is paired where several people have both conditions."""
    means, (high, low) = over_people(data.paths), data.extremes
    paired = (data.paths.loc[high] - data.paths.loc[low]).sem()
    error = paired.fillna(np.hypot(data.errors.loc[high], data.errors.loc[low]))
    predicted = {label: paths.loc[high] - paths.loc[low] for label, paths in lines.items()}

    def draw(axes: Axes) -> None:
        _against_data(axes, means.loc[high] - means.loc[low], error, predicted, key, "Difference")

    names = (plotting.shorten(spoken(cell), 13) for cell in (high, low))
    return titled(draw, " − ".join(names), "paths-difference")


def _predicted_panels(
    data: _Profile, models: Mapping[str, _Profile], colours: Mapping[str, str]
) -> list[Panels]:
    key = data_key({label: colours[label] for label in models})
    means = over_people(data.paths)
    lines = {
        label: over_people(model.paths).reindex(means.index) for label, model in models.items()
    }

    def draw(axes: Axes, cell: str) -> None:
        predicted = {label: paths.loc[cell] for label, paths in lines.items()}
        _against_data(axes, means.loc[cell], data.errors.loc[cell], predicted, key, "Position")
        axes.set_ylim(min((means - data.errors.fillna(0)).min(axis=None), 0) - 0.08, 1.08)

    paths = [
        titled(partial(draw, cell=cell), spoken(cell), f"paths-{place}")
        for place, cell in enumerate(means.index[:MOST_CONDITIONS], start=1)
    ]
    if len(means) > 1:
        paths.append(_difference(data, lines, key))
    rates = [
        by_condition(values, {key[label]: models[label].rates[name] for label in models})
        for name, values in data.rates.items()
        if all(name in model.rates for model in models.values())
    ]
    return [
        Panels(
            paths,
            "Mean paths towards the correct side, errors included, scaled to end at ±1. Each model "
            "is simulated on the same trials from each person's posterior. "
            + "The last panel is the difference between the two conditions that differ most. "
            * (len(means) > 1)
            + BANDS,
            key,
        ),
        Panels(
            rates,
            "The mean position is over the whole movement. "
            f"A path strays if it goes over {WRONG_SIDE:g} of the way to the wrong target and ends "
            "at the right one." + " Initiation times were not fitted." * (len(rates) > 3),
            key,
        ),
    ]
