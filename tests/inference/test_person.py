import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.person import importance, posterior
from ideomotor.inference.person.fit import SUMMARIES, fit_person, generator
from ideomotor.inference.space import Space, Varied
from tests.inference import toys

VALUES = np.random.default_rng(0).normal(2.3, 1, 50)


def fitted(model, values=VALUES, table=None, **changes):
    space = dataclasses.replace(Space.default(model), **changes)
    table = pd.DataFrame({"value": values}) if table is None else table
    fit = fit_person(Likelihood(space, model.prepare(table)), generator(0))
    rows = zip(fit.names, fit.summaries, strict=True)
    return fit, {" ".join(n).strip(): dict(zip(SUMMARIES, row, strict=True)) for n, row in rows}


def conjugate(values):
    """The posterior and log evidence of a mean with prior Normal(0, 2)."""
    variance = 1 / (len(values) + 1 / 4)
    evidence = stats.multivariate_normal(cov=np.eye(len(values)) + 4).logpdf(values)
    return stats.norm(variance * values.sum(), variance**0.5), evidence


def summed(means):
    return stats.norm.logpdf(VALUES, means[..., None]).sum(axis=-1)


def test_a_conjugate_mean():
    fit, rows = fitted(toys.Mean())
    exact, evidence = conjugate(VALUES)
    expected = [exact.mean(), exact.std(), *exact.interval(0.95)]
    assert [*rows["mean"].values()][:4] == pytest.approx(expected, abs=0.15 * exact.std())
    assert rows["mean"]["best"] == pytest.approx(VALUES.mean(), abs=1e-4)
    assert rows["double"]["sd"] == pytest.approx(2 * exact.std(), rel=0.1)
    assert fit.log_evidence == pytest.approx(evidence, abs=4 * fit.evidence_error)
    assert fit.bic == pytest.approx(np.log(50) - 2 * summed(VALUES.mean()[None])[0])


def test_two_modes_get_their_shares():
    fit, _ = fitted(toys.Squared())
    grid = np.linspace(-4, 4, 8001)
    heights = summed(grid**2) + stats.norm.logpdf(grid, 0.5, 2)
    assert fit.log_evidence == pytest.approx(logsumexp(heights) + np.log(1e-3), abs=0.06)
    share = np.exp(logsumexp(heights[grid > 0]) - logsumexp(heights))
    assert (fit.draws > 0).mean() == pytest.approx(share, abs=0.04)


def test_steps_and_whole_numbers():
    fit, rows = fitted(toys.Stepped())
    wholes, quarters = np.meshgrid(np.arange(1, 5), np.arange(8) / 4)
    heights = summed(wholes + quarters)
    assert fit.log_evidence == pytest.approx(logsumexp(heights) - np.log(32), abs=0.08)
    assert fit.log_likelihood == pytest.approx(heights.max())
    expected = (wholes * np.exp(heights - logsumexp(heights))).sum()
    assert rows["whole"]["estimate"] == pytest.approx(expected, abs=0.05)


def banana_evidence():
    bend, total = np.meshgrid(np.linspace(-5, 5, 401), np.linspace(1, 4, 301))
    prior = stats.norm.logpdf(bend) + stats.norm.logpdf(total - bend**2, 0, 2)
    return logsumexp(summed(total) + prior) + np.log(0.025 * 0.01)


def test_a_curved_ridge():
    fit, _ = fitted(toys.Banana())
    assert fit.status == "ok"
    assert fit.log_evidence == pytest.approx(banana_evidence(), abs=0.1)


def test_chains_take_over_where_adaptation_stalls(monkeypatch):
    monkeypatch.setattr(importance.Sampler, "learn", lambda self, sample: None)
    monkeypatch.setattr(posterior, "least_effective", lambda wanted: wanted)
    calls = []
    chains = posterior.sample_chains

    def brief_chains(density, slope, starts, covariance, wanted, rng):
        calls.append(wanted)
        return chains(density, slope, starts, covariance, 100, rng)

    monkeypatch.setattr(posterior, "sample_chains", brief_chains)
    fit, _ = fitted(toys.Banana())
    assert calls
    assert fit.log_evidence == pytest.approx(banana_evidence(), abs=0.1)


def test_what_stays_bad_is_marked_unreliable(monkeypatch):
    monkeypatch.setattr(importance.Sampler, "learn", lambda self, sample: None)
    fit, _ = fitted(toys.Rough(), np.tile(VALUES, 200))
    assert fit.status == "unreliable"
    assert "effective draws" in fit.notes[-1]


def test_twenty_levels():
    table = pd.DataFrame({"value": np.tile(VALUES, 4), "level": np.arange(200) // 10})
    varied = {"mean": Varied("level", tuple(map(str, range(21))))}
    fit, rows = fitted(toys.Mean(), table=table, varied=varied)
    exact = [conjugate(values) for values in table["value"].to_numpy().reshape(20, 10)]
    assert fit.log_evidence == pytest.approx(sum(each[1] for each in exact), abs=0.15)
    for level, (known, _) in enumerate(exact):
        assert rows[f"mean {level}"]["estimate"] == pytest.approx(known.mean(), abs=0.04)
        assert rows[f"double {level}"]["best"] == pytest.approx(2 * rows[f"mean {level}"]["best"])
    assert "mean 20" not in rows


def test_robust_uncertainty_is_the_sandwich_and_never_narrower():
    wide = 4 * VALUES
    _, rows = fitted(toys.RobustMean(), wide - wide.mean())
    assert rows["mean"]["sd"] == pytest.approx(1 / np.sqrt(50 / wide.var(ddof=1) + 1 / 4), rel=0.07)
    _, rows = fitted(toys.RobustMean(), VALUES / 10)
    assert rows["mean"]["sd"] == pytest.approx(conjugate(VALUES)[0].std(), rel=0.07)


def test_a_recipe_has_no_uncertainty_or_evidence():
    fit, rows = fitted(toys.Recipe())
    assert rows["mean"]["estimate"] == np.median(VALUES)
    assert np.isnan([rows["mean"]["sd"], fit.log_evidence]).all()


def test_with_everything_held_it_only_scores():
    fit, _ = fitted(toys.Mean(), priors={}, held={"mean": 2.0})
    assert fit.log_likelihood == fit.log_evidence == pytest.approx(summed(np.array([2.0]))[0])


def test_a_missing_value_in_an_excluded_trial_changes_nothing():
    table = pd.DataFrame({"value": [np.nan, *VALUES], "excluded": ["missing"] + [""] * 50})
    fit, _ = fitted(toys.Mean(), table=table)
    assert fit.log_likelihood == pytest.approx(fitted(toys.Mean())[0].log_likelihood)


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_pareto_k_finds_a_known_tail(shape):
    weights = stats.genpareto(shape).rvs(400_000, random_state=0)
    assert importance.pareto_tail(weights)[0] == pytest.approx(shape, abs=0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("least", [0.0, 1e-318])
def test_pareto_k_of_flat_tails(least):
    weights = np.append(least * np.arange(1, 1000), 1.0)
    assert importance.pareto_tail(weights)[0] == np.inf
    assert importance.pareto_tail(np.ones(1000))[0] == -np.inf
