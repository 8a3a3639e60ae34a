"""The time and memory of a whole hierarchical fit.

Each figure is of a cold `ideomotor fit --model dbm-ddm --hierarchical` of simulated people of 240
trials, on two workers, with the report. Every population quantity must pass its checks.
"""

import csv

from benchmarks.harness import Bench, Cost, Limit, require
from benchmarks.rows._two_choice import simulate

ORDER = 212


def _fit(bench: Bench, people: int) -> tuple[Cost, str]:
    out = f"fitted-{people}"
    options = f"--model dbm-ddm --hierarchical --workers 2 --out {out}"
    cost = bench.ideomotor(f"fit {simulate(bench, people)} {options}")
    population, fits = (
        list(csv.DictReader((bench.folder / out / name).read_text("utf-8-sig").splitlines()))
        for name in ("population.csv", "fits.csv")
    )
    require(all(row["status"] == "ok" for row in population), "The population is unreliable.")
    fewest = min(float(row["ess"]) for row in population)
    passed = sum(row["status"] == "ok" for row in fits)
    return cost, f"At least {fewest:,.0f} effective draws; {passed} people passed their checks."


def run(bench: Bench) -> list[Limit]:
    (usual, usual_note), (large, large_note) = _fit(bench, 42), _fit(bench, 500)
    return [
        Limit(
            "Hierarchical fit of 42 × 240, wall time", usual.wall, "s", 60, usual, note=usual_note
        ),
        Limit(
            "Peak memory, hierarchical fit of 500 × 240",
            large.memory / 1e9,
            "GB",
            4,
            large,
            note=large_note,
        ),
    ]
