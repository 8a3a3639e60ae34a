"""A path's measures, defined as mousetrap defines them, and whether paths come in kinds.

All take remapped paths, which end to the left of their start and ahead of it.
"""

import numpy as np
import pandas as pd

from ideomotor.paradigms.reach.paths import Paths

_ENTROPY_TOLERANCE = 0.2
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


def plane(paths: Paths) -> tuple[np.ndarray, np.ndarray]:
    """Lateral and forward positions; in 3-D, in the plane through the x axis and the path's end."""
    x, ahead, end = paths.position[0], paths.position[1:], paths.end[1:]
    if len(ahead) == 1:
        return x, ahead[0]
    direction = end / np.maximum(np.linalg.norm(end, axis=0), 1e-300)
    return x, (ahead * direction.take(paths.owner, axis=1)).sum(axis=0)


def curvature(paths: Paths) -> dict[str, np.ndarray]:
    """Deviations from the straight line, positive towards the other target, and the area."""
    if len(paths.axes) == 1:
        return dict.fromkeys(("mad", "ad", "auc"), np.full(len(paths.first), np.nan))
    x, y = plane(paths)
    end_x, end_y = x[paths.last], y[paths.last]
    length = np.hypot(end_x, end_y)
    length[length == 0] = np.nan
    across = x * end_y[paths.owner] - y * end_x[paths.owner]
    measures: dict[str, np.ndarray] = {}
    for name, values in (("mad", np.abs(across)), ("md_above", across), ("md_below", -across)):
        index = paths.peak(values)[1]
        measures |= {name: across[index] / length + 0.0, f"{name}_time": paths.time[index]}
    measures["ad"] = paths.total(across) / (paths.last - paths.first + 1) / length
    # The shoelace formula. The closing edge ends at the origin, and so adds nothing.
    measures["auc"] = paths.total(x * paths.change(y) - y * paths.change(x)) / 2 + 0 * length
    if len(paths.axes) == 3:
        away = np.cross(paths.position, paths.end.take(paths.owner, axis=1), axis=0)
        measures["mad_3d"] = paths.peak(np.linalg.norm(away, axis=0))[0] / length
    return measures


def sign_changes(paths: Paths, values: np.ndarray) -> np.ndarray:
    """How often `values` change sign in each trial, zeros ignored."""
    index = np.flatnonzero(values)
    positive, owner = values[index] > 0, paths.owner[index]
    changes = (positive[1:] != positive[:-1]) & (owner[1:] == owner[:-1])
    return np.bincount(owner[1:][changes], minlength=len(paths.first))


def extents(paths: Paths) -> dict[str, np.ndarray]:
    """On each axis: the extremes, changes of direction and crossings of the starting position."""
    measures = {}
    for axis, values in zip(paths.axes, paths.position, strict=True):
        measures[f"{axis}_max"] = np.maximum.reduceat(values, paths.first)
        measures[f"{axis}_min"] = np.minimum.reduceat(values, paths.first)
        measures[f"{axis}_flips"] = sign_changes(paths, paths.change(values))
        measures[f"{axis}_reversals"] = sign_changes(paths, values)
    return measures


def derivatives(paths: Paths) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's distance from the one before, its speed, and the change of speed per second."""
    interval = paths.change(paths.time)
    interval[paths.first] = 1
    distance = np.linalg.norm(paths.change(paths.position), axis=0)
    speed = distance / interval
    return distance, speed, paths.change(speed) / interval


def motion(paths: Paths) -> dict[str, np.ndarray]:
    """The distance covered, and the extremes of speed and acceleration with their times."""
    distance, speed, acceleration = derivatives(paths)
    measures = {"total_distance": paths.total(distance)}
    for name, values, sign in (
        ("velocity_max", speed, 1),
        ("acceleration_max", acceleration, 1),
        ("acceleration_min", acceleration, -1),
    ):
        index = paths.peak(sign * values)[1]
        measures |= {name: values[index], f"{name}_time": paths.time[index]}
    return measures


def idle_time(paths: Paths) -> np.ndarray:
    """The sum of the intervals in which the position did not change."""
    still = ~paths.change(paths.position).any(axis=0)
    return paths.total(paths.change(paths.time) * still).round(9)


def sample_entropy(x: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    """−ln(A/B) for the steps of each row of `x`.

    B counts the pairs of three-step windows that differ nowhere by more than r, and A those that
    still match at the fourth step. r is 0.2 SDs of all steps in the `pooled` rows.
    """
    steps = np.diff(x)
    tolerance = _ENTROPY_TOLERANCE * steps[pooled].std(ddof=1) if pooled.any() else np.nan
    shorter, longer = np.zeros((2, len(x)))
    for rows in np.array_split(np.arange(len(x)), len(x) // 512 + 1):
        chunk = np.ascontiguousarray(steps[rows].T)
        for lag in range(1, len(chunk) - 3):
            close = np.abs(chunk[lag:] - chunk[:-lag]) <= tolerance
            matches = close[:-3] & close[1:-2] & close[2:-1]
            shorter[rows] += matches.view(np.uint8).sum(axis=0, dtype=np.uint8)
            longer[rows] += (matches & close[3:]).view(np.uint8).sum(axis=0, dtype=np.uint8)
    return np.log(shorter / np.where(longer > 0, longer, np.nan))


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
    points = np.stack([np.interp(wanted, along, axis) for axis in position], axis=1)
    return np.where(flat[:, None, None], np.nan, points)


def path_types(shapes: np.ndarray) -> pd.Categorical:
    """The nearest of the `TYPES` to each outline."""
    typical = []
    for corners in (np.array(shape) for shape in TYPES.values()):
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
        centres = np.array(
            [used[members == cluster].mean(axis=0) for cluster in np.unique(members)]
        )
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
