"""A finished fit, set up again from its result: for simulated trials and pointwise likelihoods."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.fits import Fits
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.loading import ModelNames, resolve_model, source_hash
from ideomotor.inference.people import Person, as_list, divide
from ideomotor.inference.person.fit import generator
from ideomotor.inference.person.robust import Rescaling
from ideomotor.inference.person.task import Outcome, stacked
from ideomotor.inference.prediction import usual
from ideomotor.inference.prediction.runs import simulate_draws
from ideomotor.inference.request import Request
from ideomotor.inference.space import Space
from ideomotor.inference.specification import Specification
from ideomotor.model import REPLICATE, Model, included
from ideomotor.paradigms import find_model
from ideomotor.results.study import Study
from ideomotor.sections import listed
from ideomotor.status import Status
from ideomotor.tables import EXCLUDED, TRIAL, Reason, make_room, public

if TYPE_CHECKING:
    from xarray import Dataset

type Record = Mapping[str, Any]

_TIES = 1e-5


def keep_study(specification: Specification, fits: Fits, asked: Mapping[str, Any]) -> Study:
    """What a `Replay` needs beside the draws. `asked` are the arguments of the fit's `Request`."""
    frame, counted = specification.frame, included(specification.frame)
    numbers = frame[TRIAL].to_numpy()
    trials = [len(pd.unique(numbers[p.rows[p.own & counted[p.rows]]])) for p in fits.people]

    def record(space: Space, person: Person, outcome: Outcome, count: int) -> Record:
        fit = outcome.fit
        entry = {"subject": person.key["subject"], "trials": count, "terms": 0}
        if fit.status == Status.FAILED:
            return entry
        entry |= {"held": specification.inherited.personal(space, person)[0].held, "best": fit.best}
        entry["integrated"] = outcome.integrated
        if fit.draws.size:
            entry["terms"] = len(fit.pointwise.get("loo", ()))
        if fit.draws.size and space.model.robust:
            entry["rescaling"] = [fit.rescaling_centre, fit.rescaling_matrix]
        return entry

    rows = {
        s.label: zip(fits.people, fits.outcomes[s.label], trials, strict=True) for s in fits.spaces
    }
    recipe = {
        "asked": asked,
        "fits": {s.label: [record(s, *row) for row in rows[s.label]] for s in fits.spaces},
        "responses": {
            label: list(dict.fromkeys(name for outcome in outcomes for name in outcome.responses))
            for label, outcomes in fits.outcomes.items()
        },
    }
    return Study(frame, recipe, specification.requested)


