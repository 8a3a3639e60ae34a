"""Slopes against plain NUTS on real data, and their coverage of planted values."""

import numpy as np
import pandas as pd
import pytest

from ideomotor.inference.population import gibbs
from ideomotor.inference.population.pooling import pool_people
from ideomotor.inference.request import Request
from ideomotor.inference.specification import Specification
from ideomotor.runner import Runner
from ideomotor.tables import Reading
from tests.population.plain_nuts import plain_nuts
from tests.support import shared

pytestmark = pytest.mark.slow


def pooled(request, frame, seed=0):
    study, runner = Specification(request, frame), Runner(1, progress=False)
    return study, pool_people(study.fit(seed, runner), study.effects, seed, runner)


def test_cavanagh_agrees_with_plain_nuts(monkeypatch):
    monkeypatch.setattr(gibbs, "OUTLIERS", 1e-12)
    data = pd.read_csv(shared("choice/hddm/cavanagh_theta_nn.csv"))
    data = data.rename(columns={"subj_idx": "subject", "response": "correct", "stim": "pair"})
    data["stimulus"] = np.random.default_rng(0).choice(["left", "right"], len(data))
    request = Request("ddm:plain=yes", effects="boundary ~ theta * conf")
    frame = request.paradigm.read(data, Reading()).frame
    study, result = pooled(request, frame)
    assert (result.table["status"] == "ok").all()
    (space,) = study.spaces
    people = np.stack(
        [outcome.fit.draws for outcome in result.fits.outcomes["ddm:plain=yes"]], axis=1
    )
    slopes = np.array([coordinate.slope for coordinate in space.coordinates])
    tables = [person.table(frame) for person in study.people]
    theirs, divergences = plain_nuts(space, tables, people[0], slopes, draws=1000)
    table, shifts = result.table.set_index(["parameter", "term"]).index, {}
    for at, c in enumerate(space.coordinates):
        mean, sd = (c.level, f"sd:{c.level}") if c.slope else ("mean", "sd")
        for name, term in {"mean": mean, "sd": sd}.items():
            ours = result.draws[table.get_loc((c.parameter, term))].ravel()
            ours = c.prior.unconstrain(ours) if term == "mean" else ours
            other = theirs[name][:, at]
            shifts[c.parameter, term] = abs(ours.mean() - other.mean()) / other.std()
    apart = np.abs(people.mean(0) - theirs["people"].mean(0)) / theirs["people"].std(0)
    print(f"\n{divergences} divergences; people {apart.max():.2f}\n{pd.Series(shifts).round(2)}")
    print(result.table[["parameter", "term", "estimate", "lower", "upper"]])
    assert max(shifts.values()) < 0.2
    assert apart.max() < 0.2


def walked(boundary, drift, rng, step=2e-4):
    """Accuracy and time by small steps, with the bounds drawn in for the steps' overshoot."""
    place, time = np.zeros(len(boundary)), np.zeros(len(boundary))
    half = boundary / 2 - 0.5826 * step**0.5
    while len(going := np.flatnonzero(np.abs(place) < half)):
        place[going] += drift[going] * step + step**0.5 * rng.standard_normal(len(going))
        time[going] += step
    return place > 0, time


def test_a_planted_slope_is_covered_in_people_and_in_populations():
    studies, people, trials = 40, 10, 96
    request = Request("ddm:plain=yes", {"lapse": 0, "nondecision": 0.3}, effects="boundary ~ theta")
    covered = {"alone": [], "shrunken": [], "population": []}
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        slopes, who = rng.normal(0.1, 0.05, people), np.repeat(range(people), trials)
        theta = rng.standard_normal(len(who))
        boundary = rng.lognormal(0.3, 0.15, people)[who] * np.exp(slopes[who] * theta)
        correct, time = walked(boundary, rng.normal(1.5, 0.3, people)[who], rng)
        data = pd.DataFrame({"subject": who, "theta": theta, "correct": correct, "rt": time + 0.3})
        data["stimulus"] = rng.choice(["left", "right"], len(who))
        study = Specification(request, request.paradigm.read(data, Reading()).frame)
        alone = study.fit(seed, runner := Runner(1, progress=False))
        result = pool_people(alone, study.effects, seed, runner)
        for name, fits in {"alone": alone, "shrunken": result.fits}.items():
            rows = fits.estimates().query("level == 'theta'")
            covered[name] += list((rows["lower"] < slopes) & (slopes < rows["upper"]))
        (row,) = result.table.query("term == 'theta'").itertuples()
        covered["population"].append(row.lower < 0.1 < row.upper)
    shares = {name: np.mean(hits) for name, hits in covered.items()}
    print(f"\n{shares}")
    assert 0.9 <= shares["alone"] <= 0.99
    assert 0.9 <= shares["shrunken"] <= 0.99
    assert shares["population"] >= 0.9
