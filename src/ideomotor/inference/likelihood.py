"""One person's likelihood as a compiled function of a model's free parameters."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp, padded, padded_length
from ideomotor.errors import InputError
from ideomotor.inference.space import Space
from ideomotor.model import Model, Prepared, level_names


@dataclass(frozen=True)
class Layout:
    """All that a compiled program depends on, but for array shapes. Priors and held values are not
    here, so changing them compiles nothing.

    `free` gives each free parameter's number of levels, or 0 if it is not varied.
    """

    model: Model
    free: tuple[tuple[str, int], ...]
    constants: tuple[tuple[str, Hashable], ...]

    def split(self, natural: Any, inputs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Scalar values, and each varied parameter's vector over its levels."""
        scalars, varied, start = dict(inputs["held"]), {}, 0
        for name, levels in self.free:
            if levels:
                varied[name] = natural[start : start + levels]
            else:
                scalars[name] = natural[start]
            start += max(levels, 1)
        return scalars, varied

    def per_term(self, method: Callable[..., Any], natural: Any, inputs: Any) -> Any:
        """A model's `method`, with each term evaluated at its own levels' values."""
        values, varied = self.split(natural, inputs)
        data = {**inputs["data"], **dict(self.constants)}
        cell, cells = inputs["cell"], inputs["cells"]
        if "parts" in inputs:
            by_cell = {name: vector[cells[name]] for name, vector in varied.items()}
            results = jax.vmap(lambda own, part: method(values | own, data | part))(
                by_cell, inputs["parts"]
            )
            return jax.tree.map(lambda result: result[cell, inputs["place"]], results)
        for each in self.model.parameters:
            if each.name in varied and each.per_term:
                values[each.name] = varied.pop(each.name)[cells[each.name][cell]]
        if not varied:
            return method(values, data)
        by_cell = {name: vector[cells[name]] for name, vector in varied.items()}
        results = jax.vmap(lambda own: method(values | own, data))(by_cell)
        return jax.tree.map(lambda result: result[cell, jnp.arange(len(cell))], results)

    def terms(self, natural: Any, inputs: Any) -> Any:
        """The log-likelihood of each term, 0 where it is not scored."""
        scored = inputs["data"]["scored"]
        terms = self.per_term(self.model.log_likelihood, natural, inputs)
        if jnp.shape(terms) != scored.shape:
            raise InputError(
                f"log_likelihood must give a term per entry of the prepared arrays, shape "
                f"{scored.shape}, not {jnp.shape(terms)}"
            )
        return jnp.where(scored, terms, 0.0)


@partial(jax.jit, static_argnums=0)
def _terms(layout: Layout, naturals: Any, inputs: Any) -> Any:
    return jax.vmap(layout.terms, (0, None))(naturals, inputs)


@partial(jax.jit, static_argnums=0)
def _latents(layout: Layout, natural: Any, inputs: Any) -> Any:
    # Pairs, since JAX would sort a dictionary's keys.
    names: list[str] = []

    def latents(values: Any, data: Any) -> list[Any]:
        found = layout.model.latents(values, data)
        names[:] = found
        return list(found.values())

    arrays = layout.per_term(latents, natural, inputs)
    return [{name: array} for name, array in zip(names, arrays, strict=True)]


@partial(jax.jit, static_argnums=0)
def _derived(layout: Layout, naturals: Any, inputs: Any) -> Any:
    data = {**inputs["data"], **dict(layout.constants)}

    def by_cell(natural: Any) -> Any:
        values, varied = layout.split(natural, inputs)
        own = {name: vector[inputs["cells"][name]] for name, vector in varied.items()}
        count = len(next(iter(own.values()))) if own else 1
        return jax.vmap(lambda each: layout.model.derived(values | each, data), axis_size=count)(
            own
        )

    return jax.vmap(by_cell)(naturals)


_first_calls: dict[Hashable, threading.Lock] = {}
_called: set[Hashable] = set()


