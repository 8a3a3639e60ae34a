"""Direct solutions in place of interpolated ones, wherever a person's posterior lies.

Infomax's profiles have corners: its saccades land at T until noise or effort makes a later landing
cheaper. A spline through a coarse grid rounds those off, and blends landings into shapes that the
model never makes. So the coarse grid only finds the posterior, and the cells of a finer one are
then solved in order of their probability.
"""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from scipy.special import logsumexp, ndtri, softmax

from ideomotor.paradigms.eye import lookup, scoring
from ideomotor.paradigms.eye.profiles import POINTS, Bin

UNSOLVED = 0.02
"""The posterior probability, in each bin, that may rest on cells which are not solved."""
MOST_ROUNDS = 8

Solve = Callable[[Bin, Sequence[dict[str, float]], float], np.ndarray]
"""From a bin, points and a duration to the profiles, (points, times)."""


def refine(
    coarse: lookup.Grid, bins: Sequence[Bin], splines: Sequence[np.ndarray], solve: Solve
) -> tuple[lookup.Grid, list[np.ndarray]]:
    """A finer grid than `coarse`, and each bin's spline over it and the bin's durations."""
    grid, finer = coarse.finer()
    points = grid.points()
    tables = [
        lookup.refined(each, [*finer, 1]).reshape(len(points), -1, POINTS) for each in splines
    ]
    unsolved = np.ones((len(bins), *tables[0].shape[:2]), dtype=bool)
    for _ in range(MOST_ROUNDS):
        left = _probabilities(grid, bins, tables) * unsolved
        if left.sum(axis=(1, 2)).max() < UNSOLVED:
            break
        for each, table, mass, todo in zip(bins, tables, left, unsolved, strict=True):
            # Going somewhat further than needed saves a round.
            rising = np.sort(mass, axis=None)
            chosen = mass > rising[rising.cumsum() < UNSOLVED / 2].max(initial=0)
            for node, duration in enumerate(lookup.durations(each.duration)):
                if len(rows := np.flatnonzero(chosen[:, node])):
                    table[rows, node] = solve(each, [points[row] for row in rows], duration)
            todo &= ~chosen
    return grid, [lookup.spline(each.reshape(*grid.shape, -1, POINTS)) for each in tables]


def _probabilities(
    grid: lookup.Grid, bins: Sequence[Bin], tables: Sequence[np.ndarray]
) -> np.ndarray:
    """Roughly the posterior of each cell, (bins, points, durations), with priors as log-normals."""
    nodes = tables[0].shape[1]
    between = lookup.refined(lookup.spline(np.eye(nodes)), [scoring.FINER])
    densities = np.array(
        [
            scoring.log_density(between @ scoring.term(each, table)["errors"])
            for each, table in zip(bins, tables, strict=True)
        ]
    )
    end = ndtri(lookup.TAIL)
    axes = (-(np.linspace(end, -end, size) ** 2) / 2 for size in grid.shape)
    prior = reduce(np.add.outer, axes, np.zeros(())).ravel()
    summed, levels = logsumexp(densities, axis=2), np.array([each.level for each in bins])
    # Under --vary each level has its own values, and otherwise they share them.
    own = softmax((levels[:, None] == levels) @ summed + prior, axis=1)
    weights = np.maximum(own, softmax(summed.sum(axis=0) + prior))
    places = np.linspace(0, nodes - 1, len(between))[:, None]
    nearness = np.maximum(1 - np.abs(places - np.arange(nodes)), 0)
    return weights[..., None] * softmax(densities, axis=2) @ nearness
