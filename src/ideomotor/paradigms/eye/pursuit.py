"""Smooth pursuit of each moving target: latency, gain, lag and catch-up saccades.

Gaze is put on one grid of times from the target's onset, whatever the camera's rate. Its smooth
velocity is what is left once saccades and blinks are cut out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy import ndimage

from ideomotor.model import included
from ideomotor.paradigms.eye import motions
from ideomotor.paradigms.eye.motions import RAMP, Motion
from ideomotor.paradigms.eye.saccades import WOBBLE, Trace, filter_weights, traces, trial_spans

STEP = 0.005
"""Seconds between the grid's times."""
WINDOW = 9
"""Points in the velocity filter, which thus spans 40 ms."""
BEFORE = 0.25
"""Seconds before the onset at which the grid begins."""
TIMES = STEP * np.arange(-round(BEFORE / STEP), round(RAMP / STEP) + 1)
"""The times at which ramps are averaged."""
STARTED = 0.6
"""Seconds after the onset up to which the eye's start is fitted."""
NEARBY = 0.13
"""Seconds on either side of a first estimate of latency that give the final one."""
SETTLING, EARLIEST = 0.2, 0.35
"""Pursuit is steady from so long after the eye starts, and no sooner after the target does."""
SLOWING = 0.25
"""Seconds before a motion's end in which people slow down, expecting it."""
FEWEST = 0.1
"""Seconds of steady pursuit that a gain needs."""
LIDS = 0.05
"""Seconds that are cut on either side of lost samples."""
REACTION = 0.1
"""Seconds after the onset before which a saccade is no answer to the motion."""

COLUMNS = (
    *("onset", "duration", "speed", "direction", "step", "latency", "acceleration", "gain"),
    *("lag", "final_lag", "n_catch_up", "catch_up_amplitude", "observed"),
)


@dataclass(frozen=True)
class Followed:
    """One `motion`, with its `measures`, and the rows of the saccades that caught up with it.

    `x` is the eye's position and `velocity` its smooth velocity, NaN where cut, every `STEP` from
    `BEFORE` the onset to the motion's end.
    """

    motion: Motion
    measures: dict[str, float]
    catch_ups: pd.Index
    x: np.ndarray
    velocity: np.ndarray


def follow(rows: pd.DataFrame, saccades: pd.DataFrame) -> list[Followed]:
    """Each motion of the target in one person's samples. `saccades` are indexed by their rows."""
    time, target, kept = rows["time"].to_numpy(), rows["target"].to_numpy(), included(rows)
    followed = []
    for span in trial_spans(rows):
        if not (moves := motions.find(time, target, span)):
            continue
        stretches = list(traces(rows.iloc[span]))
        during = saccades[(span.start <= saccades.index) & (saccades.index < span.stop)]
        timed = np.isfinite(time[span])
        for motion in moves:
            grid = STEP * np.arange(-round(BEFORE / STEP), int(motion.duration / STEP + 1e-6) + 1)
            x = _resampled(stretches, motion.onset + grid)
            x[np.interp(motion.onset + grid, time[span][timed], ~kept[span][timed]) > 0] = np.nan
            followed.append(_measured(motion, grid, x, during))
    return followed


def _resampled(stretches: Sequence[Trace], times: np.ndarray) -> np.ndarray:
    """Horizontal gaze at `times`, without the lids' movements about a blink."""
    x = np.full(len(times), np.nan)
    for trace in stretches:
        width = trace.samples(STEP) | 1
        mean = ndimage.correlate1d(trace.gaze[:, 0], np.full(width, 1 / width), mode="nearest")
        inside = (trace.start - 1e-9 <= times) & (times <= trace.time[-1] + 1e-9)
        x[inside] = np.interp(times[inside], trace.time, mean)
    if stretches:
        recorded = (stretches[0].start <= times) & (times <= stretches[-1].time[-1])
        x[_widened(np.isnan(x) & recorded, LIDS)] = np.nan
    return x


