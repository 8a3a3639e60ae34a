"""An output folder that loses nothing.

Beside a result's files, a hidden folder holds work in progress:

    .ideomotor/tasks-RUN/   each finished task of an unfinished run
    .ideomotor/staging/     a result being written; the earlier result still stands
    .ideomotor/ready/       a complete result being moved into place, `run.json` last

Renaming `staging` to `ready` is the one step that switches from the earlier result to the new.
A lock is held only while the folder is inspected or changed, so a dead run never blocks it.
"""

import json
import os
import shutil
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock

from ideomotor.errors import InputError
from ideomotor.results.digest import sha256
from ideomotor.results.record import FIGURES, RECORD, digest, identity, plain, read_record
from ideomotor.sections import listed
from ideomotor_lab.atomic import flush, replacing

if TYPE_CHECKING:
    from ideomotor.results.result import Result

WORK = ".ideomotor"
LOCK = ".ideomotor.lock"
REPORT = "report.html"
POSTERIOR = "posterior.nc"
STUDY = "study.parquet"
SECTIONS = "sections.json.gz"
IGNORED = {WORK, LOCK, ".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", ".ipynb_checkpoints"}
# Names that are checked before the work starts; `finish` checks the ones really written.
EXPECTED = {
    "fit": ("estimates.csv", "fits.csv", "trials.csv", "checks.csv", POSTERIOR, STUDY),
    "groups": ("coefficients.csv", "tests.csv", "fits.csv", "data.csv"),
    "measure": ("measures.csv", "subjects.csv"),
}


def locate(folder: Path, name: str) -> Path:
    """Where a file of the folder's result is, even if moving it into place was interrupted."""
    waiting = folder / WORK / "ready" / name
    return waiting if waiting.exists() else folder / name


