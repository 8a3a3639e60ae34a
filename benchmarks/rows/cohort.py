"""Sixty-six simulated drivers, from both tasks' files to group statistics.

The commands are those of the [driving page](driving.md), on two workers and with an empty
compilation cache: fit Move-and-Go (120 trials each), fit Speed-and-Stop from it (60 trials of 10 s,
a goal per block), and compare the four BDI bands on goal, motivation and both speeds. Each command
writes its report. Writing the simulated files is not timed. Every fit must be accepted, and every
planted effect found at p < 0.01.
"""

import csv

from benchmarks.harness import Bench, Cost, Limit, require

ORDER = 220
BAND = "cut(bdi,5,19,28)"
GROUPS = {
    "goal": ("driving", f"{BAND}*factor(block)+(1|subject)"),
    "motivation": ("driving", BAND),
    "sensory_speed": ("speeds", BAND),
    "motor_speed": ("speeds", BAND),
}


def write_files() -> None:
    import ideomotor

    ideomotor.simulate_cohort("cohort")


def _rows(bench: Bench, path: str) -> list[dict[str, str]]:
    with (bench.folder / path).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def run(bench: Bench) -> list[Limit]:
    bench.call(write_files)
    lines = [
        "fit cohort/move-and-go --model move-and-go --workers 2 --out speeds",
        "fit cohort/speed-and-stop --model speed-and-stop --from speeds --vary goal=block "
        "--workers 2 --out driving",
        *(
            f"groups {fit} --participants cohort/participants.csv --formula {name}~{terms} "
            f"--out {name}"
            for name, (fit, terms) in GROUPS.items()
        ),
    ]
    costs = [bench.ideomotor(line, cache="cohort") for line in lines]
    fits = _rows(bench, "speeds/fits.csv") + _rows(bench, "driving/fits.csv")
    require([row["status"] for row in fits] == ["ok"] * 132, "Some fit was not accepted.")
    for name in GROUPS:
        tests = [row for row in _rows(bench, f"{name}/tests.csv") if "bdi" in row["term"]]
        require(tests and all(float(row["p"]) < 0.01 for row in tests), f"No effect on {name}.")
    memory = max(each.memory for each in costs)
    total = Cost(sum(each.cpu for each in costs), sum(each.wall for each in costs), memory)
    work = "66 drivers from files to group statistics"
    return [
        Limit(f"{work}, wall time", total.wall, "s", 120, total),
        Limit(f"{work}, peak memory", memory / 1e9, "GB", 2, total),
    ]
