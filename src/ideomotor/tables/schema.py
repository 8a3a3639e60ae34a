"""What a paradigm asks of its files, and the checked table that it gets."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import pandas as pd

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Data: TypeAlias = Source | Sequence[Source]

EXCLUDED = "excluded"
"""Why a row is not scored, in words; empty where it is."""

# Columns that start with an underscore are bookkeeping, and never reach a user's files.
FILE = "_file"
"""The file that a row came from."""
ROW = "_row"
"""Its row there, as a spreadsheet numbers it."""
RUN = "_run"
"""A whole number that changes wherever a new block begins, for whatever reason."""
UNSEEN = "_unseen"
"""How many trials of the same block are missing just before this one."""


@dataclass(frozen=True)
class Role:
    """A column that a paradigm understands.

    Kinds: a `label` is text, kept as typed; a `number` is a float; a `flag` is 0, 1 or NaN;
    a `duration` (a response time) or `clock` (a time stamp) is converted to seconds.
    A `series` role has a value per sample, where the others have one per trial.
    """

    name: str
    meaning: str
    kind: Literal["label", "number", "flag", "duration", "clock"] = "number"
    required: bool = True
    aliases: tuple[str, ...] = ()
    unit: str = ""
    series: bool = False


@dataclass(frozen=True)
class Reading:
    """The user's instructions for reading: `--column`, `--where` and `--derive`."""

    columns: Mapping[str, str] = field(default_factory=dict)
    where: Sequence[str] = ()
    derive: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Table:
    """A checked study.

    `frame` has a row per trial (or sample), each person's rows together and in trial order.
    It has a column per role found, under the role's name; always `subject` (text), `excluded`
    and the bookkeeping columns; and the files' other columns.
    `columns` maps each role to the column that played it, `notes` say in sentences how the
    files were read, and `inputs` maps each file to its SHA-256.
    """

    frame: pd.DataFrame
    columns: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)


def public(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame` without its bookkeeping columns."""
    return frame[[name for name in frame.columns if not str(name).startswith("_")]]
