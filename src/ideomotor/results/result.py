"""What every command returns, and `load` opens again."""

import json
import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ideomotor.errors import InputError
from ideomotor.remedies import in_python
from ideomotor.report import text
from ideomotor.results import csv_files
from ideomotor.results.digest import sha256
from ideomotor.results.folder import POSTERIOR, REPORT, WORK, Folder, locate
from ideomotor.results.record import FORMAT_VERSION, RECORD, plain, read_record
from ideomotor.sections import Section, listed, storable

if TYPE_CHECKING:
    from xarray import Dataset


class Result:
    """Tables, a report and the record of the run that made them.

    Each table is also an attribute, as in `result.estimates`. `posterior` maps ArviZ's group
    names to draws. `path` is the folder that the result was saved to or loaded from, if any.
    """

    def __init__(
        self,
        kind: str,
        tables: Mapping[str, pd.DataFrame],
        run: Mapping[str, Any],
        sections: Sequence[Section] = (),
        posterior: Mapping[str, Dataset] | None = None,
        title: str = "",
    ) -> None:
        if unfit := [name for name in tables if not re.fullmatch(r"\w[\w-]*", name)]:
            raise ValueError(f"A table's name must suit a file: {unfit}")
        self.kind = kind
        self.tables = {name: storable(frame) for name, frame in tables.items()}
        self.run: dict[str, Any] = plain({**run, "format_version": FORMAT_VERSION})
        self.sections = list(sections)
        self.posterior = posterior or None
        self.title = title or f"ideomotor {kind}"
        self.path: Path | None = None

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = self.__dict__.get("tables", {})
        if name not in tables:
            raise AttributeError(f"This result has no {name!r}. Its tables: {listed(tables, 20)}.")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __getstate__(self) -> dict[str, Any]:
        """Plots hold closures, so a copy for another process carries the drawn report."""
        return self.__dict__ | {"report": self.report, "sections": [self._gist(shell=True)]}

    @property
    def ok(self) -> bool:
        """False when some row's `status` is not ok, as for a failed or unreliable fit."""
        # Tables of trials carry the user's own columns, where `status` may mean anything.
        own = [frame for name, frame in self.tables.items() if name not in ("trials", "measures")]
        return all(frame["status"].isin(["ok"]).all() for frame in own if "status" in frame)

    @property
    def findings(self) -> list[str]:
        """What was found, in sentences."""
        return list(self._gist().findings)

    @property
    def warnings(self) -> list[str]:
        """What to bear in mind, in sentences."""
        return list(self._gist().warnings)

    @cached_property
    def report(self) -> str:
        """The report, as one HTML page that needs no other file."""
        from ideomotor.report.page import page

        return page(self.title, self.sections, self.run, list(self.tables))

    def _gist(self, shell: bool = False) -> Section:
        return text.gist(self.title, self.sections, str if shell else in_python)

    def summary(self, shell: bool = False) -> str:
        """The findings, warnings and key table as plain text, and where the rest is.

        With `shell`, options are named as the command line takes them.
        """
        rest = f"Tables: {', '.join(self.tables)}"
        if self.path is not None:
            rest = f"Results: {self.path}\nReport:  {self.path / REPORT}"
        return f"{text.summary(self._gist(shell))}\n\n{rest}"

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from ideomotor.report.page import card

        return card(self._gist(), self.tables, self.path)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> Result:
        """Write the result folder. Other results there are replaced only with `overwrite`."""
        return Folder(path, self.run, overwrite).finish(self)

    def write(self, empty: Path) -> None:
        """Write every file into an empty folder. This is `save` without its safeguards."""
        tables = {}
        for name, frame in self.tables.items():
            frame = storable(frame)
            csv_files.write_table(frame, empty / f"{name}.csv")
            tables[name] = {"rows": len(frame), "columns": csv_files.schema(frame)}
        (empty / REPORT).write_bytes(self.report.encode(errors="replace"))
        if self.posterior:
            (empty / POSTERIOR).write_bytes(_netcdf(self.posterior))
        contents = {
            "kind": self.kind,
            "summary": text.to_json(self._gist(shell=True)),
            "tables": tables,
            "posterior": list(self.posterior or ()),
            "files": {file.name: sha256(file) for file in sorted(empty.iterdir())},
        }
        record = json.dumps(plain(self.run | {"result": contents}), indent=1, allow_nan=False)
        (empty / RECORD).write_bytes(f"{record}\n".encode())


