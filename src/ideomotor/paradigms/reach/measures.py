"""The tables of `measure reach`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from ideomotor.model import included
from ideomotor.paradigms.reach import geometry
from ideomotor.paradigms.reach.design import banded_ratios, cell_names, has_dots
from ideomotor.paradigms.reach.movements import Approach
from ideomotor.paradigms.reach.paths import POINTS, STEPS, Paths
from ideomotor.series import summarise
from ideomotor.stats.classical import repeated_measures
from ideomotor.tables import EXCLUDED, FILE, ROW, make_room, public

_AVERAGED = (
    *("mad", "ad", "auc", "x_flips", "x_reversals", "sample_entropy", "mean_x"),
    *("initiation_time", "movement_time", "rt", "idle_time", "total_distance", "velocity_max"),
)


@dataclass(frozen=True)
class Measures:
    """A study's paths and what is measured on each, all in the order of the checked table.

    `trials` has the user's columns and the measures, `normal` the remapped paths at 101 even
    times, and `outlines` their `geometry.outlines`, or None for paths along one axis.
    """

    trials: pd.DataFrame
    remapped: Paths
    normal: Paths
    approach: Approach
    outlines: np.ndarray | None

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        smoothing: float = 0.0,
        rest: float | None = None,
        depth: float | None = None,
        clusters: int = 5,
    ) -> Measures:
        """Measure every trial. Times of starting and resting come from the unsmoothed samples."""
        recorded = Paths.of(frame)
        approach, trials = Approach.of(recorded, rest, depth), recorded.trials
        paths = recorded.smoothed(smoothing).remapped()
        times = paths.duration[:, None] * STEPS
        position = np.array([paths.at(axis, times).ravel() for axis in paths.position])
        first = np.arange(len(trials)) * POINTS
        normal = replace(paths, time=times.ravel(), position=position, first=first)
        curvature, x = geometry.curvature(normal), position[0].reshape(-1, POINTS)
        measures = {
            "side": np.where(recorded.side > 0, "right", "left"),
            "rt": paths.duration,
            "initiation_time": approach.initiation,
            "movement_time": (paths.duration - approach.initiation).round(9),
            "idle_time": geometry.idle_time(recorded),
            "mean_x": approach.x.mean(axis=1),
            "change_of_mind": approach.changes.astype(int),
            **geometry.curvature(paths),
            **geometry.extents(paths),
            **geometry.motion(paths),
            "sample_entropy": geometry.sample_entropy(x, included(trials)),
            **{f"tn_{name}": curvature[name] for name in ("mad", "ad", "auc")},
            "tn_x_flips": geometry.sign_changes(normal, normal.change(position[0])),
        }
        outlines = geometry.outlines(paths) if len(paths.axes) > 1 else None
        if outlines is not None:
            measures["path_type"] = geometry.path_types(outlines)
            members = geometry.clusters(outlines, included(trials), clusters)
            measures["cluster"] = pd.array(members, "Int64")
        return cls(_joined(trials, measures, approach), paths, normal, approach, outlines)

    def tables(self) -> dict[str, pd.DataFrame]:
        """`measures` and `paths` in the order of the input, `subjects` and `bimodality`."""
        order = np.lexsort([self.trials[ROW], self.trials[FILE].cat.codes])
        return {
            "measures": public(self.trials).take(order).reset_index(drop=True),
            "subjects": self._subjects(),
            "paths": self._paths(order),
            "bimodality": self._bimodality(),
        }

    def _paths(self, order: np.ndarray) -> pd.DataFrame:
        keys = self.trials.filter(["subject", "session", "block", "trial", "condition"])
        table = keys.take(np.repeat(order, POINTS)).reset_index(drop=True)
        _, speed, acceleration = geometry.derivatives(self.remapped)
        times = self.normal.time.reshape(-1, POINTS)
        columns = {
            "time": times,
            **dict(zip(self.normal.axes, self.normal.position, strict=True)),
            "velocity": self.remapped.at(speed, times),
            "acceleration": self.remapped.at(acceleration, times),
        }
        series = {name: data.reshape(-1, POINTS)[order].ravel() for name, data in columns.items()}
        return table.assign(step=np.tile(np.arange(POINTS), len(order)), **series)

    def _subjects(self) -> pd.DataFrame:
        trials = self.trials
        keys = trials.filter(["subject", "session", "condition"])
        if has_dots(trials):
            keys = keys.assign(ratio=banded_ratios(trials))
        rates = trials.filter(["correct", "change_of_mind"]).rename(columns={"correct": "accuracy"})
        values = rates.join(trials.loc[self.approach.counted, list(_AVERAGED)])
        table = pd.concat([keys, values, trials[EXCLUDED]], axis=1)
        return summarise(table, list(values), list(keys), with_sd=["initiation_time"])

    def _bimodality(self) -> pd.DataFrame:
        counted = self.approach.counted
        trials = self.trials[counted]
        values = trials[["mad", "auc"] if self.outlines is not None else ["mean_x"]]
        people = values.groupby(trials["subject"])
        scores = (values - people.transform("mean")) / people.transform("std")
        groups = scores.groupby(cell_names(self.trials)[counted].rename("condition"))
        table = in_order(groups.agg(geometry.bimodality))
        return table.assign(n_trials=groups.size()).reset_index()

    def tests(self) -> dict[str, pd.DataFrame]:
        """`tests` of ratio (or condition) and side, and with dots each person's `weber`."""
        trials, dots = self.trials, has_dots(self.trials)
        factor = "ratio" if dots else "condition"
        trials = trials.assign(**{factor: banded_ratios(trials) if dots else cell_names(trials)})
        used, parts = trials[self.approach.counted], []
        for measure in ("initiation_time", "movement_time", "mean_x", "mad", "auc"):
            parts.append(repeated_measures(used, measure, [factor]))
            if measure == "mean_x":
                both = repeated_measures(used, measure, ["side", factor])
                # Side is tested only where that costs no one their place in the test.
                if len(both) and both["df_error"].iloc[0] == parts[-1]["df_error"].iloc[0]:
                    parts[-1] = both
        tables = {"tests": pd.concat(parts, ignore_index=True)}
        if dots:
            tables["weber"] = _weber(trials[included(trials)])
        return {name: table for name, table in tables.items() if len(table)}


