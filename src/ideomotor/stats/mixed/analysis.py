"""A mixed model's tables: coefficients, variances, tests of terms, means and contrasts."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ideomotor.stats.mixed.effects import Fit
from ideomotor.stats.mixed.linear import Satterthwaite
from ideomotor.stats.mixed.model import MixedModel
from ideomotor.tables.formulas.design import Design, design
from ideomotor.tables.formulas.parsing import Term, term_name
from ideomotor.theory.testing import holm

MOST_CONTRASTS = 2_000
"""In one family; a larger one is left out."""
_CURVE_POINTS = 25


class Analysis:
    """Everything that is reported of one model. `fits` holds each fit that a table rests on.

    `levels` has each factor's. A number with two values, such as a group coded 0 and 1, is a
    factor too in means and contrasts; `values` are the model's with those as labels.
    """

    def __init__(self, model: MixedModel) -> None:
        self.model = model
        self.terms = [term for term in model.formula.fixed if term]
        self.fits: list[Fit] = [model.best]
        self.skipped: list[str] = []
        self._small = None
        if model.event is None:
            parts = model.outcome, model.design.matrix, model.effects, model.best.point
            self._small = Satterthwaite(*parts)
            self.fits.append(self._small.fit)
        self._codes = {
            name: {f"{code:.15g}": code for code in sorted(model.values[name].unique())}
            for name in model.design.means
            if model.formula.variables[name].function in ("", "I")
            and model.values[name].nunique() == 2
        }
        self.levels = model.design.levels | {name: list(own) for name, own in self._codes.items()}
        labels = {
            name: model.values[name].map({code: label for label, code in own.items()})
            for name, own in self._codes.items()
        }
        self.values = model.values.assign(**labels)

    def coefficients(self) -> pd.DataFrame:
        """term, estimate, se and t, which is z in a logistic model."""
        fit = self.model.best
        errors = np.sqrt(np.diag(fit.covariance))
        columns = {"term": self.model.design.names, "estimate": fit.coefficients, "se": errors}
        return pd.DataFrame(columns | {"t": fit.coefficients / errors})

    def variances(self) -> pd.DataFrame:
        """Each random effect's variance and SD, and each pair's covariance and correlation."""
        fit = self.model.best
        rows: list[tuple[Any, ...]] = []
        for each, matrix in zip(self.model.effects.groupings, fit.components, strict=True):
            spread = np.sqrt(np.diag(matrix))
            rows += [
                (each.name, name, "", sd**2, sd, np.nan)
                for name, sd in zip(each.names, spread, strict=True)
            ]
            for a, b in np.argwhere(np.triu(each.together, 1)):
                correlation = matrix[a, b] / max(spread[a] * spread[b], 1e-300)
                rows.append(
                    (each.name, *np.take(each.names, [a, b]), matrix[a, b], np.nan, correlation)
                )
        if self.model.event is None:
            rows.append(("Residual", "", "", fit.sigma**2, fit.sigma, np.nan))
        return pd.DataFrame(
            rows, columns=["group", "term", "with", "variance", "sd", "correlation"]
        )

    def tests(self) -> pd.DataFrame:
        """Each term against the model without it, leaving out of both the terms that contain it."""
        model = self.model
        # Even without an intercept, a factor's levels are tested against one another.
        factors = set(model.design.levels)
        base: list[Term] = [()] * any(set(term) <= factors for term in model.formula.fixed)
        known = {frozenset(base + self.terms): model.best}

        def fitted(terms: list[Term], fixed: Design) -> Fit:
            if frozenset(terms) not in known:
                known[frozenset(terms)] = model.refit(fixed)
                self.fits.append(known[frozenset(terms)])
            return known[frozenset(terms)]

        rows = []
        for term in self.terms:
            kept = base + [other for other in self.terms if not set(term) <= set(other)]
            without, within = design(kept, model.values), design([*kept, term], model.values)
            gain = (
                fitted([*kept, term], within).log_likelihood - fitted(kept, without).log_likelihood
            )
            chisq, count = max(2 * gain, 0.0), len(within.columns) - len(without.columns)
            ratio = freedom = np.nan
            if self._small:
                ratio, freedom = self._small.test(within.matrix, count)
            p, p_f = special.chdtrc(count, chisq), special.fdtrc(count, freedom, ratio)
            rows.append((term_name(term), chisq, count, p, ratio, freedom, p_f))
        return pd.DataFrame(rows, columns=["term", "chisq", "df", "p", "f", "df_error", "p_f"])

    def _rows(self, grid: pd.DataFrame) -> np.ndarray:
        """The design's rows for marginal means, in which two codes too are weighted equally."""
        numbers = {
            name: grid[name].map(codes) if name in grid else sum(codes.values()) / 2
            for name, codes in self._codes.items()
        }
        return self.model.design.rows(grid.assign(**numbers))

    def _estimate(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        fit = self._small.fit if self._small else self.model.best
        estimate = rows @ fit.coefficients
        error = np.sqrt(((rows @ fit.covariance) * rows).sum(axis=1))
        with np.errstate(invalid="ignore"):  # Without an intercept, a row can be all zeros.
            freedom = self._small.freedom(rows) if self._small else np.full(len(rows), np.inf)
        margin = special.stdtrit(freedom, 0.975) * error
        interval = {"lower": estimate - margin, "upper": estimate + margin}
        return {"estimate": estimate, "se": error, "df": freedom, **interval}

    def _cells(self, factors: Sequence[str]) -> list[dict[str, Any]]:
        choices = product(*(self.levels[name] for name in factors))
        return [dict(zip(factors, cell, strict=True)) for cell in choices]

    def _related(self, name: str) -> list[str]:
        """The fixed variables that are computed from the same columns, such as x and I(x^2)."""
        variables, fixed = self.model.formula.variables, self.model.design
        columns = variables[name].columns
        return [
            each for each in (*fixed.means, *fixed.levels) if variables[each].columns == columns
        ]

    def _families(self) -> Iterator[tuple[str, list[str]]]:
        """Each variable overall, then within the factors of each of its interactions."""
        levels = self.levels
        for name in dict.fromkeys(name for term in self.terms for name in term):
            shared = [term for term in self.terms if name in term]
            within = [
                tuple(each for each in term if each != name and each in levels) for term in shared
            ]
            if self._related(name) == [name]:
                yield from ((name, list(factors)) for factors in dict.fromkeys([(), *within]))

    def contrasts(self) -> pd.DataFrame:
        """Pairwise differences between a factor's marginal means, and a number's slopes."""
        levels, tables = self.levels, []
        for name, factors in self._families():
            pairs: list[tuple[Any, Any]] = [(0.0, 1.0)]
            if name in levels:
                pairs = list(combinations(levels[name], 2))
            cases = list(product(self._cells(factors), pairs))
            if len(cases) > MOST_CONTRASTS:
                self.skipped.append(term_name((name, *factors)))
                continue
            low, high = (
                self._rows(pd.DataFrame([cell | {name: pair[side]} for cell, pair in cases]))
                for side in (0, 1)
            )
            table = pd.DataFrame(
                {
                    "term": name,
                    "within": [_cell_name(cell) for cell, _ in cases],
                    "level": [pair[1] if name in levels else "" for _, pair in cases],
                    "against": [pair[0] if name in levels else "" for _, pair in cases],
                }
                | self._estimate(high - low)
            )
            table["t"] = table["estimate"] / table["se"]
            table["p"] = 2 * special.stdtr(table["df"], -table["t"].abs())
            tables.append(table.assign(p_adjusted=holm(table["p"].to_numpy())))
        columns = ["term", "within", "level", "against", "estimate", "se", "df", "lower", "upper"]
        empty = pd.DataFrame(columns=[*columns, "t", "p", "p_adjusted"])
        return pd.concat(tables, ignore_index=True) if tables else empty

    def means(self) -> dict[Term, tuple[pd.DataFrame, pd.DataFrame]]:
        """For each term with at most one number, a grid of values and the marginal means on it.

        A formula without terms has the one mean of its intercept.
        """
        model, found = self.model, {}
        for term in self.terms or [()]:
            numbers = [name for name in term if name not in self.levels]
            if len(numbers) > 1 or any(len(self._related(n)) > 1 for n in term if n not in numbers):
                continue
            grid = pd.DataFrame(self._cells([name for name in term if name not in numbers]))
            for name in numbers:
                seen = model.values[self._related(name)].drop_duplicates().sort_values(name)
                even = np.linspace(seen[name].iloc[0], seen[name].iloc[-1], _CURVE_POINTS)
                at = np.unique(np.searchsorted(seen[name], even).clip(max=len(seen) - 1))
                # Variables such as x and I(x^2) go together only as they do in the data.
                curve = seen.iloc[at] if seen.shape[1] > 1 else pd.DataFrame({name: even})
                grid = grid.merge(curve, how="cross")
            means = pd.DataFrame(self._estimate(self._rows(grid)))
            if model.event is not None:
                ends = ["estimate", "lower", "upper"]
                means[ends] = special.expit(means[ends])
                means["se"] *= means["estimate"] * (1 - means["estimate"])
            found[term] = grid[list(term)], means
        return found


def _cell_name(cell: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {level}" for name, level in cell.items())
