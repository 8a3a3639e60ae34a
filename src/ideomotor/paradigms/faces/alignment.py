"""Frames on a task's clock, and their places in driving trials.

A frame is at `video_start + time` on the task's clock, and a driving sample at `onset + time`.
Both offsets must be given: nothing here is estimated.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.paradigms.faces.evidence import RECORDING, START
from ideomotor.sections import listed
from ideomotor.tables import FILE, TRIAL, cells, make_room, place
from ideomotor.tables.participants import key_text, near_miss

CLOCK = "_clock"
TOLERANCE = 0.002
"""Seconds, for times that were rounded when they were written."""
LABELS = {"trial": "trial", "block": "trial_block", "condition": "trial_condition"}


@dataclass(frozen=True)
class Drives:
    """Driving samples with their `task_time`, and the columns that tell one clock from another."""

    samples: pd.DataFrame
    keys: list[str]

    @property
    def trials(self) -> pd.DataFrame:
        """A row per trial, indexed by its `_trial`."""
        firsts = self.samples.drop_duplicates(TRIAL).set_index(TRIAL)
        return firsts[[name for name in (*self.keys, *LABELS.values(), "onset") if name in firsts]]


def clock_names(frame: pd.DataFrame, keys: list[str]) -> pd.Series:
    """A name for each row's clock. A session or run numbered 01 is the one numbered 1."""
    names = key_text(frame["subject"], "subject")
    for key in keys[1:]:
        label = key_text(frame[key], key).str.replace(r"^0+(\d)", r"\1", regex=True)
        names = names + f", {key} " + label.fillna("none")
    return names


def clock_keys(faces: pd.DataFrame, task: pd.DataFrame, files: str = "events") -> list[str]:
    """The columns that tell one clock from another, once every recording has its start."""
    _check_starts(faces)
    keys = ["subject", *(key for key in ("session", "run") if key in faces and key in task)]
    for what, frame in (("faces", faces), (files, task)):
        for key in {"session"} & set(frame) - set(keys):
            if (frame.groupby("subject")[key].nunique() > 1).any():
                raise InputError(
                    f"Only the {what} tell a person's sessions apart, and each session has its "
                    "own clock. Name the session on both sides, as in sub-01_ses-2_video.mp4."
                )
    return keys


def require_overlap(faces: pd.DataFrame, clocks: pd.Series, keys: list[str]) -> None:
    """Refuse a task none of whose `clocks` has a recording."""
    ours, theirs = clock_names(faces.drop_duplicates(RECORDING), keys).unique(), clocks.unique()
    if not set(ours) & set(theirs):
        raise InputError(
            f"No one is in both the faces ({listed(ours, 4)}) and the task's files "
            f"({listed(theirs, 4)}).{near_miss(ours, theirs)} Name each video after its person, "
            "and give the task's files a column `subject`."
        )


def check(faces: pd.DataFrame, driving: pd.DataFrame) -> Drives:
    """The trials on the task's clock, refusing whatever would leave the alignment to a guess."""
    keys = clock_keys(faces, driving, "driving files")
    driving = driving.assign(onset=onsets(driving))
    driving["position"] = driving["position"].where(included(driving))
    driven = driving["position"].groupby(driving[TRIAL]).transform("count") > 0
    driving = driving[driven & driving["time"].notna()]
    labels = {new: driving[old] for old, new in LABELS.items() if old in driving}
    samples = driving[[*keys, TRIAL, FILE, "onset", "position"]].assign(
        task_time=driving["onset"] + driving["time"], **labels
    )
    samples[CLOCK] = clock_names(samples, keys)
    spans = _spans(samples, TRIAL)
    if (overlap := _overlapping(spans)) is not None:
        raise InputError(
            f"{overlap[FILE]}: two trials of {overlap[CLOCK]} are both under way at "
            f"{overlap['first']:g} s on the task's clock. `onset` must run on from trial to "
            "trial; where the clock begins again, give videos and trials a session or a run."
        )
    gaps = spans.groupby(CLOCK)["first"].diff()
    if gaps.median() > 200 * (spans["last"] - spans["first"]).median():
        raise InputError(
            f"{spans[FILE].iloc[0]}: onsets lie {gaps.median():,.0f} apart, which cannot be "
            'seconds. Rescale them, as with --align-derive "onset=onset/1000".'
        )
    require_overlap(faces, spans[CLOCK], keys)
    return Drives(samples.sort_values("task_time", kind="stable"), keys)


def _check_starts(faces: pd.DataFrame) -> None:
    starts = cells.as_number(faces[START]) if START in faces else pd.Series(np.nan, faces.index)
    if starts.isna().any():
        raise InputError(
            f"--align needs to know when {listed(faces[FILE][starts.isna()].unique(), 3)} began on "
            'the task\'s clock, in seconds. Write {"StartTime": 12.5} in a JSON file with the '
            f"video's name, or give a column {START} in the table or in --participants."
        )
    if "time" in faces and (untimed := faces["time"].isna().groupby(faces[FILE]).all()).any():
        raise InputError(
            f"--align needs each frame's time, and {untimed.idxmax()} has none. For py-feat, give "
            "the video's frame rate, as in faces:fps=30."
        )


