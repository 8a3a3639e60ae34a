"""What is refused in any paradigm, each with its remedy."""

from pathlib import Path

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.sections import count
from ideomotor.tables import cells, matching, units
from ideomotor.tables.cells import listed
from ideomotor.tables.formats import bids
from ideomotor.tables.schema import EXCLUDED, TRIAL, place
from ideomotor.tables.sequence import changes, combined
from ideomotor.tables.study import RawStudy

_COPIED = 5


def required_columns(study: RawStudy) -> None:
    """Every file has every required role."""
    for name, role in study.roles.items():
        if not role.required:
            continue
        for sheet, column in zip(study.sheets, study.played_by(name), strict=True):
            if column is None and (study.sources(name) or study.raw(name) is None):
                headings = sheet.table.column_names
                numbered = all(heading.startswith("column_") for heading in headings)
                raise InputError(
                    f"{sheet.name} has no column for {name} ({role.meaning}). "
                    f"{'It has no header, so its' if numbered else 'Its'} columns are "
                    f"{listed(headings, 30)}. Name one with --column {name}=NAME, "
                    f"or compute it with --derive {name}=EXPR."
                )


def some_trials(study: RawStudy, rows: np.ndarray) -> None:
    """At least one kept row is a trial."""
    if not len(rows):
        roles = [role.name for role in study.task_roles if study.sources(role.name)]
        empty = [name for name in roles if study.values(name).isna().all()]  # type: ignore[union-attr]
        what = ", ".join(f"{name} (column {study.sources(name)[0]!r})" for name in empty or roles)
        raise InputError(
            f"{study.sheets[0].name} holds no complete trial: no row "
            f"{'that --where keeps ' * bool(study.filters)}has a value for {what}. "
            "If other columns hold these, name them with --column ROLE=NAME."
        )


def cells_are_sound(study: RawStudy, rows: np.ndarray) -> None:
    """On the rows that count, each cell suits its role."""
    counts = np.zeros(len(study.frame), dtype=bool)
    counts[rows] = True

    def refuse(name: str, bad: np.ndarray, problem: str) -> None:
        if (bad := bad & counts).any():
            first, raw = int(np.argmax(bad)), study.raw(name)
            assert raw is not None
            column = study.played_by(name)[study.sheet[first]]
            value = "an empty cell" if pd.isna(raw.iloc[first]) else listed([raw.iloc[first]])
            more = f" ({bad.sum():,} rows are like this)" if bad.sum() > 1 else ""
            raise InputError(f"{study.place(first)}, column {column!r}: {value}{more} {problem}")

    for name, role in study.roles.items():
        if (values := study.values(name)) is None or (raw := study.raw(name)) is None:
            continue
        if name == "subject":
            refuse(name, values.isna().to_numpy(), "is no id. Fill in the id on every row.")
            ids = pd.Series((values if counts.all() else values[counts]).unique(), dtype="str")
            twins = ids[ids.str.lower().duplicated()]
            if len(twins) and study.sources(name) and not study.is_named(name):
                refuse(
                    name,
                    values.isin(twins).to_numpy(),
                    "differs from another id only in case. If they are one person, add --derive "
                    f'"subject=lower(subject)"; if two, --column subject={study.sources(name)[0]}.',
                )
        if name in ("session", "block"):
            given = values.notna().to_numpy()[rows]
            if 0 < given.mean() < 0.5 and not (given[1:] & given[:-1]).any():
                problem = f"follows a {name} written once only. Fill it in on every row."
                refuse(name, values.isna().to_numpy(), problem)
        if role.kind == "label":
            continue
        wanted = "1 or 0, True or False" if role.kind == "flag" else "a number, as in 1234.5"
        bad = cells.unreadable(raw, values)
        if role.kind == "flag" and (times := study.values("rt")) is not None:
            bad &= (times > 0).to_numpy()  # A timeout's accuracy may be any code.
        refuse(
            name,
            bad,
            f"is not {wanted}. Mend it, drop such rows with --where, recode the column with "
            f"--derive {name}=EXPR, or name another with --column {name}=NAME.",
        )
        if role.kind == "duration":
            refuse(
                name,
                units.strays(cells.as_number(raw).where(counts), study.scales[name]),
                "seems to be in another unit than the rest, or to have a thousands separator. "
                f'Use one unit, as with --derive "{name}={name}*1000 if {name} < 15 else {name}".',
            )


