"""The linear algebra of random effects, and the search for their covariance.

The linear predictor is Xβ + Zb with b ~ N(0, Σ) and Σ = ΛΛ', as in Bates et al. (2015). With
row weights W, everything follows from P = Λ(I + Λ'Z'WZΛ)⁻¹Λ', the covariance of b given the data.
The largest grouping is eliminated level by level; only the others need a dense matrix.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from scipy import linalg, optimize, sparse

type Matrices = list[np.ndarray]
"""A (k, k) matrix for each grouping."""

type Objective = Callable[[Matrices, np.ndarray], tuple[float, Matrices, np.ndarray]]
"""From each Λ and any other parameters, a deviance and its gradients in each Σ and in those."""


@dataclass(frozen=True)
class Grouping:
    """k coefficients, `names`, that vary between the levels of one label.

    `codes` is each row's level, from 0, and `matrix` is (rows, k). `together` is (k, k), and
    true for the pairs that may covary.
    """

    name: str
    names: Sequence[str]
    codes: np.ndarray
    matrix: np.ndarray
    together: np.ndarray

    @property
    def levels(self) -> int:
        """How many levels there are."""
        return int(self.codes.max()) + 1

    @property
    def size(self) -> int:
        """How many random effects there are."""
        return self.levels * len(self.names)


class Effects:
    """Z, with the largest grouping first and grouping level's columns side by side.

    Each grouping's columns are whitened, so that no unit or origin of a predictor can make the
    search hard. The search's coordinates are asinh of Λ's entries, scaled to unit curvature.
    """

    def __init__(self, groupings: Sequence[Grouping], rows: int) -> None:
        self.groupings = sorted(groupings, key=lambda grouping: -grouping.size)
        moments = [g.matrix.T @ g.matrix * g.together / rows for g in self.groupings]
        self.whiteners = [np.linalg.inv(np.linalg.cholesky(moment)).T for moment in moments]
        self.edges = np.cumsum([0, *(grouping.size for grouping in self.groupings)])
        self.free = [np.tril(grouping.together) for grouping in self.groupings]
        scales = [grouping.levels**-0.5 for grouping in self.groupings]
        self.steps = np.repeat(scales, [free.sum() for free in self.free])
        places, values = [np.zeros((rows, 0), int)], [np.zeros((rows, 0))]
        for at, grouping in enumerate(self.groupings):
            width = len(grouping.names)
            places.append(self.edges[at] + grouping.codes[:, None] * width + np.arange(width))
            values.append(grouping.matrix @ self.whiteners[at])
        self.places, self.values = np.hstack(places), np.hstack(values)
        starts = np.arange(rows + 1) * self.places.shape[1]
        shape = (rows, self.edges[-1])
        self.matrix = sparse.csr_array((self.values.ravel(), self.places.ravel(), starts), shape)

    def split(self, array: np.ndarray) -> list[np.ndarray]:
        """(effects, m) as grouping grouping's (levels, k, m)."""
        parts = zip(np.split(array, self.edges[1:]), self.whiteners, strict=False)
        return [part.reshape(-1, len(whitener), array.shape[1]) for part, whitener in parts]

    def outer(self, first: np.ndarray, second: np.ndarray) -> Matrices:
        """The diagonal blocks of first @ second', summed over grouping grouping's levels."""
        pairs = zip(self.split(first), self.split(second), strict=True)
        return [np.einsum("jam,jbm->ab", left, right) for left, right in pairs]

    def factors(self, point: np.ndarray) -> Matrices:
        """Each grouping's Λ at a point of the search."""
        entries, factors = np.sinh(np.clip(point * self.steps, -15, 15)), []
        for free in self.free:
            factors.append(np.zeros(free.shape))
            factors[-1][free], entries = entries[: free.sum()], entries[free.sum() :]
        return factors

    def point(self, factors: Matrices) -> np.ndarray:
        """The inverse of `factors`."""
        entries = [factor[free] for factor, free in zip(factors, self.free, strict=True)]
        return np.arcsinh(np.concatenate([[], *entries])) / self.steps

    def start(self, spread: float) -> np.ndarray:
        """The point at which all effects are independent, with this standard deviation."""
        return self.point([spread * np.eye(len(free)) for free in self.free])

    def covariances(self, point: np.ndarray) -> Matrices:
        """Each grouping's Σ, for its own columns and not the whitened ones."""
        factors = [a @ b for a, b in zip(self.whiteners, self.factors(point), strict=True)]
        return [factor @ factor.T for factor in factors]

    def singular(self, point: np.ndarray) -> bool:
        """Whether some combination of the effects has no variance."""
        return any(linalg.svdvals(factor)[-1] < 1e-4 for factor in self.factors(point))

    def evaluate(self, objective: Objective, point: np.ndarray) -> tuple[float, np.ndarray]:
        """The deviance and its gradient at a point: Λ's coordinates, then any others."""
        coordinates = point[: len(self.steps)]
        factors = self.factors(coordinates)
        value, slopes, others = objective(factors, point[len(coordinates) :])
        parts = zip(slopes, factors, self.free, strict=True)
        chained = np.concatenate([[], *(2 * (g @ factor)[free] for g, factor, free in parts)])
        stretch = np.cosh(np.clip(coordinates * self.steps, -15, 15)) * self.steps
        return value, np.concatenate([chained * stretch, others])

    def minimise(
        self, objective: Objective, starts: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, float, bool]:
        """The best point found from `starts`, its deviance, and whether the search converged."""

        def descend(start: np.ndarray) -> optimize.OptimizeResult:
            return optimize.minimize(
                lambda point: self.evaluate(objective, point),
                start,
                jac=True,
                method="L-BFGS-B",
                options={"gtol": 1e-6, "ftol": 1e-15, "maxcor": 30, "maxls": 12, "maxiter": 2000},
            )

        if not len(starts[0]):
            return starts[0], self.evaluate(objective, starts[0])[0], True
        best = min(map(descend, starts), key=attrgetter("fun"))
        for _ in range(5):
            if (better := self._escape(objective, best.x, best.jac)) is None:
                break
            best, before = min(best, descend(better), key=attrgetter("fun")), best.fun
            if best.fun > before - 1e-7:
                break
        return best.x, float(best.fun), bool(np.abs(best.jac).max() < 1e-2)

    def _escape(
        self, objective: Objective, point: np.ndarray, gradient: np.ndarray
    ) -> np.ndarray | None:
        """A fresh start, if the search stopped short or more variance would still fit better.

        Where Σ is singular, the gradient in Λ vanishes whether or not the point is a minimum.
        It is one only if the gradient in Σ has no negative eigenvalue.
        """
        count = len(self.steps)
        factors = self.factors(point[:count])
        _, slopes, _ = objective(factors, point[count:])
        stuck = np.abs(gradient).max() > 1e-3
        for at, (slope, grouping) in enumerate(zip(slopes, self.groupings, strict=True)):
            values, vectors = np.linalg.eigh(slope * grouping.together)
            if values[0] < -1e-3 * grouping.levels**0.5:
                more = 0.01 * np.outer(vectors[:, 0], vectors[:, 0]) * grouping.together
                wider = factors[at] @ factors[at].T + more
                factors[at] = np.linalg.cholesky(wider + 1e-8 * np.diag(1 + np.diag(wider)))
                stuck = True
        return np.concatenate([self.point(factors), point[count:]]) if stuck else None

    def uncertainty(self, objective: Objective, point: np.ndarray) -> np.ndarray:
        """The covariance of the point, from the deviance's curvature. Flat directions are held."""
        rows = differences(lambda moved: self.evaluate(objective, moved)[1], point)
        hessian = rows.reshape(len(point), len(point))
        values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
        curved = values > 1e-6
        return 2 * (vectors[:, curved] / values[curved]) @ vectors[:, curved].T


