"""From what the user asked for to models with their priors, held values and levels."""

import dataclasses
import hashlib
import inspect
import math
import re
import runpy
import traceback
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from ideomotor.engine import jax
from ideomotor.errors import InputError, unknown
from ideomotor.inference.people import levels
from ideomotor.inference.space import Space, Varied
from ideomotor.model import Model, Paradigm, Parameter
from ideomotor.model.priors import Prior, parse_prior
from ideomotor.paradigms import find_model

type ModelName = str | Model | type[Model]
type ModelNames = ModelName | Sequence[ModelName]

MOST_LEVELS = 30
_DIMENSIONS = {"subject", "model", "chain", "draw"}
_OWN_MODULE = "ideomotor_own_model"
_OWN_FILE = re.compile(r"(?P<file>.+\.py):(?P<name>[^:]+)(?::(?P<options>.*))?")


def resolve_model(wanted: ModelName) -> tuple[str, Model]:
    """The label and model for a built-in's name, FILE.py:NAME, or a model or its class."""
    if isinstance(wanted, str):
        wanted = wanted.strip()
        own = _OWN_FILE.fullmatch(wanted)
        if own is None and wanted.endswith(".py"):
            raise InputError(f"Name the model in that file: {wanted}:NAME.")
        model = _load(**own.groupdict("")) if own else find_model(wanted)
        label = wanted
    else:
        model = wanted() if isinstance(wanted, type) else wanted
        if not isinstance(model, Model):
            raise InputError(f"{wanted!r} is neither a model's name nor an ideomotor.Model.")
        label = model.label
    if not isinstance(getattr(model, "paradigm", None), Paradigm):
        raise InputError(f"Give {label} a paradigm: paradigm = find_paradigm('two-choice'), say.")
    for needed in ("name", "roles"):
        if not hasattr(model.paradigm, needed):
            raise InputError(f"Give the paradigm of {label} its {needed}.")
    declared = getattr(model, "parameters", None)
    if not isinstance(declared, Collection) or not all(
        isinstance(each, Parameter) for each in declared
    ):
        raise InputError(f"Give {label} its parameters: a list of ideomotor.Parameter.")
    if len({each.name for each in declared}) < len(declared):
        raise InputError(f"{label} declares two parameters of the same name.")
    if taken := _DIMENSIONS.intersection(each.name for each in declared):
        raise InputError(f"Rename the parameter {min(taken)!r} of {label}: results need that name.")
    return label, model


def _load(file: str, name: str, options: str) -> Model:
    if not Path(file).is_file():
        raise InputError(f"There is no model file {file}.")
    with own_code(f"Running {file}", _OWN_MODULE):
        # A module that cannot be imported again makes its classes travel to workers by value.
        contents = runpy.run_path(file, run_name=_OWN_MODULE)
    classes = {
        key: value
        for key, value in contents.items()
        if isinstance(value, type) and issubclass(value, Model) and value is not Model
    }
    named = {getattr(each, "name", key): each for key, each in classes.items()} | classes
    found = contents[name] if isinstance(contents.get(name), Model) else named.get(name)
    if found is None:
        raise unknown(f"model in {file}:", name, classes)
    with own_code(f"Making {name}", _OWN_MODULE):
        return (found() if isinstance(found, type) else found).with_options(options)


def explain(error: Exception, module: str) -> str:
    """One line about an error in a model, with the last line of its `module` that was running."""
    if isinstance(error, InputError):
        return error.message.strip().partition("\n")[0]
    cause = str(error).strip().partition("\n")[0]
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == module and frame.f_code.co_filename != "<string>"
    ]
    if isinstance(error, jax.errors.JAXTypeError):
        cause = "compiled methods need jnp in place of np, and jnp.where in place of if"
    return f"{type(error).__name__}: {cause}{''.join(places[-1:])}"


@contextmanager
def own_code(doing: str, module: str) -> Iterator[None]:
    """Make an error in a user's `module` a message."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"{doing} failed: {explain(error, module)}") from error


def specify(
    models: ModelNames,
    held: Mapping[str, float | str] | None = None,
    priors: Mapping[str, Prior | str] | None = None,
) -> list[Space]:
    """Each model's space. A held value or prior applies to every model that has the parameter."""
    wanted = [models] if isinstance(models, str | Model | type) else list(models)
    resolved = [resolve_model(each) for each in wanted]
    labels = [label for label, _ in resolved]
    if not resolved:
        raise InputError("Name at least one model. `ideomotor models` lists them.")
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"The model {twice[0]} is named twice.")
    if len({model.paradigm.name for _, model in resolved}) > 1:
        kinds = ", ".join(f"{label} for {model.paradigm.name}" for label, model in resolved)
        raise InputError(f"These models are for different experiments ({kinds}). Fit them apart.")
    if len(readings := {model.paradigm.label for _, model in resolved}) > 1:
        raise InputError(
            f"These models read the files differently ({' and '.join(sorted(readings))}). "
            "Give each the same options for reading."
        )
    values = {name: _number(name, value) for name, value in (held or {}).items()}
    given = {n: parse_prior(p) if isinstance(p, str) else p for n, p in (priors or {}).items()}
    require_parameters([model for _, model in resolved], [*values, *given])
    if both := values.keys() & given.keys():
        raise InputError(f"{min(both)} is both held and given a prior. Choose one.")
    return [_space(label, model, values, given) for label, model in resolved]


