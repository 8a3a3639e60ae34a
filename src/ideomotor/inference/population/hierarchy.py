"""The population's model: how people's parameters arise from coefficients and SDs.

A *unit* is one fit: a person at one *occasion*, which is a combination of `--by` levels. A *slot*
is one coordinate at one occasion. Person i's slots are

    θᵢ = Xᵢβ + Z·uᵢ.

Each slot has a regression of its own. Each *family*, which is a parameter or one of its slopes,
has a deviation that all of a person's slots share. Those F deviations are Normal(0, GᵢΣGᵢ), where
the diagonal Gᵢ = exp(γ·groupsᵢ) lets spreads differ between groups. A family also has independent
*inner* deviations, with an SD for each way in which a person's slots can differ: by level, by
occasion, and by both. An *outlier* has none of these: each of their deviations has the SD of the
parameter's own prior.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from ideomotor.inference.space import Space

SD_DEGREES = 4
"""Of the half-t prior on each SD. Σ has Huang and Wand's (2013) prior, which gives its SDs that
prior and each correlation ρ a density in proportion to 1 − ρ²."""
GROUP_SPREAD = 0.5
"""The prior SD of each γ."""


class Hyperparameters(NamedTuple):
    """n draws of β (n, p), the SDs (n, C), the families' correlations (n, F, F), γ (n, F, G), and
    whether each person is an outlier (n, N)."""

    coefficients: np.ndarray
    sds: np.ndarray
    correlations: np.ndarray
    log_ratios: np.ndarray
    outliers: np.ndarray


@dataclass(frozen=True)
class Hierarchy:
    """With U units, N people, M = occasions × coordinates slots, p coefficients and C SDs:

    `person`, `occasion` (U,) place each unit, and `occasions` gives each one's `--by` levels.
    `observed` (U, coordinates) says what a unit's data bear on. Coefficient c multiplies
    `predictors[c]` (N,) in `slot[c]`; a slot's intercept comes first, and `centres` holds what was
    subtracted from each parameter's other predictors. Column r of `loadings` Z (M, R) has the SD
    `component[r]`, and `active` (R, N) says whether it touches a person's data. `components` names
    each SD by its parameter, its slope's term or "", and the columns within which it acts. The
    F `families` come first. `groups` (G, N) are the centred indicators of `group_names`.
    """

    space: Space
    person: np.ndarray
    occasion: np.ndarray
    occasions: pd.DataFrame
    observed: np.ndarray
    slot: np.ndarray
    predictors: np.ndarray
    centres: Mapping[str, np.ndarray]
    prior_mean: np.ndarray
    prior_precision: np.ndarray
    loadings: np.ndarray
    component: np.ndarray
    active: np.ndarray
    components: Sequence[tuple[str, str, tuple[str, ...]]]
    sd_scales: np.ndarray
    groups: np.ndarray
    group_names: Sequence[tuple[str, str]]

    @property
    def families(self) -> list[tuple[str, str]]:
        """Each one's parameter, and its slope's term or ""."""
        return [(name, term) for name, term, within in self.components if not within]

    def draw_prior(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients (count, p) and SDs (count, C) from their priors."""
        root = np.linalg.cholesky(np.linalg.inv(self.prior_precision))
        coefficients = self.prior_mean + rng.standard_normal((count, len(root))) @ root.T
        sds = self.sd_scales * np.abs(rng.standard_t(SD_DEGREES, (count, len(self.sd_scales))))
        return coefficients, sds

    def slots(self, unit: int) -> np.ndarray:
        """The slots that a unit's data bear on."""
        return self.occasion[unit] * self.space.size + np.flatnonzero(self.observed[unit])

    def predictive(self, unit: int, draws: Hyperparameters) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of a new person like this unit's, over the `draws`."""
        slots, person, count = self.slots(unit), self.person[unit], len(self.families)
        means = draws.coefficients @ ((self.slot == slots[:, None]) * self.predictors[:, person]).T
        covariance = np.diag((draws.sds**2).mean(axis=0)[self.component])
        sds = draws.sds[:, :count] * np.exp(draws.log_ratios @ self.groups[:, person])
        covariance[:count, :count] = (draws.correlations * sds[:, None] * sds[..., None]).mean(0)
        apart = draws.outliers[:, person].mean()
        covariance += apart * (np.diag(self.sd_scales[self.component] ** 2) - covariance)
        between = self.loadings[slots] @ covariance @ self.loadings[slots].T
        return means.mean(axis=0), between + np.atleast_2d(np.cov(means.T))


