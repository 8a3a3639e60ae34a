"""Structural options of models and paradigms, as in `NAME:option=value,...`."""

import dataclasses
import inspect
import math
import sys
import types
import typing
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, dataclass_transform

from ideomotor.errors import InputError, unknown


def option(default: Any, meaning: str) -> Any:
    """Declare an option with the sentence that `ideomotor models NAME` shows."""
    return dataclasses.field(default=default, metadata={"meaning": meaning})


def internal(default: Any) -> Any:
    """Declare a field that the program fills in. It is no option, and no part of the label."""
    return dataclasses.field(default=default, metadata={"internal": True})


@dataclass(frozen=True)
class Option:
    """One option's declaration."""

    name: str
    kind: Any
    default: Any
    meaning: str

    @property
    def allowed(self) -> str:
        """The values that it takes, in words."""
        if typing.get_origin(self.kind) is Literal:
            return " | ".join(map(str, typing.get_args(self.kind)))
        words = {bool: "true | false", int: "a whole number", float: "a number"}
        return words.get(self.kind, "text")

    def parse(self, text: str) -> Any:
        """The value that `text` spells."""
        try:
            if typing.get_origin(self.kind) is Literal:
                return {str(each).lower(): each for each in typing.get_args(self.kind)}[
                    text.lower()
                ]
            if self.kind is bool:
                return {"true": True, "yes": True, "false": False, "no": False}[text.lower()]
            value = self.kind(text)
            if isinstance(value, float) and not math.isfinite(value):
                raise ValueError(text)
        except KeyError, ValueError:
            raise InputError(f"Option {self.name} takes {self.allowed}, not {text!r}.") from None
        return value


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Options:
    """Subclasses are frozen dataclasses: equal options share one compiled program."""

    _options: ClassVar[tuple[Option, ...]] = ()

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)
        # Read now: the names in a user's annotations are gone once their file has run.
        own = {f.name: f for f in dataclasses.fields(cls)}  # type: ignore[arg-type]
        declared = {each.name: each for each in cls._options}
        for name, annotation in inspect.get_annotations(cls).items():
            if name in own and not own[name].metadata.get("internal"):
                holder = types.SimpleNamespace(__annotations__={name: annotation})
                module = getattr(sys.modules.get(cls.__module__), "__dict__", {})
                kind = _without_none(typing.get_type_hints(holder, module)[name])
                meaning = own[name].metadata.get("meaning", "")
                declared[name] = Option(name, kind, own[name].default, meaning)
        cls._options = tuple(declared.values())

    def __post_init__(self) -> None:
        for each in self.options():
            value = getattr(self, each.name)
            if typing.get_origin(each.kind) is Literal and value != each.default:
                object.__setattr__(self, each.name, each.parse(str(value)))
        self.validate()

    def validate(self) -> None:
        """Raise `InputError` for options that are out of range or do not go together."""

    @classmethod
    def options(cls) -> list[Option]:
        """The declared options."""
        return list(cls._options)

    def with_options(self, text: str) -> Self:
        """A copy with the options in `text`, such as "bias=drift,tracks=stimulus"."""
        declared = {each.name: each for each in self.options()}
        changes = {}
        for pair in filter(str.strip, text.split(",")):
            name, equals, value = (part.strip() for part in pair.partition("="))
            name = name.replace("-", "_")
            if name not in declared:
                raise unknown("option", name, declared)
            if not equals:
                raise InputError(f"Write {name}=VALUE, with {declared[name].allowed}.")
            changes[name] = declared[name].parse(value)
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]

    @property
    def label(self) -> str:
        """The name with each option that is not at its default."""
        changed = ",".join(
            f"{each.name}={getattr(self, each.name)}"
            for each in self.options()
            if getattr(self, each.name) != each.default
        )
        name = getattr(self, "name", type(self).__name__)
        return f"{name}:{changed}" if changed else name


def _without_none(kind: Any) -> Any:
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        return next(each for each in typing.get_args(kind) if each is not type(None))
    return kind
