"""E-Prime nests lists in levels called Block, Trial and SubTrial. Any may hold the trials."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from ideomotor.tables.formats.delimited import Loaded
from ideomotor.tables.formats.typed import from_records
from ideomotor.tables.sequence import changes, combined

_LEVELS = ("Session", "Block", "Trial", "SubTrial", *(f"LogLevel{n}" for n in range(5, 11)))


def read_log(path: Path, text: str) -> Loaded:
    """A row per innermost frame, with the values of the frames around it, logged after it."""
    header: dict[str, str] = {}
    rows: dict[int, dict[str, str]] = {}
    waiting: dict[int, list[dict[str, str]]] = {}
    names: list[str] = []
    ended: Counter[int] = Counter()
    level, frame, start = 0, header, 0
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        key, colon, value = line.partition(":")
        if line == "*** LogFrame Start ***":
            frame, start = {}, number
        elif line == "*** LogFrame End ***":
            inner = [
                row for deeper in sorted(waiting) if deeper > level for row in waiting.pop(deeper)
            ]
            if 1 < level <= len(_LEVELS):
                ended[level] += 1
                for name in (_LEVELS[level - 1], *names[level - 1 : level]):
                    frame.setdefault(name, str(ended[level]))
            for row in inner:
                row.update(frame | row)
            if not inner and level > 1:
                rows[start] = frame
            waiting.setdefault(level, []).extend(inner or [frame])
        elif key == "Level" and value.strip().isdigit():
            level = int(value)
        elif key == "LevelName":
            names.append(value.strip())
        elif colon:
            frame[key] = value.strip()
    table, _ = from_records(path, [header | row for row in rows.values()])
    return table, np.array(list(rows), dtype=int)


def wrote(headings: list[str]) -> bool:
    """Whether these are the columns of a log, or of an export from E-DataAid."""
    names = list(map(str.lower, headings))
    lists = any(re.fullmatch(r"(procedure|running)(\[\w+\])?", name) for name in names)
    return lists and "block" in names and any(".rt" in name for name in names)


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """With `trial` and `block` from the right levels, unless those are Trial and Block.

    A row's trial is at the deepest level where it has siblings, and its block is their list.
    """
    usual = {name.lower(): name for name in ("Subject", *_LEVELS) if name not in frame}
    frame = frame.rename(columns=lambda name: usual.pop(name.lower(), name))
    levels = [name for name in _LEVELS[1:] if name in frame]
    who = [name for name in ("Subject", "Session") if name in frame]

    def nodes(depth: int) -> np.ndarray:
        return combined(np.zeros(len(frame)), *(frame[name] for name in who + levels[:depth]))

    if levels == ["Block"] and changes(nodes(1)).mean() < 0.5:  # The Trial column was left out.
        return frame

    # A level within which no time varies lists a trial's parts, and repeats its response.
    timed = [name for name in frame if re.search(r"\.RT(\[\w+\])?$", name, re.IGNORECASE)]
    while len(levels) > 1 and (frame[timed].nunique() > 2).any():
        parent = nodes(len(levels) - 1)
        if (frame[timed].groupby(parent).nunique() > 1).any(axis=None):
            break
        frame = frame[~pd.Series(parent).duplicated().to_numpy()].drop(columns=levels.pop())

    depth, number, parent = np.ones(len(frame)), frame["Block"], nodes(0)
    for level in range(2, len(levels) + 1):
        siblings = pd.Series(nodes(level)).groupby(nodes(level - 1)).transform("nunique") > 1
        deeper = siblings.to_numpy()
        depth[deeper], parent = level, np.where(deeper, nodes(level - 1), parent)
        number = number.mask(deeper, frame[levels[level - 1]])
    if levels[1:] == ["Trial"] and (depth == 2).mean() > 0.9:
        return frame
    begins = pd.Series(changes(nodes(0), depth, parent), frame.index)
    ours = {"block": begins.groupby(nodes(0)).cumsum(), "trial": number}
    return frame.assign(**{name: column for name, column in ours.items() if name not in frame})
