"""What MouseTracker, mousetrap and jsPsych write, as a row per trial with lists in its cells."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.tables import CORRECT_ROLE, TRIAL_ROLE, cells, formats, matching
from ideomotor.tables.limits import enforce

_SECTIONS = {
    "raw tracks (x coordinates)": "x",
    "raw tracks (y coordinates)": "y",
    "raw tracks (time)": "time_ms",
}
_EVENTS = "mouse_tracking_data"
_USUAL_INTERVAL = 1000 / 60
"""Milliseconds between a browser's mouse events, where a file has too few to tell."""


def read_mousetracker(path: Path) -> pd.DataFrame:
    """A `.mt` file's raw tracks: pixels and milliseconds, after each trial's own fields."""
    text = formats.read_text(path)
    sections: dict[str, list[list[str]]] = {}
    rows: list[list[str]] = []
    for row in csv.reader(text.splitlines(), quoting=csv.QUOTE_NONE):
        row = [cell.strip() for cell in row]
        if len(filled := list(filter(None, row))) == 1 and "tracks" in filled[0].lower():
            rows = sections.setdefault(_SECTIONS.get(filled[0].lower(), ""), [])
        elif filled:
            rows.append(row)
    lengths = {len(sections.get(name, ())) for name in _SECTIONS.values()}
    if len(lengths) > 1 or lengths == {0} or "timestamps" not in sections["x"][0]:
        raise InputError(
            f"{path} does not have the three whole RAW TRACKS sections (X, Y and time) of a "
            "MouseTracker file. Use the file as MouseTracker saved it."
        )
    header, *body = sections["x"]
    fields = header.index("timestamps") + 1
    trials = pd.DataFrame([(row + [""] * fields)[:fields] for row in body], columns=header[:fields])
    for name in _SECTIONS.values():
        samples = (" ".join(row[fields:]).strip() for row in sections[name][1:])
        trials[name] = [f"[{track}]" if track else "" for track in samples]
    return trials.drop(columns="timestamps").rename(columns={"order": "trial"})


def reshape(frame: pd.DataFrame) -> pd.DataFrame:
    """mousetrap's and jsPsych's paths in a usual form, and `correct` from a column of errors."""
    headings = tuple(frame)
    errors = matching.spelled("error", headings)
    if errors and not matching.candidates(CORRECT_ROLE, headings)[1]:
        flags = cells.as_flag(frame[errors[0]])
        if flags.notna().any() and not cells.unreadable(frame[errors[0]], flags).any():
            frame = frame.assign(correct=1 - flags)
    if ids := matching.spelled("mt_id", headings):
        frame = _from_mousetrap(frame, ids[0])
    return _from_events(frame) if _EVENTS in frame else frame


def _from_mousetrap(frame: pd.DataFrame, ids: str) -> pd.DataFrame:
    """`mt_id` tells trials apart. The wide export has a column per sample, such as `xpos_12`."""
    if not matching.candidates(TRIAL_ROLE, tuple(frame))[1]:
        frame = frame.assign(trial=frame[ids])
    for name in ("timestamps", "xpos", "ypos", "zpos"):
        wide = [heading for heading in frame if re.fullmatch(rf"{name}_\d+", heading)]
        if len(wide) > 1 and name not in frame:
            wide.sort(key=lambda heading: int(heading.rpartition("_")[2]))
            samples = frame[wide].apply(cells.as_number).to_numpy()
            lengths = len(wide) - np.isfinite(samples[:, ::-1]).argmax(axis=1)
            lists = [str(row[:n].tolist()) for row, n in zip(samples, lengths, strict=True)]
            frame = frame.drop(columns=wide).copy().assign(**{name: lists})
    return frame


def _from_events(frame: pd.DataFrame) -> pd.DataFrame:
    """jsPsych logs only while the mouse moves, so the rests are written out again.

    The mouse stays where it was first seen from time 0, where it paused until it moves on, and
    where it was last seen until the trial's `rt`.
    """
    events = [_events(text, row) for row, text in enumerate(frame[_EVENTS], start=1)]
    steps = np.concatenate([np.diff(trial[0]) for trial in events])
    interval = max(np.median(steps[steps > 0]), 1.0) if (steps > 0).any() else _USUAL_INTERVAL
    ends = cells.as_number(frame["rt"]).to_numpy() if "rt" in frame else np.zeros(len(frame))
    ends = [np.fmax(end, e[0, -1]) if e.size else 0 for e, end in zip(events, ends, strict=True)]
    enforce("rows or samples", int(sum(ends) / interval), f"Column {_EVENTS!r}")
    lists = [
        list(map(str, _with_rests(trial, end, interval).tolist())) if trial.size else [""] * 3
        for trial, end in zip(events, ends, strict=True)
    ]
    series = pd.DataFrame(lists, index=frame.index, columns=["time_ms", "x", "y"])
    renamed = {name: f"{name}_in_file" for name in ("time", *series)}
    return pd.concat([frame.drop(columns=_EVENTS).rename(columns=renamed), series], axis=1)


def _events(text: object, row: int) -> np.ndarray:
    """One trial's times and positions: (3, events)."""
    if not isinstance(text, str) or text.strip() in {"", _EVENTS, *cells.MISSING}:
        return np.empty((3, 0))
    try:
        # A list that came through a DataFrame is spelled as Python spells it.
        events = json.loads(text.replace("'", '"').replace("None", "null"))
        samples = np.array([[event[key] for event in events] for key in "txy"], dtype=float)
    except ValueError, TypeError, KeyError, RecursionError:
        raise InputError(
            f"Row {row} under the header, column {_EVENTS!r}: {text[:40]!r} is not a whole list of "
            "events with x, y and t. A spreadsheet cuts long cells short: use the file as "
            "jsPsych saved it."
        ) from None
    return samples[:, np.isfinite(samples).all(axis=0)]


def _with_rests(events: np.ndarray, end: float, interval: float) -> np.ndarray:
    """The events, with a sample at rest for every `interval` that passed without one."""
    if events[0, 0] > 0:
        events = np.column_stack([[0, *events[1:, 0]], events])
    if events[0, -1] < end:
        events = np.column_stack([events, [end, *events[1:, -1]]])
    gaps = np.diff(events[0], append=events[0, -1])
    copies = np.maximum(np.floor(gaps / interval + 0.25), 1).astype(int)
    filled = np.repeat(events, copies, axis=1)
    place = np.arange(copies.sum()) - np.repeat(np.cumsum(copies) - copies, copies)
    filled[0] += (place * np.repeat(gaps / copies, copies)).round(3)
    return filled
