import numpy as np
import pytest

from ideomotor import InputError
from ideomotor.tables import frames
from tests.tables.studies import SERIES, read, samples


def grid(table):
    return frames.frames(read(table, SERIES).frame, ["x"])


def test_gaps_repeats_and_short_trials_keep_each_sample_in_its_frame():
    clean = samples(people=["a"])
    messy = clean.drop(index=[3, 4, 33, 34, 35])
    messy.loc[15, "x"] = np.nan
    messy = messy.loc[np.sort([*messy.index, 20])]
    found, whole = grid(messy), grid(clean)
    assert np.argwhere(whole.seen & ~found.seen).tolist() == [
        *([0, 3], [0, 4], [1, 3]),
        *([2, 9], [2, 10], [2, 11]),
    ]
    np.testing.assert_array_equal(found.values["x"][found.seen], whole.values["x"][found.seen])
    assert found.trials["n_missing"].tolist() == [2, 1, 0]
    assert found.notes == [
        "2 dropped frames, 1 missing sample, 1 repeated time stamp (not scored)",
        "trials last from 0.08 to 0.11 s",
    ]


def test_whole_milliseconds_and_jitter_give_the_true_rate():
    table = samples(people=["a"], length=600)
    time = table["time"] * 100 / 60 + np.random.default_rng(0).uniform(-0.002, 0.002, len(table))
    found = grid(table.assign(time=time.round(3)))
    assert found.clock.step == pytest.approx(1 / 60, rel=1e-3)
    assert found.seen.sum() == len(table)
    assert "uneven" in found.notes[0]


def test_a_trial_at_another_rate_is_left_out():
    table = samples(people=["a"], count=4)
    table.loc[table["trial"] == 2, "time"] *= 2
    assert grid(table).trials["excluded"].tolist() == ["", "another frame rate", "", ""]


@pytest.mark.parametrize(("time", "cause"), [(0.0, "runs backwards"), (1e9, "runs past")])
def test_a_broken_clock_is_refused_by_row(time, cause):
    table = samples(people=["a"])
    table.loc[11, "time"] = time
    with pytest.raises(InputError, match=rf"row \d+, column 'time': .*{cause}"):
        grid(table)
