"""How each of a model's parameters gets its value, from one vector of free coefficients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.regressors import Regressors
from ideomotor.model import Model, level_names
from ideomotor.model.priors import Carried, Normal, Numbers, Prior

type Coefficients = Mapping[tuple[str, str], float]
"""Numbers by parameter and level, as the rows of `estimates.csv` name them."""


@dataclass(frozen=True)
class Varied:
    """A parameter has one value for each of the `levels` of `column`."""

    column: str
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Coordinate:
    """One free number: a parameter's value, at one level or ("") at all, or one of its slopes.

    A slope's `level` is its term, and its units are those of the parameter's link.
    """

    parameter: str
    level: str
    prior: Prior
    slope: bool = False

    @property
    def key(self) -> tuple[str, str]:
        return self.parameter, self.level


class Codes(NamedTuple):
    """What a parameter depends on in n trials: each one's `level` (n,) and regressors (n, k)."""

    level: Numbers
    rows: Numbers


@dataclass(frozen=True)
class Predictor:
    """A free parameter's value on a trial: g(g⁻¹(base[level]) + regressors·slopes).

    g is the inverse link of `link`. Its `bases` values, then its `slopes`, begin at `start` in a
    vector over the coordinates.
    """

    parameter: str
    start: int
    bases: int
    slopes: int
    link: Prior | None

    def __call__(self, natural: Numbers, codes: Codes, xp: ModuleType = np) -> Numbers:
        end = self.start + self.bases
        base = natural[self.start : end]
        if self.link is None:
            return base[codes.level]
        shift = codes.rows @ natural[end : end + self.slopes]
        return self.link.constrain(self.link.unconstrain(base, xp)[codes.level] + shift, xp)


