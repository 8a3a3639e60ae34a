from pathlib import Path
from typing import Annotated

import typer

import ideomotor
from ideomotor.cli import common
from ideomotor.cli.common import repeated


def fit(
    data: common.Files,
    models: common.Models,
    out: common.Out,
    columns: common.Columns = None,
    where: common.Where = None,
    derive: common.Derive = None,
    by: Annotated[
        list[str] | None, repeated("--by", "COLUMN", "Fit each level of this column separately.")
    ] = None,
    pool: Annotated[bool, typer.Option("--pool", help="Fit everyone as one.")] = False,
    held: common.Held = None,
    vary: common.Vary = None,
    priors: common.Priors = None,
    from_result: common.From = None,
    participants: Annotated[
        Path | None,
        repeated("--participants", "FILE", "A row per person (and session): group, scores."),
    ] = None,
    hierarchical: Annotated[
        bool,
        typer.Option("--hierarchical", help="Fit the population, and shrink people toward it."),
    ] = False,
    effects: Annotated[
        list[str] | None,
        repeated("--effect", "'PARAMETER ~ TERMS'", "Regress a parameter on people's columns."),
    ] = None,
    seed: common.Seed = 0,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Fit models to each person, compare them and write a report."""
    result = ideomotor.fit(
        data,
        models,
        **common.reading(columns, where, derive),
        by=by or (),
        pool=pool,
        **common.modelling(held, vary, priors),
        from_result=from_result,
        participants=participants,
        hierarchical=hierarchical,
        effects=effects or (),
        **common.running(seed, workers, scheduler, out, overwrite),
    )
    common.finish(result)
