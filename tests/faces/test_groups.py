import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ideomotor
from ideomotor import InputError, measure
from ideomotor.paradigms.faces.measures import distributions
from ideomotor.stats import classical
from ideomotor.studies.faces import simulate


def study(seed=0, planted=True):
    return simulate(np.random.default_rng(seed), seconds=300, fps=1, planted=planted)


def found(result):
    rows = result.tests[result.tests["p_holm"] < 0.05]
    return set(zip(rows["test"], rows["emotion"], strict=True))


def test_planted_differences_are_found_and_no_others():
    frames = study()
    frames.loc[frames["group"] == "depressed", "joy"] -= 0.3
    result = measure("faces", frames)
    assert found(result) == {("mean", "joy"), ("distribution", "joy"), ("distribution", "fear")}
    assert any("depressed shows less joy than control" in each for each in result.findings)
    assert result.groups["n_people"].tolist() == [19, 11] * 7
    np.testing.assert_allclose(result.histograms.groupby(["subject", "emotion"])["share"].sum(), 1)
    assert "<svg" in result.report or "image/svg" in result.report


def test_none_is_found_where_there_is_none():
    result = measure("faces", study(planted=False))
    assert not found(result)
    assert "No expression differs" in result.findings[1]


def test_more_frames_are_not_more_evidence():
    frames = study()
    longer = pd.concat([frames, *[frames[frames["subject"] < "s05"]] * 3])
    once, again = (measure("faces", each).tests for each in (frames, longer))
    np.testing.assert_allclose(again["p"][:7], once["p"][:7])
    np.testing.assert_allclose(again["p"][7:], once["p"][7:], atol=0.05)


def test_groups_from_a_participants_file():
    frames = study()
    people = frames[["subject", "group"]].drop_duplicates().rename(columns={"group": "Arm"})
    people = people.assign(bdi=np.arange(30))
    frames, expected = frames.drop(columns="group"), measure("faces", frames).tests
    result = measure("faces:group=arm", frames, participants=people)
    pd.testing.assert_frame_equal(result.tests, expected)
    assert result.subjects["bdi"].tolist() == list(range(30))
    with pytest.raises(InputError, match="30 values"):
        measure("faces:group=bdi", frames, participants=people)
    with pytest.raises(InputError, match="no row for 's01'"):
        measure("faces", frames, participants=people[1:])
    people.loc[people["subject"] == "s01", "Arm"] = None
    result = measure("faces:group=arm", frames, participants=people)
    assert (result.tests["n_people"] == 29).all()
    assert any("Without a group" in each and "s01" in each for each in result.warnings)


def test_a_group_typed_in_another_case_is_the_same_group():
    frames = study()
    typed = frames.assign(group=frames["group"].mask(frames.index == 3, "Control"))
    pd.testing.assert_frame_equal(measure("faces", typed).tests, measure("faces", frames).tests)


def test_what_cannot_be_tested_says_so():
    frames = study()
    changing = measure("faces", frames.assign(group=frames["time_s"] > 100))
    assert "tests" not in changing.tables
    assert any("changes within a person" in each for each in changing.warnings)
    two = measure("faces", frames[frames["subject"].isin(["s01", "s30"])])
    assert any("no test was made" in each for each in two.warnings)
    assert "no test was made" in two.report


def test_other_paradigms_take_participants_and_refuse_the_rest(tmp_path):
    trials = pd.DataFrame(
        {"subject": ["a", "b"] * 20, "stimulus": [0, 0, 1, 1] * 10, "correct": 1, "rt": 0.5}
    ).assign(rt=np.linspace(0.3, 0.7, 40))
    people = pd.DataFrame({"subject": ["b", "a"], "age": [30, 20]})
    assert measure("two-choice", trials, participants=people).subjects["age"].tolist() == [20, 30]
    for flag, arguments in {"`models`": {"models": tmp_path}, "`align`": {"align": trials}}.items():
        with pytest.raises(InputError, match=f"no use for {flag}"):
            measure("two-choice", trials, **arguments)


def test_the_tests_agree_with_scipy():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [9, 5, 7])
    x, y = rng.normal(group, 1 + group, (2, 21))
    parts = [x[group == g] for g in range(3)]

    ours, theirs = (
        classical.means(x[:14], group[:14]),
        stats.ttest_ind(*parts[1::-1], equal_var=False),
    )
    expected = (theirs.statistic, theirs.pvalue, theirs.df, *theirs.confidence_interval())
    np.testing.assert_allclose((ours.statistic, ours.p, ours.df, ours.lower, ours.upper), expected)
    ours = classical.means(x, group)
    np.testing.assert_allclose((ours.statistic, ours.p), stats.f_oneway(*parts, equal_var=False))
    np.testing.assert_allclose(classical.nonzero(x).p, stats.ttest_1samp(x, 0).pvalue)
    ours, theirs = classical.correlation(x, y, np.zeros(21)), stats.pearsonr(x, y)
    expected = (*theirs, *theirs.confidence_interval())
    np.testing.assert_allclose((ours.estimate, ours.p, ours.lower, ours.upper), expected)

    design = np.column_stack([x, group[:, None] == np.arange(3)])
    slopes, residual, *_ = np.linalg.lstsq(design, y)
    t = slopes[0] / np.sqrt(residual[0] / 17 * np.linalg.inv(design.T @ design)[0, 0])
    np.testing.assert_allclose(classical.correlation(x, y, group).statistic, t)


def test_permutations_agree_with_listing_every_split():
    rng = np.random.default_rng(1)
    frames = [rng.normal(person / 8, 1, 50) for person in range(7)]
    splits = [np.isin(range(7), each) for each in itertools.combinations(range(7), 3)]
    tests = [distributions(frames, each) for each in splits]
    exact = np.mean([each.statistic >= tests[3].statistic - 1e-12 for each in tests])
    assert tests[3].p == pytest.approx(exact, abs=0.015)


@pytest.mark.slow
def test_false_alarms_and_power():
    """The figures in the manual."""
    null = [found(measure("faces", study(seed, planted=False))) for seed in range(100)]
    planted = [found(measure("faces", study(seed))) for seed in range(100, 150)]
    alarms = sum(map(bool, null))
    joy = sum(("mean", "joy") in each for each in planted)
    fear = sum(("distribution", "fear") in each for each in planted)
    print(f"false alarms {alarms}/100, joy {joy}/50, fear {fear}/50")
    assert alarms <= stats.binom.ppf(0.99, 100, 0.05)
    assert min(joy, fear) >= 30


@pytest.mark.slow
def test_the_chapter():
    claims = ideomotor.reproduce("faces").claims
    assert claims["verdict"].tolist() == ["holds"] * 4 + ["untested"]
