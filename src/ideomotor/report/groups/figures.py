"""Plots of a mixed model: each effect beside the data, and checks of the fit."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ideomotor.plotting import FAINT, GREY, HALF, PALETTE, colours, observed, panel, shorten
from ideomotor.report.common import mean_points, name_places
from ideomotor.sections import Panels, listed
from ideomotor.stats.mixed.analysis import Analysis
from ideomotor.stats.mixed.model import MixedModel
from ideomotor.tables.formulas.parsing import Term

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PLOTS, _MOST_LEVELS, _MOST_POINTS, _BINS = 6, 24, 1_500, 10


def effects(analysis: Analysis, corrected: bool) -> list[Panels]:
    """A figure for each term that no drawable interaction contains; its dots may be `corrected`."""

    def drawable(term: Term) -> bool:
        sizes = [len(analysis.levels.get(name, ())) for name in _arranged(analysis, term)]
        limits = [_MOST_LEVELS, len(PALETTE), _MOST_PLOTS]
        return 0 < len(term) <= 3 and all(a <= b for a, b in zip(sizes, limits, strict=False))

    terms = [term for term in analysis.means if drawable(term)]
    terms = [term for term in terms if not any(set(term) < set(other) for other in terms)]
    numbered = enumerate(terms[:_MOST_PLOTS], 1)
    return [_effect(analysis, term, f"effect-{n}", corrected) for n, term in numbered]


def _arranged(analysis: Analysis, term: Term) -> list[str]:
    """The variables for the x axis, the colours and the panels: a number first, then by size."""
    return sorted(term, key=lambda name: -len(analysis.levels.get(name, range(1_000))))


def _effect(analysis: Analysis, term: Term, name: str, corrected: bool) -> Panels:
    model, names = analysis.model, _arranged(analysis, term)
    grid, means = analysis.means[term]
    # Renamed, since a user's variable may be called `estimate` or `y`.
    places = dict(zip(names, ("x", "colour", "panel"), strict=False))
    means = means.assign(colour="", panel="").assign(**{b: grid[a] for a, b in places.items()})
    data = pd.DataFrame({"y": model.outcome, "colour": "", "panel": ""})
    data = data.assign(**{b: analysis.values[a].to_numpy() for a, b in places.items()})
    dots = "rows"
    if model.people is not None and not model.people.is_unique:
        data["person"] = model.people.to_numpy()
        is_number, dots = names[0] not in analysis.levels, "people's means"
        if is_number and data.groupby("person")["x"].nunique().max() > _BINS:
            bins = pd.qcut(data["x"], _BINS, duplicates="drop")
            data["x"] = data["x"].groupby(bins, observed=True).transform("mean")
        data = data.groupby(["person", "x", "colour", "panel"], as_index=False)["y"].mean()
    if len(data) > _MOST_POINTS:
        data, dots = data.sample(_MOST_POINTS, random_state=0), f"a sample of {dots}"
    shades = colours(means["colour"].unique())
    span = pd.concat([data["y"], means["lower"], means["upper"]]).agg(["min", "max"]).to_numpy()

    def draw(axes: Axes, level: str) -> None:
        for at, (colour, shade) in enumerate(shades.items()):
            cell, points = (
                f[(f["panel"] == level) & (f["colour"] == colour)] for f in (means, data)
            )
            _layer(axes, cell, points, analysis.levels.get(names[0]), shade, at, len(shades))
        label = model.formula.response
        if model.event is not None:
            label = f"P({label} = {model.event})"
        axes.set(xlabel=shorten(names[0], 44), ylabel=shorten(label, 40))
        axes.set_ylim(span + np.array([-0.05, 0.05]) * np.ptp(span))
        if level:
            axes.set_title(shorten(f"{names[2]} = {level}", 44))

    crowded = names[0] in analysis.levels and len(means) > 6
    size = HALF if len(names) == 3 else (min(4.4 + 0.2 * len(means) * crowded, 7.5), 3.3)
    about = f"{model.explained} by {listed(names)}"
    plots = [
        panel(partial(draw, level=level), about, size, f"{name}-{n}" if level else name)
        for n, level in enumerate(means["panel"].unique(), 1)
    ]
    key = {f"{names[1]} = {level}": shade for level, shade in shades.items() if level}
    caption = f"The model's means of {about}, with 95% intervals. Faint dots are {dots}."
    caption += " They are pseudo-values, which scatter more where data are few." * corrected
    return Panels(plots, caption, key)


def _layer(
    axes: Axes,
    means: pd.DataFrame,
    points: pd.DataFrame,
    levels: list[str] | None,
    shade: str,
    at: int,
    count: int,
) -> None:
    """One colour's means and data: a line with a band, or points side by side at each level."""
    x = points["x"]
    if levels is None:
        axes.fill_between(means["x"], means["lower"], means["upper"], color=shade, alpha=0.18, lw=0)
        axes.plot(means["x"], means["estimate"], color=shade, zorder=4)
    else:
        width = 0.6 / count
        places = pd.Series(np.arange(len(levels)) + (at - (count - 1) / 2) * width, index=levels)
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(x)) * width
        x = places[x].to_numpy() + jitter
        errors = [means["estimate"] - means["lower"], means["upper"] - means["estimate"]]
        style = {"color": shade, "markersize": 6.5, "elinewidth": 2, "markeredgecolor": "white"}
        observed(axes, places[means["x"]], means["estimate"], errors, **style)
        name_places(axes, levels, 20)
        if sum(map(len, levels)) > 44:
            for label in axes.get_xticklabels():
                label.set(rotation=35, ha="right")
    axes.plot(x, points["y"], "o", color=shade, alpha=0.4, markersize=3.8, markeredgewidth=0)


