"""Frames placed among any task's events: rows that have an `onset` on the task's clock."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import included, level_names
from ideomotor.paradigms.faces import alignment
from ideomotor.paradigms.faces.alignment import CLOCK, LABELS, TOLERANCE
from ideomotor.sections import count
from ideomotor.tables import (
    COMMON_ROLES,
    EXCLUDED,
    FILE,
    TRIAL,
    TRIAL_ROLE,
    Data,
    Reading,
    Role,
    Table,
    make_room,
    matching,
    place,
    public,
    read_table,
    units,
)
from ideomotor.tables.frames import TIME_ROLE
from ideomotor.tables.study import FROM_FILE

BASELINE = 0.5
"""Seconds before an onset that show the face as it was."""
FRAME = "_frame"
"""A frame's position in its table."""
_LONGEST = 200
"""Events that typically last or lie more than this apart may be in milliseconds."""
_BRIEFEST_MS = 15
"""No event in milliseconds is shorter than about one frame of a screen."""
_FEWEST_SAMPLES = 5
"""Rows to an onset from which a table is taken to hold samples, not events."""


def _spellings(*stems: str) -> tuple[str, ...]:
    return tuple(stem + unit for stem in stems for unit in ("", "_s", "_sec", "_ms"))


# These are plain numbers, since no size tells a block in seconds from a trial in milliseconds.
ONSET = Role(
    "onset",
    "when each event began on the task's clock",
    aliases=_spellings("onset", "onset_time", "trial_onset", "event_onset"),
    fallbacks=_spellings("stimulus_onset", "stim_onset", "trial_start", "start_time", "start"),
)
_ROLES = (
    ONSET,
    Role("duration", "how long it lasted", required=False, aliases=_spellings("duration")),
    replace(COMMON_ROLES[3], fallbacks=("trial_type", "event_type", "event")),
)


@dataclass(frozen=True)
class Events:
    """A row per event, indexed by its `_trial`, and the columns that tell clocks apart."""

    trials: pd.DataFrame
    keys: list[str]


def read(data: Data, reading: Reading) -> Table:
    """A row per event, with `onset` and `duration` in seconds; NaN for an unknown duration."""
    untimed = {role: name for role, name in reading.columns.items() if role != "time"}
    numbered = untimed.pop("trial", None)
    table = read_table(data, _ROLES, replace(reading, columns=untimed))
    frame = table.frame
    headings = tuple(map(str, frame))
    timed = "time" in reading.columns or matching.candidates(TIME_ROLE, headings)[1]
    repeats = (frame["onset"].diff() == 0).mean()
    sampled = bool(timed) and repeats > 1 - 1 / _FEWEST_SAMPLES
    if sampled:
        table = read_table(data, (*_ROLES, TIME_ROLE, TRIAL_ROLE), reading)
    elif names := matching.spelled(numbered or "", headings) or list(
        matching.candidates(TRIAL_ROLE, headings)[1]
    ):
        # The number is only a label here, since one trial may have several events.
        table.frame = frame.assign(trial=frame[names[0]])
    for name in ("onset", "duration"):
        unit = matching.stated_unit(table.columns.get(name, "")) or "s"
        table.frame[name] = table.frame.get(name, np.nan) / units.PER_SECOND[unit]
    frame = _one_row_each(table.frame) if sampled else table.frame
    if (negative := (frame["duration"] < 0) & included(frame)).any():
        raise InputError(f"{place(frame, negative)}: a duration is negative. Mend it, or empty it.")
    table.frame = frame
    return table


def _one_row_each(samples: pd.DataFrame) -> pd.DataFrame:
    """Trials of samples as events, from the first sample to the last, with what is constant."""
    samples = samples.assign(onset=alignment.onsets(samples))
    samples = samples[included(samples)]
    trials = samples.groupby(TRIAL)
    constant = [name for name in public(samples) if trials[name].nunique().max() <= 1]
    rows = trials.first()[[*constant, *samples.columns.drop([*public(samples), TRIAL])]]
    first, last = trials["time"].min(), trials["time"].max()
    return rows.assign(onset=rows["onset"] + first, duration=last - first).reset_index()


def check(faces: pd.DataFrame, task: Table, notes: list[str]) -> Events:
    """The events that count, refusing whatever would leave the alignment to a guess."""
    frame = task.frame.dropna(subset="onset")
    alone = faces["subject"].nunique() == frame["subject"].nunique() == 1
    if alone and task.columns["subject"] == FROM_FILE:
        frame = frame.assign(subject=faces["subject"].iloc[0])
        notes.append(f"The events name no one, so they are taken as {faces['subject'].iloc[0]}'s.")
    keys = alignment.clock_keys(faces, frame)
    frame = frame.assign(**{CLOCK: alignment.clock_names(frame, keys)})
    _refuse_restarts(frame)
    if (endless := ~(frame["duration"] > 0)).any():
        gaps = _until_next(frame)
        if np.isnan(usual := gaps.median()):
            raise InputError(
                f"{place(frame, endless)}: the event has no duration. Give one, as with "
                "--align-derive duration=2."
            )
        frame["duration"] = frame["duration"].mask(endless, np.fmin(gaps, usual))
        notes.append(
            f"{count(endless.sum(), 'event')} without a duration got {usual:.3g} s, the median "
            "time between onsets, or less where the next began sooner."
        )
    frame = frame[included(frame)]
    _refuse_long_durations(frame)
    alignment.require_overlap(faces, frame[CLOCK], keys)
    frame = make_room(frame, set(LABELS.values()) - {"trial"}).rename(columns=LABELS)
    if "trial" not in frame:
        frame["trial"] = frame.groupby(CLOCK).cumcount() + 1
    first = [name for name in (*keys, *LABELS.values(), "onset", "duration") if name in frame]
    rest = frame.columns.drop([*first, EXCLUDED, TRIAL])
    return Events(frame[[*first, *rest]].reset_index(drop=True), keys)


