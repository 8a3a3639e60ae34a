"""Which rows are trials. Raw exports also log fixations, instructions, feedback and ratings."""

import re

import numpy as np
import pandas as pd

from ideomotor.tables import cells
from ideomotor.tables.study import RawStudy

# Columns in which experiment software says what kind of event a row is.
_KINDS = {"trialtype", "task", "event", "eventtype", "sender", "procedure", "screen", "testpart"}
_KINDS |= {"trialpart", "zonetype", "display", "trialcode"}
_MISSED = re.compile(r"miss|omi[st]|time.?out|no.?resp", re.IGNORECASE)
_FEW = 8
_PHASES = {"phase", "part", "stage"}
_MARKS = {*_PHASES, *_KINDS, "block", "blocktype", "blockcode", "condition", "running"}
_FLAGS = {"practice", "ispractice"}
_PRACTICE = "prac|training|warm.?up"


def find_trials(study: RawStudy, kept: np.ndarray) -> np.ndarray:
    """Whether each row is a real trial, be it answered, timed out or dropped by `--where`.

    The complete rows that the user keeps show what a trial looks like. Another row is one too if
    it is the same kind of event and shares a label with them, or is blank as a timeout may be.
    """
    count = len(kept)
    roles = study.task_roles
    present = [(role, values) for role in roles if (values := study.values(role.name)) is not None]

    def filled(name: str) -> np.ndarray:
        values, raw = study.values(name), study.raw(name)
        assert values is not None and raw is not None
        spoiled = study.roles[name].kind != "label" and cells.unreadable(raw, values)
        return values.notna().to_numpy() | spoiled

    def either(masks: list[np.ndarray]) -> np.ndarray:
        return np.any(masks, axis=0) if masks else np.zeros(count, dtype=bool)

    labels = [values for role, values in present if role.kind == "label"]
    flags = [role.name for role, _ in present if role.kind == "flag"]
    complete = ~either([~filled(role.name) for role, _ in present if role.required])
    if labels:
        complete &= either([values.notna().to_numpy() for values in labels])
    flagged = either([filled(name) for name in flags])
    has_flags = (complete & flagged & kept).any()
    model = complete & kept & (flagged | ~has_flags)
    if model.all() or not model.any():
        return model
    late = study.timed_out()

    levels = [values[model].dropna().unique() for values in labels]
    known = [values.isin(names).to_numpy() for values, names in zip(labels, levels, strict=True)]
    familiar = either(known)
    sure = model | (complete & (flagged if has_flags else familiar | (not labels)))
    logged = either([filled(name) for name in flags if name not in study.derived])

    strange = either(
        [
            ~seen & _is_word(values)
            for values, seen, names in zip(labels, known, levels, strict=True)
            if len(names) <= _FEW
        ]
    )
    subjects, numbers = study.values("subject"), study.values("trial")
    assert subjects is not None
    plausible = ~sure & subjects.notna().to_numpy()
    if numbers is not None and numbers[sure].notna().all():
        plausible &= numbers.notna().to_numpy()
    has_trials = subjects.isin(subjects[sure].unique()).to_numpy()
    blank = plausible & has_trials & ~(strange | familiar | logged)
    # Rows that come with nearly every trial are its other events, if any column says so.
    alternate = np.count_nonzero(plausible[:-1] & sure[1:]) >= max(0.9 * sure.sum() - 1, 5)
    played = {column for name in study.roles for column in study.sources(name)}
    for name, column in study.frame.items():
        usual = column[sure].unique()
        tells = alternate and name not in played and len(usual) <= _FEW < sure.sum()
        if tells or cells.simplified(name) in _KINDS:
            missed = [label for label in column.unique() if _MISSED.search(str(label))]
            plausible &= column.isin([*usual, *missed]).to_numpy()
        elif pd.isna(usual).all():
            blank &= column.isna().to_numpy()
    blank &= plausible
    if blank.sum() >= max(0.9 * sure.sum(), 3):
        blank[:] = False  # One for every trial is a fixation, not a timeout.
    return sure | (late & has_trials) | (plausible & (familiar | logged)) | blank


def _is_word(labels: pd.Series) -> np.ndarray:
    """Whether each label is text, other than the words and numbers that stand for a timeout."""

    def convert(values: pd.Series) -> pd.Series:
        return pd.Series(cells.unreadable(values, cells.as_number(values)), dtype=float)

    return (cells.by_value(labels, convert) == 1).to_numpy()


def says_phase(name: object) -> bool:
    """Whether a column of this name may mark practice."""
    return cells.simplified(name) in {*_MARKS, *_FLAGS}


def marks_practice(name: object, labels: pd.Series) -> pd.Series:
    """Whether each label in such a column says that its trial was practice."""
    if cells.simplified(name) in _FLAGS:
        return cells.as_flag(labels) == 1
    return cells.as_text(labels).str.match(_PRACTICE, case=False)


def in_another_phase(study: RawStudy, rows: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Whether each of `rows` is marked as practice, or as a phase that has no `kept` row."""
    apart = np.zeros(len(rows), dtype=bool)
    named = {cells.simplified(name) for test in study.filters for name in test.names}
    for name, column in study.frame.items():
        labels, key = column.iloc[rows], cells.simplified(name)
        if says_phase(name) or key in named:
            marked = marks_practice(name, labels) | (key in _PHASES)
            apart |= (marked & ~labels.isin(column[kept].unique())).to_numpy()
    return apart
