"""How much is read. Each limit is far above real studies, and is checked before memory is spent."""

import pandas as pd

from ideomotor.errors import InputError
from ideomotor.tables.schema import RUN

STRUCTURED = "bytes in a spreadsheet, JSON file or saved workspace"
LIMITS = {
    "files": 100_000,
    "bytes in a file": 2**30,
    "bytes in all": 4 * 2**30,
    STRUCTURED: 2**28,
    "columns": 10_000,
    "rows or samples": 50_000_000,
    "cells in a sheet": 20_000_000,
    "cells": 500_000_000,
    "trials in a block that a dynamic belief learns from": 20_000,
}


def enforce(limit: str, amount: int, place: str) -> None:
    """Refuse an `amount` past the named limit. Bytes are counted after unpacking."""
    if amount > LIMITS[limit]:
        raise InputError(
            f"{place}: past the limit of {LIMITS[limit]:,} {limit}. "
            "Leave out what is not needed, or split the study into parts."
        )


def enforce_block_length(study: pd.DataFrame) -> None:
    """Refuse a block so long that a dynamic belief, at worst quadratic in it, would take hours."""
    lengths = study.groupby(["subject", RUN], sort=False).size()
    place = f"Subject {lengths.idxmax()[0]}"
    enforce("trials in a block that a dynamic belief learns from", lengths.max(), place)
