"""The seven expressions, and the scale that they are scored on."""

import numpy as np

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

LIMIT = 6.0
"""The largest evidence taken from a probability: single precision cannot tell more from 1."""

RECORDING = "_recording"
"""A whole number that a video's frames share."""
SCORED_BY = "_scored_by"
"""What made the evidence. Values from different makers are not on one scale."""
START = "video_start"
"""Seconds on the task's clock at the recording's time 0."""


def from_probability(probability: np.ndarray) -> np.ndarray:
    """Evidence, log10(p / (1 − p)), within ±`LIMIT`."""
    with np.errstate(divide="ignore"):
        return np.clip(np.log10(probability) - np.log10(1 - probability), -LIMIT, LIMIT)