def _until_next(frame: pd.DataFrame) -> pd.Series:
    """Seconds from each onset to the next later one on its clock."""

    def gaps(onsets: pd.Series) -> np.ndarray:
        distinct = np.r_[np.unique(onsets), np.nan]
        return distinct[np.searchsorted(distinct[:-1], onsets, "right")] - onsets.to_numpy()

    return frame.groupby(CLOCK)["onset"].transform(gaps)


def _refuse_long_durations(frame: pd.DataFrame) -> None:
    """Durations in milliseconds, beside onsets in seconds, put many events under way at once."""
    usual, gaps = frame["duration"].median(), _until_next(frame).dropna()
    if len(gaps) > 1 and usual > max(_BRIEFEST_MS, 10 * gaps.mean()):
        raise InputError(
            f"{frame[FILE].iloc[0]}: events begin every {gaps.mean():.3g} s but last {usual:,.0f}, "
            'which cannot be seconds. Rescale, as with --align-derive "duration=duration/1000".'
        )


def _refuse_restarts(frame: pd.DataFrame) -> None:
    """Events may overlap, as a cue and its block do, but not because a clock began again."""
    frame = frame[included(frame)]
    for clock, rows in frame.groupby(CLOCK):
        parts = rows.groupby([name for name in (FILE, "run") if name in rows], observed=True)
        spans = parts["onset"].agg(["min", "max"]).sort_values("min")
        shared = (spans["min"] <= spans["max"].shift()).any()
        # Rows in another order than time's are fine, so long as the events then stand apart.
        ordered = rows.sort_values("onset")
        ends = ordered["onset"] + ordered["duration"].fillna(0)
        close = (ordered["onset"] < ends.shift() - TOLERANCE) | ordered["onset"].duplicated()
        jumbled = (rows["onset"].diff() < 0).any() and close.mean() > 0.25
        if shared or jumbled or len(rows) > 2 > rows["onset"].nunique():
            raise InputError(
                f"{rows[FILE].iloc[-1]}: the onsets of {clock} begin again. They must run on from "
                "trial to trial; where the clock begins again, give videos and events a session "
                "or a run, or keep one with --align-where."
            )


def around(frames: pd.DataFrame, events: Events, before: float = BASELINE) -> pd.DataFrame:
    """A row for each event and frame from `before` its onset to its end.

    The columns are the event's `_trial`, the `_frame` and the `trial_time` since the onset.
    `frames` need their `task_time`.
    """
    times, parts = frames["task_time"].to_numpy(float), []
    on_clock = frames.groupby(alignment.clock_names(frames, events.keys)).indices
    for clock, trials in events.trials.groupby(CLOCK):
        rows = on_clock.get(clock, np.empty(0, int))
        rows = rows[np.argsort(times[rows])]
        onset = trials["onset"].to_numpy()
        edges = np.array([onset - before, onset + trials["duration"].to_numpy()])
        first, stop = np.searchsorted(times[rows], edges - 1e-9)
        inside = np.concatenate([rows[a:b] for a, b in zip(first, stop, strict=True)])
        since = (times[inside] - onset.repeat(stop - first)).round(9)
        columns = {TRIAL: trials.index.repeat(stop - first), FRAME: inside, "trial_time": since}
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def align(frames: pd.DataFrame, events: Events) -> pd.DataFrame:
    """`frames` with `task_time`, and the labels and `trial_time` of the newest event under way."""
    trials, task_time = events.trials, alignment.task_times(frames, events.keys)
    pairs = around(frames.assign(task_time=task_time), events, 0.0)
    typical = max(trials["duration"].median(), np.nan_to_num(_until_next(trials).median()))
    if typical > _LONGEST and trials["duration"].sum() + np.ptp(trials["onset"]) > 20 * (
        task_time.groupby(frames["subject"]).agg(np.ptp).sum()
    ):
        raise InputError(
            f"{trials[FILE].iloc[0]}: events last or lie {typical:,.0f} apart, which cannot be "
            'seconds. Rescale them, as with --align-derive "onset=onset/1000" --align-derive '
            '"duration=duration/1000".'
        )
    if pairs.empty:
        raise alignment.nothing_inside(task_time, trials["onset"])
    newest = pairs.sort_values("trial_time", kind="stable").drop_duplicates(FRAME)
    newest = newest.set_index(FRAME).reindex(range(len(frames))).set_axis(frames.index)
    during = trials.reindex(newest[TRIAL]).set_axis(frames.index)
    added = {name: during[name].convert_dtypes() for name in LABELS.values() if name in during}
    added = {"task_time": task_time, **added, "trial_time": newest["trial_time"]}
    return make_room(frames, added).assign(**added)


def conditions(events: Events) -> pd.Series:
    """Each event's condition, as a categorical in sorted order. Without any, there is one."""
    given = events.trials.get("trial_condition")
    if given is None or given.isna().all():
        given = pd.Series("all trials", events.trials.index)
    given = given.dropna().sort_values()
    names = list(level_names(given))
    ordered = pd.Categorical(names, list(dict.fromkeys(names)))
    return pd.Series(ordered, given.index, name="trial_condition").reindex(events.trials.index)
