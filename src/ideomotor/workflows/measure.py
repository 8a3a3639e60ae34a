"""Model-free measures, per trial and per person."""

import dataclasses
import os
from collections.abc import Mapping, Sequence

import pandas as pd

from ideomotor.inference.people import instructions
from ideomotor.model import Paradigm
from ideomotor.paradigms import find_paradigm
from ideomotor.report.reading import describe_reading
from ideomotor.results import Folder, Result, provenance
from ideomotor.runner import Runner
from ideomotor.sections import count
from ideomotor.tables import Data, Table, set_aside
from ideomotor.tables.participants import read_participants
from ideomotor.workflows.alongside import Alongside
from ideomotor.workflows.resuming import resuming


def measure(
    paradigm: str | Paradigm,
    data: Data,
    *,
    columns: Mapping[str, str] | None = None,
    where: str | Sequence[str] = (),
    derive: Mapping[str, str] | None = None,
    participants: Data | None = None,
    models: str | os.PathLike[str] | None = None,
    align: Data | None = None,
    align_columns: Mapping[str, str] | None = None,
    align_where: str | Sequence[str] = (),
    align_derive: Mapping[str, str] | None = None,
    from_result: Result | str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: object = None,
    progress: bool = True,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Result:
    """Describe behaviour without a model.

    Args:
        paradigm: The kind of experiment, as `NAME[:option=value,...]`.
        data: Files, folders or DataFrames.
        columns: The column that plays each role, where its name does not say.
        where: Expressions that a row must satisfy.
        derive: Columns to compute, by name.
        participants: A table with a row per person, whose columns join the result's.
        models: For faces, a folder of networks.
        align: For faces, a task's events or trials, or the driving files.
        align_columns: As `columns`, for the files of `align`.
        align_where: As `where`, for those files.
        align_derive: As `derive`, for those files.
        from_result: For faces, a fit of the driving.
        workers: How many cores to use; all by default.
        scheduler: A Dask scheduler's address, or a `Client`, to run on instead.
        progress: Show a progress bar in a terminal or notebook.
        out: A folder for the result. An interrupted run resumes there.
        overwrite: Replace other results that `out` holds.

    Returns:
        A result with `measures`, a row per trial, and `subjects`, a row per person and condition.

    Example:
        >>> ideomotor.measure("two-choice", "data/", where="rt > 0.2").subjects
    """
    if isinstance(paradigm, str):
        paradigm = find_paradigm(paradigm)
    reading = instructions(columns, where, derive)
    settings: dict[str, object] = {"paradigm": paradigm.label, **vars(reading)}
    align_reading = instructions(align_columns, align_where, align_derive)
    alongside = Alongside(models, align, align_reading, from_result)
    alongside.check(paradigm)
    table = paradigm.read(data, reading)
    described = [] if participants is None else _join(paradigm, table, participants)
    table, further = alongside.attach(paradigm, table)

    run = provenance("measure", settings | further, table)
    folder = None if out is None else Folder(out, run, overwrite)
    measured = paradigm.measure(table, resuming(Runner(workers, scheduler, progress), folder))
    tables = dict(measured.tables)
    if described and "subjects" in tables:
        tables["subjects"] = _with_columns(tables["subjects"], table.frame, described)
    people = count(table.frame["subject"].nunique(), "person", "people")
    sections = [*measured.sections, *describe_reading(run)]
    title = f"{paradigm.name.capitalize()} measures of {people}"
    result = Result("measure", tables, run, sections, title=title)
    return folder.finish(result) if folder else result


def _join(paradigm: Paradigm, table: Table, data: Data) -> list[str]:
    """Add the participants' columns to `table`, and give their names."""
    people = read_participants(data, table.columns.get("subject"))
    sampled = {role.name for role in paradigm.roles if role.series}
    # A questionnaire's `fear` is not the face's, and a patient's `status` is not a fit's.
    names = {
        name: set_aside(name, people.columns)
        for name in people.columns
        if name in sampled or name == "status"
    }
    people = dataclasses.replace(people, frame=people.frame.rename(columns=names))
    table.notes += people.notes + people.check(table.frame)
    table.notes += [f"The participants' {old!r} is kept as {new!r}." for old, new in names.items()]
    table.inputs |= people.inputs
    table.frame = people.join(table.frame)
    return people.columns


def _with_columns(subjects: pd.DataFrame, frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """`subjects` with those of the columns `names` that have one value for each of its rows."""
    keys = [key for key in ("subject", "session") if key in subjects and key in frame]
    new = [name for name in names if name not in subjects]
    rows = frame[[*keys, *new]].drop_duplicates()
    steady = [
        name for name in new if not rows[[*keys, name]].drop_duplicates().duplicated(keys).any()
    ]
    return subjects.merge(rows[[*keys, *steady]].drop_duplicates(), on=keys, how="left")
