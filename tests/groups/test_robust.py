"""The cluster-robust tests against dense algebra and classical statistics."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

import ideomotor
from ideomotor.stats.detection import slope_test
from ideomotor.stats.mixed.analysis import Analysis
from ideomotor.stats.mixed.model import MixedModel
from ideomotor.tables.formulas.parsing import parse
from tests.groups.studies import crossed

DATA = crossed(share=0.8)


def analysed(text, frame=DATA):
    return Analysis(MixedModel(parse(text), frame, frame["subject"]))


def dense(analysis):
    """The REML fit and its V, from the reported components."""
    fit, groupings = analysis.fits[1], analysis.model.effects.groupings
    return fit, fit.sigma**2 * np.eye(len(DATA)) + sum(
        (g.codes[:, None] == g.codes) * (g.matrix @ covariance @ g.matrix.T)
        for g, covariance in zip(groupings, fit.components, strict=True)
    )


@pytest.mark.parametrize("random", ["(1 | subject)", "(x | subject)", "(1 | subject:task)"])
def test_errors_and_freedom_are_those_of_dense_cr2(random):
    analysis = analysed(f"y ~ task + x + {random}")
    whitener = np.linalg.inv(np.linalg.cholesky(dense(analysis)[1]))
    fixed, outcome = whitener @ analysis.model.design.matrix, whitener @ DATA["y"]
    remainder = np.eye(len(DATA)) - fixed @ np.linalg.pinv(fixed)
    for weights, ours in zip(np.linalg.pinv(fixed)[1:], analysis.contrasts().iloc, strict=True):
        rows = np.array(
            [
                weights[at] @ np.linalg.inv(linalg.sqrtm(remainder[np.ix_(at, at)])) @ remainder[at]
                for at in DATA.groupby("subject").indices.values()
            ]
        )
        values = np.linalg.eigvalsh(rows @ rows.T)
        expected = [np.linalg.norm(rows @ outcome), values.sum() ** 2 / (values**2).sum()]
        assert [ours.se, ours.df] == pytest.approx(expected, rel=1e-6)


def test_crossed_clusterings_each_add_their_dense_excess():
    analysis = analysed("y ~ task + x + (1 | subject) + (1 | item)")
    (fit, covariance), fixed = dense(analysis), analysis.model.design.matrix
    root = np.linalg.cholesky(fit.covariance)
    solved = np.linalg.solve(covariance, fixed @ root)
    remainder = np.eye(len(DATA)) - fixed @ root @ solved.T
    added = 0
    for contrast, ours in zip(root[1:], analysis.contrasts().iloc, strict=True):
        variance = contrast @ contrast
        for name in ("subject", "item"):
            rows = []
            for at in DATA.groupby(name).indices.values():
                leverage = solved[at].T @ fixed[at] @ root
                adjust = np.linalg.inv(linalg.sqrtm(np.eye(3) - (leverage + leverage.T) / 2))
                rows.append(contrast @ adjust @ solved[at].T @ remainder[at])
            excess = sum((row @ DATA["y"]) ** 2 - row @ covariance @ row for row in rows)
            variance, added = variance + max(excess, 0), added + (excess > 0)
        assert ours.se**2 == pytest.approx(variance, rel=1e-6)
    assert added


@pytest.mark.parametrize("repeats", [1, 3])
def test_two_groups_give_welchs_test(repeats):
    rng, who = np.random.default_rng(0), np.repeat(range(20), repeats)
    frame = pd.DataFrame({"subject": who, "group": np.where(who < 14, "control", "patient")})
    frame["y"] = rng.normal(0, [1] * 14 + [3] * 6)[who] + rng.normal(size=len(who))
    result = ideomotor.groups(frame, "y ~ group" + " + (1 | subject)" * (repeats > 1))
    means = frame.groupby("subject")["y"].mean()
    welch = stats.ttest_ind(means[14:], means[:14], equal_var=False)
    expected = [welch.statistic, welch.df, welch.pvalue, *welch.confidence_interval()]
    assert list(result.contrasts.loc[0, ["t", "df", "p", "lower", "upper"]]) == pytest.approx(
        expected
    )
    assert result.tests["p_robust"][0] == pytest.approx(welch.pvalue)
    alone = stats.ttest_1samp(means[14:], 0).confidence_interval()
    assert list(result.means.loc[1, ["lower", "upper"]]) == pytest.approx(alone)


def test_levels_within_people_give_the_greenhouse_geisser_test():
    frame = crossed()
    test = analysed("y ~ factor(item) + (1 | subject)", frame).tests().iloc[0]
    wide = frame.pivot(index="subject", columns="item", values="y").to_numpy()
    scores = wide @ linalg.null_space(np.ones((1, 8)))
    scatter = np.cov(scores.T)
    ratio = 12 * (scores.mean(axis=0) ** 2).sum() / np.trace(scatter)
    expected = [ratio, np.trace(scatter) ** 2 / (scatter**2).sum(), 7 * 11]
    assert [test.f_robust, test.df_robust, test.df_error_robust] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("random", "clusters"),
    [
        ("(1 | subject/task)", ["subject"]),
        ("(1 | subject) + (1 | item)", ["subject", "item"]),
        ("(1 | site/subject)", ["site"]),
        ("(1 | group/subject)", ["subject"]),
    ],
)
def test_clusters_are_the_outermost_groupings_with_enough_levels(random, clusters):
    frame = DATA.assign(site=DATA["subject"].str[1:].astype(int) // 2)
    assert analysed(f"y ~ x + {random}", frame).robust.clusters == clusters


def test_power_tests_a_slope_as_groups_does():
    frame = DATA.drop(columns="subject")[:15]
    expected = ideomotor.groups(frame, "y ~ x").tests["p_robust"][0]
    assert slope_test(*frame[["x", "y"]].to_numpy().T[:, None]) == pytest.approx([expected])
