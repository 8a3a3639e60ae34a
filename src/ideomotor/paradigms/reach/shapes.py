"""Whether paths come in kinds: bimodality, clusters and the nearest typical shape."""

import numpy as np
import pandas as pd

from ideomotor.paradigms.reach.geometry import plane
from ideomotor.paradigms.reach.paths import Paths

BIMODAL = 5 / 9
"""The bimodality coefficient of a uniform distribution. Larger values suggest two modes."""
_POINTS = np.linspace(0, 1, 20)
_BEND = np.linspace(0, np.pi / 2, 9)
TYPES = {
    "straight": [(0, 0), (-1, 1)],
    "curved": list(zip(np.cos(_BEND) - 1, np.sin(_BEND), strict=True)),
    "swerve": [(0, 0), (0.4, 0.5), (0.3, 0.8), (-0.2, 0.95), (-1, 1)],
    "change of mind": [(0, 0), (1, 1), (-1, 1)],
    "double change of mind": [(0, 0), (-1, 1), (1, 1), (-1, 1)],
}
"""The corners of each typical shape, from the start (0, 0) to the chosen target (−1, 1)."""


def outlines(paths: Paths) -> np.ndarray:
    """Each remapped path scaled to end at (−1, 1), at 20 points evenly spaced along its length.

    The shape is (trials, 2, 20). A path that does not end ahead and to one side has NaN.
    """
    position = np.array(plane(paths))
    size = np.abs(position[:, paths.last])
    flat = (size == 0).any(axis=0)
    position /= np.where(flat, 1.0, size).take(paths.owner, axis=1)
    steps = np.linalg.norm(paths.change(position), axis=0)
    steps[paths.first] = 1
    along = np.cumsum(steps)
    wanted = along[paths.first, None] + (along[paths.last] - along[paths.first])[:, None] * _POINTS
    found = np.stack([np.interp(wanted, along, axis) for axis in position], axis=1)
    return np.where(flat[:, None, None], np.nan, found)


def path_types(shapes: np.ndarray) -> pd.Categorical:
    """The nearest of the `TYPES` to each outline."""
    typical = []
    for corners in (np.array(each) for each in TYPES.values()):
        along = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
        typical.append([np.interp(_POINTS * along[-1], along, axis) for axis in corners.T])
    codes = np.where(np.isnan(shapes[:, 0, 0]), -1, _nearest(shapes, np.array(typical)))
    return pd.Categorical.from_codes(codes, list(TYPES))


def clusters(shapes: np.ndarray, counted: np.ndarray, count: int) -> np.ndarray:
    """Each outline's cluster by k-means on the `counted` ones, from 1 for the straightest.

    It starts from equal groups in order of curvature, so it needs no seed.
    """
    known = ~np.isnan(shapes[:, 0, 0])
    # A path that ends almost on an axis scales to a huge outline, which would take a cluster.
    shapes = np.nan_to_num(shapes).clip(-3, 3)
    used = shapes[known & counted]
    if len(used) < count:
        return np.full(len(shapes), np.nan)
    members = used.sum(axis=(1, 2)).argsort().argsort() * count // len(used)
    for _ in range(100):
        centres = np.array([used[members == each].mean(axis=0) for each in np.unique(members)])
        before, members = members, _nearest(used, centres)
        if (members == before).all():
            break
    centres = centres[centres.sum(axis=(1, 2)).argsort()]
    return np.where(known, _nearest(shapes, centres) + 1, np.nan)


def _nearest(shapes: np.ndarray, centres: np.ndarray) -> np.ndarray:
    points, centres = shapes.reshape(len(shapes), -1), centres.reshape(len(centres), -1)
    # Not BLAS, whose threads take longer to start than this takes.
    return ((centres**2).sum(axis=1) - np.einsum("pi,ci->pc", points, 2 * centres)).argmin(axis=1)


def bimodality(values: pd.Series) -> float:
    """(skewness² + 1) / (excess kurtosis + 3(n − 1)²/((n − 2)(n − 3))), with unbiased moments."""
    count = values.count()
    if count < 4:
        return np.nan
    correction = 3 * (count - 1) ** 2 / ((count - 2) * (count - 3))
    return float((values.skew() ** 2 + 1) / (values.kurt() + correction))
