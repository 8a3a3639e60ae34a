"""Agreement with lme4 1.1-31's answers on public and simulated data."""

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor.stats.mixed.model import MixedModel
from ideomotor.tables.formulas.parsing import parse
from tests.support import shared

FILES = {"sleep": "sleepstudy", "orth": "orthodont", "dye": "dyestuff2"}


def answers(name):
    return pd.read_csv(shared(f"mixed/{name}.csv"))


@pytest.fixture(scope="module")
def results():
    return {
        row.model: ideomotor.groups(
            shared(f"mixed/{FILES[row.model.split('_')[0]]}.csv"),
            row.formula.replace("Sex", "factor(Sex, ref='Male')"),
        )
        for row in answers("fits").itertuples()
    }


def test_fits(results):
    for row in answers("fits").itertuples():
        ours = results[row.model].fits.iloc[0]
        assert (ours.n_rows, ours.n_parameters, ours.singular) == (row.n, row.npar, row.singular)
        assert [ours.log_likelihood, ours.aic, ours.bic] == pytest.approx(
            [row.loglik, row.aic, row.bic], abs=1e-4
        )
        assert ours.sigma == pytest.approx(row.sigma, rel=1e-3)
        assert ours.status == "ok"


def test_coefficients(results):
    for model, theirs in answers("coefficients").groupby("model"):
        ours, columns = results[model].coefficients, ["estimate", "se", "t"]
        assert list(ours["term"]) == list(theirs["term"])
        np.testing.assert_allclose(ours[columns], theirs[columns], rtol=1e-3)


def test_variance_components(results):
    for model, theirs in answers("variance_components").groupby("model"):
        ours = results[model].variances
        assert list(ours["group"]) == list(theirs["grp"])
        spread = ours["sd"].fillna(ours["correlation"])
        np.testing.assert_allclose(spread, theirs["sdcor"], rtol=2e-3, atol=1e-4)


def test_likelihood_ratios(results):
    reported = 0
    for row in answers("lrt").itertuples():
        small, full = results[row.reduced], results[row.full]
        chisq = 2 * (full.fits.log_likelihood[0] - small.fits.log_likelihood[0])
        assert chisq == pytest.approx(row.chisq, abs=1e-4)
        dropped = set(full.tests["term"]) - set(small.tests["term"])
        if len(dropped) == 1:
            test = full.tests.set_index("term").loc[dropped.pop()]
            assert [test.chisq, test.df, test.p] == pytest.approx(
                [row.chisq, row.df, row.p], rel=1e-3, abs=0
            )
            reported += 1
    assert reported == 8


def test_main_effects_are_tested_without_their_interaction(results):
    tests = results["orth_int"].tests
    np.testing.assert_allclose(tests["chisq"][:2], results["orth_add"].tests["chisq"])


def test_no_simulated_study_is_missed():
    studies = dict(list(answers("simulated").groupby("k")))
    for row in answers("simulated_fits").itertuples():
        fit = MixedModel(parse(f"y ~ factor(g) * cond + ({row.re} | s)"), studies[row.k]).best
        assert fit.converged
        assert fit.log_likelihood > row.ll - 1e-6, row
