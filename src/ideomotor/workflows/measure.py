"""Model-free measures, per trial and per person."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ideomotor.model import Paradigm
from ideomotor.paradigms import find_paradigm
from ideomotor.results import Folder, Result, describe_reading, provenance
from ideomotor.sections import count
from ideomotor.tables import Data
from ideomotor.workflows.study import instructions
from ideomotor.workflows.tasks import Runner


def measure(
    paradigm: str | Paradigm,
    data: Data,
    *,
    columns: Mapping[str, str] | None = None,
    where: str | Sequence[str] = (),
    derive: Mapping[str, str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Result:
    """Describe behaviour without a model.

    `paradigm` is `NAME[:option=value,...]`, and `data` is files, folders or DataFrames.
    `columns` says which column plays a role, `where` keeps rows and `derive` computes columns.
    `workers` and `scheduler` are as in `fit`.
    With `out` the result is also saved there; other results are replaced only with `overwrite`.
    The result has `measures`, a row per trial, and `subjects`, a row per person and condition.
    """
    if isinstance(paradigm, str):
        paradigm = find_paradigm(paradigm)
    reading = instructions(columns, where, derive)
    table = paradigm.read(data, reading)
    run = provenance("measure", {"paradigm": paradigm.label, **vars(reading)}, table)
    folder = None if out is None else Folder(out, run, overwrite)
    runner = Runner(workers, scheduler, progress)
    measured = paradigm.measure(
        table, lambda function, items: runner.map(function, items, len(items), "Measuring")
    )
    people = count(table.frame["subject"].nunique(), "person", "people")
    sections = [*measured.sections, *describe_reading(run)]
    title = f"{paradigm.name.capitalize()} measures of {people}"
    result = Result("measure", measured.tables, run, sections, title=title)
    return folder.finish(result) if folder else result
