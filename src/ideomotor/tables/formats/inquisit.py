"""Inquisit logs no response as the key 0, with the deadline as its latency."""

import pandas as pd

from ideomotor.tables import cells


def wrote(headings: list[str]) -> bool:
    """Whether these are the columns of a raw data file."""
    return {"trialcode", "response", "latency"} <= set(map(str.lower, headings))


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """With timeouts marked, and without a response on screens that take none, such as fixations."""
    headings = {name.lower(): name for name in frame}
    keys = cells.as_text(frame[headings["response"]])
    if set(keys.dropna()) == {"0", "1"}:  # Recoded since: as a scan code, 1 is Escape.
        return frame
    silent = keys == "0"
    passive = silent.groupby(frame[headings["trialcode"]], dropna=False).transform("all")
    names = [headings[name] for name in ("response", "correct", "latency") if name in headings]
    emptied = {name: frame[name].mask(passive) for name in names}
    return frame.assign(**emptied, timed_out=1 * (silent & ~passive))
