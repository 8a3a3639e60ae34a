"""JSON as jsPsych saves it, and as JATOS gathers it: several people's records in one file."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ideomotor.errors import InputError
from ideomotor.tables import matching
from ideomotor.tables.formats.delimited import Loaded
from ideomotor.tables.formats.typed import from_records
from ideomotor.tables.limits import STRUCTURED, enforce
from ideomotor.tables.schema import COMMON_ROLES

type Trials = list[dict[str, Any]]


def read(path: Path, text: str) -> Loaded:
    """A row per trial. In a file of several records, each record is one person's."""
    enforce(STRUCTURED, len(text), str(path))
    records = list(_records(text))
    names = tuple(dict.fromkeys(name for _, trials in records for row in trials for name in row))
    column = next(iter(matching.candidates(COMMON_ROLES[0], names)[1]), "subject")
    _name_from_forms(path, [trials for _, trials in records], column)
    people: list[tuple[str, Trials]] = []
    for label, trials in (record for record in records if record[1]):
        earlier = people[-1][1] if people else []
        if len(earlier) > 1 and trials[: len(earlier)] == earlier:  # Saved again, with more.
            earlier[:] = trials
        elif people and not _is_another_person(earlier, trials, label != people[-1][0]):
            earlier += trials
        else:
            people.append((label, trials))
    rows = [trial for _, trials in people for trial in trials]
    if len(people) > 1:
        for number, (label, trials) in enumerate(people, start=1):
            ids = _ids(trials, column)
            unnamed = f"{path.name.partition('.')[0]}-{number}" if label[:1] == "\n" else label
            if len(ids) < 2:  # An id may be logged only on the trial that asks for it.
                for trial in trials:
                    trial[column] = min(ids, default=unnamed)
    return from_records(path, rows)


def _ids(trials: Trials, column: str) -> set[str]:
    return {str(trial[column]) for trial in trials if trial.get(column) is not None}


def _name_from_forms(path: Path, records: list[Trials], column: str) -> None:
    """Give tasks the id from the short record, such as a questionnaire, that goes with them.

    Such forms come before each person's tasks or after them, as the ends of the file show.
    """
    longest = max((len(trials) for trials in records if not _ids(trials, column)), default=0)
    parts = [
        (min(ids, default=None), trials)
        for trials in records
        if bool(ids := _ids(trials, column)) == (4 * len(trials) <= longest)
    ]
    tasks = {who: 0 for who, _ in parts if who is not None}
    if not tasks:
        return
    parts = parts[::-1] if parts[0][0] is None else parts
    if (owner := parts[0][0]) is not None:
        for who, trials in parts:
            owner = owner if who is None else who
            tasks[owner] += who is None and not trials[0].get("trial_index")
            for trial in trials:
                trial[column] = owner
            if who is not None and len(trials) == 1:  # It would pass for an unanswered trial.
                trials.clear()
    most, second, *_ = *sorted(tasks.values(), reverse=True), longest
    if owner is None or most > max(second, 1):
        raise InputError(
            f"{path} has {column!r} in other records than the trials, and their order does not "
            "show whose trials are whose. Export a file for each person, or one in which each "
            "person's records stand together."
        )


def _is_another_person(earlier: Trials, trials: Trials, on_new_line: bool) -> bool:
    """jsPsych counts trials through a whole run, so the count tells, where there is one."""
    last, first = earlier[-1].get("trial_index"), trials[0].get("trial_index")
    if isinstance(last, int) and isinstance(first, int):
        if len(trials) == 1:  # A trial a line.
            return first == 0
        return on_new_line and first <= last
    return on_new_line and len(trials) > 1


def _records(text: str) -> Iterator[tuple[str, Trials]]:
    """Each line's trials, under a label: a key of the file's own, or a line end and a number."""
    decoder, space = json.JSONDecoder(), re.compile(r"\s*")
    text, end, loose = text.strip(), 0, []
    while end < len(text):
        value, stop = decoder.raw_decode(text, end)
        end = space.match(text, stop).end()  # type: ignore[union-attr]
        loose.append(value)
        if end == len(text) or re.search("[\r\n]", text[stop:end]):
            parts = [part for value in loose for part in _lists(value) if part[1]]
            if len(loose) > 1:  # What one line holds was appended by one person.
                parts = [("", [trial for _, trials in parts for trial in trials])]
            for number, (key, trials) in enumerate(parts):
                if trials:
                    yield key or f"\n{end}.{number}", trials
            loose = []


def _lists(value: Any) -> list[tuple[str, Trials]]:
    """The lists of trials in a JSON value, however it wraps them, each with any key."""
    if isinstance(value, list):
        if value and all(isinstance(item, list) or _wrapper(item) for item in value):
            return [part for item in value for part in _lists(item)]
        return [("", [{**trial} for trial in value])]
    if key := _wrapper(value):
        inner = json.loads(value[key]) if isinstance(value[key], str) else value[key]
        outer = {name: field for name, field in value.items() if name != key}
        return [(label, [outer | trial for trial in trials]) for label, trials in _lists(inner)]
    if value and all(map(_is_list_of_records, value.values())):
        return list(value.items())
    return [("", [{**value}])]


def _wrapper(value: object) -> str:
    """The key under which an object holds its trials, if it does."""
    if not isinstance(value, dict) or "trial_index" in value:
        return ""
    for key in ("trials", "data"):
        inner = value.get(key)
        if _is_list_of_records(inner) or (isinstance(inner, str) and inner.startswith("[{")):
            return key
        if _wrapper(inner):
            return key
    return ""


def _is_list_of_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
