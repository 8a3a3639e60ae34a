import numpy as np
import pytest

import ideomotor
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.request import Request
from ideomotor.tables import Reading
from tests.support import shared
from tests.tracking import bonnen

BY_CONDITION = {"target_noise": "condition"}


@pytest.fixture(scope="module")
def recording():
    return bonnen.table(shared("tracking/bonnen2015/data.mat"))


def likelihood(table, model="tracking:delay=0", vary=None):
    request = Request(model, vary=vary)
    frame = request.paradigm.read(table, Reading()).frame
    (space,) = request.spaces(frame)
    return Likelihood(space, space.model.prepare(frame))


def test_bonnen_likelihoods_are_those_of_the_lqg_package(recording):
    settings = [
        [6, 6, 6, 6, 6, 6, 6, 0.5, 1],
        [8.5, 9.7, 11.8, 19.9, 28.5, 51.6, 1, 0.5, 0.5],
        [10, 12, 15, 20, 30, 50, 12.5, 0.3, 0.05],
    ]
    terms = likelihood(recording, bonnen.MODEL, BY_CONDITION).terms_at(np.array(settings))
    totals = [-317277.161999, -317059.211132, -387404.610505]
    np.testing.assert_allclose(terms.sum(axis=1), totals, rtol=0, atol=1e-5)
    widths = recording.groupby("trial")["condition"].first().to_numpy()
    first = [-2530.99973686, -2537.92468300, -3106.50887814]
    np.testing.assert_allclose(terms[:, widths.argmin()], first, rtol=0, atol=1e-7)
    widest = [-46784.710108, -46559.642029, -52243.155739]
    np.testing.assert_allclose(terms[:, widths == 29].sum(axis=1), widest, rtol=0, atol=1e-5)


def test_bonnen_fit_reaches_the_maximum_with_honest_intervals(recording):
    result = ideomotor.fit(recording, bonnen.MODEL, vary=BY_CONDITION)
    assert result.fits["status"].tolist() == ["ok"]
    assert result.fits["log_likelihood"].iloc[0] == pytest.approx(-286353.549317, abs=1e-3)
    best = [7.943, 9.276, 11.402, 19.715, 29.708, 55.647, 26.675, 0.48909, 0.0022418]
    np.testing.assert_allclose(result.estimates["best"], best, rtol=0.01)
    naive = np.array([0.26, 0.33, 0.39, 1.01, 1.80, 3.75])
    assert (result.estimates["sd"][:6] > 1.2 * naive).all()


def test_varying_a_parameter_scores_each_trial_at_its_own_level():
    study = ideomotor.simulate("tracking", 1, 6)
    study["condition"] = np.where(study["trial"].isin([2, 5]), "b", "a")
    apart = likelihood(study).terms_at(np.array([[9, 15, 0.5, 0.05], [30, 15, 0.5, 0.05]]))
    varied = likelihood(study, vary=BY_CONDITION).terms_at(np.array([[9, 30, 15, 0.5, 0.05]]))
    np.testing.assert_allclose(varied[0], apart[[0, 1, 0, 0, 1, 0], range(6)], rtol=1e-12)


def test_estimates_follow_the_unit_of_length():
    study = ideomotor.simulate("tracking", 1, 6)
    usual = ideomotor.fit(study, "tracking").estimates
    small = ideomotor.fit(study, "tracking", derive={n: f"{n}/100" for n in ("target", "cursor")})
    scaled = small.estimates["estimate"] * [100, 100, 100, 1, 1]
    assert (abs(scaled - usual["estimate"]) < 0.2 * usual["sd"]).all()


def test_the_correlogram_shows_a_delay():
    lags = [
        ideomotor.measure("tracking", ideomotor.simulate(model, held={"effort_cost": 1e-4}))
        .subjects["lag"]
        .iloc[0]
        for model in ("tracking:delay=0", "tracking:delay=0.2")
    ]
    assert lags[1] - lags[0] == pytest.approx(0.2, abs=0.02)


def test_implausible_input_is_refused():
    study = ideomotor.simulate("tracking", 1, 6)
    with pytest.raises(ideomotor.InputError, match="same origin and unit"):
        ideomotor.check("tracking", study.assign(cursor=study["cursor"] + 960))
    with pytest.raises(ideomotor.InputError, match="never moves"):
        ideomotor.check("tracking", study.assign(target=3.0))
    with pytest.raises(ideomotor.InputError, match="Neither is in frames"):
        ideomotor.find_model("tracking:delay=12")
    faster = study.assign(target=study["target"] * (1 + study["trial"] % 2))
    assert "--by" in ideomotor.fit(faster, "tracking").fits["note"].iloc[0]
    with pytest.raises(ideomotor.InputError, match="moves against the target"):
        ideomotor.check("tracking", study.assign(cursor=-study["cursor"]))
    with pytest.raises(ideomotor.InputError, match="cursor never moves"):
        ideomotor.check("tracking", study.assign(cursor=0.0))


def test_measures_by_condition_agree_with_plain_sums():
    study = ideomotor.simulate("tracking:delay=0.2", 2, 6)
    study["condition"] = np.where(study["trial"] < 3, 29, 8)
    subjects = ideomotor.measure("tracking", study).subjects
    assert subjects["condition"].tolist() == [8, 29, 8, 29]
    for row, (_, own) in zip(
        subjects.itertuples(), study.groupby(["subject", "condition"]), strict=True
    ):
        target, cursor = (own[name].to_numpy().reshape(-1, 601) for name in ("target", "cursor"))
        assert row.error == pytest.approx(np.sqrt(((target - cursor) ** 2).mean(axis=1)).mean())
        target, cursor = np.diff(target), np.diff(cursor)
        sums = [(target[:, : 600 - lag] * cursor[:, lag:]).sum() for lag in range(61)]
        assert row.peak == pytest.approx(
            max(sums) / np.linalg.norm(target) / np.linalg.norm(cursor)
        )
        assert row.lag == pytest.approx(np.argmax(sums) / 60)


def test_a_wrong_delay_is_pointed_out_and_the_right_one_is_not(recording):
    models = ["tracking:delay=0", "tracking:delay=0.2", "tracking:delay=0.4"]
    result = ideomotor.fit(recording[recording["trial"] <= 24], models)
    warnings = [text for each in result.sections for text in each.warnings if "responds" in text]
    assert [" later " in text for text in warnings] == [True, False]
    for text in warnings:
        assert float(text.rpartition("delay=")[2][:-1]) == pytest.approx(0.2, abs=0.05)
