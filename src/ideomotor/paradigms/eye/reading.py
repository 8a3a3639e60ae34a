"""Gaze in any file to degrees, with lost samples as NaN."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.options import Options, option
from ideomotor.paradigms.eye import bids_gaze, eyelink
from ideomotor.paradigms.eye.recordings import GEOMETRY, read_lund
from ideomotor.sections import count
from ideomotor.tables import TRIAL, TRIAL_ROLE, Data, Reading, Role, Table, place, read_table
from ideomotor.tables.frames import TIME_ROLE
from ideomotor.tables.sources import Formats, named_sources


def _position(name: str, meaning: str, *names: str) -> Role:
    stems = (name, f"{name}_coordinate", *names)
    aliases = tuple(f"{stem}{unit}" for stem in stems for unit in ("", "_deg", "_px"))
    return Role(name, meaning, required=name == "x", aliases=aliases, unit="deg", series=True)


ROLES = (
    replace(TIME_ROLE, aliases=("t", "timestamp", "timestamps", "sample_time")),
    _position("x", "horizontal gaze", "gaze_x", "x_gaze", "eye_x", "x_pos", "x_pix", "gx"),
    _position("y", "vertical gaze", "gaze_y", "y_gaze", "eye_y", "y_pos", "y_pix", "gy"),
    TRIAL_ROLE,
    _position("target", "the target's horizontal position", "target_x"),
    _position("hand", "the hand's horizontal position", "hand_x"),
)

_REMEDY = (
    "Give the screen, as in eye:screen_width=38,distance=67,resolution=1024x768 (cm, cm, pixels) "
    "or eye:pixels_per_degree=35; to fit, give that as --paradigm."
)


class Recording(Options):
    """How gaze is read and differentiated: options of the paradigm and of each of its models."""

    pixels_per_degree: float | None = option(None, "Positions are pixels, so many to a degree")
    screen_width: float | None = option(None, "Positions are pixels of a screen this wide, in cm")
    distance: float | None = option(None, "From the eye to the screen, in cm")
    resolution: str | None = option(None, "The screen's pixels, as in 1024x768")
    origin: Literal["corner", "centre"] = option(
        "corner", "Where pixel (0, 0) is: at the top left, or at the centre with y upward"
    )
    degrees: bool = option(False, "Tables hold degrees, whatever they look like")
    eye: Literal["best", "left", "right"] = option(
        "best", "Which eye of a binocular recording; the best has fewer lost samples"
    )
    window: int = option(5, "Samples in the quadratic Savitzky-Golay filter that gives velocity")

    def validate(self) -> None:
        for name in ("pixels_per_degree", "screen_width", "distance"):
            if (value := getattr(self, name)) is not None and value <= 0:
                raise InputError(f"Option {name} must be positive, not {value:g}.")
        if self.resolution is not None and self.pixels is None:
            raise InputError(f"Write the resolution as in 1024x768, not {self.resolution!r}.")
        lengths = (self.screen_width, self.distance)
        if any(lengths) and (not all(lengths) or not self.resolution or self.pixels_per_degree):
            raise InputError(
                "Give screen_width, distance and resolution together, or else pixels_per_degree."
            )
        if self.resolution and not self.in_pixels:
            raise InputError(f"The resolution alone does not give degrees. {_REMEDY}")
        if self.screen_width and self.distance and not 0.02 < self.screen_width / self.distance < 5:
            raise InputError("Give screen_width and distance in the same unit, such as cm.")
        if self.degrees and self.in_pixels:
            raise InputError("Option degrees says that there are no pixels to convert.")
        if not 3 <= self.window <= 51 or self.window % 2 == 0:
            raise InputError(f"Option window is an odd number from 3 to 51, not {self.window}.")

    @property
    def pixels(self) -> np.ndarray | None:
        """The screen's width and height in pixels."""
        match = re.fullmatch(r"([1-9]\d{1,4})\s*[xX×]\s*([1-9]\d{1,4})", self.resolution or "")
        return np.array(match.groups(), dtype=float) if match else None

    @property
    def in_pixels(self) -> bool:
        """Whether the user has said how to convert pixels."""
        return bool(self.pixels_per_degree or self.distance)