def build_hierarchy(
    space: Space,
    keys: pd.DataFrame,
    observed: np.ndarray,
    covariates: Mapping[str, np.ndarray],
    labels: pd.DataFrame,
) -> Hierarchy:
    """`keys` has a row per unit: `subject`, then any `--by` columns. `covariates` gives a
    parameter's design without its intercept, (U, q). Each column of `labels` (U, ·) that is
    constant within people divides them into groups whose spreads may differ.

    With s the SD of a parameter's own prior on the unconstrained scale, a mean's prior is normal
    with that prior's median and SD s, and an SD's is half-t with scale s. Effects are
    Normal(0, s²·Cov(x)⁻¹): an SD of s per SD of a predictor, whatever its units or coding.
    """
    person = pd.factorize(keys["subject"])[0]
    by = list(keys.columns[1:])
    categories = keys[by].astype("category") if by else keys[by]
    occasion = categories.groupby(by, observed=True).ngroup().to_numpy() if by else 0 * person
    occasions = keys[by].iloc[np.unique(occasion, return_index=True)[1]].reset_index(drop=True)
    seen = np.zeros((len(occasions), space.size, person.max() + 1), dtype=bool)
    seen[occasion, :, person] = observed
    seen = seen.reshape(-1, seen.shape[-1])
    centres = {name: matrix.mean(axis=0) for name, matrix in covariates.items()}

    slots, predictors, means, precisions = [], [], [], []
    for slot in np.flatnonzero(seen.any(axis=1)):
        at, coordinate = divmod(slot, space.size)
        name = space.coordinates[coordinate].parameter
        centred = covariates.get(name, np.empty((len(keys), 0))) - centres.get(name, 0.0)
        columns = np.zeros((1 + centred.shape[1], seen.shape[1]))
        columns[0] = 1
        columns[1:, person[occasion == at]] = centred[occasion == at].T
        slots += [slot] * len(columns)
        predictors.append(columns)
        means += [space.centre[coordinate], *[0.0] * centred.shape[1]]
        spread = centred.T @ centred / len(centred)
        precisions.append(block_diag(1.0, spread) / space.spread[coordinate] ** 2)

    components, scales, loadings = [], [], []
    families = [(c.parameter, c.level * c.slope) for c in space.coordinates]
    for name, term in dict.fromkeys(families):
        factors = occasions.loc[occasions.index.repeat(space.size)].reset_index(drop=True)
        if name in space.varied and not term:
            levels = [coordinate.level for coordinate in space.coordinates]
            factors[space.varied[name].column] = levels * len(occasions)
        members = np.tile([family == (name, term) for family in families], len(occasions))
        for within, columns in _groupings(factors, members, seen).items():
            components.append((name, term, within))
            scales.append(space.spread[np.argmax(members)])
            loadings.append(columns)
    order = np.argsort([bool(within) for *_, within in components], kind="stable")
    components, loadings = [components[at] for at in order], [loadings[at] for at in order]
    stacked = np.concatenate(loadings, axis=1)
    by_person = labels.groupby(person)
    groups = by_person.first().loc[:, (by_person.nunique() == 1).all() & (labels.nunique() > 1)]
    names = [(str(column), level) for column in groups for level in sorted(groups[column].unique())]
    indicators = np.reshape([groups[column] == level for column, level in names], (-1, len(groups)))
    return Hierarchy(
        space,
        person,
        occasion,
        occasions,
        observed,
        np.array(slots),
        np.concatenate(predictors),
        centres,
        np.array(means),
        block_diag(*precisions),
        stacked,
        np.repeat(range(len(loadings)), [columns.shape[1] for columns in loadings]),
        stacked.T @ seen > 0,
        components,
        np.array(scales)[order],
        indicators - indicators.mean(axis=1, keepdims=True),
        names,
    )


def _groupings(
    factors: pd.DataFrame, own: np.ndarray, seen: np.ndarray
) -> dict[tuple[str, ...], np.ndarray]:
    """Loadings for each set of columns that divides some person's `own` slots more finely."""
    groupings: dict[tuple[str, ...], np.ndarray] = {}
    counts: dict[tuple[str, ...], int] = {}
    own = own & seen.any(axis=1)
    for size in range(factors.shape[1] + 1):
        for within in combinations(factors.columns, size):
            codes = factors.groupby(list(within)).ngroup().to_numpy() if within else 0 * own
            columns = ((codes[:, None] == np.unique(codes[own])) & own[:, None]).astype(float)
            count = int((columns.T @ seen > 0).sum())
            if all(count > fewer for less, fewer in counts.items() if set(less) < set(within)):
                groupings[within], counts[within] = columns, count
    return groupings
