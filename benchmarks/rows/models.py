"""Every model's `fit`, at the usual size and ten times that.

The usual size is 3 simulated people who do the model's published design. The two larger studies
have ten times the trials a person, and ten times the people. A cold run is the command with an
empty compilation cache, and a warm run is the same command again into a new folder; both include
imports, reading, the result folder and the report. "Python" is a second call of `ideomotor.fit` in
one process, which saves and draws nothing. Figures are CPU seconds on one worker, with two models
timed at once. Memory is the highest peak of any of a model's commands.

`infomax` solves thousands of saccades in each new process. The second call in Python reuses them.
"""

from benchmarks.harness import Bench, Timings, require
from benchmarks.rows._sweep import Job, measured, side_by_side

ORDER = 300
PEOPLE = 3


def _time(bench: Bench, model: str) -> Timings:
    import pandas as pd

    def study(name: str, people: int, trials: str = "") -> Job:
        bench.ideomotor(f"simulate --model {model} --subjects {people} {trials} --out {name}.csv")
        return Job("fit", {"data": f"{name}.csv", "models": model, "workers": 1})

    costs = measured(bench, study("usual", PEOPLE), "usual")
    first = pd.read_csv(bench.folder / "usual.csv").query("subject == 1")
    trials = len(first.drop_duplicates([key for key in ("block", "trial") if key in first]))
    larger = {
        "people": (study("people", 10 * PEOPLE), ["warm"]),
        "trials": (study("trials", PEOPLE, f"--trials {10 * trials}"), ["cold", "warm"]),
    }
    for name, (job, ways) in larger.items():
        found = measured(bench, job, name, ways)
        costs |= {f"10× {name}, {way}": cost for way, cost in found.items()}
    for path in bench.folder.glob("*/fits.csv"):
        require((pd.read_csv(path)["status"] != "failed").all(), f"A fit of {model} failed.")
    return Timings(f"`{model}`, {trials:,} trials", costs)


def run(bench: Bench) -> list[Timings]:
    from ideomotor.paradigms import model_names

    return side_by_side(bench, _time, model_names())
