"""Model-free measures: each saccade, still target and moving target, and each person's summary."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.paradigms.eye import pursuit
from ideomotor.paradigms.eye.saccades import GROUPS, detect, traces, trial_spans
from ideomotor.tables import EXCLUDED, make_room, public

SMALLEST = 1.0
"""Degrees below which a saccade does not count toward a person's summaries."""
FEWEST = 10
JUMP = 1.0
"""Degrees by which the target moves between two samples when a new one is shown."""
NEAREST = 2.0
"""Degrees from the eye within which a target needs no saccade."""
ENDING = 0.05
"""Seconds of gaze that give where the eye ended up."""

_PER_TARGET = ("target", "distance", "undershoot", "primary_undershoot", "latency")
_SHAPE = ("duration", "peak_velocity", "skew")
_MEDIANS = ("amplitude", *_SHAPE)


@dataclass(frozen=True)
class Person:
    """One person's `tables`, and for each row of `pursuit` its `pursuit.curves`.

    The tables are `measures` and `subjects`, with `targets` and `pursuit` where a target stands or
    moves. `blurred` says that some of the recording is too sparse to show a saccade's shape.
    """

    tables: dict[str, pd.DataFrame]
    curves: list[np.ndarray]
    blurred: bool


def measure_person(rows: pd.DataFrame, window: int) -> Person:
    """Measure one person's samples, with a velocity filter of `window` samples."""
    rows = rows.reset_index(drop=True)
    saccades, _ = detect(rows, window)
    blurred = np.zeros(len(rows), dtype=bool)
    for trace in traces(rows):
        blurred[trace.rows] |= trace.blurs(window)
    tables, followed = {}, []
    if "target" in rows and rows["target"].notna().any():
        toward = np.sign(saccades["landing_x"] - saccades["start_x"])
        aimed = toward * (saccades["target"] - saccades["start_x"]) >= SMALLEST
        saccades = make_room(saccades, ["undershoot", "catch_up"])
        undershoot = (toward * (saccades["target"] - saccades["landing_x"])).where(aimed)
        saccades.insert(list(saccades).index("start_x"), "undershoot", undershoot.to_numpy())
        followed, moving = pursuit.follow(rows, saccades), np.zeros(len(rows), dtype=bool)
        for pursued in followed:
            moving[pursued.motion.rows] = True
        if len(targets := _targets(rows, saccades[included(saccades)], moving)) or not followed:
            tables["targets"] = targets
    if followed := [pursued for pursued in followed if pursued.measures["observed"]]:
        tables["pursuit"] = _pursuit(rows, followed, blurred)
        caught = saccades.index.isin([row for pursued in followed for row in pursued.catch_ups])
        saccades.insert(list(saccades).index("start_x"), "catch_up", caught.astype(int))
    saccades.loc[blurred[saccades.index.to_numpy(int)], list(_SHAPE)] = np.nan
    keys = [name for name in GROUPS if name in rows and name != "block"]
    summaries = []
    for _, cell in rows[included(rows)].groupby(keys, sort=False, dropna=False):
        within = {name: _within(table, cell, keys) for name, table in tables.items()}
        summary = _summary(_within(saccades[included(saccades)], cell, keys), within.get("targets"))
        summary |= pursuit.summary(within["pursuit"]) if followed else {}
        lost = {"lost": cell["x"].isna().mean()}
        summaries.append(dict(cell[keys].iloc[0]) | summary | lost)
    order = [*(name for name in public(saccades) if name != EXCLUDED), EXCLUDED]
    tables = {"measures": saccades[order], "subjects": pd.DataFrame(summaries), **tables}
    return Person(tables, list(map(pursuit.curves, followed)), bool(blurred.any()))


def _keyed(rows: pd.DataFrame, places: list[int], measured: pd.DataFrame) -> pd.DataFrame:
    """`measured`, after the person, condition and trial of each of the rows at `places`."""
    keys = rows[[name for name in (*GROUPS, "trial") if name in rows]].iloc[places]
    return pd.concat([keys.reset_index(drop=True), measured], axis=1)


def _pursuit(
    rows: pd.DataFrame, followed: list[pursuit.Followed], blurred: np.ndarray
) -> pd.DataFrame:
    """A row per motion. A sparse recording misses small saccades, so its count is left empty."""
    places = [pursued.motion.rows[0] for pursued in followed]
    measured = pd.DataFrame([pursued.measures for pursued in followed], dtype=float)
    measured.loc[blurred[places], ["n_catch_up", "catch_up_amplitude"]] = np.nan
    return _keyed(rows, places, measured)


