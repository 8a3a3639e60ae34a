"""One person's time series as a grid of trials by frames, for models that step through time.

Samples are numbered, never resampled, since interpolating would smooth the very noise that the
models measure. Each interval counts as its nearest whole number of frames.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ideomotor.errors import InputError
from ideomotor.sections import count
from ideomotor.tables import EXCLUDED, FILE, ROW, RUN, TRIAL, UNSEEN, Role, Table, make_room, place
from ideomotor.tables.formats import large
from ideomotor.tables.sequence import changes

MOST_FRAMES = 100_000
"""In one trial: 28 minutes at 60 Hz."""
MOST_CELLS = 20_000_000
"""In one fit's grid."""

TIME_ROLE = Role(
    "time",
    "the time of each sample",
    "clock",
    aliases=("t", "times", "timestamp", "timestamps", "time_stamp", "trial_time"),
    unit="s",
    series=True,
)


@dataclass(frozen=True)
class Clock:
    """The frame time `step`; and each row's `trial`, counted from 0, and `frame` within it.

    `placed` rows have a time, and a frame to themselves. Trials are `foreign` if they run at
    another rate than the rest. `unevenness` is the SD of a frame's length, as a share of it.
    """

    step: float
    trial: np.ndarray
    frame: np.ndarray
    placed: np.ndarray
    foreign: np.ndarray
    unevenness: float

    @property
    def lengths(self) -> np.ndarray:
        """How many frames each trial spans."""
        return self.frame[np.r_[changes(self.trial)[1:], True]] + 1


def clock(table: pd.DataFrame) -> Clock:
    """Number the samples of a checked table, or of a design."""
    begins = changes(table[TRIAL].to_numpy())
    trial, time = np.cumsum(begins) - 1, table["time"].to_numpy(float)
    timed = np.flatnonzero(np.isfinite(time))
    within = np.diff(trial[timed]) == 0
    rows, gaps = timed[1:][within], np.diff(time[timed])[within]
    if not (gaps > 0).any():
        raise InputError(
            f"{_where(table, begins)}time never advances within a trial. A time series needs a row "
            "per sample, or lists in its cells; check --column time=NAME and --column trial=NAME."
        )
    usual = gaps > 0
    counting = usual & (table[EXCLUDED] == "").to_numpy()[rows]
    counting = counting if counting.any() else usual
    typical = np.quantile(gaps[counting], 0.5, method="lower")
    # The mean of single frames, since the median of times in whole ms would be 2% off at 60 Hz.
    single = gaps[counting & (np.abs(gaps / typical - 1) < 0.5)]
    step = float(single.mean())
    steps = np.zeros(len(time))
    steps[rows] = np.rint(gaps / step)
    if (steps < 0).any():
        raise InputError(
            f"{_where(table, steps < 0)}time runs backwards within a trial. Sort each trial's rows "
            "by time; or if a new trial begins here, give it a number of its own."
        )
    total = np.cumsum(steps)
    frame = total - total[begins][trial]
    if frame.max() > MOST_FRAMES:
        raise InputError(
            f"{_where(table, frame > MOST_FRAMES)}this trial runs past {MOST_FRAMES:,} frames of "
            f"{step:.3g} s. Mend the time, or cut the recording into trials."
        )
    placed = np.isfinite(time)
    placed[rows] = steps[rows] > 0
    medians = pd.Series(gaps[usual]).groupby(trial[rows[usual]]).median()
    foreign = (np.abs(np.log(medians / step)) > 0.3).reindex(range(trial[-1] + 1), fill_value=False)
    return Clock(step, trial, frame.astype(int), placed, foreign.to_numpy(), single.std() / step)


def _where(table: pd.DataFrame, mask: np.ndarray) -> str:
    return f"{place(table, mask)}, column 'time': " if FILE in table else ""


def _flaws(table: pd.DataFrame, timing: Clock, names: Sequence[str]) -> np.ndarray:
    """How many frames were dropped, samples are missing, and time stamps are repeated."""
    whole = np.isfinite(table[list(names)].to_numpy(float)).all(axis=1)
    repeated = table["time"].notna().to_numpy() & ~timing.placed
    dropped = timing.lengths.sum() - timing.placed.sum()
    return np.array([dropped, (timing.placed & ~whole).sum(), repeated.sum()])


def _described(flaws: np.ndarray, unevenness: float, shortest: float, longest: float) -> list[str]:
    nouns = ("dropped frame", "missing sample", "repeated time stamp")
    bridged = [count(n, noun) for n, noun in zip(flaws, nouns, strict=True) if n]
    notes = [f"{', '.join(bridged)} (not scored)"] * bool(bridged)
    if unevenness > 0.05:
        notes.append(f"frame times are uneven (SD {unevenness:.0%} of a frame)")
    if longest > 1.05 * shortest:
        notes.append(f"trials last from {shortest:.2f} to {longest:.2f} s")
    return notes


def check_timing(table: Table, names: Sequence[str]) -> None:
    """Refuse a study whose clocks make no sense, and note what is irregular in the rest."""
    large.release(len(table.frame))
    people = list(table.frame.groupby("subject", sort=False).indices.values())
    needed = table.frame[["time", *names, TRIAL, EXCLUDED, FILE, ROW]]
    flaws, rates, unevenness, seconds = np.zeros(3, dtype=int), [], 0.0, []
    for rows in people:
        person = needed.take(rows)
        if len(people) > 1 and person["time"].nunique() < 2:
            continue  # This person's fit will fail, and nobody else's need.
        timing = clock(person)
        flaws += _flaws(person, timing, names)
        rates.append(round(1 / timing.step, 1))
        unevenness = max(unevenness, timing.unevenness)
        seconds += [(timing.lengths - 1) * timing.step]
    if not rates:
        clock(needed.take(people[0]))
    rate = " to ".join(f"{hertz:g}" for hertz in sorted({min(rates), max(rates)}))
    spans = np.concatenate(seconds)
    notes = _described(flaws, unevenness, spans.min(), spans.max())
    table.notes.append("; ".join([f"Samples come at {rate} Hz", *notes]) + ".")


