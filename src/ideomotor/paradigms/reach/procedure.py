"""The paper's whole procedure on a study, with its figures 3 and 4."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Measured, level_names
from ideomotor.paradigms.reach import figures, published
from ideomotor.sections import Listing, Panels, Section, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABELS = {
    "threshold": "Threshold α",
    "sample_interval": "Sample interval λ (s)",
    "recency": "Recency ζ",
    "uncertainty": "Uncertainty γ",
}


def run(frame: pd.DataFrame) -> Measured:
    """The tables `grid`, `best` and `sensitivity` for the mean over people, and their report."""
    search = published.Search(published.observe(frame)[1])
    grids = search.grids()
    runs = published.best_points(grids)
    best = runs.iloc[0]
    curves = search.sensitivity(best)
    thresholds = curves[curves["parameter"] == "threshold"]
    worst = thresholds.loc[thresholds["error"].idxmax(), "value"]
    names = level_names(pd.Series(search.observed.ratios))
    key = plotting.colours(names)

    def paths(x: np.ndarray, title: str) -> plotting.Plot:
        label = "Position (targets)"
        draw = partial(figures.curves, means=pd.DataFrame(x, names), key=key, label=label)
        return figures.titled(draw, title)

    three = [
        paths(search.observed.paths, "Data"),
        paths(search.paths(best), "Best point"),
        paths(search.paths({**best, "threshold": worst}), f"Worst threshold, {worst:.0f}"),
    ]
    four = [
        plotting.panel(partial(_curve, curve=own, best=best), _LABELS[name])
        for name, own in curves.groupby("parameter", sort=False)
    ]
    finding = (
        f"The paper's grid is best at α = {best['threshold']:g}, "
        f"λ = {1000 * best['sample_interval']:g} ms, ζ = {best['recency']:g} and "
        f"γ = {best['uncertainty']:g}, with ω = {number(search.weber)}."
    )
    content: list[str | Panels | Listing] = [
        "Mean paths determine little more than the gain 1/(λγ) and the memory time λ/ζ, so other "
        "points of the grid may fit almost as well as the best.",
        Listing(
            runs, "The best point of each run. Errors are in squared target units.", "best.csv"
        ),
        Panels(three, "Mean paths of correct trials, as in the paper's figures 3 and 4.", key),
        Panels(
            four,
            "The summed error as one parameter varies and the others stay at the best point, which "
            "the dot marks. The first panel is the paper's figure 4.",
        ),
    ]
    tables = {"grid": grids, "best": runs, "sensitivity": curves}
    return Measured(tables, [Section("The paper's fit", content, [finding])])


def _curve(axes: Axes, curve: pd.DataFrame, best: pd.Series) -> None:
    name = curve["parameter"].iloc[0]
    axes.plot(curve["value"], curve["error"], color=plotting.INK)
    axes.plot(best[name], best["error"], "o", color=plotting.PALETTE[0])
    low, high = published.RANGES[name]
    axes.set_xscale("symlog", linthresh=high / 1000, linscale=0.3)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel=_LABELS[name], ylabel="Summed error", xlim=(low, high), ylim=(0, None))
