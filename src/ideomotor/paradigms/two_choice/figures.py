"""Report sections of the two-choice experiment."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from ideomotor.model import Fitted
from ideomotor.sections import Listing, Section


def describe_measures(tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    """The report of `measure`."""
    return [Section("Each person", [Listing(tables["subjects"], source="subjects.csv")])]


def describe_fit(fitted: Fitted) -> list[Section]:
    """The data beside each model's predictions."""
    return []
