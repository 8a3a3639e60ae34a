"""One file to one sheet of named columns. Text stays text: what it means depends on its role."""

import gzip
import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ideomotor.errors import InputError
from ideomotor.tables.delimited import HEAD, Loaded, from_rows, header_row, parse
from ideomotor.tables.limits import enforce

_STRUCTURED = "bytes in a spreadsheet or JSON file"


def suffix(path: Path) -> str:
    """The ending that says a file's format, under any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def unpack(path: Path, content: bytes) -> bytes:
    """The content, unzipped if it is gzip."""
    if content[:2] != b"\x1f\x8b":
        return content
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
            # Measured before it is held, so that a bomb costs no memory.
            lines = 0
            while chunk := stream.read(2**22):
                enforce("bytes in a file", stream.tell(), str(path))
                enforce("rows or samples", lines := lines + chunk.count(b"\n"), str(path))
            stream.seek(0)
            return stream.read()
    except OSError, EOFError, zlib.error:
        raise InputError(f"{path} is a damaged or unfinished gzip file. Copy it again.") from None


def decode(path: Path, content: bytes) -> str:
    """Bytes as text: UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    enforce("rows or samples", max(content.count(b"\n"), content.count(b"\r")), str(path))
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    # Valid UTF-8 is no accident, however much more like prose another reading may look.
    best = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    text = None if best is None else str(best)
    if text is None or "\0" in text[:4096]:
        raise InputError(f"{path} is not text in a known encoding. Save it as CSV, in UTF-8.")
    return text.lstrip("\ufeff")


def load(path: Path, content: bytes) -> Loaded:
    """An unpacked file's table."""
    if content[:4] == b"PAR1":
        return _guarded(path, "Parquet", _parquet, content)
    if content[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _guarded(path, "a spreadsheet", _spreadsheet, content)
    text = decode(path, content)
    if text.startswith("*** Header Start ***"):
        return _eprime(text)
    if suffix(path) in (".json", ".jsonl") or re.match(r'\s*\[\s*\{\s*"', text):
        return _guarded(path, "JSON", _json, text)
    return parse(path, text)


def _guarded(path: Path, kind: str, read: Callable[[Path, Any], Loaded], content: Any) -> Loaded:
    try:
        return read(path, content)
    except InputError:
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise InputError(f"{path} cannot be read as {kind} ({error}). Export it again.") from None


def from_frame(frame: pd.DataFrame, first_row: int = 1) -> Loaded:
    """A DataFrame's table. A named index counts as columns."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(level=named) if named else frame
    columns = [_arrow(frame.iloc[:, place]) for place in range(frame.shape[1])]
    table = pa.table(columns, names=[str(name) for name in frame.columns])
    return table, np.arange(len(frame)) + first_row


def _arrow(column: pd.Series) -> pa.Array:
    try:
        return _plain(pa.array(column, from_pandas=True))
    except pa.ArrowException, OverflowError, TypeError:
        texts = [
            json.dumps(each, default=str) if isinstance(each, dict) else each for each in column
        ]
        return pa.array(pd.Series(texts, dtype=object).astype("str"))


def _plain(column: Any) -> Any:
    """Any Arrow column as text or numbers; lists become bracketed text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return column.cast(pa.float64())
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return column.cast(pa.int64())
    if pa.types.is_duration(kind):
        return pc.divide(
            column.cast(pa.duration("ns")).cast(pa.int64()).cast("f8", safe=False), 1e9
        )
    if hasattr(kind, "value_type"):
        lists = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        lists = lists.cast(pa.list_(pa.string()))
        filled = pa.ListArray.from_arrays(lists.offsets, lists.values.fill_null("nan"))
        return pc.binary_join_element_wise("[", pc.binary_join(filled, ", "), "]", "")
    return column.cast(pa.large_string())


def _parquet(path: Path, content: bytes) -> Loaded:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(content))
    groups = [file.metadata.row_group(each) for each in range(file.num_row_groups)]
    values = [sum(g.column(each).num_values for g in groups) for each in range(len(file.schema))]
    enforce("rows or samples", max(values, default=0), str(path))
    enforce("cells", sum(values), str(path))
    enforce("bytes in a file", sum(group.total_byte_size for group in groups), str(path))
    return from_frame(file.read().to_pandas())


