"""Model-free measures: each saccade, each target's undershoot, and each person's main sequence."""

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.paradigms.eye.saccades import GROUPS, detect, trial_spans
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
_MEDIANS = ("amplitude", "duration", "peak_velocity", "skew")


def measure_person(rows: pd.DataFrame, window: int) -> dict[str, pd.DataFrame]:
    """The tables `measures`, `subjects` and, where there are targets, `targets`."""
    rows = rows.reset_index(drop=True)
    saccades, _ = detect(rows, window)
    tables = {}
    if "target" in rows and rows["target"].notna().any():
        toward = np.sign(saccades["landing_x"] - saccades["start_x"])
        aimed = toward * (saccades["target"] - saccades["start_x"]) >= SMALLEST
        saccades = make_room(saccades, ["undershoot"])
        undershoot = (toward * (saccades["target"] - saccades["landing_x"])).where(aimed)
        saccades.insert(list(saccades).index("start_x"), "undershoot", undershoot.to_numpy())
        tables["targets"] = _targets(rows, saccades[included(saccades)])
    keys = [name for name in GROUPS if name in rows and name != "block"]
    summaries = []
    for _, cell in rows[included(rows)].groupby(keys, sort=False, dropna=False):
        targets = _within(tables["targets"], cell, keys) if tables else None
        summary = _summary(_within(saccades[included(saccades)], cell, keys), targets)
        lost = {"lost": cell["x"].isna().mean()}
        summaries.append(dict(cell[keys].iloc[0]) | summary | lost)
    order = [*(name for name in public(saccades) if name != EXCLUDED), EXCLUDED]
    return {"measures": saccades[order], "subjects": pd.DataFrame(summaries), **tables}


def _within(table: pd.DataFrame, cell: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return table.merge(cell[keys].iloc[:1], on=keys) if len(table) else table


def _targets(rows: pd.DataFrame, saccades: pd.DataFrame) -> pd.DataFrame:
    """A row for each target that appears away from the eye. Short of it is positive."""
    time, target = rows["time"].to_numpy(), rows["target"].to_numpy()
    x = rows["x"].where(included(rows)).to_numpy()
    ends, records, last_rows = saccades.index.to_numpy(), [], []
    for span in trial_spans(rows):
        shown = span.start + np.flatnonzero(np.isfinite(target[span] + time[span]))
        showings = np.split(shown, np.flatnonzero(np.abs(np.diff(target[shown])) > JUMP) + 1)
        for number, showing in enumerate(showings):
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
                row["latency"] = primary["onset"] - time[showing[0]]
            if "hand" in rows:
                hand = np.sign(distance) * (target[showing] - rows["hand"].to_numpy()[showing])
                row["hand_undershoot"] = _ending(time[showing], hand, abs(distance))
            records.append(row)
            last_rows.append(seen[-1])
    keys = rows[[name for name in (*GROUPS, "trial") if name in rows]].iloc[last_rows]
    columns = [*_PER_TARGET, *["hand_undershoot"] * ("hand" in rows)]
    measured = pd.DataFrame(records, columns=columns, dtype=float)
    return pd.concat([keys.reset_index(drop=True), measured], axis=1)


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
    """
    names = ("duration_slope", "duration_intercept", "peak_exponent", "peak_at_10")
    amplitude = saccades["amplitude"].to_numpy()
    if len(amplitude) < FEWEST or amplitude.max() < 1.5 * amplitude.min():
        return dict.fromkeys(names, np.nan)
    slope, intercept = np.polyfit(amplitude, saccades["duration"], 1)
    exponent, level = np.polyfit(np.log(amplitude / 10), np.log(saccades["peak_velocity"]), 1)
    return dict(zip(names, (slope, intercept, exponent, np.exp(level)), strict=True))


def _summary(saccades: pd.DataFrame, targets: pd.DataFrame | None) -> dict[str, float]:
    large = saccades[saccades["amplitude"] >= SMALLEST]
    summary = {"n_saccades": len(large), **large[list(_MEDIANS)].median(), **main_sequence(large)}
    if targets is None:
        return summary
    means = targets.loc[:, "undershoot":].mean()
    return summary | {"n_targets": targets["undershoot"].count(), **means}
