from typing import Annotated

import typer

import ideomotor
from ideomotor.cli.common import Out, Overwrite, Seed, Workers, finish

_STUDIES = "search, two-choice, eye, approach-avoidance, driving, faces or reach.  [default: all]"


def reproduce(
    out: Out,
    studies: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY...]", help=_STUDIES)
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate the published studies, and set each claim beside our result."""
    result = ideomotor.reproduce(
        studies or (), seed=seed, workers=workers, out=out, overwrite=overwrite
    )
    finish(result)
