"""`groups` claims no effect that unequal spreads, slopes or numbers of trials would fake."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor.stats.mixed.analysis import Analysis
from ideomotor.stats.mixed.model import MixedModel
from ideomotor.tables.formulas.parsing import parse
from tests.hazards.walkers import people


def spreads(rng, effect, sizes=(45, 15), sds=(1, 2.5)):
    """A row each for groups of these sizes and SDs, of which the last lies `effect` higher."""
    group = np.repeat(range(len(sizes)), sizes)
    y = rng.normal(effect * (group == group.max()), np.take(sds, group))
    return pd.DataFrame({"subject": range(len(y)), "group": np.take([*"abcd"], group), "y": y})


def slopes(rng, effect, people=20, items=40, item_sd=0.0):
    """People's effects of `task` vary about `effect`. Each item belongs to one task."""
    who, item = np.repeat(range(people), items), np.tile(range(items), people)
    hard = item % 2
    mean = rng.normal(size=people)[who] + rng.normal(effect, 0.6, people)[who] * (hard - 0.5)
    mean += rng.normal(0, item_sd, items)[item]
    frame = pd.DataFrame({"subject": who, "item": item, "task": np.where(hard, "hard", "easy")})
    return frame.assign(
        y=mean + rng.normal(size=len(who)), hit=(rng.logistic(size=len(who)) < mean).astype(int)
    )


CROSSED = partial(slopes, items=20, item_sd=0.4)
DESIGNS = {
    "unequal spreads": (spreads, "y ~ group", 2),
    "small groups": (partial(spreads, sizes=(10, 5)), "y ~ group", 4),
    "four groups": (partial(spreads, sizes=(20, 15, 10, 6), sds=(1, 1, 2, 3)), "y ~ group", 4),
    "equal spreads": (partial(spreads, sizes=(20, 20), sds=(1, 1)), "y ~ group", 0.9),
    "slopes": (slopes, "y ~ task + (1 | subject)", 0.45),
    "logistic slopes": (slopes, "hit ~ task + (1 | subject)", 0.65),
    "slopes and items": (CROSSED, "y ~ task + (1 | subject) + (1 | item)", 0.75),
}


def claims(name, studies, real):
    """The share of studies with p < 0.05, by the robust and the likelihood-ratio test."""
    simulate, text, effect = DESIGNS[name]
    frames = (simulate(np.random.default_rng(seed), effect * real) for seed in range(studies))
    tests = [Analysis(MixedModel(parse(text), f, f["subject"])).tests().iloc[0] for f in frames]
    return (pd.DataFrame(tests)[["p_robust", "p"]] < 0.05).mean()


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_false_claims_and_power(name):
    false, true = claims(name, 400, False), claims(name, 100, True)
    print(f"\n{name}: false {false.to_dict()}, true {true.to_dict()}")
    assert false["p_robust"] <= 0.075
    assert true["p_robust"] > 0.6


@pytest.mark.parametrize("name", ["unequal spreads", "slopes"])
def test_few_false_claims_where_the_likelihood_ratio_makes_many(name):
    false = claims(name, 40, False)
    assert false["p_robust"] <= 0.1 < false["p"]


def test_findings_go_by_the_robust_test():
    frames = (spreads(np.random.default_rng(seed), 0) for seed in range(40))
    results = (ideomotor.groups(frame, "y ~ group") for frame in frames)
    result = next(r for r in results if r.tests["p_f"][0] < 0.05 < r.tests["p_robust"][0])
    assert result.findings[0].startswith("There is no clear evidence")
    assert result.contrasts["lower"][0] < 0 < result.contrasts["upper"][0]


def differences(model, count, controls, patients, names):
    """Patients less controls in each parameter: as `groups` finds it, and between estimates."""
    second = people(count, seed=2, **patients).assign(subject=lambda rows: rows["subject"] + count)
    study = pd.concat([people(count, seed=1, **controls), second])
    fit = ideomotor.fit(study, model, workers=1, progress=False)
    groups = np.repeat(["control", "patient"], count)
    listing = pd.DataFrame({"subject": range(1, 2 * count + 1), "group": groups})
    rows = {}
    for name in names:
        result = ideomotor.groups(fit, f"{name} ~ group", participants=listing)
        assert result.ok
        means = result.data.groupby("group")[f"{name}_uncorrected"].mean()
        rows[name] = {**result.contrasts.iloc[0], "uncorrected": means.diff().iloc[1]}
    return pd.DataFrame(rows).T


def test_few_trials_make_no_group_differ():
    names = ["boundary", "nondecision"]
    found = differences("ddm:plain=yes", 20, {"trials": 400}, {"trials": 40}, names)
    assert found.loc["boundary", "uncorrected"] > 0.365 / 3
    # A third of the false differences that release 0.2.0 reported for this design.
    assert (found["estimate"].abs() < np.array([0.365, 0.025]) / 3).all()
    assert (found["p"] > 0.05).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("controls", "patients", "limits"),
    [
        ({"trials": 400}, {"trials": 40}, {"boundary": 0.365, "nondecision": 0.07}),
        ({}, {"start": 0.68}, {"drift": 0.32, "boundary": 0.135, "nondecision": 0.02}),
        ({}, {"lapses": 0.1}, {"drift": 0.34}),
    ],
)
def test_the_default_diffusion_shows_no_false_difference(controls, patients, limits):
    """`limits` are the false differences that a model gave with its estimates taken as exact."""
    found = differences("ddm", 60, controls, patients, list(limits))
    print(found[["uncorrected", "estimate", "lower", "upper"]])
    assert (found["estimate"].abs() < pd.Series(limits) / 3).all()
    assert (found["p"] > 0.01).all()
