"""The tracking experiment, and its model-free measures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.errors import InputError
from ideomotor.model import Fitted, Measured, Paradigm, Spread, included
from ideomotor.sections import Listing, Panels, Section, number
from ideomotor.series import PREDICTED_ROWS, paired
from ideomotor.tables import (
    EXCLUDED,
    FILE,
    TRIAL,
    TRIAL_ROLE,
    Data,
    Reading,
    Role,
    Table,
    frames,
    public,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SERIES = ("target", "cursor")
_LONGEST_LAG = 1.0
_MOST_CURVES = 120


class Tracking(Paradigm):
    """A target takes a random walk along one axis, and the person follows it with a cursor."""

    name = "tracking"
    summary = "Following a wandering target with a cursor"
    predicted_rows = PREDICTED_ROWS
    roles = (
        TRIAL_ROLE,
        frames.TIME_ROLE,
        Role("target", "the target's position", series=True, aliases=("target_x", "target_pos*")),
        Role(
            "cursor",
            "the cursor's position, in the target's unit",
            series=True,
            aliases=("cursor_x", "cursor_pos*"),
            fallbacks=("response", "mouse", "mouse_x"),
        ),
    )

    def read(self, data: Data, instructions: Reading) -> Table:
        table = super().read(data, instructions)
        frames.check_timing(table, SERIES)
        frame = table.frame
        target, cursor = (frame[name][included(frame)] for name in SERIES)
        within = (target - target.groupby(frame[TRIAL]).transform("mean")).std()
        where = f"{frame[FILE].iloc[0]}, column {table.columns['target']!r}"
        if not within > 1e-9 * target.abs().max():
            raise InputError(f"{where}: the target never moves. Name it with --column target=NAME.")
        if abs((cursor - target).median()) > 3 * target.std() or cursor.std() > 5 * target.std():
            raise InputError(
                f"{where}: the target is at {number(target.mean())} ± {number(target.std())} and "
                f"the cursor at {number(cursor.mean())} ± {number(cursor.std())}. Give them the "
                'same origin and unit, as with --derive "cursor=cursor-960".'
            )
        return table

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        """20 trials of 10 s at 60 Hz, with steps of SD 1."""
        walks = rng.standard_normal((trials or 20, 601)).cumsum(axis=1)
        table = frames.sampled({"trial": np.arange(len(walks)) + 1}, walks.shape[1], 1 / 60)
        return table.assign(target=(walks - walks[:, :1]).ravel())

    def measure(self, table: Table, spread: Spread) -> Measured:
        """Per trial the root-mean-square `error`; per person and condition also the correlogram's
        `peak` and its `lag` in seconds.
        """
        trials, subjects, curves = [], [], []
        by = [name for name in ("subject", "condition") if name in table.frame]
        for _, person in table.frame.groupby("subject", sort=False):
            grid = frames.frames(person, SERIES)
            squares = (grid.values["cursor"] - grid.values["target"]) ** 2
            error = np.sqrt((squares * grid.seen).sum(1) / grid.seen.sum(1).clip(1))
            own = frames.annotate(grid.trials, error=np.where(included(grid.trials), error, np.nan))
            trials.append(own)
            for key, rows in own[included(own)].groupby(by, sort=False, dropna=False):
                curves.append(curve := correlogram(grid, rows.index))
                found = {"error": rows["error"].mean(), "peak": curve.max(), "lag": curve.idxmax()}
                subjects.append(dict(zip(by, key, strict=True)) | {"n_trials": len(rows)} | found)
        tables = {"measures": public(pd.concat(trials, ignore_index=True))}
        tables["subjects"] = pd.DataFrame(subjects)
        plot = plotting.panel(partial(_draw_each, curves[:_MOST_CURVES]), _CORRELOGRAM)
        listing = Listing(tables["subjects"], "Lags are in seconds.", "subjects.csv", printed=True)
        return Measured(tables, [Section("Tracking", [plot, listing])])

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        tables, some = paired(fitted)
        colours = {None: plotting.INK, **plotting.colours(fitted.models)}
        plots = [
            plotting.panel(partial(_draw_trial, tables, colours), "One trial"),
            plotting.panel(partial(_draw_correlograms, tables, colours), _CORRELOGRAM),
        ]
        caption = (
            f"Left: the first trial. Right: {_CORRELOGRAM.lower()} Each model tracked the same "
            "targets at each person's best fit. If the data's curve rises later than a model's, "
            f"set the option delay to the difference.{some}"
        )
        key = {"target": plotting.GREY, "data": plotting.INK, **plotting.colours(fitted.models)}
        return [Section("Data and predictions", [Panels(plots, caption, key)])]


_CORRELOGRAM = "How the cursor's steps correlate with the target's earlier steps."


def correlogram(grid: frames.Frames, rows: Any) -> pd.Series:
    """The correlation of the cursor's steps with the target's in these trials, by lag (s)."""
    counts = (grid.seen[:, 1:] & grid.seen[:, :-1])[rows]
    target, cursor = (np.diff(grid.values[name][rows]) * counts for name in SERIES)
    width = counts.shape[1]
    lags = np.arange(min(round(_LONGEST_LAG / grid.clock.step), width - 1) + 1)
    sums = np.array([np.vdot(target[:, : width - lag], cursor[:, lag:]) for lag in lags])
    scale = np.sqrt((target**2).sum() * (cursor**2).sum())
    return pd.Series(sums / (scale or 1.0), lags * grid.clock.step)


def _draw_each(curves: Sequence[pd.Series], axes: Axes) -> None:
    for curve in curves:
        axes.plot(curve.index, curve, color=plotting.PALETTE[0], alpha=0.6, linewidth=1)
    axes.set(xlabel="Lag (s)", ylabel="Correlation")


def _draw_trial(tables: Mapping[Any, pd.DataFrame], colours: Mapping[Any, str], axes: Axes) -> None:
    data = tables[None]
    first = data[TRIAL][included(data)].iloc[0]
    for label, table in tables.items():
        rows = table[(table[TRIAL] == first) & (table.get("_replicate", 0) == 0)]
        if label is None:
            axes.plot(rows["time"], rows["target"], color=plotting.GREY, linewidth=0.6)
        axes.plot(rows["time"], rows["cursor"], color=colours[label], linewidth=1)
    axes.set(xlabel="Time (s)", ylabel="Position")


def _draw_correlograms(
    tables: Mapping[Any, pd.DataFrame], colours: Mapping[Any, str], axes: Axes
) -> None:
    lags = np.linspace(0, _LONGEST_LAG, 61)
    for label, table in tables.items():
        curves = []
        for _, person in table[included(table)].groupby("subject"):
            if person["time"].nunique() > 2:
                once = person[person["_replicate"] == 0] if "_replicate" in person else person
                grid = frames.frames(once[[*SERIES, "time", TRIAL, EXCLUDED]], SERIES)
                curve = correlogram(grid, included(grid.trials))
                curves.append(np.interp(lags, curve.index, curve))
        if curves:
            axes.plot(lags, np.mean(curves, axis=0), color=colours[label])
    axes.set(xlabel="Lag (s)", ylabel="Correlation")