def _check_workbook(path: Path, archive: zipfile.ZipFile) -> None:
    enforce(_STRUCTURED, sum(part.file_size for part in archive.infolist()), str(path))
    for name in archive.namelist():
        # A sheet is held as a full rectangle, so one stray cell far out costs dearly.
        with archive.open(name) as part:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', part.read(4096))
        if corner:
            width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
            enforce("cells in a sheet", width * int(corner[2]), str(path))


def _spreadsheet(path: Path, content: bytes) -> Loaded:
    from python_calamine import CalamineWorkbook

    if content[:2] == b"PK":
        _check_workbook(path, zipfile.ZipFile(io.BytesIO(content)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
    }
    filled = {name: sheet for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1}
    if len(filled) > 1:
        raise InputError(
            f"{path} has tables on several sheets: {', '.join(filled)}. "
            "Save each one that holds data as a file of its own."
        )
    rows = [
        [
            str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
            for cell in row
        ]
        for sheet in filled.values()
        for row in sheet.to_python(skip_empty_area=False)
    ]
    return from_rows(path, rows, header_row(rows[:HEAD]))


def _json(path: Path, text: str) -> Loaded:
    """jsPsych's list of trials, alone or under one key, or several lists a line as JATOS saves."""
    enforce(_STRUCTURED, len(text), str(path))
    decoder, space, records = json.JSONDecoder(), re.compile(r"\s*"), []
    text, end = text.strip(), 0
    while end < len(text):
        value, end = decoder.raw_decode(text, end)
        end = space.match(text, end).end()  # type: ignore[union-attr]
        if isinstance(value, dict):
            inner = [key for key in ("trials", "data") if isinstance(value.get(key), list)]
            outer = {key: each for key, each in value.items() if key not in inner}
            value = [outer | each for each in value[inner[0]]] if inner else [value]
        records += value
    return _from_records(path, records)


def _from_records(path: Path | str, records: Sequence[dict[str, Any]]) -> Loaded:
    names = {name for record in records for name in record}
    enforce("columns", len(names), str(path))
    enforce("cells", len(names) * len(records), str(path))
    return from_frame(pd.DataFrame(records, dtype=object))


def _eprime(text: str) -> Loaded:
    """A row per innermost frame, with the values of the frames around it, logged after it."""
    header: dict[str, str] = {}
    rows: list[tuple[int, int, dict[str, str]]] = []
    waiting: dict[int, list[dict[str, str]]] = {}
    levels: list[str] = []
    begun: Counter[int] = Counter()
    level, frame, start = 0, header, 0
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        key, colon, value = line.partition(":")
        if line == "*** LogFrame Start ***":
            frame, start = {}, number
        elif line == "*** LogFrame End ***":
            inner = [
                row for deeper in sorted(waiting) if deeper > level for row in waiting.pop(deeper)
            ]
            if inner and 1 < level <= len(levels):
                begun[level] += 1
                frame.setdefault(levels[level - 1], str(begun[level]))
            for row in inner:
                row.update(frame | row)
            if not inner and level > 1:
                rows.append((start, level, frame))
            waiting.setdefault(level, []).extend(inner or [frame])
        elif key == "Level" and value.strip().isdigit():
            level = int(value)
        elif key == "LevelName":
            levels.append(value.strip())
        elif colon:
            frame[key] = value.strip()
    table, _ = _from_records("An E-Prime log", [header | row for _, _, row in rows])
    return table, np.array([start for start, _, _ in rows], dtype=int)
