"""A formula's variables: a column's cells as numbers or as a factor."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.sections import listed
from ideomotor.tables import FILE, Expression, cells, place

ARITHMETIC = ("log", "exp", "sqrt", "abs")

_MISSING_CODES = (-9999, -999, -99, -9, 99, 999, 9999)
_LABELS = re.compile(r"(group|grp|cond|condition|diagnosis|dx|site|category|task)(id|code|nr?o?)?")


@dataclass(frozen=True)
class Variable:
    """A column, or a function of columns: `function` applied to the value of `expression`."""

    name: str
    expression: str
    function: str = ""
    reference: str | None = None

    @property
    def columns(self) -> list[str]:
        """The columns that it is computed from."""
        return Expression(self.expression).names

    def labels(self, frame: pd.DataFrame) -> pd.Series:
        """The values exactly as typed, for grouping: ids that differ in case are not merged."""
        for name in self.columns:
            if name not in frame:
                raise unknown("column", name, [each for each in frame if str(each)[:1] != "_"])
        return Expression(self.expression).values(frame.__getitem__, frame.index)

    def values(self, frame: pd.DataFrame) -> pd.Series:
        """Floats, or a categorical whose first category is the reference, if one was chosen."""
        values = self.labels(frame)
        for name in self.columns if self.function != "factor" else ():
            _refuse_stray_text(frame, name)
            if self.function != "I":
                _refuse_missing_code(frame, name)
        if self.function != "factor" and cells.is_numeric(values):
            values = cells.as_number(values)
            if not self.function:
                _refuse_codes(values, self.name)
        elif self.function in ("scale", "center"):
            raise InputError(f"{self.name} needs numbers, but the column holds text.")
        else:
            values = _factor(values, self.name, self.reference)
        computed = self.function in ("I", *ARITHMETIC)
        if computed and (lost := frame[self.columns].notna().all(axis=1) & values.isna()).any():
            raise InputError(
                f"{_where(frame, lost)}{self.name} has no finite value. Leave such rows out "
                "with --where, or choose another function."
            )
        if self.function in ("scale", "center"):
            spread = values.std() if self.function == "scale" else 1.0
            values = (values - values.mean()) / (spread if spread > 0 else 1.0)
        return values


def written(name: str) -> str:
    """A column's name as a formula or an expression takes it."""
    return name if name.replace(".", "_").isidentifier() else f"`{name}`"


def _where(frame: pd.DataFrame, mask: np.ndarray | pd.Series) -> str:
    return f"{place(frame, mask)}: " if FILE in frame else ""


def _refuse_stray_text(frame: pd.DataFrame, name: str) -> None:
    """One slip of the pen must not turn a score into a factor."""
    column = frame[name]
    if cells.is_numeric(column):
        return
    numbers = cells.as_number(column)
    stray = numbers.isna() & column.notna()
    if stray.any() and numbers.nunique() > 2 * column[stray].nunique():
        raise InputError(
            f"{_where(frame, stray)}column {name!r} holds numbers, but also "
            f"{column[stray].iloc[0]!r}. Mend or empty that cell; if they are all labels, write "
            f"factor({written(name)})."
        )


def _refuse_missing_code(frame: pd.DataFrame, name: str) -> None:
    """A 999 or -99 that lies further from the other values than they span is no score."""
    if not cells.is_numeric(frame[name]):
        return
    numbers = cells.as_number(frame[name])
    coded = numbers.isin(_MISSING_CODES)
    if not coded.any() or (rest := numbers[~coded]).nunique() < 2:
        return
    low, high = rest.min(), rest.max()
    if (far := coded & ~numbers.between(2 * low - high, 2 * high - low)).any():
        raise InputError(
            f"{_where(frame, far)}column {name!r} holds {numbers[far].iloc[0]:g}, where its other "
            f"values run from {low:g} to {high:g}. If that stands for no value, empty the cell; "
            f"if it is real, write I({written(name)})."
        )


def _refuse_codes(values: pd.Series, name: str) -> None:
    """Groups 1, 2 and 3 are seldom meant to lie on a line. With two, it comes to the same."""
    if not _LABELS.fullmatch(cells.simplified(name)):
        return
    codes = np.sort(values.dropna().unique())
    if len(codes) > 2 and (codes % 1 == 0).all():
        raise InputError(
            f"{name} holds the numbers {listed([f'{each:g}' for each in codes], 8)}. If they are "
            f"labels, write factor({written(name)}); for a straight line through them, write "
            f"I({written(name)})."
        )


_CONTROL = re.compile(
    r"(healthy)?(controls?|ctrls?|ctl)|healthy|hc|placebo|sham|baseline|neutral|pre(test)?|before"
    r"|none|nondep(ressed)?"
)


def _natural_order(label: str) -> tuple[float, list[str | int], str]:
    """Numbers and cut's bands by size; words by the alphabet, with block2 before block10."""
    parts = re.split(r"(\d+)", label.casefold())
    band = re.fullmatch(r"(up to |over )?(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)(?: to \S+)?", label)
    size = np.inf if not band else -np.inf if band[1] == "up to " else float(band[2])
    return size, [int(part) if at % 2 else part for at, part in enumerate(parts)], label


def _factor(values: pd.Series, name: str, reference: str | None) -> pd.Series:
    """Levels in order, with the reference first.

    The reference is the one asked for; or else the lowest band; or a level named as controls
    are; or the first by number or alphabet. So it never depends on the order of the rows.
    """
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        levels = [str(each) for each in values.cat.categories]
        labels = values.cat.rename_categories(levels).astype(object)
    else:
        labels = cells.one_spelling(cells.as_text(values, keep=("None",)))
        levels = sorted(labels.dropna().unique(), key=_natural_order)
        levels.sort(key=lambda level: not _CONTROL.fullmatch(cells.simplified(level)))
    if reference is not None:
        present = set(labels.dropna().unique())
        like = [each for each in levels if each in present and each.lower() == reference.lower()]
        if not like:
            raise unknown(f"level of {name}", reference, [at for at in levels if at in present])
        chosen = reference if reference in like else like[0]
        levels.sort(key=lambda level: level != chosen)
    return pd.Series(pd.Categorical(labels, categories=levels), index=values.index)