@dataclass(frozen=True)
class Space:
    """A model as the user specified it: every parameter is in `priors` or in `held`.

    A free one may have a value per level (`varied`), and slopes on the columns of `regressed`.
    A point is a vector over `coordinates`, on each prior's unconstrained scale; methods accept
    any leading axes. `by_default` names the held parameters whose value the user did not choose.
    """

    model: Model
    label: str
    priors: Mapping[str, Prior]
    held: Mapping[str, float] = field(default_factory=dict)
    varied: Mapping[str, Varied] = field(default_factory=dict)
    regressed: Mapping[str, Regressors] = field(default_factory=dict)
    by_default: Sequence[str] = ()

    @classmethod
    def default(cls, model: Model) -> Self:
        """The model with its own priors and holds."""
        priors = {p.name: p.prior for p in model.parameters if not p.held}
        held = {p.name: p.default for p in model.parameters if p.held}
        return cls(model, model.label, priors, held)

    @cached_property
    def coordinates(self) -> list[Coordinate]:
        """The free numbers, in order. With s the SD of a parameter's prior on the link's scale, a
        slope's prior is normal about zero, with SD s per SD of its column."""
        coordinates = []
        for name, prior in self.priors.items():
            levels = self.varied[name].levels if name in self.varied else ("",)
            coordinates += [Coordinate(name, level, prior) for level in levels]
            if regressors := self.regressed.get(name):
                sds = _centre_and_spread(prior)[1] / regressors.sds
                for term, sd in zip(regressors.names, sds.tolist(), strict=True):
                    coordinates.append(Coordinate(name, term, Normal(0, sd), slope=True))
        return coordinates

    @cached_property
    def predictors(self) -> tuple[Predictor, ...]:
        """How each free parameter's value follows from the coordinates."""
        predictors = []
        for name, prior in self.priors.items():
            places = [at for at, c in enumerate(self.coordinates) if c.parameter == name]
            slopes = sum(self.coordinates[at].slope for at in places)
            link = prior if slopes else None
            predictors.append(Predictor(name, places[0], len(places) - slopes, slopes, link))
        return tuple(predictors)

    @property
    def size(self) -> int:
        """The number of coordinates."""
        return len(self.coordinates)

    @property
    def smooth(self) -> bool:
        """Whether the posterior has a gradient to follow."""
        return self.model.differentiable and not any(p.discrete for p in self.priors.values())

    @property
    def built_in(self) -> bool:
        """False for a user's own model."""
        return type(self.model).__module__.startswith("ideomotor.")

    @cached_property
    def centre(self) -> np.ndarray:
        """The prior's median."""
        return np.array([_centre_and_spread(c.prior)[0] for c in self.coordinates])

    @cached_property
    def spread(self) -> np.ndarray:
        """The prior's SD."""
        return np.array([_centre_and_spread(c.prior)[1] for c in self.coordinates])

    def codes(self, trials: pd.DataFrame) -> dict[str, Codes]:
        """What each parameter that changes between `trials` depends on."""
        codes = {}
        for name in {**self.varied, **self.regressed}:
            varied, regressors = self.varied.get(name), self.regressed.get(name)
            variables = regressors.variables.values() if regressors else ()
            needed = [c for v in variables for c in v.columns] + ([varied.column] if varied else [])
            if absent := [column for column in needed if column not in trials]:
                raise InputError(
                    f"{name} cannot vary by {absent[0]!r}, which differs within a term"
                )
            level = np.zeros(len(trials), dtype=int)
            if varied:
                # Only an excluded trial can lack a level. It borrows the first.
                level = pd.Index(varied.levels).get_indexer(level_names(trials[varied.column]))
            rows = regressors.rows(trials) if regressors else np.empty((len(trials), 0))
            codes[name] = Codes(np.maximum(level, 0), rows)
        return codes

    def constrain(self, points: Numbers, xp: ModuleType = np) -> Numbers:
        """Points in natural units."""
        columns = [c.prior.constrain(points[..., i], xp) for i, c in enumerate(self.coordinates)]
        return xp.stack(columns, axis=-1) if columns else points

    def log_prior(self, points: Numbers, xp: ModuleType = np) -> Numbers:
        """The prior's log density on the unconstrained scale."""
        terms = (c.prior.log_density(points[..., i], xp) for i, c in enumerate(self.coordinates))
        return sum(terms, xp.zeros(points.shape[:-1]))

    def log_carried(self, points: np.ndarray) -> np.ndarray:
        """What carried priors add to the usual ones: the earlier data's part of the likelihood."""
        terms = (
            c.prior.log_density(points[..., i]) - c.prior.usual.log_density(points[..., i])
            for i, c in enumerate(self.coordinates)
            if isinstance(c.prior, Carried)
        )
        return sum(terms, np.zeros(points.shape[:-1]))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Points from the prior."""
        return np.stack([c.prior.draw(rng, count) for c in self.coordinates], axis=-1)

    def point(self, values: Mapping[str, float]) -> np.ndarray:
        """A starting point at `values`, or else the defaults, kept well inside the prior."""
        start = self.coefficients({p.name: p.default for p in self.model.parameters} | {**values})
        point = np.array([c.prior.unconstrain(start[c.key]) for c in self.coordinates])
        return np.clip(point, self.centre - 4 * self.spread, self.centre + 4 * self.spread)

    def named(self, natural: np.ndarray) -> Coefficients:
        """A vector in natural units by name, with the held values."""
        free = zip((c.key for c in self.coordinates), natural.tolist(), strict=True)
        return {(name, ""): value for name, value in self.held.items()} | dict(free)

    def values(self, natural: np.ndarray) -> dict[str, Any]:
        """Every parameter's value on an average trial, as a model's own methods take them: a
        varied one maps level to value."""
        values: dict[str, Any] = dict(self.held)
        for coordinate, value in zip(self.coordinates, natural.tolist(), strict=True):
            if coordinate.slope:
                continue
            if coordinate.parameter in self.varied:
                values.setdefault(coordinate.parameter, {})[coordinate.level] = value
            else:
                values[coordinate.parameter] = value
        return values

    def coefficients(self, values: Mapping[str, Any]) -> Coefficients:
        """The inverse of `values`. One number serves every level, and slopes are zero."""
        coefficients = {(name, ""): values[name] for name in self.held}
        for coordinate in self.coordinates:
            value = 0.0 if coordinate.slope else values[coordinate.parameter]
            coefficients[coordinate.key] = (
                value[coordinate.level] if isinstance(value, Mapping) else value
            )
        return coefficients


@lru_cache(1024)
def _centre_and_spread(prior: Prior) -> tuple[float, float]:
    draws = prior.draw(np.random.default_rng(0), 4096)
    return float(np.median(draws)), float(draws.std())


def distinct_rows(codes: Sequence[Codes], counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The *cells* of trials that share all these `codes`: a trial of each, and each trial's cell.

    A trial that is not `counted`, and is like none that is, joins the first cell.
    """
    table = np.column_stack([part for code in codes for part in code])
    _, firsts, cell = np.unique(table, axis=0, return_index=True, return_inverse=True)
    used = np.unique(cell[counted])
    return firsts[used], np.where(np.isin(cell, used), np.searchsorted(used, cell), 0)
