"""Read a drawn Matplotlib figure into a `Drawing`."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import collections, colors, image, legend, lines, patches, text, ticker, transforms
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure

from ideomotor.report.marks import PROPERTIES, Chart, Drawing, Legend, Mark, Ruler, Ticks

_SIDES = ("left", "right", "top", "bottom")
_SCALES = {"linear": (), "logit": (), "log": ("base",), "symlog": ("base", "linthresh", "linscale")}


class _Untraceable(Exception):
    """The figure holds something that marks do not describe."""


def coordinates(parent: Axes | Figure) -> dict[str, transforms.Transform]:
    """The transform that each name of `Mark.coordinates` stands for."""
    if isinstance(parent, Figure):
        return {"figure": parent.transFigure}
    across, up = parent.get_xaxis_transform(), parent.get_yaxis_transform()
    return {"data": parent.transData, "axes": parent.transAxes, "x": across, "y": up}


def trace(figure: Figure) -> Drawing:
    """The description of a figure that has been laid out; failing that, its picture."""
    try:
        return _drawing(figure)
    except _Untraceable:
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=300, metadata={"Software": None})
        return Drawing(picture=base64.b64encode(file.getvalue()).decode())


def _require(traceable: object) -> None:
    if not traceable:
        raise _Untraceable


def _drawing(figure: Figure) -> Drawing:
    _require(not figure.subfigs)
    # Axes that share one grid are laid out afresh, so that larger text will still fit.
    grid, *others = {axes.get_gridspec() for axes in figure.axes} or [None]
    shape = () if others or not grid else (grid.get_height_ratios(), grid.get_width_ratios())
    named = {name: getattr(figure, f"get_sup{name}")() for name in ("title", "xlabel", "ylabel")}
    titles = {n: t for n, words in named.items() for t in figure.texts if t.get_text() == words}
    apart = [figure.patch, *figure.axes, *figure.legends, *titles.values()]
    return Drawing(
        [_chart(axes, bool(shape)) for axes in figure.axes],
        _simple(shape),
        [_mark(child, figure) for child in figure.get_children() if child not in apart],
        {name: _style(title, "title") for name, title in titles.items()},
        [_legend(key, figure) for key in figure.legends],
    )


def _chart(axes: Axes, in_grid: bool) -> Chart:
    _require(axes.name == "rectilinear")
    children = [child for child in axes.get_children() if child.get_visible()]
    titles = [c for c in axes.get_children() if isinstance(c, text.Text) and c not in axes.texts]
    keys = [child for child in children if isinstance(child, legend.Legend)]
    spines = {side: axes.spines[side] for side in _SIDES}
    apart = {axes.patch, axes.xaxis, axes.yaxis, *titles, *keys, *spines.values()}
    for group in axes.containers:
        # Error bars are labelled as a group, which marks are not.
        if isinstance(group, ErrorbarContainer) and group[0]:
            group[0].set_label(group.get_label())
    style = _style(axes, "axes") | {"frame_on": axes.axison and axes.get_frame_on()}
    cells = axes.get_subplotspec()
    return Chart(
        _simple(cells.get_geometry()[2:] if cells and in_grid else axes.get_position().bounds),
        [_mark(child, axes) for child in children if child not in apart],
        [_ruler(axis, axes.axison) for axis in (axes.xaxis, axes.yaxis)],
        {
            place: _style(title, "title")
            for place, title in zip(("center", "left", "right"), titles, strict=True)
            if title.get_text()
        },
        {
            s: _style(spines[s], "spine") | {"bounds": _simple(spines[s].get_bounds())}
            for s in spines
        },
        [_legend(key, axes) for key in keys],
        style | {"facecolor": style["facecolor"] if axes.patch.get_visible() else "none"},
    )


def _ruler(axis: Axis, shown: bool) -> Ruler:
    scale = axis.get_scale()
    _require(scale in _SCALES)
    options = {name: _simple(getattr(axis.get_transform(), name)) for name in _SCALES[scale]}
    title, visible = _style(axis.label, "title"), shown and axis.get_visible()
    ticks = [_ticks(axis, minor) for minor in (False, True)]
    return Ruler(title, axis.get_label_position(), visible, scale, options, ticks)


def _ticks(axis: Axis, minor: bool) -> Ticks:
    formatter = axis.get_minor_formatter() if minor else axis.get_major_formatter()
    places = axis.get_ticklocs(minor=minor)
    usual = ticker.AutoLocator()
    usual.set_axis(axis)
    linear = not minor and axis.get_scale() == "linear"
    automatic = linear and type(axis.get_major_locator()) is ticker.AutoLocator
    numbered = linear and type(formatter) is ticker.ScalarFormatter
    first = (axis.get_minor_ticks if minor else axis.get_major_ticks)(1)[0]
    return Ticks(
        None if automatic and numbered and np.array_equal(usual(), places) else _simple(places),
        None if numbered else _simple(formatter.format_ticks(list(places))),
        formatter.get_offset(),
        _simple(axis.get_tick_params("minor" if minor else "major")),
        _style(first.label1, "tick label"),
    )


def _legend(key: legend.Legend, parent: Axes | Figure) -> Legend:
    bars = {g.get_label(): g[0] for g in getattr(parent, "containers", ()) if hasattr(g, "lines")}
    samples = []
    for handle, words in zip(key.legend_handles, key.get_texts(), strict=True):
        sample = _mark(bars.get(words.get_text()) or handle, None)
        style = {**sample.style, "label": words.get_text()}
        samples.append(Mark(sample.kind, sample.places, style, details=sample.details))
    to_parent = coordinates(parent)["figure" if isinstance(parent, Figure) else "axes"].inverted()
    anchor = key.get_bbox_to_anchor().transformed(to_parent).bounds
    options = {
        # Matplotlib has setters for these three, but no getters.
        "loc": getattr(key, "_loc", "best"),
        "ncols": getattr(key, "_ncols", 1),
        "outside": getattr(key, "_outside_loc", None),
        "bbox_to_anchor": None if np.allclose(anchor, (0, 0, 1, 1)) else np.round(anchor, 9),
        "title": key.get_title().get_text(),
        "fontsize": key.prop.get_size(),
        "frameon": key.get_frame_on(),
    }
    return Legend(samples, _simple(options))


def _mark(artist: Any, parent: Axes | Figure | None) -> Mark:
    """A legend's sample has no `parent`, since where it stands means nothing."""
    transform, details = artist.get_transform(), dict[str, Any]()
    places: list[Any]
    match artist:
        case lines.AxLine():
            kind, places = "endless line", [[artist.get_xy1()]]
            transform = Artist.get_transform(artist)
            details = {"xy2": artist.get_xy2(), "slope": artist.get_slope()}
        case lines.Line2D():
            kind, places = "line", [artist.get_xydata()]
        case patches.Patch():
            path = artist.get_patch_transform().transform_path(artist.get_path())
            kind, places, transform = "shape", [path.vertices], artist.get_data_transform()
            details = {"codes": [path.codes]}
        case collections.PathCollection() if len(artist.get_sizes()):
            _require(isinstance(transform, transforms.IdentityTransform) or not parent)
            kind, places, transform = (
                "points",
                [artist.get_offsets()],
                artist.get_offset_transform(),
            )
            outlines = [(path.vertices, path.codes) for path in artist.get_paths()]
            details = {"sizes": artist.get_sizes(), "outlines": outlines}
        case collections.Collection():
            _require(not np.any(artist.get_offsets()))
            kind = "segments" if isinstance(artist, collections.LineCollection) else "areas"
            places = [path.vertices for path in artist.get_paths()]
            details = {"codes": [path.codes for path in artist.get_paths()]}
        case image.AxesImage():
            kind, places = "image", [artist.get_array()]
            details = {"extent": artist.get_extent(), "origin": artist.origin}
            named = mpl.colormaps.get(artist.cmap.name) == artist.cmap
            if places[0].ndim == 2 and named and type(artist.norm) is colors.Normalize:
                details["cmap"] = artist.cmap.name
            else:
                places = [artist.to_rgba(places[0], bytes=True) / 255]
        case text.Annotation() if not artist.get_bbox_patch():
            _require(artist.xycoords == "data")
            kind, places, transform = (
                "annotation",
                [[artist.xy]],
                getattr(parent, "transData", None),
            )
            details = {"xytext": artist.xyann, "textcoords": artist.anncoords}
            details["arrowprops"] = artist.arrowprops
        case text.Text() if not artist.get_bbox_patch():
            kind, places = "text", [[artist.get_unitless_position()]]
        case _:
            raise _Untraceable
    systems = coordinates(parent) if parent else {"data": transform}
    names = [name for name, system in systems.items() if system == transform]
    _require(names and all(np.asarray(part).dtype.kind in "biuf" for part in places))
    style = _style(artist, kind)
    if isinstance(artist, collections.Collection):
        # These come scaled by the line's width, and are scaled again when they are set.
        dashes = zip(style["linestyle"], style["linewidth"], strict=False)
        style["linestyle"] = [
            (start / width, [length / width for length in lengths]) if lengths and width else "-"
            for (start, lengths), width in dashes
        ]
    arrays = [np.ma.filled(np.ma.masked_invalid(np.ma.array(p, float)), np.nan) for p in places]
    return Mark(kind, arrays, _simple(style), names[0], _simple(details))


def _style(artist: Artist, kind: str) -> dict[str, Any]:
    style = {name: getattr(artist, f"get_{name}")() for name in PROPERTIES[kind].split()}
    if str(style.get("label", "")).startswith("_"):
        del style["label"]  # Matplotlib's way to say that there is none.
    return _simple({name: value for name, value in style.items() if value is not None})


def _simple(value: object) -> Any:
    """`value` in JSON's types, with tuples for lists."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _simple(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(_simple, value))
    _require(value is None or isinstance(value, str | int | float))
    return value
