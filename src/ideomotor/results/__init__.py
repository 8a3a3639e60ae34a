"""The result object, its folder and its report."""

from ideomotor.results.csv_files import write_table
from ideomotor.results.folder import Folder
from ideomotor.results.record import FORMAT_VERSION, provenance
from ideomotor.results.result import Result, load

__all__ = [
    "FORMAT_VERSION",
    "Folder",
    "Result",
    "load",
    "provenance",
    "write_table",
]
