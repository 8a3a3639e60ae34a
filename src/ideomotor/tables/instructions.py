"""`--where` and `--derive` on columns that a paradigm works out after reading, as from a video."""

from collections.abc import Collection

import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.tables.expressions import Expression, columns_of, evaluate
from ideomotor.tables.schema import EXCLUDED, Reading, Reason


def divide(
    reading: Reading, awaited: Collection[str], needed: Collection[str] = ()
) -> tuple[Reading, Reading]:
    """The instructions that can be followed now, and those that use `awaited` columns.

    The definition of a `needed` column never waits.
    """
    waiting = set(awaited)
    later: dict[str, str] = {}
    for name, text in reading.derive.items():
        if name not in needed and not waiting.isdisjoint({name, *Expression(text).names}):
            waiting.add(name)
            later[name] = text
    now = {name: text for name, text in reading.derive.items() if name not in later}
    ready = [text for text in reading.where if waiting.isdisjoint(Expression(text).names)]
    filters = [text for text in reading.where if text not in ready]
    return Reading(reading.columns, ready, now), Reading({}, filters, later)


def check_names(reading: Reading, columns: Collection[str]) -> None:
    """Refuse a name that is neither among `columns` nor derived."""
    names = [*columns, *reading.derive]
    for text in (*reading.derive.values(), *reading.where):
        strange = {name for name in Expression(text).names if name.lower() not in ("true", "false")}
        if strange := strange - set(names):
            raise unknown("column", min(strange), names)


def instructed(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """`frame` with the columns of `--derive`, and the rows that `--where` drops marked."""
    for name, text in reading.derive.items():
        frame = frame.assign(**{name: evaluate(text, frame)})
    for text in reading.where:
        kept = Expression(text).holds(columns_of(frame), frame.index)
        frame = frame.assign(**{EXCLUDED: frame[EXCLUDED].where(kept, Reason.DROPPED)})
        if (frame[EXCLUDED] != "").all():
            raise InputError(f"--where {text!r} leaves no frames.")
    return frame.assign(subject=frame["subject"].astype("str"))
