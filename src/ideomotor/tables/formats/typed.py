"""DataFrames, records, Parquet and Arrow, whose columns have types, as text and numbers."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ideomotor.errors import InputError
from ideomotor.tables.cells import listed
from ideomotor.tables.formats.delimited import Loaded
from ideomotor.tables.limits import enforce


def choose[T](path: Path, tables: Mapping[str, T], wanted: str | None) -> T:
    """The `wanted` one of a file's tables, or its only one."""
    if wanted is not None and wanted in tables:
        return tables[wanted]
    if wanted is None and len(tables) == 1:
        return next(iter(tables.values()))
    problem = "several tables:" if wanted is None else f"no table {wanted!r}, only"
    raise InputError(
        f"{path} has {problem} {listed(tables, 30)}. Choose by writing its name after the file's "
        f'or the folder\'s, as in "{path}::{next(iter(tables))}".'
    )


def from_records(path: Path, records: Sequence[Mapping[str, object]]) -> Loaded:
    """A row per record."""
    names = {name for record in records for name in record}
    enforce("columns", len(names), str(path))
    enforce("cells", len(names) * len(records), str(path))
    return from_frame(pd.DataFrame(records, dtype=object))


def from_frame(frame: pd.DataFrame) -> Loaded:
    """A DataFrame's table. An index counts as columns, unless it only numbers the rows.

    An outermost level without a name, as `pd.concat` makes from a dict, is called `level_0`.
    """
    index = frame.index
    if index.names[0] is None and (index.nlevels > 1 or index.inferred_type == "string"):
        frame = frame.rename_axis(["level_0", *index.names[1:]])
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(level=named) if named else frame
    columns = [_arrow(frame.iloc[:, place]) for place in range(frame.shape[1])]
    table = pa.table(columns, names=[str(name) for name in frame.columns])
    return table, np.arange(len(frame)) + 1


def _arrow(column: pd.Series) -> pa.Array:
    try:
        return _plain(pa.array(column, from_pandas=True))
    except pa.ArrowException, OverflowError, TypeError:
        texts = [
            json.dumps(cell, default=str) if isinstance(cell, dict) else cell for cell in column
        ]
        return pa.array(pd.Series(texts, dtype=object).astype("str"))


def _plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Any Arrow column as text or numbers; lists become bracketed text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return column.cast(pa.float64())
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return column.cast(pa.int64())
    if pa.types.is_duration(kind):
        nanoseconds = column.cast(pa.duration("ns")).cast(pa.int64())
        return pc.divide(nanoseconds.cast("f8", safe=False), 1e9)
    if hasattr(kind, "value_type"):
        lists = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        lists = lists.cast(pa.list_(pa.string()))
        filled = pa.ListArray.from_arrays(lists.offsets, lists.values.fill_null("nan"))
        return pc.binary_join_element_wise("[", pc.binary_join(filled, ", "), "]", "")
    return column.cast(pa.large_string())


def read_parquet(path: Path, content: bytes) -> Loaded:
    """A Parquet file, whose size is checked from its metadata first."""
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(content))
    groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    values = [sum(group.column(n).num_values for group in groups) for n in range(len(file.schema))]
    enforce("rows or samples", max(values, default=0), str(path))
    enforce("cells", sum(values), str(path))
    enforce("bytes in a file", sum(group.total_byte_size for group in groups), str(path))
    return from_frame(file.read().to_pandas())


def read_arrow(content: bytes) -> Loaded:
    """An Arrow, or Feather, file."""
    return from_frame(pa.ipc.open_file(content).read_pandas())
