"""Keeping each measured person or video in the output folder, so that a run can resume."""

import dataclasses
import itertools
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ideomotor.model import Spread
from ideomotor.results import Folder
from ideomotor.runner import Runner


def resuming(runner: Runner, folder: Folder | None) -> Spread:
    """Like `map`, but only for the items whose answers `folder` does not hold already."""
    passes = itertools.count()

    def spread(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        if folder is None:
            return runner.map(function, items, len(items), "Measuring")
        number = next(passes)
        keys = [f"measure {number} {position}" for position in range(len(items))]
        answers = {key: _unpacked(kept) for key in keys if (kept := folder.recall(key))}
        left = [position for position, key in enumerate(keys) if key not in answers]
        tasks = (items[position] for position in left)
        for index, answer in runner.each(function, tasks, len(left), "Measuring"):
            answers[key := keys[left[index]]] = answer
            # What cannot be stored exactly, and without a pickle, is measured again.
            with suppress(TypeError, ValueError, pa.ArrowException):
                folder.keep(key, _packed(answer))
        return [answers[key] for key in keys]

    return spread


def _packed(value: Any) -> dict[str, Any]:
    """Tables, arrays and JSON values, in containers and our own records, as a folder keeps them."""
    if type(value) is pd.DataFrame:
        table, sink = pa.Table.from_pandas(value), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        packed = {"table": np.frombuffer(sink.getvalue(), np.uint8)}
        if not value.equals(_unpacked(packed)):
            raise TypeError("Arrow would change this table.")
        return packed
    if type(value) is dict:
        return {"dict": [_packed(pair) for pair in value.items()]}
    if type(value) is list or type(value) is tuple:
        return {type(value).__name__: [_packed(item) for item in value]}
    if type(value) is pd.Series:
        return {"series": [_packed(value.name), _packed(value.to_frame("values"))]}
    module, name = type(value).__module__, type(value).__name__
    if _record(module, name) is type(value):
        fields = value if isinstance(value, tuple) else vars(value).values()
        return {"record": [_packed(part) for part in (module, name, *fields)]}
    if value is None or isinstance(value, str | int | float | np.ndarray | np.generic):
        return {"value": value}
    raise TypeError(f"A {type(value).__name__} cannot be kept.")


def _unpacked(packed: dict[str, Any]) -> Any:
    ((kind, content),) = packed.items()
    if kind == "table":
        return pa.ipc.open_stream(content.tobytes()).read_pandas().copy()
    if kind == "value":
        return content
    parts = list(map(_unpacked, content))
    if kind == "series":
        return parts[1]["values"].rename(parts[0])
    if kind == "record" and (record := _record(*parts[:2])):
        return record(*parts[2:])
    return {"dict": dict, "list": list, "tuple": tuple}[kind](parts)


def _record(module: str, name: str) -> Callable[..., object] | None:
    """A paradigm's dataclass or named tuple. A folder can name no other code to run."""
    if not module.startswith("ideomotor.paradigms."):
        return None
    kind = getattr(sys.modules.get(module), name, None)
    is_record = dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
    return kind if isinstance(kind, type) and is_record and kind.__module__ == module else None