def _within(table: pd.DataFrame, cell: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return table.merge(cell[keys].iloc[:1], on=keys) if len(table) else table


def _targets(rows: pd.DataFrame, saccades: pd.DataFrame, moving: np.ndarray) -> pd.DataFrame:
    """A row for each target that appears away from the eye, until it is `moving`.

    Short of it is positive.
    """
    time, target = rows["time"].to_numpy(), rows["target"].to_numpy()
    x = rows["x"].where(included(rows)).to_numpy()
    ends, records, last_rows = saccades.index.to_numpy(), [], []
    for span in trial_spans(rows):
        shown = span.start + np.flatnonzero(np.isfinite(target[span] + time[span]))
        showings = np.split(shown, np.flatnonzero(np.abs(np.diff(target[shown])) > JUMP) + 1)
        for number, whole in enumerate(showings):
            showing = whole[~np.maximum.accumulate(moving[whole])]
            seen = showing[np.isfinite(x[showing])]
            # What is shown before a trial's first step is the point to start from.
            before_step = number == 0 and len(showings) > 1
            if len(seen) < 2 or (before_step and abs(target[showing[0]]) < JUMP):
                continue
            distance = target[seen[0]] - x[seen[0]]
            if abs(distance) < NEAREST:
                continue
            short = np.sign(distance) * (target[seen] - x[seen])
            row = {"target": target[showing[0]], "distance": abs(distance)}
            row["undershoot"] = _ending(time[seen], short, abs(distance))
            during = saccades[(showing[0] <= ends) & (ends <= showing[-1])]
            covered = np.sign(distance) * (during["landing_x"] - during["start_x"])
            for _, primary in during[covered > abs(distance) / 3].head(1).iterrows():
                row["primary_undershoot"] = primary["undershoot"]
                # A target that is on every row appeared at time 0, if the trial began before that.
                constant = len(showing) == span.stop - span.start and primary["onset"] > 0
                row["latency"] = primary["onset"] - max(
                    time[showing[0]], 0 if constant else -np.inf
                )
            if "hand" in rows:
                hand = np.sign(distance) * (target[showing] - rows["hand"].to_numpy()[showing])
                row["hand_undershoot"] = _ending(time[showing], hand, abs(distance))
            records.append(row)
            last_rows.append(seen[-1])
    columns = [*_PER_TARGET, *["hand_undershoot"] * ("hand" in rows)]
    return _keyed(rows, last_rows, pd.DataFrame(records, columns=columns, dtype=float))


def _ending(time: np.ndarray, short: np.ndarray, distance: float) -> float:
    """The median shortfall over the last moments spent more than halfway to the target."""
    there = np.flatnonzero(short < distance / 2)
    if not len(there):
        return np.nan
    # If the eye then leaves, the moments of its leaving do not count.
    end = time[there[-1]] - ENDING * (there[-1] < np.flatnonzero(np.isfinite(short))[-1])
    last = there[(time[there] > end - ENDING) & (time[there] <= end)]
    return float(np.median(short[last])) if len(last) else np.nan


def main_sequence(saccades: pd.DataFrame) -> dict[str, float]:
    """Least squares for duration = intercept + slope·A, and for peak = peak at 10°·(A/10)^exponent.

    They are left empty for too few saccades, or amplitudes that are too alike to give a slope.
    The peak at 10° is given only if there are saccades on both sides of that size.
    """
    names = ("duration_slope", "duration_intercept", "peak_exponent", "peak_at_10")
    saccades = saccades.dropna(subset="peak_velocity")
    amplitude = saccades["amplitude"].to_numpy()
    if len(amplitude) < FEWEST or amplitude.max() < 1.5 * amplitude.min():
        return dict.fromkeys(names, np.nan)
    slope, intercept = np.polyfit(amplitude, saccades["duration"], 1)
    exponent, level = np.polyfit(np.log(amplitude / 10), np.log(saccades["peak_velocity"]), 1)
    peak = np.exp(level) if amplitude.min() <= 10 <= amplitude.max() else np.nan
    return dict(zip(names, (slope, intercept, exponent, peak), strict=True))


def _summary(saccades: pd.DataFrame, targets: pd.DataFrame | None) -> dict[str, float]:
    large = saccades[saccades["amplitude"] >= SMALLEST]
    summary = {"n_saccades": len(large), **large[list(_MEDIANS)].median(), **main_sequence(large)}
    if targets is None:
        return summary
    means = targets.loc[:, "undershoot":].mean()
    return summary | {"n_targets": targets["undershoot"].count(), **means}
