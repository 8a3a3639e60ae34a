"""The seven expressions and the action units, and the scales that they are scored on."""

import numpy as np
import pandas as pd

EMOTIONS = ("anger", "contempt", "disgust", "fear", "joy", "sadness", "surprise")
SYNONYMS = {
    "anger": ("angry",),
    "contempt": (),
    "disgust": ("disgusted",),
    "fear": ("fearful", "scared"),
    "joy": ("happiness", "happy"),
    "sadness": ("sad",),
    "surprise": ("surprised",),
}
"""What other classifiers call them."""

UNIT_NAMES = {
    1: "inner brow raiser",
    2: "outer brow raiser",
    4: "brow lowerer",
    5: "upper lid raiser",
    6: "cheek raiser",
    7: "lid tightener",
    9: "nose wrinkler",
    10: "upper lip raiser",
    11: "nasolabial deepener",
    12: "lip corner puller",
    14: "dimpler",
    15: "lip corner depressor",
    17: "chin raiser",
    18: "lip pucker",
    20: "lip stretcher",
    23: "lip tightener",
    24: "lip pressor",
    25: "lips part",
    26: "jaw drop",
    28: "lip suck",
    43: "eyes closed",
    45: "blink",
}
"""The action units that automatic coders score, by their numbers in the Facial Action Coding
System."""
SCALES = {"": "evidence", "_r": "intensity", "_c": "presence"}
"""What an action unit's column holds, by its ending. The last two are OpenFace's."""
ACTION_UNITS = {
    f"au{number:02}{ending}": (number, ending) for number in range(1, 47) for ending in SCALES
}
"""Each column that an action unit may have, with its number and ending."""

LIMIT = 6.0
"""The largest evidence taken from a probability: single precision cannot tell more from 1."""

RECORDING = "_recording"
"""A whole number that a video's frames share."""
SCORED_BY = "_scored_by"
"""What made the evidence. Values from different makers are not on one scale."""
START = "video_start"
"""Seconds on the task's clock at the recording's time 0."""


def scores(table: pd.DataFrame) -> list[str]:
    """The columns to analyse: every emotion, and the action units that `table` has.

    Presence is analysed only for a unit that has no intensity, which says more.
    """
    units = [name for name in ACTION_UNITS if name in table]
    spare = {name.replace("_r", "_c") for name in units if name.endswith("_r")}
    return [*EMOTIONS, *(name for name in units if name not in spare)]


def scale_of(name: str) -> str:
    """What a score's column holds: evidence, intensity or presence."""
    return SCALES[ACTION_UNITS[name][1]] if name in ACTION_UNITS else "evidence"


def spoken(name: str, brief: bool = False) -> str:
    """A score as a sentence names it: "joy", or "AU12 (lip corner puller)"."""
    if name not in ACTION_UNITS:
        return name
    number, _ = ACTION_UNITS[name]
    return f"AU{number}" + ("" if brief or number not in UNIT_NAMES else f" ({UNIT_NAMES[number]})")


def from_probability(probability: np.ndarray) -> np.ndarray:
    """Evidence, log10(p / (1 − p)), within ±`LIMIT`."""
    with np.errstate(divide="ignore"):
        return np.clip(np.log10(probability) - np.log10(1 - probability), -LIMIT, LIMIT)
