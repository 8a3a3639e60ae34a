"""What a hierarchical fit reports: means, SDs, slopes, effects, contrasts and interactions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.inference.population.hierarchy import Hierarchy
from ideomotor.inference.regressors import Regressors, Score
from ideomotor.inference.terms import Effect
from ideomotor.model.priors import Prior
from ideomotor.report.fit.population import Step
from ideomotor.tables.formulas.design import Column
from ideomotor.tables.formulas.parsing import Term
from ideomotor.tables.formulas.variables import Variable

Cell = tuple[str, ...]
"""A level of each `--by` column, then of the parameter's `--vary` column."""


@dataclass(frozen=True)
class Estimand:
    """Σ weight·f(point), over points on the unconstrained scale that are linear in (β, σ).

    With f the identity it is on that scale; with f the link's inverse, in natural units. `at` maps
    each `--by` and `--vary` column to a level, a difference of levels, or "" for their average.
    `given` says in words what else is held at a level, and `in_cell` whether those columns are.
    An effect that was not `asked` for was fitted because another parameter has that predictor.
    """

    term: str
    at: Mapping[str, str]
    weights: np.ndarray
    points: np.ndarray
    steps: Sequence[Step] = ()
    given: Sequence[str] = ()
    in_cell: bool = False
    asked: bool = True

    def linked(self, draws: np.ndarray) -> np.ndarray:
        """At draws of (β, σ), on the unconstrained scale."""
        return draws @ (self.weights @ self.points)

    def natural(self, draws: np.ndarray, prior: Prior) -> np.ndarray:
        """At draws of (β, σ), in natural units."""
        return prior.constrain(draws @ self.points.T) @ self.weights


@dataclass(frozen=True)
class _Change:
    """Weighted rows of a design, or weighted cells, and what their sum means."""

    name: str
    corners: Sequence[tuple[float, Any]]
    steps: Sequence[Step] = ()
    given: Sequence[str] = ()
    term: Term = ()


class Regression:
    """One parameter's part of a `hierarchy`: a regression in each of its `cells`.

    Each of the parameter's slopes has such a regression too, at each occasion.
    """

    def __init__(self, hierarchy: Hierarchy, name: str, effect: Effect | None) -> None:
        space = hierarchy.space
        self.hierarchy, self.name, self.effect = hierarchy, name, effect
        self.by = list(hierarchy.occasions)
        self.varied = space.varied[name].column if name in space.varied else None
        own_level = self.varied is not None and self.varied not in self.by
        self.factors = self.by + [str(self.varied)] * own_level
        self.within = space.regressed.get(name)
        self.centre = hierarchy.centres.get(name, np.empty(0))
        self.average_trial = np.zeros(len(self.within.columns) if self.within else 0)
        self.cells: dict[Cell, np.ndarray] = {}
        self._slopes: dict[Cell, list[np.ndarray]] = {}
        for slot in np.unique(hierarchy.slot):
            occasion, at = divmod(slot, space.size)
            coordinate, places = space.coordinates[at], np.flatnonzero(hierarchy.slot == slot)
            cell = tuple(hierarchy.occasions.iloc[occasion])
            if coordinate.parameter == name and coordinate.slope:
                self._slopes.setdefault(cell, []).append(places)
            elif coordinate.parameter == name:
                self.cells[cell + (coordinate.level,) * own_level] = places
        self.levels = [
            self._ordered(column, sorted({cell[at] for cell in self.cells}))
            for at, column in enumerate(self.factors)
        ]
        self.cells = {c: self.cells[c] for c in product(*self.levels) if c in self.cells}

    def _ordered(self, column: str, levels: Sequence[str]) -> list[str]:
        """Levels with the reference first, chosen as for any factor of a formula."""
        named = self.effect.formula.variables.values() if self.effect else ()
        chosen = next((v.reference for v in named if v.columns == [column] and v.reference), None)
        factor = Variable(column, "level", "factor", chosen)
        codes = factor.values(pd.DataFrame({"level": pd.Series(levels, dtype="str")})).cat.codes
        return [levels[at] for at in np.argsort(codes.to_numpy(), kind="stable")]

    def point(self, cells: Sequence[Cell], person: np.ndarray, trial: np.ndarray) -> np.ndarray:
        """The mean for these regressors of a `person` and a `trial`, averaged over `cells`, as
        weights on (β, σ)."""
        point = np.zeros(len(self.hierarchy.slot) + len(self.hierarchy.components))
        weights = np.r_[1, person - self.centre] / len(cells)
        for cell in cells:
            point[self.cells[cell]] = weights
            for places, x in zip(self._slopes.get(cell[: len(self.by)], ()), trial, strict=True):
                point[places] += x * weights
        return point

    def estimands(self) -> Iterator[Estimand]:
        """Means first, then SDs, then slopes, effects and contrasts."""
        anyone = _Change("", [(1.0, self.centre)])
        any_trial = _Change("", [(1.0, self.average_trial)])
        places, contrasts = list(self._places()), list(self._contrasts())
        for place in places:
            yield self._crossed(*place, anyone, any_trial)
        overall = self.point(list(self.cells), self.centre, self.average_trial)
        for index, (name, term, within) in enumerate(self.hierarchy.components):
            if name == self.name:
                sd = np.eye(1, len(overall), len(self.hierarchy.slot) + index)
                # A slope's SD is put in natural units over one SD of its column.
                step = self.within.sds[self.within.names.index(term)] if term and self.within else 1
                label = ":".join(filter(None, ["sd", term, *within]))
                points = overall + step * np.vstack([sd, -sd])
                yield Estimand(label, {}, np.array([0.5, -0.5]) / step, points)
        trial = self.within
        by_level = trial and any(trial.crossed in column.term for column in trial.columns)
        slopes = [any_trial, *_coefficients(self.within)]
        effects = [anyone, *_coefficients(self.effect.regressors if self.effect else None)]
        for slope, effect in product(slopes, effects):
            if slope.steps or effect.steps:
                # A slope that differs between the levels already says at which it is.
                shown = places[:1] if slope.steps and by_level else places
                yield from (self._crossed(*place, effect, slope) for place in shown)
        for slope, effect, (at, change) in product(slopes, effects, contrasts):
            # A slope is shared by the levels, unless a term of its own says otherwise.
            if not slope.steps or at.keys() <= set(self.by):
                yield self._crossed(at, change, effect, slope)

    def _crossed(
        self, at: Mapping[str, str], cells: _Change, person: _Change, trial: _Change
    ) -> Estimand:
        corners = list(product(cells.corners, person.corners, trial.corners))
        changes = (trial, cells, person)
        return Estimand(
            ":".join(change.name for change in changes if change.name) or "mean",
            at,
            np.array([prod(weight for weight, _ in corner) for corner in corners]),
            np.array([self.point(*(where for _, where in corner)) for corner in corners]),
            [step for change in changes for step in change.steps],
            [words for change in changes for words in change.given],
            bool(cells.given),
            not self.effect or person.term in self.effect.asked,
        )

    def _places(self) -> Iterator[tuple[dict[str, str], _Change]]:
        """The average over cells, then each cell."""
        yield {}, _Change("", [(1.0, list(self.cells))])
        for cell in self.cells if self.factors else ():
            at = dict(zip(self.factors, cell, strict=True))
            yield at, _Change("", [(1.0, [cell])], given=[f"{k} {v}" for k, v in at.items()])

    def _contrasts(self) -> Iterator[tuple[dict[str, str], _Change]]:
        """Each level against the reference, and differences of those, averaged over the rest."""
        count = len(self.factors)
        for chosen in (some for n in range(count) for some in combinations(range(count), n + 1)):
            for highs in product(*(self.levels[at][1:] for at in chosen)):
                pairs = {
                    at: (high, self.levels[at][0]) for at, high in zip(chosen, highs, strict=True)
                }
                signs = [prod(signs) for signs in product([1.0, -1.0], repeat=len(chosen))]
                rest = product(
                    *([""] if at in pairs else levels for at, levels in enumerate(self.levels))
                )
                boxes = [
                    list(product(*(pairs.get(at, [level]) for at, level in enumerate(others))))
                    for others in rest
                ]
                if boxes := [box for box in boxes if all(cell in self.cells for cell in box)]:
                    steps = {
                        self.factors[a]: Step.between(self.factors[a], *p) for a, p in pairs.items()
                    }
                    corners = list(zip(signs, zip(*boxes, strict=True), strict=True))
                    change = _Change(":".join(steps), corners, list(steps.values()))
                    yield {name: step.label for name, step in steps.items()}, change