def _netcdf(groups: Mapping[str, Dataset]) -> memoryview:
    """The file's contents, made in memory since HDF5 crashes the process on a full disk."""
    import xarray

    named = {}
    for group, draws in groups.items():
        names = {n: _netcdf_name(n) for n in {*draws.variables, *draws.dims}}
        named[_netcdf_name(group)] = draws.rename({a: b for a, b in names.items() if a != b})
    return xarray.DataTree.from_dict(named).to_netcdf(engine="h5netcdf")


def _netcdf_name(name: object) -> str:
    """netCDF reads a slash as a path, and a model's label may hold one."""
    return str(name).replace("/", "|")


class StoredDraws(Mapping[str, "Dataset"]):
    """The groups of a `posterior.nc`, each read when first asked for. No file stays open."""

    def __init__(self, folder: Path, groups: Sequence[str], digest: str) -> None:
        self._folder = folder
        self._digest = digest
        self._groups: dict[str, Dataset | None] = dict.fromkeys(groups)

    def __getitem__(self, group: str) -> Dataset:
        draws = self._groups[group]
        if draws is None:
            import xarray

            path = locate(self._folder, POSTERIOR)
            if not path.exists() or sha256(path) != self._digest:
                raise InputError(
                    f"{path} is missing or no longer belongs to this result. Load the folder "
                    "again, or restore the file."
                )
            draws = self._groups[group] = xarray.load_dataset(
                path, group=_netcdf_name(group), engine="h5netcdf"
            )
        return draws

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)

    def __repr__(self) -> str:
        return f"<draws in groups {list(self)}>"


def load(path: str | os.PathLike[str]) -> Result:
    """Open a result folder again, with every table exactly as it was saved."""
    folder = Path(path).expanduser().absolute()
    run = read_record(locate(folder, RECORD))
    if run is None:
        raise InputError(_why_no_result(folder))
    contents = run.pop("result")
    hashes = contents["files"]
    paths = {name: locate(folder, name) for name in hashes if name != POSTERIOR}
    if missing := [name for name, file in paths.items() if not file.is_file()]:
        raise InputError(f"{folder} lacks {listed(missing)}. Restore that, or run it again.")
    tables = {
        name: _read(paths[f"{name}.csv"], stored) for name, stored in contents["tables"].items()
    }
    if edited := [name for name, file in paths.items() if sha256(file) != hashes[name]]:
        warnings.warn(f"Changed since ideomotor wrote {folder}: {listed(edited)}.", stacklevel=2)
    gist = text.from_json(contents["summary"])
    draws = StoredDraws(folder, contents["posterior"], hashes.get(POSTERIOR, ""))
    result = Result(contents["kind"], tables, run, [gist], draws, gist.title)
    result.report = paths[REPORT].read_bytes().decode()
    result.path = folder
    return result


def _read(path: Path, stored: Mapping[str, Any]) -> pd.DataFrame:
    remedy = "Restore it, or run the command again with --overwrite."
    try:
        frame = csv_files.read_table(path, stored["columns"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is no longer as it was written ({error}). {remedy}") from None
    if stored["columns"] and len(frame) != stored["rows"]:
        raise InputError(f"{path} has {len(frame)} of its {stored['rows']} rows. {remedy}")
    return frame


def _why_no_result(folder: Path) -> str:
    if not folder.exists():
        return f"There is no folder {folder}. Give the folder that --out named."
    if not folder.is_dir():
        return f"{folder} is a file. Give the result folder that --out named."
    if (folder / WORK).exists():
        return f"{folder} holds an unfinished run. Run the same command again to resume it."
    return f"{folder} is not a result folder: it has no {RECORD} written by ideomotor."
