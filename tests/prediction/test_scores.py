"""Leaving out and holding out, against refits and sums done by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logsumexp
from scipy.stats import norm

import ideomotor
from ideomotor import InputError
from ideomotor.engine import jax
from ideomotor.inference.prediction.scores import leave_one_out
from tests.prediction.people import LOGISTIC, fit


class Amounts(ideomotor.Paradigm):
    name = "amounts"
    roles = (ideomotor.Role("given", "What was given"), ideomotor.Role("guess", "The guess"))


class Learner(ideomotor.Model):
    """Guesses lie about an offset plus the mean of all that was given before, less its own mean."""

    name, paradigm = "learner", Amounts()
    parameters = (ideomotor.Parameter("offset", "Offset", 0.0, ideomotor.Normal(0, 2)),)

    def prepare(self, table):
        belief = table["given"].expanding().mean().shift(fill_value=0).to_numpy()
        belief = belief - belief[table["excluded"] == ""].mean()
        return ideomotor.Prepared(table, {"belief": belief, "guess": table["guess"].to_numpy()})

    def log_likelihood(self, values, data):
        return jax.scipy.stats.norm.logpdf(data["guess"], data["belief"] + values["offset"])


def amounts():
    rng = np.random.default_rng(0)
    given = rng.normal(size=40) + np.arange(40) / 5
    return pd.DataFrame({"trial": np.arange(40), "given": given, "guess": rng.normal(1, 1, 40)})


def test_loo_is_what_refitting_without_each_trial_gives():
    study = ideomotor.simulate(LOGISTIC, 1, 40)
    slope, bias = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-5, 5, 201)] * 2))
    odds = np.exp(slope)[:, None] * study["cue"].to_numpy() + bias[:, None]
    terms = np.log(expit(odds * (2 * study["answer"].to_numpy() - 1)) + 1e-300)
    prior = norm.logpdf(slope, np.log(1.5)) + norm.logpdf(bias)
    refits = [prior + np.delete(terms, trial, axis=1).sum(axis=1) for trial in range(40)]
    exact = sum(logsumexp(post + terms[:, i]) - logsumexp(post) for i, post in enumerate(refits))
    fits = fit(study, LOGISTIC).fits
    assert fits["elpd_loo"].item() == pytest.approx(exact, abs=0.3)
    assert exact < fits["log_likelihood"].item() - 1


def test_smoothing_is_arvizs():
    from arviz_stats.base import array_stats

    terms = -0.5 * (np.random.default_rng(0).normal(0, 0.6, (256, 1)) - [2.0, 3.0, 4.0]) ** 2
    elpd, shapes = leave_one_out(terms, np.ones(3, dtype=bool))
    weights, theirs = array_stats.psislw(terms.T.copy(), axis=-1)
    np.testing.assert_allclose(shapes, theirs, atol=0.02)
    np.testing.assert_allclose(elpd, logsumexp(weights + terms.T, axis=1), atol=0.005)


def test_a_learner_sees_held_out_trials_and_is_scored_on_them_as_by_hand():
    study = amounts()
    held = (study["trial"] % 4 == 0).to_numpy() | (study["trial"] > 30).to_numpy()
    belief = np.r_[0, study["given"].cumsum()[:-1] / np.arange(1, 40)]
    errors = (study["guess"] - belief + belief[~held].mean()).to_numpy()
    variance = 1 / (1 / 4 + (~held).sum())
    mean = variance * errors[~held].sum()
    result = fit(study, Learner, holdout="trial % 4 == 0 or trial > 30")
    row = result.fits.iloc[0]
    assert (row["n_trials"], row["n_held_out"]) == ((~held).sum(), held.sum())
    assert result.estimates["estimate"].item() == pytest.approx(mean, abs=0.02)
    by_hand = norm.logpdf(errors[held], mean, np.sqrt(1 + variance)).sum()
    assert row["held_out_log_likelihood"] == pytest.approx(by_hand, abs=0.25)
    assert (result.trials["excluded"] == "held out").tolist() == held.tolist()


def test_held_out_responses_reach_no_estimate_and_score_finitely_outside_the_window():
    study = ideomotor.simulate("dbm-ddm", 1, 200)
    held = study["trial"] % 4 == 0
    other = study.assign(rt=study["rt"].mask(held, np.where(study.index % 8 < 4, 0.11, 4.5)))
    other.loc[held, ["response", "correct"]] = np.c_[study["stimulus"][held], [1] * held.sum()]
    first, second = (fit(s, ["ddm", "fbm-ddm"], holdout="trial % 4 == 0") for s in (study, other))
    pd.testing.assert_frame_equal(first.estimates, second.estimates, check_exact=True)
    scores = [result.fits["held_out_log_likelihood"] for result in (first, second)]
    assert np.isfinite(scores).all() and (scores[1] < scores[0]).all()
    table = first.comparison
    assert set(table["held_out_log_likelihood"]) == set(scores[0])
    assert table["held_out_difference"].max() == table["elpd_difference"].max() == 0


def test_pooling_predicts_better_where_people_are_alike_and_trials_few():
    study = ideomotor.simulate(LOGISTIC, 12, 46, held={"sensitivity": 1, "bias": 0})
    study["number"] = study.groupby("subject").cumcount()
    alone, pooled = (
        fit(study, LOGISTIC, holdout="number >= 10", hierarchical=together).fits
        for together in (False, True)
    )
    for score in ("held_out_log_likelihood", "elpd_loo"):
        assert pooled[score].sum() > alone[score].sum()


def test_whole_trials_of_a_time_series_are_held_out():
    study = ideomotor.simulate("tracking", 1, 12)
    whole, half = fit(study, "tracking").fits, fit(study, "tracking", holdout="trial > 6").fits
    both = half["log_likelihood"] + half["held_out_log_likelihood"]
    assert both.item() == pytest.approx(whole["log_likelihood"].item(), abs=10)
    with pytest.raises(InputError, match="only part of this trial"):
        fit(study, "tracking", holdout="time > 2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": "rt > 0.5"}, "no fair test"),
        ({"holdout": "trial < 0"}, "holds on no trial"),
        ({"holdout": "trial > 0"}, "holds on every trial"),
        ({"holdout": "blok == 1"}, "blok"),
        ({"holdout": "cue == 1", "vary": "drift=cue"}, "as no fitted trial's is"),
    ],
)
def test_a_holdout_that_tests_nothing_is_refused(options, message):
    study = ideomotor.simulate("ddm", 1, 60).assign(cue=np.arange(60) % 3)
    with pytest.raises(InputError, match=message):
        fit(study, "ddm", **options)