def _coefficients(regressors: Regressors | None) -> list[_Change]:
    pairs = zip(regressors.names, regressors.columns, strict=True) if regressors else ()
    return [_coefficient(regressors, name, column) for name, column in pairs if regressors]


def _coefficient(regressors: Regressors, label: str, column: Column) -> _Change:
    """One coefficient, as the difference between rows of the design that it stands for."""
    design = regressors.design
    ends: dict[str, list[tuple[float, Any]]] = {}
    steps, given = [], []
    partners = {name for term in design.terms if set(term) & set(column.term) for name in term}
    for name in regressors.variables:
        level, score = column.parts.get(name), regressors.scores.get(name)
        reference = 0.0 if score else design.levels[name][0]
        if name not in column.parts:
            if name in partners:
                ends[name] = [(1.0, reference)]
                given.append(f"{name} {_origin(score) if score else reference}")
        elif score:
            ends[name], step = _slope(name, score)
            steps.append(step)
        elif any(c.term == column.term and c.parts.get(name) == reference for c in design.columns):
            # The term has a column for every level, so this is a slope within one of them.
            ends[name] = [(1.0, level)]
            given.append(f"{name} {level}")
        else:
            ends[name] = [(1.0, level), (-1.0, reference)]
            steps.append(Step.between(name, str(level), str(reference)))
    corners = list(product(*ends.values()))
    rows = regressors.at({n: [corner[at][1] for corner in corners] for at, n in enumerate(ends)})
    weights = [prod(weight for weight, _ in corner) for corner in corners]
    return _Change(label, list(zip(weights, rows, strict=True)), steps, given, column.term)


def _origin(score: Score) -> str:
    """A score's origin, without digits that are negligible beside its SD."""
    return f"{score.origin if abs(score.origin) > 0.01 * score.sd else 0:.4g}"


def _slope(name: str, score: Score) -> tuple[list[tuple[float, float]], Step]:
    """Per unit, over one SD about the mean, or from the lower of two values to the higher."""
    step = Step("per unit", f"per unit of {name}", f"the slope on {name}")
    low, high = (0.0, score.high - score.low) if score.two_valued else (-score.sd / 2, score.sd / 2)
    if score.two_valued and high == 1:
        step = Step.between(name, f"{score.high:g}", f"{score.low:g}")
    return [(1 / (high - low), high), (-1 / (high - low), low)], step
