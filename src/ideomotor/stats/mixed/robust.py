"""Tests that hold when the model's variances are wrong: unequal spreads, or slopes left out.

In coordinates where the model gives β̂ unit covariance, cluster j adds a score sⱼ = Xⱼ'V⁻¹e to it
and has the leverage Bⱼ = Xⱼ'V⁻¹X. The bias-reduced sandwich (CR2; Bell & McCaffrey 2002) is
S = Σ tⱼtⱼ' with tⱼ = (I - Bⱼ)^(-1/2) sⱼ. The covariance used is the model's plus S - E[S], the
excess over what the model expects. Where the clusters are independent E[S] = I, so that is S.
Elsewhere each clustering adds its excess, and none may subtract.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from ideomotor.stats.mixed.effects import Conditional, MixedFit, Products
from ideomotor.stats.mixed.model import MixedModel, varies_within

FEW_LEVELS = 5
"""A grouping with fewer levels, unless they are people, is left to the model."""
_MOST_ENTRIES = 10_000_000


class Spread(NamedTuple):
    """The covariance of q contrasts over the model's, (q, q), and its degrees of freedom."""

    ratio: np.ndarray
    freedom: float


def _summed(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(rows, m) summed within each code: (codes, m)."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ rows


def _products(codes: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left' @ right within each code: (codes, p, p)."""
    return np.stack([_summed(codes, column[:, None] * right) for column in left.T], axis=1)


def _inside(inner: np.ndarray, outer: np.ndarray) -> bool:
    return not varies_within(outer, inner).any()


def _each_cluster(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each cluster's value of something that is the same in all its rows."""
    return values[np.unique(codes, return_index=True)[1]]


def clusterings(model: MixedModel) -> dict[str, np.ndarray]:
    """Each row's cluster, by the name of each way of dividing the rows that no other contains."""
    groupings = model.effects.groupings
    ways = {}
    if model.persons is not None and model.persons.any():
        ways["subject"] = model.persons
    ways |= {g.name: g.codes for g in groupings if g.levels >= FEW_LEVELS and g.name not in ways}
    if not ways and model.persons is None and groupings:
        ways[groupings[0].name] = groupings[0].codes
    for name in reversed(list(ways)):
        if any(_inside(ways[name], codes) for other, codes in ways.items() if other != name):
            del ways[name]
    return ways or {"row": np.arange(len(model.outcome))}


class _Working:
    """A fit as generalised least squares, in units of σ; a logistic one is linearised at its mode.

    `fixed` is X in the coordinates that `back` turns into β's, and `solved` is V⁻¹X.
    """

    def __init__(self, model: MixedModel, fit: MixedFit) -> None:
        effects, matrix = model.effects, model.design.matrix
        if model.event is None:
            unit, self.weights, outcome = fit.sigma, np.ones(len(matrix)), model.outcome
        else:
            chance = fit.fitted.clip(1e-12, 1 - 1e-12)
            unit, self.weights = 1.0, chance * (1 - chance)
            outcome = special.logit(chance) + (model.outcome - chance) / self.weights
        factors = effects.factors(fit.point)
        conditional = Conditional(Products(effects, self.weights), factors)
        basis, triangle = np.linalg.qr(matrix)
        weighted = self.weights[:, None] * basis
        explained = effects.matrix @ conditional.times(effects.matrix.T @ weighted)
        solved = weighted - self.weights[:, None] * explained
        whitener = np.linalg.inv(np.linalg.cholesky(basis.T @ solved)).T
        self.fixed, self.solved = basis @ whitener, solved @ whitener
        self.back = unit * np.linalg.solve(triangle, whitener)
        residual = (outcome - matrix @ fit.coefficients) / unit
        self.residual = residual - self.fixed @ (self.solved.T @ residual)
        parts = zip(effects.groupings, effects.whiteners, factors, strict=True)
        self._loadings = [(g.codes, g.matrix @ whiten @ factor) for g, whiten, factor in parts]

    def variances(self, clusters: np.ndarray) -> np.ndarray:
        """The model's covariance of each cluster's score, were β known: (clusters, p, p)."""
        total = _products(clusters, self.solved, self.solved / self.weights[:, None])
        for levels, loadings in self._loadings:
            cells = pd.factorize(clusters * (levels.max() + 1) + levels)[0]
            for loading in loadings.T:
                sums = _summed(cells, self.solved * loading[:, None])
                total += _products(_each_cluster(cells, clusters), sums, sums)
        return total


class _Sandwich:
    """The adjusted scores tⱼ of one clustering, and their covariances under the model.

    Cov(tⱼ) is `_own`, and Cov(tⱼ, tₖ) is -KⱼKₖ' with K = `_shared`. Clusters that have the same
    levels of the `factors` form a stratum, whose spread may be unlike the others'.
    """

    def __init__(self, working: _Working, clusters: np.ndarray, factors: Sequence[np.ndarray]):
        # To bound memory. Independent clusters are still independent when merged.
        clusters = clusters % (_MOST_ENTRIES // working.fixed.shape[1] ** 2)
        leverage = _products(clusters, working.solved, working.fixed)
        values, vectors = np.linalg.eigh((leverage + leverage.mT) / 2)
        # What one cluster determines alone leaves no residual, and keeps the model's variance.
        gains = np.where(values < 1 - 1e-7, (1 - values).clip(1e-7) ** -0.5, 0)
        adjust = (vectors * gains[:, None]) @ vectors.mT
        scores = _summed(clusters, working.solved * working.residual[:, None])
        self._scores, self._shared = np.matvec(adjust, scores), adjust @ leverage
        self._own = adjust @ working.variances(clusters) @ adjust - self._shared @ self._shared.mT
        between = [np.zeros_like(clusters), *(f for f in factors if _inside(clusters, f))]
        cells = _each_cluster(clusters, np.column_stack(between))
        self._strata = np.unique(cells, axis=0, return_inverse=True)[1]

    def excess(self, contrasts: np.ndarray) -> tuple[np.ndarray, float]:
        """S - E[S] for (q, p) contrasts, and half the variance of S's trace.

        For that variance each stratum is scaled to its observed spread, as in Welch's test.
        """
        scores, shared = self._scores @ contrasts.T, contrasts @ self._shared
        own = contrasts @ self._own @ contrasts.T
        observed = np.bincount(self._strata, (scores**2).sum(axis=1))
        expected = np.bincount(self._strata, np.linalg.trace(own))
        scales = (observed / expected.clip(1e-12))[self._strata]
        stacked = (np.sqrt(scales)[:, None, None] * shared).reshape(-1, shared.shape[-1])
        alone = (own**2 - (shared @ shared.mT) ** 2).sum(axis=(1, 2))
        wobble = scales**2 @ alone + ((stacked.T @ stacked) ** 2).sum()
        return scores.T @ scores - own.sum(axis=0), float(wobble)


class Robust:
    """Cluster-robust uncertainty of a fit's coefficients. `factors` are codes, one for each row.

    `clusters` names the clusterings. The sandwich stands `alone` in a linear model whose clusters
    are independent; otherwise the model's own uncertainty is the least that is reported.
    """

    def __init__(self, model: MixedModel, fit: MixedFit, factors: Sequence[np.ndarray]) -> None:
        ways, working = clusterings(model), _Working(model, fit)
        self.clusters = list(ways)
        self.alone = model.event is None and all(
            _inside(grouping.codes, codes)
            for grouping in model.effects.groupings
            for codes in ways.values()
        )
        self._back, self._most = working.back, len(working.fixed) - len(working.back)
        self._sandwiches = [_Sandwich(working, codes, factors) for codes in ways.values()]

    def spread(self, contrasts: np.ndarray) -> Spread:
        """For (q, p) contrasts, in an orthonormal basis of their span; df by Satterthwaite."""
        basis = np.linalg.qr((contrasts @ self._back).T).Q.T
        ratio, wobble = np.eye(len(basis)), 1e-300
        for sandwich in self._sandwiches:
            excess, part = sandwich.excess(basis)
            if not self.alone:
                values, vectors = np.linalg.eigh(excess)
                excess = (vectors * values.clip(0)) @ vectors.T
            ratio, wobble = ratio + excess, wobble + max(part, 0)
        # Data without any spread must still give a positive variance.
        ratio += 1e-12 * np.eye(len(basis))
        return Spread(ratio, float(np.clip(np.trace(ratio) ** 2 / wobble, 1, max(self._most, 1))))

    def test(self, contrasts: np.ndarray, wald: float) -> tuple[float, float, float]:
        """F and its two degrees of freedom, from the model's Wald χ² for these contrasts.

        This is Box's approximation (Brunner, Dette & Munk 1997), which unlike Hotelling's test
        needs no more clusters than contrasts. For one contrast, F is t².
        """
        ratio, freedom = self.spread(contrasts)
        trace = float(np.trace(ratio))
        return wald / trace, trace**2 / float((ratio**2).sum()), freedom
