"""The trials that are simulated, with a row per frame."""

import numpy as np
import pandas as pd

from ideomotor.tables import frames
from ideomotor_lab.designs import driving as task


def move_and_go(rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
    """Two frames a trial, which give the frame time: the push decides when a trial ends."""
    return frames.sampled(task.move_and_go_trials(rng, trials), 2, task.FRAME)


def speed_and_stop(trials: int | None, schedule: task.Schedule) -> pd.DataFrame:
    """Each trial for its whole duration."""
    columns = task.speed_and_stop_trials(trials, schedule)
    lengths = np.rint(columns.pop("duration") / task.FRAME).astype(int) + 1
    return frames.sampled(columns, lengths, task.FRAME)
