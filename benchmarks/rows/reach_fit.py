"""A cold fit of `reach-conflict` to 41 people's mouse paths, with its report.

The data are the 15,744 trials of Faulkenberry and colleagues' (2016) second experiment if they lie
in `../shared/data/reach/faulkenberry2016/`, and otherwise as many simulated ones. The figures are
the whole command's wall time on two workers, and its peak memory.
"""

import shutil

from benchmarks.harness import HERE, Bench, Limit

ORDER = 216
PUBLIC = HERE.parents[1] / "shared/data/reach/faulkenberry2016/exp2_raw_tracks.csv.gz"


def run(bench: Bench) -> list[Limit]:
    if PUBLIC.exists():
        shutil.copyfile(PUBLIC, bench.folder / "study.csv.gz")
        study, data = (
            "digit size",
            "study.csv.gz --column subject=file --column condition=congruent",
        )
    else:
        bench.ideomotor(
            "simulate --model reach-conflict --subjects 41 --trials 384 --out study.csv"
        )
        study, data = "simulated", "study.csv"
    cost = bench.ideomotor(f"fit {data} --model reach-conflict --workers 2 --out fitted")
    work = f"41 people's mouse paths ({study})"
    return [
        Limit(f"{work}: fit", cost.wall, "s", 60, cost),
        Limit(f"{work}: memory", cost.memory / 1e9, "GB", 2),
    ]