def _widened(mask: np.ndarray, seconds: float) -> np.ndarray:
    return ndimage.maximum_filter1d(mask, 2 * round(seconds / STEP) + 1)


def _differentiated(x: np.ndarray) -> np.ndarray:
    weights = filter_weights(WINDOW) / STEP
    return ndimage.correlate1d(x, weights, mode="constant", cval=np.nan)


def _smooth_velocity(x: np.ndarray, saccadic: np.ndarray, speed: float) -> np.ndarray:
    """Velocity without the saccades that were found, nor the jolts of those too small for that."""
    velocity = _differentiated(np.where(saccadic, np.nan, x))
    if len(known := np.flatnonzero(np.isfinite(velocity))) < WINDOW:
        return velocity
    filled = np.interp(np.arange(len(x)), known, velocity[known])
    jolts = np.abs(velocity - ndimage.median_filter(filled, round(0.2 / STEP) | 1, mode="nearest"))
    noise = np.nanmedian(jolts) / 0.6745
    return np.where(_widened(jolts > max(5 * noise, 5.0, 0.3 * speed), 0.02), np.nan, velocity)


@cache
def _starts() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Candidate latencies and rise times, and each pair's velocity (pairs, times), as filtered.

    Velocity is 0 until the latency, and then rises in a straight line to 1, where it stays.
    """
    latency, rise = np.meshgrid(np.arange(-100, 502, 2) / 1000, [1e-4, *np.arange(1, 13) / 40])
    latency, rise = latency.reshape(-1, 1), rise.reshape(-1, 1)
    margin = WINDOW // 2
    since = STEP * np.arange(-margin, round((BEFORE + STARTED) / STEP) + margin) - BEFORE - latency
    position = (np.maximum(since, 0) ** 2 - np.maximum(since - rise, 0) ** 2) / (2 * rise)
    return latency[:, 0], rise[:, 0], _differentiated(position)[:, margin:-margin]


def _best_start(velocity: np.ndarray, used: np.ndarray) -> tuple[float, float, float, float]:
    """The best fit at the points `used`: its latency, rise time, and height with its error."""
    latencies, rises, shapes = _starts()
    shapes, values = shapes[:, used], velocity[used] - velocity[used].mean()
    spread = np.einsum("ij,ij->i", shapes, shapes) - shapes.sum(axis=1) ** 2 / len(used)
    spread, covariance = np.maximum(spread, 1e-6), shapes @ values
    best = int(np.argmax(covariance / np.sqrt(spread)))
    height = covariance[best] / spread[best]
    # The filter makes neighbouring errors alike, so that half a window counts about once.
    unexplained = max(values @ values - height * covariance[best], 0) / len(used)
    return latencies[best], rises[best], height, np.sqrt(unexplained * WINDOW / 2 / spread[best])


def start(velocity: np.ndarray, speed: float) -> tuple[float, float]:
    """The latency, and the mean acceleration over the next 100 ms, of an eye that follows a ramp.

    They come from the least-squares fit to `velocity`, in the ramp's direction, of a constant, a
    straight rise and another constant. That is fitted again within `NEARBY` of the latency, so
    that earlier drift and the later course have no say. They are NaN if there is no clear rise,
    or if its start was not seen, as under a saccade.
    """
    latencies, _, shapes = _starts()
    used = np.flatnonzero(np.isfinite(velocity[: shapes.shape[1]]))
    for _ in range(2):
        if len(used) * STEP < FEWEST:
            return np.nan, np.nan
        latency, rise, height, error = _best_start(velocity, used)
        since = TIMES[used] - latency
        before, after = ((abs(since + side * 0.03) < 0.03).sum() for side in (1, -1))
        watched = before >= 3 and after >= 8
        clear = height > max(0.1 * speed, 3 * error)
        if not (clear and watched and latencies.min() < latency < latencies.max()):
            return np.nan, np.nan
        used = used[np.abs(since) < NEARBY]
    return latency, height / max(rise, 0.1)


def _mean(values: np.ndarray) -> float:
    return pd.Series(values, dtype=float).mean()


def _measured(motion: Motion, grid: np.ndarray, x: np.ndarray, saccades: pd.DataFrame) -> Followed:
    began = saccades["onset"].to_numpy() - motion.onset
    ended = began + saccades["duration"].to_numpy()
    saccadic = np.searchsorted(began - 0.01, grid) > np.searchsorted(np.sort(ended) + WOBBLE, grid)
    pace = motions.velocity(motion.time, motion.position, grid) * (grid >= 0)
    heading, line = np.sign(pace), motion.line
    speed = abs(line[0]) if line else np.abs(pace[grid >= 0]).mean()
    velocity = _smooth_velocity(x, saccadic, speed)
    measures = dict.fromkeys(COLUMNS, np.nan)
    measures |= {"onset": motion.onset, "duration": motion.duration, "speed": speed}
    if line:
        direction = measures["direction"] = np.sign(line[0])
        measures["step"] = direction * (motion.position[0] - motion.origin)
        measures["latency"], measures["acceleration"] = start(direction * velocity, speed)

    first = np.fmax(measures["latency"] + SETTLING, EARLIEST)
    steady = (first <= grid) & (grid <= max(motion.duration - SLOWING, first + 1.5 * FEWEST))
    # A target that is near a turn says little of gain, and no eye can follow an abrupt one.
    fastest = np.abs(pace).max()
    turns = np.abs(pace - np.interp(grid - 0.25, grid[grid >= 0], pace[grid >= 0])) > fastest
    steady &= (np.abs(pace) > fastest / 2) & ~_widened(turns, 0.15)
    behind = heading * (np.interp(grid, motion.time, motion.position) - x)
    if (smooth := steady & np.isfinite(velocity)).sum() * STEP >= FEWEST - 1e-9:
        measures["gain"] = (heading * velocity)[smooth].sum() / np.abs(pace[smooth]).sum()
    measures["lag"] = _mean(behind[steady])
    measures["final_lag"] = _mean(behind[grid > motion.duration - 0.05])

    along = np.cos(np.radians(saccades["angle"].to_numpy())) * np.interp(began, grid, heading)
    timely = (began >= REACTION * motion.from_rest) & (began <= motion.duration)
    catch_ups = saccades[timely & (along > 0.5) & included(saccades)]
    measures["n_catch_up"] = len(catch_ups)
    measures["catch_up_amplitude"] = catch_ups["amplitude"].mean()
    measures["observed"] = motion.duration * np.isfinite(x[grid >= 0]).mean()
    return Followed(motion, measures, catch_ups.index, x, velocity)


def summary(table: pd.DataFrame) -> dict[str, float]:
    """Rows of `COLUMNS` as one: medians, and catch-up saccades by the second of observed motion."""
    counted = table.dropna(subset="n_catch_up")
    number, seconds = counted["n_catch_up"].sum(), counted["observed"].sum()
    covered = (counted["n_catch_up"] * counted["catch_up_amplitude"]).sum()
    medians = table[["latency", "acceleration", "gain", "lag", "final_lag"]].median()
    return {
        "n_pursuits": len(table),
        **medians.add_prefix("pursuit_"),
        "catch_up_rate": number / seconds if seconds else np.nan,
        "catch_up_amplitude": covered / number if number else np.nan,
    }


def curves(followed: Followed) -> np.ndarray:
    """A ramp's target, eye and smooth velocity at `TIMES`, (3, times); NaN for other motions.

    They run in the ramp's direction, from where the target stood, or else the eye.
    """
    motion, result = followed.motion, np.full((3, len(TIMES)), np.nan, dtype=np.float32)
    if line := motion.line:
        time = TIMES[: len(followed.x)]
        x, velocity = followed.x[: len(time)], followed.velocity[: len(time)]
        origin = _mean(x[time <= 0]) if np.isnan(motion.origin) else motion.origin
        target = np.where(time < 0, motion.origin, line[1] + line[0] * time)
        result[:, : len(time)] = np.sign(line[0]) * np.array(
            [target - origin, x - origin, velocity]
        )
    return result
