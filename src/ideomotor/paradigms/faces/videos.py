"""Videos to a table with a row for each: whose it is, and when it began."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ideomotor.errors import InputError
from ideomotor.paradigms.faces.decoding import probe
from ideomotor.paradigms.faces.evidence import RECORDING, SCORED_BY, START
from ideomotor.paradigms.faces.scoring import COLUMNS
from ideomotor.sections import count
from ideomotor.tables import EXCLUDED, FILE, RUN, Data, Reading, Table, public
from ideomotor.tables.formats import SUFFIXES, bids
from ideomotor.tables.instructions import check_names, divide, instructed
from ideomotor.tables.sources import file_people, named_sources, walk
from ideomotor.tables.study import FROM_FILE

ENDINGS = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".flv", ".ogv", ".3gp"),
)


def is_video(name: object) -> bool:
    """Whether a file's name is a video's."""
    return str(name).lower().endswith(ENDINGS)


def find(data: Data) -> list[Path]:
    """The videos in `data`; none if it is tables. Tables in a folder of videos are not data."""
    videos: dict[Path, Path] = {}
    tables = []
    for source in named_sources(data):
        if isinstance(source, pd.DataFrame):
            tables.append("a DataFrame")
        elif source.is_dir() and (paths := list(filter(is_video, walk(source, ENDINGS)))):
            videos |= {path.resolve(): path for path in paths}
        elif source.is_dir() or source.suffix.lower() in (*SUFFIXES, ".gz"):
            tables.append(str(source))
        else:
            videos[source.resolve()] = source
    if videos and tables:
        raise InputError(
            f"Both videos and {tables[0]} were given. Measure videos and exports separately. "
            "Driving files go after --align, and a list of people after --participants."
        )
    return list(videos.values())


def identity(name: str, person: str) -> dict[str, str]:
    """The subject, session and run in a BIDS file's `name`; for any other, just `person`."""
    named = {key: label for key, label in bids.identity(name).items() if key != "task"}
    return named or {"subject": person}


def read(paths: Sequence[Path], reading: Reading) -> Table:
    """A row per video. Each is opened to see that it is one, but not yet decoded."""
    for role, name in reading.columns.items():
        if role not in ("subject", "session") or name != FROM_FILE:
            raise InputError(
                f"--column {role}={name}: a video has no columns. Only subject={FROM_FILE} and "
                f"session={FROM_FILE} apply; --derive can give any other value."
            )
    rows = [
        identity(path.name, person)
        | dict.fromkeys(reading.columns, person)
        | {"video": path.name, FILE: str(path), START: _start(path), SCORED_BY: "video"}
        for path, person in zip(paths, file_people(paths), strict=True)
    ]
    frame = pd.DataFrame(rows).assign(**{EXCLUDED: ""})
    check_names(reading, [*public(frame), *COLUMNS])  # Now, and not after an hour's decoding.
    frame = instructed(frame, divide(reading, COLUMNS)[0])
    frame = frame[frame[EXCLUDED] == ""].reset_index(drop=True)
    frame[RECORDING] = frame[RUN] = frame.index

    inputs: dict[str, str] = {}
    for path in map(Path, frame[FILE]):
        probe(path)
        digest = checksum(path)
        if twin := next((name for name, other in inputs.items() if other == digest), None):
            raise InputError(f"{path} is an exact copy of {twin}. Remove one of them.")
        inputs[str(path)] = digest
    sidecars = [Path(name).with_suffix(".json") for name in inputs]
    inputs |= {str(file): checksum(file) for file in sidecars if file.is_file()}
    people = count(frame["subject"].nunique(), "person", "people")
    notes = [f"Found {count(len(frame), 'video')} of {people}, going by the files' names."]
    if dropped := len(paths) - len(frame):
        notes.append(f"--where dropped {count(dropped, 'video')}.")
    if frame[START].isna().all():
        frame = frame.drop(columns=START)
    return Table(frame, {"subject": FROM_FILE}, notes, inputs)


def checksum(path: Path) -> str:
    """A file's SHA-256, without holding it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _start(video: Path) -> float:
    """`StartTime` in the JSON file of the video's name; NaN if it is not given."""
    sidecar = video.with_suffix(".json")
    start = bids.read_sidecar(sidecar).get("StartTime") if sidecar.is_file() else None
    if start is not None and (type(start) not in (int, float) or not abs(start) < 1e12):
        raise InputError(f"{sidecar}: StartTime must be a number of seconds, not {start!r}.")
    return math.nan if start is None else start
