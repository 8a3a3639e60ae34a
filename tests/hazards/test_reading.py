"""False findings that come from how rows are read."""

import numpy as np
import pytest

import ideomotor
from ideomotor.paradigms import find_model
from ideomotor.tables import EXCLUDED, Reason
from tests.tables.studies import trials

STUDY = trials(people=["a"], blocks=1, length=90)


def counts_at(trial, data, where):
    """How many repetitions and alternations a learner has seen before this trial."""
    frame = ideomotor.check("two-choice", data, where=where).table.frame
    counts = find_model("fbm-ddm").prepare(frame).arrays["counts"]
    return list(counts[np.flatnonzero(frame["trial"] == trial)[0]])


@pytest.mark.parametrize("where", ["trial > 45", "half == 2"])
def test_trials_dropped_from_a_blocks_start_still_teach(where):
    data = STUDY.assign(half=1 + (STUDY["trial"] > 45))
    repeats = (STUDY["stimulus"] == STUDY["stimulus"].shift())[1:45]
    assert counts_at(46, data, where) == [44 - repeats.sum(), repeats.sum()]
    frame = ideomotor.check("two-choice", data, where=where).data
    assert list(frame[EXCLUDED]) == [Reason.DROPPED] * 45 + [""] * 45


@pytest.mark.parametrize(
    ("column", "before", "after"),
    [("block", 1, 2), ("phase", 0, 1), ("task", "practice", "main"), ("practice", True, False)],
)
def test_another_block_or_practice_does_not_teach(column, before, after):
    data = STUDY.assign(**{column: np.where(STUDY["trial"] > 45, after, before)})
    assert counts_at(46, data, "trial > 45") == [0, 0]


def test_search_learns_from_dropped_trials_too():
    data = STUDY.rename(columns={"stimulus": "target", "response": "choice"})
    assert len(ideomotor.check("search", data, where="trial > 45").data) == 90
