"""Files to a checked table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.sections import count
from ideomotor.tables import cells, checks, matching, sequence
from ideomotor.tables.formats import large
from ideomotor.tables.overview import overview
from ideomotor.tables.rows import find_trials, in_another_phase
from ideomotor.tables.schema import (
    COMMON_ROLES,
    EXCLUDED,
    FILE,
    ROW,
    RUN,
    TRIAL,
    TRIAL_ROLE,
    UNSEEN,
    Data,
    Reading,
    Reason,
    Role,
    Table,
    set_aside,
)
from ideomotor.tables.sequence import changes, combined
from ideomotor.tables.sources import Formats, Reshape, gather, stack
from ideomotor.tables.study import FROM_FILE, GROUPINGS, RawStudy


def read_table(
    data: Data,
    roles: Sequence[Role],
    instructions: Reading | None = None,
    *,
    formats: Formats | None = None,
    reshape: Reshape | None = None,
) -> Table:
    """Read files, folders or DataFrames as a study with these roles and the common ones.

    `formats` adds loaders by file ending, and `reshape` changes each file's raw frame. Either can
    state a unit of time in a column's name, as in `time_ms`.
    A role named `trial` orders the trials, and answers to the usual names without being told.
    """
    files = gather(data, formats, reshape)
    study = RawStudy(files, _all_roles(roles), instructions or Reading())
    checks.required_columns(study)
    for name, role in study.roles.items():
        if role.kind == "clock":  # Judging its unit takes much memory, so before more is held.
            study.values(name)
    kept = study.kept()
    order = _order(study, kept)
    rows = order.index.to_numpy()
    checks.cells_are_sound(study, rows[kept[rows]])

    large.release(len(rows))
    frame = _assemble(study, rows)
    frame[EXCLUDED] = pd.array(["", Reason.DROPPED], "str").take((~kept[rows]).astype(np.intp))
    frame[FILE] = files.names(study.sheet[rows])
    frame[ROW] = study.row[rows]
    for name in (RUN, UNSEEN, TRIAL):
        frame[name] = order[name].set_axis(frame.index)
    del order, rows
    large.release(len(frame))
    checks.clock_is_fine(study, frame)
    columns = {name: ", ".join(study.sources(name)) for name in study.roles if name in frame}
    columns = {name: column or FROM_FILE for name, column in columns.items()}
    notes = overview(study, frame, columns) + files.notes + list(dict.fromkeys(study.notes))
    return Table(frame, columns, notes, files.inputs)


def read_plain(data: Data) -> Table:
    """Any tables, one under another, with no roles and in file order.

    Columns of numbers are numeric. A column named as people's ids usually are, or else a first
    one of labels with no name, stays as typed, and `columns["subject"]` names it.
    """
    files = gather(data)
    frame, sheet, row = stack(files.sheets)
    _, ids = matching.candidates(COMMON_ROLES[0], tuple(frame))
    ids = ids or tuple(name for name in matching.UNNAMED if _holds_ids(frame.get(name)))[:1]
    notes = files.notes
    if len(ids) == 1 and (totals := _totals(frame[ids[0]], sheet)).any():
        labels = cells.listed(frame[ids[0]][totals].unique())
        notes.append(f"Left out {count(totals.sum(), 'row')} of totals: {labels}.")
        frame, sheet, row = frame[~totals].reset_index(drop=True), sheet[~totals], row[~totals]
    typed = {
        name: cells.as_text(column, keep=("NA",)) if name in ids else cells.natural(column)
        for name, column in frame.items()
    }
    typed |= {FILE: files.names(sheet), ROW: row}
    columns = {"subject": ids[0]} if len(ids) == 1 else {}
    return Table(pd.DataFrame(typed), columns, notes, files.inputs)


def _totals(ids: pd.Series, sheet: np.ndarray) -> np.ndarray:
    """The rows that sum up people. SD and SE are also initials, so they count only after others."""
    labels = cells.as_text(ids).str.lower()
    sure = labels.str.fullmatch(r"(grand )?(total|sum|mean|average|avg|median)s?:?")
    spread = labels.str.fullmatch(r"(sd|std|stdev|se|sem|min|max|n)?:?") | labels.isna()
    follows = sure.where(~spread).astype(float).groupby(sheet).ffill() == 1
    return follows.to_numpy() & ~follows.all()


def _holds_ids(column: pd.Series | None) -> bool:
    """Whether a column without a name holds labels, and not just the numbers of its rows."""
    if column is None:
        return False
    numbers = cells.natural(column)
    # Rows that were sorted or filtered keep their old numbers, so only large ones can be ids.
    return not cells.is_numeric(numbers) or bool(numbers.min() > 100 and len(numbers) > 1)


def _all_roles(roles: Sequence[Role]) -> list[Role]:
    usual = {role.name: role for role in (*COMMON_ROLES, TRIAL_ROLE)}
    merged = {role.name: role for role in COMMON_ROLES}
    for role in roles:
        if known := usual.get(role.name):
            aliases = tuple(dict.fromkeys(role.aliases + known.aliases))
            fallbacks = tuple(dict.fromkeys(role.fallbacks + known.fallbacks))
            role = replace(role, aliases=aliases, fallbacks=fallbacks)
        merged[role.name] = role
    return list(merged.values())


def _ranks(values: pd.Series | None, rows: np.ndarray) -> np.ndarray:
    """Codes that put numbers in their order, and words in order of first appearance."""
    if values is None:
        return np.zeros(len(rows), dtype=np.int64)
    codes, labels = pd.factorize(values, use_na_sentinel=False)
    numbers = cells.as_number(pd.Series(labels))
    if (numbers.notna() | pd.isna(labels)).all():
        codes = np.argsort(np.argsort(numbers.to_numpy(), kind="stable"))[codes]
    return codes[rows]


def _samples(study: RawStudy, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are samples, each trial's together, and whether each begins a trial."""
    if study.listed:
        return np.arange(len(kept)), changes(study.sheet, study.row)
    series = (study.raw(name) for name, role in study.roles.items() if role.series)
    is_sample = np.zeros(len(kept), dtype=bool)
    for column in (column for column in series if column is not None):
        if not is_sample.all():
            numbers = cells.as_number(column)
            is_sample |= numbers.notna().to_numpy() | cells.unreadable(column, numbers)
    trials = study.values("trial")
    if trials is not None and trials.notna().any():
        is_sample &= trials.notna().to_numpy()
    if not len(rows := np.flatnonzero(is_sample)):
        return rows, is_sample[rows]
    key = combined(study.sheet, study.key("subject", "session", "block", "trial"))[rows]
    begins = changes(key)
    if begins.sum() > max(len(rows) / 3, len(np.unique(key[begins]))):
        # Trials are interleaved, so the file was sorted by something else.
        clocks = [study.values(name) for name, role in study.roles.items() if role.kind == "clock"]
        times = [clock.to_numpy()[rows] for clock in clocks if clock is not None][:1]
        order = np.lexsort([*times, key])
        rows, begins = rows[order], changes(key[order])
    return rows, begins


