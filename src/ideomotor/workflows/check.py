"""Show how files would be read, without fitting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd

from ideomotor.inference.people import instructions
from ideomotor.model import Paradigm, included
from ideomotor.paradigms import find_paradigm
from ideomotor.remedies import in_python
from ideomotor.tables import EXCLUDED, FILE, RUN, TRIAL, Data, Table, public

_SHOWN = 12


@dataclass(repr=False)
class Checked:
    """A study as `fit` and `measure` would see it."""

    paradigm: Paradigm
    table: Table

    @property
    def data(self) -> pd.DataFrame:
        """A row per trial or sample, in order, with each role under its own name."""
        return public(self.table.frame)

    @property
    def columns(self) -> dict[str, str]:
        """The column that plays each role."""
        return self.table.columns

    @property
    def notes(self) -> list[str]:
        """How the files were read, and what is odd in them."""
        return list(map(in_python, self.table.notes))

    @property
    def people(self) -> pd.DataFrame:
        """A row per person: files, blocks, trials, those not scored, errors and median rt."""
        frame = self.table.frame
        trial = frame.get(TRIAL, frame.index)
        trials = frame.assign(
            _scored=pd.Series(included(frame), frame.index).groupby(trial).transform("any")
        )
        trials = trials[~pd.Index(trial).duplicated()]
        person = trials.groupby("subject", sort=False)
        counts = {"files": FILE, "blocks": RUN}
        people = pd.DataFrame(
            {key: person[name].nunique() for key, name in counts.items() if name in frame}
        )
        people["trials"] = person.size()
        people["not_scored"] = person.size() - person["_scored"].sum()
        if len(trials) < len(frame):
            people["samples"] = frame.groupby("subject").size()
        scored, roles = trials[trials["_scored"]], {role.name for role in self.paradigm.roles}
        if "correct" in roles and "correct" in frame:
            errors = (scored["correct"] == 0).groupby(scored["subject"]).sum()
            people["errors"] = errors.reindex(people.index, fill_value=0)
        if "rt" in roles and "rt" in frame:
            people["median_rt"] = scored.groupby("subject")["rt"].median()
        return people.reset_index()

    def summary(self, shell: bool = False) -> str:
        """All of it as text. With `shell`, options are named as the command line takes them."""
        frame, people = self.table.frame, self.people
        roles = pd.DataFrame(
            [
                (name, self.columns.get(name, "(worked out)"), _values(frame[name]))
                for name in dict.fromkeys([*self.columns, *(r.name for r in self.paradigm.roles)])
                if name in frame
            ],
            columns=["role", "column", "values"],
        )
        totals = [
            f"{name.replace('_', ' ')} {people[name].sum():,}"
            for name in ("trials", "not_scored", "errors")
            if name in people
        ]
        parts = [
            "\n".join(self.table.notes if shell else self.notes),
            _aligned(roles),
            _aligned(people.head(_SHOWN).round(3))
            + f"\n... and {len(people) - _SHOWN:,} more" * (len(people) > _SHOWN),
            f"In all: people {len(people):,}, {', '.join(totals)}.",
        ]
        if EXCLUDED in frame and len(reasons := frame[EXCLUDED][~included(frame)].value_counts()):
            tallies = [f"{reason} ({count:,})" for reason, count in reasons.items()]
            parts[-1] += f"\nRows not scored: {', '.join(tallies)}."
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>"


def _printable(value: object) -> str:
    """One short line, without the control characters that a terminal would act on."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    return text if len(text) <= 60 else f"{text[:57]}..."


def _aligned(frame: pd.DataFrame) -> str:
    columns = [[str(name), *map(_printable, values)] for name, values in frame.items()]
    widths = [max(map(len, column)) for column in columns]
    rows = zip(*columns, strict=True)
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)


def _values(column: pd.Series) -> str:
    known = column.dropna()
    lacking = f"; {len(column) - len(known):,} missing" * (len(known) < len(column))
    if pd.api.types.is_numeric_dtype(column):
        return f"{known.min():g} to {known.max():g}{lacking}"
    labels = known.unique()
    more = f", ... ({len(labels):,} in all)" * (len(labels) > 4)
    return ", ".join(str(label)[:22] for label in labels[: 2 if more else 4]) + more + lacking


def check(
    paradigm: str | Paradigm,
    data: Data,
    *,
    columns: Mapping[str, str] | None = None,
    where: str | Sequence[str] = (),
    derive: Mapping[str, str] | None = None,
) -> Checked:
    """Read `data` as `fit` and `measure` would, and say how, without fitting.

    Args:
        paradigm: The kind of experiment, as `NAME[:option=value,...]`.
        data: Files, folders or DataFrames.
        columns: The column that plays each role, where its name does not say.
        where: Expressions that a row must satisfy.
        derive: Columns to compute, by name.

    Raises:
        InputError: For any input that `fit` and `measure` would refuse on reading it.

    Example:
        >>> ideomotor.check("two-choice", "data/", columns={"rt": "latency"}).people
    """
    if isinstance(paradigm, str):
        paradigm = find_paradigm(paradigm)
    return Checked(paradigm, paradigm.read(data, instructions(columns, where, derive)))
