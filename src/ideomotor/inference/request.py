"""What the user asked of the models, and the one place where that becomes each model's `Space`."""

import dataclasses
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.inference.loading import ModelNames, resolve_model, source_hash
from ideomotor.inference.people import Person, as_list, levels
from ideomotor.inference.space import Space, Varied
from ideomotor.inference.terms import slopes_within
from ideomotor.model import Model, Paradigm
from ideomotor.model.priors import Prior, parse_prior
from ideomotor.paradigms import find_paradigm
from ideomotor.tables.formulas.parsing import Formula, parse

type Held = Mapping[str, float | str]
type Priors = Mapping[str, Prior | str]
type Vary = Mapping[str, str] | str | Sequence[str]
"""{"drift": "condition"}, or texts such as "drift=condition" and "boundary ~ theta * conflict"."""

MOST_LEVELS = 30


class Request:
    """Models with `--set`, `--prior`, `--vary` and `--effect`, checked before any file is read.

    Each option applies to every model that has the parameter. `levels` maps a parameter to the
    column at whose levels it has separate values. `slopes` and `effects` map it to a formula.
    """

    def __init__(
        self,
        models: ModelNames,
        held: Held | None = None,
        priors: Priors | None = None,
        vary: Vary | None = None,
        effects: str | Sequence[str] = (),
        paradigm: str | Paradigm | None = None,
    ) -> None:
        self.models = _resolved(models, paradigm)
        self.held = {name: _number(name, value) for name, value in (held or {}).items()}
        self.priors = {
            name: parse_prior(prior) if isinstance(prior, str) else prior
            for name, prior in (priors or {}).items()
        }
        self.levels, self.slopes = _parse_vary(vary or {})
        self.effects = _by_parameter(map(parse, as_list(effects)), "effects")
        known = {p.name: None for model in self.models.values() for p in model.parameters}
        for name in [*self.held, *self.priors, *self.levels, *self.slopes, *self.effects]:
            if name not in known:
                raise unknown("parameter", name, known)
        if both := self.held.keys() & self.priors.keys():
            raise InputError(f"{min(both)} is both held and given a prior. Choose one.")
        plain = self.spaces()
        for name in [*self.levels, *self.slopes]:
            if any(name in space.held for space in plain):
                raise InputError(f"{name} is held, so it cannot vary. Free it with --prior.")
        require_conditions(self.paradigm, self.columns)

    @property
    def paradigm(self) -> Paradigm:
        """The kind of experiment, which all the models share."""
        return next(iter(self.models.values())).paradigm

    @property
    def columns(self) -> list[str]:
        """Those that any parameter depends on."""
        formulas = [*self.slopes.values(), *self.effects.values()]
        return [*self.levels.values(), *(name for f in formulas for name in f.columns)]

    def spaces(
        self, study: pd.DataFrame | None = None, people: Sequence[Person] = ()
    ) -> list[Space]:
        """Each model's space for the `people` of a `study`; without one, nothing varies."""
        return [self._space(label, model, study, people) for label, model in self.models.items()]

    def _space(
        self, label: str, model: Model, study: pd.DataFrame | None, people: Sequence[Person]
    ) -> Space:
        if study is not None:
            model = model.adapted(study, self.columns)
        usual = {} if study is None else model.priors_for(study)
        priors, held = {}, {}
        for parameter in model.parameters:
            name, (low, high) = parameter.name, parameter.support
            kind = "whole number" if parameter.prior.discrete else "value"
            allowed = f"{name} is a {kind} from {low:g} to {high:g}"
            if name in self.held or (parameter.held and name not in {**usual, **self.priors}):
                value = held[name] = self.held.get(name, parameter.default)
                if not low <= value <= high or (parameter.prior.discrete and value % 1):
                    raise InputError(f"{allowed}, so it cannot be held at {value:g}.")
                continue
            prior = priors[name] = self.priors.get(name, usual.get(name, parameter.prior))
            outside = prior.support[0] < low or prior.support[1] > high
            if outside or (parameter.prior.discrete and not prior.discrete):
                raise InputError(
                    f"{allowed}, unlike {prior}. Try a prior such as {parameter.prior}."
                )
        by_default = [name for name in held if name not in self.held]
        if study is None:
            return Space(model, label, priors, held, by_default=by_default)

        columns = {n: c for n, c in model.varies(study).items() if n not in self.slopes}
        columns = {n: c for n, c in (columns | self.levels).items() if n in priors}
        varied = {name: Varied(column, levels(study, column)) for name, column in columns.items()}
        for name in self.levels.keys() & varied.keys():
            if (count := len(varied[name].levels)) > MOST_LEVELS:
                column = columns[name]
                raise InputError(
                    f"Column {column!r} has {count} levels, and --vary takes at most {MOST_LEVELS}."
                    f' Band it, as in --derive "band=cut({column}, 1, 2)", or fit a slope, as in '
                    f'--vary "{name} ~ {column}".'
                )
        regressed = {}
        for name in priors:
            asked = self.slopes.get(name), self.effects.get(name)
            if regressors := slopes_within(*asked, columns.get(name), study, people):
                regressed[name] = regressors
        return Space(model, label, priors, held, varied, regressed, by_default)

    def describe(self, spaces: Sequence[Space]) -> dict[str, Any]:
        """The spaces as `run.json` records them."""
        described = {}
        for space in spaces:
            entry: dict[str, Any] = {
                "priors": {name: str(prior) for name, prior in space.priors.items()},
                "held": dict(space.held),
                "vary": {name: varied.column for name, varied in space.varied.items()},
            }
            formulas = {n: (self.effects | self.slopes)[n].text for n in space.regressed}
            further = {"formulas": formulas, "sha256": source_hash(space)}
            # Options for reading are not in the label, and a resumed run must have the same.
            if (reading := self.paradigm.label) != self.paradigm.name:
                further["paradigm"] = reading
            described[space.label] = entry | {k: v for k, v in further.items() if v}
        return described