def _terms_in_turn(layout: Layout, naturals: Any, inputs: Any, program: Hashable) -> Any:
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
        cell, self.cells = _cells(space, prepared)
        arrays = padded(
            {name: _filled(name, array, scored) for name, array in prepared.arrays.items()}
            | {"cell": cell}
        )
        cell = arrays.pop("cell")
        mask = np.r_[scored, np.zeros(len(cell) - len(scored), dtype=bool)]
        shared = {name: np.asarray(array) for name, array in prepared.shared.items()}
        free = [(n, len(space.varied[n].levels) if n in space.varied else 0) for n in space.priors]
        self.layout = Layout(space.model, tuple(free), tuple(prepared.constants.items()))
        apart = space.varied and space.model.independent
        self.inputs = jax.device_put(
            {
                "data": arrays | shared | {"scored": mask},
                "held": {name: np.float64(value) for name, value in space.held.items()},
                "cell": cell,
                "cells": self.cells,
            }
            | (_parts(arrays | {"scored": mask}, cell, self.count) if apart else {})
        )
        self._program = self.layout, tuple(array.shape for array in jax.tree.leaves(self.inputs))
        self._size = space.model.batch if space.size else 1

    def terms_at(self, naturals: np.ndarray) -> np.ndarray:
        """Each term's log-likelihood at parameters in natural units: (points, terms)."""
        return np.concatenate([each[:, : self.count] for each in self._batches(naturals)])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """The total at unconstrained `points`; −∞ where the model gives no number."""
        naturals = self.space.constrain(points)
        totals = np.concatenate([each.sum(axis=1) for each in self._batches(naturals)])
        return np.where(np.isfinite(totals), totals, -np.inf)

    def traced(self, point: Any) -> Any:
        """The total at one point, for JAX to differentiate."""
        return self.layout.terms(self.space.constrain(point, jnp), self.inputs).sum()

    def check_padding(self, natural: np.ndarray) -> None:
        """Refuse a likelihood that changes with the padding, as a mean over all entries does."""
        data = self.inputs["data"]
        others = np.arange(len(data["scored"])) % self.count
        changed = data | {name: np.asarray(data[name])[others] for name in self.prepared.arrays}
        batch = np.tile(natural, (self._size, 1))
        terms = _terms(self.layout, batch, self.inputs | {"data": jax.device_put(changed)})
        if not np.allclose(terms[0, : self.count], self.terms_at(natural[None])[0], atol=1e-5):
            raise InputError(
                "log_likelihood depends on the entries that pad its arrays. Take means and sums "
                'over trials in prepare, or only where data["scored"]'
            )

    def latents(self, natural: np.ndarray) -> dict[str, np.ndarray]:
        """The model's latent values per term."""
        if type(self.space.model).latents is Model.latents:
            return {}
        pairs = _latents(self.layout, natural, self.inputs)
        return {name: np.asarray(a)[: self.count] for pair in pairs for name, a in pair.items()}

    def derived(self, naturals: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        """The model's derived and integrated quantities at each point, by name and level."""
        model, values = self.space.model, self.space.values
        found = dict(model.integrated(lambda: list(map(values, naturals)), self.prepared))
        if type(model).derived is Model.derived:
            return found
        for name, array in _derived(self.layout, naturals, self.inputs).items():
            by_cell = np.asarray(array).T
            if (by_cell == by_cell[0]).all():
                found[name, ""] = by_cell[0]
            else:
                found |= {(name, self._cell_name(i)): row for i, row in enumerate(by_cell)}
        return found

    def own(self, naturals: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        """The coordinates that this person's data bear on, by parameter and level."""
        return {
            (each.parameter, each.level): naturals[:, index]
            for index, each in enumerate(self.space.coordinates)
            if self._observed(each.parameter, each.level)
        }

    def named(self, naturals: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        """All that is reported of each point: `own`, then `derived`."""
        return self.own(naturals) | self.derived(naturals)

    def _observed(self, parameter: str, level: str) -> bool:
        """Whether this person has a scored term at that level of a parameter."""
        if parameter not in self.space.varied:
            return True
        return self.space.varied[parameter].levels.index(level) in self.cells[parameter]

    def _cell_name(self, cell: int) -> str:
        levels = {v.column: v.levels[self.cells[n][cell]] for n, v in self.space.varied.items()}
        return ", ".join(levels.values())

    def _batches(self, naturals: np.ndarray) -> Any:
        size = self._size
        for start in range(0, len(naturals), size):
            batch = naturals[start : start + size]
            full = batch if len(batch) == size else batch.take(range(size), axis=0, mode="clip")
            terms = _terms_in_turn(self.layout, full, self.inputs, self._program)
            yield np.asarray(terms)[: len(batch)]


def _filled(name: str, array: Any, scored: np.ndarray) -> np.ndarray:
    """NaNs in excluded terms replaced from a scored term, so that they cannot reach a gradient."""
    array = np.asarray(array)
    if array.shape[:1] != scored.shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"prepared array {name!r} must hold numbers, with {len(scored)} entries on its first "
            f"axis; it has shape {array.shape} and type {array.dtype}"
        )
    if array.dtype.kind != "f" or scored.all():
        return array
    excluded = ~scored.reshape(-1, *[1] * (array.ndim - 1))
    return np.where(np.isnan(array) & excluded, array[scored.argmax()], array)


def _parts(arrays: dict[str, np.ndarray], cell: np.ndarray, count: int) -> dict[str, Any]:
    """The arrays by cell, (cells, terms, ...), and each term's place within its cell."""
    members = [np.flatnonzero(cell[:count] == each) for each in range(cell.max() + 1)]
    width = padded_length(max(map(len, members)))
    index = np.array([own.take(range(width), mode="clip") for own in members])
    place = np.zeros(len(cell), dtype=int)
    for own in members:
        place[own] = range(len(own))
    return {"parts": {name: array[index] for name, array in arrays.items()}, "place": place}


def _cells(space: Space, prepared: Prepared) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each term's cell, a combination of levels, and each varied parameter's level in each cell."""
    scored = prepared.scored
    if not space.varied:
        return np.zeros(len(scored), dtype=int), {}
    codes = []
    for name, varied in space.varied.items():
        if varied.column not in prepared.units:
            raise InputError(
                f"{name} cannot vary by {varied.column!r}, which differs within a term"
            )
        codes.append(
            pd.Index(varied.levels).get_indexer(level_names(prepared.units[varied.column]))
        )
    levels = np.stack(codes, axis=1)
    cells = np.unique(levels[scored], axis=0)
    # An excluded term at a level that is never scored borrows the first cell's values.
    cell = (levels[:, None, :] == cells).all(axis=2).argmax(axis=1)
    return cell, dict(zip(space.varied, cells.T, strict=True))
