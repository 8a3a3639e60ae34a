"""Tables of scores: iMotions' FACET exports, py-feat's, OpenFace's, and plain ones."""

import re
from functools import partial
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.paradigms.faces import evidence, units
from ideomotor.paradigms.faces.evidence import (
    ACTION_UNITS,
    EMOTIONS,
    RECORDING,
    SCORED_BY,
    START,
    SYNONYMS,
)
from ideomotor.paradigms.faces.following import follow
from ideomotor.paradigms.faces.videos import identity, is_video
from ideomotor.sections import count, listed
from ideomotor.tables import FILE, TRIAL, Data, Reading, Role, Table, cells, place, read_table
from ideomotor.tables.instructions import divide, instructed

ROLES = (
    Role("time", "when, in the recording", "clock", series=True, aliases=("t", "timestamp")),
    Role("frame", "the frame's number", required=False, series=True),
    Role("face_found", "whether the face was seen", "flag", required=False, series=True),
    *(
        Role(
            name,
            f"evidence of {name}, in log10 odds",
            required=False,
            series=True,
            aliases=(f"{name} evidence", *SYNONYMS[name]),
        )
        for name in EMOTIONS
    ),
    *units.ROLES,
    Role(START, "the task's clock at the recording's time 0", required=False, unit="s"),
)
FACET, AFFDEX, PY_FEAT, OPENFACE, PLAIN = "FACET", "AFFDEX", "py-feat", "OpenFace", "a table"
_FACET = {
    "subject": "Name",
    "condition": "StimulusName",
    "time_ms": "Timestamp",
    "frame": "FrameNo",
}
_FACET |= {"face_found": "NoOfFaces"} | {name: f"{name.title()} Evidence" for name in EMOTIONS}
_PY_FEAT = ({"facerectx", "input"}, {"happiness", "happy"})
"""An export of py-feat has a column from each of these sets."""
_KEPT = {"subject", "session", "group", "videostart", *units.HEADINGS}
"""The columns of an export that are kept unasked."""
_MAKER = "ideomotor_scored_by"
_WHOLE = {"probability": 1, "percent": 100}
_SCALES = {FACET: "evidence", AFFDEX: "percent", PY_FEAT: "probability"}
_LARGEST = 50
"""Evidence beyond this is a code for a missing value, such as −99."""


def read(
    data: Data, reading: Reading, scale: str | None, fps: float | None, group: str | None
) -> Table:
    """A row per frame, with evidence for every emotion, which is empty where there is none."""
    named = " ".join(
        [*reading.columns.values(), *reading.where, *reading.derive.values(), group or ""]
    )
    # An emotion's name means its evidence, whatever the file's scale.
    awaited = [*EMOTIONS, *ACTION_UNITS, "face_found"]
    now, later = divide(reading, awaited, [role.name for role in ROLES])
    table = read_table(data, ROLES, now, reshape=partial(_reshape, cells.simplified(named), fps))
    frame = table.frame.rename(columns={_MAKER: SCORED_BY})
    frame[RECORDING] = frame[TRIAL]
    sizes = frame.groupby("subject")[RECORDING].transform("size")
    if (sizes == 1).any() and sizes.max() > 3:
        raise InputError(
            f"{place(frame, sizes == 1)}: {frame['subject'][sizes == 1].iloc[0]!r} has one frame "
            "only. If that row is a total or a mistyped id, remove or mend it."
        )
    _refuse_going_back(frame[frame[SCORED_BY] == FACET])
    _refuse_crowds(frame[(frame[SCORED_BY] == OPENFACE) & included(frame)])
    if not any(name in frame for name in (*EMOTIONS, *ACTION_UNITS)):
        raise InputError(
            f"{frame[FILE].iloc[0]} has no column for any of {', '.join(EMOTIONS)}, nor for an "
            "action unit such as AU12. Name one, as with --column joy=NAME or --column au12=NAME."
        )
    renamed = units.endings(frame, scale)
    table.columns = {renamed.get(role, role): name for role, name in table.columns.items()}
    frame = frame.rename(columns=renamed)
    coded = [name for name in ACTION_UNITS if name in frame]
    values = frame.reindex(columns=[*EMOTIONS, *coded]).astype(float)
    if "face_found" in frame:
        values.loc[frame["face_found"] == 0] = np.nan
    units.check(values[coded], frame)
    odds = [name for name in coded if evidence.scale_of(name) == "evidence"]
    for (_, maker), rows in frame.groupby([FILE, SCORED_BY], observed=True).groups.items():
        stated = None if scale == "intensity" else scale
        kind = _SCALES.get(str(maker), stated)
        for names in filter(None, (list(EMOTIONS), odds)):
            values.loc[rows, names] = _evidence(values.loc[rows, names], kind, frame.loc[rows])
    frame = pd.concat([frame.drop(columns=list(values), errors="ignore"), values], axis=1).copy()
    frame["face_found"] = values.notna().any(axis=1).astype(int)
    numbered = "frame" in frame
    frame["frame"] = cells.whole(frame["frame"]) if numbered else frame.groupby(TRIAL).cumcount()
    people = count(frame["subject"].nunique(), "person", "people")
    makers = frame[SCORED_BY].unique()
    table.notes[0] = f"Read {count(len(frame), 'frame')} of {people}, from {listed(makers)}."
    if list(makers) == [FACET]:
        table.notes = [note.replace("'time_ms'", "'Timestamp'") for note in table.notes]
        table.columns = {role: _FACET.get(name, name) for role, name in table.columns.items()}
    if PY_FEAT in makers or AFFDEX in makers or (scale in _WHOLE and PLAIN in makers):
        table.notes.append("Turned probabilities into evidence.")
    table.frame = instructed(frame, later)
    return table


