"""Files to checked tables: formats, column roles, units and trial order."""

# ruff: noqa: F401

from ideomotor.tables.expressions import Expression, cut, evaluate
from ideomotor.tables.reader import read_plain, read_table
from ideomotor.tables.schema import (
    COMMON_ROLES,
    CORRECT_ROLE,
    EXCLUDED,
    FILE,
    ROW,
    RT_ROLE,
    RUN,
    TRIAL,
    TRIAL_ROLE,
    UNSEEN,
    Data,
    Reading,
    Reason,
    Role,
    Source,
    Table,
    make_room,
    place,
    public,
    set_aside,
)
from ideomotor.tables.sequence import block_starts, previous
