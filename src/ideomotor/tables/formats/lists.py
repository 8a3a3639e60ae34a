"""Time series written as a row per trial, with lists in the cells."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ideomotor.tables import cells

_ITEM = r"(?:[-+−]?[\d.]+(?:e[-+]?\d+)?|nan|na|none|null)"
# One number in round brackets is no list: spreadsheets write negatives so.
_LIST = re.compile(
    rf"\[\s*'?{_ITEM}|\(\s*'?{_ITEM}'?(?:[,;]\s|\s+{_ITEM}|,{_ITEM},|,\))"
    rf"|{_ITEM}(?:[,;]?\s+|;|,{_ITEM},){_ITEM}",
    re.IGNORECASE,
)


def holds_lists(column: pd.Series) -> bool:
    """Whether the longest cell is a list of numbers: bracketed, or parted by spaces or commas."""
    if cells.is_numeric(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    text = pa.array(column)
    longest = int(np.argmax(pc.binary_length(text).fill_null(0)))
    return bool(_LIST.match((text[longest].as_py() or "")[:200]))


def _spaced(column: pd.Series) -> pa.Array:
    text = pa.array(column.mask(column.isin(cells.MISSING)))
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    text = pc.ascii_trim(text, "[]() \t,;")
    for mark in ",;'":
        if pc.any(pc.match_substring(text, mark)).as_py():
            text = pc.replace_substring(text, mark, " ")
    text = pc.ascii_trim_whitespace(text)
    return pc.if_else(pc.equal(text, ""), None, text)


def most_items(column: pd.Series) -> int:
    """A bound on how many items a column of lists holds, found without splitting them."""
    text = pa.array(column)
    return len(text) + max(pc.sum(pc.count_substring(text, mark)).as_py() or 0 for mark in " ,;\t")


def split(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each cell's length, and all the items in order: numbers if they all are, else text."""
    lists = pc.ascii_split_whitespace(_spaced(column))
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    items = lists.flatten()
    try:
        return lengths, pd.Series(np.asarray(items.cast(pa.float64())))
    except pa.ArrowInvalid:
        return lengths, items.to_pandas()
