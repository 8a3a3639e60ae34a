"""Colours and small drawing helpers that every report shares."""

from collections.abc import Callable, Iterable
from itertools import cycle
from typing import TYPE_CHECKING, Any

from ideomotor.sections import Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

INK = "#1f2430"
"""Text, and observed data."""
GREY = "#6b7280"
FAINT = "#d5d9e0"
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b5ea7", "#8c6d31")
"""Six of Okabe and Ito's colours, which colour-blind readers tell apart, and two more."""
_MORE = ("#003049", "#8b1a1a", "#9ac41c", "#f4a6c0", "#f0d442", "#17d4cf", "#c2a5f0", "#999999")
"""For the few figures with more labels than that, so that a key stays unambiguous."""

HALF = (4.1, 3.0)
"""Inches for panels that stand two abreast."""
THIRD = (2.75, 2.3)
"""Inches for panels that stand three abreast."""


def colours[Label](labels: Iterable[Label]) -> dict[Label, str]:
    """A colour per label. Pass models in the order given, so that each keeps its colour."""
    return dict(zip(labels, cycle(PALETTE + _MORE)))


def panel(
    draw: Callable[[Axes], None], caption: str, size: tuple[float, float] = HALF, name: str = ""
) -> Plot:
    """A plot with a single pair of axes."""
    return Plot(lambda figure: draw(figure.add_subplot()), caption, size, name)


def shorten(label: object, width: int = 28) -> str:
    """A user's label, cut in the middle so that it cannot crowd out a figure."""
    text = " ".join(str(label).split())
    half = (width - 1) // 2
    return text if len(text) <= width else f"{text[:half]}…{text[-half:]}"


def observed(
    axes: Axes, x: ArrayLike, y: ArrayLike, error: ArrayLike | None = None, **style: Any
) -> None:
    """Data as dark points with error bars, above any model's lines."""
    usual: dict[str, Any] = {"fmt": "o", "color": INK, "markersize": 3.5, "elinewidth": 0.9}
    axes.errorbar(x, y, yerr=error, zorder=5, **(usual | style))
