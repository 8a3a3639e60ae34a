"""The memory that a large study needs.

The figure is the peak resident size of a cold `ideomotor fit --model dbm-ddm` of 500 simulated
people of 1,000 trials, on two workers, with the report. It is summed over the process and its
workers, ten times a second, so libraries that they share count once for each.
"""

from benchmarks.harness import Bench, Limit
from benchmarks.rows._two_choice import simulate

ORDER = 210


def run(bench: Bench) -> list[Limit]:
    study = simulate(bench, 500, 1000)
    cost = bench.ideomotor(f"fit {study} --model dbm-ddm --workers 2 --out fitted")
    return [Limit("Peak memory, 500 people × 1,000 trials", cost.memory / 1e9, "GB", 2, cost)]
