"""A refusal's own remedy, followed to the letter, gives the clean study."""

import numpy as np
import pytest

import ideomotor
from ideomotor import InputError
from ideomotor.tables import EXCLUDED, Reason
from tests.tables.remedies import followed
from tests.tables.studies import trials

CLEAN = trials(length=40)
ODD = CLEAN.index % 4 == 1
BARE = CLEAN.drop(columns="correct")
ARROW = CLEAN["stimulus"].map({"left": -1, "right": 1})
MENDED = {
    "signed times": CLEAN.assign(rt=CLEAN["rt"] * (2 * CLEAN["correct"] - 1)),
    "errors marked": CLEAN.drop(columns="response").assign(correct=1 - CLEAN["correct"]),
    "errors blank": CLEAN.drop(columns="response").replace({"correct": {0: np.nan}}),
    "labels swapped": BARE.assign(
        response=CLEAN["response"].map({"left": "right", "right": "left"})
    ),
    "accuracy as 0 and 1": BARE.assign(response=CLEAN["correct"]),
    "accuracy as 1 and 2": BARE.assign(response=2 - CLEAN["correct"]),
    "strengths": BARE.assign(stimulus=ARROW * np.resize([0.1, 0.2], len(CLEAN))),
    "strange stimulus": BARE.rename(columns={"stimulus": "arrow shown"}),
    "ids in two cases": CLEAN.assign(
        subject=CLEAN["subject"].mask(ODD, CLEAN["subject"].str.upper())
    ),
}


@pytest.mark.parametrize("fault", MENDED)
def test_two_choice(fault):
    frame = followed("two-choice", MENDED[fault]).data
    assert list(frame["correct"]) == list(CLEAN["correct"])
    assert list(frame["rt"]) == list(CLEAN["rt"])


@pytest.mark.parametrize(
    "marks",
    [
        {"signal": np.where(ODD, "stop", "go"), "ssd": np.where(ODD, 0.2, np.nan)},
        {"Trial Kind": np.where(ODD, "stop_left", "go")},
        {"signal": 1 * ODD, "SSD": 250},
        {"stop_signal_delay": np.where(ODD, 250, -1)},
        {"ssd": np.where(ODD, 0.2, np.nan)},
    ],
)
def test_stop_trials_are_refused_until_dropped(marks):
    stopped = ODD & (CLEAN["rt"] > 0.55)
    raw = BARE.assign(**marks, rt=BARE["rt"].mask(stopped), response=BARE["response"].mask(stopped))
    with pytest.raises(InputError, match="stop-signal data"):
        ideomotor.fit(raw, "ddm")
    assert list(followed("two-choice", raw).data[EXCLUDED] == Reason.DROPPED) == list(ODD)


def test_only_a_filter_on_the_users_own_column_can_drop_unmarked_stop_trials():
    raw = CLEAN.assign(ssd=250, kind=np.where(ODD, "a", "b"))
    with pytest.raises(InputError, match="stop-signal data"):
        ideomotor.check("two-choice", raw, where="rt > 0.2")
    frame = ideomotor.check("two-choice", raw, where=["rt > 0.2", "kind == 'b'"]).data
    assert (frame[EXCLUDED] == "").sum() == (~ODD).sum()


def test_the_words_stop_and_go_are_no_stop_signal():
    raw = CLEAN.assign(word=np.resize(["stop", "go"], len(CLEAN)))
    assert (ideomotor.check("two-choice", raw).data[EXCLUDED] == "").all()


def test_a_few_errors_may_not_be_dropped():
    few = CLEAN.drop(columns="response").assign(correct=1 * ~CLEAN.index.isin([0, 50]))
    with pytest.raises(InputError, match="drops all 2 errors"):
        ideomotor.fit(few, "ddm", where="correct == 1")


@pytest.mark.parametrize("options", [(1, 2), (0, 1), ("A", "B")])
@pytest.mark.parametrize("payoffs", [(-1, 1), (0, 1), (-25, 25)])
def test_a_bandits_payoffs_are_not_taken_for_places(options, payoffs):
    target, choice = (
        np.where(CLEAN[name] == "left", *options) for name in ("stimulus", "response")
    )
    raw = CLEAN[["subject", "block", "trial"]].assign(
        choice=choice, outcome=np.where(choice != target, *payoffs)
    )
    assert list(followed("search", raw, remedy=-1).data["target"]) == list(map(str, target))


@pytest.mark.parametrize("shift", [-1, 1])
def test_choices_numbered_from_another_start(shift):
    target, choice = (1 + (CLEAN[name] == "left") for name in ("stimulus", "response"))
    raw = CLEAN[["subject", "block", "trial"]].assign(target=target, choice=choice + shift)
    assert list(followed("search", raw).data["choice"]) == list(map(str, choice))
