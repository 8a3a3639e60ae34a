from typing import Annotated

import ideomotor
from ideomotor.cli import common

_BETWEEN = "The column of occasions, or 'halves'.  [default: session if there are several]"


def reliability(
    data: common.Files,
    models: common.Models,
    out: common.Out,
    between: Annotated[str | None, common.repeated("--between", "COLUMN", _BETWEEN)] = None,
    columns: common.Columns = None,
    where: common.Where = None,
    derive: common.Derive = None,
    held: common.Held = None,
    vary: common.Vary = None,
    priors: common.Priors = None,
    from_result: common.From = None,
    seed: common.Seed = 0,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Test-retest or split-half agreement of each parameter."""
    result = ideomotor.reliability(
        data,
        models,
        between=between,
        **common.reading(columns, where, derive),
        **common.modelling(held, vary, priors),
        from_result=from_result,
        **common.running(seed, workers, scheduler, out, overwrite),
    )
    common.finish(result)
