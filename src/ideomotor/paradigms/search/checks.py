"""What a model of predictions must reproduce."""

import numpy as np
import pandas as pd

from ideomotor.model import Statistic
from ideomotor.paradigms.search.measures import EDGE
from ideomotor.paradigms.search.reading import codes, tally
from ideomotor.tables import block_starts, previous
from ideomotor.theory.belief import positions

_MATTERS = 0.05


def statistics(table: pd.DataFrame) -> list[Statistic]:
    """Shares of choices: of each location, of the block's commonest, and of what came last."""
    names = [str(name) for name in table["target"].cat.categories]
    target, choice = codes(table, "target"), codes(table, "choice")
    restart = block_starts(table)
    block, position = np.cumsum(restart) - 1, positions(restart)
    commonest = tally(block, target, len(names)).argmax(axis=1)[block]
    last = previous(target, table, -1)

    def chose(place: np.ndarray | int, among: np.ndarray | bool = True) -> np.ndarray:
        return np.where((choice >= 0) & (place >= 0) & among, choice == place, np.nan)

    places = np.column_stack([chose(place) for place in range(len(names))])
    early, late = position < EDGE, np.bincount(block)[block] - position <= EDGE
    return [
        Statistic("share choosing", places, _MATTERS, at=[f"location {name}" for name in names]),
        Statistic("share choosing the commonest location", chose(commonest), _MATTERS),
        Statistic(
            "share choosing the last target",
            np.column_stack([chose(last, last == commonest), chose(last, last != commonest)]),
            _MATTERS,
            at=("if commonest", "if rarer"),
        ),
        Statistic(
            "rise over a block in choosing the commonest location",
            chose(commonest, late),
            _MATTERS,
            minus=chose(commonest, early),
        ),
    ]
