"""What a report is made of. Paradigms and workflows write sections; `results` renders them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    """A figure, drawn only when a report is rendered.

    `draw` fills an empty Matplotlib figure of `size` inches, in the report's style.
    """

    draw: Callable[[Figure], None]
    caption: str
    size: tuple[float, float] = (7.5, 3.4)


@dataclass(frozen=True)
class Listing:
    """A table for people to read."""

    frame: pd.DataFrame
    caption: str = ""


@dataclass(frozen=True)
class Section:
    """A titled run of paragraphs (plain text, never markup), plots and tables.

    `findings` and `warnings` are sentences that go to the top of the report and to the terminal.
    """

    title: str
    content: Sequence[str | Plot | Listing] = ()
    findings: Sequence[str] = ()
    warnings: Sequence[str] = ()
