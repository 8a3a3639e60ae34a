"""Finding the peaks of a log density, and their curvature.

Unless an exact gradient is given, derivatives are central differences, evaluated as one batch. With
few parameters a batch costs less than one automatic gradient, and needs no second program compiled.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

LogDensity = Callable[[np.ndarray], np.ndarray]
"""Points of shape (n, d) to log densities of shape (n,)."""
Slope = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""The same, with their gradients (n, d)."""

_STEP = 1e-5


@dataclass(frozen=True)
class Mode:
    """A local maximum, and the covariance of the Gaussian that matches it."""

    point: np.ndarray
    height: float
    covariance: np.ndarray

    @property
    def log_mass(self) -> float:
        """Laplace's approximation, up to a constant."""
        return self.height + 0.5 * float(np.linalg.slogdet(self.covariance)[1])

    def distance(self, point: np.ndarray) -> float:
        """How far `point` lies, in SDs."""
        offset = point - self.point
        return float(np.sqrt(offset @ np.linalg.solve(self.covariance, offset)))


def climb(
    density: LogDensity,
    start: np.ndarray,
    scale: np.ndarray,
    tolerance: float = 1e-4,
    known: tuple[Mode, ...] = (),
    slope: Slope | None = None,
) -> tuple[np.ndarray, float]:
    """The point and height of the maximum uphill of `start`, by L-BFGS in units of `scale` (d, d).

    It stops when steps gain less than `tolerance`, or on coming close to a `known` mode.
    """
    size = len(start)
    stencil = _STEP * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
    point, height = start, -np.inf
    heights: list[float] = []

    def differenced(here: np.ndarray) -> tuple[float, np.ndarray]:
        values = density(here + stencil @ scale.T)
        finite = np.where(np.isfinite(values), values, values[0])
        return values[0], (finite[1 : size + 1] - finite[size + 1 :]) / (2 * _STEP)

    def objective(offset: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal point, height
        here = start + scale @ offset
        if slope:
            (value,), (gradient,) = slope(here[None])
            gradient = gradient @ scale
        if not slope or not np.isfinite(gradient).all():
            value, gradient = differenced(here)
        if not np.isfinite(value):
            # A finite wall, from which the line search can back away.
            return (1e3 - height if np.isfinite(height) else 0.0), np.zeros(size)
        if value > height:
            point, height = here, value
        return -value, -gradient

    def stop_early(_: np.ndarray) -> None:
        heights.append(height)
        settled = len(heights) > 3 and heights[-1] - heights[-4] < tolerance
        if settled or any(m.height >= height and m.distance(point) < 0.5 for m in known):
            raise StopIteration

    options = {"ftol": 0.0, "gtol": tolerance, "maxiter": 100 + 20 * size, "maxls": 10}
    minimize(
        objective, np.zeros(size), jac=True, method="L-BFGS-B", callback=stop_early, options=options
    )
    return point, float(height)


def curvature(density: LogDensity, point: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Minus the Hessian at `point`, over steps of about a fifth of the peak's width."""
    size = len(point)
    steps = 0.01 * spread
    for _ in range(4):
        values = density(point + np.vstack([np.zeros(size), np.diag(steps), -np.diag(steps)]))
        drops = np.nan_to_num(2 * values[0] - values[1 : size + 1] - values[size + 1 :], posinf=1e2)
        wanted = np.minimum(steps * np.sqrt(0.04 / np.clip(drops, 1e-4, None)), 0.2 * spread)
        if np.abs(np.log(wanted / steps)).max() < 1:
            break
        used, steps = steps, wanted
    else:
        steps = used
    rows, columns = np.triu_indices(size, 1)
    pairs = np.diag(steps)[rows] + np.diag(steps)[columns]
    matrix = np.diag(drops)
    if size > 1:
        both = 2 * values[0] - density(point + np.vstack([pairs, -pairs])).reshape(2, -1).sum(0)
        cross = np.nan_to_num((both - drops[rows] - drops[columns]) / 2, posinf=0.0)
        matrix[rows, columns] = matrix[columns, rows] = cross
    return matrix / np.outer(steps, steps)


def covariance_from(precision: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The inverse of `precision`, no wider in any direction than twice the prior."""
    scales = np.outer(spread, spread)
    values, vectors = np.linalg.eigh(precision * scales)
    return (vectors / np.maximum(np.abs(values), 0.25)) @ vectors.T * scales


def separate_peaks(density: LogDensity, points: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The higher half of `points`, those farthest from any higher one first.

    The highest few would mostly lie on one hill, whereas these tend to top different ones.
    """
    ranked = points[np.argsort(-density(points))[: len(points) // 2]]
    distances = np.linalg.norm((ranked[:, None] - ranked) / spread, axis=-1)
    distances[np.triu_indices(len(ranked))] = np.inf
    return ranked[np.argsort(-distances.min(axis=1), kind="stable")]


def find_modes(
    density: LogDensity, starts: np.ndarray, spread: np.ndarray, slope: Slope | None = None
) -> list[Mode]:
    """The distinct maxima reached from `starts` that may hold some mass, the heaviest first."""
    modes: list[Mode] = []
    for start in starts:
        # Scaling each axis by its curvature here halves the number of steps.
        widths = _widths(density, start, spread)
        point, height = climb(density, start, np.diag(widths), 1e-2, tuple(modes), slope)
        if not np.isfinite(height) or any(height < m.height - 30 for m in modes):
            continue
        if any(m.distance(point) < 1 and height < m.height + 0.1 for m in modes):
            continue
        mode = Mode(point, height, covariance_from(curvature(density, point, spread), spread))
        modes = [m for m in modes if mode.distance(m.point) > 1 or m.height > height] + [mode]
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - 15]


def _widths(density: LogDensity, point: np.ndarray, spread: np.ndarray) -> np.ndarray:
    steps = np.diag(0.05 * spread)
    values = density(point + np.vstack([np.zeros(len(point)), steps, -steps]))
    drops = np.abs(2 * values[0] - values[1:].reshape(2, -1).sum(axis=0))
    return spread / np.sqrt(1 + np.nan_to_num(drops, nan=1.0, posinf=1.0) / 0.05**2)


def refine_without_gradient(
    density: LogDensity, point: np.ndarray, covariance: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """The best point of a shrinking random search, half of whose moves are along one axis."""
    size = len(point)
    for shrink in 0.5 ** np.arange(10):
        moves = rng.standard_normal((32, size)) * np.sqrt(np.diag(covariance)) * shrink
        moves[::2] *= np.eye(size)[rng.integers(size, size=16)]
        moves[0] = 0
        values = density(point + moves)
        point, height = point + moves[values.argmax()], values.max()
    return point, float(height)
