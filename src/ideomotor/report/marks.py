"""A figure as data: its axes, and the marks on them. `tracing` makes one, and `redrawing` draws it.

Nothing here refers to an object of Matplotlib's. A style holds values of its public properties.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Style = Mapping[str, Any]

_ANY = "label zorder clip_on"
_SHAPE = f"{_ANY} facecolor edgecolor linewidth linestyle capstyle joinstyle antialiased hatch"
_LINE = (
    f"{_ANY} color alpha linewidth linestyle drawstyle marker markersize fillstyle "
    "markerfacecolor markeredgecolor markeredgewidth solid_capstyle"
)
_FONT = "color fontsize fontweight fontstyle parse_math linespacing rotation rotation_mode"
_TEXT = f"{_ANY} {_FONT} text alpha horizontalalignment verticalalignment"
PROPERTIES = {
    **dict.fromkeys(["line", "endless line"], _LINE),
    **dict.fromkeys(["shape", "points", "segments", "areas"], _SHAPE),
    **dict.fromkeys(["text", "annotation"], _TEXT),
    "image": f"{_ANY} alpha clim interpolation",
    "title": f"{_FONT} text",
    "tick label": f"{_FONT} horizontalalignment verticalalignment",
    "axes": "facecolor aspect adjustable axisbelow frame_on xlim ylim zorder",
    "spine": "visible edgecolor linewidth position",
}
"""All that a style of each kind may set. A stored figure therefore cannot start LaTeX, say."""


@dataclass(frozen=True)
class Mark:
    """One thing drawn: a line, points, segments, areas, a shape, an image or a text.

    `places` are arrays of (x, y) rows, one per stroke, or an image's values. `coordinates` is
    "data", "axes", "figure", or "x" or "y" where only that direction is in the data's units.
    `details` holds what else the kind needs, such as the points' sizes.
    """

    kind: str
    places: Sequence[np.ndarray]
    style: Style
    coordinates: str = "data"
    details: Style = field(default_factory=dict)


@dataclass(frozen=True)
class Legend:
    """A sample of each labelled mark, and where the list of them stands."""

    samples: Sequence[Mark]
    options: Style


@dataclass(frozen=True)
class Ticks:
    """The major or minor ticks of an axis. `places` and `labels` are None where automatic."""

    places: Sequence[float] | None
    labels: Sequence[str] | None
    multiplier: str
    options: Style
    style: Style


@dataclass(frozen=True)
class Ruler:
    """An axis: its title and the side that has it, its scale, and its major and minor ticks."""

    title: Style
    side: str
    visible: bool
    scale: str
    scale_options: Style
    ticks: Sequence[Ticks]


@dataclass(frozen=True)
class Chart:
    """A pair of axes. `place` is its first and last cell in the grid, or without one its box."""

    place: Sequence[float]
    marks: Sequence[Mark]
    rulers: Sequence[Ruler]
    titles: Mapping[str, Style]
    spines: Mapping[str, Style]
    legends: Sequence[Legend]
    style: Style


@dataclass(frozen=True)
class Drawing:
    """A whole figure. Like the function that it was traced from, it can be a `Plot`'s `draw`.

    `grid` holds the relative heights of its rows and widths of its columns. What marks cannot
    describe is kept as a `picture` instead: a PNG file, in base 64.
    """

    charts: Sequence[Chart] = ()
    grid: Sequence[Sequence[float]] = ()
    marks: Sequence[Mark] = ()
    titles: Mapping[str, Style] = field(default_factory=dict)
    legends: Sequence[Legend] = ()
    picture: str = ""

    def __call__(self, figure: Figure) -> None:
        from ideomotor.report.redrawing import redraw

        redraw(self, figure)

    def table(self, label: Callable[[Mark], str]) -> pd.DataFrame:
        """A row per point, with `x` or `y` missing where that is not in the data's units."""
        rows: list[tuple[object, ...]] = []
        for axes, chart in enumerate(self.charts):
            for number, mark in enumerate(chart.marks):
                named = axes, number, mark.kind, label(mark)
                rows += [(*named, *point) for point in _points(mark)]
        return pd.DataFrame(
            rows, columns=["axes", "mark", "kind", "label", "part", "x", "y", "value"]
        )


def _points(mark: Mark) -> Iterator[tuple[int, float, float, float]]:
    """Part, x, y and value. An image gives each cell's centre, and a part per colour channel."""
    if mark.kind == "image":
        values = np.atleast_3d(mark.places[0])
        left, right, bottom, top = mark.details["extent"]
        first, last = (top, bottom) if mark.details["origin"] == "upper" else (bottom, top)
        for (row, column, channel), value in np.ndenumerate(values):
            x = left + (right - left) * (column + 0.5) / values.shape[1]
            yield channel, x, first + (last - first) * (row + 0.5) / len(values), value
    elif mark.coordinates in ("data", "x", "y"):
        known = [1 if mark.coordinates in ("data", axis) else np.nan for axis in "xy"]
        for part, places in enumerate(mark.places):
            yield from ((part, x, y, np.nan) for x, y in places.reshape(-1, 2) * known)
