"""The geometry that turns a tracker's pixels into degrees, and the Lund format, which has it."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.tables.formats import unpack

GEOMETRY = ("centre_x_px", "centre_y_px", "distance_x_px", "distance_y_px")
"""The screen's centre, and the viewing distance in pixel widths and in pixel heights."""

LUND_LABELS = ("fixation", "saccade", "oscillation", "pursuit", "blink", "undefined")


def read_lund(path: Path) -> pd.DataFrame | None:
    """A recording in the MATLAB format of Larsson, Nyström and Stridh (2013), with its labels.

    None for any other MATLAB file.
    """
    from scipy.io import loadmat

    content = io.BytesIO(unpack(path, path.read_bytes()))
    try:
        data = loadmat(content, variable_names=["ETdata"], simplify_cells=True)["ETdata"]
    except Exception:  # The usual reader says what is wrong with it.
        return None
    try:
        stamps, _, _, x, y, label = data["pos"].T
        pixels = np.array(data["screenRes"], dtype=float)
        geometry = (*pixels / 2, *(data["viewDist"] * pixels / data["screenDim"]))
        stated = 1 / float(data["sampFreq"])
    except KeyError, IndexError, TypeError, ValueError, AttributeError:
        raise InputError(
            f"{path}: its ETdata is not in the Lund format, with pos, sampFreq, screenRes, "
            "screenDim and viewDist. Save it under another name, with the fields time and x."
        ) from None
    # The stamps are right where they contradict the stated rate, but some files have none.
    steps = np.diff(stamps)
    step = np.median(steps[steps > 0]) / 1e6 if (steps > 0).mean() > 0.9 else stated
    frame = pd.DataFrame({"time_s": step * np.arange(len(x)), "x": x, "y": y})
    frame["label"] = pd.Series(label).map(dict(enumerate(LUND_LABELS, start=1)))
    return frame.assign(**dict(zip(GEOMETRY, geometry, strict=True)))