def _refuse_going_back(frame: pd.DataFrame) -> None:
    """A spreadsheet may save 1002 ms as 1.002."""
    keys = [name for name in (FILE, "subject", "condition") if name in frame]
    same = frame.groupby(keys, observed=True)
    if (back := (frame["time"] < same["time"].shift() / 100)).any():
        raise InputError(
            f"{place(frame, back)}: Timestamp falls to {1000 * frame['time'][back].iloc[0]:g} "
            "within a stimulus. Use the file as iMotions exported it, without thousands separators."
        )


def _refuse_crowds(frame: pd.DataFrame) -> None:
    """OpenFace writes a row for each face that it follows."""
    if "face_id" not in frame:
        return
    crowded = frame.groupby(FILE, observed=True)["face_id"].transform("nunique") > 1
    if crowded.any():
        raise InputError(
            f"{frame[FILE][crowded].iloc[0]} holds several faces. Keep the participant's, as with "
            '--where "face_id == 0".'
        )


def _evidence(values: pd.DataFrame, scale: str | None, frame: pd.DataFrame) -> pd.DataFrame:
    low, high = (0, _WHOLE[scale] * (1 + 1e-6)) if scale in _WHOLE else (-_LARGEST, _LARGEST)
    if scale is None and values.min(axis=None) >= 0:
        raise InputError(
            f"{frame[FILE].iloc[0]}: the scores run from {values.min(axis=None):g} to "
            f"{values.max(axis=None):g}, which is not like evidence (log10 odds). Say what they "
            "are with faces:scale=probability, faces:scale=percent, faces:scale=evidence or, for "
            "action units from 0 to 5, faces:scale=intensity. "
            "Leave a frame without a face empty, or give it face_found 0."
        )
    if (wrong := (values < low) | (values > high)).any(axis=None):
        name = wrong.any().idxmax()
        raise InputError(
            f"{place(frame, wrong[name])}: {name} is {values[name][wrong[name]].iloc[0]:g}, which "
            f"is no {scale or 'evidence'}. Leave a missing score empty, or say the right scale, as "
            "in faces:scale=percent."
        )
    if scale in _WHOLE:
        return (values / _WHOLE[scale]).clip(upper=1).apply(evidence.from_probability)
    return values


def _reshape(named: str, fps: float | None, raw: pd.DataFrame) -> pd.DataFrame:
    """An export under our names, with those of its other columns that the user `named`."""
    exported = {cells.simplified(name): raw[name] for name in raw}
    if {"joyevidence", "timestamp", "nooffaces"} <= exported.keys():
        maker, (columns, frames) = FACET, _facet(exported)
    elif {"sourcestimuliname", "timestamp"} <= exported.keys() and exported.keys() & set(EMOTIONS):
        maker, (columns, frames) = AFFDEX, _affdex(exported)
    elif "frame" in exported and all(exported.keys() & names for names in _PY_FEAT):
        maker, (columns, frames) = PY_FEAT, _py_feat(exported, fps)
    elif {"frame", "timestamp", "confidence", "success"} <= exported.keys() and not (
        exported.keys() & set(EMOTIONS)
    ):
        maker, (columns, frames) = OPENFACE, _openface(exported)
    else:
        makers = pd.Series(PLAIN, raw.index, name=_MAKER)
        return pd.concat([raw, makers], axis=1).where(_filled(raw), axis=0)
    for name in raw:
        key = cells.simplified(name)
        if key and (key in named or key in _KEPT):
            taken = {cells.simplified(column) for column in columns}
            columns |= {} if key in taken else {name: raw[name]}
    # Rows that are no frames are emptied, not removed, so that messages keep the file's numbers.
    return pd.DataFrame(columns).assign(**{_MAKER: maker}).where(frames, axis=0)


