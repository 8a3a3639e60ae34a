"""How long the first commands take.

Each figure is the wall time of a whole process, on all cores. `--help` is the median of 9 runs. The
demo runs cold, with an empty compilation cache, and then warm, with that cache and a new folder.
"""

from benchmarks.harness import Bench, Limit

ORDER = 200


def run(bench: Bench) -> list[Limit]:
    helps = sorted((bench.ideomotor("--help") for _ in range(9)), key=lambda cost: cost.wall)
    cold, warm = (bench.ideomotor(f"demo --out {out}", cache="demo") for out in ("cold", "warm"))
    figures = [("`--help`", helps[4], 0.3), ("Demo, cold", cold, 30), ("Demo, warm", warm, 10)]
    return [Limit(work, cost.wall, "s", target, cost) for work, cost, target in figures]
