"""A session of saccades: its design, and a model's noisy version of it or of a recording."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ideomotor.paradigms.eye.plant import STEP
from ideomotor.paradigms.eye.saccades import clock, detect, trial_spans
from ideomotor.tables import EXCLUDED, RUN, TRIAL, UNSEEN

AMPLITUDES = (3.0, 5.0, 7.0, 10.0, 14.0, 21.0)
TRIALS = 120
RATE = 500
LATENCY = 0.15
TRACKER_NOISE = 0.01
"""The SD, in degrees, of a simulated tracker's error in each sample."""

Saccades = Callable[[float, int], np.ndarray]
"""From an amplitude and a count to so many noisy movements, (count, steps)."""


def frame(time: np.ndarray, targets: np.ndarray) -> pd.DataFrame:
    """A row per sample, for targets of shape (trials, samples)."""
    trial = np.repeat(np.arange(len(targets)), len(time))
    columns = {"trial": trial + 1, "time": np.tile(time, len(targets)), "target": targets.ravel()}
    return pd.DataFrame(columns | {RUN: 0, UNSEEN: 0, TRIAL: trial, EXCLUDED: ""})


def session(rng: np.random.Generator, trials: int | None, latency: float = LATENCY) -> pd.DataFrame:
    """At time 0 the target steps left or right, by each of the `AMPLITUDES` equally often."""
    sizes = rng.permutation(np.resize(AMPLITUDES, trials or TRIALS))
    time = np.arange(-0.02 * RATE, round((latency + 0.2) * RATE) + 1) / RATE
    return frame(time, np.outer(sizes * rng.choice([-1, 1], len(sizes)), time >= 0) + 0.0)


def simulate(
    table: pd.DataFrame,
    saccades: Saccades,
    edges: tuple[float, ...],
    latency: float,
    window: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Gaze with a model's saccade for each recorded one, or else for each step of the target.

    The saccades of one bin share a plan for their mean amplitude, scaled to each one's own.
    """
    time, spans = clock(table), trial_spans(table)
    trial = np.repeat(np.arange(len(spans)), [span.stop - span.start for span in spans])
    if "x" in table:
        detected, _ = detect(table, window)
        rows, onsets = detected.index.to_numpy(dtype=int), detected["onset"].to_numpy()
        angles = np.radians(detected["angle"].to_numpy())
        moves = (detected["amplitude"].to_numpy() * [np.cos(angles), np.sin(angles)]).T
        recorded = table.reindex(columns=["x", "y"])
        gaze = recorded.groupby(trial).transform("first").to_numpy() + 0 * recorded.to_numpy()
    else:
        jumps = np.nan_to_num(table["target"].groupby(trial).diff().to_numpy())
        rows = np.flatnonzero(jumps)
        # A saccade begins at any phase of the camera's cycle.
        onsets = time[rows] + latency + rng.random(len(rows)) / RATE
        moves, gaze = np.outer(jumps[rows], [1.0, 0.0]), np.zeros((len(table), 2))
    sizes = np.hypot(*moves.T)
    groups = np.searchsorted(edges, sizes, side="right")
    landings = np.zeros_like(gaze)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        amplitude = float(sizes[members].mean())
        for index, path in zip(members, saccades(amplitude, len(members)) / amplitude, strict=True):
            span, moments = spans[trial[rows[index]]], onsets[index] + STEP * np.arange(len(path))
            first, last = span.start + np.searchsorted(time[span], moments[[0, -1]])
            gaze[first:last] += np.outer(np.interp(time[first:last], moments, path), moves[index])
            landings[last : min(last + 1, span.stop)] += path[-1] * moves[index]
    gaze += pd.DataFrame(landings).groupby(trial).cumsum().to_numpy()
    gaze = (gaze + rng.normal(0, TRACKER_NOISE, gaze.shape)).round(4)
    table = table.assign(**({"y": gaze[:, 1]} if "y" in table else {}))
    table = table.drop(columns="x", errors="ignore")
    table.insert(list(table).index("time") + 1, "x", gaze[:, 0])
    return table
