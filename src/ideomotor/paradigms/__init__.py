"""A folder per kind of experiment.

Each folder's `__init__` lists its `PARADIGMS` and `MODELS` as name -> "module:Class" and imports
nothing, so adding a paradigm edits no other file and finding one loads no other.
"""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ideomotor.errors import unknown

if TYPE_CHECKING:
    from ideomotor.model import Model, Paradigm


@cache
def _listed(kind: str) -> dict[str, str]:
    packages = [each.name for each in pkgutil.iter_modules(__path__, f"{__name__}.") if each.ispkg]
    return {
        name: f"{package}.{place}"
        for package in packages
        for name, place in getattr(import_module(package), kind, {}).items()
    }


def _find(kind: str, word: str, text: str) -> Any:
    name, _, options = text.partition(":")
    place = _listed(kind).get(name.strip().lower().replace("_", "-"))
    if place is None:
        raise unknown(word, name, _listed(kind))
    return pkgutil.resolve_name(place)().with_options(options)


def model_names() -> list[str]:
    """Every built-in model."""
    return list(_listed("MODELS"))


def paradigm_names() -> list[str]:
    """Every built-in paradigm."""
    return list(_listed("PARADIGMS"))


def find_model(text: str) -> Model:
    """The built-in model `NAME[:option=value,...]`."""
    return _find("MODELS", "model", text)


def find_paradigm(text: str) -> Paradigm:
    """The built-in paradigm `NAME[:option=value,...]`."""
    return _find("PARADIGMS", "paradigm", text)
