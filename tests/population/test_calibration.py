"""The long checks whose results docs/hierarchy.md gives. To see them:

python -m pytest -m slow -s tests/population
"""

import numpy as np
import pandas as pd
import pytest
from numpyro.diagnostics import effective_sample_size
from scipy import stats

import ideomotor
from ideomotor.inference.population import gibbs
from ideomotor.inference.population.pooling import pool_people
from ideomotor.inference.request import Request
from ideomotor.inference.simulation import design
from ideomotor.inference.specification import Specification
from ideomotor.runner import Runner
from ideomotor.tables import Reading, public
from tests.population.plain_nuts import plain_nuts
from tests.support import shared

pytestmark = pytest.mark.slow

STUDIES = 100


def simulated(space, values, trials, rng, **columns):
    """A study of people with these `values`, a row each; `columns` have a value per person."""
    tables = []
    for at, own in enumerate(values.to_dict("records")):
        table = space.model.simulate(own | space.held, design(space, str(at), trials, rng), rng)
        tables.append(table.assign(**{name: each[at] for name, each in columns.items()}))
    return public(pd.concat(tables, ignore_index=True)).drop(columns="excluded")


def pooled(data, space, effects=(), vary=None, seed=0):
    """What `fit` computes, without its predictions and report."""
    frame = space.model.paradigm.read(data, Reading()).frame
    request = Request(space.model, space.held, space.priors, vary, effects)
    study, runner = Specification(request, frame, hierarchical=True), Runner(1, progress=False)
    pooled = pool_people(study.fit(seed, runner), study.effects, seed, runner)
    return pooled, [person.table(frame) for person in study.people]


def typical(space, count, rng):
    return pd.DataFrame([space.model.draw_person(rng) for _ in range(count)])


def test_a_planted_difference_and_slope_are_recovered():
    rng, (space,) = np.random.default_rng(1), Request("dbm-ddm:plain=yes").spaces()
    patient, score = np.arange(42) % 2, rng.uniform(0, 40, 42)
    values = typical(space, 42, rng).assign(
        drift=2.6 - 0.6 * patient + rng.normal(0, 0.3, 42),
        boundary=1.3 * np.exp(0.01 * (score - 20) + rng.normal(0, 0.1, 42)),
    )
    group = np.where(patient, "patient", "control")
    result = ideomotor.fit(
        simulated(space, values, 240, rng),
        "dbm-ddm:plain=yes",
        participants=pd.DataFrame({"subject": range(42), "group": group, "score": score}),
        effects=["drift ~ group", "boundary ~ score"],
        workers=1,
    )
    rows = result.population.set_index(["parameter", "term"])
    difference = rows.loc[
        ("drift", "group"), ["natural", "natural_lower", "natural_upper"]
    ].to_numpy(float)
    slope = rows.loc[("boundary", "score"), ["estimate", "lower", "upper"]].to_numpy(float)
    print(f"\ndifference {difference.round(2)}, slope {slope.round(4)}")
    assert result.ok
    assert difference[1] < -0.6 < difference[2] < 0
    assert 0 < slope[1] < 0.01 < slope[2]


def test_null_effects_are_seldom_found():
    (space,) = Request("ddm:plain=yes").spaces()
    found, unreliable = [], 0
    for seed in range(STUDIES):
        rng = np.random.default_rng([2, seed])
        columns = {"group": ["a", "b"] * 8, "score": rng.normal(20, 8, 16)}
        data = simulated(space, typical(space, 16, rng), 96, rng, **columns)
        data["side"] = rng.choice(["left", "right"], len(data))
        effects = ["drift ~ group", "boundary ~ score"]
        report = pooled(data, space, effects, {"drift": "side"}, seed)[0].report
        told = [bool(w.steps) and w.asked and not w.in_cell for w in report.wordings]
        table, rows = report.table, report.table[told].set_index("term")
        found.append((rows["lower"] > 0) | (rows["upper"] < 0))
        unreliable += (table["status"] != "ok").any()
    counts = pd.DataFrame(found).sum()
    print(f"\nexcluding zero: {counts.to_dict()}; unreliable studies: {unreliable}")
    assert set(counts.index) == {"group", "score", "side", "side:group"}
    assert (counts <= 0.1 * STUDIES).all()


