"""A mixed model's tables: coefficients, variances, tests of terms, means and contrasts."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import linalg, special

from ideomotor.stats.classical import holm
from ideomotor.stats.mixed.effects import MixedFit
from ideomotor.stats.mixed.linear import Satterthwaite
from ideomotor.stats.mixed.model import MixedModel
from ideomotor.stats.mixed.robust import Robust
from ideomotor.status import Status
from ideomotor.tables import make_room
from ideomotor.tables.formulas.design import Design, design
from ideomotor.tables.formulas.parsing import Term, term_name

MOST_CONTRASTS = 2_000
"""In one family; a larger one is left out."""
ROBUST = ("f_robust", "df_robust", "df_error_robust", "p_robust")
_TEST = ("term", "chisq", "df", "p", "f", "df_error", "p_f", *ROBUST)
_CURVE_POINTS = 25
_WILD_LOG_ODDS = 5.0
_ESTIMATE = ("estimate", "se", "df", "lower", "upper")


class Analysis:
    """Everything that is reported of one model. `fits` holds each fit that a table rests on.

    `levels` has each factor's. A number with two values, such as a group coded 0 and 1, is a
    factor too in means and contrasts; `values` are the model's with those as labels. A variable
    in `stretches` has a scale that is itself uncertain, with that SD of its logarithm. `settled`
    is false if the search that corrected the model's values did not converge.
    """

    def __init__(
        self, model: MixedModel, stretches: Mapping[str, float] | None = None, settled: bool = True
    ) -> None:
        self.model, self._stretches, self._settled = model, stretches or {}, settled
        self.terms = [term for term in model.formula.fixed if term]
        self.fits: list[MixedFit] = [model.best]
        self.skipped: list[str] = []
        self._small = None
        if model.event is None:
            parts = model.outcome, model.design.matrix, model.effects, model.best.point
            self._small = Satterthwaite(*parts)
            self.fits.append(self._small.fit)
        self._fit = self.fits[-1]
        self._codes = {
            name: {f"{code:.15g}": code for code in sorted(model.values[name].unique())}
            for name in model.design.means
            if model.formula.variables[name].function in ("", "I")
            and model.values[name].nunique() == 2
        }
        self.levels = model.design.levels | {n: list(codes) for n, codes in self._codes.items()}
        labels = {name: model.values[name].map("{:.15g}".format) for name in self._codes}
        self.values = model.values.assign(**labels)
        factors = [pd.factorize(self.values[name])[0] for name in self.levels]
        self.robust = Robust(model, self._fit, factors)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The result's tables, by name."""
        return {
            "tests": self.tests(),
            "coefficients": self.coefficients(),
            "contrasts": self.contrasts(),
            "means": self._factor_means(),
            "variances": self.variances(),
            "fits": self._summary(),
            "data": self._data(),
        }

    @property
    def doubt(self) -> str:
        """Why the fits made so far cannot be trusted, or nothing."""
        model = self.model
        if not self._settled:
            return (
                "The estimates' priors could not be taken out, so the results may be wrong. Ask a "
                "hierarchical fit instead, with --effect."
            )
        if not all(fit.converged for fit in self.fits):
            return "A fit did not converge, so the results may be wrong. Try fewer random terms."
        spread = max(map(np.linalg.norm, model.effects.factors(model.best.point)), default=0)
        if model.event is not None and spread > _WILD_LOG_ODDS:
            return (
                "Outcomes are nearly all alike within people or items, where the Laplace "
                "approximation fails, so the results may be wrong. Analyse each person's "
                "proportion instead."
            )
        return ""

    def coefficients(self) -> pd.DataFrame:
        """term, estimate, se and t, which is z in a logistic model."""
        fit = self.model.best
        errors = np.sqrt(np.diag(fit.covariance))
        columns = {"term": self.model.design.names, "estimate": fit.coefficients, "se": errors}
        return pd.DataFrame(columns | {"t": fit.coefficients / errors})

    def variances(self) -> pd.DataFrame:
        """Each random effect's variance and SD, and each pair's covariance and correlation."""
        fit = self.model.best
        rows: list[tuple[str | float, ...]] = []
        for grouping, matrix in zip(self.model.effects.groupings, fit.components, strict=True):
            group, names, sd = grouping.name, grouping.names, np.sqrt(np.diag(matrix))
            rows += [(group, name, "", sd[a] ** 2, sd[a], np.nan) for a, name in enumerate(names)]
            for a, b in np.argwhere(np.triu(grouping.together, 1)).tolist():
                correlation = matrix[a, b] / max(sd[a] * sd[b], 1e-300)
                rows.append((group, names[a], names[b], matrix[a, b], np.nan, correlation))
        if self.model.event is None:
            rows.append(("Residual", "", "", fit.sigma**2, fit.sigma, np.nan))
        columns = ["group", "term", "with", "variance", "sd", "correlation"]
        return pd.DataFrame(rows, columns=columns)

    def tests(self) -> pd.DataFrame:
        """Each term against the model without it, leaving out of both the terms that contain it.

        The likelihood-ratio and F tests trust the model's variances, and the robust one does not.
        """
        model = self.model
        # Even without an intercept, a factor's levels are tested against one another.
        factors = set(model.design.levels)
        base: list[Term] = [()] * any(set(term) <= factors for term in model.formula.fixed)
        known = {frozenset(base + self.terms): model.best}

        def log_likelihood(terms: list[Term], fixed: Design) -> float:
            if (key := frozenset(terms)) not in known:
                known[key] = model.refit(fixed)
                self.fits.append(known[key])
            return known[key].log_likelihood

        rows = []
        for term in self.terms:
            kept = base + [other for other in self.terms if not set(term) <= set(other)]
            without, within = design(kept, model.values), design([*kept, term], model.values)
            gain = log_likelihood([*kept, term], within) - log_likelihood(kept, without)
            chisq, count = max(2 * gain, 0.0), len(within.columns) - len(without.columns)
            row = {"term": term_name(term), "chisq": chisq, "df": count}
            row["p"] = special.chdtrc(count, chisq)
            rows.append(row | self._f_tests(self._hypothesis(within.matrix, count)))
        return pd.DataFrame(rows, columns=_TEST)

    def _hypothesis(self, part: np.ndarray, count: int) -> np.ndarray:
        """Uncorrelated contrasts for the last `count` columns of `part`, a design in the model's.

        They are zero if those columns add nothing to the others of `part` (type II).
        """
        basis, triangle = np.linalg.qr(self.model.design.matrix)
        inside, covariance = np.linalg.solve(triangle, basis.T @ part), self._fit.covariance
        tested, beyond = np.linalg.pinv(inside)[-count:], linalg.null_space(inside.T).T
        # The tested coefficients as they would be estimated with all beyond `part` held at zero.
        shared = covariance @ beyond.T
        contrasts = tested - tested @ shared @ np.linalg.solve(beyond @ shared, beyond)
        return np.linalg.eigh(contrasts @ covariance @ contrasts.T).eigenvectors.T @ contrasts

    def _f_tests(self, contrasts: np.ndarray) -> dict[str, float]:
        """The robust test of uncorrelated contrasts, and a linear model's own F test."""
        count, tests = len(contrasts), {}
        wald = float(((contrasts @ self._fit.coefficients) ** 2 / self._variance(contrasts)).sum())
        ratio, spent, freedom = self.robust.test(contrasts, wald)
        if self._small:
            most = self._small.joint_freedom(contrasts)
            tests = {"f": wald / count, "df_error": most}
            tests["p_f"] = special.fdtrc(count, most, wald / count)
            freedom = freedom if self.robust.alone else min(freedom, most)
        robust = ratio, spent, freedom, special.fdtrc(spent, freedom, ratio)
        return tests | dict(zip(ROBUST, robust, strict=True))

    def _variance(self, rows: np.ndarray) -> np.ndarray:
        """The model's own variance of each contrast."""
        return ((rows @ self._fit.covariance) * rows).sum(axis=1)

    def _rows(self, grid: pd.DataFrame) -> np.ndarray:
        """The design's rows for marginal means, in which two codes too are weighted equally."""
        numbers = {
            name: grid[name].map(codes) if name in grid else sum(codes.values()) / 2
            for name, codes in self._codes.items()
        }
        return self.model.design.rows(grid.assign(**numbers))

    def _estimate(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        estimate = rows @ self._fit.coefficients
        spreads = [self.robust.spread(row[None]) for row in rows]
        error = np.sqrt(self._variance(rows) * [spread.ratio.item() for spread in spreads])
        freedom = np.array([spread.freedom for spread in spreads])
        if self._small and not self.robust.alone:
            with np.errstate(invalid="ignore"):  # Without an intercept, a row can be all zeros.
                freedom = np.fmin(freedom, self._small.freedom(rows))
        margin = special.stdtrit(freedom, 0.975) * error
        columns = estimate, error, freedom, estimate - margin, estimate + margin
        return dict(zip(_ESTIMATE, columns, strict=True))

    def _cells(self, factors: Sequence[str]) -> list[dict[str, str]]:
        choices = product(*(self.levels[name] for name in factors))
        return [dict(zip(factors, cell, strict=True)) for cell in choices]

    def _related(self, name: str) -> list[str]:
        """The fixed variables that are computed from the same columns, such as x and I(x^2)."""
        variables, fixed = self.model.formula.variables, self.model.design
        names = (*fixed.means, *fixed.levels)
        return [other for other in names if variables[other].columns == variables[name].columns]

    def _families(self) -> Iterator[tuple[str, list[str]]]:
        """Each variable overall, then within the factors of each of its interactions."""
        for name in dict.fromkeys(name for term in self.terms for name in term):
            shared = [term for term in self.terms if name in term]
            within = [tuple(n for n in term if n != name and n in self.levels) for term in shared]
            if self._related(name) == [name]:
                yield from ((name, list(factors)) for factors in dict.fromkeys([(), *within]))

    def contrasts(self) -> pd.DataFrame:
        """Pairwise differences between a factor's marginal means, and a number's slopes."""
        levels, labels, tables = self.levels, ["term", "within", "level", "against"], []
        for name, factors in self._families():
            # A slope is the contrast of 1 with 0.
            pairs = combinations(levels.get(name, (0.0, 1.0)), 2)
            cases = list(product(self._cells(factors), pairs))
            if len(cases) > MOST_CONTRASTS:
                self.skipped.append(term_name((name, *factors)))
                continue
            low, high = (
                self._rows(pd.DataFrame([cell | {name: pair[side]} for cell, pair in cases]))
                for side in (0, 1)
            )
            rows = [
                (name, _cell_name(cell), *(pair[::-1] if name in levels else ("", "")))
                for cell, pair in cases
            ]
            table = pd.DataFrame(rows, columns=labels).assign(**self._estimate(high - low))
            if name in self._stretches and name not in levels:
                table = _stretched(table, self._stretches[name])
            table["t"] = table["estimate"] / table["se"]
            table["p"] = 2 * special.stdtr(table["df"], -table["t"].abs())
            tables.append(table.assign(p_adjusted=holm(table["p"].to_numpy())))
        return _stacked(tables, [*labels, *_ESTIMATE, "t", "p", "p_adjusted"])

    @cached_property
    def means(self) -> dict[Term, tuple[pd.DataFrame, pd.DataFrame]]:
        """For each term with at most one number, a grid of values and the marginal means on it.

        A formula without terms has the one mean of its intercept.
        """
        model, by_term = self.model, {}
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
            by_term[term] = grid[list(term)], means
        return by_term

    def _factor_means(self) -> pd.DataFrame:
        """The marginal means of the terms that are made of factors alone."""
        tables = [
            means.assign(term=term_name(term), level=[":".join(cell) for cell in grid.to_numpy()])
            for term, (grid, means) in self.means.items()
            if grid.select_dtypes("number").empty
        ]
        return _stacked(tables, ["term", "level", *_ESTIMATE])

    def _summary(self) -> pd.DataFrame:
        model, fit, rows = self.model, self.model.best, len(self.values)
        count = len(fit.coefficients) + len(fit.point) + (model.event is None)
        row = {
            "formula": model.formula.text,
            "family": "linear" if model.event is None else "logistic",
            "n_rows": rows,
            "n_people": np.nan if model.people is None else model.people.nunique(),
            "n_parameters": count,
            "log_likelihood": fit.log_likelihood,
            "aic": 2 * count - 2 * fit.log_likelihood,
            "bic": np.log(rows) * count - 2 * fit.log_likelihood,
            "sigma": fit.sigma,
            "singular": fit.singular,
            "status": Status.UNRELIABLE if self.doubt else Status.OK,
            "note": self.doubt,
        }
        return pd.DataFrame([row])

    def _data(self) -> pd.DataFrame:
        """The rows analysed. A column called `status` would be taken for a fit's."""
        model, data = self.model, self.model.values
        if model.people is not None and "subject" not in data:
            data = pd.concat([model.people, data], axis=1)
        data = make_room(data, ["status", "fitted"])
        return data.assign(fitted=model.best.fitted).reset_index(drop=True)


def _stretched(slopes: pd.DataFrame, stretch: float) -> pd.DataFrame:
    """Intervals that allow for an uncertain factor, which cannot change a sign or a test."""
    ends, estimate = slopes[["lower", "upper"]].to_numpy(), slopes[["estimate"]].to_numpy()
    logs = np.log(np.abs(ends / estimate))
    wider = estimate * np.exp(np.sign(logs) * np.hypot(logs, special.ndtri(0.975) * stretch))
    lower, upper = np.where(ends * estimate > 0, wider, ends).T
    return slopes.assign(lower=lower, upper=upper)


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return (
        pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)
    )


def _cell_name(cell: dict[str, str]) -> str:
    return ", ".join(f"{name} = {level}" for name, level in cell.items())
