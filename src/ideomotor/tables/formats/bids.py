"""Brain Imaging Data Structure: who, which session and which run come from a file's name."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ideomotor.errors import InputError
from ideomotor.tables import formats
from ideomotor.tables.formats import delimited

DESCRIPTION = "dataset_description.json"
TASK = "bids_task"
"""The task in a file's name, where the file has a `task` column of its own."""
_NAME = re.compile(r"sub-[^_]+(_[a-z]+-[^_]+)*_(events|beh|physio|stim)\.tsv(\.gz)?")
_METADATA = re.compile(
    r"dataset_description\.json|participants\.json|sub-.*_(scans|sessions|channels|electrodes)\.tsv"
    r"|sub-.*_physioevents\.tsv\.gz|(sub|task)-[^_]+(_[a-z]+-[^_]+)*_[A-Za-z0-9]+\.json"
)
_COLUMNS = {"ses": "session", "run": "run", "task": "task"}


def _pairs(name: str) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_.]+)", name))


def is_table(path: Path) -> bool:
    """Whether a file is named as a BIDS table of events, behaviour or samples."""
    return bool(_NAME.fullmatch(path.name))


def identity(name: str) -> dict[str, str]:
    """The subject, session, run and task in a file's name; nothing, unless it is a BIDS name.

    The id is written as participants.tsv writes it, so that the two can be joined.
    """
    pairs = _pairs(name)
    if not name.startswith("sub-") or "sub" not in pairs:
        return {}
    named = {column: pairs[key] for key, column in _COLUMNS.items() if key in pairs}
    return {"subject": f"sub-{pairs['sub']}"} | named


def read_sidecar(path: Path) -> dict[str, Any]:
    """The JSON object in a file."""
    try:
        return {**json.loads(path.read_bytes())}
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a JSON object ({error}). Mend it.") from None


def _root(path: Path) -> Path | None:
    """The dataset that a file belongs to."""
    folders = path.absolute().parents[:4]
    return next((folder for folder in folders if (folder / DESCRIPTION).exists()), None)


def is_metadata(path: Path) -> bool:
    """Whether a file describes a BIDS dataset, and holds no trials or samples."""
    if path.name == "participants.tsv":
        return (path.parent / DESCRIPTION).exists()
    if not _METADATA.fullmatch(path.name):
        return False
    tables = (path.with_suffix(ending) for ending in (".tsv", ".tsv.gz"))
    return _root(path) is not None or any(table != path and table.exists() for table in tables)


def sidecar_of(path: Path, kind: str = "") -> dict[str, Any]:
    """The JSON files that apply to a table, the nearer overriding the farther.

    `kind` takes those of the same run's other table, such as its `events`.
    """
    kind, root = kind or path.name.split(".")[0].rpartition("_")[2], _root(path)
    parents = path.absolute().parents
    merged: dict[str, Any] = {}
    for folder in reversed(parents[: parents.index(root) + 1 if root else 1]):
        for sidecar in sorted(folder.glob(f"*{kind}.json"), key=lambda file: len(file.name)):
            applies = _pairs(sidecar.name).items() <= _pairs(path.name).items()
            if applies and sidecar.stem.rpartition("_")[2] == kind:
                merged |= read_sidecar(sidecar)
    return merged


def declared_roles(path: Path) -> frozenset[str]:
    """The `Roles` in a table's own sidecar, which say what paradigm it was recorded for."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if is_table(path):
            return frozenset(read_sidecar(path.with_suffix(".json"))["Roles"])
    return frozenset()


def _recording(path: Path, text: str) -> formats.Loaded:
    """A headerless recording, with a `time_s` column unless it has time stamps of its own."""
    sidecar = sidecar_of(path)
    names, rate = sidecar.get("Columns"), sidecar.get("SamplingFrequency", 0)
    start = sidecar.get("StartTime", 0)
    numbers = isinstance(rate, int | float) and isinstance(start, int | float) and rate > 0
    if not (names and isinstance(names, list) and numbers):
        raise InputError(
            f"{path} has no header, so it needs a JSON file of the same name that gives "
            "Columns, SamplingFrequency and StartTime."
        )
    table, rows = delimited.parse(path, "\t".join(map(str, names)) + "\n" + text)
    if not {"time", "timestamp"} & set(table.column_names):
        table = table.append_column("time_s", pa.array(start + np.arange(len(table)) / rate))
    return table, rows - 1


def _participant(path: Path, label: str) -> dict[str, str]:
    """This person's row of participants.tsv."""
    root = _root(path)
    if root is None or not (listing := root / "participants.tsv").is_file():
        return {}
    return _listed(listing, listing.read_bytes()).get(label, {})


@lru_cache(maxsize=1)
def _listed(path: Path, content: bytes) -> dict[str, dict[str, str]]:
    """Each label's first row. Every file of a dataset asks, so it is parsed once."""
    rows = reversed(formats.load(path, content)[0].to_pylist())
    return {row.pop("participant_id", "").strip().removeprefix("sub-"): row for row in rows}


def load(path: Path, content: bytes) -> formats.Loaded:
    """A BIDS table, with columns from its name and from participants.tsv."""
    text, named = formats.decode(path, content), identity(path.name)
    is_recording = re.search(r"_(physio|stim)\.tsv", path.name)
    table, rows = _recording(path, text) if is_recording else delimited.parse(path, text)
    known = _participant(path, named["subject"].removeprefix("sub-")) | named
    present = {name.strip().casefold() for name in table.column_names}
    if "task" in present and "task" in named:
        known[TASK] = named["task"]
    for name, value in known.items():
        if name.casefold() not in present:
            table = table.append_column(name, pa.repeat(value, len(table)))
    return table, rows
