"""The columns of a reaching study, and what is refused in them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ideomotor import tables
from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.paradigms.reach import exports, rests
from ideomotor.paradigms.reach.design import more_dots
from ideomotor.paradigms.reach.paths import AXES, trial_begins
from ideomotor.sections import count
from ideomotor.tables import Data, Reading, Role, Table, place
from ideomotor.tables.frames import TIME_ROLE


def _axis(name: str, meaning: str) -> Role:
    spellings = ["{}pos", "{}_pos", "pos_{}", "{}_position", "position_{}", "mouse_{}", "{}_mouse"]
    spellings += ["cursor_{}", "hand_{}", "finger_{}", "{}_coord", "{}_mm", "{}_cm", "{}_px"]
    return Role(
        name,
        meaning,
        required=name == "x",
        series=True,
        aliases=tuple(spelling.format(name) for spelling in spellings),
        fallbacks=(f"{name}pos*", f"*.{name}"),
    )


def _dots(side: str) -> Role:
    names = (f"dots_{side}", f"{side}_dots", f"num_{side}", f"n_dots_{side}")
    return Role(f"n_{side}", f"the number of dots on the {side}", required=False, aliases=names)


ROLES = (
    tables.TRIAL_ROLE,
    replace(
        TIME_ROLE,
        aliases=("t", "times", "timestamp", "timestamps", "mouse_time", "sample_time"),
        fallbacks=("timestamps*", "*.time"),
    ),
    _axis("x", "the lateral position, rightward positive"),
    _axis("y", "the position ahead"),
    _axis("z", "the position on the third axis"),
    tables.CORRECT_ROLE,
    _dots("left"),
    _dots("right"),
)


def read(data: Data, instructions: Reading) -> Table:
    """A checked table with a row per sample."""
    formats = {".mt": exports.read_mousetracker}
    table = tables.read_table(data, ROLES, instructions, formats=formats, reshape=exports.reshape)
    for name in ("y", "z", "n_left", "n_right", "condition"):
        if name in table.frame and table.frame[name].isna().all():
            del table.frame[name], table.columns[name]
    frame, begins = table.frame, trial_begins(table.frame)
    trial = np.cumsum(begins) - 1
    known = np.flatnonzero(frame["time"].notna() & frame["x"].notna())
    if len(known) <= trial[-1] + 1:
        raise InputError(
            f"{place(frame, begins)}: each trial has a single position, not a path. Give a row per "
            "sample with the trial's number, or lists of samples in the cells. PsychoPy's mouse "
            "must save its state on every frame."
        )
    _mend_clock(table, trial, known)
    axes = [name for name in AXES if name in frame]
    whole = ~np.isnan(sum(frame[name].to_numpy(float) for name in ("time", *axes)))
    rows = np.flatnonzero(whole & included(frame))
    edges = np.flatnonzero(np.diff(trial[rows], prepend=-1, append=-1))
    first, last = rows[edges[:-1]], rows[edges[1:] - 1]
    ends = {name: np.diff(frame[name].to_numpy()[[first, last]], axis=0)[0] for name in axes}
    _check_axes(table, ends)
    _check_dots(table, trial, trial[first], ends["x"])
    if gaps := int((~whole).sum()):
        table.notes.append(f"Paths are interpolated across {count(gaps, 'incomplete sample')}.")
    rests.mend_starts(table, axes)
    rests.mend_pauses(table, axes)
    return table


def _mend_clock(table: Table, trial: np.ndarray, known: np.ndarray) -> None:
    """Refuse time that runs backwards, unless the computer's clock was plainly set back.

    That is rare, goes back a long way, and leaves the path unbroken.
    """
    frame = table.frame
    time, x = frame["time"].to_numpy()[known], frame["x"].to_numpy()[known]
    steps, within = np.diff(time), np.diff(trial[known]) == 0
    back = np.flatnonzero((steps < 0) & within)
    if not len(back):
        return
    usual = np.median(np.abs(steps[within & (steps != 0)]))
    reset = (steps[back] < -10 * usual) & (np.abs(np.diff(x)[back]) < 0.5 * x.std())
    reset &= len(back) <= 0.05 * (trial[-1] + 1)
    where = place(frame, np.arange(len(frame)) == known[back[reset.argmin()] + 1])
    if not reset.all():
        raise InputError(
            f"{where}, column {table.columns['time']!r}: time runs backwards within a trial. If a "
            "new trial begins here, name the column that tells them apart with --column "
            "trial=NAME or block=NAME. Otherwise put the samples in order of time."
        )
    lost = pd.Series(0.0, frame.index)
    lost.iloc[known[back + 1]] = usual - steps[back]
    frame["time"] += lost.groupby(trial).cumsum()
    table.notes.append(
        f"The clock was set back during a trial {count(len(back), 'time')}, first at {where}. "
        f"Each such step is taken to have lasted the usual {1000 * usual:.3g} ms."
    )


def _check_axes(table: Table, ends: dict[str, np.ndarray]) -> None:
    """Refuse targets that lie along another axis than x: each deviation would have the wrong sign.

    `ends` has each trial's last position less its first. Paths that were all mirrored to one side
    beforehand split along no axis, and pass.
    """
    if len(ends["x"]) < 10:
        return
    clear = 0.2 * max(np.median(np.abs(end)) for end in ends.values())
    # The shares of paths that go the rarer way and the commoner way along each axis.
    ways = {name: sorted([np.mean(e > clear), np.mean(e < -clear)]) for name, e in ends.items()}
    axis = max(ways, key=ways.__getitem__)
    if ways["x"][0] < 0.02 and ways["x"][1] > 0.5 and ways[axis][0] > 0.25:
        x, other = table.columns["x"], table.columns[axis]
        raise InputError(
            f"{place(table.frame, included(table.frame))}, column {x!r}: the paths "
            f"all go one way along it, and part ways along {other!r}. x must be the axis on which "
            f'the two targets differ: add --column "x={other}" --column "{axis}={x}".'
        )


def _check_dots(table: Table, trial: np.ndarray, scored: np.ndarray, ends: np.ndarray) -> None:
    """`ends` are how far to the right the `scored` trials end."""
    frame = table.frame
    given = [name for name in ("n_left", "n_right") if name in frame]
    if len(given) == 1:
        (other,) = {"n_left", "n_right"} - {*given}
        raise InputError(
            f"{place(frame, trial >= 0)}: column {table.columns[given[0]]!r} counts one side's "
            f"dots, but none counts the other's. Name it with --column {other}=NAME."
        )
    for name in given:
        if (negative := frame[name] < 0).any():
            raise InputError(
                f"{place(frame, negative)}, column {table.columns[name]!r}: a number of dots "
                "cannot be negative. Mend it, or leave the cell empty."
            )
    if not given:
        return
    dots = frame[given].groupby(trial).last().take(scored)
    agrees = pd.Series(more_dots(dots) * np.sign(ends)).dropna()
    if agrees.sum() < -3 * np.sqrt(len(agrees)):
        raise InputError(
            f"{place(frame, trial >= 0)}, column {table.columns['x']!r}: {(agrees < 0).mean():.0%} "
            "of reaches end on the side with fewer dots. If x grows leftward, or the task was to "
            'choose the fewer, add --derive "x=-x".'
        )
