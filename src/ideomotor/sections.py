"""What a report is made of. Paradigms and workflows write sections; `report` renders them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, SupportsInt

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    """A figure, drawn only when a report is rendered.

    `draw` fills an empty Matplotlib figure of `size` inches, in the report's style. Its text is
    never mathtext. The caption is also its alt text. A figure wider than about 4.5 inches
    scrolls sideways on a phone, so prefer `Panels` to subplots side by side. `name` is its
    key in `result.figures` and its file's name; without one, the section and caption give it.
    """

    draw: Callable[[Figure], None]
    caption: str
    size: tuple[float, float] = (7.5, 3.4)
    name: str = ""


@dataclass(frozen=True)
class Panels:
    """Small plots that stand side by side where there is room, under one caption.

    Each plot's own caption is only its alt text. `key` maps labels to colours, for a legend.
    """

    plots: Sequence[Plot]
    caption: str
    key: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Listing:
    """A table for people to read. Long ones are cut short, pointing to the `source` file.

    A `printed` table also goes to the terminal; a `folded` one opens on a click.
    """

    frame: pd.DataFrame
    caption: str = ""
    source: str = ""
    printed: bool = False
    folded: bool = False


@dataclass(frozen=True)
class Items:
    """A list of short texts, such as references."""

    texts: Sequence[str]


type Block = str | Plot | Panels | Listing | Items


@dataclass(frozen=True)
class Section:
    """A titled run of paragraphs (plain text, never markup), plots and tables.

    `findings` and `warnings` are sentences that go to the top of the report and to the terminal.
    """

    title: str
    content: Sequence[Block] = ()
    findings: Sequence[str] = ()
    warnings: Sequence[str] = ()


def storable(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame` as a file holds it: a named index as columns, text names and no Python objects."""
    named = any(name is not None and name not in frame for name in frame.index.names)
    frame = frame.reset_index(drop=not named).rename(columns=str).rename_axis(columns=None)
    if frame.columns.has_duplicates:
        raise ValueError(f"A table names a column twice: {list(frame.columns)}")
    for name in frame.columns[frame.dtypes == "object"]:
        column = frame[name].infer_objects()
        if column.dtype == object:
            column = column.convert_dtypes()
        frame[name] = column.astype("str") if column.dtype == object else column
    return frame


def count(number: SupportsInt, one: str, many: str = "") -> str:
    """A number with its noun: "1 trial", "1,200 trials"."""
    return f"{int(number):,} {one if int(number) == 1 else many or one + 's'}"


def listed(names: Iterable[object], most: int = 6) -> str:
    """Names in a sentence: "a, b and c", or the first `most` "and 12 more"."""
    words = [str(name) for name in names]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def number(value: float) -> str:
    """A number for reading: three significant digits, or one decimal from 100 up."""
    if math.isnan(value):
        return ""
    if abs(value) >= 1e9 or 0 < abs(value) < 1e-4:
        return f"{value:.1e}"
    if abs(value) >= 99.95:
        return f"{value:,.1f}"
    return f"{value:#.3g}" if value else "0"
