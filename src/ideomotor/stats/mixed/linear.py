"""Linear mixed models by their profiled deviance (Bates et al. 2015), with its exact gradient.

y ~ N(Xβ, σ²V) with V = I + ZΣZ'. For given Σ, β and σ are known in closed form, and the deviance
is log|V| + n(1 + log(2πr²/n)), where r² is the generalised residual sum of squares.
"""

from collections.abc import Sequence

import numpy as np

from ideomotor.errors import InputError
from ideomotor.stats.mixed.effects import (
    Conditional,
    Effects,
    Matrices,
    MixedFit,
    Products,
    differences,
)


class Linear:
    """The deviance of one model; if `restricted`, the REML criterion up to a constant."""

    def __init__(
        self, outcome: np.ndarray, fixed: np.ndarray, effects: Effects, restricted: bool = False
    ) -> None:
        self.effects, self.fixed, self.restricted = effects, fixed, restricted
        # With an orthonormal X and least squares' residuals, large offsets cost no digits.
        basis, triangle = np.linalg.qr(fixed)
        self._back, self._offset = np.linalg.inv(triangle), basis.T @ outcome
        residual = outcome - basis @ self._offset
        self._unit = float(np.linalg.norm(residual))
        if not self._unit > 1e-12 * np.linalg.norm(outcome):
            raise InputError(
                "The predictors give the outcome exactly, so nothing is left to test them "
                "against. Use fewer terms, and none that the outcome was computed from."
            )
        self._sums = effects.matrix.T @ np.column_stack([basis, residual / self._unit])
        self._products = Products(effects, np.ones(len(outcome)))
        self.count = len(outcome) - restricted * fixed.shape[1]

    def _solve(self, factors: Matrices) -> tuple[Conditional, np.ndarray, np.ndarray, np.ndarray]:
        """P; PZ'[X y]; (X'V⁻¹X)⁻¹; and [-β, 1, r²], whose head turns [X y] into residuals."""
        conditional = Conditional(self._products, factors)
        modes = conditional.times(self._sums)
        squares = np.eye(modes.shape[1]) - self._sums.T @ modes
        inverse = np.linalg.inv(squares[:-1, :-1])
        beta = inverse @ squares[:-1, -1]
        left = max(squares[-1, -1] - beta @ squares[:-1, -1], 1e-15)
        return conditional, modes, inverse, np.concatenate([-beta, [1, left]])

    def __call__(self, factors: Matrices, others: np.ndarray) -> tuple[float, Matrices, np.ndarray]:
        conditional, modes, inverse, solution = self._solve(factors)
        left = solution[-1]
        value = conditional.log_determinant
        value += self.count * (1 + np.log(2 * np.pi * left * self._unit**2 / self.count))
        weight = np.outer(solution[:-1], solution[:-1]) * (self.count / left)
        if self.restricted:
            value -= np.linalg.slogdet(inverse)[1]
            weight[:-1, :-1] += inverse
        scores = self._sums - self._products.times(modes)  # Z'V⁻¹[X y]
        pairs = zip(conditional.slopes(), self.effects.outer(scores @ weight, scores), strict=True)
        return value, [rise - fall for rise, fall in pairs], others

    def covariance(self, point: np.ndarray) -> np.ndarray:
        """The covariance of β, were Σ known to be at this point."""
        _, _, inverse, solution = self._solve(self.effects.factors(point))
        return self._back @ inverse @ self._back.T * (solution[-1] * self._unit**2 / self.count)

    def fit(self, starts: Sequence[np.ndarray] = ()) -> MixedFit:
        """The best fit. Small studies can have two optima, so it starts from both sides."""
        effects = self.effects
        starts = [*(starts or [effects.start(0.15)]), effects.start(1.5)]
        point, deviance, converged = effects.minimise(self, starts)
        _, modes, _, solution = self._solve(effects.factors(point))
        beta = self._back @ (self._offset - solution[:-2] * self._unit)
        variance = solution[-1] * self._unit**2 / self.count
        return MixedFit(
            -deviance / 2,
            beta,
            self.covariance(point),
            [variance * matrix for matrix in effects.covariances(point)],
            float(np.sqrt(variance)),
            self.fixed @ beta + effects.matrix @ (modes @ solution[:-1]) * self._unit,
            point,
            effects.singular(point),
            converged and solution[-1] > 1e-12,
        )


class Satterthwaite:
    """t and F tests that allow for the variances being estimated, from the REML fit.

    A contrast whose variance is v has 2v²/var(v) degrees of freedom (Satterthwaite 1946). Where
    the design is balanced, these are the classical t tests and analysis of variance.
    """

    def __init__(
        self, outcome: np.ndarray, fixed: np.ndarray, effects: Effects, start: np.ndarray
    ) -> None:
        model = Linear(outcome, fixed, effects, restricted=True)
        self.fit = model.fit([start])
        point, self._count = self.fit.point, model.count
        self._uncertainty = effects.uncertainty(model, point)
        self._slopes = differences(model.covariance, point).reshape(-1, *self.fit.covariance.shape)

    def freedom(self, contrasts: np.ndarray) -> np.ndarray:
        """The degrees of freedom of each row of `contrasts`."""
        variance = ((contrasts @ self.fit.covariance) * contrasts).sum(axis=-1)
        slopes = ((contrasts @ self._slopes) * contrasts).sum(axis=-1) / variance
        # σ is profiled out, so its own share, 2/(n - p), is independent of the rest.
        return 2 / (2 / self._count + (slopes * (self._uncertainty @ slopes)).sum(axis=0))

    def joint_freedom(self, contrasts: np.ndarray) -> float:
        """The denominator's degrees of freedom in an F test of uncorrelated `contrasts`."""
        freedom = self.freedom(contrasts)
        if freedom.min() <= 2:
            return float(freedom.min())
        mean = np.mean(freedom / (freedom - 2))  # Matching the mean of F.
        return float(2 * mean / (mean - 1))
