"""One person's likelihood as a compiled function of a model's free coefficients."""

import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ideomotor.engine import jax, jnp, padded, padded_length
from ideomotor.errors import InputError
from ideomotor.inference.missed import arranged, filled
from ideomotor.inference.space import Codes, Predictor, Space, distinct_rows
from ideomotor.model import Arrays, Model, Prepared, Values
from ideomotor.model.priors import Numbers

MOST_CELL_TERMS = 2_000_000
"""Where each cell needs a pass over all terms, the limit on cells × terms."""


class Cells(NamedTuple):
    """Terms that share their parameters' values, for a model that takes one value at a time.

    Each cell has a term among `firsts`, and each term is in a `cell`. If no term depends on
    another's arrays, a cell is evaluated on its `members` (cells, width) alone. `place` is where
    each term stands in its cell's result.
    """

    firsts: Numbers
    cell: Numbers
    place: Numbers
    members: Numbers | None = None


class Inputs(NamedTuple):
    """The arguments of a compiled program. `arrays` and `codes` have an entry per padded term."""

    arrays: Arrays
    shared: Arrays
    held: Values
    codes: Mapping[str, Codes]
    cells: Cells | None = None


@dataclass(frozen=True)
class Layout:
    """All that a compiled program depends on, but for array shapes. Held values are not here, nor
    are priors (but as links), so changing them compiles nothing."""

    model: Model
    predictors: tuple[Predictor, ...]
    constants: tuple[tuple[str, Hashable], ...]

    def values(self, natural: Numbers, held: Values, codes: Mapping[str, Codes]) -> dict[str, Any]:
        """Each parameter's value: an array for those that have `codes`, and otherwise a scalar."""
        return dict(held) | {
            p.parameter: p(natural, codes[p.parameter], jnp)
            if p.parameter in codes
            else natural[p.start]
            for p in self.predictors
        }

    def per_term(self, method: Callable[..., Any], natural: Numbers, inputs: Inputs) -> Any:
        """A model's `method`, with each term evaluated at its own values."""
        values = self.values(natural, inputs.held, inputs.codes)
        data = {**inputs.arrays, **inputs.shared, **dict(self.constants)}
        if (cells := inputs.cells) is None:
            return method(values, data)
        by_cell = [p.name for p in self.model.parameters if p.name in inputs.codes]
        if cells.members is None:
            by_cell = [
                p.name for p in self.model.parameters if p.name in by_cell and not p.per_term
            ]

        def one_cell(place: tuple[Numbers, Numbers | None]) -> Any:
            first, members = place
            arrays = {} if members is None else {n: a[members] for n, a in inputs.arrays.items()}
            return method(values | {name: values[name][first] for name in by_cell}, data | arrays)

        # Whole passes go a few at a time, which bounds their memory.
        at_once = len(cells.firsts) if cells.members is not None else min(len(cells.firsts), 8)
        results = jax.lax.map(one_cell, (cells.firsts, cells.members), batch_size=at_once)
        return jax.tree.map(lambda result: result[cells.cell, cells.place], results)

    def terms(self, natural: Numbers, inputs: Inputs) -> Numbers:
        """The log-likelihood of each term, 0 where it is not scored."""
        scored = inputs.arrays["scored"]
        terms = self.per_term(self.model.log_likelihood, natural, inputs)
        if jnp.shape(terms) != scored.shape:
            raise InputError(
                f"log_likelihood must give a term per entry of the prepared arrays, shape "
                f"{scored.shape}, not {jnp.shape(terms)}"
            )
        return jnp.where(scored, terms, 0.0)


@partial(jax.jit, static_argnums=0)
def _terms(layout: Layout, naturals: Numbers, inputs: Inputs) -> Numbers:
    return jax.vmap(layout.terms, (0, None))(naturals, inputs)


@partial(jax.jit, static_argnums=0)
def _latents(layout: Layout, natural: Numbers, inputs: Inputs) -> list[dict[str, Numbers]]:
    # A list, since JAX would sort one dictionary's keys.
    def latents(values: Values, data: Arrays) -> list[dict[str, Numbers]]:
        return [{name: array} for name, array in layout.model.latents(values, data).items()]

    return layout.per_term(latents, natural, inputs)


@partial(jax.jit, static_argnums=0)
def _derived(layout: Layout, naturals: Numbers, inputs: Inputs) -> Mapping[str, Numbers]:
    """(points, combinations), where the `codes` give an average trial at each combination."""
    data = {**inputs.arrays, **inputs.shared, **dict(layout.constants)}

    def one(natural: Numbers, codes: Mapping[str, Codes]) -> Mapping[str, Numbers]:
        return layout.model.derived(layout.values(natural, inputs.held, codes), data)

    count = max((len(code.level) for code in inputs.codes.values()), default=1)
    return jax.vmap(jax.vmap(one, (None, 0), axis_size=count), (0, None))(naturals, inputs.codes)