def require_parameters(models: Sequence[Model], names: Sequence[str]) -> None:
    """Refuse a name that is a parameter of none of the `models`."""
    known = {each.name: None for model in models for each in model.parameters}
    for name in names:
        if name not in known:
            raise unknown("parameter", name, known)


def require_conditions(model: Model, columns: Iterable[str]) -> None:
    """Refuse to split by a response, which would hand the model what it is meant to explain."""
    for column in columns:
        if column in model.paradigm.responses:
            raise InputError(
                f"The model explains {column!r}, so its estimates would mean nothing if split by "
                "that column. Split by one that was settled before each response."
            )


def _number(name: str, value: float | str) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except TypeError, ValueError:
        pass
    raise InputError(f"{name} must be held at a number, not {value!r}.")


def _space(
    label: str, model: Model, held: Mapping[str, float], priors: Mapping[str, Prior]
) -> Space:
    free, fixed = {}, {}
    for each in model.parameters:
        low, high = each.support
        kind = "whole number" if each.prior.discrete else "value"
        allowed = f"{each.name} is a {kind} from {low:g} to {high:g}"
        if each.name in held or (each.held and each.name not in priors):
            value = fixed[each.name] = held.get(each.name, each.default)
            if not low <= value <= high or (each.prior.discrete and value % 1):
                raise InputError(f"{allowed}, so it cannot be held at {value:g}.")
        else:
            prior = free[each.name] = priors.get(each.name, each.prior)
            outside = prior.support[0] < low or prior.support[1] > high
            if outside or (each.prior.discrete and not prior.discrete):
                raise InputError(f"{allowed}, unlike {prior}. Try a prior such as {each.prior}.")
    return Space(model, label, free, fixed, by_default=[name for name in fixed if name not in held])


def with_levels(
    spaces: Sequence[Space], vary: Mapping[str, str], frame: pd.DataFrame, review: bool = True
) -> list[Space]:
    """The spaces as they apply to a study: each parameter in `vary` has a value per level."""
    for space in spaces if review else ():
        space.model.review(frame)
    spaces = [_with_own_priors(space, frame) for space in spaces]
    require_parameters([space.model for space in spaces], list(vary))
    require_conditions(spaces[0].model, vary.values())
    varied = {}
    for name, column in vary.items():
        for space in spaces:
            if name in space.held:
                raise InputError(f"{name} is held, so it cannot vary. Free it with --prior.")
        found = levels(frame, column)
        if len(found) > MOST_LEVELS:
            raise InputError(
                f"Column {column!r} has {len(found)} levels, and --vary takes at most "
                f'{MOST_LEVELS}. Band it, as in --derive "band=cut({column}, 1, 2)".'
            )
        varied[name] = Varied(column, found)
    return [_with_varied(space, varied, frame) for space in spaces]


def _with_varied(space: Space, asked: Mapping[str, Varied], frame: pd.DataFrame) -> Space:
    """`space` with the free parameters that the user varies, and those that its model does."""
    own = {
        name: Varied(column, levels(frame, column))
        for name, column in space.model.varies(frame).items()
        if name in space.priors and name not in asked
    }
    varied = own | {name: each for name, each in asked.items() if name in space.priors}
    return dataclasses.replace(space, varied=varied)


def _with_own_priors(space: Space, frame: pd.DataFrame) -> Space:
    """`space` with the model's priors for this study, wherever the user gave none."""
    usual = {each.name: each.prior for each in space.model.parameters}
    own = space.model.priors_for(frame)
    priors = {n: own.get(n, p) if p is usual[n] else p for n, p in space.priors.items()}
    return dataclasses.replace(space, priors=priors)


def rivals(spaces: Sequence[Space]) -> tuple[list[str], list[str]]:
    """The largest set of models whose evidence is comparable, and the others that have evidence."""
    sets: dict[str, list[str]] = {}
    for space in spaces:
        if not space.model.bare:
            sets.setdefault(space.model.observations, []).append(space.label)
    labels = max(sets.values(), key=len, default=[])
    return labels, [label for group in sets.values() for label in group if label not in labels]


def describe(spaces: Sequence[Space]) -> dict[str, Any]:
    """The spaces as `run.json` records them."""
    described = {}
    for space in spaces:
        described[space.label] = entry = {
            "priors": {name: str(prior) for name, prior in space.priors.items()},
            "held": dict(space.held),
            "vary": {name: each.column for name, each in space.varied.items()},
        }
        if own := _OWN_FILE.fullmatch(space.label):
            entry["sha256"] = hashlib.sha256(Path(own["file"]).read_bytes()).hexdigest()
        elif not space.built_in:
            entry["sha256"] = hashlib.sha256(_own_methods(space.model).encode()).hexdigest()
    return described


def _own_methods(model: Model) -> str:
    """The text of a user's methods, which a notebook keeps although not that of their class."""
    texts = []
    for _, method in inspect.getmembers(type(model), inspect.isfunction):
        with suppress(OSError):  # Generated, or typed at a bare prompt.
            if not method.__module__.startswith("ideomotor."):
                texts.append(inspect.getsource(method))
    return "".join(texts)


def reproducible(space: Space) -> bool:
    """Whether `describe` pins all the model's code. A class may call anything in its program."""
    return space.built_in or bool(_OWN_FILE.fullmatch(space.label))