def _order(study: RawStudy, kept: np.ndarray) -> pd.DataFrame:
    """The rows that stay, as an index in their final order, with RUN, UNSEEN and TRIAL."""
    if study.is_series:
        rows, begins = _samples(study, kept)
    else:
        rows = np.flatnonzero(find_trials(study, kept))
        begins = np.ones(len(rows), dtype=bool)
    checks.some_trials(study, rows[kept[rows]])
    idle = np.ones(len(kept), dtype=bool)
    idle[rows] = False
    if idle.any():
        study.notes.append(f"Left out {count(idle.sum(), 'row')} that held no trial.")
    starts = np.flatnonzero(begins)
    firsts = rows[starts]
    subject = study.key("subject")
    trials = pd.DataFrame(
        {
            "subject": subject[firsts],
            "session": _ranks(study.values("session"), firsts),
            "block": _ranks(study.values("block"), firsts),
            "sheet": study.sheet[firsts],
            "start": starts,
            "length": np.diff(starts, append=len(rows)),
            "kept": np.logical_or.reduceat(kept[rows], starts),
        },
        index=firsts,
    )
    # A file, session or block that is dropped whole has no say in anything.
    if not trials["kept"].all():
        trials = trials[trials.groupby(["subject", "session", "sheet"])["kept"].transform("any")]
    checks.one_task(study, trials.index[trials["kept"]].to_numpy())
    checks.people_are_named(study, trials.index.to_numpy())
    checks.people_are_distinct(study, trials[trials["kept"]])
    numbers, others = study.values("trial"), pd.DataFrame()
    if numbers is not None and study.roles["trial"].kind == "label":
        numbers = cells.as_number(numbers)
    if numbers is not None and checks.trials_are_numbered(study, numbers, trials):
        trials = trials.assign(number=numbers).dropna(subset="number")
        if not study.is_series:
            trials = checks.without_duplicates(study, trials)
        spare = np.flatnonzero(idle & numbers.notna().to_numpy())
        session = _ranks(study.values("session"), spare)
        others = pd.DataFrame(
            {"subject": subject[spare], "session": session, "number": numbers.to_numpy()[spare]}
        )
    if not study.is_series:
        checks.blocks_are_unbroken(study, trials)
    try:
        trials = sequence.arrange(trials, others, study.place)
    except InputError:
        # Dropped rows that share a kept trial's number are then its other events, not trials.
        twins = trials.groupby(["subject", "session", "block", "number"])["kept"].transform("any")
        trials = sequence.arrange(trials[trials["kept"] | ~twins], others, study.place)

    if not trials["kept"].all():
        trials = trials[_in_sequence(study, trials, kept)]
    begins_run = changes(trials[RUN])
    length = trials["length"].to_numpy()
    trial = np.repeat(np.arange(len(trials)), length)
    offset = trials["start"].to_numpy() - (np.cumsum(length) - length)
    final = rows[np.arange(len(trial)) + offset[trial]]
    order = pd.DataFrame(
        {
            RUN: (np.cumsum(begins_run) - 1)[trial],
            UNSEEN: np.where(begins_run, 0, trials[UNSEEN])[trial],
            TRIAL: trial,
        },
        index=final,
        copy=False,
    )
    if study.is_series and not kept[final].all():
        order = order[sequence.within_kept(kept[final], trial) | ~trials["kept"].to_numpy()[trial]]
    if dropped := int((~kept[rows]).sum()):
        staying = int((~kept[order.index]).sum())
        unit = "sample" if study.is_series else "trial"
        between = f" Of those, {staying:,} stay in the sequence, unscored."
        study.notes.append(f"--where dropped {count(dropped, unit)}.{between * bool(staying)}")
    return order


