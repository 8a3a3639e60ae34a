"""Inverse optimal control of Bonnen et al.'s (2015) tracking data, beside lqg's `BoundedActor`.

Both sides score the same 120 trials of 1,007 transitions, in double precision and on one thread,
with nine parameters: a target noise for each of six conditions, cursor noise, motor noise and the
cost of effort. The first line is one compiled call of the log-likelihood and its gradient in the
parameters' logarithms, averaged over 2 CPU seconds. Values must agree to 1e-9, and gradients to
1e-6, of their size.

For the cold fit, ours is the whole process `ideomotor fit --vary target_noise=condition` with an
empty compilation cache: imports, reading the CSV file, compiling, the posterior, predictions and
the report. lqg's is only compiling that call and climbing to the maximum with SciPy's L-BFGS-B,
from one start. Both must reach the same log-likelihood within 0.01.

lqg has a model per condition, and most of its time goes in compiling all six. The lines marked
"mapped" wrap it in `jax.vmap`, so that it compiles one.

The data are not ours to ship: the row needs `../shared/data/tracking/bonnen2015/data.mat`, or
`BENCHMARK_BONNEN` set to that file.
"""

import csv
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.harness import HERE, Bench, Comparison, Cost, Peer, require, timed

ORDER = 60
MODEL = "tracking:delay=0.2,skip=3,target_step=1"
START = [8.5, 9.7, 11.8, 19.9, 28.5, 51.6, 12.5, 0.5, 0.05]


def write_table(path: str) -> None:
    from tests.tracking.bonnen import table

    table(path).to_csv("bonnen.csv", index=False)


def _measure(log_likelihood: Callable[[Any], Any]) -> tuple[Any, dict[str, Any]]:
    import jax
    import numpy as np

    compiled, start = jax.jit(jax.value_and_grad(log_likelihood)), np.log(START)
    (value, gradient), first = timed(lambda: jax.block_until_ready(compiled(start)))
    _, time = timed(lambda: jax.block_until_ready(compiled(start)), 2.0)
    return compiled, {"value": value, "gradient": gradient, "time": time, "first": first}


def ours() -> dict[str, Any]:
    from ideomotor.inference.likelihood import Likelihood
    from ideomotor.inference.request import Request
    from ideomotor.tables import Reading

    request = Request(MODEL, vary={"target_noise": "condition"})
    frame = request.paradigm.read("bonnen.csv", Reading()).frame
    (space,) = request.spaces(frame)
    return _measure(Likelihood(space, space.model.prepare(frame)).traced)[1]


def peer(path: str, mapped: bool) -> dict[str, Any]:
    import jax

    jax.config.update("jax_enable_x64", True)
    import numpy as np
    from lqg.tracking import BoundedActor
    from scipy.io import loadmat
    from scipy.optimize import minimize

    mat = loadmat(path)
    pairs = np.stack([mat["target"][:, 180:-12], mat["response"][:, 192:]], axis=-1)
    pairs, widths = pairs - pairs[:, :1, :1], mat["sigma"].ravel()
    data = np.array([pairs[widths == width] for width in np.unique(widths)])

    def total(logs: Any) -> Any:
        values = jax.numpy.exp(logs)
        shared = dict(
            zip(("sigma_cursor", "action_variability", "action_cost"), values[6:], strict=True)
        )

        def condition(noise: Any, trials: Any) -> Any:
            actor = BoundedActor(sigma_target=noise, T=data.shape[2] - 1, **shared)
            return actor.log_likelihood(trials).sum()

        if mapped:
            return jax.vmap(condition)(values[:6], data).sum()
        return sum(map(condition, values[:6], data, strict=False))

    compiled, found = _measure(total)

    def objective(logs: Any) -> Any:
        return [-np.asarray(each) for each in compiled(logs)]

    options = {"ftol": 1e-10}
    best, climb = timed(
        lambda: minimize(objective, np.log(START), jac=True, method="L-BFGS-B", options=options)
    )
    return found | {"best": -best.fun, "calls": best.nfev, "fit": np.add(found["first"], climb)}


def run(bench: Bench) -> list[Comparison]:
    usual = HERE.parents[1] / "shared/data/tracking/bonnen2015/data.mat"
    path = Path(os.environ.get("BENCHMARK_BONNEN", usual)).resolve()
    require(path.exists(), "Set BENCHMARK_BONNEN to Bonnen et al.'s data.mat.")
    bench.call(write_table, path=str(path))
    mine, figures = bench.call(ours), []
    line = f"fit bonnen.csv --model {MODEL} --vary target_noise=condition --workers 1 --out fitted"
    cold = bench.ideomotor(line)
    with (bench.folder / "fitted/fits.csv").open(encoding="utf-8-sig") as file:
        best = float(next(csv.DictReader(file))["log_likelihood"])
    for name, mapped in [("lqg 0.3.1", False), ("lqg, mapped", True)]:
        theirs = bench.call(peer, Peer("lqg"), path=str(path), mapped=mapped)
        require(abs(mine["value"] / theirs["value"] - 1) < 1e-9, "The log-likelihoods differ.")
        pairs = zip(mine["gradient"], theirs["gradient"], strict=True)
        require(all(abs(one / other - 1) < 1e-6 for one, other in pairs), "The gradients differ.")
        require(abs(best - theirs["best"]) < 0.01, f"The maxima are {best} and {theirs['best']}.")
        note = f"{name}: {theirs['first'][0]:.1f} CPU s compiling, then {theirs['calls']} calls."
        call = "Tracking likelihood and gradient, Bonnen data"
        target = None if mapped else 5
        figures += [
            Comparison(call, Cost(*mine["time"]), name, Cost(*theirs["time"]), 20),
            Comparison("Cold tracking fit", cold, name, Cost(*theirs["fit"]), target, note),
        ]
    return figures
