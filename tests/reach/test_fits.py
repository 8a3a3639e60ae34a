import numpy as np
import pytest

import ideomotor
from ideomotor.errors import InputError
from ideomotor.paradigms.reach.movements import Movements
from ideomotor.tables import Reading
from tests.support import shared


def test_the_report_says_which_model_misfits():
    study = ideomotor.simulate("reach-conflict", 1, 320)
    result = ideomotor.fit(study, ["reach", "reach-conflict"], workers=1)
    assert result.fits["misfit"].tolist() == [True, False]
    assert "higher for congruent than for incongruent; reach predicts" in result.report
    assert "paths-difference" in result.figures
    assert "try reach-conflict" not in result.report
    assert result.comparison["model"].iloc[0] == "reach-conflict"
    levels = result.estimates[result.estimates["level"] != ""].groupby("parameter")["level"]
    assert levels.size().to_dict() == {"pull": 2, "weber": 2}


@pytest.mark.parametrize("pool", [False, True])
def test_the_true_models_path_error_is_what_chance_gives(pool):
    """Pooled, it is that of everyone's mean path, and not of each person's few trials."""
    model = ideomotor.find_model("reach-conflict")
    truth = {each.name: each.default for each in model.parameters}
    study = ideomotor.simulate("reach-conflict", 16, 20, held=truth)
    result = ideomotor.fit(study, "reach-conflict", held=truth, pool=pool, workers=1)
    (section,) = (each for each in result.sections if each.title.startswith("Observed"))
    error, chance = section.content[2].frame.loc[0, ["Path error", "By chance"]]
    spread = Movements.of(model.paradigm.read(study, Reading()).frame).x.var(axis=0).mean()
    # A study of this size is simulated twice.
    assert chance == pytest.approx(np.sqrt(spread / (160 if pool else 10) * 1.5), rel=0.1)
    assert error == pytest.approx(chance, rel=1 if pool else 0.25)


def test_recovery_from_a_fit_with_a_pull_for_each_condition():
    study = ideomotor.simulate("reach-conflict", 1, 320)
    fitted = ideomotor.fit(study, "reach-conflict", workers=1)
    found = ideomotor.recover("reach-conflict", data=study, from_result=fitted, workers=1)
    both = fitted.estimates.merge(found.estimates[["parameter", "level", "true"]])
    assert (both["parameter"] == "pull").sum() == 2
    assert ((both["true"] - both["estimate"]).abs() < 0.5 * both["sd"]).all()


def test_held_out_trials_keep_the_fitted_trials_delay():
    """Evidence that is locked to the response scores the same trials alike after any wait."""
    model = ideomotor.find_model("reach-conflict")
    truth = {parameter.name: parameter.default for parameter in model.parameters}
    study = ideomotor.simulate("reach-conflict", 1, 80, held=truth)
    waited = study.assign(time=study["time"] + 0.5 * ((study["trial"] > 40) & (study["time"] > 0)))
    fits = [
        ideomotor.fit(table, "reach-conflict", held=truth, holdout="trial > 40", workers=1).fits
        for table in (study, waited)
    ]
    before, after = (table["held_out_log_likelihood"].iloc[0] for table in fits)
    assert after == pytest.approx(before, abs=1e-3)


def test_the_published_recipe():
    truth = {"weber": 0.17, "threshold": 0, "gain": 1 / (0.05 * 45), "sample_interval": 0.05}
    study = ideomotor.simulate(
        "reach", 4, held=truth | {"memory_time": 10, "motor_noise": 0, "lapse": 0}
    )
    result = ideomotor.fit(study, "reach:method=published", pool=True)
    found = result.estimates.set_index("parameter")["estimate"]
    # A threshold of 5 is mostly reached by the first sample, so it cannot be told from none.
    assert found["threshold"] <= 5
    assert found["weber"] == pytest.approx(0.17, abs=0.04)
    assert found["gain"] == pytest.approx(truth["gain"], rel=0.15)
    assert 0 < result.fits["summed_error"].iloc[0] < 0.005
    assert result.fits["log_likelihood"].isna().all()


def test_what_cannot_be_fitted_is_refused():
    study = ideomotor.simulate("reach-conflict", 1, 40)
    with pytest.raises(InputError, match='"n_left": "NAME"'):
        ideomotor.fit(study, "reach:method=published")
    with pytest.raises(InputError, match="40 conditions"):
        ideomotor.fit(study.assign(condition=study["trial"]), "reach-conflict")
    with pytest.raises(InputError, match="no threshold"):
        ideomotor.find_model("reach:variant=certainty,accumulate=raw")


@pytest.mark.slow
@pytest.mark.parametrize("model", ["reach", "reach-conflict"])
def test_intervals_cover(model):
    rows = ideomotor.recover(model, subjects=100, workers=1).estimates
    rows["covered"] = rows["true"].between(rows["lower"], rows["upper"])
    rows["ratio"] = rows["estimate"] / rows["true"]
    groups = rows.groupby("parameter")
    print(groups["covered"].agg(["mean", "size"]), groups["ratio"].quantile([0.05, 0.95]).unstack())
    assert (groups["covered"].mean() >= 0.9).all()


@pytest.mark.slow
def test_intervals_of_real_fits_hold_their_sampling_error():
    """Halves of a person's trials differ as the intervals say."""
    result = ideomotor.fit(
        shared("reach/faulkenberry2016/exp2_raw_tracks.csv.gz"),
        "reach-conflict",
        columns={"subject": "file", "condition": "congruent"},
        derive={"half": "order % 2"},
        by="half",
        workers=1,
    )
    rows = result.estimates.set_index(["half", "parameter", "level", "subject"])
    first, second = (own.droplevel(0) for _, own in rows.groupby("half"))
    scores = (first["estimate"] - second["estimate"]) / np.hypot(first["sd"], second["sd"])
    spread = (scores**2).groupby("parameter").mean() ** 0.5
    print(spread, (scores.abs() < 1.96).agg(["mean", "size"]))
    assert spread.max() < 1.25


@pytest.mark.slow
def test_reproduction():
    claims = ideomotor.reproduce("alonso-diaz").claims
    failing = claims.loc[claims["verdict"] == "does not hold", "claim"]
    assert failing.str.contains("accuracy|dips").all()
    assert (claims["verdict"] == "holds").sum() >= 10
