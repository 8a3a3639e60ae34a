"""Stimulus, response and accuracy, however they are coded."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ideomotor
from ideomotor import InputError
from ideomotor.paradigms.two_choice import reading
from ideomotor.paradigms.two_choice.plausibility import check_errors_are_kept
from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.tables import EXCLUDED, RUN, UNSEEN, Reading, Reason
from tests.support import shared
from tests.tables.studies import trials

CLEAN = trials()
KEYS = {"left": "j", "right": "f"}


def read(data, **instructions):
    return reading.read(data, Reading(**instructions))


def assert_as_clean(frame, clean=CLEAN):
    assert list(frame["correct"]) == list(clean["correct"])
    agrees = frame[SIDE] == (clean["stimulus"] == "right").to_numpy()
    assert frame[SIDE].notna().all()
    assert (agrees.groupby(frame[RUN]).nunique() == 1).all()
    assert set(frame[EXCLUDED]) == {""}


@pytest.mark.parametrize("absent", ["stimulus", "response", "correct"])
def test_any_two_columns_give_the_third(absent):
    frame = read(CLEAN.drop(columns=absent)).frame
    assert list(frame[absent]) == list(CLEAN[absent])
    assert list(frame[SIDE]) == list(CLEAN["stimulus"] == "right")


def test_a_stimulus_alone_is_not_enough():
    with pytest.raises(InputError, match="no column for response or for correct"):
        read(CLEAN.drop(columns=["response", "correct"]))


def test_responses_alone_count_the_second_as_correct():
    raw = CLEAN.drop(columns=["stimulus", "correct"])
    frame = read(raw).frame
    assert set(frame[SIDE]) == {1}
    assert list(frame["correct"]) == list(CLEAN["response"] == "right")
    subjects = ideomotor.measure("two-choice", raw, workers=1).subjects
    shares = (CLEAN["response"] == "right").groupby(CLEAN["subject"]).mean()
    assert list(subjects["second_response_rate"]) == pytest.approx(list(shares))
    assert subjects["repetition_benefit_rt"].isna().all()
    with pytest.raises(InputError, match="learns from a sequence of two stimuli"):
        ideomotor.fit(raw, "dbm-ddm")


def test_a_stimulus_under_a_strange_name_is_not_pooled_over():
    raw = CLEAN.drop(columns="correct").rename(columns={"stimulus": "arrow"})
    with pytest.raises(InputError, match='"stimulus": "arrow"'):
        read(raw)
    assert_as_clean(read(raw, columns={"stimulus": "arrow"}).frame)
    assert set(read(raw, columns={"stimulus": "@none"}).frame[SIDE]) == {1}


def test_accuracy_alone_has_no_response():
    frame = read(CLEAN.drop(columns=["stimulus", "response"])).frame
    assert set(frame[SIDE]) == {1}
    assert list(frame["correct"]) == list(CLEAN["correct"])
    assert not {"stimulus", "response"} & set(frame)
    check_errors_are_kept(frame)


def test_stimuli_that_all_call_for_one_response_are_conditions():
    raw = CLEAN.assign(stim=np.resize(["LL", "WL", "WW"], len(CLEAN)), response=CLEAN["correct"])
    frame = read(raw.drop(columns=["stimulus", "correct"])).frame
    assert list(frame["correct"]) == list(CLEAN["correct"])
    assert list(frame["stim"]) == list(raw["stim"])


@pytest.mark.parametrize("absent", [[], "stimulus", "correct"])
@pytest.mark.parametrize("keys", [(1, 2), ("j", "f")])
def test_side_is_the_right_response_by_each_persons_own_keys(keys, absent):
    swapped = CLEAN["subject"] == "a"
    given, right = (
        np.where((CLEAN[name] == "left") == swapped, *keys) for name in ("response", "stimulus")
    )
    frame = read(CLEAN.assign(response=given).drop(columns=absent)).frame
    assert list(frame[SIDE]) == list(right == max(keys))
    assert list(frame["correct"]) == list(CLEAN["correct"])


LABELS = st.sampled_from([(-1, 1), (2, 1), ("word", "nonword"), (74, 70), ("/", "."), ("a", "A")])


@given(LABELS, LABELS, st.booleans())
def test_any_labels(stimuli, responses, with_correct):
    raw = CLEAN.assign(
        stimulus=CLEAN["stimulus"].map(dict(zip(KEYS, stimuli, strict=True))),
        response=CLEAN["response"].map(dict(zip(KEYS, responses, strict=True))),
    )
    assert_as_clean(read(raw if with_correct else raw.drop(columns="correct")).frame)


def test_a_guessed_pairing_is_stated():
    notes = read(CLEAN.assign(response=CLEAN["response"].map(KEYS)).drop(columns="correct")).notes
    assert any("response 'f' with stimulus 'right'" in note for note in notes)


def test_sloppy_case_and_psychopys_brackets():
    raw = CLEAN.assign(response=[f"['{each}']" for each in CLEAN["response"]])
    raw.loc[::3, "stimulus"] = raw["stimulus"].str.upper()
    assert_as_clean(read(raw.assign(rt=[f"[{each}]" for each in CLEAN["rt"]])).frame)


@pytest.mark.parametrize(
    ("response", "correct", "rt"),
    [(None, None, None), ("left", 0, 0), (-1, -1, -1), ("None", 0, 2), ("timeout", 0, 2)],
)
@pytest.mark.parametrize("numbered", [True, False])
def test_a_timeout_is_learned_from_and_not_scored(response, correct, rt, numbered):
    raw = CLEAN.astype(object) if numbered else CLEAN.astype(object).drop(columns="trial")
    raw.loc[4, ["response", "correct", "rt"]] = [response, correct, rt]
    frame = read(raw).frame
    assert list(frame[SIDE]) == list(CLEAN["stimulus"] == "right")
    assert list(np.flatnonzero(frame[EXCLUDED] == "no response")) == [4]
    assert frame.loc[4, ["response", "correct", "rt"]].isna().all()
    without = read(raw.drop(columns="stimulus")).frame
    assert list(np.flatnonzero(without[SIDE].isna())) == [4]


@pytest.mark.parametrize("absent", ["stimulus", "response"])
def test_a_study_below_chance_is_refused_with_a_remedy_that_works(absent):
    raw = CLEAN.assign(correct=1 - CLEAN["correct"]).drop(columns=absent)
    with pytest.raises(InputError, match="below chance"):
        read(raw)
    assert_as_clean(read(raw, derive={"correct": "1 - correct"}).frame)


def test_errors_left_blank_are_not_lost():
    raw = CLEAN.assign(correct=CLEAN["correct"].replace(0, np.nan))
    assert_as_clean(read(raw).frame)
    with pytest.raises(InputError, match=r"coalesce\(correct, 0\)"):
        read(raw.drop(columns="response"))
    mended = read(raw.drop(columns="response"), derive={"correct": "coalesce(correct, 0)"})
    assert_as_clean(mended.frame)


@pytest.mark.parametrize(("time", "correct"), [(999, 1), (2, 0)])
def test_a_code_or_deadline_in_place_of_a_time_is_refused(time, correct):
    raw = CLEAN.drop(columns="response")
    raw.loc[10:15, ["rt", "correct"]] = [time, correct]
    with pytest.raises(InputError, match=f"rt < {time}"):
        read(raw)
    assert (read(raw, where=[f"rt < {time}"]).frame[EXCLUDED] == Reason.DROPPED).sum() == 6


def test_accuracy_in_the_response_column():
    raw = CLEAN.assign(stimulus=(CLEAN["stimulus"] == "right") * 1, response=CLEAN["correct"])
    assert_as_clean(read(raw).frame)
    with pytest.raises(InputError, match=r'columns={"correct": "response"}'):
        read(raw.drop(columns="correct"))
    assert_as_clean(read(raw.drop(columns="correct"), columns={"correct": "response"}).frame)
    alone = read(raw.drop(columns="stimulus")).frame
    assert "response" not in alone
    assert list(alone["correct"]) == list(CLEAN["correct"])


def test_a_contradiction_is_named():
    raw = CLEAN.copy()
    raw.loc[9, "correct"] = 1 - raw.loc[9, "correct"]
    with pytest.raises(InputError, match=r"row 10.*contradicts"):
        read(raw)
    assert_as_clean(read(raw, columns={"correct": "@none"}).frame)


def test_a_third_label_is_refused_until_dropped():
    raw = CLEAN.copy()
    raw.loc[9, ["response", "correct"]] = ["space", 0]
    with pytest.raises(InputError, match=r"row 10.*response in \['left', 'right'\]"):
        read(raw)
    frame = read(raw, where=["response in ['left', 'right']"]).frame
    assert frame[EXCLUDED][9] == Reason.DROPPED
    assert frame[SIDE].notna().all()


def test_keeping_one_stimulus_still_learns_from_the_other():
    frame = read(CLEAN.drop(columns="correct"), where=["stimulus == 'left'"]).frame
    assert set(frame[SIDE][frame[EXCLUDED] == Reason.DROPPED]) == {1}


@pytest.mark.parametrize(
    ("flipped", "absent"), [("subject", []), ("subject", "correct"), ("block", [])]
)
def test_counterbalanced_keys(flipped, absent):
    keys = CLEAN["response"].map(KEYS)
    swapped = keys.mask(CLEAN[flipped] == CLEAN[flipped][0], keys.map({"f": "j", "j": "f"}))
    assert_as_clean(read(CLEAN.assign(response=swapped).drop(columns=absent)).frame)


def test_people_who_never_err_or_always_give_one_answer_or_have_one_trial():
    raw = trials(["sure", "stuck", "brief"]).drop(columns="correct").iloc[:81]
    raw.loc[:39, "response"] = raw["stimulus"]
    raw.loc[40:79, "response"] = "left"
    table = read(raw.assign(response=raw["response"].map(KEYS)))
    assert list(table.frame["correct"]) == list(raw["response"] == raw["stimulus"])
    assert "Always gave the same answer: 'stuck'." in table.notes
    assert list(read(raw.iloc[:1]).frame["correct"]) == [1]


def test_a_stimulus_with_many_values_does_not_block_reading():
    raw = CLEAN.assign(stimulus=CLEAN["stimulus"] + (CLEAN["trial"] % 3).astype(str))
    frame = read(raw).frame
    assert_as_clean(frame)
    assert list(frame["stimulus_in_file"]) == list(raw["stimulus"])
    assert_as_clean(read(raw.drop(columns="correct").assign(corrAns=CLEAN["stimulus"])).frame)
    with pytest.raises(InputError, match="not 6"):
        read(raw.drop(columns="correct"))
    raw.loc[4, ["response", "rt"]] = np.nan
    assert list(read(raw).frame[SIDE]) == list(CLEAN["stimulus"] == "right")


def test_files_may_have_different_pairs_of_columns():
    first, second = CLEAN[:40].drop(columns="correct"), CLEAN[40:].drop(columns="response")
    assert_as_clean(read([first, second]).frame)


def test_strength_is_taken_only_by_name():
    raw = CLEAN.assign(coherence=[-0.1, 0.2] * 40)
    assert "strength" not in read(raw).frame
    with pytest.raises(InputError, match=r"abs\(strength\)"):
        read(raw, columns={"strength": "coherence"})
    table = read(raw, columns={"strength": "coherence"}, derive={"strength": "abs(strength)"})
    assert set(table.frame["strength"]) == {0.1, 0.2}


def test_urai():
    path = shared("two-choice/urai2019/visual_motion_2afc_rt.csv")
    frame, raw = read(path).frame, pd.read_csv(path)
    assert list(frame[SIDE]) == list(raw["stimulus"] == 1)
    assert list(frame["correct"]) == list(raw["correct"])
    assert list(frame[UNSEEN]) == list(
        raw.groupby(["subj_idx", "session"])["trial"].diff().fillna(1) - 1
    )
    assert frame[RUN].nunique() == 26 * 5
    assert any("9 longest times are almost equal" in note for note in read(path).notes)


def test_wagenmakers():
    path = shared("two-choice/wagenmakers2004/dataset_1.csv")
    frame, raw = read(path).frame, pd.read_csv(path)
    assert list(frame["correct"]) == list(raw["S"] == raw["R"])
    assert list(frame["rt"]) == list(raw["rt"])
    assert frame[RUN].nunique() == 6


def test_times_signed_by_the_response_are_not_taken_for_timeouts():
    signed = CLEAN.assign(rt=CLEAN["rt"].where(CLEAN["response"] == "left", -CLEAN["rt"]))
    with pytest.raises(InputError, match=r"negative.*abs\(rt\)"):
        read(signed)
    assert_as_clean(read(signed, derive={"rt": "abs(rt)"}).frame)
    some = CLEAN.assign(rt=CLEAN["rt"].mask(CLEAN.index % 5 == 0, -CLEAN["rt"]))
    assert "no response" in set(read(some, where=["rt > 0"]).frame[EXCLUDED])
    early = CLEAN.assign(rt=CLEAN["rt"].mask(CLEAN.index < 8, -0.1 * CLEAN["rt"]))
    assert (read(early).frame[EXCLUDED] == "no response").sum() == 8


LONG = trials(length=100)
PRESSED = LONG["response"] == "left"


@pytest.mark.parametrize("absent", [[], "stimulus", "response", "correct"])
@pytest.mark.parametrize(
    ("response", "rt"),
    [(None, np.nan), ("None", 1.5), ("right", 0), ("right", 1.5 + LONG["trial"] % 17 / 1000)],
    ids=["blank", "none", "zero", "deadline"],
)
def test_go_no_go_data_are_refused(response, rt, absent):
    raw = LONG.assign(
        response=LONG["response"].where(PRESSED, response), rt=LONG["rt"].where(PRESSED, rt)
    )
    with pytest.raises(InputError, match=r"subject 'a'.*go/no-go"):
        read(raw.drop(columns=absent))


def test_go_no_go_blocks_are_refused_until_dropped():
    go = np.where(LONG["block"] == 1, "left", "right")
    swapped = LONG.assign(response="space", rt=LONG["rt"].where(LONG["response"] == go))
    with pytest.raises(InputError, match="go/no-go"):
        read(swapped)
    mixed = LONG.assign(rt=LONG["rt"].where(PRESSED | (LONG["block"] == 1)))
    with pytest.raises(InputError, match="go/no-go"):
        read(mixed)
    assert_as_clean(read(mixed, where=["block == 1"]).frame, LONG[LONG["block"] == 1])
    cued = LONG.assign(condition=LONG["trial"] % 2)
    with pytest.raises(InputError, match="go/no-go"):
        read(cued.assign(rt=LONG["rt"].where(PRESSED | (cued["condition"] == 1))))


def test_one_key_with_timeouts_is_not_go_no_go():
    stuck = LONG["subject"] == "a"
    raw = LONG.drop(columns="correct").assign(
        response=LONG["response"].mask(stuck, "left"), rt=LONG["rt"].mask(LONG["trial"] % 4 == 0)
    )
    assert "Always gave the same answer: 'a'." in read(raw).notes


@pytest.mark.parametrize("absent", [[], "stimulus", "response"])
@pytest.mark.parametrize("blank", [np.nan, 0])
def test_errors_without_times_are_not_taken_for_timeouts(blank, absent):
    raw = LONG.assign(rt=LONG["rt"].where(LONG["correct"] == 1, blank)).drop(columns=absent)
    with pytest.raises(InputError, match=r"none of the \d+ errors has a time"):
        read(raw)
    assert "no response" in set(read(raw, where=["rt > 0"]).frame[EXCLUDED])


def test_a_fit_refuses_trials_selected_by_their_outcome():
    with pytest.raises(InputError, match="as if errors were deleted"):
        ideomotor.fit(LONG[LONG["correct"] == 1], "ddm")
    with pytest.raises(InputError, match="keeps only the response 'left'"):
        ideomotor.fit(LONG, "ddm", where="response == 'left'")
    check_errors_are_kept(read(LONG, where=["stimulus == 'left'"]).frame)
    check_errors_are_kept(read(LONG[LONG["trial"] % 9 > 0]).frame)


def test_timeouts_a_frame_apart_are_refused_with_a_remedy_that_works():
    late = LONG.index % 20 == 5
    raw = LONG.drop(columns="response")
    raw.loc[late, "correct"], raw.loc[late, "rt"] = 0, np.linspace(2.0004, 2.016, late.sum())
    with pytest.raises(InputError, match=r'timeouts.*"rt < 2.000"'):
        read(raw)
    assert list(read(raw, where=["rt < 2.000"]).frame[EXCLUDED] == Reason.DROPPED) == list(late)


def test_signed_strengths_are_refused_with_a_remedy_that_works():
    signed = np.where(CLEAN["stimulus"] == "left", -1, 1) * np.resize([0.1, 0.2], len(CLEAN))
    raw = CLEAN.assign(stimulus=signed).drop(columns="correct")
    with pytest.raises(InputError, match="signed strengths"):
        read(raw)
    frame = read(raw, derive={"strength": "abs(stimulus)", "stimulus": "stimulus > 0"}).frame
    assert_as_clean(frame)
    assert list(frame["strength"]) == list(abs(signed))


def test_a_single_time_of_nines_is_a_code_but_a_pause_is_not():
    with pytest.raises(InputError, match=r"row 4.*999 s.*timeout"):
        read(CLEAN.assign(rt=CLEAN["rt"].mask(CLEAN.index == 3, 999)))
    assert_as_clean(read(CLEAN.assign(rt=CLEAN["rt"].mask(CLEAN.index == 3, 312.4))).frame)


def test_gaps_are_counted_where_double_steps_outnumber_single_ones():
    numbers = np.cumsum(np.resize([1, 2, 2, 1, 2, 5], len(CLEAN)))
    frame = read(CLEAN.assign(subject="a", block=1, trial=numbers)).frame
    assert list(frame[UNSEEN][1:]) == list(np.diff(numbers) - 1)
