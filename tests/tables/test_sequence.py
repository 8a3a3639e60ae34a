"""Order, blocks, gaps, and which rows are trials."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ideomotor import InputError
from ideomotor.tables import EXCLUDED, RUN, UNSEEN, Reason
from tests.tables.studies import read, trials


def numbered(numbers, **columns):
    rt = 0.3 + np.arange(len(numbers)) / 1000
    return pd.DataFrame({"trial": numbers, "stimulus": "left", "rt": rt} | columns)


@given(st.integers(0, 10**6), st.sets(st.integers(0, 39), max_size=8), st.booleans())
def test_any_row_order_gives_the_trials_and_gaps_of_a_plain_count(seed, lost, runs_on):
    clean = trials(people=["a"])
    clean = (clean.assign(trial=np.arange(40)) if runs_on else clean).drop(index=list(lost))
    frame = read(clean.sample(frac=1, random_state=seed)).frame
    assert list(frame["rt"]) == list(clean["rt"])
    assert list(frame[RUN]) == list(clean["block"] - 1)
    assert list(frame[UNSEEN]) == list(clean.groupby("block")["trial"].diff().fillna(1) - 1)


@given(st.lists(st.integers(2, 15), min_size=1, max_size=6))
def test_a_number_that_comes_round_again_begins_a_block(lengths):
    frame = read(numbered(np.concatenate([np.arange(each) for each in lengths]))).frame
    assert list(frame[RUN]) == list(np.repeat(np.arange(len(lengths)), lengths))
    assert frame["rt"].is_monotonic_increasing
    assert not frame[UNSEEN].any()


@pytest.mark.parametrize("by", ["rt", "stimulus", "trial"])
def test_restarting_numbers_in_a_sorted_file_are_refused(by):
    frame = trials(people=["a"], blocks=3).drop(columns="block").sort_values(by, kind="stable")
    with pytest.raises(InputError, match="order is unknown"):
        read(frame)


def test_block_names_that_recur_keep_their_order():
    frame = read(numbered([1, 2, 3] * 4, block=np.repeat(list("BABA"), 3))).frame
    assert list(frame[RUN]) == list(np.repeat(range(4), 3))
    assert frame["rt"].is_monotonic_increasing


def test_sessions_begin_blocks_and_sort_as_numbers():
    frame = read(numbered([1, 2, 3, 4], session=[10, 10, 2, 2])).frame
    assert list(frame["session"]) == [2, 2, 10, 10]
    assert list(frame[RUN]) == [0, 0, 1, 1]


def test_gaps_count_against_the_usual_step():
    assert list(read(numbered([3, 6, 9, 18, 21, 25])).frame[UNSEEN]) == [0, 0, 0, 2, 0, 0]


def test_rows_that_are_not_trials_make_no_gaps():
    events = ["fixation", "trial"] * 6 + ["feedback", "pause", "fixation", "trial"]
    events += ["fixation", "trial"] * 3
    real = np.array(events) == "trial"
    raw = pd.DataFrame({"trial_index": range(len(events)), "task": events})
    raw = raw.assign(stimulus=np.where(real, "left", "+"), rt=np.where(real, 500, np.nan))
    for where in ([], ["task == 'trial'"]):
        frame = read(raw, where=where).frame
        assert len(frame) == 10
        assert not frame[UNSEEN].any()
    assert read(raw.drop(index=[4, 5])).frame[UNSEEN].sum() == 1


def test_events_that_carry_their_trials_stimulus_are_not_timeouts():
    raw = trials(["a"], blocks=1).drop(columns="trial").assign(part="choice")
    raw.loc[3, ["correct", "rt"]] = np.nan
    cues = raw.assign(part="cue", correct=np.nan, rt=np.nan)
    frame = read(pd.concat([cues, raw]).sort_index(kind="stable")).frame
    np.testing.assert_array_equal(frame["rt"], raw["rt"])


def test_a_timeout_logged_as_its_own_kind_of_event_is_a_trial():
    raw = numbered(range(4), trial_type=["hit", "miss", "hit", "hit"])
    assert len(read(raw.assign(rt=[0.5, np.nan, 0.6, 0.7])).frame) == 4


def test_a_block_written_only_on_its_first_row_is_refused():
    raw = trials()
    with pytest.raises(InputError, match="once only"):
        read(raw.assign(block=raw["block"].where(raw["trial"] == 1)))


def test_practice_is_pointed_out():
    notes = read(numbered(range(4), phase=["Practice", "test", "test", "test"])).notes
    assert any("""--where "phase != 'Practice'\"""" in note for note in notes)


