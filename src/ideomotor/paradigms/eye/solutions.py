"""Solving a model over a grid, for each of a person's bins. People share what they can.

Infomax's profiles have corners: its saccades land at T until noise or effort makes a later landing
cheaper. A spline through a coarse grid rounds those off, and blends landings into shapes that the
model never makes. So the coarse grid only finds the posterior, and the cells of a finer one are
then solved in order of their probability.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp, ndtri, softmax

from ideomotor.paradigms.eye import lookup, scoring
from ideomotor.paradigms.eye.plant import STEP, steps
from ideomotor.paradigms.eye.profiles import POINTS, Bin

if TYPE_CHECKING:
    from ideomotor.paradigms.eye.fitting import SaccadeModel

UNSOLVED = 0.02
"""The posterior probability, in each bin, that may rest on cells which are not solved."""
MOST_ROUNDS = 8
_AMPLITUDE_RATIO = 1.05


def splines(
    model: SaccadeModel, grid: lookup.Grid, bins: Sequence[Bin]
) -> tuple[lookup.Grid, list[np.ndarray]]:
    """A grid with the same ends, and each bin's spline of profiles over it and any durations."""
    coarse = [lookup.spline(_table(model, grid, bin_)) for bin_ in bins]
    return (grid, coarse) if model.linear else _refine(model, grid, bins, coarse)


def _table(model: SaccadeModel, grid: lookup.Grid, bin_: Bin) -> np.ndarray:
    if not model.timed:
        return model.profiles(grid.points(), bin_, math.nan).reshape(*grid.shape, POINTS)

    def stretched(solved: float, duration: float) -> np.ndarray:
        positions, taken = _paths(model, grid, _amplitude(model, bin_), solved)
        return bin_.summarise(positions, STEP * duration / taken)

    table = lookup.along_durations(lookup.durations(bin_.duration), stretched)
    return table.reshape(*grid.shape, -1, POINTS)


def _refine(
    model: SaccadeModel, coarse: lookup.Grid, bins: Sequence[Bin], splines: Sequence[np.ndarray]
) -> tuple[lookup.Grid, list[np.ndarray]]:
    """A finer grid than `coarse`, and each bin's spline over it and the bin's durations."""
    grid, finer = coarse.finer()
    points = [tuple(point.items()) for point in grid.points()]
    tables = [
        lookup.refined(spline, [*finer, 1]).reshape(len(points), -1, POINTS) for spline in splines
    ]
    unsolved = np.ones((len(bins), *tables[0].shape[:2]), dtype=bool)
    for _ in range(MOST_ROUNDS):
        left = _probabilities(grid, bins, tables) * unsolved
        if left.sum(axis=(1, 2)).max() < UNSOLVED:
            break
        for bin_, table, mass, todo in zip(bins, tables, left, unsolved, strict=True):
            # Going somewhat further than needed saves a round.
            rising = np.sort(mass, axis=None)
            chosen = mass > rising[rising.cumsum() < UNSOLVED / 2].max(initial=0)
            amplitude = _amplitude(model, bin_)
            for node, duration in enumerate(lookup.durations(bin_.duration)):
                if len(rows := np.flatnonzero(chosen[:, node])):
                    paths = [_path(model, points[row], amplitude, duration) for row in rows]
                    table[rows, node] = bin_.summarise(np.array(paths), duration / steps(duration))
            todo &= ~chosen
    return grid, [lookup.spline(table.reshape(*grid.shape, -1, POINTS)) for table in tables]


def _probabilities(
    grid: lookup.Grid, bins: Sequence[Bin], tables: Sequence[np.ndarray]
) -> np.ndarray:
    """Roughly the posterior of each cell, (bins, points, durations), with priors as log-normals."""
    nodes = tables[0].shape[1]
    between = lookup.refined(lookup.spline(np.eye(nodes)), [scoring.FINER])
    densities = np.array(
        [
            scoring.log_density(between @ scoring.term(bin_, table)["errors"])
            for bin_, table in zip(bins, tables, strict=True)
        ]
    )
    end = ndtri(lookup.TAIL)
    axes = (-(np.linspace(end, -end, size) ** 2) / 2 for size in grid.shape)
    prior = reduce(np.add.outer, axes, np.zeros(())).ravel()
    summed, levels = logsumexp(densities, axis=2), np.array([bin_.level for bin_ in bins])
    # Under --vary each level has its own values, and otherwise they share them.
    by_level = softmax((levels[:, None] == levels) @ summed + prior, axis=1)
    weights = np.maximum(by_level, softmax(summed.sum(axis=0) + prior))
    places = np.linspace(0, nodes - 1, len(between))[:, None]
    nearness = np.maximum(1 - np.abs(places - np.arange(nodes)), 0)
    return weights[..., None] * softmax(densities, axis=2) @ nearness


def _amplitude(model: SaccadeModel, bin_: Bin) -> float:
    """Shape changes slowly with amplitude, if at all, so bins that are alike share solutions."""
    power = 0 if model.linear else round(math.log(bin_.amplitude, _AMPLITUDE_RATIO))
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
