"""What is known of each person (group, scores), and joining it to their data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.tables import cells, matching
from ideomotor.tables.reader import read_plain
from ideomotor.tables.schema import COMMON_ROLES, FILE, ROW, Data, place, public

_ROLES = {role.name: role for role in COMMON_ROLES}
_PREFIXES = {"subject": "sub-", "session": "ses-"}
_MOST_NAMED = 30


def role_column(frame: pd.DataFrame, role: str) -> str | None:
    """The one column whose name says that it is the subject, session, block or condition."""
    _, headings = matching.candidates(_ROLES[role], tuple(map(str, public(frame))))
    return headings[0] if len(headings) == 1 else None


def key_text(column: pd.Series, role: str) -> pd.Series:
    """Labels as they are compared in a join: as typed, but without BIDS's `sub-` or `ses-`."""

    def convert(values: pd.Series) -> pd.Series:
        return cells.as_text(values, keep=("NA",)).str.removeprefix(_PREFIXES.get(role, ""))

    return cells.by_value(column, convert)


def near_miss(ours: Sequence[str], theirs: Sequence[str]) -> str:
    """A hint if an id of each list differs only in case, punctuation, a prefix or leading zeros."""

    def plain(label: str) -> str:
        return re.sub(r"(?<!\d)0+(?=\d)", "", cells.simplified(label))

    def digits(label: str) -> str:
        return re.sub(r"^\D+(?=\d)", "", plain(label))

    for loosen in (plain, digits):
        others = {loosen(label): label for label in theirs}
        for label in ours:
            if (other := others.get(loosen(label))) is not None:
                return f" If {label!r} is {other!r}, write it the same way in both."
    return ""


def disagree(first: pd.Series, second: pd.Series) -> np.ndarray:
    """Where two columns of the same length both hold a value, and not the same one."""
    first, second = (cells.natural(column.reset_index(drop=True)) for column in (first, second))
    if cells.is_numeric(first) and cells.is_numeric(second):
        same = np.isclose(cells.as_number(first), cells.as_number(second), rtol=1e-9, atol=0)
    else:
        same = (cells.as_text(first).str.lower() == cells.as_text(second).str.lower()).to_numpy()
    return ~same & (first.notna() & second.notna()).to_numpy()


@dataclass(frozen=True)
class Participants:
    """A row per person, or per person and session.

    `subject` and `session` name the columns of `frame` that say whose row it is; `notes` and
    `inputs` are as in a `Table`.
    """

    frame: pd.DataFrame
    subject: str
    session: str | None
    notes: list[str]
    inputs: dict[str, str]

    @property
    def name(self) -> str:
        """The file, for a message."""
        return str(self.frame[FILE].iloc[0])

    @property
    def columns(self) -> list[str]:
        """The columns that describe people."""
        return [name for name in public(self.frame) if name not in (self.subject, self.session)]

    def join(self, data: pd.DataFrame, *, strict: bool = True) -> pd.DataFrame:
        """`data`, which has a `subject` column, with these columns added to each row.

        Anyone who has data but no row here is refused; unless `strict`, they get missing values.
        A column that is in both must agree.
        """
        if strict:
            self.check(data)
        ours, theirs = self._keys(data)
        rows = theirs.get_indexer(ours)
        added = {}
        for name in self.columns:
            column = self.frame[name].reset_index(drop=True).reindex(rows).set_axis(data.index)
            if name in data and (wrong := disagree(data[name], column)).any():
                at = int(np.argmax(wrong))
                raise InputError(
                    f"{place(self.frame, np.arange(len(self.frame)) == rows[at])}: column {name!r} "
                    f"is {str(column.iloc[at])!r} for {data['subject'].iloc[at]!r}, but the data's "
                    f"own {name!r} is {str(data[name].iloc[at])!r}. Mend one, or rename a column."
                )
            if name in data and column.isna().any():
                both = column.astype(object).where(column.notna(), data[name].astype(object))
                column = cells.natural(both)
            added[name] = column
        return data.assign(**added)

    def check(self, data: pd.DataFrame) -> list[str]:
        """Refuse anyone in `data` who has no row here, and note the rows that have no data."""
        ours, theirs = self._keys(data)
        first = ~ours.duplicated()
        unlisted = first & ~ours.isin(theirs)
        unused = ~theirs.isin(ours[first])
        by_session = ours.nlevels == 2
        missing = _labels(data[unlisted], "subject", role_column(data, "session"), by_session)
        spare = _labels(self.frame[unused], self.subject, self.session, by_session)
        if missing:
            also = f" It lists {cells.listed(spare, _MOST_NAMED)}, with no data." * bool(spare)
            raise InputError(
                f"{self.name} has no row for {cells.listed(missing, _MOST_NAMED)} in its column "
                f"{self.subject!r}.{also}{near_miss(missing, spare)} Give everyone a row, or "
                "leave people out with --where."
            )
        note = f"{self.name} also lists {cells.listed(spare, _MOST_NAMED)}, with no data here."
        return [note] * bool(spare)

    def _keys(self, data: pd.DataFrame) -> tuple[pd.MultiIndex, pd.MultiIndex]:
        """Whose each row of `data` is, and whose each of our rows is."""
        ours = [key_text(data["subject"], "subject")]
        theirs = [key_text(self.frame[self.subject], "subject")]
        session = role_column(data, "session")
        if self.session and session:
            ours.append(key_text(data[session], "session"))
            theirs.append(key_text(self.frame[self.session], "session"))
        elif theirs[0].duplicated().any():
            raise InputError(
                f"{self.name} has a row per person and {self.session!r}, but the data have no "
                "session column. Keep one row per person, or fit with --by session."
            )
        return pd.MultiIndex.from_arrays(ours), pd.MultiIndex.from_arrays(theirs)


def _labels(frame: pd.DataFrame, subject: str, session: str | None, both: bool) -> list[str]:
    if both:
        return [f"{a}, session {b}" for a, b in zip(frame[subject], frame[session], strict=True)]
    return [str(label) for label in frame[subject]]


def read_participants(data: Data, subject: str | None = None) -> Participants:
    """Read a participants file or DataFrame.

    `subject` is what the study's own files call the id; a column of that name is preferred.
    """
    table = read_plain(data)
    frame = table.frame
    if frame.empty:
        raise InputError("The participants table has no rows. Give it a row per person.")
    ids = subject if subject in frame else table.columns.get("subject")
    if ids is None:
        raise InputError(
            f"{frame[FILE].iloc[0]}: cannot tell which column holds people's ids, among "
            f"{cells.listed(list(public(frame)), 20)}. Name it 'subject'."
        )
    frame = frame[public(frame).notna().any(axis=1)].reset_index(drop=True)
    frame[ids] = cells.as_text(frame[ids], keep=("NA",))
    session = role_column(frame, "session")
    if session and frame[session].isna().all():
        session = None
    keys = {ids: "subject"} | ({session: "session"} if session else {})
    for name in keys:
        if (blank := frame[name].isna()).any():
            raise InputError(f"{place(frame, blank)}: column {name!r} is empty. Fill it in.")
    whose = pd.MultiIndex.from_arrays([key_text(frame[name], role) for name, role in keys.items()])
    if (again := whose.duplicated()).any():
        twins = frame[whose.isin([whose[int(np.argmax(again))]])]
        raise InputError(
            f"{place(frame, again)}: {_labels(twins, ids, session, bool(session))[0]!r} already "
            f"has row {twins[ROW].iloc[0]}. Keep one row per person, or per person and session."
        )
    return Participants(frame, ids, session, table.notes, table.inputs)
