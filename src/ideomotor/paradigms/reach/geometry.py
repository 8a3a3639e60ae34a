"""The measures of a path that mouse-tracking studies report, defined as mousetrap defines them.

All take remapped paths, which end to the left of their start and ahead of it.
"""

import numpy as np

from ideomotor.paradigms.reach.paths import Paths

_ENTROPY_TOLERANCE = 0.2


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
    found: dict[str, np.ndarray] = {}
    for name, values in (("mad", np.abs(across)), ("md_above", across), ("md_below", -across)):
        index = paths.peak(values)[1]
        found |= {name: across[index] / length + 0.0, f"{name}_time": paths.time[index]}
    found["ad"] = paths.total(across) / (paths.last - paths.first + 1) / length
    # The shoelace formula. The closing edge ends at the origin, and so adds nothing.
    found["auc"] = paths.total(x * paths.change(y) - y * paths.change(x)) / 2 + 0 * length
    if len(paths.axes) == 3:
        away = np.cross(paths.position, paths.end.take(paths.owner, axis=1), axis=0)
        found["mad_3d"] = paths.peak(np.linalg.norm(away, axis=0))[0] / length
    return found


def sign_changes(paths: Paths, values: np.ndarray) -> np.ndarray:
    """How often `values` change sign in each trial, zeros ignored."""
    index = np.flatnonzero(values)
    positive, owner = values[index] > 0, paths.owner[index]
    changes = (positive[1:] != positive[:-1]) & (owner[1:] == owner[:-1])
    return np.bincount(owner[1:][changes], minlength=len(paths.first))


def extents(paths: Paths) -> dict[str, np.ndarray]:
    """On each axis: the extremes, changes of direction and crossings of the starting position."""
    found = {}
    for axis, values in zip(paths.axes, paths.position, strict=True):
        found[f"{axis}_max"] = np.maximum.reduceat(values, paths.first)
        found[f"{axis}_min"] = np.minimum.reduceat(values, paths.first)
        found[f"{axis}_flips"] = sign_changes(paths, paths.change(values))
        found[f"{axis}_reversals"] = sign_changes(paths, values)
    return found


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
    found = {"total_distance": paths.total(distance)}
    for name, values, sign in (
        ("velocity_max", speed, 1),
        ("acceleration_max", acceleration, 1),
        ("acceleration_min", acceleration, -1),
    ):
        index = paths.peak(sign * values)[1]
        found |= {name: values[index], f"{name}_time": paths.time[index]}
    return found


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
        own = np.ascontiguousarray(steps[rows].T)
        for lag in range(1, len(own) - 3):
            close = np.abs(own[lag:] - own[:-lag]) <= tolerance
            matches = close[:-3] & close[1:-2] & close[2:-1]
            shorter[rows] += matches.view(np.uint8).sum(axis=0, dtype=np.uint8)
            longer[rows] += (matches & close[3:]).view(np.uint8).sum(axis=0, dtype=np.uint8)
    return np.log(shorter / np.where(longer > 0, longer, np.nan))