def one_task(study: RawStudy, rows: np.ndarray) -> None:
    """The kept `rows` of a BIDS dataset or a Gorilla download are of one task, unless asked for."""
    is_bids = any(bids.is_table(Path(sheet.name)) for sheet in study.sheets)
    names = ["Task Name", bids.TASK, *["task"] * is_bids]
    asked = {name for test in study.filters for name in test.names}
    asked.update(*(study.sources(role) for role in study.roles if study.is_named(role)))
    for name in [name for name in names if name in study.frame][:1]:
        tasks = study.frame[name].iloc[rows]
        if name == bids.TASK and "task" in study.frame:  # Other files have no such column.
            tasks = tasks.fillna(study.frame["task"].iloc[rows])
        tasks = list(map(str, tasks.dropna().unique()))
        if len(tasks) > 1 and not any(matching.spelled(other, [name]) for other in asked):
            quoted = name if name.isidentifier() else f"`{name}`"
            raise InputError(
                f"These files hold {len(tasks)} tasks: {listed(tasks, 20)}. Choose one, as with "
                f'--where "{quoted} == {tasks[0]!r}". To read them together and compare '
                f'them, add --where "{quoted} in {tasks}".'
            )


def people_are_named(study: RawStudy, rows: np.ndarray) -> None:
    """Refuse to take a table for one person if a column without a name divides it into parts."""
    if study.sources("subject") or study.is_named("subject") or "column_3" in study.frame:
        return
    for name in study.frame.columns.intersection(matching.UNNAMED):
        parts = combined(study.sheet[rows], study.frame[name].iloc[rows])
        n_parts = parts.max() + 1
        if len(study.sheets) < n_parts == changes(parts).sum() and 2 * n_parts <= len(rows):
            raise InputError(
                f"{study.sheets[0].name} has no column of ids, but one without a name holds "
                f"{listed(study.frame[name].unique(), 4)}. If those are people, add --column "
                f'"subject={name}". If not, add --column subject=@file.'
            )


def clock_is_fine(study: RawStudy, frame: pd.DataFrame) -> None:
    """Refuse a clock that stands still over most of a trial's samples, as whole seconds do."""
    for name in (name for name, role in study.roles.items() if role.kind == "clock"):
        if name not in frame:
            continue
        time, counts = frame[name].to_numpy(), (frame[EXCLUDED] == "").to_numpy()
        within = ~changes(frame[TRIAL])[1:] & counts[1:] & counts[:-1]
        still = within & (time[1:] == time[:-1])
        if still.sum() > max(0.6 * within.sum(), 10):
            raise InputError(
                f"{place(frame, still)}, column {study.sources(name)[0]!r}: the clock is too "
                f"coarse, since time never advances in {still.sum() / within.sum():.0%} of the "
                f"steps between samples. Name a finer one with --column {name}=NAME. If a column "
                f'counts the samples, divide it by their rate, as in --derive "{name}=NAME/60".'
            )


def people_are_distinct(study: RawStudy, trials: pd.DataFrame) -> None:
    """No two files claim the same person, session and block, or are copies of each other."""
    columns = study.sources("subject")
    guessed = columns and columns[0].lower() == "id" and not study.is_named("subject")
    if guessed and len(trials) >= 10 and trials["subject"].is_unique:
        raise InputError(
            f"{study.sheets[0].name}, column {columns[0]!r}: every trial has another id. Name the "
            "people's column with --column subject=NAME, or add --column subject=@file."
        )
    if len(study.sheets) == 1:
        return
    seen: dict[str, str] = {}
    for sheet in (study.sheets[index] for index in trials["sheet"].unique()):
        # BIDS files of different people can be alike, since the id is only in the name.
        if sheet.digest and len(sheet.rows) >= 20 and not sheet.person.startswith("sub-"):
            twin = seen.setdefault(sheet.digest + sheet.name.partition("::")[2], sheet.name)
            if twin != sheet.name:
                raise InputError(f"{sheet.name} is an exact copy of {twin}. Remove one of them.")
    key = ["subject", "session", "block"]
    claims = trials.drop_duplicates([*key, "sheet"])
    shared = claims[claims.duplicated(key, keep=False)]
    if len(shared):
        same = shared[(shared[key] == shared[key].iloc[0]).all(axis=1)]
        subjects = study.values("subject")
        assert subjects is not None
        names = [study.sheets[index].name for index in same["sheet"]]
        raise InputError(
            f"The id {subjects.iloc[same.index[0]]!r} is in {len(names)} files, and no session or "
            f"block tells them apart: {listed(names, 3)}. If each file is a different person, add "
            "--column subject=@file; if they are one person's sessions, --column session=@file."
        )


