"""What experiment software logs as a record per trial: jsPsych, JATOS and E-Prime."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ideomotor.tables.formats.delimited import Loaded
from ideomotor.tables.formats.typed import from_frame
from ideomotor.tables.limits import STRUCTURED, enforce


def read_json(path: Path, text: str) -> Loaded:
    """jsPsych's list of trials, alone or under one key, or several lists a line as JATOS saves."""
    enforce(STRUCTURED, len(text), str(path))
    decoder, space, records = json.JSONDecoder(), re.compile(r"\s*"), []
    text, end = text.strip(), 0
    while end < len(text):
        value, end = decoder.raw_decode(text, end)
        end = space.match(text, end).end()  # type: ignore[union-attr]
        if isinstance(value, dict):
            inner = [key for key in ("trials", "data") if isinstance(value.get(key), list)]
            outer = {key: field for key, field in value.items() if key not in inner}
            value = [outer | trial for trial in value[inner[0]]] if inner else [value]
        records += value
    return _from_records(path, records)


def _from_records(path: Path, records: Sequence[Mapping[str, object]]) -> Loaded:
    names = {name for record in records for name in record}
    enforce("columns", len(names), str(path))
    enforce("cells", len(names) * len(records), str(path))
    return from_frame(pd.DataFrame(records, dtype=object))


def read_eprime(path: Path, text: str) -> Loaded:
    """A row per innermost frame, with the values of the frames around it, logged after it."""
    header: dict[str, str] = {}
    rows: dict[int, dict[str, str]] = {}
    waiting: dict[int, list[dict[str, str]]] = {}
    levels: list[str] = []
    begun: Counter[int] = Counter()
    level, frame, start = 0, header, 0
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        key, colon, value = line.partition(":")
        if line == "*** LogFrame Start ***":
            frame, start = {}, number
        elif line == "*** LogFrame End ***":
            inner = [
                row for deeper in sorted(waiting) if deeper > level for row in waiting.pop(deeper)
            ]
            if inner and 1 < level <= len(levels):
                begun[level] += 1
                frame.setdefault(levels[level - 1], str(begun[level]))
            for row in inner:
                row.update(frame | row)
            if not inner and level > 1:
                rows[start] = frame
            waiting.setdefault(level, []).extend(inner or [frame])
        elif key == "Level" and value.strip().isdigit():
            level = int(value)
        elif key == "LevelName":
            levels.append(value.strip())
        elif colon:
            frame[key] = value.strip()
    table, _ = _from_records(path, [header | row for row in rows.values()])
    return table, np.array(list(rows), dtype=int)
