"""The diffusion's log-likelihood and its gradient, beside HSSM's analytical one compiled by JAX.

Both sides get the same 10,080 simulated trials, each with its own start, in double precision and on
one thread. A call gives the summed log density and its gradient in drift, boundary, non-decision
time and every start. Compiling is not timed; the figure is the mean over 2 CPU seconds of calls.
Values and gradients must agree to 1e-8, relative to 1 plus their size.

HSSM sums 20 terms of each series by default, more than double precision needs. The second line cuts
that to 11, where its error on these times is about 1e-10, like ours.
"""

from collections.abc import Callable
from typing import Any

from benchmarks.harness import Bench, Comparison, Cost, require, timed
from benchmarks.rows._two_choice import HSSM, PEOPLE, TRIALS

ORDER = 10
COUNT = PEOPLE * TRIALS
DRIFT, BOUNDARY, NONDECISION = 1.8, 1.2, 0.25


def write_trials() -> None:
    import numpy as np

    from ideomotor.theory.diffusion import sample_passages

    rng = np.random.default_rng(1)
    start = rng.uniform(0.3, 0.7, COUNT)
    time, upper = sample_passages(rng, np.full(COUNT, DRIFT), np.full(COUNT, BOUNDARY), start)
    np.save("trials.npy", [time + NONDECISION, np.where(upper, 1.0, -1.0), start])


def _measure(log_likelihood: Callable[..., Any]) -> dict[str, Any]:
    import jax
    import numpy as np

    rt, response, start = np.load("trials.npy")
    numbers = [np.float64(value) for value in (DRIFT, BOUNDARY, NONDECISION)]
    arguments = jax.device_put([*numbers, start, rt, response])
    compiled = jax.jit(jax.value_and_grad(log_likelihood, argnums=(0, 1, 2, 3)))
    jax.block_until_ready(compiled(*arguments))
    (value, gradient), time = timed(lambda: jax.block_until_ready(compiled(*arguments)), 2.0)
    require(value.dtype == np.float64, "The likelihood is not in double precision.")
    return {"values": np.hstack([value, *gradient]), "time": time}


def ours() -> dict[str, Any]:
    from ideomotor.theory.diffusion import log_density

    def total(drift: Any, boundary: Any, delay: Any, start: Any, rt: Any, response: Any) -> Any:
        mirrored = 0.5 - response * (start - 0.5)
        return log_density(rt - delay, -response * drift, boundary, mirrored).sum()

    return _measure(total)


def peer(options: dict[str, int]) -> dict[str, Any]:
    import hssm
    import pytensor.tensor as pt
    from hssm.likelihoods import logp_ddm
    from pymc.sampling.jax import get_jaxified_graph

    hssm.set_floatX("float64")
    drift, boundary, delay = (pt.dscalar() for _ in range(3))
    start, rt, response = (pt.tensor(dtype="float64", shape=(COUNT,)) for _ in range(3))
    # HSSM's boundary is half of ours.
    terms = logp_ddm(pt.stack([rt, response], axis=1), drift, boundary / 2, start, delay, **options)
    graph = get_jaxified_graph([drift, boundary, delay, start, rt, response], [terms.sum()])
    return _measure(lambda *arguments: graph(*arguments)[0])


def run(bench: Bench) -> list[Comparison]:
    bench.call(write_trials)
    mine, figures = bench.call(ours), []
    for name, options, target in [("HSSM 0.5.0", {}, 4), ("HSSM, 11 terms", {"k_terms": 11}, None)]:
        theirs = bench.call(peer, HSSM, options=options)
        pairs = zip(mine["values"], theirs["values"], strict=True)
        gaps = [abs(one - other) / (1 + abs(other)) for one, other in pairs]
        require(all(gap < 1e-8 for gap in gaps), f"{name} differs by {max(gaps):.1e}.")
        figures.append(
            Comparison(
                "Diffusion likelihood and gradient, per trial",
                Cost(*mine["time"]) / COUNT,
                name,
                Cost(*theirs["time"]) / COUNT,
                target,
                f"The largest difference from {name} was {max(gaps):.0e}.",
            )
        )
    return figures
