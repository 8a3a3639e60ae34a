"""The report of a fit, for any paradigm."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from ideomotor.report.fit import (
    checks,
    comparison,
    methods,
    parameters,
    population,
    predictions,
    scores,
)
from ideomotor.report.fit.tables import FitTables
from ideomotor.report.reading import describe_reading
from ideomotor.sections import Section

if TYPE_CHECKING:
    from ideomotor.model import Model


def describe_fit(
    tables: Mapping[str, pd.DataFrame],
    models: Mapping[str, Model],
    person: Sequence[str],
    run: Mapping[str, Any],
    paradigm_sections: Sequence[Section] = (),
    pooled: population.PopulationReport | None = None,
) -> list[Section]:
    """Every section of a fit's report. `person` is `subject`, then any `--by` columns."""
    study = FitTables(tables, models, list(person), run.get("settings", {}))
    diagnostics, compared = checks.diagnostics(study), comparison.describe(study)
    checked, scored = predictions.describe(study), scores.describe(study)
    hierarchy = [population.describe(study, pooled)] if pooled else []
    # Whether the fits hold and which model won are read first, though their sections come later.
    opening = Section(
        "Findings",
        findings=[*diagnostics.findings, *checked.findings, *compared.findings, *scored.findings],
        warnings=[*diagnostics.warnings, *compared.warnings],
    )
    return [
        opening,
        *hierarchy,
        *paradigm_sections,
        replace(checked, findings=()),
        replace(compared, findings=(), warnings=()),
        replace(scored, findings=()),
        parameters.describe(study),
        replace(diagnostics, findings=(), warnings=()),
        checks.exclusions(study),
        *describe_reading(run),
        *methods.describe(study, run),
    ]
