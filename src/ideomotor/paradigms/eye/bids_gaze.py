"""BIDS eye tracking: a file for each eye, with the screen in the events' sidecar."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.paradigms.eye.recordings import GEOMETRY
from ideomotor.tables import cells, formats, units
from ideomotor.tables.formats import bids

_RECORDING = re.compile(r"_recording-[^_]+")
_FROM_CORNER = {"top": 0, "left": 0, "center": 0.5, "bottom": 1, "right": 1}
"""Where ScreenOrigin puts pixel 0, as a share of the screen from its top left."""


def read(path: Path, eye: str, named: Collection[Path]) -> pd.DataFrame | None:
    """A run's gaze: nothing if it is another eye's, and None if it is no eye tracking.

    An eye competes with the others of its run; if the user `named` its file, with those named.
    """
    sidecar = bids.sidecar_of(path) if bids.is_table(path) else {}
    if sidecar.get("PhysioType") != "eyetrack":
        return None
    rivals = sorted(path.parent.glob(_RECORDING.sub("_recording-*", path.name)))
    rivals = [file for file in rivals if path not in named or file in named]
    if path != _chosen(rivals, eye):
        return pd.DataFrame()
    frame = _samples(path)
    stamps = cells.as_number(frame.pop("timestamp")) if "timestamp" in frame else None
    if stamps is not None:
        apparent = 10.0 ** np.rint(np.log10(stamps.diff().mean() * sidecar["SamplingFrequency"]))
        ticks = units.PER_SECOND.get(sidecar.get("timestamp", {}).get("Units"), apparent)
        frame["time_s"] = sidecar.get("StartTime", 0) + (stamps - stamps.min()) / ticks
    unit = str(sidecar.get("x_coordinate", {}).get("Units", "pixel")).lower()
    if unit.startswith(("pix", "px")):
        frame = _on_screen(path, frame, bids.sidecar_of(path, "events") | sidecar)
    elif not unit.startswith(("deg", "°", "dva")):
        raise InputError(f"{path} has gaze in {unit!r}. Only pixels and degrees are read.")
    return _with_events(path, frame)


def _samples(path: Path) -> pd.DataFrame:
    frame = bids.load(path, formats.unpack(path, path.read_bytes()))[0].to_pandas()
    if not {"x_coordinate", "y_coordinate"} <= set(frame):
        raise InputError(f"{path} needs x_coordinate and y_coordinate among its sidecar's Columns.")
    return frame


def _chosen(files: list[Path], eye: str) -> Path:
    """The file of the `eye`. The best has the fewest lost samples."""
    sidecars = {file: bids.sidecar_of(file) for file in files}
    files = [file for file in files if sidecars[file].get("PhysioType") == "eyetrack"]
    suitable = [file for file in files if eye in ("best", sidecars[file].get("RecordedEye"))]
    if not suitable:
        raise InputError(f"{files[0]} is not of the {eye} eye. Leave out the option eye={eye}.")

    def lost(file: Path) -> int:
        return int((cells.as_number(_samples(file)["x_coordinate"]).fillna(0) == 0).sum())

    return suitable[0] if len(suitable) == 1 else min(suitable, key=lost)


def _on_screen(path: Path, frame: pd.DataFrame, sidecar: dict[str, Any]) -> pd.DataFrame:
    """Pixels from the top left, with their GEOMETRY, as far as the sidecar describes the screen."""
    screen = sidecar.get("StimulusPresentation", {})
    if not {"ScreenResolution", "ScreenSize", "ScreenDistance"} <= set(screen):
        return frame.rename(columns={"x_coordinate": "x_px", "y_coordinate": "y_px"})
    try:
        pixels, size = (np.array(screen[key], float) for key in ("ScreenResolution", "ScreenSize"))
        geometry = [*pixels / 2, *np.linalg.norm(screen["ScreenDistance"]) * pixels / size]
        down, across = (_FROM_CORNER[side] for side in screen.get("ScreenOrigin", ["top", "left"]))
        columns = dict(zip(GEOMETRY, geometry, strict=True))
    except ValueError, TypeError, KeyError:
        raise InputError(
            f"{path}: the StimulusPresentation of its events needs ScreenDistance and ScreenSize "
            'in metres, ScreenResolution in pixels, and a ScreenOrigin such as ["top", "left"].'
        ) from None
    if down or across:  # From any other origin, y runs upward or into the screen.
        x, y = (cells.as_number(frame[f"{axis}_coordinate"]) for axis in "xy")
        columns["x_coordinate"] = across * pixels[0] + (-x if across == 1 else x)
        columns["y_coordinate"] = down * pixels[1] + (-y if down else y)
    return frame.assign(**columns)


def _with_events(path: Path, frame: pd.DataFrame) -> pd.DataFrame:
    """With the number of the `event` that each sample falls in, and its `trial_type`."""
    file = path.with_name(_RECORDING.sub("", path.name).partition("_physio")[0] + "_events.tsv")
    if not file.is_file():
        return frame
    events = formats.load(file, file.read_bytes())[0].to_pandas()
    if events.empty or not {"onset", "duration"} <= set(events):
        return frame
    onset, duration = (cells.as_number(events[name]) for name in ("onset", "duration"))
    events = events.assign(onset=onset, end=onset + duration, event=events.index + 1)
    events = events[events["end"] > onset].sort_values("onset").reset_index(drop=True)
    time = frame["time_s"].to_numpy(float) + 1e-9
    latest = events.reindex(np.searchsorted(events["onset"], time, side="right") - 1)
    added = latest[events.columns.intersection(["event", "trial_type"])]
    added = added.where(latest["end"] > time, axis=0).set_axis(frame.index)
    return frame.join(added.drop(columns=frame.columns, errors="ignore"))
