"""What a paradigm asks of its files, and the checked table that it gets."""

import os
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, Protocol, runtime_checkable

import numpy as np
import pandas as pd


@runtime_checkable
class ArrowTable(Protocol):
    """A table of polars, PyArrow or any other library that has Arrow's interface."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


type Source = str | os.PathLike[str] | pd.DataFrame | ArrowTable
type Data = Source | Sequence[Source]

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
TRIAL = "_trial"
"""A whole number that counts trials through the study; a trial's samples share it."""


class Reason(StrEnum):
    """The reasons in the `excluded` column on which code acts. Other text there is for people."""

    DROPPED = "dropped by --where"
    """A real trial that the user's filter drops before a kept one."""
    NO_RESPONSE = "no response"
    HELD_OUT = "held out"
    """A trial that `--holdout` keeps from the fit, to be scored afterwards."""
    OTHER_LEVEL = "belongs to another fit"
    """A trial at another `--by` level of the same block, which is learned from but not scored."""


@dataclass(frozen=True)
class Role:
    """A column that a paradigm understands.

    Kinds: a `label` is text, kept as typed; a `number` is a float; a `flag` is 0, 1 or NaN;
    a `duration` (a response time) or `clock` (a time stamp) is converted to seconds.
    A `series` role has a value per sample, where the others have one per trial.

    A column plays the role if it has the role's name; failing that, one of its `aliases`; failing
    that, one of its `fallbacks`. Case, punctuation and a unit of time at the end are ignored,
    and `*` stands for any text.
    """

    name: str
    meaning: str
    kind: Literal["label", "number", "flag", "duration", "clock"] = "number"
    required: bool = True
    aliases: tuple[str, ...] = ()
    unit: str = ""
    series: bool = False
    fallbacks: tuple[str, ...] = ()


COMMON_ROLES = (
    Role(
        "subject",
        "who took part",
        "label",
        required=False,
        aliases=(
            *("subjects", "subj", "sub", "subj_idx", "subj_id", "sub_id", "subject_id"),
            *("subject_nr", "subject_no", "subject_num", "subject_number", "subject_code"),
            *("subj_nr", "subj_no", "subj_num", "participant", "participants", "participant_id"),
            *("participant_nr", "participant_no", "participant_number", "participant_code"),
        ),
        fallbacks=(
            *("id", "pid", "pp", "ppt", "ppn", "sid", "sbj", "vp", "person", "observer"),
            *("prolific_pid", "prolific_id", "worker_id", "participant_private_id"),
            *("user", "user_id", "sona_id", "subject_name", "participant_name", "subject_idx"),
            *("person_id", "pp_id", "pp_nr", "vpn", "proband", "sujet", "monkey", "rat"),
        ),
    ),
    Role(
        "session",
        "which visit",
        "label",
        required=False,
        aliases=("ses", "sess", "session_nr", "session_no", "session_num", "session_number"),
        fallbacks=("session_id", "visit"),
    ),
    Role(
        "block",
        "which unbroken run of trials",
        "label",
        required=False,
        aliases=(
            *("blocks", "blk", "block_nr", "block_no", "block_num", "block_number", "block_n"),
            *("block_id", "block_idx", "block_index"),
        ),
        fallbacks=("run", "blocks.thisN"),
    ),
    Role("condition", "the experimental condition", "label", required=False, aliases=("cond",)),
)
"""The roles that every paradigm has."""

TRIAL_ROLE = Role(
    "trial",
    "the trial's number, which gives the order",
    required=False,
    aliases=(
        *("trials", "trial_nr", "trial_no", "trial_num", "trial_number", "trial_n", "trial_idx"),
        *("trial_count", "count_trial", "trl"),
    ),
    fallbacks=("trial_index", "trials.thisN", "count_trial_sequence"),
)
"""The trial number under its usual names. A paradigm lists it among its roles."""

RT_ROLE = Role(
    "rt",
    "the response time",
    "duration",
    aliases=(
        *("rts", "response_time", "reaction_time", "resp_time", "resp_rt", "response_rt"),
        *("response_latency", "*.rt"),
    ),
    unit="s",
    fallbacks=("latency",),
)
"""The response time under its usual names."""

CORRECT_ROLE = Role(
    "correct",
    "whether the response was right",
    "flag",
    required=False,
    aliases=("accuracy", "acc", "corr", "is_correct", "accurate", "*.corr", "*.acc"),
)
"""Accuracy under its usual names."""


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


def place(frame: pd.DataFrame, mask: np.ndarray | pd.Series) -> str:
    """The file and row of the first row of a checked table where `mask` holds, for a message."""
    first = int(np.argmax(np.asarray(mask)))
    return f"{frame[FILE].iloc[first]}, row {frame[ROW].iloc[first]}"


def set_aside(name: str, taken: Container[object]) -> str:
    """A free name for a user's column whose own name means something else here."""
    label = f"{name.lstrip('_')}_in_file".lstrip("_")
    while label in taken:
        label += "_"
    return label


def make_room(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """`frame` with any of the user's columns that have these names set aside."""
    return frame.rename(columns={name: set_aside(name, frame.columns) for name in names})
