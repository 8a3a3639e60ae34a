"""Small clean studies for the readers' tests."""

import numpy as np
import pandas as pd

from ideomotor.tables import CORRECT_ROLE, RT_ROLE, TRIAL_ROLE, Reading, Role, read_table

CHOICE = (Role("stimulus", "what was shown", "label"), RT_ROLE, CORRECT_ROLE, TRIAL_ROLE)
SERIES = (
    TRIAL_ROLE,
    Role("time", "when", "clock", series=True, aliases=("t", "timestamps*")),
    Role("x", "where", series=True, aliases=("xpos*",)),
)


def trials(people=("a", "b"), blocks=2, length=20, seed=0):
    """Two-choice trials, about 85% right."""
    rng = np.random.default_rng(seed)
    levels = [list(people), range(1, blocks + 1), range(1, length + 1)]
    frame = pd.MultiIndex.from_product(levels, names=["subject", "block", "trial"]).to_frame(False)
    side, right = rng.integers(2, size=len(frame)), rng.random(len(frame)) < 0.85
    labels = np.array(["left", "right"])
    return frame.assign(
        stimulus=labels[side],
        response=labels[np.where(right, side, 1 - side)],
        correct=right.astype(float),
        rt=np.round(0.25 + rng.gamma(3, 0.12, len(frame)), 3),
    )


def samples(people=("a", "b"), count=3, length=12):
    """Movements at 100 Hz, a row per sample."""
    levels = [list(people), range(1, count + 1), np.arange(length) / 100]
    frame = pd.MultiIndex.from_product(levels, names=["subject", "trial", "time"]).to_frame(False)
    return frame.assign(x=np.round(np.random.default_rng(0).normal(size=len(frame)), 4))


def read(data, roles=CHOICE, **instructions):
    return read_table(data, roles, Reading(**instructions))