def differences(function: Callable[[np.ndarray], np.ndarray], point: np.ndarray) -> np.ndarray:
    """The derivative of `function` in each coordinate, by central differences."""
    moves = 1e-3 * np.eye(len(point))
    return np.array([function(point + move) - function(point - move) for move in moves]) / 2e-3


class Products:
    """Z'WZ in three parts: the first grouping's `blocks`, (levels, k, k); those with the
    other groupings, `cross`, (levels, k, others); and the others' `rest`, (others, others)."""

    def __init__(self, effects: Effects, weights: np.ndarray) -> None:
        self.effects = effects
        first = effects.groupings[0] if effects.groupings else None
        levels, width = (first.levels, len(first.names)) if first else (0, 0)
        self.size = size = levels * width
        others = int(effects.edges[-1]) - size
        values, places = effects.values, effects.places

        def summed(left: slice, right: slice, at: np.ndarray, length: int) -> np.ndarray:
            terms = (weights[:, None] * values[:, left])[:, :, None] * values[:, None, right]
            return np.bincount(at.ravel(), terms.ravel(), length)

        near, far = slice(width), slice(width, None)
        rows, columns = places[:, near, None], places[:, None, far] - size
        blocks = summed(near, near, rows * width + np.arange(width), size * width)
        cross = summed(near, far, rows * others + columns, size * others)
        rest = summed(far, far, columns.mT * others + columns, others**2)
        self.blocks = blocks.reshape(levels, width, width)
        self.cross = cross.reshape(levels, width, others)
        self.rest = rest.reshape(others, others)

    def times(self, array: np.ndarray) -> np.ndarray:
        """Z'WZ @ array."""
        near, far = array[: self.size], array[self.size :]
        shaped = near.reshape(*self.blocks.shape[:2], array.shape[1])
        cross = self.cross.reshape(self.size, len(far))
        top = (self.blocks @ shaped).reshape(near.shape) + cross @ far
        return np.concatenate([top, cross.T @ near + self.rest @ far])


