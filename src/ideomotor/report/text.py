"""Tables and summaries as plain text."""

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ideomotor.sections import Listing, Section, number, storable

WIDTH = 96
PRINTED_ROWS = 20
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
"""Characters that would drive a terminal, or that XML forbids."""
NUMERIC = re.compile(r"[-+<>]? ?\d[\d.,e+-]*%?|")


@dataclass(frozen=True)
class Cells:
    """A table as text. `right` marks columns of numbers; `note` says if rows were left out."""

    header: list[str]
    rows: list[list[str]]
    right: list[bool]
    note: str


def cells(listing: Listing, most: int) -> Cells:
    """The first `most` rows, rounded for reading."""
    frame = storable(listing.frame.head(most))
    columns = [_column(column) for _, column in frame.items()]
    right = [all(map(NUMERIC.fullmatch, column)) for column in columns]
    if right and not pd.api.types.is_numeric_dtype(frame.dtypes.iloc[0]):
        right[0] = False  # Ids, however much they look like numbers.
    note = ""
    if len(listing.frame) > most:
        rest = f"; see {listing.source}" if listing.source else ""
        note = f"The first {most} of {len(listing.frame):,} rows{rest}."
    return Cells(
        list(frame.columns), [list(row) for row in zip(*columns, strict=True)], right, note
    )


def _column(column: pd.Series) -> list[str]:
    kind, present = column.dtype.kind, column.dropna()
    show: Callable[..., str | None] = str
    if kind in "iu" or (kind == "f" and ((present % 1 == 0) & (present.abs() < 1e9)).all()):
        show = "{:,.0f}".format
    elif kind == "f":
        show = number
    elif kind == "b":
        show = {True: "yes", False: "no"}.get
    return ["" if pd.isna(value) else str(show(value)) for value in column]


def gist(title: str, sections: Sequence[Section], word: Callable[[str], str] = str) -> Section:
    """Every finding, warning and printed table, once each. `word` rewords the sentences."""
    blocks = [block for section in sections for block in section.content]
    return Section(
        title,
        [block for block in blocks if isinstance(block, Listing) and block.printed],
        list(dict.fromkeys(word(text) for section in sections for text in section.findings)),
        list(dict.fromkeys(word(text) for section in sections for text in section.warnings)),
    )


def to_json(gist: Section) -> dict[str, Any]:
    """A gist for `run.json`, its tables as they are printed."""
    tables = []
    for listing in _listings(gist):
        shown = cells(listing, PRINTED_ROWS)
        caption = f"{listing.caption} {shown.note}".strip()
        tables.append({"caption": caption, "header": shown.header, "rows": shown.rows})
    sentences = {"findings": gist.findings, "warnings": gist.warnings}
    return {"title": gist.title, **sentences, "tables": tables}


def from_json(stored: Mapping[str, Any]) -> Section:
    """The gist that `to_json` stored."""
    tables = [
        Listing(
            pd.DataFrame(table["rows"], columns=table["header"]), table["caption"], printed=True
        )
        for table in stored["tables"]
    ]
    return Section(stored["title"], tables, stored["findings"], stored["warnings"])


def summary(gist: Section) -> str:
    """A gist for the terminal."""
    parts = [
        gist.title,
        "\n".join(_wrap(finding, "- ") for finding in gist.findings),
        "\n".join(_wrap(warning, "! ") for warning in gist.warnings),
    ]
    # By way of the stored form, so that a loaded result prints the same.
    for listing in _listings(from_json(to_json(gist))):
        parts.append(
            f"{_wrap(listing.caption)}\n{_table(cells(listing, PRINTED_ROWS))}".lstrip("\n")
        )
    return CONTROL.sub("?", "\n\n".join(filter(None, parts)))


def _listings(section: Section) -> list[Listing]:
    return [block for block in section.content if isinstance(block, Listing)]


def _wrap(sentence: str, mark: str = "") -> str:
    indents = {"initial_indent": mark, "subsequent_indent": " " * len(mark)}
    return textwrap.fill(sentence, WIDTH, break_on_hyphens=False, **indents)  # type: ignore[arg-type]


def _table(table: Cells) -> str:
    rows = [[" ".join(cell.split()) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{'>' if r else '<'}{w}" for r, w in zip(table.right, widths, strict=True)]
    return "\n".join(
        f"  {'  '.join(map(format, row, formats, strict=False))}".rstrip() for row in rows
    )
