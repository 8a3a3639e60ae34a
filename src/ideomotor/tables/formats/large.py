"""Large studies, read a piece at a time so that their text is never held whole."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ideomotor.errors import InputError
from ideomotor.tables import cells, formats
from ideomotor.tables.formats import delimited
from ideomotor.tables.limits import enforce

PIECE = 2**22
"""Bytes. A study is large if it has several times as many."""
_MANY = 1000
"""A column with more distinct decimals than this holds measurements, not labels."""


class _Column:
    """A column that grows. Its numbers share one buffer, since many would leave memory in holes."""

    def __init__(self) -> None:
        self._numbers, self._whole = bytearray(), True
        self._rest: list[pa.ChunkedArray] = []

    def extend(self, part: pa.ChunkedArray) -> None:
        if self._rest or pa.types.is_large_string(part.type):
            self._rest.append(part)
        else:
            self._whole &= part.type == pa.int64()
            self._numbers += part.cast(pa.float64()).to_numpy().tobytes()

    def finished(self) -> pa.ChunkedArray:
        numbers = np.frombuffer(self._numbers)
        lacking = np.isnan(numbers)
        if self._whole:
            np.copyto(numbers.view(np.int64), np.nan_to_num(numbers), casting="unsafe")
            numbers = numbers.view(np.int64)
        first = pa.array(numbers, mask=lacking if lacking.any() else None)
        return joined([pa.chunked_array([first]), *self._rest])


def read(path: Path) -> delimited.Loaded | None:
    """A delimited file's `compact` table; None for any file that has to be read whole."""
    columns: list[_Column] = []
    names: list[str] = []
    header, size, first, last = "", 0, 0, 0
    try:
        for piece in _pieces(path):
            enforce("bytes in a file", size := size + len(piece), str(path))
            if not header and not formats.is_delimited(path, piece):
                return None
            text = formats.decode(path, piece)
            table, rows = delimited.parse(path, header + text)
            if not len(table) or (header and table.column_names != names):
                return None
            if not header:
                names, line = table.column_names, io.StringIO()
                csv.writer(line, delimiter=delimited.dialect(text)[0]).writerow(names)
                header, columns = line.getvalue(), [_Column() for _ in names]
                first = last = int(rows[0])
            for column, part in zip(columns, compact(table).columns, strict=True):
                column.extend(part)
            enforce("rows or samples", last := last + len(table), str(path))
    except InputError, OSError:  # Only the whole file gives the right row for the message.
        return None
    if not columns:
        return None
    return pa.table([column.finished() for column in columns], names), np.arange(first, last)


def _pieces(path: Path) -> Iterator[bytes]:
    """The file's bytes, unzipped, cut at line ends that are not inside quotes."""
    with pa.input_stream(path) as stream:
        rest = b""
        while chunk := stream.read(PIECE):
            rest += chunk
            end = rest.rfind(b"\n") + 1
            if end and rest.count(b'"', 0, end) % 2 == 0:
                yield rest[:end]
                rest = rest[end:]
            elif len(rest) > 16 * PIECE:
                raise InputError(f"{path} has no rows to cut between.")
        if rest:
            yield rest


def compact(table: pa.Table) -> pa.Table:
    """With numbers in place of text, in the columns where that loses nothing."""
    return pa.table(list(map(_as_numbers, table.columns)), names=table.column_names)


def _as_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_large_string(column.type):
        return column
    filled = pc.if_else(pc.is_in(column, pa.array(sorted(cells.MISSING))), None, column)
    some = pc.unique(filled[: 20 * _MANY]).drop_null()
    try:
        some.cast(pa.float64())  # Fails sooner.
        numbers = filled.cast(pa.float64())
    except pa.ArrowInvalid:
        return column
    is_whole = pc.all(pc.equal(pc.floor(numbers), numbers)).as_py()
    if len(some) > _MANY and not is_whole:
        return numbers
    if is_whole and pc.max(pc.abs(numbers)).as_py() < 1e15:
        numbers = numbers.cast(pa.int64())
    # Ids such as 007 and 1.10 stay as they were typed.
    typed = pc.replace_substring_regex(pc.unique(filled).drop_null(), r"\.0$", "")
    same = len(typed) and typed == pc.unique(numbers).drop_null().cast(typed.type)
    return numbers if same else column


def release(rows: int) -> None:
    """Return the memory that Arrow has finished with, which it would keep, if `rows` are many."""
    if rows > 200_000:
        pa.default_memory_pool().release_unused()


def joined(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Columns end to end: numbers if they all are, and otherwise text."""
    kinds = {part.type for part in parts if part.type != pa.null()}
    kind = pa.large_string()
    if kinds <= {pa.int64(), pa.float64()}:
        kind = pa.int64() if kinds == {pa.int64()} else pa.float64()
    chunks = [chunk for part in parts for chunk in part.cast(kind, safe=False).chunks]
    return pa.chunked_array(chunks, kind)
