"""The report of `groups`."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from ideomotor.report.common import p_cell
from ideomotor.report.groups import figures
from ideomotor.report.groups.findings import FromFits, findings
from ideomotor.report.groups.methods import methods
from ideomotor.sections import Listing, Section
from ideomotor.stats.mixed.analysis import ROBUST, Analysis

_HEADINGS = {"chisq": "χ²", "f": "F", "df_error": "error df", "p_f": "p of F"}
_HEADINGS |= {"p_adjusted": "adjusted p", "se": "SE", "sd": "SD"}
_HEADINGS |= dict(zip(ROBUST, ("robust F", "df", "error df", "p"), strict=True))


def _listing(
    analysis: Analysis, name: str, caption: str, without: Sequence[str] = (), **options: bool
) -> list[Listing]:
    """A table without its empty columns, and with p values as they are usually written."""
    table = analysis.tables[name].replace(["", float("inf")], float("nan"))
    table = table.dropna(axis=1, how="all").drop(columns=["status", *without], errors="ignore")
    for column in table.columns.intersection(["p", "p_f", "p_robust", "p_adjusted"]):
        table[column] = table[column].map(p_cell)
    for column in table.columns.intersection(["df_error", "df_robust", "df_error_robust"]):
        table[column] = pd.to_numeric(table[column]).round(1)
    headings = _HEADINGS | ({} if analysis.model.event is None else {"t": "z"})
    shown = Listing(table.rename(columns=headings), caption, f"{name}.csv", **options)
    return [shown] * (not table.empty)


def describe_groups(
    analysis: Analysis, from_fits: FromFits, warnings: Sequence[str]
) -> list[Section]:
    """Findings, the tests with a plot of each effect, contrasts, the model, and the methods."""
    scale = "" if analysis.model.event is None else " They are in log odds."
    references = "".join(f" {note}" for note in analysis.model.design.notes)
    tests = "Robust tests of each term, given all others but those that contain it (type II)."
    trusting = (
        "The model's own tests, as lme4 gives them. They trust its variances, so p can be too "
        "small; the findings do not use them."
    )
    contrasts = (
        "Each level less the one that it is set against, or the slope of a number, with its 95% "
        "interval; contrasts.csv adds standard errors and t. The adjusted p allows for all "
        "comparisons of that term, overall or within the same factors; the intervals do "
        f"not.{scale}"
    )
    listing = partial(_listing, analysis)
    tested = listing("tests", tests, ("chisq", "df", "p", "f", "df_error", "p_f"), printed=True)
    means = listing("means", "Marginal means, with 95% intervals", folded=True)
    model = [
        *listing("coefficients", f"Fixed effects, with the model's own errors.{scale}{references}"),
        *listing("variances", f"Variance components.{scale}"),
        *listing("tests", trusting, ROBUST, folded=True),
        *listing("fits", "The fit", folded=True),
    ]
    plots = figures.effects(analysis, bool(from_fits.outcome))
    return [
        Section("Effects", [*plots, *tested], findings(analysis, from_fits.misfit), warnings),
        Section("Contrasts", listing("contrasts", contrasts, ("se", "df", "t", "p")) + means),
        Section("The model", [*model, figures.checks(analysis.model)]),
        methods(analysis, from_fits),
    ]
