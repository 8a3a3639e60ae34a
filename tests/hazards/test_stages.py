"""What must not be invented or lost between a file, a fit, a population and a later fit."""

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor import Model, Normal, Paradigm, Parameter, Prepared, Role, Uniform
from ideomotor.engine import jax, jnp
from tests.inference.toys import Mean, normal
from tests.population.exact import study


class Predicting(Paradigm):
    name = "predicting"
    roles = (Role("guess", "A prediction"), Role("outcome", "0 or 1"))


class Learner(Model):
    """A delta rule that never thought about missed trials."""

    name = "learner"
    paradigm = Predicting()
    parameters = (Parameter("rate", "Learning rate", 0.3, Uniform(0, 1)),)

    def prepare(self, table):
        excluded = np.where(table["guess"].isna(), "no answer", table["excluded"])
        arrays = {name: table[name].to_numpy() for name in ("guess", "outcome")}
        arrays["begins"] = table["_run"].diff().fillna(1).to_numpy() != 0
        return Prepared(table.assign(excluded=excluded), arrays)

    def update(self, belief, trial, rate):
        return belief + rate * (trial["outcome"] - belief)

    def log_likelihood(self, values, data):
        def step(belief, trial):
            belief = jnp.where(trial["begins"], 0.5, belief)
            return self.update(belief, trial, values["rate"]), belief

        return normal(data["guess"], jax.lax.scan(step, 0.5, dict(data))[1])


class Comparing(Learner):
    """To this one a NaN looks like an outcome of 0."""

    def update(self, belief, trial, rate):
        return belief + rate * ((trial["outcome"] == 1) - belief)


class Forgetting(Learner):
    """This one says what a missed trial does."""

    def update(self, belief, trial, rate):
        return jnp.where(
            jnp.isnan(trial["outcome"]), 0.9 * belief, super().update(belief, trial, rate)
        )


class Masking(Learner):
    """So does this, by arithmetic that a NaN would spoil."""

    def update(self, belief, trial, rate):
        learned = super().update(belief, trial, rate)
        return trial["scored"] * learned + ~trial["scored"] * 0.9 * belief


@pytest.mark.parametrize(
    ("model", "decay"), [(Learner, 1), (Comparing, 1), (Forgetting, 0.9), (Masking, 0.9)]
)
def test_row_16_a_missed_trial_is_never_learned_from(model, decay):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"guess": rng.random(40), "outcome": rng.integers(2, size=40) * 1.0})
    data = data.assign(subject="a", trial=range(40), block=np.repeat([1, 2], 20))
    data.loc[[0, 3, 4, 20, 33], ["guess", "outcome"]] = np.nan
    expected = 0.0
    for row in data.itertuples():
        belief = 0.5 if row.trial % 20 == 0 else belief  # noqa: F821
        if np.isnan(row.guess):
            belief *= decay
        else:
            expected += normal(row.guess, belief)
            belief += 0.4 * (row.outcome - belief)
    result = ideomotor.fit(data, model, held={"rate": 0.4}, workers=1)
    assert result.fits["log_likelihood"].item() == pytest.approx(expected, abs=1e-9)
    assert result.fits["n_trials"].item() == 35


def test_row_13_one_odd_person_does_not_set_the_sd():
    means = np.r_[0.0, 2 + 0.2 * np.random.default_rng(0).standard_normal(31)]
    result = ideomotor.fit(study(means, 100), Mean, hierarchical=True, workers=1)
    sd = result.population.set_index("term").loc["sd"]
    assert sd["lower"] < means[1:].std() < sd["upper"] < 0.3
    assert list(result.notes["subject"][result.notes["note"].str.contains("unlike")]) == ["p0"]


def test_row_18_the_headline_is_the_populations():
    result = ideomotor.fit(study(np.full(8, 3.0), 2), Mean, hierarchical=True, workers=1)
    median = result.population["estimate"].iloc[0]
    assert any(f"medians, with 95% intervals, are mean {median:#.3g}" in t for t in result.findings)


class Shifted(Mean):
    name = "shifted"
    parameters = (*Mean.parameters, Parameter("shift", "Added to the mean", 0.0, Normal(0, 2)))

    def log_likelihood(self, values, data):
        return normal(data["value"], values["mean"] + values["shift"])


def test_from_passes_on_uncertainty_and_can_be_overruled():
    earlier = ideomotor.fit(study([1.0], 25), Mean)
    first = earlier.estimates.iloc[0]
    later = ideomotor.fit(study([1.5], 400, seed=1), Shifted, from_result=earlier)
    shift = later.estimates.set_index("parameter").loc["shift"]
    assert shift["upper"] - shift["lower"] > first["upper"] - first["lower"]
    assert shift["estimate"] == pytest.approx(1.5 - first["estimate"], abs=0.2)

    alike, unlike = (study([mean], 25, seed=2) for mean in (1.0, -2.0))
    both = ideomotor.fit(alike, Mean, from_result=earlier).estimates.iloc[0]
    assert both["sd"] == pytest.approx(50**-0.5, rel=0.1)
    overruled = ideomotor.fit(unlike, Mean, from_result=earlier).estimates.iloc[0]
    assert overruled["estimate"] == pytest.approx(unlike["value"].mean(), abs=0.05)


def test_from_never_counts_the_same_evidence_twice():
    data = study(np.linspace(-0.5, 0.5, 8), 10)
    earlier = ideomotor.fit(data, Mean, hierarchical=True, workers=1)
    for again in (data, data[data.index % 10 > 0]):
        sds = ideomotor.fit(again, Mean, from_result=earlier).estimates["sd"][::2]
        assert sds.min() > 0.28
    fresh = ideomotor.fit(study(np.linspace(-0.5, 0.5, 8), 10, seed=1), Mean, from_result=earlier)
    assert fresh.estimates["sd"][::2].median() == pytest.approx(20**-0.5, rel=0.05)


def test_a_nan_on_a_scored_trial_does_not_hide_the_missed_ones():
    data = pd.DataFrame({"guess": [0.5, np.nan, 0.5, 0.5], "outcome": [1, np.nan, np.nan, 0]})
    result = ideomotor.fit(data.assign(subject="a"), Forgetting, held={"rate": 0.4})
    expected = normal(0.5, np.array([0.5, 0.7 * 0.9, 0.7 * 0.81])).sum()
    assert result.fits["log_likelihood"].item() == pytest.approx(expected)
