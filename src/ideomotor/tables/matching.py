"""Which column plays which role, going by its name."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache

from ideomotor.tables.cells import simplified
from ideomotor.tables.schema import Role

_UNITS = dict.fromkeys(("s", "sec", "secs", "second", "seconds"), "s") | (
    dict.fromkeys(("ms", "msec", "msecs", "millis", "milliseconds"), "ms")
    | dict.fromkeys(("us", "µs", "μs", "usec", "microseconds"), "us")
)
_UNIT = re.compile(rf"(.+?)(?:[\s_.(\[/,-]+(?:in[\s_])?|(?=ms|sec))({'|'.join(_UNITS)})[)\]]?")
_REPEATED = re.compile(r" \(column \d+\)$")
UNNAMED = ("column_1", "level_0", "Unnamed: 0")
"""What a first column, or an index, is called if it has no name."""


def stated_unit(name: str) -> str | None:
    """The unit of time that ends a name, as in `RT (ms)` or `time_s`."""
    match = _UNIT.fullmatch(name.lower())
    return _UNITS[match[2]] if match else None


def spelled(name: str, headings: Sequence[str]) -> list[str]:
    """The headings that a name typed by the user means: itself, or else any like it."""
    if name in headings:
        return [name]
    return [heading for heading in headings if simplified(heading) == simplified(name)]


def _forms(heading: str, role: Role) -> set[str]:
    name = _REPEATED.sub("", heading).lower().removeprefix("spreadsheet: ")  # Gorilla's prefix.
    forms = {name}
    if role.kind in ("duration", "clock") and (match := _UNIT.fullmatch(name)):
        forms.add(match[1])
    return forms


@cache
def candidates(role: Role, headings: tuple[str, ...]) -> tuple[int, tuple[str, ...]]:
    """The headings with the best claim to a role, and how weak that claim is, from 0."""
    usable = headings
    if {"acc", "avg_rt"} <= set(headings) or {"accuracy", "average_response_time"} <= set(headings):
        # OpenSesame's running means.
        usable = tuple(name for name in headings if name not in ("acc", "accuracy"))
    forms = {heading: _forms(heading, role) for heading in usable}
    exact = [name for name in usable if _REPEATED.sub("", name) == role.name]
    if exact:
        return 0, tuple(exact)
    for rank, names in enumerate([(role.name,), role.aliases, role.fallbacks], start=1):
        plain = {simplified(name) for name in names if "*" not in name}
        patterns = [name.lower() for name in names if "*" in name]
        matched = tuple(
            heading
            for heading, spellings in forms.items()
            if any(
                simplified(form) in plain or any(fnmatchcase(form, pattern) for pattern in patterns)
                for form in spellings
            )
        )
        if matched:
            return rank, matched
    return 4, ()
