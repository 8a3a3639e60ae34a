"""The columns of a tracking study, and what is refused in them."""

from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.sections import number
from ideomotor.tables import FILE, TRIAL, TRIAL_ROLE, Reading, Role, Table, frames

SERIES = ("target", "cursor")
ROLES = (
    TRIAL_ROLE,
    frames.TIME_ROLE,
    Role("target", "the target's position", series=True, aliases=("target_x", "target_pos*")),
    Role(
        "cursor",
        "the cursor's position, in the target's unit",
        series=True,
        aliases=("cursor_x", "cursor_pos*"),
        fallbacks=("response", "mouse", "mouse_x"),
    ),
)


def check(table: Table, instructions: Reading) -> None:
    """Refuse a target and cursor that do not move, or do not share their axis."""
    frame = table.frame
    series = frame.loc[included(frame), list(SERIES)]
    within = series - series.groupby(frame[TRIAL]).transform("mean")
    file = frame[FILE].iloc[0]
    for name in SERIES:
        if not within[name].std() > 1e-9 * series[name].abs().max():
            raise InputError(
                f"{file}, column {table.columns[name]!r}: the {name} never moves. Name it with "
                f"--column {name}=NAME."
            )
    target, cursor = (series[name] for name in SERIES)
    where = f"{file}, column {table.columns['cursor']!r}"
    if abs((cursor - target).median()) > 3 * target.std() or cursor.std() > 5 * target.std():
        raise InputError(
            f"{where}: the target is at {number(target.mean())} ± {number(target.std())} and "
            f"the cursor at {number(cursor.mean())} ± {number(cursor.std())}. Give them the "
            'same origin and unit, as with --derive "cursor=cursor-960".'
        )
    if within["target"].corr(within["cursor"]) < -0.5:
        raise InputError(
            f"{where}: the cursor moves against the target. If its axis points the other way, "
            'flip it, as with --derive "cursor=1080-cursor".'
        )
