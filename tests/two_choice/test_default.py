"""The default diffusion's window, response bias and simulator."""

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.people import divide
from ideomotor.inference.request import Request
from ideomotor.tables import Reading
from ideomotor.timed.responses import Lapses
from ideomotor.timed.window import kept_window
from tests.hazards.walkers import people
from tests.two_choice import reference

VALUES = {"drift": -0.3, "boundary": 1.3, "nondecision": 0.3, "start_bias": 0.6}
VALUES |= {"lapse": 0.05, "guess": 0.04, "nondecision_range": 0.15}
VALUES |= {"stability": 0.8, "prior_mean": 0.4, "drift_gain": 0.5, "drift_sd": 0.0}


def read(study, where=()):
    return ideomotor.find_paradigm("two-choice").read(study, Reading(where=where)).frame


def likelihood(model, study, vary=None, where=()):
    frame = read(study, where)
    (space,) = Request(model, vary=vary).spaces(frame, divide(frame))
    return Likelihood(space, space.model.prepare(frame))


def total(likelihood):
    natural = [VALUES[coordinate.parameter] for coordinate in likelihood.space.coordinates]
    return likelihood.terms_at(np.array([natural])).sum()


def slow(name, table):
    model = ideomotor.find_model(name)
    values = {parameter.name: VALUES[parameter.name] for parameter in model.parameters}
    return reference.log_likelihood(model, values, table)


@pytest.fixture(scope="module")
def study():
    return people(1, 30, guesses=0.1, lapses=0.1).assign(block=1, half=np.arange(30) // 15)


@pytest.mark.parametrize("model", ["ddm:cutoff=no", "fbm-ddm:bias=both"])
def test_each_condition_has_its_own_window(study, model):
    table = study.rename(columns={"half": "condition"})
    table.loc[3, "rt"] = 40  # Far beyond the lapses' knee.
    expected = slow(model, read(table))
    assert total(likelihood(model, table)) == pytest.approx(expected, abs=1e-5)


def test_a_column_that_a_parameter_depends_on_is_a_condition(study):
    expected = total(likelihood("ddm", study.rename(columns={"half": "condition"})))
    assert total(likelihood("ddm", study, "drift=half")) == pytest.approx(expected)
    assert total(likelihood("ddm:conditions=half", study)) == pytest.approx(expected)
    assert total(likelihood("ddm", study)) != pytest.approx(expected)
    with pytest.raises(ideomotor.InputError, match="Did you mean 'half'"):
        likelihood("ddm:conditions=halg", study)


def test_small_conditions_share_a_window(study):
    frame = read(study.assign(item=np.arange(30) % 10))
    assert kept_window(frame, ["item"]).edge.sum() == 2
    assert kept_window(frame, ["item", "half"]).edge.sum() == 4


def test_times_that_where_cut_from_below_are_counted(study):
    frame = read(study, ["rt > 0.45"])
    expected = slow("ddm", frame)
    assert total(likelihood("ddm", study, where=["rt > 0.45"])) == pytest.approx(expected, abs=1e-5)
    assert kept_window(frame, []).dropped[0] == (study["rt"] <= 0.45).sum() > 2
    assert not kept_window(read(study, ["rt > 0.45 and trial % 3 > 0"]), []).dropped.any()


def test_the_bias_is_toward_the_second_response_whatever_the_stimuli_are_called(study):
    renamed = study.assign(stimulus=study["stimulus"].map({"left": "word", "right": "nonword"}))
    renamed["correct"] = study["stimulus"] == study["response"]
    assert total(likelihood("ddm", renamed)) == pytest.approx(total(likelihood("ddm", study)))


def test_accuracy_alone_has_no_response_bias(study):
    marks = study[["subject", "rt"]].assign(correct=study["stimulus"] == study["response"])
    assert likelihood("ddm", marks).space.held == {"start_bias": 0.5}
    answers = study[["subject", "rt", "response"]]
    second = study.assign(stimulus="right", correct=study["response"] == "right", excluded="")
    expected = slow("ddm", second)
    assert total(likelihood("ddm", answers)) == pytest.approx(expected, abs=1e-5)


def test_simulations_keep_to_each_window_and_match_independent_walks():
    walks = people(1, 24_000, start=0.6).assign(condition=np.arange(24_000) % 2)
    walks = read(walks[walks["rt"].between(0.4, 0.65 + 2 * walks["condition"])])
    truth = {"drift": 2, "boundary": 1.4, "nondecision": 0.3, "start_bias": 0.6, "lapse": 0}
    again = ideomotor.find_model("ddm").simulate(truth, walks, np.random.default_rng(0))
    times = [table.groupby("condition")["rt"] for table in (walks, again)]
    pd.testing.assert_frame_equal(*(rt.agg(["min", "max"]) for rt in times))
    means = [table.groupby(["condition", "stimulus"])["rt"].mean() for table in (walks, again)]
    np.testing.assert_allclose(*means, rtol=0.03)


def test_lapses_are_drawn_as_they_are_scored():
    lapses, times = Lapses(2.0, 30.0), np.array([1.0, 2.0, 2.3, 30.0])
    drawn = lapses.draw(np.random.default_rng(0), 20_000)
    np.testing.assert_allclose((drawn < times[:, None]).mean(1), lapses.chance_by(times), atol=0.01)