def test_dropped_trials_stay_between_kept_ones_and_vanish_outside():
    raw = numbered(range(8), phase=["practice"] * 2 + ["test"] * 6, ok=[1, 1, 1, 0, 1, 0, 1, 0])
    frame = read(raw, where=["phase == 'test'", "ok"]).frame
    assert list(frame["trial"]) == [2, 3, 4, 5, 6]
    assert list(frame[EXCLUDED]) == ["", Reason.DROPPED, "", Reason.DROPPED, ""]


def test_a_dropped_first_trial_of_a_later_block_stays_but_a_dropped_block_goes():
    raw = trials(people=["a"], blocks=3, length=4)
    frame = read(raw, where=["block != 2 and not (block == 3 and trial == 1)"]).frame
    assert list(frame["block"]) == [1] * 4 + [3] * 4
    assert list(frame[RUN]) == [0] * 4 + [1] * 4
    assert frame[EXCLUDED][4] == Reason.DROPPED


def test_where_can_pick_one_of_a_trials_several_rows():
    raw = numbered(np.repeat(range(6), 2), stage=[1, 2] * 6)
    with pytest.raises(InputError, match="`where`"):
        read(raw)
    frame = read(raw, where=["stage == 1"]).frame
    assert list(frame["trial"]) == list(range(6))
    assert not frame[RUN].any()


@pytest.mark.parametrize("rows", [[*range(20), 4], [*range(5), *range(4, 20)], [*range(20)] * 2])
def test_rows_logged_twice_count_once(rows):
    clean = trials(people=["a"], blocks=1)
    table = read(clean.iloc[rows])
    assert list(table.frame["rt"]) == list(clean["rt"])
    assert any("repeated an earlier one" in note for note in table.notes)


def test_trials_alike_by_chance_in_two_blocks_both_count():
    raw = numbered([1, 2, 3] * 2)
    raw.loc[4, "rt"] = raw.loc[1, "rt"]
    assert len(read(raw).frame) == 6


def test_a_trial_without_its_number_is_refused():
    with pytest.raises(InputError, match=r"row 2.*no number"):
        read(numbered([1, np.nan, 3]))


def test_a_file_without_the_others_trial_column_is_named(tmp_path):
    numbered([1, 2, 3]).to_csv(tmp_path / "a.csv", index=False)
    numbered([1, 2, 3]).drop(columns="trial").to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"b\.csv has no column of trial numbers, though .*a\.csv"):
        read(tmp_path)


@pytest.mark.parametrize("absent", [[], "trial"])
def test_a_block_that_changes_from_trial_to_trial_is_refused(absent):
    raw = trials(blocks=1, length=60).drop(columns=absent)
    raw["block"] = np.random.default_rng(0).choice(["congruent", "incongruent"], len(raw))
    with pytest.raises(InputError, match='"block": "@none"'):
        read(raw)
    assert read(raw, columns={"block": "@none"}).frame[RUN].nunique() == 2


def test_blocks_that_alternate_in_a_file_sorted_by_trial_are_put_in_order():
    raw = trials(length=30)
    frame = read(raw.sort_values(["subject", "trial", "block"])).frame
    assert list(frame["rt"]) == list(raw["rt"])
