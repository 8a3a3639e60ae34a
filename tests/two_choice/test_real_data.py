"""Against results computed independently from two public studies."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import ideomotor
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.space import Space
from ideomotor.tables import Reading
from tests.support import shared

MODELS = ["dbm-ddm:plain=yes", "fbm-ddm:plain=yes", "ddm:plain=yes"]
CHECK = {"stability": 0.7, "prior_mean": 0.45, "drift": 1.8, "boundary": 1.2, "nondecision": 0.25}
FILES = ["urai2019/visual_motion_2afc_rt.csv", "wagenmakers2004/dataset_1.csv"]


@pytest.fixture(scope="module", params=FILES, ids=["urai", "wagenmakers"])
def study(request):
    file = shared(f"two-choice/{request.param}")
    reference = pd.read_csv(file.with_name("reference.csv"), dtype={"subject": str})
    reference["model"] += ":plain=yes"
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
    # There the reference has only the lower of two modes: see the next test.
    reference = reference.drop(index=[("124", "fbm-ddm:plain=yes")], errors="ignore")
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


@pytest.mark.slow
def test_a_mode_that_the_reference_missed_is_there_by_plain_quadrature():
    file = shared(f"two-choice/{FILES[0]}")
    model, keep = ideomotor.find_model("fbm-ddm:plain=yes"), "subject == 124"
    table = model.paradigm.read(file, Reading(where=[keep])).frame
    likelihood = Likelihood(Space.default(model), model.prepare(table))
    axes = [
        np.arange(0.01, 0.7, 0.015),
        np.arange(1.6, 2.5, 0.1),
        np.arange(1.05, 1.5, 0.04),
        # The second mode is a spike, about 1 ms wide, just below one fast response.
        np.arange(0.355, 0.43, 0.0002),
    ]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 4)
    parts = np.array_split(grid, 200)
    heights = np.concatenate([likelihood.terms_at(each).sum(axis=1) for each in parts])
    heights += stats.lognorm(0.7, scale=[1.3, 0.25]).logpdf(grid[:, 2:]).sum(axis=1) - np.log(10)
    heights += sum(np.log(axis[1] - axis[0]) for axis in axes)

    assert logsumexp(heights[grid[:, 3] > 0.385]) == pytest.approx(33.82, abs=0.05)
    found = ideomotor.fit(file, model, where=keep).fits["log_evidence"].item()
    assert found == pytest.approx(logsumexp(heights), abs=0.1)
    assert found > 34.15
