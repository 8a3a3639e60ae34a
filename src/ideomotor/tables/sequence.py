"""The order of trials, where blocks begin, and how many trials are missing.

A trial is known by subject, session, block and number. Where that is unique, rows may come in
any order. Where numbers repeat, only file order can tell the rounds apart, so it must look sound.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.tables.schema import RUN, UNSEEN

_DENSE = 0.75
_ENOUGH = 10


def changes(*keys: np.ndarray | pd.Series) -> np.ndarray:
    """Whether each row differs from the one before in any key; the first always does."""
    changed = np.zeros(len(keys[0]), dtype=bool)
    changed[:1] = True
    for key in map(np.asarray, keys):
        changed[1:] |= key[1:] != key[:-1]
    return changed


def combined(*keys: np.ndarray | pd.Series) -> np.ndarray:
    """A code from 0 for each combination of keys, in order of first appearance."""
    codes = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        within, values = pd.factorize(key)
        codes = pd.factorize(codes * (len(values) + 1) + within + 1)[0]
    return codes


def block_starts(frame: pd.DataFrame) -> np.ndarray:
    """Whether each row begins a block, in a checked table, a design or stacked simulations."""
    keys = [name for name in ("subject", "_replicate", RUN) if name in frame]
    return changes(*(pd.factorize(frame[name])[0] for name in keys))


def previous(values: np.ndarray, frame: pd.DataFrame, none: float = np.nan) -> np.ndarray:
    """The value on the trial before each one; `none` at a block's start and after a gap."""
    return np.where(block_starts(frame) | (frame[UNSEEN].to_numpy() > 0), none, np.roll(values, 1))


def arrange(
    trials: pd.DataFrame, others: pd.DataFrame, place: Callable[[int], str]
) -> pd.DataFrame:
    """`trials` in order, with the columns RUN and UNSEEN.

    `trials` has a row per trial in file order, with whole numbers that sort as they should in
    `subject`, `session`, `block` and `sheet`, and with `number` if trials are numbered. `others`
    has the `subject`, `session` and `number` of rows that are not trials but used up a number.
    `place` names the file and row of an index label.
    """
    if "number" not in trials:
        trials = trials.sort_values(["subject", "session", "sheet"], kind="stable")
        starts = changes(*(trials[key] for key in ("subject", "session", "sheet", "block")))
        return trials.assign(**{RUN: np.cumsum(starts) - 1, UNSEEN: 0})

    trials = _sorted(trials, place)
    starts = changes(*(trials[key] for key in ("subject", "session", "block", "round")))
    return trials.assign(**{RUN: np.cumsum(starts) - 1, UNSEEN: _unseen(trials, starts, others)})


def _take(frame: pd.DataFrame, *keys: np.ndarray | pd.Series) -> pd.DataFrame:
    order = np.lexsort([np.asarray(key) for key in reversed(keys)])
    return frame.iloc[order]


def _sorted(trials: pd.DataFrame, place: Callable[[int], str]) -> pd.DataFrame:
    """Trials in order, with a `round` that changes where numbers begin again."""
    trials = trials.assign(position=np.arange(len(trials)))
    visit = trials.groupby(["subject", "session"]).ngroup()
    trials = _take(trials.assign(visit=visit), visit)
    number = trials["number"].to_numpy()
    # Numbers that run on through a session order it alone, whatever its blocks are called.
    if (changes(trials["visit"]) | (np.diff(number, prepend=np.nan) > 0)).all():
        return trials.assign(round=trials["sheet"])
    runs_on = ~trials.duplicated(["visit", "number"]).groupby(trials["visit"]).transform("any")
    trials = trials.assign(part=trials["block"].mask(runs_on, 0))
    trials = _take(trials, trials["visit"], trials["part"])
    group = np.cumsum(changes(trials["visit"], trials["part"])) - 1
    number = trials["number"].to_numpy()
    times = trials.groupby([group, number])["number"].transform("size")
    most = times.groupby(group).max().to_numpy()
    again = (np.diff(number, prepend=np.nan) <= 0) | changes(trials["sheet"])
    begins = changes(group) | (again & (most[group] > 1))
    rounds = np.cumsum(begins) - 1
    _check_rounds(trials, group, begins, most, place)
    trials = trials.assign(round=np.where(most[group] > 1, -1 - rounds, trials["sheet"]))
    # Where a block's name recurs, as in A B A B, file order is the only order there is.
    recurs = pd.Series(most[group] > 1).groupby(trials["visit"].to_numpy()).transform("any")
    first = trials["position"].groupby(rounds).transform("min")
    return _take(trials, trials["visit"], np.where(recurs, first, rounds), number)


