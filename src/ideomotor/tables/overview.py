"""How a study was read, in sentences."""

import numpy as np
import pandas as pd

from ideomotor.sections import count
from ideomotor.tables import cells
from ideomotor.tables.cells import listed
from ideomotor.tables.rows import marks_practice, says_phase
from ideomotor.tables.schema import EXCLUDED, FILE, ROW, RUN, TRIAL, UNSEEN
from ideomotor.tables.sequence import changes
from ideomotor.tables.study import FROM_FILE, RawStudy
from ideomotor.tables.units import WORDS


def overview(study: RawStudy, frame: pd.DataFrame, columns: dict[str, str]) -> list[str]:
    """What was read, from which columns and in which units, and what is odd in it."""
    trials = frame[changes(frame[TRIAL])] if study.is_series else frame
    people = count(trials["subject"].nunique(), "person", "people")
    amount = count(len(trials), "trial") + f" ({len(frame):,} samples)" * study.is_series
    blocks = count(frame[RUN].iloc[-1] + 1, "block")
    kind = "file" if study.sheets[0].digest else "table"
    notes = [f"Read {amount} of {people}, in {blocks}, from {count(len(study.sheets), kind)}."]
    renamed = [
        f"{role} from {name!r}" for role, name in columns.items() if name not in (role, FROM_FILE)
    ]
    if renamed:
        notes.append(f"Took {', '.join(renamed)}.")
    if columns["subject"] == FROM_FILE:
        notes.append(f"Each {kind} is one person.")
    for name, scale in study.scales.items():
        used = " in some places and ".join(WORDS[unit] for unit in np.unique(pd.unique(scale)))
        notes.append(f"Read {name} as {used}{' in others' * (' and ' in used)}.")
    if "trial" not in frame:
        if not study.is_series:
            notes.append("Trials are not numbered, so they are taken in the order of the rows.")
    elif (unseen := trials[UNSEEN]).any() and not study.is_series:
        notes.append(
            f"The trial numbers skip {count(unseen.sum(), 'trial')}, "
            f"in {count((unseen > 0).sum(), 'place')}."
        )
    same_file = ~changes(trials[RUN], trials[FILE].cat.codes)
    if (np.diff(trials[ROW], prepend=0)[same_file] < 0).any():
        notes.append("Put the rows in the order of their trial numbers.")
    for name, column in trials.items():
        if not says_phase(name):
            continue
        labels = cells.as_text(pd.Series(column[trials[EXCLUDED] == ""].unique())).dropna()
        if len(marked := labels[marks_practice(name, labels)]):
            quoted = name if str(name).isidentifier() else f"`{name}`"
            notes.append(
                f"Column {name!r} seems to mark practice trials, which are kept. To drop them, "
                f'add --where "{quoted} != {marked.iloc[0]!r}".'
            )
    present = set(frame[FILE].unique())
    if absent := [sheet.name for sheet in study.sheets if sheet.name not in present]:
        notes.append(f"No trials come from {listed(absent)}.")
    return notes
