"""A fit's tables, with what every part of its report asks of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from ideomotor.plotting import shorten
from ideomotor.report.fit.misfit import shared_misses
from ideomotor.sections import count, listed
from ideomotor.status import Status

if TYPE_CHECKING:
    from ideomotor.model import Model


@dataclass(frozen=True)
class FitTables:
    """`person` names the columns that tell fits apart: `subject`, then any `--by` columns."""

    tables: Mapping[str, pd.DataFrame]
    models: Mapping[str, Model]
    person: list[str]
    settings: Mapping[str, Any]

    @property
    def by(self) -> list[str]:
        return self.person[1:]

    @property
    def hierarchical(self) -> bool:
        return "population" in self.tables

    @property
    def trial_word(self) -> str:
        return next(iter(self.models.values())).paradigm.trial_word

    @property
    def fits(self) -> pd.DataFrame:
        return self.tables["fits"]

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Those that exist, with their fit's status, and a `name` that includes the level."""
        keys = [*self.person, "model"]
        rows = self.tables["estimates"].dropna(subset="estimate")
        if rows.empty:
            return rows.assign(status="", name="", slope=False)
        rows = rows.merge(self.fits[[*keys, "status"]], on=keys)
        # Not everyone has every derived quantity, so their first appearance gives no order.
        order = list(dict.fromkeys(n for m in self.models.values() for n in m.derived_units))
        rows = rows.iloc[pd.Index(order).get_indexer(rows["parameter"]).argsort(kind="stable")]
        level = rows["level"].fillna("").astype("str")
        # A slope has units of its own, so it is reported as a parameter of its own.
        scale = rows["scale"] if "scale" in rows else level.str.slice(0, 0)
        slope = (
            rows["parameter"] + ": " + level + (" (" + scale + ")").where(scale != "natural", "")
        )
        rows = rows.assign(slope=scale != "", parameter=slope.where(scale != "", rows["parameter"]))
        level = level.mask(scale != "", "")
        name = rows["parameter"].where(level == "", rows["parameter"] + " [" + level + "]")
        return rows.assign(level=level, name=name)[rows["status"] != Status.FAILED]

    @property
    def checks(self) -> pd.DataFrame:
        """`checks.csv`, with the parts of each statistic's name and its unit."""
        return self.tables.get("checks", pd.DataFrame())

    @cached_property
    def shared_misses(self) -> pd.DataFrame:
        """The checks that a model fails on average over people."""
        return pd.DataFrame(columns=["model"]) if self.checks.empty else shared_misses(self.checks)

    def misfit(self, label: str, level: pd.DataFrame | None = None) -> str:
        """As in "misfits 3 of 20 people", or empty. `level` has rows of just one `--by` level."""
        if self.checks.empty:
            return ""
        fits = self.fits[self.fits["model"] == label]
        if self.by and level is not None:
            fits = fits.merge(level[self.by][:1])
        if not (flagged := fits["subject"][fits["misfit"].fillna(False)].nunique()):
            return "misfits on average" * (label in set(self.shared_misses["model"]))
        if (everyone := fits["subject"].nunique()) == 1:
            return "misfits the data"
        return f"misfits {flagged:,} of {people(everyone)}"

    def although(self, label: str, level: pd.DataFrame | None = None) -> str:
        """What must follow any praise of a model that misfits."""
        return (words := self.misfit(label, level)) and f", although {label} {words}"

    @cached_property
    def n_people(self) -> int:
        return int(self.fits["subject"].nunique())

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The rows of `comparison` that rest on at least one person."""
        table = self.tables.get("comparison")
        if table is None or table.empty:
            return pd.DataFrame(columns=[*self.by, "model", "log_evidence"])
        return table[(table["n_people"] > 0) & table["log_evidence"].notna()]

    @cached_property
    def ranked(self) -> list[str]:
        """Models by summed evidence; then those that were not compared, as they were given."""
        total = self.comparison.groupby("model", sort=False)["log_evidence"].sum()
        order = list(total.sort_values(ascending=False, kind="stable").index)
        return order + [label for label in self.models if label not in order]

    def is_nuisance(self, label: str, name: str) -> bool:
        """Whether a model fits this parameter only so that it cannot bias the rest."""
        return any(p.nuisance and p.name == name for p in self.models[label].parameters)

    def choices(self, label: str, kind: str) -> Mapping[str, Any]:
        """A model's `priors`, `held` values, `vary` columns or `formulas`, by parameter."""
        return self.settings.get("models", {}).get(label, {}).get(kind) or {}

    def levels(self, frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        """`frame` split by the `--by` columns, with words for each part, such as "session 2"."""
        if not self.by:
            yield from [("", frame)] if len(frame) else []
            return
        for values, part in frame.groupby(self.by, sort=False, dropna=False):
            yield _words(self.by, values), part

    def who(self, rows: pd.DataFrame) -> str:
        """The people of `rows` in a sentence: "people 3, 4 and 7"."""
        names = [shorten(name) for name in rows["subject"].unique()]
        return f"{'person' if len(names) == 1 else 'people'} {listed(names)}"


def people(number: float) -> str:
    """A number of people, in words."""
    return count(number, "person", "people")


def _words(names: Sequence[str], values: Sequence[Any]) -> str:
    shown = [f"{value:g}" if isinstance(value, float) else shorten(value) for value in values]
    return ", ".join(f"{name} {value}" for name, value in zip(names, shown, strict=True))
