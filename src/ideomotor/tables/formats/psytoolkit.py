"""PsyToolkit writes no header, and a STATUS of 1 for right, 2 for wrong and 3 for too slow."""

import re

import pandas as pd

from ideomotor.tables import cells


def status(column: pd.Series) -> pd.Series | None:
    """The codes in a column that was named as accuracy, if it holds a STATUS."""
    if not re.fullmatch(r"column_\d+|status", str(column.name), re.IGNORECASE):
        return None
    codes = cells.as_number(column)
    return codes if codes.max() > 1 and codes.dropna().isin((1, 2, 3)).all() else None
