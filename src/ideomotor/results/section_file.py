"""The report's sections and figures as compressed JSON. Reading it makes records, and runs nothing.

Each record is an object with its class's name under "record", beside its fields.
"""

import dataclasses
import gzip
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.report.marks import Chart, Drawing, Legend, Mark, Ruler, Ticks
from ideomotor.results.record import plain
from ideomotor.sections import Items, Listing, Panels, Plot, Section, storable

_RECORDS = (Section, Plot, Panels, Listing, Items, Drawing, Chart, Mark, Legend, Ruler, Ticks)


def encode(sections: Sequence[Section]) -> bytes:
    """The file's contents. Each plot's `draw` must be a `Drawing`."""
    text = json.dumps(sections, default=_to_json, separators=(",", ":"))
    return gzip.compress(text.encode(), compresslevel=6)


def decode(contents: bytes) -> list[Section]:
    """The sections that were encoded."""
    return json.loads(gzip.decompress(contents), object_hook=_from_json)


def _to_json(value: object) -> object:
    if isinstance(value, np.ndarray):
        return {"record": "Array", "values": np.ma.masked_invalid(value).tolist()}
    if isinstance(value, pd.DataFrame):
        columns = [(name, *_column(column)) for name, column in storable(value).items()]
        return {"record": "Table", "columns": columns}
    if isinstance(value, Panels):
        # As pairs, since a label may be any word, "record" included.
        value = dataclasses.replace(value, key=plain(list(value.key.items())))
    if isinstance(value, _RECORDS):
        kind = next(record for record in _RECORDS if isinstance(value, record))
        return {"record": kind.__name__} | {
            f.name: getattr(value, f.name) for f in dataclasses.fields(kind)
        }
    return plain(value)


def _column(column: pd.Series) -> tuple[str, list[object]]:
    """The type and values of a column of numbers. Any other is kept as the text that it shows."""
    numeric = column.dtype.kind in "biuf"
    values = [None if pd.isna(cell) else cell if numeric else str(cell) for cell in column]
    return str(column.dtype) if numeric else "str", plain(values)


def _from_json(stored: dict[str, Any]) -> object:
    match stored.pop("record", None):
        case None:
            return _tuples(stored)
        case "Array":
            return np.array(stored["values"], float)
        case "Table":
            return pd.DataFrame({n: pd.Series(v, dtype=t) for n, t, v in stored["columns"]})
        case "Panels":
            return Panels(stored["plots"], stored["caption"], dict(stored["key"]))
        case name:
            return {record.__name__: record for record in _RECORDS}[name](**_tuples(stored))


def _tuples(value: Any) -> Any:
    """JSON has only lists, where Matplotlib often asks for a tuple."""
    if isinstance(value, Mapping):
        return {name: _tuples(item) for name, item in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
