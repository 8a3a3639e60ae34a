"""The Lund recordings that coder MN labelled, and how a detector's saccades agree with those."""

import numpy as np

from tests.support import shared


def recordings():
    """All 34, with the one that was later corrected in its corrected form."""
    files = sorted(shared("eye/lund2013").glob("*/*_MN.mat"))
    return [file for file in files if file.name != "UH29_img_Europe_labelled_MN.mat"]


def agreement(samples, saccades):
    """Of 1° or more: saccades labelled, those of them found, saccades found, those of them false.

    Two saccades match if they overlap in time, and each matches at most one.
    """
    totals = np.zeros(4, dtype=int)
    for subject, rows in samples.groupby("subject"):
        time, gaze = rows["time"].to_numpy(), rows[["x", "y"]].ffill().to_numpy()
        edges = np.diff(rows["label"] == "saccade", prepend=False, append=False)
        first, last = (np.flatnonzero(edges).reshape(-1, 2) - [0, 1]).T
        large = np.hypot(*(gaze[last] - gaze[first]).T) >= 1
        own = saccades[saccades["subject"] == subject].sort_values("amplitude", ascending=False)
        matched, false = np.zeros(len(first), dtype=bool), 0
        for each in own.itertuples():
            overlap = (time[first] <= each.onset + each.duration) & (time[last] >= each.onset)
            if (free := overlap & ~matched).any():
                matched[free.argmax()] = True
            else:
                false += each.amplitude >= 1
        totals += [large.sum(), (matched & large).sum(), (own["amplitude"] >= 1).sum(), false]
    return totals