def trials_are_numbered(study: RawStudy, numbers: pd.Series, trials: pd.DataFrame) -> bool:
    """Whether the trials have numbers; if some do, all that are kept must."""
    lacking = numbers.iloc[trials.index].isna()
    if lacking.all() or (lacking.any() and study.roles["trial"].kind == "label"):
        return False
    if (lacking := lacking & trials["kept"]).any():
        sheet, played = study.sheet[lacking.idxmax()], study.played_by("trial")
        if played[sheet] is None:
            other = next(file for file, name in zip(study.sheets, played, strict=True) if name)
            raise InputError(
                f"{study.sheets[sheet].name} has no column of trial numbers, though {other.name} "
                "has. If they are not one study, name only the files that are. Otherwise take the "
                "order of the rows with --column trial=@none."
            )
        raise InputError(
            f"{study.place(lacking.idxmax())}, column {study.sources('trial')[0]!r}: this trial "
            "has no number, though others have. Fill it in, drop such rows with --where "
            '"not missing(trial)", or take the order of the rows with --column trial=@none.'
        )
    return True


def blocks_are_unbroken(study: RawStudy, trials: pd.DataFrame) -> None:
    """Refuse a block that changes from trial to trial: learning would restart each time."""
    if len(trials) < 40 or not study.sources("block"):
        return
    follows = ~changes(trials["subject"], trials["session"], trials["sheet"])
    if "number" in trials:
        follows &= trials["number"].diff().to_numpy() > 0
    switches = follows & changes(trials["block"])
    # Where few rows follow the one before, the file is in another order, and blocks do alternate.
    if follows.mean() > 0.75 and switches.sum() > 0.3 * follows.sum():
        raise InputError(
            f"{study.place(trials.index[switches][0])}, column {study.sources('block')[0]!r}: it "
            f"changes on {switches.mean():.0%} of trials, but a block is an unbroken run of them. "
            "Name the right column with --column block=NAME, or add --column block=@none."
        )


def without_duplicates(study: RawStudy, trials: pd.DataFrame) -> pd.DataFrame:
    """`trials` less those logged twice.

    When numbers restart, two trials can be alike in every cell by chance. So a copy is a row that
    directly follows its twin, or is one of several in a row with the same response times.
    """
    key = ["subject", "session", "block", "number"]
    repeated = trials.duplicated(key, keep=False).to_numpy()
    if not repeated.any():
        return trials
    cells_of = study.frame.iloc[trials.index]
    content = combined(trials["sheet"], *(column for _, column in cells_of.items()))
    copy = pd.Series(content).duplicated().to_numpy()
    doubled = ~changes(content)
    if any(role.kind == "duration" and study.sources(name) for name, role in study.roles.items()):
        streak = np.cumsum(changes(copy))
        doubled |= copy & (np.bincount(streak)[streak] >= _COPIED)
        # Or numbers do not restart at all: every repeat in the study is a copy.
        doubled |= copy & (copy.sum() == trials.duplicated(key).sum())
    if doubled.any():
        study.notes.append(
            f"Left out {count(doubled.sum(), 'row')} that repeated an earlier one exactly, "
            f"trial number included; the first is {study.place(trials.index[doubled][0])}."
        )
    return trials[~doubled]
