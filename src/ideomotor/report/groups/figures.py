"""Plots of a mixed model: each effect beside the data, and checks of the fit."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ideomotor.plotting import FAINT, GREY, HALF, PALETTE, colours, observed, panel, shorten
from ideomotor.report.groups.comparison import Comparison
from ideomotor.sections import Panels, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PLOTS, _MOST_LEVELS, _MOST_POINTS, _BINS = 6, 24, 1_500, 10


def effects(comparison: Comparison) -> list[Panels]:
    """A figure for each term that no drawable interaction contains."""

    def drawable(term: tuple[str, ...]) -> bool:
        sizes = [len(comparison.levels.get(name, ())) for name in _arranged(comparison, term)]
        limits = [_MOST_LEVELS, len(PALETTE), _MOST_PLOTS]
        return 0 < len(term) <= 3 and all(a <= b for a, b in zip(sizes, limits, strict=False))

    terms = [term for term in comparison.means if drawable(term)]
    terms = [term for term in terms if not any(set(term) < set(other) for other in terms)]
    return [_effect(comparison, term) for term in terms[:_MOST_PLOTS]]


def _arranged(comparison: Comparison, term: tuple[str, ...]) -> list[str]:
    """The variables for the x axis, the colours and the panels: a number first, then by size."""
    return sorted(term, key=lambda name: -len(comparison.levels.get(name, range(1_000))))


def _effect(comparison: Comparison, term: tuple[str, ...]) -> Panels:
    names = _arranged(comparison, term)
    grid, means = comparison.means[term]
    # Renamed, since a user's variable may be called `estimate` or `y`.
    places = dict(zip(names, ("x", "colour", "panel"), strict=False))
    means = means.assign(colour="", panel="").assign(**{b: grid[a] for a, b in places.items()})
    data = pd.DataFrame({"y": comparison.outcome, "colour": "", "panel": ""})
    data = data.assign(**{b: comparison.values[a].to_numpy() for a, b in places.items()})
    dots = "rows"
    if comparison.people is not None and not comparison.people.is_unique:
        data["person"] = comparison.people.to_numpy()
        is_number, dots = names[0] not in comparison.levels, "people's means"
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
            own, points = (
                f[(f["panel"] == level) & (f["colour"] == colour)] for f in (means, data)
            )
            _layer(axes, own, points, comparison.levels.get(names[0]), shade, at, len(shades))
        label = comparison.response
        if comparison.event is not None:
            label = f"P({label} = {comparison.event})"
        axes.set(xlabel=shorten(names[0], 44), ylabel=shorten(label, 40))
        axes.set_ylim(span + np.array([-0.05, 0.05]) * np.ptp(span))
        if level:
            axes.set_title(shorten(f"{names[2]} = {level}", 44))

    crowded = names[0] in comparison.levels and len(means) > 6
    size = HALF if len(names) == 3 else (min(4.4 + 0.2 * len(means) * crowded, 7.5), 3.3)
    about = f"{comparison.explained} by {listed(names)}"
    plots = [panel(partial(draw, level=each), about, size) for each in means["panel"].unique()]
    key = {f"{names[1]} = {level}": shade for level, shade in shades.items() if level}
    caption = f"The model's means of {about}, with 95% intervals. Faint dots are {dots}."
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
        slant: Any = {"rotation": 35, "ha": "right"} if sum(map(len, levels)) > 44 else {}
        axes.set_xticks(range(len(levels)), [shorten(each, 20) for each in levels], **slant)
        axes.set_xlim(-0.5, len(levels) - 0.5)
    axes.plot(x, points["y"], "o", color=shade, alpha=0.4, markersize=3.8, markeredgewidth=0)


def checks(comparison: Comparison) -> Panels:
    """Residuals of a linear model; observed against predicted rates of a logistic one."""
    fitted, residuals = comparison.fitted, comparison.outcome - comparison.fitted
    shown = np.unique(np.linspace(0, len(fitted) - 1, _MOST_POINTS).astype(int))
    dots: Any = {"marker": "o", "ls": "", "color": GREY, "alpha": 0.5, "ms": 3, "mew": 0}

    def scatter(axes: Axes) -> None:
        axes.axhline(0, color=FAINT)
        axes.plot(fitted[shown], residuals[shown], **dots)
        axes.set(xlabel="Fitted value", ylabel="Residual")

    def quantiles(axes: Axes) -> None:
        axes.axline((0, 0), slope=residuals.std(), color=FAINT)
        axes.plot(ndtri((shown + 0.5) / len(fitted)), np.sort(residuals)[shown], **dots)
        axes.set(xlabel="Normal quantile", ylabel="Residual")

    def calibration(axes: Axes) -> None:
        edges = np.quantile(fitted, np.linspace(0, 1, _BINS + 1)[1:-1])
        rows = pd.DataFrame({"fitted": fitted, "outcome": comparison.outcome})
        bins = rows.groupby(np.searchsorted(edges, fitted))
        means = bins.mean()
        axes.axline((means["fitted"].mean(),) * 2, slope=1, color=FAINT)
        observed(axes, means["fitted"], means["outcome"], bins["outcome"].sem().fillna(0))
        axes.set(xlabel="Fitted chance", ylabel="Observed rate")

    if comparison.event is not None:
        caption = "Observed rates, with standard errors, should follow the fitted chances."
        return Panels([panel(calibration, "Observed against fitted rates")], caption)
    plots = [panel(scatter, "Residuals by fitted value"), panel(quantiles, "Residual quantiles")]
    caption = (
        "Residuals should form an even band (first) and follow the line (second). A funnel or a "
        "bend suggests a transformation, such as a logarithm."
    )
    return Panels(plots, caption)
