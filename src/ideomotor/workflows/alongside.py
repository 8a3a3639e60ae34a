"""What `measure faces` takes beside the faces: networks, the task that ran, and a fit of it."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import Paradigm
from ideomotor.paradigms import find_paradigm
from ideomotor.results import Result, load
from ideomotor.tables import Data, Expression, Reading, Role, Table, matching
from ideomotor.tables.sources import Sheet, gather


@dataclass(frozen=True)
class Alongside:
    """The options `--models`, `--align` with its `reading`, and `--from`."""

    models: str | os.PathLike[str] | None
    align: Data | None
    reading: Reading
    from_result: Result | str | os.PathLike[str] | None

    def check(self, paradigm: Paradigm) -> None:
        """Refuse options that would have no effect."""
        if self.align is None and any(vars(self.reading).values()):
            raise InputError("--align-column, --align-where and --align-derive need --align.")
        given = {"--align": self.align, "--models": self.models, "--from": self.from_result}
        for flag, value in given.items():
            if value is not None and paradigm.name != "faces":
                raise InputError(
                    f"The {paradigm.name} measures have no use for {flag}. Leave it out."
                )

    def attach(self, paradigm: Paradigm, table: Table) -> tuple[Table, dict[str, object]]:
        """The table to measure, and what the record of the run adds to its settings."""
        if paradigm.name != "faces":
            return table, {}
        from ideomotor.paradigms.faces.paradigm import Faces

        assert isinstance(paradigm, Faces)
        settings: dict[str, object] = {}
        task = estimates = None
        if self.align is not None:
            task = _read_task(self.align, self.reading)
            settings["align"] = vars(self.reading)
            table.inputs |= task.inputs
            table.notes += [f"For --align: {note}" for note in task.notes]
        if self.from_result is not None:
            estimates = _estimates(self.from_result)
            settings["from"] = hashlib.sha256(estimates.to_csv().encode()).hexdigest()
        models = None if self.models is None else Path(self.models).expanduser()
        return paradigm.situate(table, models, task, estimates), settings


def _has(sheet: Sheet, roles: Sequence[Role], reading: Reading) -> bool:
    """Whether a table has a column for each of `roles`, or those that the user makes it from."""
    headings = tuple(sheet.table.column_names)

    def played(role: Role) -> bool:
        if role.name in reading.derive:
            needed = set(Expression(reading.derive[role.name]).names) - {role.name, *reading.derive}
            return all(matching.spelled(name, headings) for name in needed)
        if role.name in reading.columns:
            return bool(matching.spelled(reading.columns[role.name], headings))
        return bool(matching.candidates(role, headings)[1])

    return all(map(played, roles))


def _read_task(data: Data, reading: Reading) -> Table:
    """The driving samples, if the files hold a car and a joystick; otherwise a row per event."""
    from ideomotor.paradigms.faces import events

    driving = find_paradigm("driving")
    car = [role for role in driving.roles if role.name in ("position", "joystick")]
    try:
        sheets = gather(data).sheets
        if any(_has(sheet, car, reading) for sheet in sheets):
            return driving.read(data, reading)
        # A folder's other tables are passed over, whatever paradigm each was recorded for.
        timed = [sheet.name for sheet in sheets if _has(sheet, [events.ONSET], reading)]
        in_folders = all(sheet.in_folder for sheet in sheets)
        return events.read(timed if timed and in_folders else data, reading)
    except InputError as error:
        message = error.message
        for flag in ("column", "where", "derive"):
            message = message.replace(f"--{flag}", f"--align-{flag}")
        raise InputError(f"--align: {message}") from None


def _estimates(source: Result | str | os.PathLike[str]) -> pd.DataFrame:
    """A fit's estimates, each with its fit's `status`."""
    result = source if isinstance(source, Result) else load(source)
    if "estimates" not in result.tables:
        raise InputError(f"--from needs the result of a fit, not of {result.kind}.")
    keys = list(result.estimates.loc[:, :"model"])
    return result.estimates.merge(result.fits[[*keys, "status"]], on=keys)
