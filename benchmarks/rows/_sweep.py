"""Timing one piece of work in every way that a user meets it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from benchmarks.harness import Bench, Cost, timed

Item = TypeVar("Item")
WAYS = ("cold", "warm", "Python")
_FLAGS = {"models": "model", "effects": "effect", "from_result": "from"}


@dataclass(frozen=True)
class Job:
    """A command, which is also the Python function of that name. All options go by keyword.

    The command line takes those in `positional` as arguments. With `saves` it gets an `--out`.
    """

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    positional: Sequence[str] = ("paradigm", "data", "tables")
    saves: bool = True

    def words(self, out: str) -> list[str]:
        """The command line."""
        words = [self.name]
        for key, value in self.options.items():
            flag = [] if key in self.positional else [f"--{_FLAGS.get(key, key)}".replace("_", "-")]
            words += flag + ([] if value is True else [str(value)])
        return words + (["--out", out] if self.saves else [])


def second_call(name: str, options: dict[str, Any]) -> tuple[float, float]:
    import ideomotor

    function = getattr(ideomotor, name)
    function(**options)
    return timed(lambda: function(**options))[1]


def measured(bench: Bench, job: Job, label: str, ways: Sequence[str] = WAYS) -> dict[str, Cost]:
    """The cost of `job` in each of `ways`. Only a cold run empties the bench's cache first."""
    costs = {}
    for way in ways:
        if way == "cold":
            bench.forget("sweep")
        if way == "Python":
            time = bench.call(second_call, cache="sweep", name=job.name, options=job.options)
            costs[way] = Cost(*time)
        else:
            out = f"{label}-{way}" + ".csv" * (job.name == "simulate")
            costs[way] = bench.ideomotor(job.words(out), cache="sweep")
    return costs


def side_by_side[Item](
    bench: Bench, work: Callable[[Bench, Item], Any], items: Sequence[Item]
) -> list:
    """`work` for each item, two at a time, each in a folder of its own."""

    def one(number: int) -> Any:
        (folder := bench.folder / str(number)).mkdir()
        return work(Bench(folder, bench.full), items[number])

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(one, range(len(items))))
