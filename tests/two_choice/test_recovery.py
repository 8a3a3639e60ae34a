import numpy as np
import pytest

import ideomotor

# Correlations with the truth that a plain posterior mode reaches with this design.
BASELINE = {
    "stability": 0.84,
    "prior_mean": 0.95,
    "drift": 0.98,
    "boundary": 0.95,
    "nondecision": 0.99,
}


def test_42_people_of_240_trials():
    study = ideomotor.simulate("dbm-ddm:plain=yes", subjects=42, trials=240, seed=2027)
    result = ideomotor.fit(study, "dbm-ddm:plain=yes")
    assert result.ok
    truth = study.groupby("subject").first()
    covered = []
    for name, rows in result.estimates.groupby("parameter"):
        true = truth.loc[rows["subject"], f"true_{name}"].to_numpy()
        found = np.corrcoef(true, rows["estimate"])[0, 1]
        # Two standard errors of the difference between two studies' Fisher z.
        assert np.arctanh(found) > np.arctanh(BASELINE[name]) - 2 * np.sqrt(2 / 39)
        covered += list((rows["lower"] <= true) & (true <= rows["upper"]))
    assert 0.90 <= np.mean(covered) <= 0.99


def test_the_published_recipe_overestimates_drift():
    held = {"drift": 2.0, "boundary": 1.2, "lapse": 0.0}
    study = ideomotor.simulate("ddm:plain=yes", subjects=20, held=held)
    estimates = ideomotor.fit(study, "ddm:method=published").estimates
    drift = estimates.query("parameter == 'drift'")["estimate"]
    assert drift.mean() == pytest.approx(2.45, abs=0.15)
