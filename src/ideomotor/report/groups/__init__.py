"""The report of `groups`."""

from collections.abc import Sequence

import pandas as pd

from ideomotor.report.groups import figures
from ideomotor.report.groups.comparison import Comparison
from ideomotor.report.groups.findings import findings, p_text
from ideomotor.report.groups.methods import methods
from ideomotor.sections import Listing, Section

__all__ = ["Comparison", "describe_groups"]

_HEADINGS = {"chisq": "χ²", "f": "F", "df_error": "error df", "p_f": "p of F"}
_HEADINGS |= {"p_adjusted": "adjusted p", "se": "SE", "sd": "SD"}


def _listing(comparison: Comparison, name: str, caption: str, **options: bool) -> list[Listing]:
    """A table without its empty columns, and with p values as they are usually written."""
    table = comparison.tables[name].replace(["", float("inf")], float("nan"))
    table = table.dropna(axis=1, how="all").drop(columns="status", errors="ignore")
    for column in table.columns.intersection(["p", "p_f", "p_adjusted"]):
        table[column] = table[column].map(p_text)
    if "df_error" in table:
        table["df_error"] = pd.to_numeric(table["df_error"]).round(1)
    if name == "contrasts":
        table = table.drop(columns=["se", "df", "t", "p"], errors="ignore")
    headings = _HEADINGS | ({} if comparison.event is None else {"t": "z"})
    shown = Listing(table.rename(columns=headings), caption, f"{name}.csv", **options)
    return [shown] * (not table.empty)


def describe_groups(comparison: Comparison, warnings: Sequence[str]) -> list[Section]:
    """Findings, the tests with a plot of each effect, contrasts, the model, and the methods."""
    scale = "" if comparison.event is None else " They are in log odds."
    references = "".join(f" {each}" for each in comparison.references)
    tests = "Each term, allowing for all others but those that contain it (type II)."
    contrasts = (
        "Each level less the one that it is set against, or the slope of a number, with its 95% "
        "interval; contrasts.csv adds standard errors and t. The adjusted p allows for all "
        "comparisons of that term, overall or within the same factors; the intervals do "
        f"not.{scale}"
    )
    return [
        Section(
            "Effects",
            [*figures.effects(comparison), *_listing(comparison, "tests", tests, printed=True)],
            findings(comparison),
            warnings,
        ),
        Section(
            "Contrasts",
            [
                *_listing(comparison, "contrasts", contrasts),
                *_listing(comparison, "means", "Marginal means, with 95% intervals", folded=True),
            ],
        ),
        Section(
            "The model",
            [
                *_listing(comparison, "coefficients", f"Fixed effects.{scale}{references}"),
                *_listing(comparison, "variances", f"Variance components.{scale}"),
                *_listing(comparison, "fits", "The fit", folded=True),
                figures.checks(comparison),
            ],
        ),
        methods(comparison),
    ]
