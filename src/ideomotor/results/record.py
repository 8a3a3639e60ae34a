"""`run.json`: where a result came from, and what its folder holds."""

import hashlib
import json
import math
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from ideomotor import __version__
from ideomotor.errors import InputError
from ideomotor.report.reading import input_files
from ideomotor.tables import RUN, UNSEEN, Table, public

FORMAT_VERSION = 2
RECORD = "run.json"
FIGURES = "figures"
"""The one folder within a result's."""
PACKAGES = ("arviz-stats", "jax", "jaxlib", "numpy", "pandas", "scipy")
"""Those that can change a number."""


def provenance(
    command: str, settings: Mapping[str, Any], table: Table | None = None, seed: int | None = None
) -> dict[str, Any]:
    """The record of a run. `settings` must hold all else that can change its result."""
    versions = {"ideomotor": __version__, "python": platform.python_version()}
    return plain(
        {
            "format_version": FORMAT_VERSION,
            "command": command,
            "settings": settings,
            "seed": seed,
            "versions": versions | {name: version(name) for name in PACKAGES},
            "inputs": table.inputs if table else {},
            "table_sha256": fingerprint([as_read(table.frame)]) if table else None,
            "columns": table.columns if table else {},
            "notes": table.notes if table else [],
        }
    )


def as_read(frame: pd.DataFrame) -> pd.DataFrame:
    """What a model sees, without the files' places. Their hashes alone would miss a DataFrame, a
    sidecar, and an id taken from a folder's name.
    """
    return frame[[*public(frame), *frame.columns.intersection([RUN, UNSEEN])]]


def fingerprint(frames: Sequence[pd.DataFrame]) -> str:
    """A SHA-256 of tables' headings and contents."""
    total = hashlib.sha256()
    for frame in frames:
        for name, column in frame.items():
            total.update(repr(name).encode())
            total.update(pd.util.hash_pandas_object(column, index=False).to_numpy().tobytes())
    return total.hexdigest()


def plain(value: object) -> Any:
    """`value` in strict JSON's types. Anything else, infinities included, becomes its text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, str | int) else str(value)


def identity(run: Mapping[str, Any]) -> dict[str, Any]:
    """What makes two runs the same. Files count by name and content, wherever they lie."""
    return {
        "command": run.get("command"),
        "settings": run.get("settings"),
        "seed": run.get("seed"),
        "data": [input_files(run), run.get("table_sha256")],
    }


def digest(value: object) -> str:
    """A short name for a JSON value, fit for any file system."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def read_record(path: Path) -> dict[str, Any] | None:
    """The record at `path`; None where there is no file, or it is not one of ours."""
    try:
        record = json.loads(path.read_bytes())
    except FileNotFoundError, IsADirectoryError, NotADirectoryError, ValueError:
        return None
    if not isinstance(record, dict) or not isinstance(record.get("format_version"), int):
        return None
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has result format {record['format_version']}, and ideomotor {__version__} "
            f"knows formats up to {FORMAT_VERSION}. Upgrade ideomotor."
        )
    files = record.get("result", {}).get("files")
    if not isinstance(files, dict):
        return None
    # A listed file may be removed later, so a name must never lead out of the folder.
    names = [name.removeprefix(f"{FIGURES}/") for name in files]
    return record if all(PureWindowsPath(name).name == name for name in names) else None
