"""What the face does about a task's events: means by event and condition, and the time course."""

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.paradigms.faces import events
from ideomotor.paradigms.faces.events import FRAME, Events
from ideomotor.paradigms.faces.evidence import scores
from ideomotor.tables import TRIAL, make_room, public
from ideomotor.tables.participants import key_text

_BINS = 40
"""About the most bins that a typical event's time course has."""


def tabulate(frames: pd.DataFrame, task: Events) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """The tables `trials`, `conditions` and `time_course`, and the columns that `people` gains.

    A frame counts toward every event that is under way, and events weigh the same in a mean.
    """
    names, condition = scores(frames), events.conditions(task)
    pairs = events.around(frames, task)
    pairs = pairs[included(frames)[pairs[FRAME]]]
    pairs = pairs.join(frames[["face_found", *names]].reset_index(drop=True), on=FRAME)
    during = pairs[pairs["trial_time"] >= 0].groupby(TRIAL)
    before = pairs[pairs["trial_time"] < 0].groupby(TRIAL)[names].mean()
    means = during[names].mean().reindex(task.trials.index)
    measured = pd.DataFrame(
        {
            "n_frames": during.size().reindex(means.index, fill_value=0),
            "face_found": during["face_found"].mean(),
        }
    ).join([means, before.add_suffix("_before")])
    # People go by the faces' own spelling of their ids, with or without `sub-`.
    ours = frames["subject"].drop_duplicates()
    ours = ours.set_axis(key_text(ours, "subject"))
    theirs = task.trials["subject"]
    subject = key_text(theirs, "subject").map(ours[~ours.index.duplicated()]).fillna(theirs)
    subject = subject.rename("subject")
    trials = make_room(public(task.trials), measured).assign(subject=subject).join(measured)

    cells = means[measured["n_frames"] > 0].groupby([subject, condition], observed=True)
    by_condition = cells.size().to_frame("n_trials").join(cells.mean()).reset_index()
    width = max(0.1, round(task.trials["duration"].median() / _BINS, 1))
    middle = ((np.floor(pairs["trial_time"] / width + 1e-6) + 0.5) * width).round(6)
    keys = [subject[pairs[TRIAL]], condition[pairs[TRIAL]], middle]
    bins = pairs[names].groupby([key.set_axis(pairs.index) for key in keys], observed=True)
    tables = {
        "trials": trials,
        "conditions": by_condition,
        "time_course": bins.mean().reset_index(),
    }
    in_trials = means.groupby(subject).mean().add_suffix("_in_trials")
    return tables, in_trials.join((means - before).groupby(subject).mean().add_suffix("_change"))
