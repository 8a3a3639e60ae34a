"""Tables as CSV files that are safe in a spreadsheet and come back exactly.

Text is always quoted, so an empty text differs from a missing value. Text that a spreadsheet
would run as a formula gets a leading apostrophe, and so does text that already looks like that,
which makes the step reversible.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ideomotor.sections import storable
from ideomotor_lab.atomic import replacing

FORMULA = r"^'*[ \n]*[=+\-@\t\r]"
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
ESCAPED = r"^'('*[ \n]*[=+\-@\t\r])"


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `frame` as a UTF-8 CSV or TSV file, whole or not at all, replacing any at `path`."""
    frame = storable(frame)
    names = _escape(pa.array(list(frame.columns), pa.string())).to_pylist()
    table = pa.table([_to_arrow(column) for _, column in frame.items()], names=names)
    delimiter = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    with replacing(Path(path)) as scratch, scratch.open("wb") as file:
        csv.write_csv(table, file, csv.WriteOptions(batch_size=16384, delimiter=delimiter))


def schema(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """What `read_table` needs to give each column its type again."""
    columns = []
    for name, dtype in frame.dtypes.items():
        entry: dict[str, Any] = {"name": name, "type": str(dtype)}
        if isinstance(dtype, pd.CategoricalDtype):
            levels = _levels(dtype)
            entry.update(type=str(levels.dtype), levels=levels.tolist(), ordered=dtype.ordered)
        columns.append(entry)
    return columns


def read_table(path: Path, columns: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """The frame that `write_table` wrote, given its `schema`."""
    if not columns:
        return pd.DataFrame()
    names = _escape(pa.array([column["name"] for column in columns])).to_pylist()
    types = [_arrow_type(column["type"]) for column in columns]
    with path.open("rb") as file:
        table = csv.read_csv(
            file,
            parse_options=csv.ParseOptions(
                newlines_in_values=True, ignore_empty_lines=len(columns) > 1
            ),
            convert_options=csv.ConvertOptions(
                column_types=dict(zip(names, types, strict=True)),
                include_columns=names,
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    return pd.DataFrame(
        {
            c["name"]: _from_arrow(values, c)
            for c, values in zip(columns, table.columns, strict=True)
        }
    )


def _is_number(dtype: object) -> bool:
    return pd.api.types.pandas_dtype(dtype).kind in "biuf"


def _arrow_type(dtype: str) -> pa.DataType:
    return pa.array(pd.Series([], dtype=dtype)).type if _is_number(dtype) else pa.string()


def _levels(dtype: pd.CategoricalDtype) -> pd.Index:
    return (
        dtype.categories if _is_number(dtype.categories.dtype) else dtype.categories.astype("str")
    )


def _to_arrow(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return _to_arrow(pd.Series(_levels(column.dtype))).take(pa.array(codes, mask=codes < 0))
    if _is_number(column.dtype):
        return pa.array(column, from_pandas=True)
    return _escape(pa.array(column.astype("str")).cast(pa.string()))


def _from_arrow(values: pa.ChunkedArray, column: Mapping[str, Any]) -> pd.Series:
    if pa.types.is_string(values.type) and _any_match(values, ESCAPED):
        values = pc.replace_substring_regex(values, ESCAPED, r"\1")
    # Through Arrow's own dtype, so that large whole numbers beside missing ones stay exact.
    exact = pd.ArrowDtype if values.null_count and pa.types.is_integer(values.type) else None
    series = values.to_pandas(types_mapper=exact)
    if "levels" in column:
        levels = pd.Index(column["levels"], dtype=column["type"])
        return series.astype(pd.CategoricalDtype(levels, column["ordered"]))
    return series.astype(column["type"])


def _any_match(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(pc.unique(texts), pattern)).as_py())


def _escape(texts: pa.Array) -> pa.Array:
    if not _any_match(texts, FORMULA):
        return texts
    risky = pc.and_not(
        pc.match_substring_regex(texts, FORMULA), pc.match_substring_regex(texts, NUMBER)
    )
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