_first_calls: dict[Hashable, threading.Lock] = {}
_called: set[Hashable] = set()


def _terms_in_turn(layout: Layout, naturals: Numbers, inputs: Inputs, program: Hashable) -> Numbers:
    """`_terms`. First calls take turns, or threads that meet a new shape would each compile it."""
    if program in _called:
        return _terms(layout, naturals, inputs)
    with _first_calls.setdefault(program, threading.Lock()):
        terms = _terms(layout, naturals, inputs)
    _called.add(program)
    return terms


class Likelihood:
    """The log-likelihood of one person's `prepared` data at points of a `space`.

    Points are evaluated a batch at a time by a single compiled program, which serves optimisation,
    curvature and sampling alike. It can be sent to another process.
    """

    def __init__(self, space: Space, prepared: Prepared) -> None:
        prepared = space.model.tabulate(prepared, space.held, space.priors)
        self.space, self.prepared = space, prepared
        scored = prepared.scored
        self.count = len(scored)
        self.layout = Layout(space.model, space.predictors, tuple(prepared.constants.items()))
        self._size = space.model.batch if space.size else 1
        self._codes = space.codes(prepared.units)
        shared = {name: np.asarray(array) for name, array in prepared.shared.items()}
        held = {name: np.float64(value) for name, value in space.held.items()}

        def inputs_of(arrays: Arrays, order: np.ndarray) -> Inputs:
            mask = np.pad(scored[order], (0, padded_length(self.count) - self.count))
            return Inputs(padded(arrays) | {"scored": mask}, shared, held, {})

        def terms_with(arrays: Arrays) -> np.ndarray:
            return np.asarray(_terms(self.layout, self._probes(), inputs_of(arrays, in_turn)))

        in_turn = np.arange(self.count)
        known = space.built_in  # Ours all say themselves what a missed trial teaches.
        arrays, order = (filled(prepared), in_turn) if known else arranged(prepared, terms_with)
        self._places = np.argsort(order)
        if (order != in_turn).any():
            note = "the model cannot take a missed trial's NaNs, so it was not shown those trials"
            self.prepared = replace(prepared, notes=[*prepared.notes, note])
        codes = {
            name: Codes(**padded({"level": level[order], "rows": rows[order]}))
            for name, (level, rows) in self._codes.items()
        }
        inputs = inputs_of(arrays, order)._replace(codes=codes)
        self.inputs = jax.device_put(inputs._replace(cells=self._cells(inputs)))
        self._program = self.layout, tuple(array.shape for array in jax.tree.leaves(self.inputs))

    @property
    def independent(self) -> bool:
        """Whether the terms were found not to depend on each other. It is tested only at need."""
        return self.inputs.cells is not None and self.inputs.cells.members is not None

    def _cells(self, inputs: Inputs) -> Cells | None:
        """The cheapest way of giving the model one value at a time, where it needs that."""
        one_value = [p.name for p in self.space.model.parameters if not p.per_term]
        codes, scored = inputs.codes, inputs.arrays["scored"]
        if not (scalars := [name for name in one_value if name in codes]):
            return None
        apart = _cells_apart(*distinct_rows(list(codes.values()), scored), self.count)
        if self._terms_are_independent(inputs._replace(cells=apart)):
            return apart
        firsts, cell = distinct_rows([codes[name] for name in scalars], scored)
        if len(firsts) * self.count > MOST_CELL_TERMS:
            raise InputError(
                f"{scalars[0]} takes {len(firsts):,} values, and each needs a pass over all "
                f"{self.count:,} trials (the limit is {MOST_CELL_TERMS:,} in all). Band its "
                "predictors with cut()"
            )
        return Cells(_shareable(firsts), cell, np.arange(len(cell)))

    def _probes(self) -> np.ndarray:
        """A batch of points near the defaults, at which every trial has the same values."""
        space, rng = self.space, np.random.default_rng(0)
        moves = 0.3 * space.spread * rng.standard_normal((self._size, space.size))
        naturals = space.constrain(space.point({}) + moves)
        for p in space.predictors:
            naturals[:, p.start : p.start + p.bases] = naturals[:, [p.start]]
            naturals[:, p.start + p.bases : p.start + p.bases + p.slopes] = 0
        return naturals

    def _terms_are_independent(self, apart: Inputs) -> bool:
        """Whether cells evaluated `apart` give the terms that one pass over them all gives."""
        naturals = self._probes()
        together = _terms(self.layout, naturals, apart._replace(codes={}, cells=None))
        try:
            separate = _terms(self.layout, naturals, apart)
        except TypeError, ValueError, IndexError:  # Its shapes assume all of the terms.
            return False
        alike = np.allclose(separate, together, rtol=1e-9, atol=1e-9, equal_nan=True)
        return bool(alike and np.isfinite(together).all(axis=1).any())

    def terms_at(self, naturals: np.ndarray) -> np.ndarray:
        """Each term's log-likelihood at parameters in natural units: (points, terms)."""
        return np.concatenate([terms[:, self._places] for terms in self._batches(naturals)])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """The total at unconstrained `points`; −∞ where the model gives no number."""
        naturals = self.space.constrain(points)
        totals = np.concatenate([terms.sum(axis=1) for terms in self._batches(naturals)])
        return np.where(np.isfinite(totals), totals, -np.inf)

    def traced(self, point: Numbers) -> Numbers:
        """The total at one point, for JAX to differentiate."""
        return self.layout.terms(self.space.constrain(point, jnp), self.inputs).sum()

    def check_padding(self, natural: np.ndarray) -> None:
        """Refuse a likelihood that changes with the padding, as a mean over all entries does."""
        arrays = self.inputs.arrays
        others = np.arange(len(arrays["scored"])) % self.count
        changed = arrays | {name: np.asarray(arrays[name])[others] for name in self.prepared.arrays}
        batch = np.tile(natural, (self._size, 1))
        terms = _terms(self.layout, batch, self.inputs._replace(arrays=jax.device_put(changed)))
        if not np.allclose(terms[0, self._places], self.terms_at(natural[None])[0], atol=1e-5):
            raise InputError(
                "log_likelihood depends on the entries that pad its arrays. Take means and sums "
                'over trials in prepare, or only where data["scored"]'
            )

    def latents(self, natural: np.ndarray) -> dict[str, np.ndarray]:
        """The model's latent values per term, then each parameter that a formula changes."""
        pairs = _latents(self.layout, natural, self.inputs)
        latents = {name: np.asarray(a)[self._places] for pair in pairs for name, a in pair.items()}
        regressed = (p for p in self.space.predictors if p.slopes)
        return latents | {p.parameter: p(natural, self._codes[p.parameter]) for p in regressed}

    def derived(self, naturals: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        """The model's derived and integrated quantities at each point, by name and level."""
        space, varied = self.space, self.space.varied
        derived = dict(
            space.model.integrated(lambda: list(map(space.values, naturals)), self.prepared)
        )
        codes = {name: Codes(self._codes[name].level, np.empty((self.count, 0))) for name in varied}
        firsts = distinct_rows(list(codes.values()), self.prepared.scored)[0] if codes else [0]
        codes = {
            name: Codes(codes[name].level[firsts], 0 * self._codes[name].rows[firsts])
            for name in varied
        }
        inputs = self.inputs._replace(codes=codes, cells=None)
        for name, array in _derived(self.layout, naturals, inputs).items():
            by_cell = np.asarray(array).T
            if (by_cell == by_cell[0]).all():
                derived[name, ""] = by_cell[0]
                continue
            for cell, row in enumerate(by_cell):
                levels = {v.column: v.levels[codes[n].level[cell]] for n, v in varied.items()}
                derived[name, ", ".join(levels.values())] = row
        return derived

    def own(self, naturals: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        """The coordinates that this person's data bear on, by parameter and level."""
        scored = self.prepared.scored
        seen = {
            (name, varied.levels[level])
            for name, varied in self.space.varied.items()
            for level in np.unique(self._codes[name].level[scored])
        }
        return {
            c.key: naturals[:, index]
            for index, c in enumerate(self.space.coordinates)
            if c.slope or not c.level or c.key in seen
        }

    def named(self, naturals: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        """All that is reported of each point: `own`, then `derived`."""
        return self.own(naturals) | self.derived(naturals)

    def _batches(self, naturals: np.ndarray) -> Iterator[np.ndarray]:
        size = self._size
        for start in range(0, len(naturals), size):
            batch = naturals[start : start + size]
            full = batch if len(batch) == size else batch.take(range(size), axis=0, mode="clip")
            terms = _terms_in_turn(self.layout, full, self.inputs, self._program)
            yield np.asarray(terms)[: len(batch)]


def _shareable(by_cell: np.ndarray) -> np.ndarray:
    """Many cells are padded, so that people whose counts differ share a program."""
    return by_cell if len(by_cell) <= 12 else padded({"cells": by_cell})["cells"]


def _cells_apart(firsts: np.ndarray, cell: np.ndarray, count: int) -> Cells:
    """Cells that each hold only their own of the `count` terms."""
    order = np.argsort(cell[:count], kind="stable")
    sizes = np.bincount(cell[:count])
    starts = np.cumsum(sizes) - sizes
    within = np.minimum(np.arange(padded_length(int(sizes.max()))), sizes[:, None] - 1)
    place = np.zeros(len(cell), dtype=int)
    place[order] = np.arange(count) - starts[cell[order]]
    return Cells(_shareable(firsts), cell, place, _shareable(order[starts[:, None] + within]))