def _check_rounds(
    trials: pd.DataFrame,
    group: np.ndarray,
    begins: np.ndarray,
    most: np.ndarray,
    place: Callable[[int], str],
) -> None:
    """Refuse repeated numbers in rows that are not in trial order.

    In order, there are as many rounds as the commonest number has trials; or a few more, each
    with few gaps. Shuffling makes many short rounds, and sorting by condition makes gappy ones.
    """
    steps = np.diff(trials["number"].to_numpy(), prepend=np.nan)
    rounds, size = np.bincount(group, begins), np.bincount(group)
    rising = ~begins & (steps > 0)
    usual = _usual(steps[rising]) if rising.any() else 1.0
    span = np.bincount(group, np.where(rising, steps / usual, 1))
    long_and_dense = (size >= 3 * rounds) & (size >= _DENSE * span)
    orderly = (most == 1) | ((rounds == most) & (size > rounds)) | long_and_dense
    if not orderly.all():
        bad = trials[group == np.argmin(orderly)]
        second = bad.index[bad["number"].duplicated()][0]
        raise InputError(
            f"{place(second)}: trial {bad['number'][second]:g} comes more than once for this "
            "person, and the rows are not one trial after another, so their order is unknown. "
            "Name the column that tells such rows apart with --column block=NAME, keep one row "
            "per trial with --where, or take the file's order with --column trial=@none."
        )


def _usual(steps: np.ndarray) -> float:
    """The smallest common step. Where most trials are missing, a double one can be commonest."""
    values, counts = np.unique(steps, return_counts=True)
    return float(values[np.argmax(counts >= counts.max() / 2)])


def _unseen(trials: pd.DataFrame, starts: np.ndarray, others: pd.DataFrame) -> np.ndarray:
    """Trials missing before each one, going by its person's usual step."""
    unseen = np.zeros(len(trials), dtype=np.int64)
    number, subject = trials["number"].to_numpy(), trials["subject"].to_numpy()
    steps = np.round(np.diff(number, prepend=np.nan), 9)
    if starts.all() or np.ptp(steps[~starts]) == 0:
        return unseen
    usual = np.full(subject.max() + 1, _usual(steps[~starts]))
    for person, rises in pd.Series(steps[~starts]).groupby(subject[~starts]):
        if len(rises) >= _ENOUGH:
            usual[person] = _usual(rises.to_numpy())
    unseen[~starts] = np.clip(np.floor(steps / usual[subject] + 1e-6)[~starts] - 1, 0, 2**31)
    gaps, session = np.flatnonzero(unseen), trials["session"].to_numpy()
    if len(gaps) and len(others):
        used = {
            key: np.unique(spent) for key, spent in others.groupby(["subject", "session"])["number"]
        }
        for gap in gaps:
            numbers = used.get((subject[gap], session[gap]), np.empty(0))
            between = np.searchsorted(numbers, number[gap]) - np.searchsorted(
                numbers, number[gap - 1], side="right"
            )
            if between:
                unseen[gap] = min(unseen[gap], max(steps[gap] - 1 - between, 0))
    return unseen


def within_kept(kept: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Whether each row lies from the first to the last kept row of its span, ends included."""
    flags = pd.Series(kept)
    begun, unfinished = flags.groupby(span).cummax(), flags[::-1].groupby(span[::-1]).cummax()
    return (begun & unfinished[::-1]).to_numpy()
