"""Every other command, at the usual size and ten times that.

The usual size is given in each line; the larger one has ten times the people, or for `power` the
simulations. Studies are simulated on each paradigm's published design. The ways of running and the
figures are as under `models`. The [faces](#faces) and [lab](#lab) benchmarks time `measure faces`
and `run`. The most memory goes to reading 100 drivers from one CSV file, of about 0.6 GB.
"""

from collections.abc import Callable

from benchmarks.harness import Bench, Timings
from benchmarks.rows._sweep import WAYS, Job, measured, side_by_side

ORDER = 310
SIMULATED_BY = {
    "two-choice": "dbm-ddm",
    "search": "dbm-match",
    "move-and-go": "move-and-go",
    "driving": "speed-and-stop",
    "tracking": "tracking",
    "reach": "reach-conflict",
    "eye": "internal-feedback",
}
ONE = {"workers": 1}
Line = tuple[str, int, Callable[[Bench, int], Job]]
"""A label, the usual number of people (0 where there is one size), and the job for a number."""


def _study(bench: Bench, model: str, people: int) -> str:
    name = f"study-{people}.csv"
    bench.ideomotor(f"simulate --model {model} --subjects {people} --out {name}")
    return name


def _paradigm(paradigm: str, model: str) -> list[Line]:
    def given(bench: Bench, people: int) -> dict[str, str]:
        return {"paradigm": paradigm, "data": _study(bench, model, people)}

    return [
        (f"simulate {model}", 10, lambda _, n: Job("simulate", {"model": model, "subjects": n})),
        (f"check {paradigm}", 10, lambda b, n: Job("check", given(b, n), saves=False)),
        (f"measure {paradigm}", 10, lambda b, n: Job("measure", given(b, n) | ONE)),
    ]


def _fitting(command: str, **options: object) -> Callable[[Bench, int], Job]:
    return lambda bench, people: Job(
        command, {"data": _study(bench, "dbm-ddm", people), "models": "dbm-ddm", **options, **ONE}
    )


def _groups(bench: Bench, people: int) -> Job:
    formula = "log(rt) ~ stimulus * block + (1 + block | subject)"
    return Job("groups", {"tables": _study(bench, "dbm-ddm", people), "formula": formula})


def _power(_: Bench, people: int) -> Job:
    effect = {"parameter": "drift", "effect_size": 0.5, "simulations": people // 2}
    return Job("power", {"model": "dbm-ddm", **effect, **ONE})


LINES: list[Line] = [
    ("reproduce", 0, lambda *_: Job("reproduce", ONE)),
    ("demo", 0, lambda *_: Job("demo")),
    ("models", 0, lambda *_: Job("models", saves=False)),
    ("fit --hierarchical", 10, _fitting("fit", hierarchical=True)),
    ("reliability", 10, _fitting("reliability")),
    ("recover", 10, lambda _, n: Job("recover", {"models": "dbm-ddm", "subjects": n, **ONE})),
    ("power", 20, _power),
    ("groups", 40, _groups),
    *(line for pair in SIMULATED_BY.items() for line in _paradigm(*pair)),
]


def _time(bench: Bench, line: Line) -> Timings:
    label, people, job = line
    # `reproduce` is minutes long, and only a sequence of the other functions.
    ways = WAYS[:2] if label == "reproduce" else WAYS
    costs = measured(bench, job(bench, people), "usual", ways)
    if people:
        larger = measured(bench, job(bench, 10 * people), "larger", WAYS[:2])
        costs |= {f"10×, {way}": cost for way, cost in larger.items()}
    return Timings(f"`{label}`" + (f", {people} people" if people else ""), costs)


def run(bench: Bench) -> list[Timings]:
    return side_by_side(bench, _time, LINES)
