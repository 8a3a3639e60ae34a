import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ideomotor
from ideomotor import InputError
from ideomotor.stats.agreement import intraclass
from tests.inference import toys
from tests.support import command

# The mean of 4 unit-variance trials, in people whose means have SD 0.5, has reliability 1/2.
SPREAD = {"mean": "Normal(0, 0.5)"}


class Quick(toys.Mean):
    name = "quick"
    effective_draws = 200


class Average(toys.Recipe):
    def estimate(self, prepared, held):
        return {"mean": prepared.arrays["value"][prepared.scored].mean()}


class Sum(Quick):
    name = "sum"
    parameters = toys.Banana.parameters

    def log_likelihood(self, values, data):
        return toys.normal(data["value"], values["mean"] + values["bend"])

    def simulate(self, values, table, rng):
        return super().simulate({"mean": values["mean"] + values["bend"]}, table, rng)


class Cautious(Quick):
    name = "cautious"
    parameters = (ideomotor.Parameter("mean", "The mean", 0.0, ideomotor.Normal(0, 0.01)),)


def test_recovery_of_a_known_quality():
    result = ideomotor.recover(Quick, 150, 4, population=SPREAD, priors=SPREAD)
    row = result.recovery.iloc[0]
    assert row["correlation"] == pytest.approx(0.5**0.5, abs=0.1)
    assert row["rmse"] == pytest.approx(0.125**0.5, rel=0.15)
    assert abs(row["bias"]) < 0.08
    assert 0.9 <= row["coverage"] <= 0.99


def test_tradeoffs_and_bad_coverage_are_pointed_out():
    tied = ideomotor.recover(
        Sum, 20, 200, population={"mean": "Normal(0, 2)", "bend": "Normal(0, 1)"}
    )
    assert tied.tradeoffs["correlation"].item() < -0.7
    assert any("errors go together" in warning for warning in tied.warnings)
    narrow = ideomotor.recover(Cautious, 20, population=SPREAD)
    assert any("miss the truth" in warning for warning in narrow.warnings)


def test_the_confusion_matrix_counts_winners(tmp_path):
    arguments = ["--model", "fbm-match", "--model", "fbm-max", "--subjects", 5, "--trials", 180]
    done = command("recover", *arguments, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    confusion = ideomotor.load(tmp_path).confusion
    assert confusion["n"].tolist() == [5, 0, 0, 5]
    assert confusion["share"].tolist() == confusion["inverse"].tolist() == [1, 0, 0, 1]


def test_recovery_on_a_studys_own_trials_and_estimates():
    study = ideomotor.simulate(Quick, 3, 50).assign(kind=np.resize([1, 2], 150))
    fitted = ideomotor.fit(study, Quick)
    for source in (None, fitted):
        found = ideomotor.recover(Quick, 5, data=study, from_result=source).estimates
        assert found["subject"].tolist() == ["1", "2", "3", "1 (2)", "2 (2)"]
        means = fitted.estimates.query("parameter == 'mean'")["estimate"].to_numpy()
        np.testing.assert_allclose(found["true"], means[[0, 1, 2, 0, 1]])
        np.testing.assert_allclose(found["sd"], 50**-0.5, rtol=0.25)
    varied = ideomotor.recover(Quick, data=study, vary={"mean": "kind"})
    assert varied.recovery["level"].tolist() == ["1", "2"]


def t_test_power(effect, people):
    limit = stats.t.isf(0.025, 2 * people - 2)
    shifted = stats.nct(2 * people - 2, effect * np.sqrt(people / 2))
    return shifted.sf(limit) + shifted.cdf(-limit)


def test_power_of_a_difference_is_that_of_the_noncentral_t():
    table = ideomotor.power(
        Average,
        "mean",
        effect_size=0.8,
        subjects=[15, 50],
        trials=[4, 36],
        population=SPREAD,
        simulations=200,
    ).power
    shrink = np.sqrt(0.25 / (0.25 + 1 / table["trials"]))
    expected = t_test_power(0.8 * shrink, table["subjects"])
    assert (np.abs(table["power"] - expected) < 3 * table["mc_error"]).all()
    assert (table["mc_error"] < 0.06).all()
    np.testing.assert_allclose(table["ceiling"], t_test_power(0.8, table["subjects"]), atol=0.02)


def test_power_of_a_correlation_and_of_no_effect():
    options = {"subjects": 60, "trials": 4, "population": SPREAD, "simulations": 200}
    row = ideomotor.power(Average, "mean", correlation=0.4, **options).power.iloc[0]
    expected = stats.norm.sf(1.96 - np.arctanh(0.4 * 0.5**0.5) * np.sqrt(57))
    assert row["power"] == pytest.approx(expected, abs=3 * row["mc_error"])
    null = ideomotor.power(Average, "mean", difference=0, **options).power
    assert null["power"].item() == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one of `difference`"),
        ({"difference": 1, "correlation": 0.2}, "one of `difference`"),
        ({"correlation": 1.5}, "between -1 and 1"),
        ({"difference": 0.6}, "no group can differ"),
        ({"difference": 0.1, "subjects": 1}, "from 3 to"),
    ],
)
def test_bad_power_requests(options, message):
    with pytest.raises(InputError, match=message):
        ideomotor.power("dbm-ddm:plain=yes", "stability", **options)


def test_intraclass_correlations_of_shrout_and_fleiss():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    expected = {"icc": 0.290, "lower": 0.019, "upper": 0.761, "consistency": 0.715}
    assert intraclass(np.array(ratings, float)) == pytest.approx(expected, abs=1e-3)


def test_reliability_between_sessions_and_halves():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.5, (150, 1, 1)) + rng.normal(size=(150, 2, 4))
    subject, session, _ = np.indices(values.shape).reshape(3, -1)
    study = pd.DataFrame({"subject": subject, "session": session, "value": values.ravel()})
    retest = ideomotor.reliability(study.iloc[:-4], Average)
    row = retest.reliability.iloc[0]
    assert row["icc"] == pytest.approx(intraclass(values[:-1].mean(axis=2))["icc"])
    assert any("149" in warning for warning in retest.warnings)
    halves = ideomotor.reliability(study, Average, between="halves")
    assert (halves.fits["n_trials"] == 4).all()
    row = halves.reliability.iloc[0]
    assert row["lower"] < 1 / 2 < row["upper"]
    assert row["full_length_lower"] < 2 / 3 < row["full_length_upper"]
    with pytest.raises(InputError, match="three or more people"):
        ideomotor.reliability(study.head(16), Average)


def test_a_population_may_vary_what_the_fit_holds():
    def drifts(**options):
        return ideomotor.recover("ddm:plain=yes", 3, 120, **options).recovery.set_index("parameter")

    lapsing = drifts(population={"lapse": "Uniform(0.5, 0.6)"})
    assert lapsing["bias"]["drift"] < drifts()["bias"]["drift"] - 0.5


def test_with_everything_held_there_is_nothing_to_check():
    with pytest.raises(InputError, match="Every parameter is held"):
        ideomotor.recover(Quick, held={"mean": 0})
    with pytest.raises(InputError, match="Every parameter is held"):
        ideomotor.reliability(ideomotor.simulate(Quick, 3), Quick, held={"mean": 0})
