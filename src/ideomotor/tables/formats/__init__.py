"""One file to one sheet of named columns. Text stays text: what it means depends on its role.

A program whose tables need more than parsing has a module here with two functions: `wrote` knows
its headings, and `tidy` returns the rows that count, under their own index.
"""

import gzip
import io
import re
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from ideomotor.errors import InputError
from ideomotor.tables.formats import (
    delimited,
    eprime,
    gorilla,
    imotions,
    inquisit,
    jspsych,
    spreadsheets,
    typed,
    workspaces,
)
from ideomotor.tables.formats.delimited import Loaded
from ideomotor.tables.limits import enforce

SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".json", ".jsonl", ".parquet", ".xlsx", ".xls", ".ods"}
SUFFIXES |= {".iqdat", ".arrow", ".feather", *workspaces.PROGRAMS}
_PROGRAMS = (eprime, gorilla, inquisit)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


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
    # With a sample of one character, the first encoding in which all the bytes are valid wins.
    # A larger one lets prose-like Windows-1252 beat a table of numbers in UTF-8.
    text = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=10,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if text is None or "\0" in str(text)[:4096]:
        raise InputError(f"{path} is not text in a known encoding. Save it as CSV, in UTF-8.")
    return str(text).lstrip("\ufeff")


def read_text(path: Path) -> str:
    """A file's text, for a paradigm's own loader."""
    return decode(path, unpack(path, path.read_bytes()))


def load(path: Path, content: bytes, wanted: str | None = None) -> Loaded:
    """An unpacked file's table: the one that is `wanted`, where the format holds several."""
    if program := workspaces.PROGRAMS.get(ending := suffix(path)):
        return _guarded(path, f"{program} data", workspaces.read, path, content, ending, wanted)
    if content[:4] == b"PAR1":
        return _guarded(path, "Parquet", typed.read_parquet, path, content)
    if content[:6] == b"ARROW1":
        return _guarded(path, "Arrow", typed.read_arrow, content)
    if content[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _guarded(path, "a spreadsheet", spreadsheets.read, path, content, wanted)
    text = decode(path, content)
    if text.startswith("*** Header Start ***"):
        return eprime.read_log(path, text)
    if re.match(r'(sep=.\s+)?"?#INFO\b', text):
        return imotions.read(path, text)
    if ending in (".json", ".jsonl") or re.match(r'[\s\[]*\{\s*"', text):
        return _guarded(path, "JSON", jspsych.read, path, text)
    return delimited.parse(path, text)


def is_delimited(path: Path, start: bytes) -> bool:
    """Whether a file's ending and first bytes are those of plain delimited text."""
    special = re.match(rb'(\xef\xbb\xbf)?(\*\*\*|"?#INFO|\s*[\[{])', start)
    return suffix(path) in (".csv", ".tsv", ".txt") and not special and b"\0" not in start[:4096]


def tidy_export(table: pa.Table, rows: np.ndarray) -> Loaded:
    """A table as its program's module leaves it; unchanged, if it has none."""
    for program in _PROGRAMS:
        if len(table) and program.wrote(table.column_names):
            frame = table.to_pandas()
            text = frame.astype("str").fillna("").apply(lambda column: column.str.strip())
            frame = program.tidy(frame[((text != "") & (text != frame.columns)).any(axis=1)])
            return typed.from_frame(frame)[0], rows[frame.index]
    return table, rows


def _guarded[*Ts](path: Path, kind: str, read: Callable[[*Ts], Loaded], *given: *Ts) -> Loaded:
    try:
        return read(*given)
    except InputError:
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise InputError(f"{path} cannot be read as {kind} ({error}). Export it again.") from None