def _joined(trials: pd.DataFrame, measures: dict, approach: Approach) -> pd.DataFrame:
    """The trials' own columns, which are theirs to keep, and then the measures."""
    taken = {name.lower() for name in measures}
    clashes = [name for name in trials if str(name).lower() in taken]
    table = make_room(trials, clashes)
    if "trial" not in table:
        table.insert(1, "trial", table.groupby("subject").cumcount() + 1)
    if has_dots(table):
        table["correct"] = approach.correct
    return pd.concat(
        [table.drop(columns=EXCLUDED), pd.DataFrame(measures), table[EXCLUDED]], axis=1
    )


def _weber(trials: pd.DataFrame) -> pd.DataFrame:
    """Equation 1 fitted to each person's error rates, and last to their mean."""
    errors = 1 - trials.groupby(["subject", "ratio"], sort=False)["correct"].mean().dropna()
    curves = [(who, rates.droplevel(0)) for who, rates in errors.groupby(level=0, sort=False)]
    curves.append(("all", errors.groupby(level=1).mean()))
    rows = [(who, *fit_weber(c.index.to_numpy(), c.to_numpy())) for who, c in curves]
    return pd.DataFrame(rows, columns=["subject", "weber", "r_squared"])


def fit_weber(ratio: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """The least-squares ω for the error rate at each ratio n₁/n₂, and R².

    Equation 1 gives the rate as Φ(−|n₁ − n₂| / (ω√(n₁² + n₂²))). Both results are NaN where the
    errors do not bound ω: there are none, or no fewer than chance.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import ndtr

    def misfit(weber: float) -> float:
        return ((ndtr((ratio - 1) / np.hypot(1, ratio) / weber) - errors) ** 2).sum()

    tried = np.geomspace(0.01, 3.0, 60)
    best = np.argmin([misfit(weber) for weber in tried])
    if not errors.any() or best in (0, len(tried) - 1):
        return np.nan, np.nan
    optimum = minimize_scalar(misfit, bounds=tried[[best - 1, best + 1]], options={"xatol": 1e-8})
    total = ((errors - errors.mean()) ** 2).sum()
    return float(optimum.x), 1 - optimum.fun / total if total else np.nan


def by_person(
    values: np.ndarray | dict[str, np.ndarray], people: pd.Series, cells: pd.Series
) -> DataFrameGroupBy:
    """`values`, which have a row per trial, grouped by cell and then by person."""
    return pd.DataFrame(values).groupby([cells.to_numpy(), people.to_numpy()])


def over_people(means: pd.DataFrame, statistic: str = "mean") -> pd.DataFrame:
    """For each cell, a statistic of people's `means`, which are indexed as by `by_person`."""
    return in_order(means.groupby(level=0).agg(statistic))


def group_means(values: np.ndarray, people: pd.Series, cells: pd.Series) -> pd.DataFrame:
    """For each cell, the mean over people of their mean `values`."""
    return over_people(by_person(values, people, cells).mean())


def standard_errors(groups: DataFrameGroupBy) -> pd.DataFrame:
    """Of each cell's mean in `by_person`'s groups: over people, or over a lone person's trials."""
    return over_people(groups.mean(), "sem").fillna(over_people(groups.sem()))


def in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows named by numbers, put in the order of those numbers."""
    numbers = pd.to_numeric(frame.index, errors="coerce")
    return frame if numbers.isna().any() else frame.take(numbers.argsort())