def test_simulation_based_calibration():
    """Talts et al. (2018): truths drawn from the prior have uniform ranks in the posterior."""
    priors = {
        "prior_mean": "Beta(6, 6)",
        "drift": "LogNormal(ln 2.2, 0.25)",
        "boundary": "LogNormal(ln 1.3, 0.2)",
        "nondecision": "LogNormal(ln 0.25, 0.15)",
    }
    (space,) = Request("dbm-ddm:plain=yes", priors=priors).spaces()
    names, group = list(space.priors), np.arange(12) % 2
    drift = names.index("drift")
    ranks, unreliable = [], 0
    for seed in range(STUDIES):
        rng = np.random.default_rng([3, seed])
        mean = rng.normal(space.centre, space.spread)
        scale = 2 * space.spread * np.abs(rng.standard_normal(space.size))
        covariance = stats.invwishart(3 + space.size, np.diag(scale**2)).rvs(random_state=rng)
        sd, effects = np.sqrt(np.diag(covariance)), rng.normal(0, space.spread / group.std())
        ratios = np.exp(np.outer(group - 0.5, rng.normal(0, 0.5 * 2**0.5, space.size)))
        ordinary = ratios * rng.multivariate_normal(0 * mean, covariance, 12)
        outlying = rng.normal(0, space.spread, ordinary.shape)
        people = np.where(rng.random((12, 1)) < gibbs.OUTLIERS, outlying, ordinary)
        people += mean + np.outer(group - 0.5, effects)
        values = pd.DataFrame(space.constrain(people), columns=names)
        data = simulated(space, values, 96, rng, group=group)
        result = pooled(data, space, ["drift ~ group"], seed=seed)[0]
        truth = {"drift.group": effects[drift]}
        for at, name in enumerate(names):
            truth[f"{name}.mean"], truth[f"{name}.sd"] = space.constrain(mean)[at], sd[at]
            truth[name] = values.loc[0, name]
        draws = result.posterior()["posterior"].sel(subject="0")
        ranks.append({name: float((draws[name] < value).mean()) for name, value in truth.items()})
        unreliable += (result.table["status"] != "ok").any()
    ranks = pd.DataFrame(ranks)
    p = ranks.apply(lambda each: stats.kstest(each, "uniform").pvalue)
    covered = {level: ((ranks - 0.5).abs() < level / 2).mean() for level in (0.5, 0.95)}
    print(f"\n{pd.DataFrame({'p': p, **covered}).round(3)}\nunreliable studies: {unreliable}")
    print({level: round(each.mean(), 3) for level, each in covered.items()})
    assert p.min() > 0.05 / len(p)
    assert covered[0.95].mean() == pytest.approx(0.95, abs=0.02)
    assert covered[0.5].mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("source", ["simulated", "urai"])
def test_agreement_with_plain_nuts(source, monkeypatch):
    monkeypatch.setattr(gibbs, "OUTLIERS", 1e-12)
    (space,) = Request("dbm-ddm:plain=yes").spaces()
    standardised = ["stability", "prior_mean"]
    if source == "urai":
        data = shared("two-choice/urai2019/visual_motion_2afc_rt.csv")
    else:
        data = ideomotor.simulate("dbm-ddm:plain=yes", 12, 192, held={"boundary": 1.3}, seed=4)
        standardised.append("boundary")
    result, tables = pooled(data, space)
    outcomes = result.fits.outcomes["dbm-ddm:plain=yes"]
    ours = {"people": np.stack([each.fit.draws for each in outcomes], axis=1)}
    for term in ("mean", "sd"):
        ours[term] = result.draws[result.table["term"] == term].reshape(space.size, -1).T
    pairs = zip(space.priors.values(), ours["mean"].T, strict=True)
    ours["mean"] = np.column_stack([prior.unconstrain(each) for prior, each in pairs])
    theirs, divergences = plain_nuts(
        space, tables, ours["people"][0], np.isin(list(space.priors), standardised)
    )
    print(f"\n{source}: {divergences} divergences; SDs {ours['sd'].mean(axis=0).round(3)}")
    shifts = {}
    for name, draws in ours.items():
        spread = theirs[name].std(axis=0)
        shifts[name] = np.abs(draws.mean(axis=0) - theirs[name].mean(axis=0)) / spread
        ratio = draws.std(axis=0) / spread
        print(
            f"{name}: shift up to {shifts[name].max():.2f} (median {np.median(shifts[name]):.2f}), "
            f"SD ratio {ratio.min():.2f} to {ratio.max():.2f}, NUTS's effective draws from "
            f"{effective_sample_size(theirs[name][None]).min():.0f}"
        )
    assert (result.table["status"] == "ok").all()
    assert max(shifts["mean"].max(), shifts["sd"].max()) < 0.25
    assert np.quantile(shifts["people"], 0.95) < 0.25
