"""A checked table, divided into the people (or levels, or pool) that are fitted one by one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.model import included, level_names
from ideomotor.tables import EXCLUDED, FILE, ROW, RUN, Reading, Reason, public

POOLED = "all"
_RESULT_COLUMNS = {"subject", "model", "parameter", "level", "estimate", "sd", "lower", "upper"}
_RESULT_COLUMNS |= {"best", "status", "note", "excluded", "against", "frequency", "strength"}
_RESULT_COLUMNS |= {"n_trials", "n_excluded", "log_likelihood", "log_evidence", "bic", "ess"}
_RESULT_COLUMNS |= {"n_best", "n_people", "evidence_error", "pareto_k", "chain", "draw"}
_RESULT_COLUMNS |= {"scale", "topic", "misfit", "statistic", "observed", "predicted", "matters"}


def instructions(
    columns: Mapping[str, str] | None, where: str | Sequence[str], derive: Mapping[str, str] | None
) -> Reading:
    """How to read, from the keyword arguments that the workflows share."""
    return Reading(dict(columns or {}), as_list(where), dict(derive or {}))


def as_list(texts: str | Sequence[str] | None) -> list[str]:
    """One text or several, as a list."""
    return [texts] if isinstance(texts, str) else list(texts or ())


@dataclass(frozen=True)
class Person:
    """One fit's share of the study: `key` maps `subject`, then each `--by` column, to its value.

    `rows` index the study's frame. Those that are not `own` belong to another level: they share a
    block with this level's trials, so they are learned from, but not scored.
    """

    key: dict[str, str]
    rows: np.ndarray
    own: np.ndarray

    @property
    def name(self) -> str:
        """For messages."""
        return ", ".join(v if k == "subject" else f"{k} {v}" for k, v in self.key.items())

    def table(self, frame: pd.DataFrame) -> pd.DataFrame:
        """This person's rows."""
        table = frame.take(self.rows).reset_index(drop=True)
        if self.own.all():
            return table
        return table.assign(**{EXCLUDED: table[EXCLUDED].where(self.own, Reason.OTHER_LEVEL)})


def result_column(name: str) -> InputError:
    """The error for a `--by` column whose name a result's table needs."""
    return InputError(
        f"The result's tables have their own column {name!r}. Split by a copy of yours: "
        f'--derive "my_{name}={name}" --by my_{name}.'
    )


def levels(frame: pd.DataFrame, column: str) -> tuple[str, ...]:
    """A column's levels among the scored rows, in their natural order. None may be missing."""
    if column not in public(frame):
        raise unknown("column", column, public(frame).columns)
    values = frame[column][included(frame)]
    if (missing := level_names(values) == "").any():
        row = frame.loc[values.index[missing.argmax()]]
        raise InputError(
            f"{row[FILE]}, row {row[ROW]}: column {column!r} is empty, so the trial has no level. "
            f'Fill it in, or drop such rows with --where "not missing({column})".'
        )
    return ordered_levels(values)


def ordered_levels(values: pd.Series) -> tuple[str, ...]:
    """The names of the distinct `values`: by size if all are numbers, and otherwise sorted."""
    distinct = values.drop_duplicates()
    numbers = pd.to_numeric(distinct.astype(object), errors="coerce")
    ordered = (
        distinct[numbers.sort_values().index] if numbers.notna().all() else distinct.sort_values()
    )
    return tuple(dict.fromkeys(level_names(ordered)))


def divide(frame: pd.DataFrame, by: Sequence[str] = (), pool: bool = False) -> list[Person]:
    """The people of `frame` in order, each split by the levels of the columns `by`."""
    if len(set(by)) < len(by):
        raise InputError("--by names a column twice.")
    if clash := _RESULT_COLUMNS.intersection(by):
        raise result_column(min(clash))
    order = {column: levels(frame, column) for column in by}
    names = {column: level_names(frame[column]) for column in by}
    runs = frame[RUN].to_numpy() if RUN in frame else np.zeros(len(frame))
    codes, subjects = pd.factorize(frame["subject"])
    groups = pd.Series(codes).groupby(codes * (not pool)).indices

    def split(key: dict[str, str], rows: np.ndarray, own: np.ndarray) -> Iterator[Person]:
        if len(key) > len(by):
            near = np.isin(runs[rows], runs[rows[own]]) & np.isin(codes[rows], codes[rows[own]])
            yield Person(key, rows[near], own[near])
            return
        column = by[len(key) - 1]
        for level in order[column]:
            if (at_level := own & (names[column][rows] == level)).any():
                yield from split({**key, column: level}, rows, at_level)

    return [
        person
        for code, rows in groups.items()
        for person in split(
            {"subject": POOLED if pool else subjects[code]}, rows, np.ones(len(rows), dtype=bool)
        )
    ]
