"""Deadlines and trimming remove the slowest responses, and the fit allows for that."""

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor.paradigms.two_choice import cutoff
from ideomotor.tables import Reading
from tests.two_choice import reference

TRUTH = {"drift": 2.0, "boundary": 1.3, "nondecision": 0.25}


def read(study, where=()):
    return ideomotor.find_paradigm("two-choice").read(study, Reading(where=where)).frame


def with_deadline(study, share):
    return study.assign(rt=study["rt"].where(study["rt"] < study["rt"].quantile(1 - share)))


@pytest.fixture(scope="module")
def study():
    return ideomotor.simulate("ddm:plain=yes", 6, 1000, held=TRUTH)


@pytest.mark.parametrize(
    ("model", "trials"),
    [
        ("dbm-ddm:plain=yes,bias=both,cutoff=yes", 24),
        ("ddm:plain=yes,variability=both,cutoff=yes", 6),
    ],
)
def test_the_truncated_likelihood_matches_integrating_the_density(model, trials):
    model = ideomotor.find_model(model)
    values = {each.name: each.default for each in model.parameters}
    study = ideomotor.simulate(model, 1, trials, held=values)
    found = ideomotor.fit(study, model, held=values).fits["log_likelihood"][0]
    assert found == pytest.approx(reference.log_likelihood(model, values, read(study)), abs=1e-5)


def test_a_deadline_does_not_bias_the_drift(study):
    result = ideomotor.fit(with_deadline(study, 0.1), ["ddm:plain=yes", "ddm:plain=yes,cutoff=no"])
    drifts = result.estimates.query("parameter == 'drift'").groupby("model")["estimate"].mean()
    assert drifts["ddm:plain=yes"] == pytest.approx(2.0, abs=0.1)
    assert drifts["ddm:plain=yes,cutoff=no"] > 2.25
    assert result.fits.query("model == 'ddm:plain=yes'")["note"].str.contains("were cut off").all()
    assert "comparison" not in result.tables


def test_trimming_is_a_deadline(study):
    one = study.query("subject == '1'")
    limit = one["rt"].quantile(0.9)
    trimmed = ideomotor.fit(one, "ddm:plain=yes", where=f"rt < {limit}")
    pd.testing.assert_frame_equal(
        trimmed.estimates, ideomotor.fit(with_deadline(one, 0.1), "ddm:plain=yes").estimates
    )


def test_only_a_tail_that_ends_abruptly_counts_as_cut():
    study = ideomotor.simulate("ddm:plain=yes", 100, 240, held=TRUTH)
    at_random = study["rt"].mask(np.random.default_rng(0).random(len(study)) < 0.1)

    def share_cut(frame):
        return np.mean([cutoff.is_cut(own) for _, own in frame.groupby("subject")])

    assert share_cut(read(study)) == share_cut(read(study, ["rt > 0.35"])) == 0
    assert share_cut(read(study.assign(rt=at_random))) <= 0.05
    assert share_cut(read(with_deadline(study, 0.1))) >= 0.9


def test_predictions_keep_to_the_deadline(study):
    one = study.query("subject == '1'")
    table = read(one, [f"rt < {one['rt'].quantile(0.8)}"])
    kept = table["excluded"] == ""
    again = ideomotor.find_model("ddm:plain=yes").simulate(
        TRUTH | {"lapse": 0.02}, table, np.random.default_rng(0)
    )
    assert again["rt"][kept].max() <= table["rt"][kept].max()
    assert again["rt"][kept].mean() == pytest.approx(table["rt"][kept].mean(), abs=0.015)
    assert cutoff.is_cut(again)


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.0, 0.02, 0.05, 0.1, 0.2])
def test_the_manuals_figures(share):
    study = ideomotor.simulate("ddm:plain=yes", 100, 240, held=TRUTH)
    result = ideomotor.fit(
        with_deadline(study, share), ["ddm:plain=yes", "ddm:plain=yes,cutoff=no"]
    )
    drift = result.estimates.query("parameter == 'drift'")
    drift = drift.assign(covers=(drift["lower"] < 2) & (drift["upper"] > 2))
    print(means := drift.groupby("model")[["estimate", "covers"]].mean())
    assert means.loc["ddm:plain=yes", "estimate"] == pytest.approx(2.0, abs=0.1)
    assert means.loc["ddm:plain=yes", "covers"] >= 0.88
