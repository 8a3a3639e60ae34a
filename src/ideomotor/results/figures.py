"""A result's figures by name."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.report.marks import Drawing, Mark
from ideomotor.sections import Block, Panels, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_NAME = 60
_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
"""Names that no file can have on Windows."""


class UnknownFigure(InputError, KeyError):
    """Also a `KeyError`, as a mapping's must be."""


class Figures(Mapping[str, "Figure"]):
    """Each look-up gives a new Matplotlib figure, drawn from the figure's stored numbers.

    `sections` are the result's, with every plot named. Each plot's own function runs only once,
    when the report or the figure is first needed. `absence` says why there are no figures.
    """

    def __init__(self, sections: Sequence[Section], absence: str = "") -> None:
        self.absence = absence
        self._plots: dict[str, tuple[Plot, Mapping[str, str]]] = {}
        self._rendered: dict[str, tuple[str, Drawing]] = {}
        self.sections = _with_plots(sections, self._register)

    def __getitem__(self, name: str) -> Figure:
        from ideomotor.report.drawing import fill, needed

        drawing = self.drawing(name)
        plot, key = self._plots[name]
        return fill(replace(plot, draw=drawing), needed(key, drawing))

    def __contains__(self, name: object) -> bool:
        return name in self._plots

    def __iter__(self) -> Iterator[str]:
        return iter(self._plots)

    def __len__(self) -> int:
        return len(self._plots)

    def __repr__(self) -> str:
        rows = [f"{name}: {plot.caption}" for name, (plot, _) in self._plots.items()]
        return "\n".join(rows) or self.absence or "This result has no figures."

    def data(self, name: str) -> pd.DataFrame:
        """A figure's numbers: a row per point of each mark, in the units of its axes."""
        from ideomotor.report.drawing import label_of

        return self.drawing(name).table(lambda mark: label_of(mark, self._plots[name][1]))

    def drawing(self, name: str) -> Drawing:
        """The whole description of a figure."""
        if name not in self:
            raise UnknownFigure(self.absence or unknown("figure", str(name), self).message)
        draw = self._plots[name][0].draw
        return draw if isinstance(draw, Drawing) else self._render(name)[1]

    def svg(self, name: str) -> str:
        """The figure as the report shows it; empty if it could not be drawn."""
        return self._render(name)[0]

    def as_data(self) -> list[Section]:
        """The sections, with a `Drawing` in place of each plot's function."""
        return _with_plots(
            self.sections, lambda plot, *_: replace(plot, draw=self.drawing(plot.name))
        )

    def _register(self, plot: Plot, title: str, key: Mapping[str, str]) -> Plot:
        words = plot.name or f"{title} {plot.caption}".lower()
        stem = "-".join(re.findall(r"\w+", words))
        if len(stem) > _LONGEST_NAME:
            stem = stem[:_LONGEST_NAME].rsplit("-", 1)[0]
        if not stem or _DEVICE.fullmatch(stem):
            stem = f"figure-{stem}".strip("-")
        # Many file systems take no notice of case.
        name, number, taken = stem, 1, set(map(str.casefold, self._plots))
        while name.casefold() in taken:
            name = f"{stem}-{(number := number + 1)}"
        self._plots[name] = replace(plot, name=name), key
        return self._plots[name][0]

    def _render(self, name: str) -> tuple[str, Drawing]:
        from ideomotor.report.drawing import render

        plot = self._plots[name][0]
        if name not in self._rendered:
            try:
                self._rendered[name] = render(plot)
            except Exception as error:  # One figure must not cost the user their results.
                warnings.warn(
                    f"A figure could not be drawn ({error!r}): {plot.caption}", stacklevel=1
                )
                words = {"text": "This figure could not be drawn."}
                notice = Mark("text", [np.array([[0.05, 0.5]])], words, "figure")
                self._rendered[name] = "", Drawing(marks=[notice])
        return self._rendered[name]


def _with_plots(
    sections: Sequence[Section], change: Callable[[Plot, str, Mapping[str, str]], Plot]
) -> list[Section]:
    """The sections with each plot changed, given its section's title and its panels' key."""

    def changed(block: Block, title: str) -> Block:
        if isinstance(block, Panels):
            return replace(block, plots=[change(plot, title, block.key) for plot in block.plots])
        return change(block, title, {}) if isinstance(block, Plot) else block

    return [replace(s, content=[changed(block, s.title) for block in s.content]) for s in sections]
