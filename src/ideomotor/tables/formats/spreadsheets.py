"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from pathlib import Path

from ideomotor.tables.formats.delimited import HEAD, Loaded, from_rows, header_row
from ideomotor.tables.formats.typed import choose
from ideomotor.tables.limits import STRUCTURED, enforce


def _check_workbook(path: Path, archive: zipfile.ZipFile) -> None:
    enforce(STRUCTURED, sum(part.file_size for part in archive.infolist()), str(path))
    for name in archive.namelist():
        # A sheet is held as a full rectangle, so one stray cell far out costs dearly.
        with archive.open(name) as part:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', part.read(4096))
        if corner:
            width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
            enforce("cells in a sheet", width * int(corner[2]), str(path))


def read(path: Path, content: bytes, wanted: str | None) -> Loaded:
    """The sheet that is `wanted`, or the only one that holds a table."""
    from python_calamine import CalamineWorkbook

    if content[:2] == b"PK":
        _check_workbook(path, zipfile.ZipFile(io.BytesIO(content)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
    }
    filled = {name: sheet for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1}
    if not filled:
        return from_rows(path, [], 0)
    rows = [
        [
            str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
            for cell in row
        ]
        for row in choose(path, filled, wanted).to_python(skip_empty_area=False)
    ]
    return from_rows(path, rows, header_row(rows[:HEAD]))