def _filled(raw: pd.DataFrame) -> pd.Series:
    """Whether each row holds something other than the header."""
    return (raw.notna() & (raw != "") & (raw != raw.columns)).any(axis=1)


def _facet(export: dict[str, pd.Series]) -> tuple[dict[str, pd.Series], pd.Series]:
    """`Timestamp` runs on through a person's stimuli, where the other clocks begin again."""
    names = {ours: cells.simplified(theirs) for ours, theirs in _FACET.items()}
    faces = cells.as_number(export["nooffaces"])
    columns = {ours: export[theirs] for ours, theirs in names.items() if theirs in export}
    columns |= {"face_found": (faces > 0).astype(float), "n_faces": faces.clip(lower=0)}
    if "eventsource" not in export:
        return columns, faces.notna()
    return columns, export["eventsource"].astype("str").str.contains("facet", case=False)


def _openface(export: dict[str, pd.Series]) -> tuple[dict[str, pd.Series], pd.Series]:
    """OpenFace writes zeros for a frame in which it found no face, and a `success` of 0."""
    names = {"frame": "frame", "time_s": "timestamp", "face_found": "success", "face_id": "faceid"}
    columns = {ours: export[theirs] for ours, theirs in names.items() if theirs in export}
    return columns, cells.as_number(export["frame"]).notna()


def _affdex(export: dict[str, pd.Series]) -> tuple[dict[str, pd.Series], pd.Series]:
    """Each sensor has rows of its own, and an `EventSource` column ahead of its others."""
    columns = {"time_ms": export["timestamp"], "condition": export["sourcestimuliname"]}
    scores = {name: export[name] for name in export if name in EMOTIONS}
    frames = pd.DataFrame(scores).apply(cells.as_number).notna().any(axis=1)
    # Frames without a face have no scores, so only the source tells them from other sensors' rows.
    for name, column in export.items():
        if re.fullmatch(r"(combined)?eventsource(column\d+)?", name):
            source = cells.as_text(column)
            if name.startswith("combined"):
                source = source.where(source.str.contains("affdex|affectiva", case=False))
            if source[frames].notna().all():
                frames |= source.notna()
                break
    return columns | scores, frames


def _py_feat(
    export: dict[str, pd.Series], fps: float | None
) -> tuple[dict[str, pd.Series], pd.Series]:
    """py-feat writes a row per face, and no time stamp finer than a second."""
    number = cells.as_number(export["frame"])
    columns = {"frame": export["frame"], "time_s": number / (fps or np.nan)}
    for name in EMOTIONS:
        if keys := export.keys() & {name, *SYNONYMS[name]}:
            columns[name] = export[min(keys)]
    source = cells.as_text(export.get("input", pd.Series("", number.index))).fillna("")
    if source[number.notna()].map(is_video).all():
        paths = {file: PureWindowsPath(file) for file in source.unique()}
        stems = {file: path.stem for file, path in paths.items()}
        # Videos of one name, in a folder for each person, keep their folders.
        stems = stems if len(set(stems.values())) == len(stems) else {file: file for file in paths}
        who = pd.DataFrame([identity(paths[file].name, stems[file]) for file in paths], list(paths))
        columns |= {name: source.map(column) for name, column in who.items()}
    else:
        source[:] = ""

    box = [export.get(f"facerect{side}") for side in ("x", "y", "width", "height")]
    x, y, width, height = (number * 0 + 1 if e is None else cells.as_number(e) for e in box)
    boxes = np.column_stack([x + width / 2, y + height / 2, width])
    seen = np.isfinite(boxes).all(axis=1) & (width > 0) & number.notna()
    chosen = np.zeros(len(number), dtype=bool)
    for rows in number[seen].sort_values(kind="stable").groupby(source).groups.values():
        chosen[rows] = follow(pd.factorize(number[rows])[0], boxes[rows])
    # A frame's only face needs no box, and a spoiled frame number is kept so as to be refused.
    scored = cells.as_number(columns["joy"]).notna()
    by_frame = [source, number.fillna(-1 - number.index.to_series())]
    chosen |= (scored & ~seen & (source.groupby(by_frame).transform("size") == 1)).to_numpy()
    columns["face_found"] = pd.Series(chosen, dtype=float)
    columns["n_faces"] = (seen | chosen).groupby(by_frame).transform("sum")
    lacking = ~pd.Series(chosen).groupby(by_frame).transform("any") & number.notna()
    return columns, chosen | (lacking & (number.groupby(by_frame).cumcount() == 0))
