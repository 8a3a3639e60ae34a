"""The search models on real data, and the exact belief against a block's length.

The first figures are one warm `ideomotor fit` of all seven models to the 84 people of Feher da
Silva et al. (2017), on two workers, with the report. The rest are the CPU time of one `dbm-match`
log-likelihood in a single block, per parameter vector and without compiling.
"""

from pathlib import Path

from benchmarks.harness import Bench, Limit, require, timed

ORDER = 215
DATA = Path(__file__).parents[3] / "shared/data/search/feherdasilva2017/bdata.csv"
LENGTHS = (100, 1000, 10_000)


def evaluation(locations: int, length: int) -> float:
    import numpy as np
    import pandas as pd

    import ideomotor
    from ideomotor.inference.likelihood import Likelihood
    from ideomotor.inference.space import Space
    from ideomotor.tables import Reading

    rng, model = np.random.default_rng(0), ideomotor.find_model("dbm-match")
    trials = pd.DataFrame(rng.integers(locations, size=(length, 2)), columns=["target", "choice"])
    space = Space.default(model)
    likelihood = Likelihood(space, model.prepare(model.paradigm.read(trials, Reading()).frame))
    points = space.draw(rng, model.batch)
    likelihood(points)
    return timed(lambda: likelihood(points), 0.3)[1][0] / model.batch


def run(bench: Bench) -> list[Limit]:
    require(DATA.exists(), "This needs ../shared/data/search.")
    learners = [f"{a}-{b}" for a in ("dbm", "fbm") for b in ("max", "match", "softmax")]
    models = " ".join(f"--model {name}" for name in [*learners, "melioration"])
    line = f"fit {DATA} --column target=x --column choice=y {models} --workers 2"
    bench.ideomotor(f"{line} --where participant<3 --out first", cache="search")
    cost = bench.ideomotor(f"{line} --out fitted", cache="search")
    return [
        Limit("Seven search models, 84 people, warm", cost.wall, "s", 30, cost),
        Limit("Peak memory of that", cost.memory / 1e9, "GB", 2),
        *(
            Limit(
                f"One likelihood, {locations} locations, a block of {length:,}",
                1000 * bench.call(evaluation, locations=locations, length=length),
                "ms",
                None,
            )
            for locations in (2, 3)
            for length in LENGTHS
        ),
    ]
