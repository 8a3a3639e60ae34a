"""Missed trials, whose NaNs must reach neither a gradient nor, as made-up numbers, a learner."""

from collections.abc import Callable

import numpy as np

from ideomotor.errors import InputError
from ideomotor.model import Prepared
from ideomotor.tables import RUN

type Columns = dict[str, np.ndarray]


def filled(
    prepared: Prepared, pick: Callable[[np.ndarray], np.ndarray] = lambda a: a[0]
) -> Columns:
    """The arrays, with each NaN of an excluded term replaced by a `pick` of the scored terms."""
    scored, arrays = prepared.scored, {}
    for name, given in prepared.arrays.items():
        arrays[name] = array = np.asarray(given)
        if array.shape[:1] != scored.shape or array.dtype.kind not in "biuf":
            raise InputError(
                f"prepared array {name!r} must hold numbers, with {len(scored)} entries on its "
                f"first axis; it has shape {array.shape} and type {array.dtype}"
            )
        if array.dtype.kind == "f" and not scored.all():
            excluded = ~scored.reshape(-1, *[1] * (array.ndim - 1))
            arrays[name] = np.where(np.isnan(array) & excluded, pick(array[scored]), array)
    return arrays


def arranged(
    prepared: Prepared, terms_with: Callable[[Columns], np.ndarray]
) -> tuple[Columns, np.ndarray]:
    """Arrays that are safe for a model of which nothing is known, and the order of their terms.

    `terms_with` gives the scored terms at a few points. If those do not depend on what fills the
    NaNs, they are filled. If the model tells a NaN from a number, it gets the NaNs. Otherwise it
    would learn from them, so the missed trials go last, where nothing can learn from them.
    """
    arrays, order = filled(prepared), np.arange(len(prepared.scored))
    raw = {name: np.asarray(array) for name, array in prepared.arrays.items()}
    gaps = [np.isnan(array).reshape(len(order), -1).any(axis=1) for array in raw.values()]
    if not (missed := np.any(gaps, axis=0) & ~prepared.scored).any():
        return arrays, order
    low = terms_with(filled(prepared, lambda a: np.nanmin(a, axis=0)))
    high = terms_with(
        filled(prepared, lambda a: np.nanmax(a, axis=0) + (np.nanstd(a, axis=0) == 0))
    )
    if _same(low, high):
        return arrays, order
    kept = terms_with(raw)
    if np.isfinite(kept[np.isfinite(low)]).all() and not (_same(kept, low) or _same(kept, high)):
        return raw, order
    order = np.argsort(missed, kind="stable")
    if RUN in prepared.units:
        runs = prepared.units[RUN].to_numpy()
        begins = np.r_[True, runs[1:] != runs[:-1]]
        now_begins = np.zeros_like(begins)
        now_begins[np.flatnonzero(~missed)[np.unique(runs[~missed], return_index=True)[1]]] = True
        arrays = {name: _marked(array, begins, now_begins) for name, array in arrays.items()}
    return {name: array[order] for name, array in arrays.items()}, order


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return np.allclose(first, second, rtol=1e-10, atol=1e-10, equal_nan=True)


def _marked(array: np.ndarray, begins: np.ndarray, now_begins: np.ndarray) -> np.ndarray:
    """If `array` marks where each later block begins, the mark moves on to its first kept trial."""
    marks = array[1:][begins[1:]]
    if array.ndim > 1 or not len(marks) or ((array[1:] == marks[0]) != begins[1:]).any():
        return array
    return np.where(now_begins, marks[0], array)
