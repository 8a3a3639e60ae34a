"""Solving a model over a grid, for each of a person's bins. People share what they can."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from ideomotor.paradigms.eye import lookup, refining
from ideomotor.paradigms.eye.plant import STEP, steps
from ideomotor.paradigms.eye.profiles import POINTS, Bin

if TYPE_CHECKING:
    from ideomotor.model import Values
    from ideomotor.paradigms.eye.fitting import SaccadeModel

_AMPLITUDE_RATIO = 1.05


def splines(
    model: SaccadeModel, grid: lookup.Grid, bins: Sequence[Bin]
) -> tuple[lookup.Grid, list[np.ndarray]]:
    """A grid with the same ends, and each bin's spline of profiles over it and any durations."""
    coarse = [lookup.spline(_table(model, grid, each)) for each in bins]
    if model.linear:
        return grid, coarse
    return refining.refine(grid, bins, coarse, partial(_profiles, model))


def _table(model: SaccadeModel, grid: lookup.Grid, each: Bin) -> np.ndarray:
    if not model.timed:
        return model.profiles(grid.points(), each, math.nan).reshape(*grid.shape, POINTS)

    def stretched(solved: float, duration: float) -> np.ndarray:
        positions, own = _paths(model, grid, _amplitude(model, each), solved)
        return each.summarise(positions, STEP * duration / own)

    table = lookup.along_durations(lookup.durations(each.duration), stretched)
    return table.reshape(*grid.shape, -1, POINTS)


def _profiles(
    model: SaccadeModel, each: Bin, points: Sequence[Values], duration: float
) -> np.ndarray:
    amplitude = _amplitude(model, each)
    paths = [_path(model, tuple(point.items()), amplitude, duration) for point in points]
    return each.summarise(np.array(paths), duration / steps(duration))


def _amplitude(model: SaccadeModel, each: Bin) -> float:
    """Shape changes slowly with amplitude, if at all, so bins that are alike share solutions."""
    power = 0 if model.linear else round(math.log(each.amplitude, _AMPLITUDE_RATIO))
    return _AMPLITUDE_RATIO**power


@lru_cache(maxsize=256)
def _paths(
    model: SaccadeModel, grid: lookup.Grid, amplitude: float, duration: float
) -> tuple[np.ndarray, np.ndarray]:
    return model.paths(grid.points(), amplitude, duration)


@lru_cache(maxsize=20_000)
def _path(
    model: SaccadeModel, point: tuple[tuple[str, float], ...], amplitude: float, duration: float
) -> np.ndarray:
    return model.paths([dict(point)], amplitude, duration)[0][0]
