"""What the paradigms of choices, made trial after trial, share."""

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model import included
from ideomotor.tables import EXCLUDED, UNSEEN, Reason, Table, block_starts, place
from ideomotor.theory import belief


def cell(table: Table, role: str, rows: pd.Series) -> str:
    """For a message: the first of `rows` in its file, and the column that plays `role`."""
    return f"{place(table.frame, rows)}, column {table.columns.get(role, role)!r}"


def check_errors_are_not_dropped(
    study: pd.DataFrame, wrong: pd.Series, noun: str, why: str
) -> None:
    """Refuse a `--where` that selects the right choices, as is usual for mean times.

    `wrong` is 1 or 0 for each trial, or NaN without a choice. `noun` names such trials.
    """
    dropped = wrong[study[EXCLUDED] == Reason.DROPPED]
    if dropped.mean() > 0.5 and not wrong[included(study)].any():
        raise InputError(
            f"--where drops all {dropped.sum():,.0f} {noun}. {why} Leave that condition out."
        )


def learning_arrays(table: pd.DataFrame, outcomes: np.ndarray) -> tuple[dict[str, np.ndarray], int]:
    """What a learner takes from one-hot `outcomes`, (trials, K); and the longest block's length.

    `counts` sums the outcomes of the block's earlier trials, `position` counts those trials, and
    `steps` is 1 plus the number of unseen ones just before.
    """
    restart = block_starts(table)
    arrays = {
        "outcomes": outcomes,
        "counts": belief.counts_before(outcomes, restart),
        "steps": table[UNSEEN].to_numpy(float) + 1,
        "position": belief.positions(restart),
    }
    return arrays, int(arrays["position"].max()) + 1
