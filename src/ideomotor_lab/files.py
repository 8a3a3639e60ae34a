"""One person's files for one task, in BIDS layout.

    sub-ID/ses-S/beh/            the data, their JSON sidecar, and any videos
    sourcedata/sub-ID/ses-S/     the schedule, practice and frame times, which no fit reads

A table is replaced whole after each trial, so it only ever holds whole trials. It is also the only
record of how far the run has got.
"""

import csv
import json
import math
import os
import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, groupby
from pathlib import Path
from typing import Any

from ideomotor_lab import __version__
from ideomotor_lab.atomic import flush, replacing
from ideomotor_lab.errors import Refused

Row = dict[str, Any]
"""Plain values by name, as JSON holds them: a trial, or a section of the settings."""

_MISSING = "n/a"


def write_json(path: Path, content: object) -> None:
    with replacing(path) as scratch:
        text = json.dumps(content, indent=2, ensure_ascii=False, default=str)
        scratch.write_text(text + "\n", encoding="utf-8")
        flush(scratch)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Refused(
            f"{path} is missing or damaged ({error}). Restore it, or begin another --session."
        ) from None


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".") if math.isfinite(value) else _MISSING
    return _MISSING if value is None else str(int(value) if isinstance(value, bool) else value)


def _append(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("ab+") as file:
        if not file.tell():
            file.write("\t".join(columns).encode() + b"\n")
        file.seek(-1, os.SEEK_END)
        if file.read(1) != b"\n":
            file.write(b"\n")
        file.write("".join("\t".join(map(_cell, row)) + "\n" for row in rows).encode())


def add_trial(
    path: Path, columns: Sequence[str], row: Row, samples: Mapping[str, Sequence[float]]
) -> None:
    """Put a trial on the disk: one line, or with `samples` a line for each."""
    length = max(map(len, samples.values()), default=1) or 1
    cells: list[Sequence[object]] = [
        (samples[name] or [None]) if name in samples else [_cell(row[name])] * length
        for name in columns
    ]
    with replacing(path) as scratch:
        if path.exists():
            shutil.copy(path, scratch)
        _append(scratch, columns, zip(*cells, strict=True))
        flush(scratch)
    if os.name == "posix":  # The new name must survive a power cut too.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def saved_trials(path: Path, columns: Sequence[str]) -> list[Row]:
    """Each saved trial's `block`, `trial`, and any `correct` and `points`."""
    if not path.exists():
        return []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = csv.DictReader(file, delimiter="\t", restval="")
            if lines.fieldnames != list(columns):
                raise ValueError("its columns differ")
            return [
                {
                    name: None if row[name] == _MISSING else float(row[name])
                    for name in {"block", "trial", "correct", "points"} & set(row)
                }
                for _, rows in groupby(lines, lambda row: (row["block"], row["trial"]))
                for row in [next(rows)]
            ]
    except (ValueError, csv.Error) as error:
        raise Refused(
            f"{path} has been changed since it was recorded ({error}), so nothing is added to it. "
            "Restore it, or begin another --session."
        ) from None


class Files:
    """The paths of a run."""

    def __init__(self, out: Path, subject: str, session: str, task: str) -> None:
        self.out, self.task, self.label = out, task, task.replace("-", "")
        person = Path(f"sub-{subject}", f"ses-{session}")
        self._folder, self.source = out / person / "beh", out / "sourcedata" / person
        self._stem = f"sub-{subject}_ses-{session}_task-{self.label}"
        self.data = self._folder / f"{self._stem}_beh.tsv"
        self.sidecar = self.data.with_suffix(".json")
        self.practice = self.source / f"{self._stem}_desc-practice_beh.tsv"
        self.schedule = self.source / f"{self._stem}_schedule.json"
        self.frames = self.source / f"{self._stem}_frames.tsv"
        for folder in (self._folder, self.source):
            if not folder.resolve().is_relative_to(out.resolve()):
                raise Refused(f"{folder} is a link that leads outside {out}. Remove the link.")
        # On Windows and macOS these would be one folder.
        for path in (out / person.parent, out / person):
            for other in path.parent.glob("*"):
                if other.name != path.name and other.name.lower() == path.name.lower():
                    raise Refused(
                        f"{other} exists, and differs from {path.name} only in case. Spell it the "
                        "same way, or choose another id."
                    )

    def clock(self) -> float:
        """Seconds since the session's first run began: one clock for its tasks and videos."""
        path = self.source / "clock.json"
        if not path.exists():
            write_json(path, {"UnixTimeAtZero": time.time()})
        return time.time() - read_json(path)["UnixTimeAtZero"]

    def create(self) -> None:
        """Make the folders, and the dataset's description if there is none."""
        self._folder.mkdir(parents=True, exist_ok=True)
        if not (description := self.out / "dataset_description.json").exists():
            made = [{"Name": "ideomotor", "Version": __version__}]
            name = self.out.resolve().name
            write_json(description, {"Name": name, "BIDSVersion": "1.10.0", "GeneratedBy": made})
        if not (ignored := self.out / ".bidsignore").exists():
            ignored.write_text("*_video.*\n")
        for folder in (self._folder, self.source):
            for leftover in folder.glob(".*.partial"):
                leftover.unlink()

    def next_video(self) -> Path:
        paths = (self._folder / f"{self._stem}_split-{split}_video.mkv" for split in count(1))
        return next(path for path in paths if not path.exists())

    def add_frames(self, labels: Row, frames: Iterable[Sequence[float]]) -> None:
        columns = [*labels, "time", "work", "dropped"]
        _append(self.frames, columns, ([*labels.values(), *frame] for frame in frames))
