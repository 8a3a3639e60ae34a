"""Plots as figures and as files, in the report's style."""

import io
import math
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
from matplotlib import ticker
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.rcsetup import cycler

from ideomotor.plotting import GREY, INK, PALETTE, shorten
from ideomotor.report.marks import Drawing, Mark
from ideomotor.report.text import CONTROL
from ideomotor.report.tracing import trace
from ideomotor.sections import Plot

STYLE: dict[str, Any] = {
    "font.size": 9.5,
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans", "sans-serif"],
    "text.color": INK,
    "text.parse_math": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "legend.fontsize": 9,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 9 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    # Text stays text, which a journal or an editing program can change.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "ideomotor",
}
_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}


def _style() -> AbstractContextManager[None]:
    """The report's style, leaving the user's own Matplotlib settings and figures alone."""
    return matplotlib.style.context(["default", STYLE])


def render(plot: Plot) -> tuple[str, Drawing]:
    """Draw `plot` once, for both the report's SVG and the figure as data."""
    with _style(), warnings.catch_warnings():
        # The browser sets the text, with fonts of its own for any script.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = fill(plot)
        FigureCanvasSVG(figure)
        # Laying out here spares `savefig` a second pass over every artist.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        return file_contents(figure, "svg", 192).decode(), trace(figure)


def fill(plot: Plot, key: Mapping[str, str] | None = None) -> Figure:
    """A new figure of `plot`, with a legend of the `key`, which maps labels to colours."""
    with _style():
        figure = Figure(figsize=plot.size, layout="constrained")
        plot.draw(figure)
        _plain_log_ticks(figure)
        if key:
            labels, (width, height) = [shorten(label, 36) for label in key], plot.size
            # At this font's size a letter takes about 0.07 inch, and a row 0.2.
            columns = max(1, int(width / (0.45 + 0.07 * max(map(len, labels)))))
            figure.set_size_inches(width, height + 0.2 * math.ceil(len(key) / columns))
            squares = [Patch(color=colour) for colour in key.values()]
            spacing = {"handlelength": 0.8, "columnspacing": 1.2, "handletextpad": 0.5}
            figure.legend(squares, labels, loc="outside upper left", ncols=columns, **spacing)
        return figure


def needed(key: Mapping[str, str], drawing: Drawing) -> dict[str, str]:
    """The part of a shared `key` whose colours this panel uses, less what it labels itself."""
    used = {colour for chart in drawing.charts for mark in chart.marks for colour in _colours(mark)}
    keys = [legend for chart in drawing.charts for legend in chart.legends]
    labelled = {sample.style["label"] for legend in keys for sample in legend.samples}
    return {
        label: colour
        for label, colour in key.items()
        if label not in labelled and (drawing.picture or to_hex(colour) in used)
    }


def label_of(mark: Mark, key: Mapping[str, str]) -> str:
    """A mark's own words, or else the label that the `key` gives its one colour."""
    keyed = [label for label, colour in key.items() if {to_hex(colour)} == _colours(mark)]
    usual = keyed[0] if len(keyed) == 1 and mark.coordinates == "data" else ""
    return mark.style.get("text", mark.style.get("label", usual))


def _colours(mark: Mark) -> set[str]:
    named = [mark.style[name] for name in ("color", "facecolor", "edgecolor") if name in mark.style]
    shown = [] if mark.kind == "text" else named
    return {to_hex(rgba) for colours in shown for rgba in to_rgba_array(colours) if rgba[3]}


def file_contents(figure: Figure, suffix: str, dpi: int = 300) -> bytes:
    """The figure as an "svg", "pdf" or "png" file, which is the same whenever it is made."""
    file = io.BytesIO()
    with _style():
        figure.savefig(file, format=suffix, dpi=dpi, metadata=_UNDATED[suffix])
    if suffix == "svg":
        return CONTROL.sub("", file.getvalue().decode()).encode()
    return file.getvalue()


def _plain_log_ticks(figure: Figure) -> None:
    """Matplotlib labels log axes in mathtext, which is off so that users' text stays text."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), ticker.LogFormatterMathtext):
                axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
            if isinstance(axis.get_minor_formatter(), ticker.LogFormatterMathtext):
                axis.set_minor_formatter(ticker.LogFormatter())
