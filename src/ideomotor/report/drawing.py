"""Plots as SVG, in the report's style."""

import io
import warnings
from typing import Any

import matplotlib.style
from matplotlib import ticker
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from ideomotor.plotting import GREY, INK, PALETTE
from ideomotor.report.text import CONTROL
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
    "svg.fonttype": "none",
    "svg.hashsalt": "ideomotor",
}


def svg(plot: Plot) -> str:
    """Draw `plot`, leaving the user's own Matplotlib settings and figures alone."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # The browser sets the text, with fonts of its own for any script.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=plot.size, layout="constrained")
        FigureCanvasSVG(figure)
        plot.draw(figure)
        _plain_log_ticks(figure)
        # Laying out here spares `savefig` a second pass over every artist.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        text = io.StringIO()
        figure.savefig(text, format="svg", dpi=192, metadata={"Date": None, "Creator": None})
    return CONTROL.sub("", text.getvalue())


def _plain_log_ticks(figure: Figure) -> None:
    """Matplotlib labels log axes in mathtext, which is off so that users' text stays text."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), ticker.LogFormatterMathtext):
                axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
            if isinstance(axis.get_minor_formatter(), ticker.LogFormatterMathtext):
                axis.set_minor_formatter(ticker.LogFormatter())
