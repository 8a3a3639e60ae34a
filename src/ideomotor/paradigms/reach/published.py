"""The paper's own fit: the Weber fraction, the grid of 875 points, and the sensitivity curves."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.paradigms.reach import grid, statistics
from ideomotor.paradigms.reach.approach import Approach
from ideomotor.paradigms.reach.conditions import banded_ratios, group_means, has_dots
from ideomotor.paradigms.reach.movements import Movements

RANGES = {
    "threshold": (0.0, 1000.0),
    "sample_interval": (0.001, 1.0),
    "recency": (0.0, 1.0),
    "uncertainty": (1.0, 1000.0),
}
"""What each sensitivity curve covers."""
CURVE_POINTS = 300


class Observed(NamedTuple):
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


def observe(table: pd.DataFrame) -> tuple[pd.DataFrame, Observed]:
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
    return trials, Observed(
        mean.index.to_numpy(),
        1 - accuracy.to_numpy(),
        mean.to_numpy(),
        times.agg(["mean", "std"]).fillna(0).to_numpy(),
        trials.loc[kept, ["n_left", "n_right"]].to_numpy(float),
        mean.index.get_indexer(ratio[kept]),
    )


class Search:
    """The summed error of any points, on 240 simulated trials per ratio that all of them share."""

    def __init__(self, observed: Observed, weber: float | None = None) -> None:
        if weber is None:
            weber = statistics.fit_weber(observed.ratios, observed.errors)[0]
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

    def paths(self, point: Mapping[str, float]) -> np.ndarray:
        """The mean paths at one point: (ratios, 101)."""
        return grid.mean_paths(grid.grid_points(dict(point)), self.trials)[0]

    def grids(self) -> pd.DataFrame:
        """The grid, with the threshold on remembered samples and then on raw ones."""
        points = grid.grid_points()
        runs = [self.errors(points, raw) for raw in (False, True)]
        table = pd.concat(runs, keys=["memory", "raw"], names=["accumulate"])
        return table.reset_index(level=0).reset_index(drop=True)

    def sensitivity(self, best: Mapping[str, float]) -> pd.DataFrame:
        """The error at 300 values of each parameter in turn, denser near `best`."""
        curves = []
        for name, (low, high) in RANGES.items():
            unit = (high - low) / 1000
            down, up = np.arcsinh((np.array([low, high]) - best[name]) / unit)
            values = (best[name] + unit * np.sinh(np.linspace(down, up, CURVE_POINTS))).clip(
                low, high
            )
            points = pd.DataFrame({each: best[each] for each in RANGES} | {name: values})
            curves.append(self.errors(points).assign(parameter=name, value=values))
        return pd.concat(curves, ignore_index=True)[["parameter", "value", "error", "gradient"]]


def best_points(grids: pd.DataFrame) -> pd.DataFrame:
    """The best point of the paper's grid, of that without a threshold, and on raw samples."""
    usual = grids["accumulate"] == "memory"
    runs = {
        "published": grids[usual],
        "no threshold": grids[usual & (grids["threshold"] == 0)],
        "raw samples": grids[~usual],
    }
    best = grids.loc[[each["error"].idxmin() for each in runs.values()]].drop(columns="accumulate")
    return best.set_axis(pd.Index(runs, name="run")).reset_index()
