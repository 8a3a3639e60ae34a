"""Against posteriors that are known exactly."""

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor.inference.population import gibbs
from ideomotor.inference.population import sampling as population
from ideomotor.inference.population.convergence import convergence
from ideomotor.inference.population.surrogate import Probes, Surrogate, refit
from ideomotor.inference.space import Space
from tests.inference.toys import Mean, RobustMean, Squared
from tests.population.exact import Capped, Whole, by_quadrature, linear_mixed, moments, study

SCATTER = np.random.default_rng(1).standard_normal(16)
SPACE = Space.default(Mean())


def assert_close(draws, expected):
    mean, sd = expected
    assert np.abs((np.mean(draws, axis=0) - mean) / sd).max() < 0.2
    np.testing.assert_allclose(np.std(draws, axis=0), sd, rtol=0.15)


@pytest.mark.parametrize(
    ("model", "means", "shape"),
    [
        (Mean(), np.full(16, 0.5), lambda value: value),
        (Mean(), 3 + 2 * SCATTER, lambda value: value),
        (Squared(), (0.7 + 0.6 * SCATTER) ** 2, np.square),
        (Capped(), np.minimum(0.6 + 0.6 * SCATTER, 1), lambda value: np.minimum(value, 1)),
        (Whole(), np.arange(16) % 5 + 1, lambda value: value),
        (Whole(), np.full(16, 3), lambda value: value),
    ],
    ids=["no spread", "wide spread", "two modes", "plateau", "discrete", "all on one step"],
)
def test_one_parameter_against_quadrature(model, means, shape):
    data, space = study(means), Space.default(model)
    prior, seen = space.priors["mean"], data.groupby("subject", sort=False)["value"].mean()
    exact = by_quadrature(
        lambda free: -5 * (seen.to_numpy()[:, None] - shape(prior.constrain(free))) ** 2,
        space.centre[0],
        space.spread[0],
        prior.constrain,
    )
    # The SD's posterior has a long tail, whose width one run measures only to about 8%.
    result, again = (ideomotor.fit(data, model, hierarchical=True, seed=seed) for seed in (0, 1))
    assert result.ok
    draws = [run.posterior["posterior"]["mean.sd"].to_numpy() for run in (result, again)]
    assert_close(np.ravel(draws), exact["sd"])
    rows = {
        "mean": result.population.iloc[:1],
        "people": result.estimates.query("parameter == 'mean'"),
    }
    for name, own in rows.items():
        # A whole number may be all but certain.
        mean, sd = exact[name][0], np.maximum(exact[name][1], 0.1 * prior.discrete)
        assert np.abs((own["estimate"] - mean) / sd).max() < 0.2


def test_groups_levels_and_sessions_against_one_dense_gaussian(monkeypatch):
    monkeypatch.setattr(gibbs, "OUTLIERS", 1e-12)
    rng = np.random.default_rng(2)
    cells = pd.MultiIndex.from_product(
        [range(12), ["1", "2"], ["easy", "hard"]], names=["person", "session", "kind"]
    ).to_frame(index=False)
    # Person 0 missed a session, and person 1 never met the hard trials.
    cells = cells.query("not (person == 0 and session == '2' or person == 1 and kind == 'hard')")
    cells = cells.assign(patient=cells["person"] % 2).reset_index(drop=True)
    hard = cells["kind"] == "hard"
    means = rng.normal(0, 0.7, 12)[cells["person"]] + hard * (0.5 + cells["patient"])
    data = study(means + rng.normal(0, 0.3, len(cells)), **cells.to_dict("list"))
    data["subject"] = data["person"]
    result = ideomotor.fit(
        data, Mean(), by="session", vary={"mean": "kind"}, effects="mean ~ patient"
    )
    assert result.ok

    units = cells.drop_duplicates(["person", "session"])["patient"]
    indicator = pd.get_dummies(cells["session"] + cells["kind"]).to_numpy(float)
    fixed = np.hstack([indicator, indicator * (cells[["patient"]].to_numpy() - units.mean())])
    spread, person = SPACE.spread[0], cells["person"].astype(str) + "/"
    coefficients, sds, weights = linear_mixed(
        data["value"].to_numpy().reshape(-1, 10).mean(axis=1) - SPACE.centre[0],
        np.full(len(cells), 0.1**0.5),
        fixed,
        np.diag([spread**2] * 4 + [spread**2 / units.var(ddof=0)] * 4),
        [person, person + cells["session"], person + cells["kind"], cells.index],
        spread,
        cells["patient"].to_numpy() - 0.5,
    )
    medians, effects = coefficients[:, :4] + SPACE.centre[0], coefficients[:, 4:]
    expected = {
        ("", "", "mean"): medians.mean(axis=1),
        ("2", "hard", "mean"): medians[:, 3],
        ("", "", "patient"): effects.mean(axis=1),
        ("1", "hard", "patient"): effects[:, 1],
        ("", "hard - easy", "kind"): medians @ [-0.5, 0.5, -0.5, 0.5],
        ("2 - 1", "", "session"): medians @ [-0.5, -0.5, 0.5, 0.5],
        ("", "hard - easy", "kind:patient"): effects @ [-0.5, 0.5, -0.5, 0.5],
        ("2 - 1", "hard - easy", "session:kind:patient"): effects @ [1, -1, -1, 1],
    }
    for at, term in enumerate(["sd", "sd:session", "sd:kind", "sd:session:kind"]):
        expected["", "", term] = sds[:, at]
    rows = result.population.set_index(["session", "level", "term"])
    for key, draws in expected.items():
        mean, sd = moments(draws, weights)
        assert rows.loc[key, "estimate"] == pytest.approx(mean, abs=0.2 * sd), key
        assert rows.loc[key, "sd"] == pytest.approx(sd, rel=0.15), key
    lacking = result.estimates.query("subject == '1' and parameter == 'mean'")
    assert set(lacking["level"]) == {"easy"}