def trial_rows(table: pd.DataFrame, series: Sequence[str]) -> pd.DataFrame:
    """A row per trial, with the columns that hold still within trials.

    A trial is excluded only if all of its samples are.
    """
    begins = changes(table[TRIAL].to_numpy())
    starts = np.flatnonzero(begins)
    steady = [
        name
        for name in table.columns.drop(list(series), errors="ignore")
        if name in (EXCLUDED, FILE, ROW) or not changes(pd.factorize(table[name])[0])[~begins].any()
    ]
    trials = table[steady].take(starts).reset_index(drop=True)
    counts = np.logical_or.reduceat((table[EXCLUDED] == "").to_numpy(), starts)
    return trials.assign(**{EXCLUDED: trials[EXCLUDED].mask(counts, "")})


def annotate(
    trials: pd.DataFrame, reasons: Mapping[str, ArrayLike] | None = None, **columns: ArrayLike
) -> pd.DataFrame:
    """`trials` with more columns, and each of the `reasons` given to those still included."""
    excluded = trials[EXCLUDED]
    for reason, applies in (reasons or {}).items():
        excluded = excluded.mask((excluded == "") & applies, reason)
    others = make_room(trials, columns).drop(columns=EXCLUDED)
    return others.assign(**columns, **{EXCLUDED: excluded})


@dataclass(frozen=True)
class Frames:
    """`values` by name, `time` among them, and whether each was `seen`: (trials, frames).

    Unseen values are bridged by straight lines, or held at the ends. The width is padded.
    """

    clock: Clock
    trials: pd.DataFrame
    values: dict[str, np.ndarray]
    seen: np.ndarray
    notes: list[str]

    def rows(self, grid: ArrayLike) -> np.ndarray:
        """A grid's value at each row of the table."""
        return np.asarray(grid)[self.clock.trial, self.clock.frame]


def padded_width(samples: int) -> int:
    """At least `samples`, and at most an eighth more, so that people share compiled programs."""
    unit = max(8, 1 << max(int(samples).bit_length() - 4, 0))
    return -(-max(int(samples) - 1, 1) // unit) * unit + 1


def frames(table: pd.DataFrame, names: Sequence[str]) -> Frames:
    """The columns `names` of one person's table on the grid."""
    timing = clock(table)
    lengths = timing.lengths
    shape = len(lengths), padded_width(lengths.max())
    if (cells := shape[0] * shape[1]) > MOST_CELLS:
        raise InputError(
            f"{shape[0]:,} trials of up to {lengths.max():,} frames make {cells:,} cells, and "
            f"one fit takes at most {MOST_CELLS:,}"
        )
    seen, values = np.zeros(shape, dtype=bool), {}
    whole = timing.placed & (table[EXCLUDED] == "").to_numpy()
    for name in ("time", *names):
        column, grid = table[name].to_numpy(float), np.full(shape, np.nan)
        grid[timing.trial[timing.placed], timing.frame[timing.placed]] = column[timing.placed]
        for row in grid:
            known = np.flatnonzero(np.isfinite(row))
            row[:] = np.interp(np.arange(shape[1]), known, row[known]) if len(known) else 0.0
        values[name] = grid
        whole &= np.isfinite(column)
    seen[timing.trial[whole], timing.frame[whole]] = True

    counts = seen.sum(axis=1)
    reasons = {"under three samples": counts < 3, "another frame rate": timing.foreign}
    trials = annotate(
        trial_rows(table, ("time", *names)), reasons, n_samples=counts, n_missing=lengths - counts
    )
    seconds = (lengths - 1) * timing.step
    flaws = _flaws(table, timing, names)
    notes = _described(flaws, timing.unevenness, seconds.min(), seconds.max())
    return Frames(timing, trials, values, seen, notes)


def shifted(grid: np.ndarray, by: ArrayLike, fill: float | None = None) -> np.ndarray:
    """Each trial from its frame `by` on, continued with its last value or with `fill`."""
    index = np.arange(grid.shape[1]) + np.reshape(by, (-1, 1))
    moved = np.take_along_axis(grid, index.clip(0, grid.shape[1] - 1), axis=1)
    return moved if fill is None else np.where(index < grid.shape[1], moved, fill)


def sampled(trials: Mapping[str, ArrayLike], lengths: ArrayLike, step: float) -> pd.DataFrame:
    """A design: a row per sample of these `trials`, which have `lengths` samples each."""
    table = pd.DataFrame(trials)
    lengths = np.broadcast_to(lengths, len(table))
    trial = np.repeat(np.arange(len(table)), lengths)
    frame = np.arange(len(trial)) - (np.cumsum(lengths) - lengths)[trial]
    if TRIAL not in table:
        run = table["block"] - 1 if "block" in table else 0
        table = table.assign(**{TRIAL: table.index, RUN: run, UNSEEN: 0, EXCLUDED: ""})
    return table.take(trial).reset_index(drop=True).assign(time=frame * step)