def _in_sequence(study: RawStudy, trials: pd.DataFrame, kept: np.ndarray) -> np.ndarray:
    """Which of the ordered `trials` stay: the kept, and those that a learner saw before one."""
    span = np.cumsum(changes(trials["subject"], trials["session"], trials["sheet"]))
    by_block = trials.groupby(RUN)["kept"]
    stays = sequence.within_kept(trials["kept"].to_numpy(), span)
    if not study.is_series:
        leading = ~by_block.cummax().to_numpy()
        stays = np.where(leading, ~in_another_phase(study, trials.index.to_numpy(), kept), stays)
    return stays & by_block.transform("any").to_numpy()


def _assemble(study: RawStudy, rows: np.ndarray) -> pd.DataFrame:
    """Each role's column under its own name, then the user's other columns."""
    everything = len(rows) == len(study.frame) and bool((np.diff(rows) == 1).all())

    def take(column: pd.Series) -> pd.Series:
        return column if everything else pd.Series(column.array.take(rows))

    columns, spent = {}, set(study.listed)
    for name, role in study.roles.items():
        if (values := study.values(name)) is None:
            continue
        values = take(values)
        if name == "trial" and values.isna().all():
            continue
        if name in GROUPINGS and cells.is_numeric(typed := cells.natural(values)):
            values = typed
        columns[name] = cells.whole(values) if name == "trial" else values
        # A column that only groups trials stays under its own name too, for --by and --vary.
        if name not in (*GROUPINGS, "strength") or role.series:
            spent.update(study.sources(name))
        spent.update({name} & set(study.sources(name)))
    for name, column in study.frame.items():
        if name in spent:
            continue
        column, label = take(column), str(name)
        if name not in study.derived and not _is_bulky(column):
            column = cells.natural(column)
        if name in study.roles or name == EXCLUDED or label.startswith("_"):
            label = set_aside(label, [*study.frame, *columns])
            study.notes.append(f"The files' own column {name!r} is kept as {label!r}.")
        columns[label] = column
        large.release(len(rows))
    # A copy joins the columns into blocks, without which pandas warns of a wide table.
    return pd.DataFrame(columns, copy=len(columns) > 80)


def _is_bulky(column: pd.Series) -> bool:
    """Whether a column holds long text that would be copied to every sample of its trial."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return False
    return bool(column.cat.categories.astype("str").str.len().max() > 100)
