"""The tracking experiment, and its model-free measures."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import Fitted, Measured, Paradigm, Spread, included
from ideomotor.paradigms.tracking import figures
from ideomotor.paradigms.tracking.correlograms import SERIES, correlogram
from ideomotor.sections import Section, number
from ideomotor.series import PREDICTED_ROWS, cell_columns, summarise
from ideomotor.tables import FILE, TRIAL, TRIAL_ROLE, Data, Reading, Role, Table, frames, public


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
        series = frame.loc[included(frame), list(SERIES)]
        within = series - series.groupby(frame[TRIAL]).transform("mean")
        file = frame[FILE].iloc[0]
        for name in SERIES:
            if not within[name].std() > 1e-9 * series[name].abs().max():
                raise InputError(
                    f"{file}, column {table.columns[name]!r}: the {name} never moves. Name it with "
                    f"--column {name}=NAME."
                )
        target, cursor = (series[name] for name in SERIES)
        where = f"{file}, column {table.columns['cursor']!r}"
        if abs((cursor - target).median()) > 3 * target.std() or cursor.std() > 5 * target.std():
            raise InputError(
                f"{where}: the target is at {number(target.mean())} ± {number(target.std())} and "
                f"the cursor at {number(cursor.mean())} ± {number(cursor.std())}. Give them the "
                'same origin and unit, as with --derive "cursor=cursor-960".'
            )
        if within["target"].corr(within["cursor"]) < -0.5:
            raise InputError(
                f"{where}: the cursor moves against the target. If its axis points the other way, "
                'flip it, as with --derive "cursor=1080-cursor".'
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
        people = [rows for _, rows in table.frame.groupby("subject", sort=False)]
        own_trials, own_cells, own_curves = zip(*spread(_measure, people), strict=True)
        trials, subjects = (pd.concat(each, ignore_index=True) for each in (own_trials, own_cells))
        curves = [curve for person in own_curves for curve in person]
        sections = figures.describe_measures(trials, subjects, curves)
        return Measured({"measures": public(trials), "subjects": subjects}, sections)

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return figures.describe_fit(fitted)


def _measure(person: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, list[pd.Series]]:
    """One person's trials, their conditions, and a correlogram for each condition."""
    grid = frames.frames(person, SERIES)
    squares, counted = (grid.values["cursor"] - grid.values["target"]) ** 2, included(grid.trials)
    error = np.sqrt((squares * grid.seen).sum(1) / grid.seen.sum(1).clip(1))
    trials = frames.annotate(grid.trials, error=np.where(counted, error, np.nan))
    cells, curves = summarise(trials, ["error"]), []
    cell = trials.groupby(cell_columns(trials), dropna=False).ngroup().to_numpy()
    for index in range(len(cells)):
        curves.append(curve := correlogram(grid, counted & (cell == index)))
        cells.loc[index, ["peak", "lag"]] = (curve.max(), curve.idxmax()) if curve.any() else np.nan
    return trials, cells, curves