def test_a_robust_model_pools_its_widened_likelihood():
    """The noise is three times what the model assumes, and nobody truly differs."""
    data = study(np.zeros(16), trials=60, noise=3.0)
    naive, robust = (
        ideomotor.fit(data, model, hierarchical=True).posterior["posterior"]["mean.sd"]
        for model in (Mean(), RobustMean())
    )
    groups = data.groupby("subject", sort=False)["value"]
    seen, errors = groups.mean().to_numpy()[:, None], groups.sem().to_numpy()[:, None]
    exact = by_quadrature(
        lambda free: -0.5 * ((seen - free) / errors) ** 2, SPACE.centre[0], SPACE.spread[0]
    )
    assert_close(robust.to_numpy().ravel(), exact["sd"])
    assert naive.mean() > 1.5 * robust.mean()


def test_default_priors_leave_a_clear_result_alone_in_any_units():
    score = np.linspace(0, 1, 16)
    data = study(2 * score + 0.1 * SCATTER, 100, tiny=score / 1e3, huge=1e6 + 1e3 * score)
    fitted = np.polyfit(data["tiny"] * 1e3, data["value"], 1)[0]
    for name, unit in [("tiny", 1e-3), ("huge", 1e3)]:
        row = ideomotor.fit(data, Mean(), effects=f"mean ~ {name}").population.iloc[-1]
        assert row["estimate"] == pytest.approx(fitted / unit, abs=0.1 * row["sd"])


def test_a_population_with_two_far_modes_is_marked_unreliable(monkeypatch):
    monkeypatch.setattr(population, "_MOST_THINNING", 8)
    result = ideomotor.fit(study(np.full(16, 4.0)), Squared(), hierarchical=True)
    assert not result.ok
    assert result.population["status"].iloc[0] == "unreliable"
    assert any("did not pass its numerical checks" in each for each in result.warnings)


def test_surrogates_that_stay_wrong_are_caught(monkeypatch):
    def shifted(surrogate, *_):
        return Surrogate(0.0, np.array([[[10.0, -12.0], [-12.0, 14.4]]]))

    monkeypatch.setattr(population, "refit", shifted)
    monkeypatch.setattr(population, "_MOST_ROUNDS", 3)
    result = ideomotor.fit(study(np.ones(16)), Mean(), hierarchical=True)
    row = result.population.iloc[0]
    assert row["r_hat"] < 1.01
    assert (row["status"], row["bias"] > 1) == ("unreliable", True)


def test_a_surrogate_learns_a_likelihood_that_is_flat_along_a_ridge():
    rng = np.random.default_rng(0)

    def truth(points):
        return 7 - 2 * (points[:, 0] - points[:, 1] - 0.3) ** 2

    points, far = rng.standard_normal((2, 500, 2))
    probes = Probes(points, truth(points), np.full(500, -7 - np.log(500)))
    surrogate = Surrogate(8.0, np.diag([1.0, 1.0, 3.0])[None])
    for _ in range(3):
        surrogate = refit(surrogate, probes, probes, np.inf, rng)
    np.testing.assert_allclose(surrogate(far), truth(far), atol=0.02)


def test_convergence_is_judged_as_arviz_judges_it():
    arviz = pytest.importorskip("arviz")
    draws = np.random.default_rng(0).standard_normal((4, 1000))
    for step in range(1, 1000):
        draws[:, step] += 0.6 * draws[:, step - 1]
    (effective,), (r_hat,) = convergence(draws[..., None])
    assert effective == pytest.approx(float(arviz.ess(draws, method="bulk")), rel=0.05)
    assert r_hat == pytest.approx(float(arviz.rhat(draws)), abs=1e-3)
    draws[0] *= 2
    assert convergence(draws[..., None])[1] > 1.01
