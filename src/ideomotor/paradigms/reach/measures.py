"""The tables of `measure reach`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.paradigms.reach import geometry, shapes, statistics
from ideomotor.paradigms.reach.approach import Approach
from ideomotor.paradigms.reach.conditions import banded_ratios, cell_names, has_dots, in_order
from ideomotor.paradigms.reach.paths import POINTS, STEPS, Paths
from ideomotor.tables import EXCLUDED, FILE, ROW, make_room, public

_KEYS = ("subject", "session", "block", "trial", "condition")
_AVERAGED = (
    *("mad", "ad", "auc", "x_flips", "x_reversals", "sample_entropy", "mean_x"),
    *("initiation_time", "movement_time", "rt", "idle_time", "total_distance", "velocity_max"),
)


@dataclass(frozen=True)
class Measures:
    """A study's paths and what is measured on each, all in the order of the checked table.

    `trials` has the user's columns and the measures, `normal` the remapped paths at 101 even
    times, and `outlines` their `shapes.outlines`, or None for paths along one axis.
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
        curvature = geometry.curvature(normal)
        found = {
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
            "sample_entropy": geometry.sample_entropy(
                position[0].reshape(-1, POINTS), included(trials)
            ),
            **{f"tn_{name}": curvature[name] for name in ("mad", "ad", "auc")},
            "tn_x_flips": geometry.sign_changes(normal, normal.change(position[0])),
        }
        outlines = shapes.outlines(paths) if len(paths.axes) > 1 else None
        if outlines is not None:
            found["path_type"] = shapes.path_types(outlines)
            found["cluster"] = pd.array(
                shapes.clusters(outlines, included(trials), clusters), "Int64"
            )
        return cls(_joined(trials, found, approach), paths, normal, approach, outlines)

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
        keys = self.trials[[name for name in _KEYS if name in self.trials]]
        table = keys.take(np.repeat(order, POINTS)).reset_index(drop=True)
        _, speed, acceleration = geometry.derivatives(self.remapped)
        times = self.normal.time.reshape(-1, POINTS)
        columns = {
            "time": times,
            **dict(zip(self.normal.axes, self.normal.position, strict=True)),
            "velocity": self.remapped.at(speed, times),
            "acceleration": self.remapped.at(acceleration, times),
        }
        series = {name: each.reshape(-1, POINTS)[order].ravel() for name, each in columns.items()}
        return table.assign(step=np.tile(np.arange(POINTS), len(order)), **series)

    def _subjects(self) -> pd.DataFrame:
        trials, kept = self.trials, included(self.trials)
        by = [trials[name] for name in ("subject", "session", "condition") if name in trials]
        if has_dots(trials):
            by.append(banded_ratios(trials).rename("ratio"))
        shown = pd.DataFrame({"n_trials": kept, "n_excluded": ~kept})
        subjects = shown.groupby(by, dropna=False, sort=False).sum()
        rates = trials[trials.columns.intersection(["correct", "change_of_mind"])]
        means = pd.concat([rates[kept], trials.loc[self.approach.counted, list(_AVERAGED)]], axis=1)
        groups = means.reindex(trials.index).groupby(by, dropna=False, sort=False)
        subjects = pd.concat([subjects, groups.mean()], axis=1)
        subjects["initiation_time_sd"] = groups["initiation_time"].std()
        subjects = subjects.rename(columns={"correct": "accuracy"}).reset_index()
        subjects["_person"] = pd.factorize(subjects["subject"])[0]
        subjects = subjects.sort_values(["_person", *(each.name for each in by[1:])])
        return public(subjects).reset_index(drop=True)

    def _bimodality(self) -> pd.DataFrame:
        counted = self.approach.counted
        trials = self.trials[counted]
        values = trials[["mad", "auc"] if self.outlines is not None else ["mean_x"]]
        people = values.groupby(trials["subject"])
        scores = (values - people.transform("mean")) / people.transform("std")
        groups = scores.groupby(cell_names(self.trials)[counted].rename("condition"))
        table = in_order(groups.agg(shapes.bimodality))
        return table.assign(n_trials=groups.size()).reset_index()

    def tests(self) -> dict[str, pd.DataFrame]:
        """`tests` of ratio (or condition) and side, and with dots each person's `weber`."""
        trials, dots = self.trials, has_dots(self.trials)
        factor = "ratio" if dots else "condition"
        trials = trials.assign(**{factor: banded_ratios(trials) if dots else cell_names(trials)})
        used, parts = trials[self.approach.counted], []
        for measure in ("initiation_time", "movement_time", "mean_x", "mad", "auc"):
            parts.append(statistics.repeated_measures(used, measure, [factor]))
            if measure == "mean_x":
                both = statistics.repeated_measures(used, measure, ["side", factor])
                # Side is tested only where that costs no one their place in the test.
                if len(both) and both["df_error"].iloc[0] == parts[-1]["df_error"].iloc[0]:
                    parts[-1] = both
        tables = {"tests": pd.concat(parts, ignore_index=True)}
        if dots:
            tables["weber"] = _weber(trials[included(trials)])
        return {name: table for name, table in tables.items() if len(table)}


def _joined(trials: pd.DataFrame, found: dict, approach: Approach) -> pd.DataFrame:
    """The trials' own columns, which are theirs to keep, and then the measures."""
    taken = {name.lower() for name in found}
    clashes = [name for name in trials if str(name).lower() in taken]
    own = make_room(trials, clashes)
    if "trial" not in own:
        own.insert(1, "trial", own.groupby("subject").cumcount() + 1)
    if has_dots(own):
        own["correct"] = approach.correct
    return pd.concat([own.drop(columns=EXCLUDED), pd.DataFrame(found), own[EXCLUDED]], axis=1)


def _weber(trials: pd.DataFrame) -> pd.DataFrame:
    """Equation 1 fitted to each person's error rates, and last to their mean."""
    errors = 1 - trials.groupby(["subject", "ratio"], sort=False)["correct"].mean().dropna()
    curves = [(who, rates.droplevel(0)) for who, rates in errors.groupby(level=0, sort=False)]
    curves.append(("all", errors.groupby(level=1).mean()))
    rows = [(who, *statistics.fit_weber(c.index.to_numpy(), c.to_numpy())) for who, c in curves]
    return pd.DataFrame(rows, columns=["subject", "weber", "r_squared"])
