"""Fitting simulated sessions through the public functions."""

import re

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor.paradigms.eye import lookup
from ideomotor.theory.minimum_jerk import minimum_jerk
from tests.eye import direct

MODELS = ["infomax", "min-variance", "internal-feedback"]
SIZES = {"2_4": 3, "4_6": 5, "6_8": 7, "8_12": 10, "12_16": 14, "16_26": 21}


def true_values(session, model):
    truth = {name[5:]: session[name].iloc[0] for name in session if name.startswith("true_")}
    if "van-beers" not in model:
        for name, size in SIZES.items():
            truth[f"duration_{name}"] = truth["duration_intercept"] + truth["duration_slope"] * size
    return truth


def test_spline_is_exact_for_cubics():
    def cubic(a, b):
        return (a**3 - 2 * a * b**2 + b**3)[..., None]

    spline = lookup.spline(
        cubic(*np.meshgrid(np.linspace(0, 1, 7), np.linspace(0, 1, 5), indexing="ij"))
    )
    found, beyond = lookup.interpolate(spline, np.array([0.37, 1.25]))
    assert (found[0], beyond) == pytest.approx((cubic(np.array(0.37), np.array(1.0))[0], 1.0))
    assert lookup.refined(spline, [2, 2])[1, 1] == pytest.approx(
        cubic(np.array(1 / 12), np.array(1 / 8))
    )


def test_fit_finds_durations_and_the_model_and_predicts_held_out_amplitudes(tmp_path):
    session = ideomotor.simulate("internal-feedback", held={"duration_slope": 0.0035})
    result = ideomotor.fit(session, MODELS[1:], out=tmp_path / "fit")
    fits, truth = result.fits.set_index("model"), true_values(session, "internal-feedback")
    own = result.estimates.query("model == 'internal-feedback'").set_index("parameter")
    assert len(own) == 8
    for name, row in own.iterrows():
        assert row["lower"] < truth[name] < row["upper"]
    assert (own["sd"] / own["estimate"]).iloc[2:].max() < 0.07
    assert fits["log_evidence"].idxmax() == "internal-feedback"
    best = fits.loc["internal-feedback"]
    assert best["held_out_profile_error"] < 0.5 * best["minimum_jerk_profile_error"]
    assert fits["grid_error"].max() < 0.01
    assert len(pd.read_csv(tmp_path / "fit/profiles.csv")) == 2 * 6 * 25
    report = (tmp_path / "fit/report.html").read_text()
    assert "Amplitudes left out" in report
    assert "scored saccades" in report
    assert re.search(r"duration_8_12</td>\s*<td[^>]*>s</td>", report)


def test_the_wobble_after_a_saccade_is_no_part_of_its_profile():
    time, rng = np.arange(100) / 500, np.random.default_rng(0)
    since = time - 0.05 - 0.002 * rng.random((30, 1))
    plain = 3 * minimum_jerk(since / 0.025) + rng.normal(0, 0.003, since.shape)
    found = []
    for x in (plain, plain - 0.4 * minimum_jerk((since - 0.023) / 0.012)):
        columns = {"trial": np.repeat(range(30), 100), "time": np.tile(time, 30), "x": x.ravel()}
        found.append(ideomotor.fit(pd.DataFrame(columns), "min-variance").profiles)
    assert found[1]["fitted"].max() == pytest.approx(found[1]["observed"].max(), rel=0.1)
    assert found[1]["duration"][0] == pytest.approx(found[0]["duration"][0], rel=0.05)


def test_the_infomax_posterior_is_that_of_direct_solutions_across_its_corner():
    model = "infomax:edges=2/4/6"
    session = ideomotor.simulate(model, held={"motor_noise": 0.016, "effort_cost": 4e-5})
    shifts, ratios, evidence = direct.compare(session, model, {"effort_cost": 4e-5})
    assert np.abs(shifts).max() < 0.1
    assert np.abs(ratios - 1).max() < 0.1
    assert abs(evidence) < 0.15


