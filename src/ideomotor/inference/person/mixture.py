"""Mixtures of multivariate Student-t distributions, the importance sampler's proposals."""

import math
from collections.abc import Sequence

import numpy as np

_FEWEST_DEGREES = 7
"""Tails heavier than any prior's. A draw has one radius for all its coordinates, so past this many
dimensions the degrees of freedom grow with them, or most draws would fall too near or too far."""


def log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Over the first axis. SciPy's spends longer checking its input than these arrays take."""
    top = np.maximum(values.max(axis=0), -1e300)
    return top + np.log(np.exp(values - top).sum(axis=0))


class Mixture:
    """Components with `weights` (k,), `means` (k, d) and scale matrices `scales` (k, d, d)."""

    def __init__(self, weights: np.ndarray, means: np.ndarray, scales: np.ndarray) -> None:
        self.weights, self.means, self.scales = weights / weights.sum(), means, scales
        self.degrees = max(_FEWEST_DEGREES, means.shape[1])
        self._roots = np.linalg.cholesky(scales)
        self._whiten = np.linalg.inv(self._roots)
        log_determinants = np.log(np.diagonal(self._roots, axis1=1, axis2=2)).sum(axis=1)
        self._log_heights = np.log(self.weights) - log_determinants

    @classmethod
    def combine(cls, parts: Sequence[tuple[float, Mixture]]) -> Mixture:
        """One mixture of several, each with its share."""
        return cls(
            np.concatenate([share * part.weights for share, part in parts]),
            np.concatenate([part.means for _, part in parts]),
            np.concatenate([part.scales for _, part in parts]),
        )

    def _distances(self, points: np.ndarray) -> np.ndarray:
        """Squared Mahalanobis distances, (k, n)."""
        whitened = self._whiten @ (points.T - self.means[:, :, None])
        return np.einsum("kdn,kdn->kn", whitened, whitened)

    def _log_joint(self, distances: np.ndarray) -> np.ndarray:
        size = self.means.shape[1]
        constant = math.lgamma((self.degrees + size) / 2) - math.lgamma(self.degrees / 2)
        constant -= size / 2 * math.log(self.degrees * math.pi)
        tails = (self.degrees + size) / 2 * np.log(1 + distances / self.degrees)
        return (constant + self._log_heights)[:, None] - tails

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """At points of shape (n, d)."""
        # In pieces, since the working array is components × dimensions × points.
        pieces = np.array_split(points, 1 + len(points) * self.means.size // 2**21)
        return np.concatenate([log_sum_exp(self._log_joint(self._distances(p))) for p in pieces])

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Points of shape (count, d), with components in their exact proportions."""
        which = resample(self.weights, count, rng)
        normal = rng.standard_normal((count, self.means.shape[1]))
        normal /= np.sqrt(rng.chisquare(self.degrees, (count, 1)) / self.degrees)
        parts = np.split(normal, np.searchsorted(which, range(1, len(self.weights))))
        offsets = [part @ root.T for part, root in zip(parts, self._roots, strict=True)]
        return self.means[which] + np.concatenate(offsets)


def resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` indices in proportion to `weights`, by systematic resampling."""
    total = np.cumsum(weights)
    return np.searchsorted(total, (np.arange(count) + rng.random()) / count * total[-1])


def fit_mixture(
    points: np.ndarray, weights: np.ndarray, components: int, rng: np.random.Generator
) -> Mixture:
    """Weighted expectation-maximisation (Cappé et al. 2008), begun from k-means++ seeds.

    Each scale is shrunk toward a share of the overall covariance, in proportion to how few
    effective draws support it, so that no component collapses onto a heavy draw.
    """
    useful = weights > 1e-3 * weights.mean()
    points, weights = points[useful], weights[useful] / weights[useful].sum()
    size = points.shape[1]
    offsets = points - weights @ points
    overall = (offsets.T * weights) @ offsets
    overall += np.diag(1e-9 * np.diag(overall) + 1e-18)
    whitened = np.linalg.solve(np.linalg.cholesky(overall), offsets.T).T
    distances = np.empty((components, len(points)))
    nearest = np.ones(len(points))
    for index in range(components):
        seed = resample(weights * nearest + 1e-300, 1, rng)[0]
        distances[index] = ((whitened - whitened[seed]) ** 2).sum(axis=1)
        nearest = distances[: index + 1].min(axis=0)
    shares = (distances == nearest) * weights
    precisions = np.ones_like(shares)
    for iteration in range(8 if components > 1 else 3):
        alive = shares.sum(axis=1) > 1e-3
        shares, precisions = shares[alive], precisions[alive]
        masses = shares.sum(axis=1)
        pulls = shares * precisions
        means = pulls @ points / pulls.sum(axis=1, keepdims=True)
        centred = points.T - means[:, :, None]
        scales = (centred * pulls[:, None, :]) @ centred.transpose(0, 2, 1) / masses[:, None, None]
        effective = masses**2 / (shares**2).sum(axis=1)
        doubt = (size / (size + effective))[:, None, None]
        mixture = Mixture(masses, means, (1 - doubt) * scales + doubt * overall / 2)
        if iteration < 7:
            distances = mixture._distances(points)
            joint = mixture._log_joint(distances)
            shares = np.exp(joint - log_sum_exp(joint)) * weights
            precisions = (mixture.degrees + size) / (mixture.degrees + distances)
    return mixture
