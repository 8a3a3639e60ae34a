"""Sections as one HTML page, and as a notebook's card."""

import base64
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ideomotor import __version__
from ideomotor.report import text
from ideomotor.sections import Section

LISTED_ROWS = 120


def page(
    title: str,
    sections: Sequence[Section],
    run: Mapping[str, Any],
    tables: Sequence[str],
    svg: Callable[[str], str],
) -> str:
    """The whole report: findings and warnings first, then each section that has content.

    `svg` gives the picture of the plot of that name.
    """
    template = _templates().get_template("report.html")
    return template.render(
        gist=text.gist(title, sections),
        sections=[section for section in sections if section.content],
        version=run.get("versions", {}).get("ideomotor", __version__),
        seed=run.get("seed"),
        tables=tables,
        picture_of=lambda plot: base64.b64encode(svg(plot.name).encode()).decode(),
    )


def card(gist: Section, tables: Mapping[str, pd.DataFrame], path: Path | None) -> str:
    """The summary for a notebook. It draws nothing and sets no styles beyond itself."""
    return _templates().get_template("card.html").render(gist=gist, tables=tables, path=path)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("ideomotor.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        cells=lambda listing: text.cells(listing, LISTED_ROWS),
        kind=lambda block: type(block).__name__,
    )
    return templates
