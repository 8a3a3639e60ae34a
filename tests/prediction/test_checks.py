"""Predictive checks: who is flagged, and what is said."""

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor import Statistic
from ideomotor.inference.loading import resolve_model
from ideomotor.inference.prediction.summaries import summarise
from tests.prediction import people
from tests.prediction.people import LOGISTIC, fit

pytestmark = pytest.mark.filterwarnings("error:A figure could not be drawn")
Logistic = type(resolve_model(LOGISTIC)[1])


@pytest.mark.parametrize(
    ("kind", "reference"),
    [
        ({}, np.nanmean),
        ({"spread": True}, lambda values: np.nanstd(values, ddof=1)),
        ({"quantiles": (0.1, 0.5)}, lambda values: np.nanquantile(values, (0.1, 0.5))),
    ],
)
def test_summaries_and_their_errors_are_those_of_repeated_samples(kind, reference):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((600, 1, 400)) < 0.3, np.nan, rng.gamma(4, size=(600, 1, 400)))
    summary = summarise(Statistic("x", (), 1, **kind), values)
    np.testing.assert_allclose(summary.value[7], reference(values[7, 0]))
    np.testing.assert_allclose(summary.error.mean(axis=0), summary.value.std(axis=0), rtol=0.12)


def test_a_misfit_is_told_wherever_its_model_is_favoured(tmp_path):
    result = fit(people.two_humps(2), ["ddm:plain=yes", "fbm-ddm:plain=yes"], out=tmp_path)
    assert result.fits["misfit"].all() and result.ok
    assert (result.notes["topic"] == "misfit").sum() == 4
    assert result.fits["note"].str.contains(r"time when correct \(.* s in the data").all()
    praise = [text for text in result.findings if "favours" in text or "best" in text]
    assert praise and all("misfits 2 of 2 people" in text for text in praise)
    assert "ddm:plain=yes misfits 2 of 2 people" in ideomotor.load(tmp_path).summary()


def test_the_manuals_model_is_checked_against_its_cue_with_no_added_line():
    right, wrong = ideomotor.simulate(LOGISTIC, 1), people.answers_extremes(1).assign(subject="2")
    result = fit(pd.concat([right, wrong]), LOGISTIC)
    assert result.fits["misfit"].tolist() == [False, True]
    assert np.isfinite(result.fits["elpd_loo"]).all()
    columns = ["subject", "model", "statistic", "level", "observed", "predicted", "lower", "upper"]
    assert list(result.checks)[:8] == columns
    assert set(result.checks["statistic"]) == {"share with answer 1"}
    assert result.checks["observed"].iloc[0] == pytest.approx(right["answer"].mean())
    assert result.checks["level"].str.startswith("cue").sum() == 8
    assert len(result.figures.data("check-share-with-answer-1"))


def test_checks_are_split_by_what_varies_and_so_find_what_should():
    halves = [ideomotor.simulate(LOGISTIC, 1, 300, held={"bias": bias}) for bias in (-1.5, 1.5)]
    study = pd.concat(halves).assign(hand=np.repeat(["left", "right"], 300))
    wrong, right = (fit(study, LOGISTIC, vary={name: "hand"}) for name in ("sensitivity", "bias"))
    assert wrong.fits["misfit"].item() and not right.fits["misfit"].item()
    assert set(wrong.checks["level"][wrong.checks["misfit"]]) == {"hand left", "hand right"}


def test_a_miss_that_is_sure_but_small_is_not_flagged():
    study = ideomotor.simulate(LOGISTIC, 1, 30_000, held={"bias": 0.12, "sensitivity": 1})
    result = fit(study, LOGISTIC, held={"bias": 0, "sensitivity": 1})
    overall = result.checks.iloc[0]
    assert overall["observed"] > overall["upper"] + 0.01 and not result.fits["misfit"].item()


@pytest.mark.parametrize("takes_arrays", [True, False])
def test_a_formula_is_simulated_in_few_calls(takes_arrays):
    calls = []

    class Counting(Logistic):
        def simulate(self, values, table, rng):
            calls.append(bias := values["bias"])
            bias = bias if takes_arrays else np.mean(bias)
            return super().simulate({**values, "bias": bias}, table, rng)

    rng = np.random.default_rng(0)
    study = pd.DataFrame({"subject": 1, "cue": rng.normal(size=600), "mood": rng.normal(size=600)})
    study["answer"] = 1 * (rng.logistic(size=600) < study["cue"] + 2 * study["mood"])
    result = fit(study, Counting, vary="bias ~ mood")
    assert not result.fits["misfit"].item() and len(calls) < (30 if takes_arrays else 300)


def test_a_model_that_cannot_simulate_is_neither_flagged_nor_cleared():
    class Silent(Logistic):
        simulate = ideomotor.Model.simulate

    result = fit(ideomotor.simulate(LOGISTIC), Silent)
    assert result.fits["misfit"].isna().all() and result.fits["note"].item() == ""
    assert "checks" not in result.tables and "misfit" not in result.summary()
    with pytest.raises(ideomotor.InputError, match="simulate method"):
        result.predict()


def test_an_estimate_far_outside_its_prior_is_noted():
    study = ideomotor.simulate(LOGISTIC, 1, 2000, held={"bias": 2})
    notes = fit(study, LOGISTIC, priors={"bias": "Normal(0, 0.2)"}).notes
    (note,) = notes["note"][notes["topic"] == "prior"]
    assert note.startswith("bias is 1.") and "far outside its prior" in note


def test_saccades_are_simulated_at_their_fitted_durations():
    assert not fit(people.slow_eyes(1), "min-variance").fits["misfit"].item()


@pytest.mark.slow
@pytest.mark.parametrize("model", people.WRONG)
def test_few_of_a_models_people_are_flagged_and_nearly_all_of_the_wrong_ones(model):
    wrong, options = people.WRONG[model]
    assert fit(ideomotor.simulate(model, 60), model).fits["misfit"].mean() <= 0.05
    assert fit(wrong(20), model, **options).fits["misfit"].mean() >= 0.9
