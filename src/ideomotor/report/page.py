"""Sections as one HTML page, and as a notebook's card."""

import base64
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ideomotor import __version__
from ideomotor.report import text
from ideomotor.sections import Plot, Section

LISTED_ROWS = 120


def page(
    title: str, sections: Sequence[Section], run: Mapping[str, Any], tables: Sequence[str]
) -> str:
    """The whole report: findings and warnings first, then each section that has content."""
    template = _templates().get_template("report.html")
    return template.render(
        gist=text.gist(title, sections),
        sections=[section for section in sections if section.content],
        version=run.get("versions", {}).get("ideomotor", __version__),
        seed=run.get("seed"),
        tables=tables,
    )


def card(gist: Section, tables: Mapping[str, pd.DataFrame], path: Path | None) -> str:
    """The summary for a notebook. It draws nothing and sets no styles beyond itself."""
    return _templates().get_template("card.html").render(gist=gist, tables=tables, path=path)


def _image(plot: Plot) -> str | None:
    """A plot as a data address. One that cannot be drawn must not cost the user their results."""
    from ideomotor.report.drawing import svg

    try:
        return "data:image/svg+xml;base64," + base64.b64encode(svg(plot).encode()).decode()
    except Exception as error:
        warnings.warn(f"A figure could not be drawn ({error!r}): {plot.caption}", stacklevel=1)
        return None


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
        image=_image,
        cells=lambda listing: text.cells(listing, LISTED_ROWS),
        kind=lambda block: type(block).__name__,
    )
    return templates
