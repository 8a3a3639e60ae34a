"""The report of a fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from ideomotor.results.record import describe_reading
from ideomotor.sections import Section

if TYPE_CHECKING:
    from ideomotor.model import Model


def describe_fit(
    tables: Mapping[str, pd.DataFrame],
    models: Mapping[str, Model],
    person: Sequence[str],
    run: Mapping[str, Any],
    paradigm_sections: Sequence[Section] = (),
) -> list[Section]:
    """Every section of a fit's report."""
    return [*paradigm_sections, *describe_reading(run)]
