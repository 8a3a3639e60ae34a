"""`--from`: each person's posterior from an earlier fit, as the prior of shared parameters."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.people import POOLED, Person
from ideomotor.inference.space import Space
from ideomotor.model import Paradigm, included
from ideomotor.model.priors import Carried, Prior
from ideomotor.results import Result, load
from ideomotor.results.record import as_read, fingerprint
from ideomotor.sections import listed
from ideomotor.status import Note, Status, Topic

type Source = Result | str | os.PathLike[str]


class Inherited:
    """What `source` found of the parameters of `spaces` that the user has not set.

    A posterior is carried over as a prior. An estimate is held as it is where it has no interval
    of its own or the new model is a recipe, and everywhere if it is to be taken as `exact`.
    Without a source nothing is inherited.
    """

    def __init__(
        self,
        source: Source | None,
        spaces: Sequence[Space],
        study: pd.DataFrame,
        people: Sequence[Person],
        exact: bool = False,
    ) -> None:
        self._keys: list[str] = []
        self._fits: dict[Any, dict[str, Any]] = {}
        self._estimates: dict[Any, dict[str, float]] = {}
        self._sources: dict[str, tuple[str, list[str]]] = {s.label: ("", []) for s in spaces}
        self._exact = {space.label for space in spaces}
        self._repeated: set[str] = set()
        if source is None:
            return
        result = source if isinstance(source, Result) else load(source)
        if result.kind not in ("fit", "reliability"):
            raise InputError(f"--from needs the result of a fit, not of {result.kind}.")
        # Shrunken estimates have borrowed from each other, so they are not independent evidence.
        shrunken = "population" in result.tables and (exact or "separate" not in result.tables)
        estimates = result.tables.get("separate", result.estimates)
        estimates = result.estimates if shrunken else estimates
        self._keys = keys = list(estimates.columns[: estimates.columns.get_loc("model")])
        fits = result.fits.set_index([*keys, "model"])
        self._fits = fits[fits.columns.intersection(["status", "note"])].to_dict("index")
        whole = estimates[estimates["level"] == ""].set_index([*keys, "model", "parameter"])
        self._estimates = whole[["estimate", "lower", "upper"]].to_dict("index")
        self._sources = {space.label: _source(space, estimates) for space in spaces}
        uncertain = set(estimates["model"][estimates["lower"].notna()])
        self._exact = {
            space.label
            for space in spaces
            if exact
            or shrunken
            or space.model.bare
            or self._sources[space.label][0] not in uncertain
        }
        if not any(names for _, names in self._sources.values()):
            raise InputError(
                "The --from result shares no free parameter with these models. It has "
                f"{listed(estimates['parameter'].unique(), 12)}."
            )
        if extra := [key for key in self._keys if key not in people[0].key]:
            raise InputError(f"The --from result was fitted by {extra[0]}. Add --by {extra[0]}.")
        known = {key[:-1] for key in self._fits}
        if absent := [person.name for person in people if self._key(person) not in known]:
            raise InputError(
                f"The --from result has no fit of {listed(absent)}. Fit them there too, or leave "
                "them out with --where."
            )
        self._repeated = _on_the_same_trials(result, study, spaces[0].model.paradigm)

    def describe(self) -> dict[str, Any] | None:
        """What `run.json` records: each model's inherited parameters, and a hash of the values."""
        if not self._fits:
            return None
        return {
            "parameters": {label: names for label, (_, names) in self._sources.items()},
            "held": sorted(self._exact),
            "sha256": hashlib.sha256(repr([self._estimates, self._fits]).encode()).hexdigest(),
        }

    def shared(self, space: Space) -> Space:
        """`space` as everyone shares it: inherited parameters are free, or else are left out."""
        names = self._sources[space.label][1]
        usual = {p.name: space.priors.get(p.name, p.prior) for p in space.model.parameters}
        free = {*space.priors} - {*names} if space.label in self._exact else {*space.priors, *names}
        held = {name: value for name, value in space.held.items() if name not in names}
        return replace(space, priors={n: p for n, p in usual.items() if n in free}, held=held)

    def personal(self, space: Space, person: Person) -> tuple[Space, Status, list[Note]]:
        """A `shared` space with this person's values; and their earlier fit's status and notes."""
        label, names = self._sources[space.label]
        key = (*self._key(person), label)
        earlier = self._fits.get(key, {"status": Status.OK, "note": ""})
        repeated = person.key["subject"] in self._repeated and space.label not in self._exact
        priors, held = dict(space.priors), dict(space.held)
        whole = {p.name for p in space.model.parameters if p.prior.discrete}
        for name in names:
            row = self._estimates.get((*key, name), {"estimate": np.nan, "lower": np.nan})
            if space.label in self._exact:
                held[name] = np.round(row["estimate"]) if name in whole else row["estimate"]
            elif np.isfinite(row["lower"]) and not repeated:
                priors[name] = _carried(priors[name], row["lower"], row["upper"])
        text = f"in the fit that --from takes this person's values from, {earlier['note']}"
        notes = (
            [Note(Topic.EARLIER, text)]
            if isinstance(earlier["note"], str) and earlier["note"]
            else []
        )
        if repeated:
            text = "the --from fit was of these same trials, so its parameters were fitted again"
            notes.append(Note(Topic.EARLIER, text))
        return replace(space, priors=priors, held=held), Status(earlier["status"]), notes

    def _key(self, person: Person) -> tuple[str, ...]:
        return tuple(person.key[key] for key in self._keys)


def _on_the_same_trials(result: Result, study: pd.DataFrame, paradigm: Paradigm) -> set[str]:
    """The people whose trials `result` has scored already, and which must not count twice."""
    if result.run.get("table_sha256") == fingerprint([as_read(study)]):
        return {*study["subject"], POOLED}
    earlier = result.tables.get("trials", pd.DataFrame())
    roles = [role.name for role in paradigm.roles if role.name in study]
    if not set(roles) <= set(earlier):
        return set()
    columns = [
        *study.columns.intersection(earlier.columns).intersection(
            ["subject", "session", "block", "trial", *roles]
        )
    ]
    old, new = (
        rows.loc[included(rows), columns].astype(str).drop_duplicates() for rows in (earlier, study)
    )
    counts = [rows["subject"].value_counts() for rows in (old.merge(new), old, new)]
    return set(
        counts[0].index[counts[0] > 0.9 * np.minimum(*(c[counts[0].index] for c in counts[1:]))]
    )


def _carried(usual: Prior, lower: float, upper: float) -> Carried:
    """The normal on the link's scale that has this 95% interval."""
    half_step = 0.49 * usual.discrete
    low, high = usual.unconstrain(np.array([lower - half_step, upper + half_step])).tolist()
    return Carried(usual, (low + high) / 2, max((high - low) / 3.92, 1e-6))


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
    # An inherited value has no levels, so what varies in both fits is fitted again, given the rest.
    changing = [*space.varied, *space.regressed]
    refitted = shared["parameter"][(shared["level"] != "") & shared["parameter"].isin(changing)]
    shared = shared[~shared["parameter"].isin(refitted)]
    if len(several := shared["parameter"][shared["level"] != ""]):
        raise InputError(
            f"The --from result has several values of {several.iloc[0]} a person. Give it a fit "
            "without --vary, or leave --from out."
        )
    if varied := set(shared["parameter"]) & set(changing):
        raise InputError(f"{min(varied)} is given by --from, so it cannot vary.")
    return next(iter(labels), ""), list(shared["parameter"].unique())
