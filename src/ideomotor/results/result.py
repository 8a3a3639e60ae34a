"""What every command returns, and `load` opens again."""

import json
import os
import re
import warnings
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.remedies import in_python
from ideomotor.report import text
from ideomotor.results import csv_files, section_file
from ideomotor.results.digest import sha256
from ideomotor.results.figures import Figures
from ideomotor.results.folder import POSTERIOR, REPORT, SECTIONS, STUDY, WORK, Folder, locate
from ideomotor.results.record import FIGURES, FORMAT_VERSION, RECORD, plain, read_record
from ideomotor.results.study import Models, Predictions, Study
from ideomotor.sections import Section, listed, storable
from ideomotor.status import Status

if TYPE_CHECKING:
    from xarray import Dataset, DataTree


FIGURE_FORMATS = ("svg", "pdf", "png")
_RESTORE = "Restore it, or run the command again with --overwrite."
_FORMAT_1 = (
    "This result is in format 1, which kept its figures only as pictures in report.html. Run its "
    "command again to get figures that can be restyled or written as files."
)


class Result:
    """Tables, a report and the record of the run that made them.

    Each table is also an attribute, as in `result.estimates`. `path` is the folder that the
    result was saved to or loaded from, if any.

    Example:
        >>> result = ideomotor.demo()
        >>> result.estimates.head()
        >>> figure = result.figures[next(iter(result.figures))]
        >>> result.save("demo", figures="pdf")
    """

    def __init__(
        self,
        kind: str,
        tables: Mapping[str, pd.DataFrame],
        run: Mapping[str, Any],
        sections: Sequence[Section] = (),
        posterior: Mapping[str, Dataset] | None = None,
        title: str = "",
        study: Study | Callable[[], Study] | None = None,
    ) -> None:
        if unfit := [name for name in tables if not re.fullmatch(r"\w[\w-]*", name)]:
            raise ValueError(f"A table's name must suit a file: {unfit}")
        self.kind = kind
        self.tables = {name: storable(frame) for name, frame in tables.items()}
        self.run: dict[str, Any] = plain({**run, "format_version": FORMAT_VERSION})
        self.sections = list(sections)
        self._draws, self._source = posterior or None, study
        self._models: Models = ()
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
        """Plots hold closures, so a copy for another process carries them as data."""
        state = self.__dict__ | {"report": self.report, "sections": self.figures.as_data()}
        if isinstance(self._source, Study):
            state["_source"] = replace(self._source, spaces=())  # A user's class may not travel.
        cached = ("figures", "posterior", "_study", "_replay")
        return {name: value for name, value in state.items() if name not in cached}

    @cached_property
    def posterior(self) -> DataTree | None:
        """The draws, as ArviZ takes them; None if there are none.

        `posterior["posterior"]` is an xarray Dataset. A fit also has the groups `log_likelihood`,
        `posterior_predictive` and `observed_data`, which are worked out when first used.
        """
        from ideomotor.results.draws import tree

        return self._draws and tree(self._draws, self._study, lambda: self._replay)

    def predict(self, draws: int = 1) -> pd.DataFrame:
        """Each person's own trials with simulated responses, under each model of a fit.

        Args:
            draws: How many times, each from another posterior draw. The column `draw` counts them.

        Example:
            >>> result = ideomotor.fit(ideomotor.simulate("ddm", subjects=2), "ddm")
            >>> result.predict(draws=20).groupby(["subject", "draw"])["rt"].median()
        """
        if not isinstance(draws, Integral) or draws < 1:
            raise InputError(f"draws must be a whole number, 1 or more, not {draws!r}.")
        return self._replay.predict(draws)

    @cached_property
    def _study(self) -> Study | None:
        return self._source() if callable(self._source) else self._source

    @cached_property
    def _replay(self) -> Predictions:
        if self._study is None:
            raise InputError(
                f"Only a fit that keeps its {STUDY} can predict, and this result has none. Run fit "
                "on the data."
            )
        # By name, since this needs the models, which opening a result must not import.
        module = import_module("ideomotor.inference.prediction.replay")
        draws = self._draws["posterior"] if self._draws else None
        return module.Replay(self._study, self.run, draws, self._models)

    @property
    def ok(self) -> bool:
        """False when some row's `status` is not ok, as for a failed or unreliable fit."""
        # Tables of trials carry the user's own columns, where `status` may mean anything.
        ours = [frame for name, frame in self.tables.items() if name not in ("trials", "measures")]
        return all(frame["status"].isin([Status.OK]).all() for frame in ours if "status" in frame)

    @property
    def findings(self) -> list[str]:
        """What was found, in sentences."""
        return list(self._gist().findings)

    @property
    def warnings(self) -> list[str]:
        """What to bear in mind, in sentences."""
        return list(self._gist().warnings)

    @cached_property
    def figures(self) -> Figures:
        """A new Matplotlib figure for each name. `figures.data(name)` gives its numbers."""
        return Figures(self.sections, _FORMAT_1 if self.run["format_version"] == 1 else "")

    @cached_property
    def report(self) -> str:
        """The report, as one HTML page that needs no other file."""
        from ideomotor.report.page import page

        return page(
            self.title, self.figures.sections, self.run, list(self.tables), self.figures.svg
        )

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

    def save(
        self, path: str | os.PathLike[str], overwrite: bool = False, figures: str | None = None
    ) -> Result:
        """Write the result folder.

        Args:
            path: The folder. It may be the one that already holds this result.
            overwrite: Replace other results that it holds.
            figures: "svg", "pdf" or "png", to write each figure to `figures/` as well.
        """
        if figures is not None and figures not in FIGURE_FORMATS:
            raise unknown("format for --figures", str(figures), FIGURE_FORMATS)
        if figures and self.figures.absence:
            raise InputError(self.figures.absence)
        return Folder(path, self.run, overwrite).finish(self, figures)

    def write(self, empty: Path, suffixes: Collection[str] = ()) -> list[str]:
        """Write every file into an empty folder, and name them: `save` without its safeguards."""
        tables = {}
        for name, frame in self.tables.items():
            frame = storable(frame)
            csv_files.write_table(frame, empty / f"{name}.csv")
            tables[name] = {"rows": len(frame), "columns": csv_files.schema(frame)}
        (empty / REPORT).write_bytes(self.report.encode(errors="replace"))
        if self._draws:
            (empty / POSTERIOR).write_bytes(_netcdf(self._draws))
        if self._study is not None:
            self._study.write(empty / STUDY)
        if self.run["format_version"] > 1:
            (empty / SECTIONS).write_bytes(section_file.encode(self.figures.as_data()))
        for suffix, name in product(suffixes, self.figures):
            from ideomotor.report.drawing import file_contents

            file = empty / FIGURES / f"{name}.{suffix}"
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(file_contents(self.figures[name], suffix))
        files = sorted(file for file in empty.rglob("*") if file.is_file())
        hashes = {file.relative_to(empty).as_posix(): sha256(file) for file in files}
        contents = {
            "kind": self.kind,
            "summary": text.to_json(self._gist(shell=True)),
            "tables": tables,
            "posterior": list(self._draws or ()),
            "files": hashes,
        }
        record = json.dumps(plain(self.run | {"result": contents}), indent=1, allow_nan=False)
        (empty / RECORD).write_bytes(f"{record}\n".encode())
        return [*hashes, RECORD]


