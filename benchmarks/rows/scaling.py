"""How a fit's time changes with the workers and with the people.

Each run is a whole `ideomotor fit --model dbm-ddm` of simulated people of 240 trials, with the
report, after a small untimed fit has filled the compilation cache. The first figure is the wall
time of 500 people on one worker over that on two, so it needs two idle cores; both runs must give
the same estimates. The second is the wall time of 5,000 people over that of 500, on two workers,
where 10 is linear.
"""

from benchmarks.harness import Bench, Cost, Limit, require
from benchmarks.rows._two_choice import simulate

ORDER = 220


def run(bench: Bench) -> list[Limit]:
    def fit(study: str, workers: int, out: str) -> Cost:
        line = f"fit {study} --model dbm-ddm --workers {workers} --out {out}"
        return bench.ideomotor(line, cache="scaling")

    fit(simulate(bench, 4), 1, "first")
    study = simulate(bench, 500)
    one, two = fit(study, 1, "one"), fit(study, 2, "two")
    estimates = {(bench.folder / out / "estimates.csv").read_bytes() for out in ("one", "two")}
    require(len(estimates) == 1, "The estimates depend on the number of workers.")
    many = fit(simulate(bench, 5000), 2, "many")
    return [
        Limit(
            "500 people on 2 workers: speed over 1 worker", one.wall / two.wall, "×", 1.7, two, True
        ),
        Limit("5,000 people: wall time over 500", many.wall / two.wall, "×", 11, many),
        Limit("Peak memory, 5,000 people", many.memory / 1e9, "GB", 4),
    ]
