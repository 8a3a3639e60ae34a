"""Delimited text: which delimiter, which row is the header, and the cells under it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ideomotor.errors import InputError
from ideomotor.tables.cells import without_thousands_points
from ideomotor.tables.limits import LIMITS, enforce

Loaded = tuple[pa.Table, np.ndarray]
"""A file's columns, each of text or numbers, and the number of each row."""

HEAD = 100
"""How many rows are looked at to find the header."""
_NUMERIC = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)


def header_row(rows: Sequence[Sequence[str]]) -> int:
    """Which row names the columns: the fullest before the data, so that titles are passed over."""
    filled = [list(filter(None, map(str.strip, row))) for row in rows]
    for row, cells in zip(rows, filled, strict=True):
        # pandas and R leave the headings over their row names empty.
        if cells and (unnamed := len(row) - len(cells)) <= 2 and not "".join(row[:unnamed]).strip():
            cells += [""] * unnamed
    widest = max(map(len, filled), default=0)
    wide = [place for place, row in enumerate(filled) if len(row) >= 0.6 * widest]
    wide = [place for place in wide if not "".join(filled[place]).startswith("# ")] or wide
    best = None
    for place in wide:
        if not any(map(_NUMERIC.fullmatch, filled[place])):
            best = place if best is None or len(filled[place]) > len(filled[best]) else best
        elif best is not None or len(filled[place]) == widest:
            break
    return best if best is not None else next(iter(wide), 0)


def _is_data(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is no header: it has the next rows' words, and numbers as they do."""
    first, *others = ([cell.strip() for cell in row] for row in rows if row)
    numeric = [bool(_NUMERIC.fullmatch(cell)) for cell in first]
    if not (others and any(numeric)) or first == [str(place) for place in range(len(first))]:
        return False
    below = [[row[place] for row in others if place < len(row)] for place in range(len(first))]
    cells = list(zip(first, numeric, below, strict=True))
    recurs = [cell in column for cell, number, column in cells if not number and any(column)]
    alike = all(any(map(_NUMERIC.fullmatch, column)) for _, number, column in cells if number)
    return alike and (any(recurs) or not recurs)


def _records(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(LIMITS["bytes in a file"])
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def dialect(text: str) -> tuple[str, list[list[str]], int]:
    """The delimiter that best makes a table of the first rows; those rows; and the header's."""
    head, best = text[: 2**18], []
    for preference, delimiter in enumerate(" |,;\t"):
        if delimiter == "," or delimiter in head:
            rows = list(islice(_records(head, delimiter), HEAD))
            start = header_row(rows)
            widths = Counter(len(row) for row in rows[start:] if row)
            width = len(rows[start]) if rows else 0
            named = width > 1 and not any(map(_NUMERIC.fullmatch, rows[start]))
            even = sum(widths[width + step] for step in (-1, 0, 1) if width + step > 1)
            fits = width > 1 and even > 0.5 * widths.total()
            score = (fits and delimiter != " ", fits, named, width, preference)
            best.append((score, delimiter, rows, start))
    return max(best)[1:]


def parse(path: Path, text: str) -> Loaded:
    """CSV in any dialect. Without a header, the columns are `column_1`, `column_2` and so on."""
    delimiter, head, start = dialect(text)
    if not head:
        return pa.table({}), np.arange(0)
    enforce("columns", len(head[start]), str(path))
    if start == 0 and head[0] and _is_data(head):
        names = [f"column_{place + 1}" for place in range(max(map(len, head)))]
        table, rows = parse(path, delimiter.join(names) + "\n" + text)
        return table, rows - 1
    enforce("cells", text.count(delimiter), str(path))
    table = _regular(text, delimiter, head, start)
    if table is None:
        reader = _records(text, delimiter, strict=True)
        records: list[list[str]] = []
        try:
            records.extend(reader)
        except csv.Error:
            raise InputError(
                f"{path}, row {len(records) + 1}: a quotation mark is not closed, or stands inside "
                "a quoted cell. Close it, or double it."
            ) from None
        table, _ = from_rows(path, records, start)
    if delimiter == ";":
        pattern = r"^\s*([-+]?\d+),(\d+([eE][-+]?\d+)?)\s*$"
        plain = map(without_thousands_points, table.columns)
        points = [pc.replace_substring_regex(column, pattern, r"\1.\2") for column in plain]
        table = pa.table(points, names=table.column_names)
    return table, np.arange(len(table)) + start + 2


def _regular(text: str, delimiter: str, head: list[list[str]], start: int) -> pa.Table | None:
    """The table, read quickly, if every row has the header's width and quotes are in order."""
    from pyarrow import csv as arrow_csv

    quotes = text.count('"')
    if delimiter == " " or quotes % 2 or (quotes and f'{delimiter} "' in text[: 2**16]):
        return None
    if any("\n" in cell or "\r" in cell for row in head[: start + 1] for cell in row):
        return None
    places = [str(place) for place in range(len(head[start]))]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(text.encode()),
            arrow_csv.ReadOptions(
                skip_rows=start + 1,
                column_names=places,
                block_size=min(2**24, 4 * len(text) + 1),
                use_threads=False,
            ),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=quotes > 0, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return table.rename_columns(head[start])


def from_rows(path: Path, rows: list[list[str]], start: int) -> Loaded:
    """Rows of any length under the header in row `start`."""
    names, body = rows[start] if rows else [], rows[start + 1 :]
    enforce("cells", len(names) * len(body), str(path))
    if body and all(len(row) == len(names) + 1 and row[-1].strip() for row in body if row):
        # R writes row names with no heading; anything else one cell too long is an error.
        firsts = [row[0] for row in body if row]
        if len(set(firsts)) == len(firsts) > 1 and all(map(str.isdigit, firsts)):
            names = ["", *names]
    for number, row in enumerate(body, start=start + 2):
        if len(row) > len(names) and "".join(row[len(names) :]).strip():
            raise InputError(
                f"{path}, row {number}: {len(row)} cells under {len(names)} headings. Put quotes "
                "round any cell that holds the delimiter, or mend the header."
            )
    columns = [
        pa.array([row[place] if place < len(row) else "" for row in body], pa.large_string())
        for place in range(len(names))
    ]
    return pa.table(columns, names=names), np.arange(len(body)) + start + 2
