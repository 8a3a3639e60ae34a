"""`ideomotor groups`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ideomotor.cli import common


def groups(
    tables: Annotated[
        list[Path],
        typer.Argument(metavar="TABLE...", help="Tables or result folders, joined by person."),
    ],
    formula: Annotated[
        str,
        typer.Option(metavar="F", help="As in lme4: 'goal ~ group * block + (1 | subject)'."),
    ],
    out: common.Out,
    participants: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A row per person, or per person and session."),
    ] = None,
    where: common.Where = None,
    derive: common.Derive = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Do groups differ? A mixed model, with tests, contrasts and plots."""
    from ideomotor.workflows.groups import groups

    rows: Any = {"where": where or (), "derive": common.pairs("--derive", derive)}
    common.finish(
        groups(tables, formula, participants=participants, out=out, overwrite=overwrite, **rows)
    )
