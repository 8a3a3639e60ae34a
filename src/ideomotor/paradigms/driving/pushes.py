"""Move-and-Go's traces, each reduced to when the push began and how fast it rose."""

import math

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.tables import TRIAL, frames
from ideomotor.tables.sequence import changes
from ideomotor_lab.designs.driving import FULL, PUSHED

TIME_CONSTANTS = -math.log(1 - PUSHED / FULL)
"""Movement time is this over the motor speed: the time to 95% of the range."""
NAMES = ("reaction_time", "movement_time", "push_speed")
_SERIES = ("time", "joystick")
_BEFORE = 0.3
"""Seconds of the wait that a trace's fit sees."""


def measure(table: pd.DataFrame) -> pd.DataFrame:
    """A row per trial, with each of `NAMES`."""
    trials = frames.trial_rows(table, _SERIES)
    count = len(trials)
    trial = np.cumsum(changes(table[TRIAL].to_numpy())) - 1
    time, joystick = (table[name].to_numpy(float) for name in _SERIES)
    known = included(table) & np.isfinite(time + joystick)
    trial, time, joystick = trial[known], time[known], joystick[known]

    def last(mask: np.ndarray) -> np.ndarray:
        indices = np.full(count, -1)
        np.maximum.at(indices, trial[mask], np.flatnonzero(mask))
        return indices

    peak, end = np.full(count, -np.inf), np.full(count, len(trial))
    np.maximum.at(peak, trial, joystick)
    top = joystick >= np.minimum(peak, PUSHED)[trial]
    np.minimum.at(end, trial[top], np.flatnonzero(top))
    before = np.arange(len(trial)) <= end[trial]
    low, high = (last(before & (joystick < share * FULL)) for share in (0.25, 0.75))
    pushed, rested = peak >= 0.8 * FULL, low >= 0
    good = pushed & rested

    def crossing(index: np.ndarray, share: float) -> np.ndarray:
        part = (share * FULL - joystick[index]) / (joystick[index + 1] - joystick[index])
        return time[index] + part * (time[index + 1] - time[index])

    onset, speed = np.full((2, count), np.nan)
    early, late = crossing(low[good], 0.25), crossing(high[good], 0.75)
    speed[good] = math.log(3) / np.maximum(late - early, 1e-3)
    onset[good] = early + math.log(0.75) / speed[good]
    near = before & (time >= onset[trial] - _BEFORE)
    onset, speed = _least_squares(trial[near], time[near], joystick[near], onset, speed)
    rising = near & (time > onset[trial]) & (joystick < FULL)

    reasons = {
        "no full push": ~pushed,
        "false start": ~(onset > 0),
        "push too sparsely sampled": np.bincount(trial[rising], minlength=count) < 2,
        "car did not move": ~(trials["speed"] > 0).to_numpy(),
    }
    return frames.annotate(
        trials, reasons, reaction_time=onset, push_speed=speed, movement_time=TIME_CONSTANTS / speed
    )


def trace(time: np.ndarray, onset: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """C = 10(1 − exp(−β(t − onset))), and 0 before the onset."""
    return -FULL * np.expm1(-speed * np.maximum(time - onset, 0))


def _least_squares(
    trial: np.ndarray, time: np.ndarray, joystick: np.ndarray, onset: np.ndarray, speed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Newton on every trace at once. Later steps shrink, to settle at the onset's kink."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(trial, values, len(onset))

    for damping in np.r_[np.ones(10), 0.7 ** np.arange(15)]:
        since = speed[trial] * (time - onset[trial])
        fitted = trace(time, onset[trial], speed[trial])
        # Slopes in the onset, counted in time constants, and in the speed's logarithm.
        by_onset = (fitted - FULL) * (since > 0)
        by_speed, residual = -by_onset * since, joystick - fitted
        a, b, c = total(by_onset**2) + 1e-6, total(by_onset * by_speed), total(by_speed**2) + 1e-6
        u, v = total(by_onset * residual), total(by_speed * residual)
        steps = damping * np.clip([c * u - b * v, a * v - b * u] / (a * c - b**2), -0.5, 0.5)
        onset, speed = onset + steps[0] / speed, speed * np.exp(steps[1])
    return onset, speed
