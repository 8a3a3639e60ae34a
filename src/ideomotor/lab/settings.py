"""The settings file. `defaults.toml` says which settings exist, and their types."""

import os
import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from ideomotor.errors import InputError, unknown
from ideomotor.tables.formats import decode
from ideomotor_lab.files import Row
from ideomotor_lab.stage import PLACEHOLDER

type Settings = dict[str, Row]
type Source = str | os.PathLike[str] | Mapping[str, object]

_MOST_BYTES = 1 << 20
_CHOICES = {
    "script": ("LTR", "RTL", "Arabic"),
    "joystick": ("stick", "mouse"),
    "camera_format": ("system", "v4l2", "avfoundation", "dshow", "lavfi"),
    "direction": ("either", "left", "right"),
    "schedule": ("chapter-6", "chapter-5"),
    "car": ("published", "leaky", "first-order", "second-order"),
}
# Narrow enough to catch milliseconds, millimetres and percentages.
_RANGES = {
    name: limits
    for names, limits in {
        "number joystick_number": (0, 16),
        "width": (0, 200),
        "distance": (15, 250),
        "coherence coherences practice_coherences practice_criteria": (0, 1),
        "camera_delay dwell premature": (0, 1),
        "trials block_length": (1, 10_000),
        "practice_trials reward": (0, 1000),
        "blocks blocks_per_coherence": (1, 50),
        "interval penalty fixation feedback countdown hold": (0, 30),
        "exposure window": (0.01, 5),
        "timeout": (0.1, 600),
        "diameter eccentricity tolerance": (0.1, 20),
        "amplitude speed density": (0.1, 100),
        "target_offset reach": (5, 50),
        "dot_pixels": (1, 50),
    }.items()
    for name in names.split()
}
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    list: "a list in brackets",
    dict: "a table",
}


def template() -> str:
    """Every setting at its default, with comments."""
    return (files("ideomotor.lab") / "defaults.toml").read_text(encoding="utf-8")


def load(source: Source | None = None) -> Settings:
    """The defaults, with the checked changes in a TOML file or a dictionary of its sections."""
    settings = tomllib.loads(template())
    name = "The settings" if source is None or isinstance(source, Mapping) else str(source)
    given = (source or {}) if source is None or isinstance(source, Mapping) else _parse(Path(name))
    for section, changes in given.items():
        section = section.replace("_", "-")
        if not isinstance(changes, Mapping):
            raise InputError(f"{name}: put {section} under its section, such as [screen].")
        if section not in settings:
            raise InputError(f"{name}: {unknown('section', section, settings)}")
        for key, value in changes.items():
            if key not in (known := settings[section]):
                raise InputError(f"{name}, [{section}]: {unknown('setting', key, known)}")
            check = _wording if section == "wording" else _checked
            known[key] = check(f"{name}, [{section}] {key}", key, value, known[key])
    _check_together(name, settings)
    return settings


def _parse(path: Path) -> Row:
    path = path.expanduser()
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise InputError(
            f"{path} is no settings file of up to 1 MiB. Make one with: ideomotor run "
            "--write-settings lab.toml"
        )
    try:
        return tomllib.loads(decode(path, path.read_bytes()))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text goes in straight quotes, and decimals have "
            "a point."
        ) from None


def _typed(where: str, value: object, default: object) -> Any:
    if type(default) is float and type(value) is int:
        return float(value)
    if type(value) is not type(default):
        raise InputError(f"{where} takes {_KINDS[type(default)]}, not {value!r}.")
    return value


def _checked(where: str, key: str, value: object, default: object) -> object:
    if isinstance(default, list):
        # `practice_trials = 0` turns practice off in every task.
        items = value if isinstance(value, list) else [value]
        return [_checked(where, key, item, default[0]) for item in items]
    typed = _typed(where, value, default)
    if key in _CHOICES and typed not in _CHOICES[key]:
        raise InputError(f"{where}: {unknown('value', typed, _CHOICES[key])}")
    if key in _RANGES and not _RANGES[key][0] <= typed <= _RANGES[key][1]:
        low, high = _RANGES[key]
        raise InputError(
            f"{where} must be from {low:g} to {high:g}, not {typed:g}. Times are seconds, lengths "
            "are cm and shares run from 0 to 1."
        )
    return typed


def _wording(where: str, key: str, text: object, default: str) -> object:
    known = PLACEHOLDER.findall(default)
    for word in PLACEHOLDER.findall(_typed(where, text, default)):
        if word not in known:
            raise InputError(f"{where}: {unknown('word in braces', word, known)}")
    return text


def _check_together(name: str, settings: Settings) -> None:
    for task in ("motion", "search"):
        design = settings[task]
        blocks = len(design["practice_trials"]) * any(design["practice_trials"])
        if blocks > min(len(design["practice_coherences"]), len(design["practice_criteria"])):
            raise InputError(
                f"{name}, [{task}]: give practice_coherences and practice_criteria a value for "
                f"each of the {blocks} in practice_trials."
            )
    if not settings["motion"]["coherences"]:
        raise InputError(f"{name}, [motion] coherences is empty. Give at least one.")
    if settings["search"]["diameter"] > 1.3 * settings["search"]["eccentricity"]:
        raise InputError(
            f"{name}, [search]: the patches would reach the cross. Make eccentricity larger, or "
            "diameter smaller."
        )
    gaze = settings["devices"]["gaze"]
    if gaze != "mouse" and not re.fullmatch(r"eyetracker(\.\w+)+", gaze):
        raise InputError(
            f'{name}, [devices] gaze is "mouse" or the name of an ioHub tracker, such as '
            f'"eyetracker.hw.tobii.EyeTracker", not {gaze!r}.'
        )
