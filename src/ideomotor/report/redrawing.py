"""Draw a `Drawing` again, with ordinary Matplotlib artists."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib import collections, image, lines, patches, text, transforms
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend as MatplotlibLegend
from matplotlib.path import Path

from ideomotor.report.marks import PROPERTIES, Chart, Drawing, Legend, Mark, Ruler, Style
from ideomotor.report.tracing import coordinates


def redraw(drawing: Drawing, figure: Figure) -> None:
    """Fill an empty figure."""
    if drawing.picture:
        axes = figure.add_axes((0, 0, 1, 1))
        axes.imshow(image.imread(io.BytesIO(base64.b64decode(drawing.picture))))
        axes.set_axis_off()
    if drawing.grid:
        rows, columns = drawing.grid
        grid = figure.add_gridspec(
            len(rows), len(columns), height_ratios=rows, width_ratios=columns
        )
    else:
        figure.set_layout_engine("none")
    for chart in drawing.charts:
        if drawing.grid:
            _chart(chart, figure.add_subplot(grid[int(chart.place[0]) : int(chart.place[1]) + 1]))
        else:
            _chart(chart, figure.add_axes(transforms.Bbox.from_bounds(*chart.place).bounds))
    for mark in drawing.marks:
        figure.add_artist(_artist(mark, figure))
    for name, add in [
        ("title", figure.suptitle),
        ("xlabel", figure.supxlabel),
        ("ylabel", figure.supylabel),
    ]:
        if name in drawing.titles:
            _styled(add(""), "title", drawing.titles[name])
    for legend in drawing.legends:
        _legend(legend, figure)


def _styled[T: Artist](artist: T, kind: str, style: Style) -> T:
    for name in PROPERTIES[kind].split():
        if name in style:
            getattr(artist, f"set_{name}")(style[name])
    return artist


def _chart(chart: Chart, axes: Axes) -> None:
    scales = axes.set_xscale, axes.set_yscale
    for ruler, set_scale in zip(chart.rulers, scales, strict=True):
        set_scale(ruler.scale, **ruler.scale_options)
    for mark in chart.marks:
        match artist := _artist(mark, axes):
            case _ if artist.axes:
                pass
            case lines.Line2D():
                axes.add_line(artist)
            case patches.Patch():
                axes.add_patch(artist)
            case collections.Collection():
                axes.add_collection(artist)
            case _:
                axes.add_artist(artist)
    for side, style in chart.spines.items():
        spine = axes.spines[side]
        # Setting a position, even the same one, would reset the ticks.
        _styled(spine, "spine", {k: v for k, v in style.items() if v != spine.get_position()})
        if style["bounds"]:
            spine.set_bounds(*style["bounds"])
    for ruler, axis in zip(chart.rulers, (axes.xaxis, axes.yaxis), strict=True):
        _ruler(ruler, axis)
    for place, style in chart.titles.items():
        _styled(axes.set_title("", loc=place), "title", style)  # type: ignore[arg-type]
    for legend in chart.legends:
        if earlier := axes.get_legend():
            axes.add_artist(earlier)
        _legend(legend, axes)
    _styled(axes, "axes", chart.style)


def _ruler(ruler: Ruler, axis: Axis) -> None:
    axis.set_visible(ruler.visible)
    axis.set_label_position(ruler.side)  # type: ignore[arg-type]
    _styled(axis.label, "title", ruler.title)
    for minor, ticks in zip((False, True), ruler.ticks, strict=True):
        axis.set_tick_params("minor" if minor else "major", **ticks.options)
        if ticks.places is not None:
            axis.set_ticks(ticks.places, ticks.labels or None, minor=minor)
        if ticks.labels and ticks.multiplier and not minor:
            axis.get_major_formatter().set_offset_string(ticks.multiplier)  # type: ignore[attr-defined]
        for tick in axis.get_minor_ticks() if minor else axis.get_major_ticks():
            _styled(tick.label1, "tick label", ticks.style)


def _legend(legend: Legend, parent: Axes | Figure) -> None:
    options = dict(legend.options)
    if side := options.pop("outside"):
        names = {code: name for name, code in MatplotlibLegend.codes.items()}
        words = sorted(names[options["loc"]].split(), key=lambda word: word != side)
        options["loc"] = " ".join(["outside", *words])
    labels = [sample.style["label"] for sample in legend.samples]
    parent.legend([_artist(sample, parent) for sample in legend.samples], labels, **options)


def _artist(mark: Mark, parent: Any) -> Artist:
    """A mark's artist. Only those kinds that need their axes to be made are already on them."""
    transform = coordinates(parent).get(mark.coordinates)
    places, details, style = [np.array(part) for part in mark.places], mark.details, {**mark.style}
    artist: Artist
    match mark.kind:
        case "line":
            artist = lines.Line2D(*places[0].reshape(-1, 2).T, transform=transform)
        case "endless line":
            slope = details["slope"]
            artist = parent.axline(places[0][0], details["xy2"], slope=slope, transform=transform)
        case "shape":
            artist = patches.PathPatch(Path(places[0], details["codes"][0]), transform=transform)
        case "points":
            artist = collections.PathCollection(
                [Path(*outline) for outline in details["outlines"]],
                details["sizes"],
                offsets=places[0].reshape(-1, 2),
                offset_transform=transform,
                transform=transforms.IdentityTransform(),
            )
        case "segments":
            artist = collections.LineCollection(places, transform=transform)
        case "areas":
            artist = collections.PolyCollection([], transform=transform)
            artist.set_verts_and_codes([p.reshape(-1, 2) for p in places], details["codes"])
        case "image":
            frame = {name: details.get(name) for name in ("extent", "origin", "cmap")}
            artist = parent.imshow(places[0], **frame)
        case "annotation":
            words = {name: details[name] for name in ("xytext", "textcoords", "arrowprops")}
            artist = parent.annotate("", places[0][0], **words)
        case _:
            artist = text.Text(*places[0][0], transform=transform)
    if isinstance(artist, collections.Collection):
        style["linestyle"] = list(style["linestyle"])
    return _styled(artist, mark.kind, style)