class Conditional:
    """P at given Λ, and `log_determinant`, that of I + Λ'Z'WZΛ."""

    def __init__(self, products: Products, factors: Matrices) -> None:
        self.products = products
        first = factors[0] if factors else np.zeros((0, 0))
        inner = np.eye(len(first)) + first.T @ products.blocks @ first
        self.log_determinant = float(np.linalg.slogdet(inner)[1].sum())
        # The first grouping's blocks of P, were it alone, and its regression on the others.
        self._blocks = first @ np.linalg.inv(inner) @ first.T
        self._others = len(products.rest)
        if not self._others:
            return
        flat = (products.size, self._others)
        self._pull = (self._blocks @ products.cross).reshape(flat)
        self._schur = products.rest - products.cross.reshape(flat).T @ self._pull
        groupings = zip(products.effects.groupings[1:], factors[1:], strict=True)
        tiles = [sparse.kron(sparse.eye_array(g.levels), factor) for g, factor in groupings]
        factor = sparse.block_diag(tiles, format="csr")
        lower = np.linalg.cholesky(np.eye(self._others) + factor.T @ self._schur @ factor)
        self.log_determinant += 2 * float(np.log(np.diag(lower)).sum())
        half = linalg.solve_triangular(lower, factor.T.toarray(), lower=True, check_finite=False)
        self._rest = half.T @ half

    def times(self, array: np.ndarray) -> np.ndarray:
        """P @ array, for an array of (effects, m)."""
        near, far = array[: self.products.size], array[self.products.size :]
        top = (self._blocks @ near.reshape(*self._blocks.shape[:2], array.shape[1])).reshape(
            near.shape
        )
        if not self._others:
            return top
        bottom = self._rest @ (far - self._pull.T @ near)
        return np.concatenate([top - self._pull @ bottom, bottom])

    def slopes(self) -> Matrices:
        """The gradient of `log_determinant` in each Σ: summed blocks of Z'WZ - Z'WZ P Z'WZ."""
        products, effects = self.products, self.products.effects
        blocks = products.blocks
        slopes = [(blocks - blocks @ self._blocks @ blocks).sum(axis=0)][: len(effects.groupings)]
        if not self._others:
            return slopes
        left = products.cross - blocks @ self._pull.reshape(products.cross.shape)
        coupled = np.concatenate([left.reshape(self._pull.shape), self._schur])
        weighted = -coupled @ self._rest
        weighted[products.size :] += np.eye(self._others)
        first, *others = effects.outer(weighted, coupled)
        return [slopes[0] + first, *others]

    def variances(self) -> np.ndarray:
        """The diagonal of ZPZ': each row's variance of Zb."""
        effects, size = self.products.effects, self.products.size
        if not effects.groupings:
            return np.zeros(len(effects.values))
        width, blocks, total = self._blocks.shape[1], self._blocks, 0.0
        near, far = effects.values[:, :width], effects.values[:, width:]
        if self._others:
            spread, shape = self._pull @ self._rest, self.products.cross.shape
            blocks = blocks + spread.reshape(shape) @ self._pull.reshape(shape).mT
            rows, columns = effects.places[:, :width, None], effects.places[:, None, width:] - size
            total = np.einsum("na,nab,nb->n", far, self._rest[columns.mT, columns], far)
            total -= 2 * np.einsum("na,nab,nb->n", near, spread[rows, columns], far)
        return total + np.einsum("na,nab,nb->n", near, blocks[effects.groupings[0].codes], near)


@dataclass(frozen=True)
class MixedFit:
    """A fitted mixed model.

    `covariance` is that of the fixed `coefficients`, and `components` has each grouping's
    covariance in the outcome's units. `sigma` is the residual SD, or NaN in a logistic model.
    `fitted` is each row's expected outcome, with its random effects at their modes.
    """

    log_likelihood: float
    coefficients: np.ndarray
    covariance: np.ndarray
    components: Matrices
    sigma: float
    fitted: np.ndarray
    point: np.ndarray
    singular: bool
    converged: bool
