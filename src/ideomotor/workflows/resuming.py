"""Keeping each measured person or video in the output folder, so that a run can resume."""

import itertools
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


def _packed(value: object) -> dict[str, Any]:
    """Tables, arrays and JSON values, in dicts, lists and tuples, as what a folder can keep."""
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
    if value is None or isinstance(value, str | int | float | np.ndarray):
        return {"value": value}
    raise TypeError(f"A {type(value).__name__} cannot be kept.")


def _unpacked(packed: dict[str, Any]) -> Any:
    ((kind, content),) = packed.items()
    if kind == "table":
        return pa.ipc.open_stream(content.tobytes()).read_pandas().copy()
    if kind == "value":
        return content
    return {"dict": dict, "list": list, "tuple": tuple}[kind](map(_unpacked, content))