def _netcdf(groups: Mapping[str, Dataset]) -> memoryview:
    """The file's contents, made in memory since HDF5 crashes the process on a full disk."""
    import xarray

    from ideomotor.results.draws import without_slashes

    return xarray.DataTree.from_dict(without_slashes(groups)).to_netcdf(engine="h5netcdf")


def _intact(folder: Path, name: str, digest: str) -> Path:
    """A file that is read on demand, if it is still the one that was loaded."""
    path = locate(folder, name)
    if not path.exists() or sha256(path) != digest:
        raise InputError(
            f"{path} is missing or no longer belongs to this result. Load the folder again, or "
            "restore the file."
        )
    return path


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

            from ideomotor.results.draws import netcdf_name

            path = _intact(self._folder, POSTERIOR, self._digest)
            draws = self._groups[group] = xarray.load_dataset(
                path, group=netcdf_name(group), engine="h5netcdf"
            )
        return draws

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)

    def __repr__(self) -> str:
        return f"<draws in groups {list(self)}>"


def load(path: str | os.PathLike[str], models: Models = ()) -> Result:
    """Open a result folder again, with every table exactly as it was saved.

    Args:
        path: The folder that `out` named.
        models: Your own models that were fitted, in the same order. Only `predict` and the
            pointwise groups of `posterior` need them, and no file is run unless it is named here.

    Example:
        >>> ideomotor.load("results").estimates
    """
    folder = Path(path).expanduser().absolute()
    run = read_record(locate(folder, RECORD))
    if run is None:
        raise InputError(_why_no_result(folder))
    contents = run.pop("result")
    hashes = contents["files"]
    # Draws are read on demand, and the figures' files are the user's to edit or move.
    later = (POSTERIOR, STUDY)
    paths = {name: locate(folder, name) for name in hashes if name not in later and "/" not in name}
    if missing := [name for name, file in paths.items() if not file.is_file()]:
        raise InputError(f"{folder} lacks {listed(missing)}. Restore that, or run it again.")
    tables = {
        name: _read(paths[f"{name}.csv"], stored) for name, stored in contents["tables"].items()
    }
    if edited := [name for name, file in paths.items() if sha256(file) != hashes[name]]:
        warnings.warn(f"Changed since ideomotor wrote {folder}: {listed(edited)}.", stacklevel=2)
    gist = text.from_json(contents["summary"])
    draws = StoredDraws(folder, contents["posterior"], hashes.get(POSTERIOR, ""))
    sections = _sections(paths[SECTIONS]) if SECTIONS in paths else [gist]
    study = partial(_stored_study, folder, hashes[STUDY]) if STUDY in hashes else None
    result = Result(contents["kind"], tables, run, sections, draws, gist.title, study)
    result._models = models
    result.run["format_version"] = run["format_version"]
    result.report = paths[REPORT].read_bytes().decode()
    result.path = folder
    return result


def _stored_study(folder: Path, digest: str) -> Study:
    return Study.read(_intact(folder, STUDY, digest))


def _sections(path: Path) -> list[Section]:
    try:
        return section_file.decode(path.read_bytes())
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is no longer as it was written ({error}). {_RESTORE}") from None


def _read(path: Path, stored: Mapping[str, Any]) -> pd.DataFrame:
    try:
        frame = csv_files.read_table(path, stored["columns"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is no longer as it was written ({error}). {_RESTORE}") from None
    if stored["columns"] and len(frame) != stored["rows"]:
        raise InputError(f"{path} has {len(frame)} of its {stored['rows']} rows. {_RESTORE}")
    return frame


def _why_no_result(folder: Path) -> str:
    if not folder.exists():
        return f"There is no folder {folder}. Give the folder that --out named."
    if not folder.is_dir():
        return f"{folder} is a file. Give the result folder that --out named."
    if (folder / WORK).exists():
        return f"{folder} holds an unfinished run. Run the same command again to resume it."
    return f"{folder} is not a result folder: it has no {RECORD} written by ideomotor."
