"""Files, folders and DataFrames to sheets, and sheets to one frame."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ideomotor.errors import InputError
from ideomotor.sections import count
from ideomotor.tables import cells, formats
from ideomotor.tables.cells import listed
from ideomotor.tables.formats import SUFFIXES, bids, large, psychopy, workspaces
from ideomotor.tables.formats.typed import from_frame
from ideomotor.tables.limits import LIMITS, enforce
from ideomotor.tables.schema import ArrowTable, Data

Formats = Mapping[str, Callable[[Path], pd.DataFrame | None]]
"""A paradigm's own loaders, by the ending of a file's name. Each also gets that ending's `.gz`.

One that returns None leaves the file to the usual readers.
"""

Reshape = Callable[[pd.DataFrame], pd.DataFrame]
"""What a paradigm does to each file's raw columns, mostly text, before roles are found."""

_DOUBTFUL = {".txt", ".dat", ".json"}
_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|copying|changes|changelog|citation)\b.*", re.IGNORECASE
)
_NOT_DATA = {"derivatives", "sourcedata", "stimuli", "code"}


@dataclass
class Sheet:
    """One file or DataFrame.

    `name` is for messages, and `person` is its id if it is one person's. A sheet that was met
    `in_folder` may be passed over; one that the user named may not.
    """

    name: str
    person: str
    table: pa.Table
    rows: np.ndarray
    in_folder: bool = False
    digest: str = ""
    roles: frozenset[str] = frozenset()
    """The roles that its sidecar says it has."""


@dataclass
class Sheets:
    """Every sheet of a study, and what to say about the files."""

    sheets: list[Sheet]
    skipped: list[str] = field(default_factory=list)

    def names(self, positions: np.ndarray) -> pd.Categorical:
        """The names of the sheets with these positions."""
        return pd.Categorical.from_codes(positions, [sheet.name for sheet in self.sheets])

    def skip(self, unwanted: Iterable[bool]) -> None:
        """Pass over the sheets that are marked."""
        marked = list(zip(self.sheets, unwanted, strict=True))
        self.skipped += [sheet.name for sheet, mark in marked if mark]
        self.sheets = [sheet for sheet, mark in marked if not mark]

    @property
    def inputs(self) -> dict[str, str]:
        """Each file's SHA-256."""
        return {sheet.name: sheet.digest for sheet in self.sheets if sheet.digest}

    @property
    def notes(self) -> list[str]:
        """What was passed over."""
        if not self.skipped:
            return []
        files = count(len(self.skipped), "file")
        return [f"Passed over {files} without such data: {listed(self.skipped)}."]


def _natural_order(name: str) -> list[tuple[int, str]]:
    return [(int(digits or 0), text) for digits, text in re.findall(r"(\d{1,30})|(\D+)", name)]


def _ending(path: Path, endings: Iterable[str]) -> str | None:
    name = path.name.lower().removesuffix(".gz")
    return next((ending for ending in endings if name.endswith(ending.removesuffix(".gz"))), None)


def walk(folder: Path, endings: Iterable[str]) -> Iterator[Path]:
    """A folder's tables, and its files with these `endings`, in natural order."""
    for place, folders, files in os.walk(folder):
        if "run.json" in files and Path(place) != folder:  # Our own results.
            folders.clear()
            continue
        passed_over = _NOT_DATA if bids.DESCRIPTION in files else ()
        visible = [name for name in folders if not name.startswith((".", "__"))]
        folders[:] = sorted((n for n in visible if n not in passed_over), key=_natural_order)
        for name in sorted(files, key=_natural_order):
            path = Path(place, name)
            wanted = _ending(path, endings) or formats.suffix(path) in SUFFIXES
            clutter = name.startswith((".", "~$")) or _PAPERWORK.fullmatch(name)
            if wanted and not clutter and not bids.is_metadata(path) and path.is_file():
                yield path


def file_people(paths: Sequence[Path]) -> list[str]:
    """Each file's name without its ending; with its folders, where names alone would collide."""
    stems = [Path(re.sub(r"(?i)\.gz$", "", str(path.absolute()))).with_suffix("") for path in paths]
    if len({stem.name for stem in stems}) == len(stems):
        return [stem.name for stem in stems]
    root = os.path.commonpath([stem.parent for stem in stems])
    if len({stem.name for stem in stems}) == 1 and len(set(stems)) == len(stems):
        stems = [stem.parent for stem in stems]
    return [stem.relative_to(root).as_posix() for stem in stems]


