"""Formulas on a parameter, within a person and in a population."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor import InputError, Normal, Parameter, Prepared
from ideomotor.engine import jnp
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.population import sampling
from ideomotor.inference.request import Request
from ideomotor.inference.specification import Specification
from ideomotor.tables import Reading
from tests.inference.toys import Mean, normal

LOGISTIC = f"{Path(__file__).parents[2] / 'docs/examples/logistic.py'}:Logistic"


def study(people=1, trials=60, seed=0, spread=0.0):
    """value = 1 + 0.5·theta + 0.8·hard − 0.4·theta·hard + noise, with theta about 3."""
    rng, parts = np.random.default_rng(seed), []
    for number in range(people):
        theta, hard = rng.normal(3, 2, trials), np.arange(trials) % 2
        slope = 0.5 + spread * rng.normal()
        value = 1 + slope * theta + 0.8 * hard - 0.4 * theta * hard + rng.normal(size=trials)
        kind = np.where(hard, "hard", "easy")
        parts.append(pd.DataFrame({"value": value, "theta": theta, "kind": kind}))
        parts[-1] = parts[-1].assign(subject=f"p{number}", group="ab"[number % 2])
    return pd.concat(parts, ignore_index=True)


def likelihood_of(model, data, **options):
    request = Request(model, **options)
    frame = request.paradigm.read(data, Reading()).frame
    (space,) = Specification(request, frame).spaces
    return Likelihood(space, space.model.prepare(frame))


class Lagging(Mean):
    """Each term depends on the one before, so its cells cannot be taken apart."""

    name = "lagging"
    parameters = (Parameter("mean", "Weight of the last value", 0.0, Normal(0, 1)),)

    def log_likelihood(self, values, data):
        last = jnp.concatenate([jnp.zeros(1), data["value"][:-1]])
        return normal(data["value"], values["mean"] * last)


def test_a_regression_has_the_exact_posterior_and_evidence():
    data = study()
    result = ideomotor.fit(data, Mean, vary="mean ~ theta * kind")
    rows = result.estimates.query("parameter == 'mean'")
    assert list(rows["level"]) == ["", "theta", "kind", "theta:kind"]
    assert list(rows["scale"]) == ["", "natural", "natural", "natural"]
    theta, hard = data["theta"] - data["theta"].mean(), data["kind"] == "hard"
    slopes = np.column_stack([theta, hard, theta * hard]).astype(float)
    x = np.column_stack([np.ones(len(data)), slopes - slopes.mean(axis=0)])
    prior = Mean.parameters[0].prior
    sds = prior.sd / np.r_[1, slopes.std(axis=0)]
    covariance = np.linalg.inv(x.T @ x + np.diag(sds**-2))
    mean = covariance @ x.T @ (data["value"] - prior.mean) + np.r_[prior.mean, 0, 0, 0]
    assert np.abs((rows["estimate"] - mean) / rows["sd"]).max() < 0.1
    np.testing.assert_allclose(rows["sd"], np.sqrt(np.diag(covariance)), rtol=0.08)
    marginal, residual = np.eye(len(x)) + x * sds**2 @ x.T, data["value"] - prior.mean
    evidence = -0.5 * np.linalg.slogdet(2 * np.pi * marginal)[1]
    evidence -= 0.5 * residual @ np.linalg.solve(marginal, residual)
    assert result.fits["log_evidence"].item() == pytest.approx(evidence, abs=0.15)
    np.testing.assert_allclose(result.trials["mean"], x @ rows["best"])
    assert "mean[theta]" in result.posterior["posterior"]


def test_terms_that_depend_on_others_see_them_all():
    data = study(trials=30)
    likelihood = likelihood_of(Lagging, data, vary="mean ~ theta")
    assert not likelihood.independent
    assert likelihood_of(Mean, data, vary="mean ~ theta").independent
    weights = 0.3 + 0.1 * (data["theta"] - data["theta"].mean())
    expected = normal(data["value"].to_numpy(), (weights * data["value"].shift().fillna(0)).values)
    np.testing.assert_allclose(likelihood.terms_at(np.array([[0.3, 0.1]]))[0], expected)


@pytest.mark.parametrize(("name", "link"), [("boundary", np.log), ("stability", None)])
def test_each_trial_is_scored_as_if_its_value_held_throughout(name, link):
    data = ideomotor.simulate("dbm-ddm:plain=yes", 1, 24).assign(theta=np.linspace(-1, 1, 24))
    varying = likelihood_of("dbm-ddm:plain=yes", data, vary=f"{name} ~ theta")
    plain = likelihood_of("dbm-ddm:plain=yes", data)
    base = plain.space.constrain(plain.space.point({}))
    at = list(plain.space.priors).index(name)
    scaled = np.log(base[at] if link else base[at] / (1 - base[at])) + 0.4 * data["theta"]
    points = np.tile(base, (24, 1))
    points[:, at] = np.exp(scaled) if link else 1 / (1 + np.exp(-scaled))
    found = varying.terms_at(np.insert(base, at + 1, 0.4)[None])[0]
    np.testing.assert_allclose(found, np.diag(plain.terms_at(points)))


def test_every_way_of_writing_it_is_the_same():
    data = study()

    def estimates(vary):
        return ideomotor.fit(data, Mean, vary=vary).estimates

    for one, other in [
        ({"mean": "kind"}, ["mean=kind"]),
        ({"mean": "~ theta"}, "mean ~ theta + (theta | subject)"),
    ]:
        pd.testing.assert_frame_equal(estimates(one), estimates(other))
    both = estimates(["mean=kind", "mean ~ theta"]).query("parameter == 'mean'")
    assert list(both["level"]) == ["easy", "hard", "theta"]
    raw, scaled = (estimates(f"mean ~ {x}")["best"][1] for x in ("theta", "scale(theta)"))
    assert scaled == pytest.approx(raw * data["theta"].std(), rel=1e-3)


def test_each_levels_value_is_that_at_the_average_of_a_score_that_interacts_with_it():
    data = study(trials=400)
    data["theta"] += 4 * (data["kind"] == "hard")
    data["value"] = 2 * (data["theta"] - data["theta"].mean()) * (data["kind"] == "hard")
    rows = ideomotor.fit(data, Mean, vary=["mean=kind", "mean ~ theta * kind"]).estimates
    best = rows.query("parameter == 'mean'").set_index("level")["best"].to_dict()
    assert best == pytest.approx({"easy": 0, "hard": 0, "theta": 0, "theta:kind": 2}, abs=0.01)


def test_a_population_of_slopes():
    data = study(16, 40, spread=0.2)
    result = ideomotor.fit(data, Mean, effects="mean ~ theta * kind + group")
    assert result.ok
    rows = result.population.set_index("term")
    truth = {"theta": 0.5, "kind": 0.8 - 0.4 * 3, "theta:kind": -0.4, "sd:theta": 0.2}
    for term, value in (truth | {"group": 0, "theta:group": 0}).items():
        assert abs(rows.loc[term, "estimate"] - value) < 3 * rows.loc[term, "sd"] < 1.5, term
    people = result.estimates.query("level == 'theta'")
    assert len(people) == 16
    assert rows.loc["theta", "estimate"] == pytest.approx(people["estimate"].mean(), abs=0.01)
    assert any("higher per unit of theta, at kind easy" in text for text in result.findings)


def test_groups_takes_a_slope_as_an_outcome_of_its_own():
    data = study(6, 20)
    fitted = ideomotor.fit(data, Mean, vary="mean ~ theta")
    people = data[["subject", "group"]].drop_duplicates()
    for outcome, level in {"mean": "", "mean_theta": "theta"}.items():
        tested = ideomotor.groups([fitted, people], f"{outcome} ~ group")
        rows = fitted.estimates.query(f"parameter == 'mean' and level == '{level}'")
        assert list(tested.data[f"{outcome}_uncorrected"]) == list(rows["estimate"])


def test_a_users_model_gets_formulas_and_their_recovery():
    result = ideomotor.recover(LOGISTIC, 6, 60, vary="bias ~ I(cue^2)", workers=1)
    assert list(result.recovery["level"]) == ["I(cue^2)" if n == 2 else "" for n in range(3)]
    assert (result.recovery["coverage"] > 0.6).all()


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        (
            {"vary": "mean ~ theta"},
            {"theta": [np.nan] + [1, 2, 3] * 13},
            "theta is missing for 'p0'",
        ),
        ({"vary": "mean ~ theta"}, {"theta": 1.0}, "theta is constant within each person"),
        ({"vary": "mean ~ group"}, {}, "group is constant within each person"),
        ({"vary": "mean ~ theta + I(2 * theta)"}, {}, r"rank-deficient: 'I\(2 \* theta\)'"),
        ({"effects": "mean ~ theta + I(2 * theta)"}, {}, r"rank-deficient: 'I\(2 \* theta\)'"),
        ({"vary": "mean ~ kind"}, {"kind": [*"ab" * 15, *"a" * 10]}, "person p3, kind is 'a'"),
        ({"effects": "mean ~ kind"}, {"kind": [*"b", *"a" * 39]}, "kind differs .* of p0"),
        ({"vary": "mean ~ 0 + theta + kind"}, {}, "Keep the intercept"),
        ({"vary": "mean ~ theta + (1 | kind)"}, {}, "random term"),
        ({"vary": ["mean ~ theta", "mean ~ kind"]}, {}, "Two formulas are on mean"),
        ({"vary": "mean ~ thetta"}, {}, "Unknown column 'thetta'"),
        ({"vary": "mean ~ 0"}, {}, "Keep the intercept"),
        ({"vary": "mean"}, {}, "Write"),
    ],
)
def test_refusals_name_the_cause_before_any_fit(options, change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        ideomotor.fit(study(4, 10).assign(**change), Mean, **options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_each_person_is_prepared_once():
    prepared = []

    class Counting(Mean):
        def prepare(self, table) -> Prepared:
            prepared.append(table["subject"].iloc[0])
            return super().prepare(table)

    ideomotor.fit(study(4, 10), Counting, hierarchical=True, workers=1)
    assert sorted(prepared) == ["p0", "p1", "p2", "p3"]


def test_pooling_resumes_where_it_was_interrupted(tmp_path, monkeypatch):
    data = ideomotor.simulate(LOGISTIC, 6, 40)
    whole = ideomotor.fit(data, LOGISTIC, hierarchical=True)
    mix, rounds = sampling._mix, []

    def interrupted(arrays, thin, rough, *rest):
        rounds.append(rough)
        if len(rounds) == 2:
            raise KeyboardInterrupt
        return mix(arrays, thin, rough, *rest)

    monkeypatch.setattr(sampling, "_mix", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ideomotor.fit(data, LOGISTIC, hierarchical=True, out=tmp_path / "out")
    resumed = ideomotor.fit(data, LOGISTIC, hierarchical=True, out=tmp_path / "out")
    assert rounds.count(True) == 1
    pd.testing.assert_frame_equal(resumed.population, whole.population)
    pd.testing.assert_frame_equal(resumed.estimates, whole.estimates)
