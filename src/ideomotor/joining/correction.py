"""A fit's estimates as data: freed of their priors' pull, and each counted as precise as it is.

An estimate that predicts becomes its posterior mean under the population (regression
calibration), whose slope is not flattened by noise. An estimate that is the outcome becomes a
pseudo-value, whose regression is that of the population. `stats.pooling` has the mathematics.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ideomotor.joining.draws import DRAWS, Draws, Estimates
from ideomotor.joining.gathering import Gathered
from ideomotor.stats import pooling
from ideomotor.stats.mixed.model import MixedModel

_SPARE_FITS = 3
"""The fewest fits, beyond a population's coefficients, from which it is estimated."""
_UNEVEN = 1.4


class _Part(NamedTuple):
    """Some `rows` of the table that take the same coordinates, `names`, from one source's fits.

    `fit` is each row's place among the fits, and `places` each name's among `draws`.
    """

    rows: pd.Index
    fit: np.ndarray
    places: dict[str, int]
    draws: list[Draws]
    design: np.ndarray
    pooled: pooling.Pooled


@dataclass
class Corrected:
    """The `model` of the corrected values, and each changed variable as it was `before`.

    `stretches` has the SD of the log of the factor by which a variable's slope was steepened.
    """

    model: MixedModel
    before: pd.DataFrame
    outcome: list[str]
    predictors: list[str]
    stretches: dict[str, float]
    warnings: list[str]
    settled: bool


def correct(model: MixedModel, gathered: Gathered) -> Corrected:
    """`model` again, allowing for the uncertainty of any estimates among its variables."""
    return _Correction(model, gathered).result()


