"""The files in which MATLAB, R and SPSS keep data. One may hold several tables."""

import io
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sized
from pathlib import Path

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.tables import matching
from ideomotor.tables.formats.delimited import Loaded
from ideomotor.tables.formats.typed import choose, from_frame
from ideomotor.tables.limits import STRUCTURED, enforce
from ideomotor.tables.schema import COMMON_ROLES

PROGRAMS = {".mat": "MATLAB", ".rds": "R", ".rdata": "R", ".rda": "R"}
PROGRAMS |= {".sav": "SPSS", ".zsav": "SPSS"}

type Tables = Iterator[tuple[str, pd.DataFrame]]


def read(path: Path, content: bytes, suffix: str, wanted: str | None) -> Loaded:
    """The table that is `wanted`, or the only one."""
    enforce(STRUCTURED, len(content), str(path))
    with warnings.catch_warnings(action="ignore"):  # About objects that are no tables.
        match PROGRAMS[suffix]:
            case "MATLAB":
                tables = _matlab(path)
            case "R":
                tables = _r(path, content, suffix)
            case _:
                tables = {"data": _spss(path, content)}
    return from_frame(choose(path, tables, wanted))


def _spss(path: Path, content: bytes) -> pd.DataFrame:
    """The stored codes, not their labels. What SPSS declares missing is missing."""
    try:
        from pyreadstat import read_sav
    except ImportError:
        raise InputError(
            f'Reading {path} needs the extra "spss", as in pip install ".[spss]".'
        ) from None
    return read_sav(io.BytesIO(content))[0]


def _r(path: Path, content: bytes, suffix: str) -> dict[str, pd.DataFrame]:
    from rdata import read_rda, read_rds

    def frames(name: str, value: object) -> Tables:
        if isinstance(value, pd.DataFrame):
            yield name or "data", value
        elif isinstance(value, Mapping):
            for key, inner in value.items():
                yield from frames(f"{name}.{key}".lstrip("."), inner)

    tables = dict(frames("", (read_rds if suffix == ".rds" else read_rda)(io.BytesIO(content))))
    if not tables:
        raise InputError(f"{path} holds no data frame. Save one, after as.data.frame().")
    return tables


def _matlab(path: Path) -> dict[str, pd.DataFrame]:
    from pymatreader import read_mat

    variables = {name: value for name, value in read_mat(path).items() if name[:2] != "__"}
    if not (tables := dict(_structures(path, "", variables, {}))):
        raise InputError(
            f"{path} holds no structure, matrix or vectors of one length. If it holds a MATLAB "
            "table, save table2struct() of it, with text as char, or use writetable()."
        )
    return tables


def _structures(
    path: Path, name: str, fields: Mapping[str, object], outer: Mapping[str, object]
) -> Tables:
    """Fields of one length as a table, with the single values around them; and any tables within.

    A matrix beside such fields has a time series in each row. Any other is a table of its own.
    """
    if any(key.startswith("_") for key in fields):  # An object that only MATLAB can open.
        return
    arrays = {
        key: value
        for key, value in fields.items()
        if isinstance(value, list) or (isinstance(value, np.ndarray) and value.size > 1)
    }
    single = {**outer} | {
        key: _cell(value)
        for key, value in fields.items()
        if key not in arrays and not isinstance(value, Mapping)
    }
    vectors = [value for value in arrays.values() if getattr(value, "ndim", 1) == 1]
    lengths = Counter(map(len, vectors))
    length = max(lengths, key=lambda n: (lengths[n] > 1, lengths[n] * n), default=0)
    columns = {key: value for key, value in arrays.items() if len(value) == length}
    if len(columns) > 1:
        _refuse_uneven(path, arrays, length)
        # A row of char, such as 'llrl', has a letter for each trial.
        columns |= {
            key: list(value)
            for key, value in fields.items()
            if isinstance(value, str) and len(value) == length > 3 * len(set(value))
        }
        cells = {
            key: [*map(_cell, value)] if isinstance(value, list) or value.ndim > 1 else value
            for key, value in columns.items()
        }
        yield name or "variables", pd.DataFrame(single | cells)
    for key, value in fields.items():
        inner = f"{name}.{key}".lstrip(".")
        if isinstance(value, Mapping):
            yield from _structures(path, inner, value, single)
        elif getattr(value, "ndim", 0) == 2 and not (len(columns) > 1 and key in columns):
            matrix = pd.DataFrame(value).rename(columns=lambda place: f"column_{place + 1}")
            yield inner, matrix.assign(**single)


def _refuse_uneven(path: Path, arrays: Mapping[str, Sized], length: int) -> None:
    """Without a field that says whose each row is, people or blocks would be pooled."""
    for role in COMMON_ROLES:
        for key in matching.candidates(role, tuple(arrays))[1]:
            size = len(arrays[key])
            if size != length and max(length / 2, 10) < size < 2 * length:
                raise InputError(
                    f"{path}: the field {key!r} has {size:,} values, and the others {length:,}. "
                    "Save them with one value for each trial."
                )


def _cell(value: object) -> object:
    """A value as a cell: MATLAB's [] is missing, and anything longer than one is a flat list."""
    if not isinstance(value, np.ndarray):
        return value
    return None if value.size == 0 else value.item() if value.size == 1 else value.ravel()