def require_conditions(paradigm: Paradigm, columns: Iterable[str]) -> None:
    """Refuse to split by a response, which would hand the model what it is meant to explain."""
    for column in columns:
        if column in paradigm.responses:
            raise InputError(
                f"The model explains {column!r}, so its estimates would mean nothing if split by "
                "that column. Split by one that was settled before each response."
            )


def _read_alike(
    named: list[tuple[str, Model]], paradigm: str | Paradigm | None
) -> list[tuple[str, Model]]:
    """The models with the options for reading that any of them, or `paradigm`, was given.

    Such options, as a screen's size, describe the data. So they are taken out of the labels.
    """
    stated = [model.paradigm for _, model in named]
    if paradigm is not None:
        stated.append(find_paradigm(paradigm) if isinstance(paradigm, str) else paradigm)
    chosen = {
        option.name: value
        for reading in stated
        for option in reading.options()
        if (value := getattr(reading, option.name)) != option.default
    }
    alike = []
    for label, model in named:
        reading = model.paradigm
        shared = {option.name for option in reading.options()} & {o.name for o in model.options()}
        for name in shared:
            pair = rf"(?<=[:,])\s*{name.replace('_', '[_-]')}\s*=[^,]*,?"
            label = re.sub(pair, "", label).rstrip(":, ")
        # An option that a model sets differently stays, to be refused.
        unset = {o.name for o in reading.options() if getattr(reading, o.name) == o.default}
        if changes := {name: chosen[name] for name in shared & unset & chosen.keys()}:
            model = dataclasses.replace(model, **changes)
        if paradigm is not None and not _serves(model, stated[-1]):
            raise InputError(
                f"{label} reads its data as {model.paradigm.label}, not {stated[-1].label}. "
                "Leave out --paradigm, or make them agree."
            )
        alike.append((label, model))
    return alike


def _serves(model: Model, wanted: Paradigm) -> bool:
    """Whether a model reads as `wanted` does, in every option that was given."""
    given = [o.name for o in wanted.options() if getattr(wanted, o.name) != o.default]
    return model.paradigm.name == wanted.name and all(
        getattr(model.paradigm, name) == getattr(wanted, name) for name in given
    )


def _resolved(wanted: ModelNames, paradigm: str | Paradigm | None) -> dict[str, Model]:
    """The models by label, if they can be fitted together."""
    names = [wanted] if isinstance(wanted, str | Model | type) else list(wanted)
    models: dict[str, Model] = {}
    for label, model in _read_alike(list(map(resolve_model, names)), paradigm):
        if label in models:
            raise InputError(f"The model {label} is named twice.")
        models[label] = model
    if not models:
        raise InputError("Name at least one model. `ideomotor models` lists them.")
    if len({model.paradigm.name for model in models.values()}) > 1:
        kinds = ", ".join(f"{label} for {model.paradigm.name}" for label, model in models.items())
        raise InputError(f"These models are for different experiments ({kinds}). Fit them apart.")
    if len(readings := {model.paradigm.label for model in models.values()}) > 1:
        raise InputError(
            f"These models read the files differently ({' and '.join(sorted(readings))}). "
            "Give the options for reading once."
        )
    return models


def _number(name: str, value: float | str) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except TypeError, ValueError:
        pass
    raise InputError(f"{name} must be held at a number, not {value!r}.")


def _parse_vary(vary: Vary) -> tuple[dict[str, str], dict[str, Formula]]:
    """The column of levels, and the formula, that each parameter was given."""
    texts = [f"{n}={c}" for n, c in vary.items()] if isinstance(vary, Mapping) else as_list(vary)
    columns: dict[str, str] = {}
    formulas = []
    for text in texts:
        name, equals, column = (part.strip() for part in text.partition("="))
        if "~" in name:
            formulas.append(parse(text))
        elif "~" in column:
            formulas.append(parse(f"{name} ~ {column.partition('~')[2].strip()}"))
        elif not (equals and name and column):
            raise InputError(
                f'Write --vary drift=condition or --vary "drift ~ theta", not {text!r}.'
            )
        elif columns.setdefault(name, column) != column:
            raise InputError(
                f"{name} is given two columns to vary by. For both, write "
                f'--vary "{name} ~ factor({columns[name]}) * factor({column})".'
            )
    return columns, _by_parameter(formulas, "formulas")


def _by_parameter(formulas: Iterable[Formula], noun: str) -> dict[str, Formula]:
    by_parameter: dict[str, Formula] = {}
    for formula in formulas:
        if by_parameter.setdefault(formula.response, formula) is not formula:
            raise InputError(f"Two {noun} are on {formula.response}. Join their terms with +.")
    return by_parameter
