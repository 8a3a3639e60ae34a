"""What a model brings to the conformance suite: a `CASES` list in `tests/PARADIGM/reference.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path


@dataclass(frozen=True)
class Case:
    """A model, with its options, and `reference(model, values, table)`.

    That is a slow and obviously right total log-likelihood of one simulated person's table.
    `trials` sets the size of the simulated people, `people` how many test the simulator, and
    `fits` how many are refitted. A recipe that is known to be biased is not `generative`.
    `error` is by how much a likelihood that interpolates its solutions may miss the reference.
    """

    model: str
    reference: Callable
    trials: int | None = None
    people: int = 40
    fits: int = 3
    generative: bool = True
    error: float = 1e-5


def all_cases():
    folders = sorted(file.parent.name for file in Path(__file__).parents[1].glob("*/reference.py"))
    return [case for name in folders for case in import_module(f"tests.{name}.reference").CASES]
