"""Action units in a table: the headings that they go by, and the scale of each column."""

import pandas as pd

from ideomotor.errors import InputError
from ideomotor.paradigms.faces.evidence import ACTION_UNITS, SCALES, scale_of
from ideomotor.tables import Role, cells, place

STRONGEST = 5
"""Intensity runs from 0 to this, as the coding system's A to E do from 1."""


def _role(name: str, number: int, ending: str) -> Role:
    stems = (f"au{number}", f"au{number:02}")
    endings = (ending, f" {SCALES[ending]}")
    aliases = tuple(stem + end for stem in stems for end in endings)
    meaning = f"{SCALES[ending]} of action unit {number}"
    return Role(name, meaning, required=False, series=True, aliases=aliases)


ROLES = tuple(_role(name, *parts) for name, parts in ACTION_UNITS.items())
HEADINGS = {cells.simplified(alias) for role in ROLES for alias in role.aliases}


def endings(frame: pd.DataFrame, scale: str | None) -> dict[str, str]:
    """New names for the units whose headings give no scale, if they hold no evidence.

    They are intensities if the user says so, and presence if all are 0 or 1.
    """
    bare = [name for name in ACTION_UNITS if name in frame and scale_of(name) == "evidence"]
    binary = frame[bare].stack().dropna().isin([0, 1]).all() if bare else False
    ending = "_r" if scale == "intensity" else "_c" if binary and scale is None else ""
    return {name: name + ending for name in bare if name + ending not in frame}


def check(values: pd.DataFrame, frame: pd.DataFrame) -> None:
    """Refuse an intensity or a presence that is off its scale, as a code such as −99 is."""
    for name, column in values.items():
        highest = {"intensity": STRONGEST, "presence": 1}.get(scale := scale_of(str(name)))
        if highest and (wrong := (column < 0) | (column > highest)).any():
            raise InputError(
                f"{place(frame, wrong)}: {name} is {column[wrong].iloc[0]:g}, and {scale} runs "
                f"from 0 to {highest}. Leave a missing score empty, or rescale the column with "
                "--derive."
            )