def onsets(driving: pd.DataFrame) -> pd.Series:
    """For each sample of a task, when its trial's time is 0 on the task's clock."""
    names = [name for name in driving if cells.simplified(name) in ("onset", "trialonset")]
    names = ["onset"] if "onset" in names else names
    if len(names) != 1:
        raise InputError(
            f"--align needs one column `onset` in {driving[FILE].iloc[0]}: the seconds on the "
            "task's clock at which each trial's time is 0. Name yours with --align-derive "
            "onset=NAME; if `time` is itself the task's clock, add --align-derive onset=0."
        )
    given = cells.as_number(driving[names[0]])
    trial = given.groupby(driving[TRIAL])
    began = trial.transform("first")
    if (lacking := began.isna() & included(driving)).any():
        raise InputError(f"{place(driving, lacking)}: {names[0]!r} holds no number. Fill it in.")
    if (moving := (given - began).abs() > TOLERANCE).any():
        raise InputError(
            f"{place(driving, moving)}: {names[0]!r} changes within a trial. If it is each "
            f"sample's own time on the task's clock, add --align-derive \"onset={names[0]}-time\"."
        )
    by_trial = driving.assign(onset=began).groupby(TRIAL)
    trials = by_trial.agg(onset=("onset", "first"), first=("time", "min"), last=("time", "max"))
    both_advance = (trials["first"] >= trials["last"].shift()) & (trials["onset"].diff() > 0)
    if both_advance[1:].mean() > 0.5:
        raise InputError(
            f"{driving[FILE].iloc[0]}: both time and {names[0]!r} run on from trial to trial, so "
            "adding them would count twice. If time is the task's clock, add --align-derive "
            '"time=time-onset".'
        )
    return began


def _spans(frame: pd.DataFrame, unit: str) -> pd.DataFrame:
    """When each trial or recording begins and ends, in order on its clock."""
    groups = frame.groupby(unit)
    spans = groups[[CLOCK, FILE]].first()
    spans = spans.assign(first=groups["task_time"].min(), last=groups["task_time"].max())
    return spans.sort_values([CLOCK, "first"])


def _overlapping(spans: pd.DataFrame) -> pd.Series | None:
    early = spans[spans["first"] < spans.groupby(CLOCK)["last"].shift() - TOLERANCE]
    return early.iloc[0] if len(early) else None


def task_times(frames: pd.DataFrame, keys: list[str]) -> pd.Series:
    """Each frame's time on the task's clock, if a person's recordings follow each other."""
    task_time = cells.as_number(frames[START]) + frames["time"]
    placed = frames[[RECORDING, FILE]].assign(task_time=task_time)
    placed[CLOCK] = clock_names(frames, keys)
    if (overlap := _overlapping(_spans(placed, RECORDING))) is not None:
        raise InputError(
            f"{overlap[FILE]} begins at {overlap['first']:g} s on the task's clock, before another "
            f"recording of {overlap[CLOCK]} ends. Mend its start, or keep one camera."
        )
    if (back := task_time.groupby(frames[RECORDING]).diff() < -1).any():
        raise InputError(
            f"{frames[FILE][back].iloc[0]}: time goes back at frame "
            f"{frames['frame'][back].iloc[0]}. --align needs a recording's frames in order, on a "
            "clock that runs on through it."
        )
    return task_time


def nothing_inside(task_time: pd.Series, trial_times: pd.Series) -> InputError:
    """The error for frames and trials that never meet."""
    return InputError(
        f"No frame falls in a trial: frames span {task_time.min():g} to {task_time.max():g} s "
        f"on the task's clock, and trials {trial_times.min():g} to {trial_times.max():g} s. Give "
        "the videos' starts and the trials' onsets on the same clock, in seconds."
    )


def align(frames: pd.DataFrame, drives: Drives) -> pd.DataFrame:
    """`frames` with `task_time` and, from a trial's first sample to its last, that trial's columns.

    These are `_trial`, its labels, `trial_time`, and the `position`, interpolated linearly.
    A frame next to a sample that is missing or excluded is in no trial.
    """
    task_time = task_times(frames, drives.keys)
    times = task_time.to_numpy(float)
    trial, position = np.full(len(frames), -1), np.full(len(frames), np.nan)
    rows = frames.groupby(clock_names(frames, drives.keys)).indices
    for (clock, number), samples in drives.samples.groupby([CLOCK, TRIAL]):
        inside, at = rows.get(clock, np.empty(0, int)), samples["task_time"].to_numpy()
        inside = inside[(times[inside] >= at[0]) & (times[inside] <= at[-1])]
        trial[inside], position[inside] = number, np.interp(times[inside], at, samples["position"])
    trial[np.isnan(position)] = -1
    if (trial < 0).all():
        raise nothing_inside(task_time, drives.samples["task_time"])
    during = drives.trials.reindex(trial).set_axis(frames.index)
    added = {name: during[name].convert_dtypes() for name in LABELS.values() if name in during}
    added = {"task_time": task_time, **added}
    added |= {"trial_time": task_time - during["onset"], "position": position, TRIAL: trial}
    return make_room(frames, added).assign(**added)
