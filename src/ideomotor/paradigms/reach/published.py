"""The paper's own fit: the Weber fraction, the grid, the sensitivity curves, and their report."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.errors import InputError
from ideomotor.model import Measured, included, level_names
from ideomotor.paradigms.reach import figures, grid
from ideomotor.paradigms.reach.design import banded_ratios, has_dots
from ideomotor.paradigms.reach.measures import fit_weber, group_means
from ideomotor.paradigms.reach.movements import Approach, Movements
from ideomotor.sections import Listing, Panels, Section, number
from ideomotor.series import plot_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RANGES = {
    "threshold": (0.0, 1000.0),
    "sample_interval": (0.001, 1.0),
    "recency": (0.0, 1.0),
    "uncertainty": (1.0, 1000.0),
}
"""What each sensitivity curve covers."""
_VALUES = 300
_POSITION = "Position (targets)"
_LABELS = {
    "threshold": "Threshold α",
    "sample_interval": "Sample interval λ (s)",
    "recency": "Recency ζ",
    "uncertainty": "Uncertainty γ",
}


class ByRatio(NamedTuple):
    """What the recipe takes from the data.

    For each of the `ratios`: the error rate, the correct trials' mean path in target units
    (ratios, 101), and the mean and SD of the log movement time (ratios, 2). For each trial: its
    dots (trials, 2) and the index of its ratio.
    """

    ratios: np.ndarray
    errors: np.ndarray
    paths: np.ndarray
    log_times: np.ndarray
    pairs: np.ndarray
    level: np.ndarray


def require_dots(study: pd.DataFrame) -> None:
    """Refuse a study that the paper's procedure cannot describe."""
    if not has_dots(study):
        raise InputError(
            "The published procedure needs each side's number of dots. Name the columns with "
            "--column n_left=NAME --column n_right=NAME, or fit reach-conflict."
        )


def observe(table: pd.DataFrame) -> tuple[pd.DataFrame, ByRatio]:
    """A row per trial, and what is to be fitted: the mean over the people in `table`."""
    require_dots(table)
    movements = Movements.of(table)
    paths, trials = movements.paths, movements.trials
    approach = Approach.of(paths)
    ratio, people, good = banded_ratios(trials), trials["subject"], approach.counted
    if not good.any():
        raise InputError("There is no correct trial to fit.")
    mean = group_means((approach.x / paths.target[:, None])[good], people[good], ratio[good])
    kept = included(trials) & ratio.isin(mean.index).to_numpy()
    accuracy = group_means(approach.correct[kept], people[kept], ratio[kept])[0]
    times = pd.Series(np.log(movements.duration[good])).groupby(ratio[good].to_numpy())
    return trials, ByRatio(
        mean.index.to_numpy(),
        1 - accuracy.to_numpy(),
        mean.to_numpy(),
        times.agg(["mean", "std"]).fillna(0).to_numpy(),
        trials.loc[kept, ["n_left", "n_right"]].to_numpy(float),
        mean.index.get_indexer(ratio[kept]),
    )


class GridSearch:
    """The summed error of any points, on 240 simulated trials per ratio that all of them share."""

    def __init__(self, observed: ByRatio, weber: float | None = None) -> None:
        if weber is None:
            weber = fit_weber(observed.ratios, observed.errors)[0]
        if np.isnan(weber):
            raise InputError(
                "The error rates do not determine a Weber fraction, since there are no errors or "
                "too many. Fit reach:method=published with --set weber=VALUE."
            )
        self.observed, self.weber = observed, weber
        rng, count = np.random.default_rng(0), grid.TRIALS_PER_RATIO
        self.trials = [
            grid.Trials.draw(
                rng.choice(observed.pairs[observed.level == index], count),
                weber,
                rng.lognormal(mean, spread, count).clip(0.02, 30),
                rng,
            )
            for index, (mean, spread) in enumerate(observed.log_times)
        ]

    def errors(self, points: pd.DataFrame, raw: bool = False) -> pd.DataFrame:
        """`points` with their `error`, and `gradient`: the easiest less the hardest mean position.

        The error is each mean path's mean squared error in target units, summed over ratios.
        """
        paths = grid.mean_paths(points, self.trials, raw)
        error = ((paths - self.observed.paths) ** 2).mean(axis=2).sum(axis=1)
        return points.assign(error=error, gradient=(paths[:, 0] - paths[:, -1]).mean(axis=1))

    def sensitivity(self, best: Mapping[str, float]) -> pd.DataFrame:
        """The error at 300 values of each parameter in turn, denser near `best`."""
        curves = []
        for name, (low, high) in RANGES.items():
            unit = (high - low) / 1000
            down, up = np.arcsinh((np.array([low, high]) - best[name]) / unit)
            values = np.clip(best[name] + unit * np.sinh(np.linspace(down, up, _VALUES)), low, high)
            points = pd.DataFrame({other: best[other] for other in RANGES} | {name: values})
            curves.append(self.errors(points).assign(parameter=name, value=values))
        return pd.concat(curves, ignore_index=True)[["parameter", "value", "error", "gradient"]]


def run(frame: pd.DataFrame) -> Measured:
    """The tables `grid`, `best` and `sensitivity` for the mean over people, and their report."""
    search = GridSearch(observe(frame)[1])
    memory, raw = (search.errors(grid.grid_points(), raw) for raw in (False, True))
    grids = pd.concat({"memory": memory, "raw": raw}, names=["accumulate"]).reset_index(level=0)
    unbounded = memory[memory["threshold"] == 0]
    tried = {"published": memory, "no threshold": unbounded, "raw samples": raw}
    winners = [points.loc[points["error"].idxmin()] for points in tried.values()]
    runs, best = pd.DataFrame(winners, pd.Index(tried, name="run")).reset_index(), winners[0]
    curves = search.sensitivity(best)
    thresholds = curves[curves["parameter"] == "threshold"]
    worst = thresholds.loc[thresholds["error"].idxmax(), "value"]
    names = level_names(pd.Series(search.observed.ratios))
    key = plotting.colours(names)

    def paths(x: np.ndarray, title: str, name: str) -> plotting.Plot:
        draw = partial(figures.curves, means=pd.DataFrame(x, names), key=key, label=_POSITION)
        return figures.titled(draw, title, f"{name}-paths")

    points = pd.DataFrame([best, best]).assign(threshold=[best["threshold"], worst])
    at_best, at_worst = grid.mean_paths(points, search.trials)
    three = [
        paths(search.observed.paths, "Data", "observed"),
        paths(at_best, "Best point", "best"),
        paths(at_worst, f"Worst threshold, {worst:.0f}", "worst"),
    ]
    four = [
        plotting.panel(partial(_curve, curve, best), _LABELS[name], name=plot_name("error", name))
        for name, curve in curves.groupby("parameter", sort=False)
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
    tables = {"grid": grids.reset_index(drop=True), "best": runs, "sensitivity": curves}
    return Measured(tables, [Section("The paper's fit", content, [finding])])


def _curve(curve: pd.DataFrame, best: pd.Series, axes: Axes) -> None:
    name = curve["parameter"].iloc[0]
    axes.plot(curve["value"], curve["error"], color=plotting.INK)
    axes.plot(best[name], best["error"], "o", color=plotting.PALETTE[0])
    low, high = RANGES[name]
    axes.set_xscale("symlog", linthresh=high / 1000, linscale=0.3)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel=_LABELS[name], ylabel="Summed error", xlim=(low, high), ylim=(0, None))
