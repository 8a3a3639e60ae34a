"""Trajectory measures of 1,140 mouse paths, beside mousetrap where R has it.

The data are Kieslich and Henninger's (2017) `KH2017_raw.csv` if it lies in
`../shared/data/reach/kh2017/`, and otherwise as many simulated paths in the same form. Both sides
start from the table in memory, with lists in its cells. They parse the lists, remap, align and
time-normalise the paths, and compute the measures and sample entropy. Ours also finds clusters and
path types. Starting either program is not timed. Maximum deviations must agree to 1e-6.

mousetrap is run only if `Rscript` is on PATH and has it installed. Otherwise the table gives our
time alone, and **no ratio is measured**. The limit is then a thirtieth of the 7.5 s that mousetrap
3.2 took on these data on another machine.
"""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.harness import HERE, Bench, Comparison, Cost, Limit, require, timed

ORDER = 70
PUBLIC = HERE.parents[1] / "shared" / "data" / "reach" / "kh2017" / "KH2017_raw.csv"
SCRIPT = """
suppressMessages(library(mousetrap))
raw <- read.csv("paths.csv")
took <- system.time({
  paths <- mt_align_start(mt_remap_symmetric(mt_import_mousetrap(raw)))
  paths <- mt_sample_entropy(mt_time_normalize(mt_measures(paths)))
})
cat(took[["user.self"]] + took[["sys.self"]], took[["elapsed"]], file = "took.txt")
write(format(paths$measures$MAD, digits = 15), "mad.txt", ncolumns = 1)
"""


def write_paths() -> None:
    import ideomotor

    study = ideomotor.simulate("reach-conflict", 60, 19)
    study = study.assign(timestamps=1000 * study["time"], xpos=study["x"], ypos=study["y"])
    trials = study.groupby(["subject", "trial"], sort=False)[["timestamps", "xpos", "ypos"]]
    trials.agg(lambda samples: str(samples.tolist())).to_csv("paths.csv")


def ours() -> dict[str, Any]:
    import pandas as pd

    from ideomotor.paradigms.reach import reading
    from ideomotor.paradigms.reach.measures import Measures
    from ideomotor.tables import Reading

    raw = pd.read_csv("paths.csv")
    frame = reading.read(raw, Reading()).frame
    measures, alone = timed(lambda: Measures.of(frame), 0.5)
    _, time = timed(lambda: Measures.of(reading.read(raw, Reading()).frame), 2.0)
    return {
        "mad": measures.trials.sort_values("_row")["mad"].to_numpy(),
        "time": time,
        "alone": alone,
    }


def _has_mousetrap() -> bool:
    check = ["Rscript", "-e", "library(mousetrap)"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(check, capture_output=True).returncode
    )


def _numbers(path: Path) -> list[float]:
    return [float(each) for each in path.read_text().split()]


def run(bench: Bench) -> list[Comparison | Limit]:
    if PUBLIC.exists():
        shutil.copyfile(PUBLIC, bench.folder / "paths.csv")
    else:
        bench.call(write_paths)
    work = f"Trajectory measures, {'KH2017' if PUBLIC.exists() else '1,140 simulated paths'}"
    mine = bench.call(ours)
    cost = Cost(*mine["time"])
    alone = Limit(f"{work}, without parsing and checking the table", mine["alone"][0], "s", None)
    if not _has_mousetrap():
        note = "mousetrap was not installed, so the ratio to it was not measured."
        return [Limit(f"{work} (mousetrap not run)", cost.cpu, "s", 7.5 / 30, note=note), alone]
    (bench.folder / "peer.R").write_text(SCRIPT)
    bench.command(["Rscript", "peer.R"], cache="")
    pairs = zip(mine["mad"], _numbers(bench.folder / "mad.txt"), strict=True)
    require(all(abs(one - other) < 1e-6 for one, other in pairs), "The deviations differ.")
    return [
        Comparison(work, cost, "mousetrap", Cost(*_numbers(bench.folder / "took.txt")), 30),
        alone,
    ]