class Folder:
    """A claim on `path` for the result of `run`, refused at once if anything could be lost.

    The same run may redo or resume its own work. Other results, or a folder with other files,
    need `overwrite`, which still replaces or removes only what ideomotor wrote.
    """

    def __init__(
        self, path: str | os.PathLike[str], run: Mapping[str, Any], overwrite: bool = False
    ) -> None:
        self.path = Path(path).expanduser().absolute()
        self.overwrite = overwrite
        self._shown = os.fspath(path)
        self._identity = identity(plain(run))
        self._work = self.path / WORK
        self._our_tasks = f"tasks-{digest(self._identity)}"
        # Tasks finished under other versions of the packages might hold other numbers.
        self._tasks = self._work / self._our_tasks / digest(plain(run.get("versions")))
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self._shown} is a file. Give --out a folder.")
        expected = [RECORD, REPORT, SECTIONS, *EXPECTED.get(self._identity["command"], ())]
        if not (self.path / LOCK).exists():
            self._check_claim(expected)  # Before the lock, to leave no trace where refused.
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / LOCK):
            self._move_into_place()
            self._check_claim(expected)

    def keep(self, key: str, record: Mapping[str, Any]) -> None:
        """Store one finished task: arrays and JSON values, nested in any way."""
        arrays: list[np.ndarray] = []

        def set_aside(value: object) -> object:
            if isinstance(value, np.generic):
                return value.item()
            if isinstance(value, Mapping):
                return dict(value)
            array = np.asarray(value)
            if array.dtype.hasobject:
                raise TypeError(f"A task can keep arrays and JSON, not {value!r}")
            arrays.append(array)
            return {"__array__": len(arrays) - 1}

        text = json.dumps(record, default=set_aside).encode()
        # A twin of this run may finish, and clear the tasks away, at any moment.
        with suppress(FileNotFoundError):
            self._tasks.mkdir(parents=True, exist_ok=True)
            with replacing(self._task(key)) as scratch, scratch.open("wb") as file:
                np.savez(file, *arrays, record=np.frombuffer(text, np.uint8))

    def recall(self, key: str) -> dict[str, Any] | None:
        """What `keep` stored for this run, or None if the task has to be done (again)."""
        try:
            with self._task(key).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                return json.loads(
                    stored["record"].tobytes(),
                    object_hook=lambda o: (
                        stored[f"arr_{o['__array__']}"] if "__array__" in o else o
                    ),
                )
        except FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile:
            return None

    def finish(self, result: Result, figures: str | None = None) -> Result:
        """Write `result`, all or nothing, and drop the kept tasks.

        `figures` is a suffix for the figures' files, besides any that the same run wrote before.
        """
        result.report  # noqa: B018 - drawn now, so that the lock is held briefly
        suffixes = {figures} if figures else set()
        if (earlier := read_record(self.path / RECORD)) and identity(earlier) == self._identity:
            written = map(Path, earlier["result"]["files"])
            suffixes |= {file.suffix[1:] for file in written if file.parent.name == FIGURES}
        staging = self._work / "staging"
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / LOCK):
            self._move_into_place()
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir(parents=True)
            try:
                names = result.write(staging, suffixes)
                self._check_result(names)
                for name in names:
                    flush(staging / name)
                staging.rename(self._work / "ready")
            finally:
                shutil.rmtree(staging, ignore_errors=True)
                with suppress(OSError):
                    self._work.rmdir()
            self._move_into_place()
            done = self._work if self.overwrite else self._work / self._our_tasks
            shutil.rmtree(done, ignore_errors=True)
            with suppress(OSError):
                self._work.rmdir()
        result.path = self.path
        return result

    def _task(self, key: str) -> Path:
        return self._tasks / f"{digest(key)}.npz"

    def _check_claim(self, names: list[str]) -> None:
        earlier = self._check_result(names)
        if self.overwrite or not self.path.exists() or (self._work / self._our_tasks).exists():
            return
        if any(self._work.glob("tasks-*/*/*.npz")):
            raise self._refusal("holds another run's unfinished work, which its command resumes")
        others = sorted(file.name for file in self.path.iterdir() if file.name not in IGNORED)
        if others and earlier is None:
            raise InputError(
                f"{self._shown} already holds other files ({listed(others, 3)}). Choose another "
                "folder, or add --overwrite to write beside them; they are left as they are."
            )

    def _check_result(self, names: list[str]) -> dict[str, Any] | None:
        """The earlier result's record, if writing files of these `names` loses nothing unasked."""
        earlier = read_record(self.path / RECORD)
        written = {RECORD: None, **earlier["result"]["files"]} if earlier else {}
        foreign = [n for n in names if n not in written and os.path.lexists(self.path / n)]
        home = self.path / FIGURES
        if any("/" in name for name in names) and os.path.lexists(home) and not home.is_dir():
            foreign.append(FIGURES)
        if foreign:
            raise InputError(
                f"{self._shown} holds {listed(foreign)}, which ideomotor did not write and will "
                "not replace. Move that away, or choose another folder."
            )
        if earlier is None or self.overwrite:
            return earlier
        changed = [key for key, value in identity(earlier).items() if value != self._identity[key]]
        if changed or self._identity["command"] is None:
            differ = listed(changed or ["command"])
            raise self._refusal(f"holds the results of another run (not the same {differ})")
        if edited := self._edited(earlier["result"]["files"]):
            raise self._refusal(f"holds results that were edited afterwards ({listed(edited)})")
        return earlier

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"{self._shown} {reason}. Choose another folder, or add --overwrite to replace it."
        )

    def _edited(self, hashes: Mapping[str, str]) -> list[str]:
        present = [name for name in hashes if (self.path / name).is_file()]
        return [name for name in present if sha256(self.path / name) != hashes[name]]

    def _move_into_place(self) -> None:
        """Let a ready result replace the earlier one. Safe to interrupt and to repeat."""
        ready = self._work / "ready"
        if new := read_record(ready / RECORD):
            files = new["result"]["files"]
            if earlier := read_record(self.path / RECORD):
                stale = {n: h for n, h in earlier["result"]["files"].items() if n not in files}
                for name in stale.keys() - self._edited(stale):
                    (self.path / name).unlink(missing_ok=True)
                    if "/" in name:
                        with suppress(OSError):
                            (self.path / FIGURES).rmdir()
            for name in [*files, RECORD]:
                if (ready / name).exists():
                    (self.path / name).parent.mkdir(exist_ok=True)
                    (ready / name).replace(self.path / name)
        shutil.rmtree(ready, ignore_errors=True)
