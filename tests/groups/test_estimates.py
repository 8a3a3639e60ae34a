"""`groups` on a fit's estimates, against the answers of exact normal theory."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ideomotor
from ideomotor import Result
from tests.groups.studies import noisy_fit

PATIENT = np.repeat([0, 1], 20)


def study(errors, correlation=0.0, shift=(0, 0), sd=0.3):
    rng = np.random.default_rng(0)
    truth = 1.2 + np.outer(PATIENT, shift) + rng.normal(0, sd, (40, 2))
    fit = noisy_fit(rng, truth, np.broadcast_to(errors, 40), correlation)
    groups = np.where(PATIENT, "patient", "control")
    return fit, pd.DataFrame({"subject": fit.fits["subject"], "group": groups})


def without_priors(fit, errors, correlation=0.0):
    """Each person's maximum-likelihood values, (people, 2)."""
    means = fit.estimates.pivot(index="subject", columns="parameter", values="estimate").to_numpy()
    return means + np.square(errors)[:, None] * means @ [[1, correlation], [correlation, 1]]


def difference(tables, formula, people, **options):
    return ideomotor.groups(tables, formula, participants=people, **options).contrasts.iloc[0]


def test_the_priors_pull_is_taken_out_of_both_parameters(tmp_path):
    errors = np.where(PATIENT, 0.6, 0.15)
    fit, people = study(errors, 0.7, shift=(0, 0.5))
    exact = people.assign(a=without_priors(fit, errors, 0.7)[:, 0])
    expected = difference(exact, "a ~ group", None)
    result = ideomotor.groups(fit.save(tmp_path).path, "a ~ group", participants=people)
    assert result.contrasts["estimate"][0] == pytest.approx(expected.estimate, abs=0.06)
    assert result.contrasts["se"][0] == pytest.approx(expected.se, rel=0.25)
    pulled = result.data.groupby("group")["a_uncorrected"].mean()
    assert pulled["patient"] - pulled["control"] < expected.estimate - 0.3
    assert "pseudo-values" in result.report


@pytest.mark.parametrize("outcome", ["a", "log(a)", "scale(a)", "I(a - b)", "ratio"])
def test_precise_estimates_are_analysed_as_they_are(outcome):
    fit, people = study(0.002)
    wide = fit.estimates.pivot(index="subject", columns="parameter", values="estimate")
    ours, plain = (
        difference(tables, f"{outcome} ~ group", people, derive={"ratio": "a / b"})
        for tables in (fit, wide.reset_index())
    )
    assert [ours.estimate, ours.se] == pytest.approx([plain.estimate, plain.se], abs=1e-3)


@pytest.mark.parametrize("bare", [False, True])
def test_an_estimate_that_says_nothing_counts_for_nothing(bare):
    errors = np.where(np.arange(40) < 35, 0.02, 20)
    fit, people = study(errors, sd=0.1)
    ours = difference(fit.estimates if bare else fit, "a ~ group", people)
    rest = difference(fit, "a ~ group", people.assign(error=errors), where="error < 1")
    assert [ours.estimate, ours.se] == pytest.approx([rest.estimate, rest.se], abs=0.012)


def test_a_noisy_predictor_keeps_its_slope():
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 0.5, (300, 2))
    fit = noisy_fit(rng, truth, np.full(300, 0.45))
    people = pd.DataFrame({"subject": fit.fits["subject"], "y": rng.normal(truth[:, 0], 0.2)})
    result = ideomotor.groups(fit, "y ~ a", participants=people)
    slope = result.contrasts.iloc[0]
    assert slope.lower < 1 < slope.upper
    assert slope.lower > np.polyfit(result.data["a_uncorrected"], result.data["y"], 1)[0]


@pytest.mark.parametrize("slope", [0, 0.6])
def test_errors_that_go_together_are_no_relation_between_parameters(slope):
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 0.5, (200, 2)) @ [[1, 0], [slope, 1]]
    result = ideomotor.groups(noisy_fit(rng, truth, np.full(200, 0.45), 0.9), "a ~ b")
    assert result.contrasts["lower"][0] < slope < result.contrasts["upper"][0]
    assert result.contrasts["se"][0] < 0.2


def test_a_parameter_that_the_data_say_nothing_of_is_named():
    fit, people = study(30.0)
    result = ideomotor.groups(fit, "a ~ group", participants=people)
    assert "say little about a" in " ".join(result.warnings)
    assert result.tests["p_robust"][0] > 0.05


def test_levels_slopes_sessions_and_models_find_their_own_draws():
    rng, ids = np.random.default_rng(0), [f"s{number}" for number in range(8)]
    labels = {"subject": ids, "session": ["1", "2"], "model": ["m", "n"], "a_level": ["x", "y"]}
    means = xr.DataArray(rng.normal(size=(8, 2, 2, 2)), labels)
    jitter = xr.DataArray(rng.normal(0, 1e-3, (2, 600)), dims=("chain", "draw"))
    slopes = 2 * means.isel(a_level=0, drop=True)
    rows = [
        means.rename(a_level="level").to_dataframe("estimate").reset_index().assign(scale=""),
        slopes.to_dataframe("estimate").reset_index().assign(level="theta", scale="natural"),
    ]
    estimates = pd.concat(rows).assign(parameter="a", sd=1e-3)
    posterior = {"posterior": xr.Dataset({"a": jitter + means, "a[theta]": jitter + slopes})}
    fit = Result("fit", {"estimates": estimates}, {}, posterior=posterior)
    for formula in ("n.a ~ level + session", "m.a_theta ~ session"):
        data = ideomotor.groups(fit, f"{formula} + (1 | subject)").data
        name = formula.split()[0]
        np.testing.assert_allclose(data[name], data[f"{name}_uncorrected"], atol=1e-3)


@pytest.mark.parametrize("table", ["notes", "fits"])
def test_a_fits_notes_and_misfits_travel(table):
    fit, people = study(0.05)
    notes = np.where(np.arange(40) % 30 < 2, [f"{n} trials were slow" for n in range(40)], "")
    fit.tables["fits"] = fit.fits.assign(misfit=np.arange(40) > 36)
    noted = fit.fits.assign(note=notes)
    fit.tables[table] = noted if table == "fits" else noted[notes != ""]
    result = ideomotor.groups(fit, "a ~ group", participants=people, where="subject != 's001'")
    (warning,) = (text for text in result.warnings if "were slow" in text)
    assert "'s031'" in warning
    assert "'s001'" not in warning
    assert "misfits 0 of 19 people in 'control' and 3 of 20 people in" in result.findings[0]


def test_the_estimate_column_is_corrected_like_its_parameter():
    fit, people = study(np.where(PATIENT, 0.6, 0.15))
    named = difference(fit, "a ~ group", people)
    long = difference(fit, "estimate ~ group", people, where="parameter == 'a'")
    assert [long.estimate, long.se] == pytest.approx([named.estimate, named.se])


def test_bands_are_those_of_the_fitted_estimates():
    fit, people = study(0.6, sd=0)
    data = ideomotor.groups(fit, "y ~ cut(a, 1)", participants=people.assign(y=range(40))).data
    assert list(data["cut(a, 1)"] == "over 1") == list(fit.estimates["estimate"][:40] > 1)
