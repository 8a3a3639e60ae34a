"""The report's account of how the files were read."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from ideomotor.sections import Items, Listing, Section


def input_files(run: Mapping[str, Any]) -> list[list[str]]:
    """Each input's name, without its folder, and its checksum."""
    return sorted([PureWindowsPath(name).name, sha] for name, sha in run.get("inputs", {}).items())


def describe_reading(run: Mapping[str, Any]) -> list[Section]:
    """The notes, roles and checksums in the record of a run; empty if it read no file."""
    content: list[str | Listing | Items] = []
    if run.get("notes"):
        content.append(Items(run["notes"]))
    if run.get("columns"):
        roles = pd.DataFrame(list(run["columns"].items()), columns=["Role", "Column"])
        content.append(Listing(roles, "The column that played each role."))
    if files := input_files(run):
        hashes = pd.DataFrame(files, columns=["File", "SHA-256"])
        content.append(Listing(hashes, "Each input's checksum", source="run.json", folded=True))
    return [Section("How the files were read", content)] if content else []
