"""How a fit's time changes with the number of parameters.

Three simulated people of 480 trials are fitted with drift, boundary and non-decision time each
varied over 3 cells, and then over 12: 9 parameters and 36 for `ddm`, and two more for `dbm-ddm`.
Each time is that of one `ideomotor.fit` on one worker, with an empty compilation cache. It includes
compiling and the predictions, but not the imports. Every fit must be `ok`.
"""

from typing import Any

from benchmarks.harness import Bench, Cost, Limit, require, timed
from benchmarks.rows._two_choice import simulate

ORDER = 218


def ours(path: str, model: str, cells: int) -> dict[str, Any]:
    import pandas as pd

    from ideomotor import fit

    trials = pd.read_csv(path)
    trials["cell"] = trials.index % cells
    vary = dict.fromkeys(["drift", "boundary", "nondecision"], "cell")
    result, time = timed(lambda: fit(trials, [model], vary=vary, workers=1))
    return {"ok": bool(result.ok), "time": time}


def run(bench: Bench) -> list[Limit]:
    study, limits = simulate(bench, 3, 480), []
    for model in ("ddm:plain=yes", "dbm-ddm:plain=yes"):
        few, many = (bench.call(ours, path=study, model=model, cells=cells) for cells in (3, 12))
        require(few["ok"] and many["ok"], f"A fit of {model} was not ok.")
        ratio = many["time"][0] / few["time"][0]
        limits.append(
            Limit(f"`{model}`, 12 cells: CPU time over 3", ratio, "×", 5, Cost(*many["time"]))
        )
    return limits