class Replay:
    """The fits of a `study`, at their `draws`. `models` are any that the user wrote."""

    def __init__(
        self, study: Study, run: Record, draws: Dataset | None, models: ModelNames = ()
    ) -> None:
        self._study, self._settings, self._seed = study, run["settings"], run["seed"]
        self._draws, self._given = draws, models
        self._people = divide(study.frame, self._settings["by"], self._settings["pool"])

    @cached_property
    def _spaces(self) -> dict[str, Space]:
        described = self._settings["models"]
        spaces = self._study.spaces
        if not spaces:
            written = self._written([label for label in described if "sha256" in described[label]])
            models = [written.get(label) or find_model(label) for label in described]
            request = Request(models, **self._study.recipe["asked"])
            spaces = request.spaces(self._study.frame, self._people)
        return dict(zip(described, spaces, strict=True))

    def _written(self, labels: Sequence[str]) -> dict[str, Model]:
        """The user's own models, which must be handed over, since a folder may be anyone's."""
        given = [self._given] if isinstance(self._given, Model | type) else as_list(self._given)  # type: ignore[arg-type]
        if len(given) != len(labels):
            raise InputError(
                f"This needs the code of {listed(labels) or 'no model of your own'}, and opening a "
                "folder runs no file. If you trust that code, hand it over in the fit's order: "
                'ideomotor.load(FOLDER, models=["FILE.py:NAME"]), or with the class itself.'
            )
        models = {}
        for label, (name, model) in zip(labels, map(resolve_model, given), strict=True):
            earlier = self._settings["models"][label]
            if not {*earlier["priors"], *earlier["held"]} <= {p.name for p in model.parameters}:
                raise InputError(f"{name} lacks parameters of {label}, which was fitted.")
            if name == label and source_hash(Space(model, name, {})) != earlier["sha256"]:
                warnings.warn(f"{label} has changed since it was fitted.", stacklevel=2)
            models[label] = model
        return models

    def _fits(self, label: str) -> Iterator[tuple[Person, Record, Space, np.ndarray]]:
        """Each fit that did not fail, with its space and its draws in natural units."""
        shared = self._spaces[label]
        for person, record in zip(self._people, self._study.recipe["fits"][label], strict=True):
            if "best" in record:
                free = [p for p in shared.model.parameters if p.name not in record["held"]]
                priors = {p.name: shared.priors.get(p.name, p.prior) for p in free}
                space = replace(shared, label=label, priors=priors, held=record["held"])
                yield person, record, space, self._naturals(space, person, record["best"])

    def _naturals(self, space: Space, person: Person, best: Sequence[float]) -> np.ndarray:
        """(draws, coordinates). What has no draws, as a level that a person lacks, is at `best`."""
        if self._draws is None:
            return np.array([best], dtype=float)
        place = {
            k: v for k, v in (person.key | {"model": space.label}).items() if k in self._draws.dims
        }
        draws = self._draws.sel(place)
        naturals = np.tile(np.array(best, float), (draws.sizes["chain"] * draws.sizes["draw"], 1))
        for column, coordinate in zip(naturals.T, space.coordinates, strict=True):
            name, level = coordinate.key
            name = f"{name}[{level}]" if coordinate.slope else name
            if (array := draws.get(name, draws.get(name.replace("/", "|")))) is not None:
                if f"{name}_level" in array.dims:
                    array = array.sel({f"{name}_level": level})
                values = array.to_numpy().ravel()
                np.copyto(column, values, where=~np.isnan(values))
        return naturals

    def _runs(self, label: str, count: int) -> Iterator[tuple[Person, pd.DataFrame, Iterator]]:
        for person, record, space, naturals in self._fits(label):
            given = replace(space, held={**space.held, **record["integrated"]})
            rng = generator(self._seed, *person.key.values(), label, "predict")
            points = naturals[np.linspace(0, len(naturals) - 1, count).astype(int)]
            table = person.table(self._study.frame)
            yield person, table, simulate_draws(given, points, table, rng)

    def predict(self, count: int) -> pd.DataFrame:
        """Everyone's trials, `count` times under each model that can simulate."""
        parts = []
        for label, names in self._study.recipe["responses"].items():
            for person, _, runs in self._runs(label, count) if names else ():
                table = make_room(stacked(list(runs)), ["model", "draw"])
                # Beyond a window, a simulation leaves what --where dropped as it was observed.
                for name in table.columns.intersection(names) if EXCLUDED in table else ():
                    table[name] = table[name].mask(table[EXCLUDED] == Reason.DROPPED)
                # A pooled fit's trials still say whose they are.
                front = person.key | {"subject": table["subject"], "model": label}
                front["draw"] = table[REPLICATE]
                rest = [name for name in public(table) if name not in front]
                parts.append(table.assign(**front)[[*front, *rest]])
        if not parts:
            raise InputError("No fit here can predict: that needs a model with a simulate method.")
        return pd.concat(parts, ignore_index=True)

    def log_likelihood(self, label: str) -> np.ndarray:
        """(draws, everyone's scored trials)."""
        parts = []
        for person, record, space, naturals in self._fits(label):
            if not record["terms"]:
                continue
            if "rescaling" in record:
                pairs = zip(space.coordinates, naturals.T, strict=True)
                points = np.column_stack([c.prior.unconstrain(column) for c, column in pairs])
                naturals = space.constrain(Rescaling(*map(np.array, record["rescaling"]))(points))
            prepared = space.model.prepare(person.table(self._study.frame))
            terms = Likelihood(space, prepared).terms_at(naturals)[:, prepared.scored]
            # ArviZ refuses a trial whose worst draws tie, as a lapse's do, so a trace of noise
            # parts them.
            noise = generator(0, person.name).uniform(-1, 1, terms.shape)
            parts.append((terms + _TIES * (1 + np.abs(terms)) * noise).astype(np.float32))
        return np.hstack(parts)

    def responses(self, label: str, count: int) -> dict[str, np.ndarray]:
        """Each response on everyone's trials, (1 + count, trials): the data, then each run."""
        names, records = (self._study.recipe[part][label] for part in ("responses", "fits"))
        ends = np.cumsum([record["trials"] for record in records])
        places = {person.name: end for person, end in zip(self._people, ends, strict=True)}
        arrays = {name: np.full((1 + count, ends[-1]), np.nan, np.float32) for name in names}
        values = usual.per_trial(self._spaces[label].model, self._study.frame, names)
        for person, table, runs in self._runs(label, count):
            numbers, end = table[TRIAL][included(table)].unique(), places[person.name]
            for row, run in enumerate(chain([table], runs)):
                for name, column in values(run).reindex(numbers).items():
                    arrays[str(name)][row, end - len(numbers) : end] = column
        return arrays
