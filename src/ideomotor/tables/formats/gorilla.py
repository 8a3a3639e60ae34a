"""Gorilla logs a row for every event. A trial is a response, or the time limit in its place."""

import pandas as pd

from ideomotor.tables import cells
from ideomotor.tables.sequence import combined

_TRIAL = ("participantprivateid", "treenodekey", "taskname", "display", "trialnumber")
_SCREEN = ("taskname", "display", "screen", "screenname", "screennumber")


def wrote(headings: list[str]) -> bool:
    """Whether these are the columns of Task Builder 1 (zones) or 2 (types of response)."""
    names = set(map(cells.simplified, headings))
    needed = {"participantprivateid", "trialnumber", "reactiontime"}
    return needed <= names and bool(names & {"zonetype", "responsetype"})


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """The first attempts at a response, and the timeouts, which `Timed Out` marks."""
    headings = {cells.simplified(name): name for name in frame}

    def column(key: str) -> pd.Series:
        if key not in headings:
            return pd.Series("", frame.index)
        return cells.as_text(frame[headings[key]]).fillna("").str.lower()

    def any_in_same(rows: pd.Series, keys: tuple[str, ...]) -> pd.Series:
        return rows.groupby(combined(*map(column, keys))).transform("any")

    zone, kind = column("zonetype"), column("responsetype")
    late = (cells.as_flag(column("timedout")) == 1) | (kind == "timedout")
    answered = (zone.str.startswith("response_") | (kind == "response")) & ~late
    if not answered.any():
        return frame
    # Fixation and feedback screens also end by a time limit, but nobody ever answers on those.
    late |= zone == "timelimit_screen"
    late &= any_in_same(answered, _SCREEN) & ~any_in_same(answered, _TRIAL)
    late &= late.groupby(combined(*map(column, _TRIAL))).cumsum() == 1
    first = answered & ~(cells.as_number(column("attempt")) > 1)
    return frame.assign(**{headings.get("timedout", "Timed Out"): 1 * late})[first | late]
