"""A study's rows while they are being read: its columns, by their own names and by role."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.sections import count
from ideomotor.tables import cells, matching, units
from ideomotor.tables.cells import listed
from ideomotor.tables.expressions import Expression
from ideomotor.tables.formats import large, lists, psytoolkit
from ideomotor.tables.limits import enforce
from ideomotor.tables.schema import COMMON_ROLES, Reading, Role
from ideomotor.tables.sequence import combined
from ideomotor.tables.sources import Sheets, stack

FROM_FILE, NO_COLUMN = "@file", "@none"
GROUPINGS = ("session", "block", "condition")
_TIMES = ("duration", "clock")
_TIMED_OUT = {"timedout", "timeout", "istimeout", "noresponse"}
_ANSWERS = ("response", "choice", "rt")


class RawStudy:
    """Every row of every sheet, in file order; a row per sample where cells held lists.

    Roles are matched and converted on demand, since `--derive` may both use and define them.
    Conversion gives NaN for what it cannot read: only the rows that are kept need be sound.
    """

    def __init__(self, files: Sheets, roles: Sequence[Role], instructions: Reading) -> None:
        self.roles = {role.name: role for role in roles}
        common = {role.name for role in COMMON_ROLES} | {"trial"}
        self.task_roles = [role for role in roles if role.name not in common]
        self.notes: list[str] = []
        self.derived = {name: Expression(text) for name, text in instructions.derive.items()}
        where = [instructions.where] if isinstance(instructions.where, str) else instructions.where
        self.filters = [Expression(text) for text in where]
        self._asked: dict[str, str] = {}
        self._units: dict[str, str] = {}
        for role, name in instructions.columns.items():
            self._ask(role.lower(), str(name))
        self._pass_over(files)
        self.sheets = files.sheets
        self.frame, self.sheet, self.row = stack(self.sheets)
        self._headings = [tuple(sheet.table.column_names) for sheet in self.sheets]
        self._made: list[str] = []
        self._values: dict[str, pd.Series | None] = {}
        self.scales: dict[str, np.ndarray] = {}
        self.listed: list[str] = []
        self.is_series = any(role.series for role in roles)
        if self.is_series:
            self._spread_lists()
        self._derive()

    def _ask(self, role: str, name: str) -> None:
        if role not in self.roles:
            raise unknown("role", role, self.roles)
        column, _, unit = name.rpartition("@")
        if unit in units.PER_SECOND and self.roles[role].kind in _TIMES:
            self._units[role], name = unit, column
        if name:
            self._asked[role] = name

    def _pass_over(self, files: Sheets) -> None:
        """Drop the tables in a folder that are plainly not these data, such as a stimulus list."""
        used = {name for formula in self.derived.values() for name in formula.names}
        used -= set(self.roles)

        @cache
        def score(headings: tuple[str, ...]) -> int:
            met = {self._claims(role, headings)[:1] for role in self.task_roles}
            met |= {tuple(matching.spelled(name, headings)[:1]) for name in used}
            return len(met - {()})

        # One folder may hold several tasks, whose columns overlap.
        other = [s.in_folder and not s.roles <= set(self.roles) for s in files.sheets]
        if all(other):
            raise InputError(
                f"{files.sheets[0].name} was recorded for another paradigm, with the roles "
                f"{listed(sorted(files.sheets[0].roles))}, and no file here is for this one. To "
                "read such files anyway, name them in place of their folder."
            )
        files.skip(other)
        scores = [score(tuple(sheet.table.column_names)) for sheet in files.sheets]
        files.skip(np.less(scores, min(2, max(scores))) & [s.in_folder for s in files.sheets])

    def is_named(self, role: str) -> bool:
        """Whether the user said which column plays a role."""
        return role in self._asked

    def place(self, position: int) -> str:
        """The file and row, for a message."""
        return f"{self.sheets[self.sheet[position]].name}, row {self.row[position]}"

    def _claims(self, role: Role, headings: tuple[str, ...]) -> tuple[str, ...]:
        if role.name in self._asked:
            return tuple(matching.spelled(self._asked[role.name], headings))
        given = set().union(*(matching.spelled(name, headings) for name in self._asked.values()))
        free = tuple(
            name for name in headings if name not in given or name == role.name in GROUPINGS
        )
        rank, claims = matching.candidates(role, free)
        rivals = (matching.candidates(other, free) for other in self.roles.values())
        taken = {name for other_rank, names in rivals if other_rank < rank for name in names}
        return tuple(name for name in claims if name not in taken)

    def played_by(self, name: str) -> list[str | None]:
        """The column that plays a role in each sheet."""
        if name in self._made and self._asked.get(name, name) not in self._made:
            return [name] * len(self.sheets)
        role, chosen = self.roles[name], {}
        for sheet, headings in zip(self.sheets, self._headings, strict=True):
            if headings in chosen:
                continue
            claims = self._claims(role, tuple(dict.fromkeys((*headings, *self._made))))
            if len(claims) > 1:
                filled = tuple(column for column in claims if self.frame[column].notna().any())
                claims = filled or claims[:1]
            if any(not self.frame[column].equals(self.frame[claims[0]]) for column in claims[1:]):
                neither = "" if role.required else f", or neither with {name}={NO_COLUMN}"
                raise InputError(
                    f"{sheet.name}: several columns could be {name}: {listed(claims, 20)}. "
                    f"Choose with --column {name}=NAME{neither}."
                )
            chosen[headings] = claims[0] if claims else None
        asked = self._asked.get(name)
        if asked and asked not in (FROM_FILE, NO_COLUMN) and not any(chosen.values()):
            raise InputError(f"--column {name}={asked}: {unknown('column', asked, self.frame)}")
        return [chosen[headings] for headings in self._headings]

    def sources(self, name: str) -> list[str]:
        """The distinct columns that play a role."""
        return [column for column in dict.fromkeys(self.played_by(name)) if column]

    def raw(self, name: str) -> pd.Series | None:
        """A role's cells as the files have them."""
        if self._asked.get(name) == FROM_FILE and name not in self._made:
            return self.file_names()
        written = self._written(name)
        if written is not None and name in _ANSWERS and (late := self.timed_out()).any():
            return written.mask(late)
        return written

    def _written(self, name: str) -> pd.Series | None:
        sources = self.sources(name)
        if len(sources) <= 1:
            return self.frame[sources[0]] if sources else None
        played = np.array(self.played_by(name), dtype=object)
        merged = pd.Series(np.nan, index=self.frame.index, dtype="str")
        for column in sources:
            merged = merged.mask((played == column)[self.sheet], self.frame[column].astype("str"))
        return merged

    def file_names(self) -> pd.Series:
        """Each row's file, as a person's id."""
        return pd.Series(pd.array([sheet.person for sheet in self.sheets], "str").take(self.sheet))

    def values(self, name: str) -> pd.Series | None:
        """A role's values: text, numbers, flags or seconds. None if no column plays it."""
        if name not in self._values:
            raw = self.raw(name) if name in self.roles else None
            if name == "subject":
                self._values[name] = self._subjects(raw)
            else:
                self._values[name] = None if raw is None else self._convert(self.roles[name], raw)
            large.release(len(self.frame))
        return self._values[name]

    def timed_out(self) -> np.ndarray:
        """The rows that a column marks as trials without a response, whatever else they hold."""
        marked = np.zeros(len(self.frame), dtype=bool)
        if self.is_series:
            return marked
        for name, column in self.frame.items():
            if cells.simplified(name) in _TIMED_OUT:
                flags = cells.as_flag(column)
                late = flags == 1
                varies = late.any() and ((flags == 0).any() or late.mean() < 0.5)
                if varies and not (cells.unreadable(column, flags).any() or self._answered(late)):
                    marked |= late.to_numpy()
        accuracy = self.raw("correct") if "correct" in self.roles else None
        if accuracy is not None and (status := psytoolkit.status(accuracy)) is not None:
            marked |= (status == 3).to_numpy()
        return marked

    def _answered(self, rows: pd.Series) -> bool:
        """Whether `rows` hold ordinary responses, as where a "timeout" is a penalty for errors."""
        written = {name: self._written(name) for name in _ANSWERS if name in self.roles}
        if (times := written.pop("rt", None)) is None:
            return False
        times = cells.as_number(times)
        usual = times.mask(rows | (times <= 0)).groupby(self.key("subject")).transform("median")
        prompt = rows & (times > 0) & (times < usual)
        for answers in written.values():
            if answers is not None:
                prompt &= answers.isin(answers[~rows].dropna())
        return times[prompt].nunique() > max(1, min(0.1 * rows.sum(), 20))

    def key(self, *names: str) -> np.ndarray:
        """A code for each combination of those of these roles that the study has."""
        keys = [values for name in names if (values := self.values(name)) is not None]
        return combined(*keys) if keys else np.zeros(len(self.frame), dtype=np.int64)

    def _subjects(self, raw: pd.Series | None) -> pd.Series:
        if raw is None:
            return self.file_names()
        ids = cells.as_text(raw, keep=("NA", "na"))
        distinct = set(ids.dropna().unique())
        if "NA" in distinct and not any(map(str.isalpha, distinct - {"NA"})):
            ids = ids.mask(ids == "NA")  # Initials only among other initials.
        if ids.isna().any():
            by_sheet = ids.groupby(self.sheet)
            per_file = by_sheet.transform("nunique")
            ids = ids.mask(per_file == 1, by_sheet.transform("first"))
            ids = ids.mask(per_file == 0, self.file_names())
            sheets = np.unique(self.sheet[per_file == 0])
            if nameless := [self.sheets[index].name for index in sheets]:
                self.notes.append(f"Without ids, so taken as one person each: {listed(nameless)}.")
        return ids

    def _convert(self, role: Role, raw: pd.Series) -> pd.Series:
        if role.kind == "label":
            return cells.one_spelling(cells.as_text(raw, ("None",) * (role.name == "condition")))
        if role.kind == "flag":
            status = psytoolkit.status(raw)
            return cells.as_flag(raw if status is None else status.clip(upper=2) % 2)
        numbers = cells.as_number(raw)
        if role.name == "trial" and numbers.isna().all():
            return self._numbered(cells.as_text(raw))
        if role.kind == "clock" and numbers.isna().all() and raw.notna().any():
            self.scales[role.name] = np.ones(len(raw))
            return cells.as_moment(raw)
        if role.kind not in _TIMES:
            return numbers
        self.scales[role.name] = self._scale(role, numbers)
        if np.ptp(scale := self.scales[role.name]) == 0:  # One number serves every row.
            self.scales[role.name] = np.broadcast_to(scale[0], len(scale))
        return numbers if (scale == 1).all() else numbers / scale

    def _numbered(self, ids: pd.Series) -> pd.Series:
        """Numbers for trials whose ids are text: the 12 of id0012, or a series' place in order."""
        if self.is_series:  # One row is no time series, but may be a total.
            ids = ids.where(ids.duplicated(keep=False))
        parts = pd.Series(ids.dropna().unique(), dtype="str").str.extract(r"^(\D*)(\d{1,15})$")
        if len(parts) and parts[0].notna().all() and parts[0].nunique() == 1:
            return cells.as_number(ids.str.removeprefix(parts[0][0]))
        if not self.is_series:
            return cells.as_number(ids)
        person = self.key("subject", "session")
        order = pd.Series(combined(person, ids)).where(ids.notna())
        return order.groupby(person).rank(method="dense")

    def _scale(self, role: Role, numbers: pd.Series) -> np.ndarray:
        if role.name in self._units:
            return np.full(len(numbers), units.PER_SECOND[self._units[role.name]])
        named = [matching.stated_unit(column or "") or "" for column in self.played_by(role.name)]
        stated = np.array([units.PER_SECOND.get(unit, np.nan) for unit in named])[self.sheet]
        sized = units.sizes(numbers, role.kind)
        if role.kind == "clock" and (numbers.diff() < 0).mean() > 0.2:  # Rows out of order.
            order = np.lexsort([numbers, self.key("subject", "session", "block", "trial")])
            sized = units.sizes(numbers.iloc[order], role.kind).sort_index()
        person = combined(self.sheet, self.key("subject", "session"))
        judged = units.per_second(sized, role.kind, self.sheet, person)
        # A clock's steps can mislead, so its name comes first; a duration's size cannot.
        trust_name = np.isnan(judged) | (role.kind == "clock") | (stated == 1e6)
        scale = np.where(trust_name & ~np.isnan(stated), stated, judged)
        unclear = np.isnan(scale) & sized.notna().to_numpy()
        if unclear.any() and not (role.kind == "duration" and role.name in self._made):
            first = int(np.argmax(unclear))
            column = self.played_by(role.name)[self.sheet[first]]
            what = "step" if role.kind == "clock" else "value"
            raise InputError(
                f"{self.sheets[self.sheet[first]].name}, column {column!r}: the unit of time is "
                f"unclear from a typical {what} of {sized[unclear].median():g}. Say which with "
                f"--column {role.name}={column}@s, @ms or @us, or rescale it to seconds, as in "
                f'--derive "{role.name}={role.name}/1000".'
            )
        return np.where(np.isnan(scale), 1.0, scale)

    def lookup(self, name: str, in_seconds: bool = True) -> pd.Series:
        """What a name means in an expression: a role, or else a column."""
        role = self.roles.get(name)
        if role and (name not in self.frame or name in self.sources(name)):
            if role.kind in _TIMES and not in_seconds:
                values = self.raw(name)
            else:
                values = self.values(name)
                # A column may be unfit for its role until it is derived from itself.
                raw = self.raw(name) if role.kind in ("number", "flag") else None
                if raw is not None and values is not None and cells.unreadable(raw, values).any():
                    values = cells.natural(raw)
            if values is not None:
                return values
        spelled = matching.spelled(name, list(self.frame))
        if len(spelled) != 1:
            error = unknown("column", name, self.frame)
            raise InputError(
                f"{error.message} Text goes in quotes, and a name with spaces in `backticks`."
            )
        return cells.natural(self.frame[spelled[0]])

    def _check_thresholds(self, expression: Expression) -> None:
        for name, number in expression.thresholds():
            is_duration = name in self.roles and self.roles[name].kind == "duration"
            if is_duration and number >= 50 and (self.scales.get(name, np.ones(1)) > 1).any():
                raise InputError(
                    f"In {expression.text!r}: {name} is in seconds here, whatever the file's unit. "
                    f"Write {number / 1000:g} for {number:g} ms."
                )

    def _derive(self) -> None:
        asked = {name: role for role, name in self._asked.items()}
        for name, expression in self.derived.items():
            role = self.roles.get(asked.get(name, name))
            in_seconds = not (role and role.kind in _TIMES)
            lookup = partial(self.lookup, in_seconds=in_seconds)
            values = expression.values(lookup, self.frame.index)
            if in_seconds:
                self._check_thresholds(expression)
            self.frame[name] = values
            self._made.append(name)
            self._values.clear()
            self.notes.append(f"Computed {name} as {expression.text}.")

    def kept(self) -> np.ndarray:
        """Whether each row passes every `--where`."""
        kept = np.ones(len(self.frame), dtype=bool)
        for expression in self.filters:
            kept &= (holds := expression.holds(self.lookup, self.frame.index))
            if holds.all():
                self.notes.append(f"--where {expression.text!r} holds on every row.")
            self._check_thresholds(expression)
            if not kept.any():
                seen = [
                    f" {name} holds {listed(self.lookup(name).dropna().unique(), 6) or 'nothing'}."
                    for name in expression.names[:3]
                    if name.lower() not in ("true", "false")
                ]
                raise InputError(f"--where {expression.text!r} leaves no rows.{''.join(seen)}")
        return kept

    def _spread_lists(self) -> None:
        """Turn a row per trial into a row per sample, if the series are lists in cells."""
        roles = [name for name, role in self.roles.items() if role.series]
        settled = [name for name in roles if self._asked.get(name, name) not in self.derived]
        names = [column for name in settled for column in self.sources(name)]
        for name in (name for formula in self.derived.values() for name in formula.names):
            by_role = name in roles and name not in self.frame
            claims = self._claims(self.roles[name], tuple(self.frame)) if by_role else ()
            names += claims or matching.spelled(name, list(self.frame))
        self.listed = [name for name in dict.fromkeys(names) if lists.holds_lists(self.frame[name])]
        if not self.listed:
            return
        for name in self.listed:
            samples = lists.most_items(self.frame[name])
            enforce("rows or samples", samples, f"Column {name!r}")
            enforce("cells", samples * self.frame.shape[1], f"Column {name!r}")
        split = {name: lists.split(self.frame[name]) for name in self.listed}
        lengths = np.max([sizes for sizes, _ in split.values()], axis=0)
        spread = {}
        for name, (sizes, items) in split.items():
            if (uneven := (sizes != lengths) & (sizes > 0)).any():
                row = int(np.argmax(uneven))
                raise InputError(
                    f"{self.place(row)}, column {name!r}: {sizes[row]} samples, where another list "
                    f"has {lengths[row]}. Mend that row, or remove it."
                )
            present = np.repeat(sizes > 0, lengths)
            spread[name] = items.set_axis(np.flatnonzero(present)).reindex(range(len(present)))
        if empty := int((lengths == 0).sum()):
            self.notes.append(f"Left out {count(empty, 'row')} without samples.")
        index = np.repeat(np.arange(len(lengths)), lengths)
        for name, column in self.frame.items():
            if name not in spread:
                compact = column if cells.is_numeric(column) else column.astype("category")
                spread[name] = pd.Series(compact.array.take(index))
        self.frame = pd.DataFrame({name: spread[name] for name in self.frame}, copy=False)
        self.sheet, self.row = self.sheet[index], self.row[index]
