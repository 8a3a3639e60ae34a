"""Logistic mixed models by the Laplace approximation, with its exact gradient.

logit Pr(y = 1) = Xβ + Zb. With b at its mode and W = μ(1 - μ), the deviance is
-2 log p(y | b) + b'Σ⁻¹b + log|I + Λ'Z'WZΛ|.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from ideomotor.errors import InputError
from ideomotor.stats.mixed.effects import Conditional, Effects, Matrices, MixedFit, Products


def regress(outcome: np.ndarray, fixed: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Ordinary logistic regression by Newton's method, which never settles under separation."""
    basis, triangle = np.linalg.qr(fixed)
    beta = step = np.zeros(fixed.shape[1])
    for _ in range(30):
        chance = expit(basis @ beta)
        curvature = basis.T @ (basis * (chance * (1 - chance) + 1e-15)[:, None])
        step = np.linalg.solve(curvature, basis.T @ (outcome - chance))
        beta = beta + step
        if np.abs(basis @ step).max() < 1e-8:
            return np.linalg.solve(triangle, beta)
    growth = np.abs(np.linalg.solve(triangle, step)) * np.ptp(fixed, axis=0)
    raise InputError(
        f"{names[int(np.argmax(growth))]!r} separates the two outcomes: some group or range has "
        "only one of them, so its log odds are infinite. Drop that term, or merge levels."
    )


class Logistic:
    """The deviance of one model. Its other parameters are β, about a first guess and whitened."""

    def __init__(
        self, outcome: np.ndarray, fixed: np.ndarray, effects: Effects, names: Sequence[str]
    ) -> None:
        self.outcome, self.fixed, self.effects = outcome, fixed, effects
        self._guess = regress(outcome, fixed, names)
        self._back = np.eye(len(self._guess))
        self._modes = np.zeros((effects.matrix.shape[1], 1))

    def _mode(self, factors: Matrices, offset: np.ndarray) -> tuple[Conditional, np.ndarray, float]:
        """P, each row's μ and the penalised deviance, at the mode of b.

        Newton's method runs on the dual Σ⁻¹b, so that Σ may be singular.
        """
        effects, signs = self.effects, 1 - 2 * self.outcome

        def penalised(dual: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            parts = zip(factors, effects.split(dual), strict=True)
            modes = np.concatenate([[], *((f @ f.T @ part).ravel() for f, part in parts)])
            linear = offset + effects.matrix @ modes
            return 2 * np.logaddexp(0, signs * linear).sum() + modes @ dual[:, 0], linear, modes

        def newton(linear: np.ndarray, modes: np.ndarray) -> tuple[Conditional, np.ndarray]:
            chance = expit(linear)
            products = Products(effects, chance * (1 - chance))
            conditional = Conditional(products, factors)
            pull = effects.matrix.T @ (self.outcome - chance)[:, None]
            pull += products.times(modes[:, None])
            return conditional, pull - products.times(conditional.times(pull))

        # The last modes are a good guess at b, but need not be one that this Σ allows.
        dual = newton(offset + effects.matrix @ self._modes[:, 0], self._modes[:, 0])[1]
        value, linear, modes = penalised(dual)
        for _ in range(100):
            conditional, target = newton(linear, modes)
            step = target - dual
            while (trial := penalised(dual + step))[0] > value + 1e-7 and abs(step).max() > 1e-12:
                step /= 2
            if np.abs(trial[1] - linear).max() < 1e-9:
                break
            dual, (value, linear, modes) = dual + step, trial
        self._modes = modes[:, None]
        return conditional, expit(linear), value

    def _remainder(
        self, conditional: Conditional, weights: np.ndarray, of: np.ndarray
    ) -> np.ndarray:
        """(I - WZPZ') @ of."""
        matrix = self.effects.matrix
        return of - weights[:, None] * (matrix @ conditional.times(matrix.T @ of))

    def __call__(self, factors: Matrices, others: np.ndarray) -> tuple[float, Matrices, np.ndarray]:
        effects = self.effects
        beta = self._guess + self._back @ others
        conditional, chance, value = self._mode(factors, self.fixed @ beta)
        weights, residual = chance * (1 - chance), (self.outcome - chance)[:, None]
        # The determinant also moves with the mode, through W.
        bend = conditional.variances() * weights * (1 - 2 * chance)
        shift = self._remainder(conditional, weights, bend[:, None])
        moved = effects.outer(effects.matrix.T @ (shift - residual), effects.matrix.T @ residual)
        slopes = [a + (b + b.T) / 2 for a, b in zip(conditional.slopes(), moved, strict=True)]
        gradient = self._back.T @ (self.fixed.T @ (shift - 2 * residual))[:, 0]
        return value + conditional.log_determinant, slopes, gradient

    def fit(self, starts: Sequence[np.ndarray] = (), errors: bool = True) -> MixedFit:
        """The best fit. With `errors`, β's covariance allows for Σ being estimated."""
        effects, count = self.effects, len(self.effects.steps)
        # A start of exactly zero is a saddle, which `minimise` knows how to leave.
        start = starts[0] if starts else effects.start(0.5)
        conditional, chance, _ = self._mode(effects.factors(start), self.fixed @ self._guess)
        weights = chance * (1 - chance)
        back = np.linalg.inv(np.linalg.qr(self.fixed, mode="r"))
        basis = self.fixed @ back
        information = basis.T @ self._remainder(conditional, weights, weights[:, None] * basis)
        self._back = back @ np.linalg.inv(np.linalg.cholesky(information)).T
        start = np.concatenate([start, np.zeros(len(back))])
        point, deviance, converged = effects.minimise(self, [start])
        whitened = effects.uncertainty(self, point)[count:, count:] if errors else np.eye(len(back))
        beta = self._guess + self._back @ point[count:]
        return MixedFit(
            -deviance / 2,
            beta,
            self._back @ whitened @ self._back.T,
            effects.covariances(point[:count]),
            np.nan,
            self._mode(effects.factors(point[:count]), self.fixed @ beta)[1],
            point[:count],
            effects.singular(point[:count]),
            converged,
        )
