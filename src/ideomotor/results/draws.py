"""`result.posterior`: the stored draws as a tree for ArviZ, with groups worked out on demand."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

if TYPE_CHECKING:
    from ideomotor.results.study import Predictions, Study

PREDICTIVE_DRAWS = 100


class Group(xr.Dataset):
    """A group's Dataset. ArviZ expects a tree's node, so it also answers as one."""

    __slots__ = ()

    def to_dataset(self) -> Self:
        return self

    dataset = ds = property(to_dataset)


class Draws(xr.DataTree):
    """A DataTree whose groups are Datasets when taken by name, as in `draws["posterior"]`."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and (name := netcdf_name(key)) in self.children:
            node = self.children[name].to_dataset()
            return Group(node.data_vars, node.coords, node.attrs)
        return super().__getitem__(key)


def netcdf_name(name: object) -> str:
    """netCDF and DataTree read a slash as a path, and a model's label may hold one."""
    return str(name).replace("/", "|")


def without_slashes(groups: Mapping[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """`groups` under names that a tree can hold."""
    named = {}
    for group, draws in groups.items():
        names = {n: netcdf_name(n) for n in {*draws.variables, *draws.dims}}
        named[netcdf_name(group)] = draws.rename({a: b for a, b in names.items() if a != b})
    return named


class _OnDemand(BackendArray):
    """An array that is worked out when its values are first wanted."""

    def __init__(self, shape: tuple[int, ...], compute: Callable[[], np.ndarray]) -> None:
        self.shape, self.dtype = shape, np.dtype("float32")
        self._values = cache(lambda: compute().reshape(shape).astype(self.dtype, copy=False))

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(
            key, self.shape, support, lambda k: self._values()[k]
        )


def _variable(sizes: Mapping[str, int], compute: Callable[[], np.ndarray]) -> xr.Variable:
    array = _OnDemand(tuple(sizes.values()), compute)
    return xr.Variable(tuple(sizes), indexing.LazilyIndexedArray(array))


def tree(
    groups: Mapping[str, xr.Dataset], study: Study | None, replay: Callable[[], Predictions]
) -> Draws:
    """The stored `groups`, and with a fit's `study` the pointwise ones that `replay` gives."""
    groups = dict(groups)
    if study is not None:
        steps = {name: groups["posterior"].sizes[name] for name in ("chain", "draw")}
        pointwise = _log_likelihood(study, steps, replay) | _predictive(study, replay)
        groups |= {name: group for name, group in pointwise.items() if group.data_vars}
    return Draws.from_dict(without_slashes(groups))


def _owners(study: Study, label: str, counted: str, dimension: str) -> dict[str, Any]:
    """A dimension's coordinates: its positions, and whose each one is."""
    fits = study.recipe["fits"][label]
    subjects = np.repeat([fit["subject"] for fit in fits], [fit[counted] for fit in fits])
    return {dimension: np.arange(len(subjects)), f"{dimension}_subject": (dimension, subjects)}


def _log_likelihood(
    study: Study, steps: Mapping[str, int], replay: Callable[[], Predictions]
) -> dict[str, xr.Dataset]:
    """A variable per model, so that ArviZ never sums over models."""
    counts = {label: [fit["terms"] for fit in fits] for label, fits in study.recipe["fits"].items()}
    counts = {label: terms for label, terms in counts.items() if any(terms)}
    variables, coordinates = {}, {name: np.arange(size) for name, size in steps.items()}
    for label, terms in counts.items():
        dimension = (
            "observation" if terms == next(iter(counts.values())) else f"{label} observation"
        )
        coordinates |= _owners(study, label, "terms", dimension)
        sizes = {**steps, dimension: sum(terms)}
        variables[label] = _variable(sizes, lambda label=label: replay().log_likelihood(label))  # type: ignore[misc]
    return {"log_likelihood": xr.Dataset(variables, coordinates)}


def _predictive(study: Study, replay: Callable[[], Predictions]) -> dict[str, xr.Dataset]:
    """A variable per response, and per model if there are several."""
    responses = study.recipe["responses"]
    coordinates = _owners(study, next(iter(responses)), "trials", "trial")
    trials, steps = {"trial": len(coordinates["trial"])}, {"chain": 1, "draw": PREDICTIVE_DRAWS}

    @cache
    def simulated(label: str) -> Mapping[str, np.ndarray]:
        return replay().responses(label, PREDICTIVE_DRAWS)

    def rows(label: str, name: str, which: slice) -> Callable[[], np.ndarray]:
        return lambda: simulated(label)[name][which]

    observed, predicted = {}, {}
    for label, names in responses.items():
        for name in names:
            key = name if len(responses) == 1 else f"{name} ({label})"
            observed[key] = _variable(trials, rows(label, name, slice(1)))
            predicted[key] = _variable(steps | trials, rows(label, name, slice(1, None)))
    draws = {name: np.arange(size) for name, size in steps.items()}
    return {
        "observed_data": xr.Dataset(observed, coordinates),
        "posterior_predictive": xr.Dataset(predicted, draws | coordinates),
    }
