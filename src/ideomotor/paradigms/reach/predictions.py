"""The report of a fit: observed beside predicted paths, and whether a model misfits."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Fitted, included
from ideomotor.paradigms.reach import figures
from ideomotor.paradigms.reach.conditions import by_person, cell_names, has_dots, over_people
from ideomotor.paradigms.reach.movements import WRONG_SIDE, Approach, Movements
from ideomotor.paradigms.reach.paths import STEPS
from ideomotor.report.common import data_key
from ideomotor.sections import Listing, Panels, Section, count, number
from ideomotor.tables import TRIAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MISFIT_LEVEL = 0.01
_POSITION = "Mean position"


@dataclass(frozen=True)
class _Profile:
    """By cell and person: the mean `paths`, their sampling `variance` over time, and `rates`."""

    paths: pd.DataFrame
    variance: pd.Series
    rates: pd.DataFrame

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
            times = figures.decision_rates(Approach.of(movements.paths), people, cells)
            rates = rates.join(times.drop(columns="Correct (%)", errors="ignore"))
        paths = by_person(movements.x, people, cells)
        return cls(paths.mean(), paths.var().mean(axis=1) / paths.size(), rates)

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
    tests = _tests(fitted.fits)
    misfits = misfit(fitted.fits)
    warnings = {
        row.Index: _warning(row.Index, row.fits, row.rejected)
        for row in misfits[misfits["misfits"]].itertuples()
    }
    if not fitted.predicted or not kept.any():
        texts = list(warnings.values())
        return [Section("Paths", texts, warnings=texts)] if texts else []
    # A pooled fit predicts everyone's paths together, and nobody's own.
    people = trials["subject"].where(trials["subject"].isin(fitted.fits["subject"]), "")
    summary = partial(_Profile.of, people=people, cells=cell_names(trials)[kept])
    data = summary(movements)
    models = {label: summary(Movements.of(frame)) for label, frame in fitted.predicted.items()}
    for label in warnings.keys() & models.keys():
        warnings[label] += _size(models[label], data)
    texts = list(warnings.values())
    if texts and not any("conflict" in label for label in fitted.models):
        texts[-1] += " If people start moving on a guess, try reach-conflict."

    rejected = {row.Index: f"{row.rejected} of {row.fits}" for row in misfits.itertuples()}
    rows = [(label, rejected.get(label, ""), *model.gap(data)) for label, model in models.items()]
    rates = {name: over_people(model.rates) for name, model in ({"data": data} | models).items()}
    content: list[str | Panels | Listing] = [
        *_figures(data, models, plotting.colours(fitted.models)),
        Listing(
            pd.DataFrame(rows, columns=["Model", "Fits rejected", "Path error", "By chance"]),
            "A fit is rejected if its summaries differ from the model's at "
            f"p < {MISFIT_LEVEL:g}. The path error is the root mean square difference between "
            "each person's observed and predicted mean paths in each condition, where a target "
            "is at 1. The last column is what sampling noise alone would give.",
            printed=True,
        ),
        Listing(
            pd.concat(rates, names=["Source", "Condition"]).reset_index(),
            "The observed and predicted values in each condition",
            folded=True,
        ),
    ]
    if len(tests):
        worst = tests.sort_values("p")[[*fitted.person, "model", "χ²", "df", "p"]]
        content.append(Listing(worst, "Each fit's test of misfit, the worst first", folded=True))
    return [Section("Observed and predicted paths", content, warnings=texts)]


def _tests(fits: pd.DataFrame) -> pd.DataFrame:
    """The fits that can be tested, with their chi-squared statistic, `df` and `p`."""
    from scipy.special import chdtrc

    scores = fits.reindex(columns=["log_likelihood", "log_likelihood_ceiling", "misfit_df"])
    reached, ceiling, df = scores.to_numpy(float).T
    statistic = np.maximum(2 * (ceiling - reached), 0)
    tests = fits.assign(**{"χ²": statistic, "df": df, "p": chdtrc(df, statistic)})
    return tests.dropna(subset="p").astype({"df": int})


def misfit(fits: pd.DataFrame) -> pd.DataFrame:
    """For each model: its `fits`, how many are `rejected`, and whether that is beyond chance."""
    from scipy.special import bdtrc

    tests = _tests(fits)
    rejected = (tests["p"] < MISFIT_LEVEL).groupby(tests["model"], sort=False)
    table = rejected.agg(fits="size", rejected="sum")
    chance = bdtrc(table["rejected"].astype(int) - 1, table["fits"], MISFIT_LEVEL)
    return table.assign(misfits=chance < 0.05)


def _warning(label: str, fits: int, rejected: int) -> str:
    where = f" in {rejected:,} of {count(fits, 'fit')}" * (fits > 1)
    return f"{label} misfits: the paths differ from its predictions beyond chance{where}."


def _size(model: _Profile, data: _Profile) -> str:
    """How far off a model is, since with enough trials the test rejects any model."""
    error, chance = model.gap(data)
    text = (
        f" Its mean paths are off by {error:.1%} of the way to a target, where chance alone would "
        f"give {chance:.1%}."
    )
    observed, predicted = (over_people(summary.rates[_POSITION]) for summary in (data, model))
    if len(observed) == len(predicted) == 2:
        low, high = observed.sort_values().index
        text += (
            f" The mean position is {number(observed[high] - observed[low])} higher in condition "
            f"{high} than in {low}; the model predicts "
            f"{number(predicted[high] - predicted[low])}."
        )
    return text


def _figures(
    data: _Profile, models: Mapping[str, _Profile], colours: Mapping[str, str]
) -> list[Panels]:
    key = data_key({label: colours[label] for label in models})
    means, errors = over_people(data.paths), over_people(data.paths, "sem")
    lines = {
        label: over_people(model.paths).reindex(means.index) for label, model in models.items()
    }

    def draw(axes: Axes, cell: str) -> None:
        plotting.observed(axes, 100 * STEPS[::5], means.loc[cell][::5], errors.loc[cell][::5])
        predicted = pd.DataFrame({label: paths.loc[cell] for label, paths in lines.items()})
        figures.curves(axes, predicted.T, key, "Position")
        axes.set_ylim(min(means.min(axis=None), 0) - 0.08, 1.08)

    paths = [
        figures.titled(partial(draw, cell=cell), figures.spoken(cell), f"paths-{place}")
        for place, cell in enumerate(means.index[: figures.MOST_CONDITIONS], start=1)
    ]
    rates = [
        figures.by_condition(values, {key[label]: models[label].rates[name] for label in models})
        for name, values in data.rates.items()
        if all(name in model.rates for model in models.values())
    ]
    return [
        Panels(
            paths,
            "Mean paths towards the correct side, errors included, scaled to end at ±1. Each model "
            "is simulated on the same trials at each person's best fit. Bars are standard errors "
            "over people.",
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
