from pathlib import Path
from typing import Annotated

import typer

import ideomotor
from ideomotor.cli import common
from ideomotor.cli.common import pairs, repeated


def recover(
    models: common.Models,
    out: common.Out,
    data: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DATA...]", help="Your files, to use their trials and people."),
    ] = None,
    subjects: Annotated[
        int | None, typer.Option(metavar="N", help="People per model.  [default: 40, or DATA's]")
    ] = None,
    trials: common.Trials = None,
    population: common.Population = None,
    from_result: Annotated[
        Path | None, repeated("--from", "RESULT", "A fit of DATA, to save fitting it again.")
    ] = None,
    columns: common.Columns = None,
    where: common.Where = None,
    derive: common.Derive = None,
    held: common.Held = None,
    vary: common.Vary = None,
    priors: common.Priors = None,
    seed: common.Seed = 0,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Simulate people and refit them: can parameters and models be told apart?"""
    result = ideomotor.recover(
        models,
        subjects,
        trials,
        data=data or None,
        **common.reading(columns, where, derive),
        **common.modelling(held, vary, priors),
        population=pairs("--population", population),
        from_result=from_result,
        **common.running(seed, workers, scheduler, out, overwrite),
    )
    common.finish(result)
