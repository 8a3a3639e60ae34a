"""How much is read. Each limit is far above real studies, and is checked before memory is spent."""

from ideomotor.errors import InputError

LIMITS = {
    "files": 100_000,
    "bytes in a file": 2**30,
    "bytes in all": 4 * 2**30,
    "bytes in a spreadsheet or JSON file": 2**28,
    "columns": 10_000,
    "rows or samples": 50_000_000,
    "cells in a sheet": 20_000_000,
    "cells": 500_000_000,
}


def enforce(limit: str, amount: int, place: str) -> None:
    """Refuse an `amount` past the named limit. Bytes are counted after unpacking."""
    if amount > LIMITS[limit]:
        raise InputError(
            f"{place}: past the limit of {LIMITS[limit]:,} {limit}. "
            "Leave out what is not needed, or split the study into parts."
        )
