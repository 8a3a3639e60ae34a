"""`--participants`: a study's table, with what is known of its people."""

from collections.abc import Sequence
from dataclasses import replace

from ideomotor.errors import InputError
from ideomotor.model import Paradigm
from ideomotor.sections import listed
from ideomotor.tables import COMMON_ROLES, EXCLUDED, Data, Expression, Reading, Table
from ideomotor.tables.participants import Participants, read_participants

_FEW_COLUMNS = 20
"""Of a wider participants file, only the columns in use are joined to every trial."""


def read_joined(
    paradigm: Paradigm, data: Data, reading: Reading, source: Data | None, used: Sequence[str]
) -> tuple[Table, Participants | None]:
    """The checked table, with the participants' columns that are `used` among its own.

    A `where` that is about those columns alone leaves whole people, or sessions, out.
    """
    if source is None:
        return paradigm.read(data, reading), None
    known = read_participants(source, reading.columns.get("subject"))
    filters = {text: Expression(text) for text in reading.where}
    late = {
        text: condition
        for text, condition in filters.items()
        if set(condition.names) & set(known.columns)
        and set(condition.names) <= {"subject", *known.columns}
    }
    table = paradigm.read(data, replace(reading, where=[t for t in filters if t not in late]))
    wanted = {*used, *(name for condition in late.values() for name in condition.names)}
    # Joined under such a name, a column would be read by the model as part of the data.
    reserved = {role.name for role in paradigm.roles} - {r.name for r in COMMON_ROLES} | {EXCLUDED}
    if clash := wanted & reserved & set(known.columns):
        raise InputError(
            f"{known.name}: column {min(clash)!r} has a meaning of its own in {paradigm.name} "
            "data. Rename it."
        )
    spare = set(known.columns) - wanted
    spare &= spare if len(known.columns) > _FEW_COLUMNS else reserved | set(table.frame)
    known = replace(known, frame=known.frame.drop(columns=list(spare)))
    notes = [*table.notes, *known.notes, *known.check(table.frame)]
    frame = known.join(table.frame)
    for text, condition in late.items():
        kept = condition.holds(frame.__getitem__, frame.index)
        if not kept.any():
            raise InputError(f"--where {text!r} keeps nobody in {known.name}.")
        if not kept.all():
            dropped = frame["subject"][~kept].unique()
            notes.append(f"--where {text!r} dropped rows of {listed(dropped, 30)}.")
        frame = frame[kept].reset_index(drop=True)
    return Table(frame, table.columns, notes, table.inputs | known.inputs), known