def test_a_held_out_bin_has_no_say_in_its_own_prediction():
    session = ideomotor.simulate("min-variance")
    large = session.groupby("trial")["target"].transform("last").abs() == 21
    slower = ideomotor.simulate("min-variance", held={"duration_slope": 0.004})
    tables = [
        ideomotor.fit(each, "min-variance").profiles.query("amplitude_bin == '16 to 26°'")
        for each in (session, session.assign(x=slower["x"].where(large, session["x"])))
    ]
    assert tables[1]["observed"].max() < 0.85 * tables[0]["observed"].max()
    assert tables[1]["held_out"].max() == pytest.approx(tables[0]["held_out"].max(), rel=0.03)


def test_vary_by_condition_and_hold_everything():
    parts = [
        ideomotor.simulate("min-variance", held={"third_lag": lag}, seed=seed).assign(
            condition=name, block=seed
        )
        for seed, (name, lag) in enumerate({"brisk": 0.003, "sluggish": 0.03}.items())
    ]
    study = pd.concat(parts)
    found = ideomotor.fit(study, "min-variance", vary={"third_lag": "condition"}).estimates
    lags = found.query("parameter == 'third_lag'").set_index("level")
    assert lags.at["brisk", "upper"] < lags.at["sluggish", "lower"]
    assert found.query("parameter == 'duration_8_12'")["level"].tolist() == ["brisk", "sluggish"]
    scored = ideomotor.fit(parts[0], "min-variance", held={"third_lag": 0.003})
    assert scored.fits["status"].tolist() == ["ok"]


def test_copies_count_once_and_too_few_saccades_fail_alone():
    session = ideomotor.simulate("min-variance", trials=30)
    study = pd.concat([session, session.assign(subject="2")])
    trials = ideomotor.fit(study, "min-variance", pool=True).trials
    assert (trials["excluded"] == "a copy of another saccade").sum() == 30
    few = study[(study["subject"] == "1") | (study["trial"] < 4)]
    fits = ideomotor.fit(few, "min-variance").fits
    assert fits["status"].tolist() == ["ok", "failed"]
    assert "pool recordings" in fits["note"].iloc[1]


def test_simulating_a_recording_keeps_its_saccades():
    model, rng = ideomotor.find_model("min-variance"), np.random.default_rng(0)
    table = ideomotor.check("eye", ideomotor.simulate("internal-feedback", trials=12)).table.frame
    values = {each.name: each.default for each in model.parameters} | {"motor_noise": 1e-6}
    before, after = (
        ideomotor.measure("eye", each[["trial", "time", "x"]]).measures
        for each in (table, model.simulate(values, table, rng))
    )
    np.testing.assert_allclose(after["amplitude"], before["amplitude"], rtol=0.04)
    np.testing.assert_allclose(after["onset"], before["onset"], atol=0.006)


@pytest.mark.slow
@pytest.mark.parametrize("model", [*MODELS, "min-variance:variant=van-beers"])
def test_intervals_cover_the_truth(model):
    study = ideomotor.simulate(model, subjects=12)
    result = ideomotor.fit(study, model, workers=1)
    truths = {name: true_values(rows, model) for name, rows in study.groupby("subject")}
    found = result.estimates[lambda rows: rows["parameter"] != "duration_1_2"]
    truth = np.array([truths[row.subject][row.parameter] for row in found.itertuples()])
    covered = (found["lower"] < truth) & (truth < found["upper"])
    errors = np.abs(found["estimate"] / truth - 1).groupby(found["parameter"].str[:8]).median()
    print(model, covered.sum(), len(covered), errors.round(3).to_dict(), end=" ")
    print(result.fits["grid_error"].quantile([0.5, 1]).round(4).tolist())
    assert (result.fits["status"] == "ok").all()
    assert covered.mean() >= 0.9


@pytest.mark.slow
def test_an_acuity_constant_can_be_freed():
    model, prior = "infomax:edges=8/12/16", {"motion_blur": "LogNormal(ln 0.01, 1)"}
    result = ideomotor.fit(
        ideomotor.simulate(model), model, priors=prior, held={"motor_noise": 0.01}
    )
    row = result.estimates.set_index("parameter").loc["motion_blur"]
    assert row["lower"] < 0.01 < row["upper"]


@pytest.mark.slow
def test_the_chapter_is_reproduced():
    claims = ideomotor.reproduce("eye").claims
    assert claims["verdict"].value_counts().to_dict() == {
        "holds": 8,
        "does not hold": 3,
        "untested": 1,
    }
