"""`ideomotor measure`."""

from pathlib import Path
from typing import Annotated

from ideomotor.cli import common
from ideomotor.cli.common import pairs, repeated


def measure(
    paradigm: common.ParadigmName,
    data: common.Files,
    out: common.Out,
    column: common.Columns = None,
    where: common.Where = None,
    derive: common.Derive = None,
    participants: Annotated[
        Path | None, repeated("--participants", "FILE", "A row per person: group, scores.")
    ] = None,
    models: Annotated[
        Path | None, repeated("--models", "DIR", "Faces: a folder of networks, with models.toml.")
    ] = None,
    align: Annotated[
        list[Path] | None, repeated("--align", "DATA", "Faces: a driving file or folder.")
    ] = None,
    align_column: Annotated[
        list[str] | None, repeated("--align-column", "ROLE=NAME", "--column, for --align's files.")
    ] = None,
    align_where: Annotated[
        list[str] | None, repeated("--align-where", "EXPR", "--where, for --align's files.")
    ] = None,
    align_derive: Annotated[
        list[str] | None, repeated("--align-derive", "NAME=EXPR", "--derive, for --align's files.")
    ] = None,
    from_result: Annotated[
        Path | None, repeated("--from", "RESULT", "Faces: a driving fit, for each person's goal.")
    ] = None,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Model-free measures, per trial and per person."""
    from ideomotor.workflows.measure import measure

    result = measure(
        paradigm,
        data,
        **common.reading(column, where, derive),
        participants=participants,
        models=models,
        align=align or None,
        align_columns=pairs("--align-column", align_column),
        align_where=align_where or (),
        align_derive=pairs("--align-derive", align_derive),
        from_result=from_result,
        workers=workers,
        scheduler=scheduler,
        out=out,
        overwrite=overwrite,
    )
    common.finish(result)
