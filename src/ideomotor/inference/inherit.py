"""`--from`: holding shared parameters at each person's estimates from an earlier fit."""

import dataclasses
import hashlib
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.people import Person
from ideomotor.inference.space import Space
from ideomotor.results import Result, load
from ideomotor.sections import listed
from ideomotor.status import Status

type Source = Result | str | os.PathLike[str]


class Inherited:
    """The estimates in `source` of the parameters of `spaces` that the user has not set.

    Without a source nothing is inherited.
    """

    def __init__(
        self, source: Source | None, spaces: Sequence[Space], people: Sequence[Person]
    ) -> None:
        self._keys: list[str] = []
        self._status: dict[Any, Status] = {}
        self._values: dict[Any, Any] = {}
        self._sources: dict[str, tuple[str, list[str]]] = {s.label: ("", []) for s in spaces}
        self._whole = {n for s in spaces for n, prior in s.priors.items() if prior.discrete}
        if source is None:
            return
        result = source if isinstance(source, Result) else load(source)
        if result.kind not in ("fit", "reliability"):
            raise InputError(f"--from needs the result of a fit, not of {result.kind}.")
        estimates = result.estimates
        self._keys = list(estimates.columns[: estimates.columns.get_loc("model")])
        self._status = result.fits.set_index([*self._keys, "model"])["status"].to_dict()
        self._values = estimates.set_index([*self._keys, "model", "parameter"])[
            "estimate"
        ].to_dict()
        self._sources = {space.label: _source(space, estimates) for space in spaces}
        if not any(names for _, names in self._sources.values()):
            raise InputError(
                "The --from result shares no free parameter with these models. It has "
                f"{listed(estimates['parameter'].unique(), 12)}."
            )
        if extra := [key for key in self._keys if key not in people[0].key]:
            raise InputError(f"The --from result was fitted by {extra[0]}. Add --by {extra[0]}.")
        known = {key[:-1] for key in self._status}
        if absent := [person.name for person in people if self._key(person) not in known]:
            raise InputError(
                f"The --from result has no fit of {listed(absent)}. Fit them there too, or leave "
                "them out with --where."
            )

    def describe(self) -> dict[str, Any] | None:
        """What `run.json` records: each model's inherited parameters, and a hash of the values."""
        if not self._status:
            return None
        return {
            "parameters": {label: names for label, (_, names) in self._sources.items()},
            "sha256": hashlib.sha256(repr([self._values, self._status]).encode()).hexdigest(),
        }

    def without(self, space: Space) -> Space:
        """`space` with the inherited parameters no longer free; `hold` gives them their values."""
        names = self._sources[space.label][1]
        priors = {name: prior for name, prior in space.priors.items() if name not in names}
        held = {name: value for name, value in space.held.items() if name not in names}
        return dataclasses.replace(space, priors=priors, held=held)

    def hold(self, space: Space, person: Person) -> tuple[Space, Status]:
        """`space` at this person's values, and the status of the fit that they come from."""
        label, names = self._sources[space.label]
        key = (*self._key(person), label)
        values = {name: self._values.get((*key, name), np.nan) for name in names}
        values = {name: np.round(v) if name in self._whole else v for name, v in values.items()}
        holding = dataclasses.replace(space, held={**space.held, **values})
        return holding, Status(self._status.get(key, Status.OK))

    def _key(self, person: Person) -> tuple[str, ...]:
        return tuple(person.key[key] for key in self._keys)


def _source(space: Space, estimates: pd.DataFrame) -> tuple[str, list[str]]:
    """The earlier model that `space` inherits from, and the parameters that they share."""
    shared = estimates[estimates["parameter"].isin([*space.priors, *space.by_default])]
    labels = list(shared["model"].unique())
    if space.label in labels:
        labels = [space.label]
    if len(labels) > 1:
        raise InputError(
            f"The --from result has estimates for {space.label} from several models "
            f"({listed(labels)}). Give it a fit of one."
        )
    shared = shared[shared["model"].isin(labels)]
    # A held value has no levels, so what varies in both fits is fitted again, given the rest.
    changing = [*space.varied, *space.regressed]
    refitted = shared["parameter"][(shared["level"] != "") & shared["parameter"].isin(changing)]
    shared = shared[~shared["parameter"].isin(refitted)]
    if len(several := shared["parameter"][shared["level"] != ""]):
        raise InputError(
            f"The --from result has several values of {several.iloc[0]} a person. Give it a fit "
            "without --vary, or leave --from out."
        )
    if varied := set(shared["parameter"]) & set(changing):
        raise InputError(f"{min(varied)} is held by --from, so it cannot vary.")
    return next(iter(labels), ""), list(shared["parameter"].unique())
