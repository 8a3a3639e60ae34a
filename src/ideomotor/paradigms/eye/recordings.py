"""Eye trackers' own files to rows of pixels, each with the geometry that turns it into degrees."""

import io
import logging
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.tables.formats import read_text, unpack

GEOMETRY = ("centre_x_px", "centre_y_px", "distance_x_px", "distance_y_px")
"""The screen's centre, and the viewing distance in pixel widths and in pixel heights."""

LUND_LABELS = ("fixation", "saccade", "oscillation", "pursuit", "blink", "undefined")

_NUMBER = r"(-?\d+(?:\.\d+)?)"
_MARKS = re.compile(r"^(?:START|END|MSG)\b.*", re.MULTILINE)
_START = re.compile(rf"START\s+{_NUMBER}")
_RESOLUTION = re.compile(rf"END\s.*RES\s+{_NUMBER}\s+{_NUMBER}")
_SCREEN = re.compile(r"GAZE_COORDS" + rf"\s+{_NUMBER}" * 4)
_VARIABLE = re.compile(r"!V TRIAL_VAR\s+(\S+)\s+(.*\S)")
_OURS = {"trial", "time", "x", "y", "target", "hand"}


def read_eyelink(path: Path, eye: str = "best") -> pd.DataFrame:
    """An ASC file's samples. Each recording, from START to END, is a trial with its variables."""
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    kinds = re.findall(r"^SAMPLES\s+(\w+)\s+(?:LEFT|RIGHT)(\s+RIGHT)?", text, re.MULTILINE)
    starts, screens, variables = _recordings(text)
    if not len(starts) or {kind for kind, _ in kinds} != {"GAZE"}:
        raise InputError(
            f"{path} holds no EyeLink gaze samples. Convert the EDF file again, with samples as "
            "well as events, and with gaze positions (edf2asc -sg)."
        )
    if len({bool(both) for _, both in kinds}) > 1:
        raise InputError(
            f"{path} records one eye in some trials and both in others. Convert one eye at a "
            "time (edf2asc -l or -r)."
        )
    time, pixels = _samples(path, text)
    if pixels.shape[1] == 4:
        right = np.isnan(pixels[:, 2]).sum() < np.isnan(pixels[:, 0]).sum()
        pixels = pixels[:, 2:] if eye == "right" or (eye == "best" and right) else pixels[:, :2]
    elif eye != "best" and not re.search(rf"^SAMPLES\s+GAZE\s+{eye.upper()}", text, re.MULTILINE):
        raise InputError(f"{path} did not record the {eye} eye. Leave out the option eye={eye}.")
    trial = np.maximum(np.searchsorted(starts, time, side="right") - 1, 0)
    frame = pd.DataFrame({"trial": trial + 1, "time_ms": time - starts[trial]})
    frame[["x", "y"]] = pixels
    # END gives pixels per degree where the eye was looking, which is more than at the centre:
    # D + X²/D + Y²/2D per radian, to second order, at X and Y from the centre.
    squares = pd.DataFrame((pixels - screens[trial, :2]) ** 2).groupby(trial).mean()
    offsets = squares.reindex(range(len(starts))).to_numpy() @ [[1, 0.5], [0.5, 1]]
    per_radian = np.degrees(screens[:, 2:])
    with np.errstate(invalid="ignore"):
        distances = pd.DataFrame((per_radian + np.sqrt(per_radian**2 - 4 * offsets)) / 2)
    screens[:, 2:] = distances.fillna(distances.median())
    frame[list(GEOMETRY)] = screens[trial]
    return pd.concat([frame, variables.take(trial).reset_index(drop=True)], axis=1)


def _recordings(text: str) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Each recording's start, its screen's centre and pixels per degree, and its variables."""
    starts: list[float] = []
    screens: list[list[float]] = []
    variables: list[dict[str, str]] = []
    centre, claimed = [np.nan, np.nan], False
    current: dict[str, str] = {}
    for line in _MARKS.findall(text):
        if match := _START.match(line):
            current, claimed = {} if claimed else current, True
            starts.append(float(match[1]))
            screens.append([*centre, np.nan, np.nan])
            variables.append(current)
        elif (match := _RESOLUTION.match(line)) and screens:
            screens[-1] = [*centre, *(float(number) or np.nan for number in match.groups())]
        elif match := _SCREEN.search(line):
            centre = np.array(match.groups(), dtype=float).reshape(2, 2).mean(axis=0).tolist()
        elif match := _VARIABLE.search(line):
            current[match[1] + "_var" * (match[1].lower() in _OURS)] = match[2]
        elif "TRIALID" in line:
            current, claimed = {}, False
    return np.array(starts), np.array(screens), pd.DataFrame(variables, index=range(len(starts)))


def _samples(path: Path, text: str) -> tuple[np.ndarray, np.ndarray]:
    # Importing pymovements turns on every library's log, unless the root has a handler already.
    logging.root.addHandler(quiet := logging.NullHandler())
    try:
        from pymovements.gaze import from_asc
    except ImportError:
        raise InputError(
            f'Reading {path} needs pymovements: install the extra "eye", as in '
            'pip install ".[eye]".'
        ) from None
    finally:
        logging.root.removeHandler(quiet)
    # pymovements 0.28 fails on the mark of a remote recording.
    text = re.sub(r"(?m)^(SAMPLES.*?)\s+HTARGET", r"\1", text)
    try:
        with warnings.catch_warnings(action="ignore"):
            samples = from_asc(io.StringIO(text)).samples
        return samples["time"].to_numpy(), np.array(samples["pixel"].to_list(), float).reshape(
            len(samples), -1
        )
    except Exception as error:  # Its message may quote the header, which names the participant.
        raise InputError(
            f"{path} cannot be read as an EyeLink ASC file ({type(error).__name__}). "
            "Convert the EDF file again."
        ) from None


def read_lund(path: Path) -> pd.DataFrame:
    """A recording in the MATLAB format of Larsson, Nyström and Stridh (2013), with its labels."""
    from scipy.io import loadmat

    try:
        content = io.BytesIO(unpack(path, path.read_bytes()))
        data = loadmat(content, variable_names=["ETdata"], simplify_cells=True)["ETdata"]
        stamps, _, _, x, y, label = data["pos"].T
        pixels = np.array(data["screenRes"], dtype=float)
        geometry = (*pixels / 2, *(data["viewDist"] * pixels / data["screenDim"]))
        stated = 1 / float(data["sampFreq"])
    except InputError:
        raise
    except Exception:
        raise InputError(
            f"{path} is not a recording in the Lund format, a structure called ETdata. "
            "Save other MATLAB data as a table, with the columns time and x."
        ) from None
    # The stamps are right where they contradict the stated rate, but some files have none.
    steps = np.diff(stamps)
    step = np.median(steps[steps > 0]) / 1e6 if (steps > 0).mean() > 0.9 else stated
    frame = pd.DataFrame({"time_s": step * np.arange(len(x)), "x": x, "y": y})
    frame["label"] = pd.Series(label).map(dict(enumerate(LUND_LABELS, start=1)))
    return frame.assign(**dict(zip(GEOMETRY, geometry, strict=True)))
