"""Finding a model by its name, running a user's file, and telling one version from another."""

import hashlib
import inspect
import re
import runpy
import traceback
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ideomotor.engine import jax
from ideomotor.errors import InputError, unknown
from ideomotor.inference.space import Space
from ideomotor.model import Model, Paradigm, Parameter
from ideomotor.paradigms import find_model

type ModelName = str | Model | type[Model]
type ModelNames = ModelName | Sequence[ModelName]

_DIMENSIONS = {"subject", "model", "chain", "draw"}
_OWN_MODULE = "ideomotor_own_model"
_OWN_FILE = re.compile(r"(?P<file>.+\.py):(?P<name>[^:]+)(?::(?P<options>.*))?")


def resolve_model(wanted: ModelName) -> tuple[str, Model]:
    """The label and model for a built-in's name, FILE.py:NAME, or a model or its class."""
    if isinstance(wanted, str):
        wanted = wanted.strip()
        in_file = _OWN_FILE.fullmatch(wanted)
        if in_file is None and wanted.endswith(".py"):
            raise InputError(f"Name the model in that file: {wanted}:NAME.")
        model = _load(**in_file.groupdict("")) if in_file else find_model(wanted)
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
        isinstance(parameter, Parameter) for parameter in declared
    ):
        raise InputError(f"Give {label} its parameters: a list of ideomotor.Parameter.")
    if len({parameter.name for parameter in declared}) < len(declared):
        raise InputError(f"{label} declares two parameters of the same name.")
    if taken := _DIMENSIONS.intersection(parameter.name for parameter in declared):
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
    named = {getattr(kind, "name", key): kind for key, kind in classes.items()} | classes
    model = contents[name] if isinstance(contents.get(name), Model) else named.get(name)
    if model is None:
        raise unknown(f"model in {file}:", name, classes)
    with own_code(f"Making {name}", _OWN_MODULE):
        return (model() if isinstance(model, type) else model).with_options(options)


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


def source_hash(space: Space) -> str | None:
    """A SHA-256 of a user's model: of its file, or else of its methods. None for a built-in."""
    if in_file := _OWN_FILE.fullmatch(space.label):
        return hashlib.sha256(Path(in_file["file"]).read_bytes()).hexdigest()
    return (
        None if space.built_in else hashlib.sha256(_own_methods(space.model).encode()).hexdigest()
    )


def _own_methods(model: Model) -> str:
    """The text of a user's methods, which a notebook keeps although not that of their class."""
    texts = []
    for _, method in inspect.getmembers(type(model), inspect.isfunction):
        with suppress(OSError):  # Generated, or typed at a bare prompt.
            if not method.__module__.startswith("ideomotor."):
                texts.append(inspect.getsource(method))
    return "".join(texts)


def reproducible(space: Space) -> bool:
    """Whether `source_hash` pins all the model's code. A class may call anything in its program."""
    return space.built_in or bool(_OWN_FILE.fullmatch(space.label))
