"""Against results computed independently from two public studies."""

import numpy as np
import pandas as pd
import pytest

import ideomotor
from tests.support import shared

MODELS = ["dbm-ddm", "fbm-ddm", "ddm"]
CHECK = {"stability": 0.7, "prior_mean": 0.45, "drift": 1.8, "boundary": 1.2, "nondecision": 0.25}
FILES = ["urai2019/visual_motion_2afc_rt.csv", "wagenmakers2004/dataset_1.csv"]


@pytest.fixture(scope="module", params=FILES, ids=["urai", "wagenmakers"])
def study(request):
    file = shared(f"two-choice/{request.param}")
    reference = pd.read_csv(file.with_name("reference.csv"), dtype={"subject": str})
    return file, reference.set_index(["subject", "model"])


def test_log_likelihoods(study):
    file, reference = study
    fits = ideomotor.fit(file, MODELS, held=CHECK).fits.set_index(["subject", "model"])
    fits = fits.loc[reference.index]
    np.testing.assert_array_equal(fits["n_trials"], reference["n_trials"])
    expected = reference["log_likelihood_at_check_values"]
    np.testing.assert_allclose(fits["log_likelihood"], expected, atol=1e-3, rtol=0)


def test_evidence_and_posterior_means(study):
    file, reference = study
    result = ideomotor.fit(file, MODELS)
    assert result.ok
    fits = result.fits.set_index(["subject", "model"])
    assert (fits["log_evidence"] - reference["log_evidence"]).abs().max() < 0.2
    means = result.estimates.pivot(
        index=["subject", "model"], columns="parameter", values="estimate"
    )
    for name in CHECK:
        assert ((means[name] - reference[name]) / reference[f"{name}_sd"]).abs().max() < 0.25
    if "wagenmakers" in str(file):
        assert (means.loc[["3", "4"], "boundary"] > 3).all()
        assert fits.loc[["3", "4"], "note"].str.contains("explained as lapses").all()