def checks(model: MixedModel) -> Panels:
    """Residuals of a linear model; observed against predicted rates of a logistic one."""
    fitted, outcome = model.best.fitted, model.outcome
    residuals = outcome - fitted
    shown = np.unique(np.linspace(0, len(fitted) - 1, _MOST_POINTS).astype(int))

    def dots(axes: Axes, x: np.ndarray, y: np.ndarray, label: str) -> None:
        axes.plot(x[shown], y[shown], "o", color=GREY, alpha=0.5, ms=3, mew=0)
        axes.set(xlabel=label, ylabel="Residual")

    def scatter(axes: Axes) -> None:
        axes.axhline(0, color=FAINT)
        dots(axes, fitted, residuals, "Fitted value")

    def quantiles(axes: Axes) -> None:
        axes.axline((0, 0), slope=residuals.std(), color=FAINT)
        normal = ndtri((np.arange(len(fitted)) + 0.5) / len(fitted))
        dots(axes, normal, np.sort(residuals), "Normal quantile")

    def calibration(axes: Axes) -> None:
        edges = np.quantile(fitted, np.linspace(0, 1, _BINS + 1)[1:-1])
        bins = np.searchsorted(edges, fitted)
        chances = pd.Series(fitted).groupby(bins).mean()
        axes.axline((chances.mean(),) * 2, slope=1, color=FAINT)
        mean_points(axes, pd.Series(outcome).groupby(bins), chances)
        axes.set(xlabel="Fitted chance", ylabel="Observed rate")

    if model.event is not None:
        caption = "Observed rates, with standard errors, should follow the fitted chances."
        return Panels([panel(calibration, "Observed against fitted rates", name="rates")], caption)
    plots = [
        panel(scatter, "Residuals by fitted value", name="residuals"),
        panel(quantiles, "Residual quantiles", name="residual-quantiles"),
    ]
    caption = (
        "Residuals should form an even band (first) and follow the line (second). A funnel or a "
        "bend suggests a transformation, such as a logarithm."
    )
    return Panels(plots, caption)