def _tidy(name: str, table: pa.Table) -> pa.Table:
    """Headings stripped and distinct, without the empty column that a trailing comma makes."""
    columns: dict[str, pa.ChunkedArray] = {}
    enforce("columns", table.num_columns, name)
    for place, (heading, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        heading = heading.strip()
        if not heading and not pc.any(pc.not_equal(column.cast(pa.large_string()), "")).as_py():
            continue
        heading = heading or f"column_{place + 1}"
        if heading in columns and not columns[heading].equals(column):
            heading = f"{heading} (column {place + 1})"
        columns[heading] = column
    return pa.table(columns)


def named_sources(data: Data) -> list[Path | pd.DataFrame]:
    """The DataFrames, files and folders that the user named, all of which must exist."""
    return [source for source, _ in _with_tables(data)]


def _with_tables(data: Data) -> Iterator[tuple[Path | pd.DataFrame, str | None]]:
    """Each source, with the name of its table if it is written as `FILE::TABLE`."""
    given = [data] if isinstance(data, str | os.PathLike | pd.DataFrame | ArrowTable) else data
    if not isinstance(given, Sequence) or not len(given):
        raise InputError("Give data to read: files, folders or DataFrames.")
    for source in given:
        if isinstance(source, str | os.PathLike):
            whole = Path(source).expanduser()
            name, _, table = (whole, "", "") if whole.exists() else str(whole).partition("::")
            if not ((path := Path(name)).is_file() or path.is_dir()):
                raise InputError(f"There is no file or folder {str(path)!r}.")
            yield path, table or None
        elif isinstance(source, pd.DataFrame):
            yield source, None
        elif isinstance(source, ArrowTable) and not isinstance(source, pd.Series):
            yield pa.table(source).to_pandas(), None
        else:
            raise InputError(f"Data are files, folders or DataFrames, not {type(source).__name__}.")


class _File(NamedTuple):
    path: Path
    table: str | None
    in_folder: bool


def gather(data: Data, loaders: Formats | None = None, reshape: Reshape | None = None) -> Sheets:
    """Load every file and DataFrame."""
    loaders, sources, study = loaders or {}, list(_with_tables(data)), Sheets([])
    files: dict[tuple[Path, str | None], _File] = {}
    for number, (source, table) in enumerate(sources, start=1):
        if isinstance(source, pd.DataFrame):
            name = "the DataFrame" if len(sources) == 1 else f"DataFrame {number}"
            study.sheets.append(Sheet(name, str(number), *from_frame(source)))
            continue
        in_folder = source.is_dir()
        for path in _files_in(source, loaders, study.skipped) if in_folder else [source]:
            files.setdefault((path.resolve(), table), _File(path, table, in_folder))
            enforce("files", len(files), str(source))
    _load_all(list(files.values()), loaders, study)
    for sheet in study.sheets:
        sheet.table, sheet.rows = formats.tidy_export(_tidy(sheet.name, sheet.table), sheet.rows)
        if reshape and len(sheet.table):
            frame = reshape(sheet.table.to_pandas())
            sheet.table, rows = from_frame(frame)
            sheet.rows = sheet.rows if len(rows) == len(sheet.rows) else rows
    large.release(sum(len(sheet.rows) for sheet in study.sheets))
    study.skip([not len(sheet.table) for sheet in study.sheets])
    if not study.sheets:
        raise InputError(f"No rows of data under a header in {listed(study.skipped)}.")
    return study


def _files_in(folder: Path, loaders: Formats, skipped: list[str]) -> list[Path]:
    """A folder's data files. Saved workspaces are copies or analyses, unless they are most."""
    files = list(islice(walk(folder, loaders), LIMITS["files"] + 1))
    if not files:
        endings = ", ".join(sorted({*SUFFIXES, *filter(lambda e: e[0] == ".", loaders)}))
        raise InputError(f"{folder} holds no data files. These endings are read: {endings}.")
    saved = {path for path in files if formats.suffix(path) in workspaces.PROGRAMS}
    if 2 * len(saved) > len(files) or any(_ending(path, loaders) for path in saved):
        return files
    skipped += sorted(map(str, saved))
    return [path for path in files if path not in saved]


def _load_all(files: Sequence[_File], loaders: Formats, study: Sheets) -> None:
    """Add a sheet to `study` for each file."""
    paths, total = [file.path for file in files], 0
    for path in paths:
        enforce("bytes in a file", size := path.stat().st_size, str(path))
        enforce("bytes in all", total := total + size, str(path))
    # An unreadable file is likely a note if it is a .txt, say, among data of another format.
    prose = _DOUBTFUL.difference(dict(Counter(map(formats.suffix, paths)).most_common(1)))
    tables_in = Counter(paths)
    people = dict(zip(tables_in, file_people(list(tables_in)), strict=True))
    is_large = total > 8 * large.PIECE
    for path, wanted, in_folder in files:
        in_pieces = is_large and not (_ending(path, loaders) or bids.is_table(path))
        loaded = large.read(path) if in_pieces else None
        if loaded is None:
            content = formats.unpack(path, path.read_bytes())
            enforce("bytes in all", total := total + len(content) - path.stat().st_size, str(path))
            try:
                loaded = _load(path, content, wanted, loaders)
            except InputError:
                if not (in_folder and formats.suffix(path) in prose):
                    raise
                study.skipped.append(str(path))
                continue
            table, rows = large.compact(loaded[0]) if is_large else loaded[0], loaded[1]
        else:
            table, rows = loaded
            enforce("bytes in all", total := total + table.nbytes - path.stat().st_size, str(path))
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        name, person = str(path), people[path]
        if tables_in[path] > 1:
            name, person = f"{name}::{wanted}", f"{person}::{wanted}"
        roles = bids.declared_roles(path)
        study.sheets.append(Sheet(name, person, table, rows, in_folder, digest, roles))


def _load(path: Path, content: bytes, wanted: str | None, loaders: Formats) -> formats.Loaded:
    if (ending := _ending(path, loaders)) and (frame := loaders[ending](path)) is not None:
        return from_frame(frame)
    if bids.is_table(path):
        return bids.load(path, content)
    return formats.load(path, content, wanted)


def stack(sheets: Sequence[Sheet]) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """All rows in one frame, with each row's sheet and its number there.

    Headings that differ between files only in case become one, in the sheets too. Cells are
    stripped and empty ones are missing. Empty rows and repeated headers are gone. The sheets keep
    only their headings, so that no column is held twice.
    """
    spellings: dict[str, str] = {}
    waiting: list[dict[str, pa.ChunkedArray]] = []
    for sheet in sheets:
        names = sheet.table.column_names
        if len({name.casefold() for name in names}) == len(names):
            names = [spellings.setdefault(name.casefold(), name) for name in names]
        waiting.append(dict(zip(names, sheet.table.columns, strict=True)))
        sheet.table = sheet.table.rename_columns(names).schema.empty_table()
    names = list(dict.fromkeys(name for columns in waiting for name in columns))
    lengths = [len(sheet.rows) for sheet in sheets]
    enforce("rows or samples", sum(lengths), "The data")
    enforce("columns", len(names), "The data")
    enforce("cells", sum(lengths) * len(names), "The data")
    columns, integers = {}, []
    empty, header = np.ones(sum(lengths), dtype=bool), np.ones(sum(lengths), dtype=bool)
    for name in names:
        column = large.joined(
            [
                held.pop(name) if name in held else pa.chunked_array([pa.nulls(length)])
                for held, length in zip(waiting, lengths, strict=True)
            ]
        )
        if is_text := pa.types.is_large_string(column.type):
            column = psychopy.without_types(column.combine_chunks())
            column = pc.utf8_trim(column, " \t\r\n\u00a0\ufeff\u200b")
            blank = pc.equal(column, "")
            column = pc.if_else(blank, None, column) if pc.any(blank).as_py() else column
        if header.any():
            named = pc.equal(column, name).fill_null(True) if is_text else column.is_null()
            header &= np.asarray(named)
        empty &= np.asarray(column.is_null())
        columns[name] = column.to_pandas() if is_text else _as_array(column)
        integers += [name] * (column.type == pa.int64())
        del column
        large.release(len(empty))
    keep = ~(empty | header)
    if not keep.any():
        raise InputError(f"No rows of data under a header in {listed([s.name for s in sheets])}.")
    # A copy joins the columns into blocks, without which pandas warns of a wide table.
    frame = pd.DataFrame(columns, copy=len(columns) > 80)
    sheet_of = np.repeat(np.arange(len(sheets), dtype=np.int32), lengths)
    rows = np.concatenate([sheet.rows for sheet in sheets]) if sheets[1:] else sheets[0].rows
    if keep.all():
        return frame, sheet_of, rows
    frame = frame[keep].reset_index(drop=True)
    frame[integers] = frame[integers].apply(cells.whole)  # Empty rows had made them floats.
    return frame, sheet_of[keep], rows[keep]


def _as_array(column: pa.ChunkedArray) -> np.ndarray:
    """Numbers in one array of NumPy's own, which can be written to."""
    return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks] or [[]])
