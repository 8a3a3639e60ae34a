"""What a hierarchical fit reports: means, SDs, effects, contrasts and their interactions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.inference.population.effects import Effect, level_order
from ideomotor.inference.population.hierarchy import Hierarchy
from ideomotor.model.priors import Prior
from ideomotor.tables.formulas.design import Column

Cell = tuple[str, ...]
"""A level of each `--by` column, then of the parameter's `--vary` column."""


@dataclass(frozen=True)
class Step:
    """A change in one variable: its `label` in the table, and as a `phrase` and a `noun`."""

    label: str
    phrase: str
    noun: str

    @classmethod
    def between(cls, name: str, high: str, low: str) -> Step:
        """From one level to another."""
        noun = f"{name} {high} minus {low}"
        return cls(f"{high} - {low}", f"for {name} {high} than for {low}", noun)


@dataclass(frozen=True)
class Estimand:
    """Σ weight·f(point), over points on the unconstrained scale that are linear in (β, σ).

    With f the identity it is on that scale; with f the link's inverse, in natural units. `at` maps
    each `--by` and `--vary` column to a level, a difference of levels, or "" for their average.
    `given` says in words what else is held at a level, and `in_cell` whether those columns are.
    """

    term: str
    at: Mapping[str, str]
    weights: np.ndarray
    points: np.ndarray
    steps: Sequence[Step] = ()
    given: Sequence[str] = ()
    in_cell: bool = False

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


class Regression:
    """One parameter's part of a `hierarchy`: a regression in each of its `cells`."""

    def __init__(self, hierarchy: Hierarchy, name: str, effect: Effect | None) -> None:
        space = hierarchy.space
        self.hierarchy, self.name, self.effect = hierarchy, name, effect
        self.by = list(hierarchy.occasions)
        self.varied = space.varied[name].column if name in space.varied else None
        own_level = self.varied is not None and self.varied not in self.by
        self.factors = self.by + [str(self.varied)] * own_level
        self.centre = hierarchy.centres.get(name, np.empty(0))
        self.cells: dict[Cell, np.ndarray] = {}
        for slot in np.unique(hierarchy.slot):
            occasion, at = divmod(slot, space.size)
            if space.coordinates[at].parameter == name:
                level = [space.coordinates[at].level] * own_level
                cell = (*hierarchy.occasions.iloc[occasion], *level)
                self.cells[cell] = np.flatnonzero(hierarchy.slot == slot)
        formula = effect.formula if effect else None
        self.levels = [
            level_order(column, sorted({cell[at] for cell in self.cells}), formula)
            for at, column in enumerate(self.factors)
        ]
        self.cells = {
            each: self.cells[each] for each in product(*self.levels) if each in self.cells
        }

    def point(self, cells: Sequence[Cell], row: np.ndarray) -> np.ndarray:
        """The mean at a `row` of the design, averaged over `cells`, as weights on (β, σ)."""
        point = np.zeros(len(self.hierarchy.slot) + len(self.hierarchy.components))
        for cell in cells:
            point[self.cells[cell]] = np.r_[1, row - self.centre] / len(cells)
        return point

    def rows(self, values: Mapping[str, Sequence[Any]]) -> np.ndarray:
        """The design's rows, without the intercept, at `values` less their origins."""
        assert self.effect
        return self.effect.design.rows(values)[:, 1:]

    def estimands(self) -> Iterator[Estimand]:
        """Means first, then SDs, then effects and contrasts."""
        average = _Change("", [(1.0, self.centre)])
        columns = self.effect.design.columns[1:] if self.effect else ()
        places, contrasts = list(self._places()), list(self._contrasts())
        for place in places:
            yield self._crossed(*place, average)
        overall = self.point(list(self.cells), self.centre)
        for index, (name, within) in enumerate(self.hierarchy.components):
            if name == self.name:
                sd = np.eye(1, len(overall), len(self.hierarchy.slot) + index)
                points = overall + np.vstack([sd, -sd])
                yield Estimand(":".join(["sd", *within]), {}, np.array([0.5, -0.5]), points)
        effects = [self._effect(column) for column in columns]
        for effect, place in product(effects, places):
            yield self._crossed(*place, effect)
        for effect, contrast in product([average, *effects], contrasts):
            yield self._crossed(*contrast, effect)

    def _crossed(self, at: Mapping[str, str], within: _Change, between: _Change) -> Estimand:
        corners = list(product(within.corners, between.corners))
        return Estimand(
            ":".join(filter(None, [within.name, between.name])) or "mean",
            at,
            np.array([a * b for (a, _), (b, _) in corners]),
            np.array([self.point(cells, row) for (_, cells), (_, row) in corners]),
            [*within.steps, *between.steps],
            [*within.given, *between.given],
            bool(within.given),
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
        for chosen in (each for n in range(count) for each in combinations(range(count), n + 1)):
            for highs in product(*(self.levels[at][1:] for at in chosen)):
                pairs = {
                    at: (high, self.levels[at][0]) for at, high in zip(chosen, highs, strict=True)
                }
                signs = [prod(each) for each in product([1.0, -1.0], repeat=len(chosen))]
                rest = product(
                    *([""] if at in pairs else own for at, own in enumerate(self.levels))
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

    def _effect(self, column: Column) -> _Change:
        """One coefficient, as the difference between rows of the design that it stands for."""
        assert self.effect
        design, values = self.effect.design, self.effect.values
        ends: dict[str, list[tuple[float, Any]]] = {}
        steps, given = [], []
        partners = {name for term in design.terms if set(term) & set(column.term) for name in term}
        for name in values:
            level = column.parts.get(name)
            reference = design.levels[name][0] if name in design.levels else 0.0
            if name not in column.parts:
                if name in partners:
                    ends[name] = [(1.0, reference)]
                    origin = self.effect.origins.get(name)
                    given.append(f"{name} {reference if origin is None else f'{origin:.4g}'}")
            elif level is None:
                ends[name], step = _slope(name, values[name])
                steps.append(step)
            elif any(_is_reference(each, column.term, name, reference) for each in design.columns):
                # The term has a column for every level, so this is a slope within one of them.
                ends[name] = [(1.0, level)]
                given.append(f"{name} {level}")
            else:
                ends[name] = [(1.0, level), (-1.0, reference)]
                steps.append(Step.between(name, level, str(reference)))
        corners = list(product(*ends.values()))
        rows = self.rows({n: [each[at][1] for each in corners] for at, n in enumerate(ends)})
        weights = [prod(weight for weight, _ in each) for each in corners]
        several = design.terms.count(column.term) > 1
        names = [f"{n}[{at}]" if several and at else n for n, at in column.parts.items()]
        return _Change(":".join(names), list(zip(weights, rows, strict=True)), steps, given)


def _is_reference(column: Column, term: tuple[str, ...], name: str, reference: object) -> bool:
    return column.term == term and column.parts.get(name) == reference


def _slope(name: str, values: pd.Series) -> tuple[list[tuple[float, float]], Step]:
    """Per unit, over one SD about the mean, or from the lower of two values to the higher."""
    step = Step("per unit", f"per unit of {name}", f"the slope on {name}")
    if values.nunique() > 2:
        low, high = -values.std() / 2, values.std() / 2
    else:
        low, high = 0.0, values.max() - values.min()
        if high == 1:
            step = Step.between(name, f"{values.max():g}", f"{values.min():g}")
    return [(1 / (high - low), high), (-1 / (high - low), low)], step