class _Correction:
    def __init__(self, model: MixedModel, gathered: Gathered) -> None:
        self.first = self.model = model
        self.gathered, self.rows = gathered, model.values.index
        self.stored = gathered.stored.loc[self.rows].copy()
        names, values = model.formula.predictors, model.values
        # Bands of an estimate are those of its fitted value, which the user can see.
        banded = self._estimates(
            [n for n in names if n in model.design.levels or values[n].nunique() == 2]
        )
        self.predictors = [name for name in self._estimates(names) if name not in banded]
        self.outcome = self._estimates([model.formula.response])
        if model.event is not None or not gathered.of_estimates:
            self.outcome = []
        self.changed: dict[bool, list[str]] = {True: [], False: []}
        self.stretches: dict[str, float] = {}
        self.settled = True
        self.warnings: list[str] = []

    def _estimates(self, variables: Sequence[str]) -> list[str]:
        """The fits' estimates that these variables are computed from."""
        columns = [c for name in variables for c in self.model.formula.variables[name].columns]
        return [name for name in self.gathered.sources_of(columns) if name in self.gathered.origins]

    def result(self) -> Corrected:
        formula, people = self.model.formula, self.model.people
        for part in self._parts(as_outcome=False):
            self._calibrate(part)
        frame = self.gathered.derived(self.stored)
        if self.changed[False]:
            self.model = MixedModel(formula, frame, people)
        parts = list(self._parts(as_outcome=True))
        if parts or self.changed[False]:
            outcome = self._pseudo_values(parts) if parts else self.first.values[formula.response]
            self.model = MixedModel(formula, frame, people, outcome)
        before, after = self.first.values.loc[self.model.values.index], self.model.values
        moved = [name for name in after if list(after[name]) != list(before[name])]
        outcome_names, predictors = (list(dict.fromkeys(self.changed[r])) for r in (True, False))
        warnings = list(dict.fromkeys(self.warnings))
        stretches = {
            name: max(self.stretches.get(column, 0) for column in columns)
            for name in formula.predictors
            if (columns := self._estimates([name]))
        }
        return Corrected(
            self.model, before[moved], outcome_names, predictors, stretches, warnings, self.settled
        )

    def _parts(self, as_outcome: bool) -> Iterator[_Part]:
        """A population for each source, and each set of coordinates that rows take from it."""
        role = self.outcome if as_outcome else self.predictors
        origins = self.gathered.origins
        for source in dict.fromkeys(source for name in role for source in origins[name]):
            names = [
                n for n in dict.fromkeys(self.outcome + self.predictors) if source in origins[n]
            ]
            taken = pd.DataFrame({name: origins[name][source] for name in names})
            taken = taken.reindex(self.model.values.index).dropna().astype(int)
            # Another source's predictors are calibrated by now, and can be covariates.
            covariates = self._covariates(set(names if as_outcome else self.predictors))
            keys = source.table[["parameter", "level"]].astype("str").fillna("")
            coordinates = keys.groupby(list(keys)).ngroup()
            for _, rows in taken.groupby([coordinates[taken[name]].to_numpy() for name in names]):
                if part := self._pool(source, rows, covariates.loc[rows.index], role):
                    self.changed[as_outcome] += [name for name in names if name in role]
                    yield part

    def _covariates(self, without: set[str]) -> pd.DataFrame:
        """The design's columns that are not computed from these estimates."""
        fixed = self.model.design
        kept = [not without & set(self._estimates(term)) for term in fixed.terms]
        return pd.DataFrame(fixed.matrix[:, kept], index=self.model.values.index)

    def _pool(
        self, source: Estimates, taken: pd.DataFrame, covariates: pd.DataFrame, role: list[str]
    ) -> _Part | None:
        """The population of the estimates whose rows in `source` are `taken`, if it has one."""
        _, firsts, fit = np.unique(taken, axis=0, return_index=True, return_inverse=True)
        design = pooling.basis(covariates.groupby(fit).mean().to_numpy(float))
        tables = {name: source.table.loc[taken[name].iloc[firsts]] for name in taken}
        keys = {name: source.key(rows.index[0]) for name, rows in tables.items()}
        wanted = {keys[name]: rows for name, rows in tables.items()}
        places = {name: list(wanted).index(key) for name, key in keys.items()}
        enough = len(firsts) >= design.shape[1] + _SPARE_FITS
        drawn = source.draws(list(wanted.values())) if enough else None
        for name in taken.columns.intersection(role):
            if not (drawn and drawn[0][places[name]].sampled):
                self.warnings += _uneven(name, source, tables[name], design, enough)
        if drawn is None:
            return None
        draws, log_prior = drawn
        pooled = pooling.pool(np.stack([d.free for d in draws], axis=-1), log_prior, design)
        self.settled &= pooled.settled
        return _Part(taken.index, fit, places, draws, design, pooled)

    def _calibrate(self, part: _Part) -> None:
        pooled = part.pooled
        for name, at in part.places.items():
            if name not in self.predictors:
                continue
            means = np.vecdot(pooled.weights, part.draws[at].natural)
            self.stored.loc[part.rows, name] = means[part.fit]
            known = ((pooled.means - pooled.centres)[:, at] ** 2).sum()
            spare = len(means) - part.design.shape[1]
            reliability = float(np.clip(known / spare / pooled.covariance[at, at], 0.05, 1))
            stretch = min((2 / spare) ** 0.5 * (1 / reliability - 1), 2)
            self.stretches[name] = max(stretch, self.stretches.get(name, 0))
            if reliability < 0.5:
                self.warnings.append(
                    f"The estimates of {name} are more noise than signal, so the size of its "
                    "effect is rough, and other terms may take up some of that effect."
                )

    def _pseudo_values(self, parts: Sequence[_Part]) -> pd.Series:
        """The outcome's posterior mean, plus its slope in each estimate times the distance from
        that estimate's posterior mean to its pseudo-value."""
        rows, rng = self.model.values.index, np.random.default_rng(0)
        stored = self.gathered.stored.loc[rows]
        natural = {n: stored[n].to_numpy(float)[:, None].repeat(DRAWS, 1) for n in self.outcome}
        free = np.zeros((len(rows), DRAWS, len(self.outcome)))
        distances = np.zeros((len(rows), len(self.outcome)))
        for part in parts:
            given = sorted({at for name, at in part.places.items() if name in self.predictors})
            pseudo, here = part.pooled.pseudo_values(given), rows.get_indexer(part.rows)
            even = (np.arange(DRAWS) + 0.5) / DRAWS
            picks = [np.searchsorted(total, even) for total in part.pooled.weights.cumsum(axis=1)]
            picked = part.fit[:, None], rng.permuted(picks, axis=1)[part.fit]
            for column, name in enumerate(self.outcome):
                if (at := part.places.get(name)) is None:
                    continue
                natural[name][here] = part.draws[at].natural[picked]
                sample = part.draws[at].free[picked]
                free[here, :, column] = sample - sample.mean(axis=1, keepdims=True)
                distances[here, column] = pseudo[part.fit, at] - sample.mean(axis=1)
                if part.pooled.informed[at] < 0.7:
                    self.warnings.append(
                        f"Even together, people's data say little about {name}. Its effects are "
                        "drawn toward zero, and their intervals are rough."
                    )
        values = self._outcome(stored, natural)
        means = np.nanmean(values, axis=1)
        moments = np.vecmat(np.nan_to_num(values - means[:, None]), free)
        slopes = np.matvec(np.linalg.pinv(free.mT @ free), moments)
        for part in parts:
            # A person's own slope goes with their error, and would bias the product.
            here = rows.get_indexer(part.rows)
            slopes[here] -= pooling.residuals(slopes[here], part.design[part.fit])
        return pd.Series(means + np.vecdot(slopes, distances), index=rows)

    def _outcome(self, stored: pd.DataFrame, draws: dict[str, np.ndarray]) -> np.ndarray:
        """The outcome at each row's draws, (rows, draws); NaN where it has no value."""
        formula = self.model.formula
        variable = formula.variables[formula.response]
        needed = stored[[n for n in self.gathered.sources_of(variable.columns) if n in stored]]
        repeated = needed.loc[needed.index.repeat(DRAWS)].reset_index(drop=True)
        repeated = repeated.assign(**{name: values.ravel() for name, values in draws.items()})
        values = variable.labels(self.gathered.derived(repeated)).to_numpy(float)
        if variable.function in ("scale", "center"):
            plain = variable.labels(self.gathered.frame.loc[self.rows]).to_numpy(float)
            values = np.polynomial.Polynomial.fit(plain, self.first.outcome, 1)(values)
        return values.reshape(-1, DRAWS)


def _uneven(
    name: str, source: Estimates, rows: pd.DataFrame, design: np.ndarray, enough: bool
) -> list[str]:
    """A warning if the precision of estimates that keep their prior follows the design."""
    fits = source.of("fits")
    errors = rows.reindex(columns=["sd"])["sd"].to_numpy(float)
    if not (errors > 0).all() and "n_trials" in fits:
        counts = pd.Series(fits["n_trials"].to_numpy(float), source.whose(fits))
        errors = counts.reindex(source.whose(rows)).to_numpy() ** -0.5
    if not (errors > 0).all():
        return []
    if np.ptp(np.log(errors) - pooling.residuals(np.log(errors), design)) < np.log(_UNEVEN):
        return []
    why = "Its fit has no draws of it, so that is not allowed for."
    if not enough:
        why = "People are too few to allow for that."
    elif source.result is None:
        why = "Give the fit's folder in place of this table, so that its prior can be taken out."
    return [
        f"The precision of {name} changes with the predictors, and estimates from less data can "
        f"lean one way. {why}"
    ]