def read(data: Data, instructions: Reading, recording: Recording) -> Table:
    """A checked table in degrees, rightward and upward, from the screen's centre if it is known."""
    named = {source for source in named_sources(data) if isinstance(source, Path)}
    formats: Formats = {
        ".asc": partial(eyelink.read, eye=recording.eye),
        ".mat": read_lund,
        "_physio.tsv": partial(bids_gaze.read, eye=recording.eye, named=named),
    }
    table = read_table(data, ROLES, instructions, formats=formats)
    frame = table.frame
    backward = (frame["time"].groupby(frame[TRIAL]).ffill().diff() < 0) & (frame[TRIAL].diff() == 0)
    if backward.any():
        raise InputError(
            f"{place(frame, backward)}, column {table.columns['time']!r}: time goes backward "
            "within a trial. Name the column that numbers the trials with --column trial=NAME, or "
            "sort the rows by time."
        )
    gaze = [name for name in ("x", "y") if name in frame and frame[name].notna().any()]
    if not gaze or gaze[0] != "x":
        raise InputError(
            f"{place(frame, frame['x'].isna())}, column {table.columns['x']!r}: no sample has a "
            "gaze position. Name the column that holds it with --column x=NAME."
        )
    converted = _to_degrees(table, gaze, recording)
    if not (recording.degrees or converted.all()):
        _refuse_other_units(table, frame[~converted], gaze)
    # Trackers write 9999, −32768 and the like where they have lost the eye.
    lost = ~(frame[gaze].abs() < 90).all(axis=1)
    frame.loc[lost, gaze] = np.nan
    if lost.any():
        table.notes.append(f"The eye was lost in {count(lost.sum(), 'sample')}, as in blinks.")
    table.frame = frame.drop(columns=list(GEOMETRY), errors="ignore")
    return table


def _to_degrees(table: Table, gaze: list[str], recording: Recording) -> np.ndarray:
    """Convert the rows whose geometry is known, and say which they are."""
    frame = table.frame
    geometry = frame.reindex(columns=list(GEOMETRY)).to_numpy(dtype=float, copy=True)
    centre, distance = geometry[:, :2], geometry[:, 2:]
    rows = np.isfinite(geometry).all(axis=1) | recording.in_pixels
    if not rows.any():
        return rows
    cornered = recording.origin == "corner"
    if (pixels := recording.pixels) is not None:
        centre[:] = pixels / 2 * cornered
        if recording.distance and recording.screen_width:
            distance[:] = recording.distance * pixels[0] / recording.screen_width
    if cornered:
        # Lost samples are written as (0, 0), or land far off the screen.
        at = frame[gaze].to_numpy()
        beyond = np.abs(at - centre[:, : len(gaze)]) > 2 * centre[:, : len(gaze)]
        frame.loc[rows & ((at == 0).all(axis=1) | beyond.any(axis=1)), gaze] = np.nan
    for name, axis in {"x": 0, "y": 1, "target": 0, "hand": 0}.items():
        if name in frame:
            offset = frame[name] - np.nan_to_num(centre[:, axis])
            if recording.pixels_per_degree:
                angle = offset / recording.pixels_per_degree
            else:
                angle = np.degrees(np.arctan(offset / distance[:, axis]))
            frame[name] = frame[name].mask(rows, -angle if axis and cornered else angle)
    source = "the options" if recording.in_pixels else "each file's own geometry"
    table.notes.append(f"Converted pixels to degrees by {source}.")
    return rows


def _refuse_other_units(table: Table, frame: pd.DataFrame, gaze: list[str]) -> None:
    named = re.search(r"(?i)(px|pix(els?)?)\W*$", table.columns["x"])
    for _, rows in frame.groupby("subject", sort=False):
        # Distinct values, so that a code for lost samples counts once.
        distinct = rows["x"].dropna().drop_duplicates().abs()
        inside = rows[gaze].dropna().apply(lambda column: column.between(0, 1)).all(axis=1)
        if named or (distinct > 90).sum() > max(1, 0.1 * len(distinct)):
            problem = f"positions up to {distinct.max():g} seem to be pixels, not degrees."
        elif len(gaze) == 2 and inside.mean() > 0.9 and (rows[gaze].median() > 0.15).all():
            problem = (
                "positions from 0 to 1 seem to be shares of the screen, not degrees. Make them "
                'pixels, as with --derive "x=1024*x" --derive "y=768*y".'
            )
        else:
            continue
        raise InputError(
            f"{place(rows, rows['x'].notna())}, column {table.columns['x']!r}: {problem} "
            f"{_REMEDY} If they are degrees, say eye:degrees=true."
        )
