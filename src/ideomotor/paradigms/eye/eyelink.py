"""EyeLink's ASC files. A trial runs from TRIALID to TRIAL_RESULT, whenever the tracker records."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ideomotor.errors import InputError
from ideomotor.paradigms.eye.recordings import GEOMETRY
from ideomotor.tables import cells
from ideomotor.tables.formats import read_text

_NUMBER = r"(-?\d+(?:\.\d+)?)"
# Time, then x, y and pupil for each eye. Velocity, resolution and warnings come after those.
_SAMPLE = (
    r"^(?P<time>\d+(?:\.\d+)?)\s+(?P<x>\S+)\s+(?P<y>\S+)\s+\S+"
    r"(?:\s+(?P<second_x>\S+)\s+(?P<second_y>\S+)\s)?"
)
_RESOLUTION = re.compile(rf"RES\s+{_NUMBER}\s+{_NUMBER}")
_SCREEN = re.compile(r"GAZE_COORDS" + rf"\s+{_NUMBER}" * 4)
_VARIABLE = re.compile(r"!V TRIAL_VAR\s+(\S+)\s+(.*\S)")
_BOUND = re.compile(r"MSG\s+\S+\s+(?:-?\d+\s+)?(TRIALID|TRIAL_RESULT)\b")
_OURS = {"trial", "time", "x", "y", "target", "hand"}

type Marks = list[tuple[int, str]]
"""The lines that are no samples, with their numbers."""


@dataclass
class _Span:
    """The lines of a recording or a trial, and what is said of it."""

    first: int
    last: float = np.inf
    values: dict[str, object] = field(default_factory=dict)


def read(path: Path, eye: str = "best") -> pd.DataFrame:
    """The samples within trials, in pixels, with each trial's variables and geometry.

    Where no TRIALID begins the trials, each recording is one, from START to END.
    """
    lines = pa.array(read_text(path).splitlines(), pa.large_string())
    marked = pc.indices_nonzero(pc.match_substring_regex(lines, r"^(START|END|MSG|SAMPLES)\s"))
    marks = list(zip(marked.to_pylist(), lines.take(marked).to_pylist(), strict=True))
    recordings = _recordings(marks)
    fields = pc.extract_regex(lines, _SAMPLE)
    numbers = np.flatnonzero(fields.is_valid())
    recording = _within(recordings, numbers)
    about = pd.DataFrame([span.values for span in recordings])
    if (recording < 0).all() or "kind" not in about or set(about["kind"].dropna()) != {"GAZE"}:
        raise InputError(
            f"{path} holds no EyeLink gaze samples. Convert the EDF file again, with samples as "
            "well as events, and with gaze positions (edf2asc -sg)."
        )
    trials = _trials(marks, recordings)
    trial = _within(trials, numbers)
    if not (counts := (recording >= 0) & (trial >= 0)).any():
        raise InputError(f"{path} has no sample between a TRIALID and its TRIAL_RESULT.")
    recording, trial = recording[counts], trial[counts]
    time, *positions = map(cells.parse_numbers, fields.take(numbers[counts]).flatten())
    # At 2000 Hz, two samples share each whole millisecond.
    time = time + 0.5 * (np.diff(time, prepend=np.nan) == 0)
    pixels = _one_eye(path, np.column_stack(positions), about, recording, eye)

    start = pd.Series(time).groupby(trial).transform("first")
    frame = pd.DataFrame({"trial": trial + 1, "time_ms": time - start})
    frame[["x", "y"]] = pixels
    screens = about.reindex(columns=list(GEOMETRY)).to_numpy(float, copy=True)
    frame[list(GEOMETRY)] = _with_distances(screens, pixels, recording)[recording]
    variables = pd.DataFrame([span.values for span in trials], index=range(len(trials)))
    return pd.concat([frame, variables.take(trial).reset_index(drop=True)], axis=1)


def _within(spans: list[_Span], lines: np.ndarray) -> np.ndarray:
    """The span that holds each line, or −1."""
    index = np.searchsorted([span.first for span in spans], lines) - 1
    return np.where(lines < np.array([*(span.last for span in spans), 0])[index], index, -1)


def _recordings(marks: Marks) -> list[_Span]:
    """Each with its eyes, its kind of samples, and under GEOMETRY its centre and resolution."""
    spans: list[_Span] = []
    centre: dict[str, float] = {}
    for number, line in marks:
        words = line.split()
        if match := _SCREEN.search(line):
            corners = np.array(match.groups(), dtype=float).reshape(2, 2)
            centre = dict(zip(GEOMETRY[:2], corners.mean(axis=0), strict=True))
        elif words[0] == "START":
            spans.append(_Span(number, values={**centre}))
        elif words[0] == "SAMPLES" and spans and words[1:]:
            eyes = {side: side.upper() in words for side in ("left", "right")}
            spans[-1].values |= {"kind": words[1], **eyes}
        elif words[0] == "END" and spans:
            spans[-1].last = number
            spans[-1].values |= centre
            if match := _RESOLUTION.search(line):
                sizes = (float(size) or np.nan for size in match.groups())
                spans[-1].values |= dict(zip(GEOMETRY[2:], sizes, strict=True))
    return spans


def _begin_trials(ids: list[int], recordings: list[_Span]) -> bool:
    """Whether TRIALID, on these lines, begins trials, and is not sent once, or after each."""
    once = len(ids) == 1 and len(recordings) > 2
    after = len(ids) == len(recordings) and all(
        span.last < line for span, line in zip(recordings, ids, strict=True)
    )
    return bool(ids) and not (once or after)


def _trials(marks: Marks, recordings: list[_Span]) -> list[_Span]:
    """Each with its variables. One that has no TRIAL_RESULT ends with its last recording.

    A variable between two trials is the earlier one's, unless it also came before the first.
    """
    bounds = {number: match[1] for number, line in marks if (match := _BOUND.match(line))}
    ids = [number for number, word in bounds.items() if word == "TRIALID"]
    opening = "TRIALID" if _begin_trials(ids, recordings) else "START"
    # What is still said after the last TRIALID was never said ahead of a trial, but as a default.
    last = ids[-1] if opening == "TRIALID" else np.inf
    late = {match[1] for at, line in marks if at > last and (match := _VARIABLE.search(line))}
    spans: list[_Span] = []
    waiting: dict[str, object] = {}
    early: set[str] = set()
    closed = False
    for number, line in marks:
        word = bounds.get(number) or line.split()[0]
        if word == opening:
            spans.append(_Span(number, values=waiting))
            waiting, closed = {}, False
        elif word in ("END", "TRIAL_RESULT") and spans and not closed:
            spans[-1].last, closed = number, word != "END" and opening == "TRIALID"
        elif match := _VARIABLE.search(line):
            name = match[1] + "_var" * (match[1].lower() in _OURS)
            if not spans and match[1] not in late:
                early.add(name)
            between = not spans or (name in early and spans[-1].last < number)
            (waiting if between else spans[-1].values)[name] = match[2]
    return spans


def _one_eye(
    path: Path, positions: np.ndarray, about: pd.DataFrame, recording: np.ndarray, eye: str
) -> np.ndarray:
    """(samples, 2) from the first and second pair of `positions`; only two eyes have a second."""
    left, right = (about[side].eq(True).to_numpy()[recording] for side in ("left", "right"))
    both = left & right
    if eye != "best" and not (recorded := left if eye == "left" else right).any():
        raise InputError(f"{path} did not record the {eye} eye. Leave out the option eye={eye}.")
    lost = np.isnan(positions[both]).sum(axis=0)
    second = both & (eye == "right" or (eye == "best" and lost[2] < lost[0]))
    pixels = np.where(second[:, None], positions[:, 2:], positions[:, :2])
    return pixels if eye == "best" else np.where(recorded[:, None], pixels, np.nan)


def _with_distances(screens: np.ndarray, pixels: np.ndarray, recording: np.ndarray) -> np.ndarray:
    """Each recording's GEOMETRY, from its centre and its pixels per degree.

    END gives pixels per degree where the eye was looking, which is more than at the centre:
    D + X²/D + Y²/2D per radian, to second order, at X and Y from the centre.
    """
    squares = pd.DataFrame((pixels - screens[recording, :2]) ** 2).groupby(recording).mean()
    offsets = squares.reindex(range(len(screens))).to_numpy() @ [[1, 0.5], [0.5, 1]]
    per_radian = np.degrees(screens[:, 2:])
    with np.errstate(invalid="ignore"):
        distances = pd.DataFrame((per_radian + np.sqrt(per_radian**2 - 4 * offsets)) / 2)
    return np.column_stack([screens[:, :2], distances.fillna(distances.median())])
