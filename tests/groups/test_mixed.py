"""The mixed models against dense algebra and classical statistics."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, optimize, special, stats

import ideomotor
from ideomotor import InputError
from ideomotor.stats.classical import holm
from ideomotor.stats.mixed.analysis import Analysis
from ideomotor.stats.mixed.linear import Linear
from ideomotor.stats.mixed.logistic import Logistic
from ideomotor.stats.mixed.model import MixedModel
from ideomotor.tables.formulas.design import design
from ideomotor.tables.formulas.parsing import parse
from tests.groups.studies import crossed
from tests.support import shared

DATA = crossed(share=0.9)
RANDOM = [
    "(1 | subject)",
    "(x || subject)",
    "(task | subject) + (1 | item)",
    "(1 | subject/task) + (x | item)",
]


def dense(model):
    """ZΣZ' at the best fit, from its reported components."""
    return sum(
        (each.codes[:, None] == each.codes) * (each.matrix @ covariance @ each.matrix.T)
        for each, covariance in zip(model.effects.groupings, model.best.components, strict=True)
    )


@pytest.mark.parametrize("random", RANDOM)
def test_linear_likelihood_is_one_dense_gaussian(random):
    model = MixedModel(parse(f"y ~ task + x + {random}"), DATA)
    fit, fixed = model.best, model.design.matrix
    covariance = dense(model) + fit.sigma**2 * np.eye(len(fixed))
    expected = stats.multivariate_normal(fixed @ fit.coefficients, covariance).logpdf(DATA["y"])
    assert fit.log_likelihood == pytest.approx(expected, abs=1e-8)
    information = fixed.T @ np.linalg.solve(covariance, fixed)
    np.testing.assert_allclose(fit.covariance, np.linalg.inv(information), rtol=1e-7)


@pytest.mark.parametrize("random", RANDOM)
def test_logistic_likelihood_is_the_dense_laplace_approximation(random):
    model = MixedModel(parse(f"hit ~ task + x + {random}"), DATA)
    values, vectors = np.linalg.eigh(dense(model))
    root, y = vectors * np.sqrt(values.clip(0)), model.outcome
    offset = model.design.matrix @ model.best.coefficients

    def cost(u):
        linear = offset + root @ u
        value = np.logaddexp(0, linear).sum() - y @ linear + u @ u / 2
        return value, root.T @ (special.expit(linear) - y) + u

    mode = optimize.minimize(cost, np.zeros(len(y)), jac=True, tol=1e-10)
    chance = special.expit(offset + root @ mode.x)
    curvature = np.eye(len(y)) + root.T * chance * (1 - chance) @ root
    expected = -mode.fun - np.log(linalg.det(curvature)) / 2
    assert model.best.log_likelihood == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("random", RANDOM)
@pytest.mark.parametrize("kind", ["ml", "reml", "logistic"])
def test_gradients(random, kind):
    model = MixedModel(parse(f"{'hit' if kind == 'logistic' else 'y'} ~ x + {random}"), DATA)
    parts = model.outcome, model.design.matrix, model.effects
    objective = Logistic(*parts, "ab") if kind == "logistic" else Linear(*parts, kind == "reml")
    point = np.random.default_rng(1).normal(size=len(parts[2].steps) + 2 * (kind == "logistic"))

    def at(point):
        return model.effects.evaluate(objective, point)

    numeric = [(at(point + by)[0] - at(point - by)[0]) / 2e-4 for by in 1e-4 * np.eye(len(point))]
    np.testing.assert_allclose(at(point)[1], numeric, atol=1e-4)


def test_the_search_leaves_the_saddle_at_zero():
    model = MixedModel(parse("y ~ x + (task | subject)"), DATA)
    objective = Linear(model.outcome, model.design.matrix, model.effects)
    _, deviance, _ = model.effects.minimise(objective, [model.effects.start(0)])
    assert deviance == pytest.approx(-2 * model.best.log_likelihood, abs=1e-6)


def test_units_and_origins_change_nothing():
    text = "y ~ group + x + (x | subject)"
    plain = ideomotor.groups(DATA, text).tests
    moved = ideomotor.groups(DATA, text, derive={"x": "1e6 + 1e3 * x", "y": "5 + 1e-6 * y"}).tests
    np.testing.assert_allclose(moved[["chisq", "f"]], plain[["chisq", "f"]], rtol=1e-4)


def test_people_may_differ_far_more_than_their_repeats():
    frame = crossed()
    frame["y"] += 1e3 * np.random.default_rng(0).normal(size=12).repeat(8)
    result = ideomotor.groups(frame, "y ~ 1 + (1 | subject)")
    assert result.ok
    within = frame.groupby("subject")["y"].var().mean()
    assert result.fits["sigma"][0] ** 2 == pytest.approx(within, rel=1e-4)


def test_balanced_designs_give_the_classical_t_tests():
    frame = crossed().groupby(["subject", "group", "task"], as_index=False)["y"].mean()
    result = ideomotor.groups(frame, "y ~ group + task + (1 | subject)")
    wide = frame.pivot(index=["group", "subject"], columns="task", values="y")
    groups = [wide.loc[each].mean(axis=1) for each in ("anxious", "control")]
    paired = stats.ttest_rel(wide["hard"], wide["easy"])
    for term, test in {"group": stats.ttest_ind(*groups, equal_var=False), "task": paired}.items():
        ours = ideomotor.groups(frame, f"y ~ {term} + (1 | subject)").contrasts.iloc[0]
        expected = [test.statistic, test.df, test.pvalue, *test.confidence_interval()]
        assert list(ours[["t", "df", "p", "lower", "upper"]]) == pytest.approx(expected, rel=1e-4)
    students = [stats.ttest_ind(*groups).pvalue, paired.pvalue]
    assert list(result.tests["p_f"]) == pytest.approx(students, rel=1e-4)


@pytest.mark.parametrize("terms", ["factor(item)", "0 + factor(item)"])
def test_without_a_random_part_it_is_the_analysis_of_variance(terms):
    frame = DATA.drop(columns="subject")
    test = ideomotor.groups(frame, f"y ~ {terms}").tests.iloc[0]
    expected = stats.f_oneway(*(rows["y"] for _, rows in frame.groupby("item")))
    assert [test.f, test.p_f] == pytest.approx([expected.statistic, expected.pvalue])


@pytest.mark.parametrize("outcome", ["y", "hit"])
def test_a_line_through_the_origin(outcome):
    assert ideomotor.groups(DATA, f"{outcome} ~ 0 + x + (1 | subject)").tests["df"][0] == 1


@pytest.mark.parametrize("coded", ["hit", "hit + 1", "'yes' if hit else 'no'", "hit == 1"])
def test_two_outcomes_give_the_log_odds_ratio(coded):
    frame = DATA.drop(columns="subject")
    result = ideomotor.groups(frame, "z ~ task", derive={"z": coded})
    counts = pd.crosstab(frame["task"], frame["hit"]).to_numpy()
    expected = [np.diff(np.diff(np.log(counts)), axis=0).item(), np.sqrt((1 / counts).sum())]
    assert result.fits["family"][0] == "logistic"
    assert list(result.coefficients.loc[1, ["estimate", "se"]]) == pytest.approx(expected, rel=1e-4)
    g_test = stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood")
    assert result.tests["chisq"][0] == pytest.approx(g_test.statistic, abs=1e-6)


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ task", r"People repeat.*\(1 \| subject\)"),
        ("y ~ task + (1 | item)", "People repeat"),
        ("y ~ (group | subject)", "'groupanxious' never varies within a level of subject"),
        ("y ~ (1 | subject) + (x | subject)", "overlap"),
        ("y ~ (1 | subject) + (1 | subject:group)", "in the same way"),
        ("y ~ group + (1 | group/subject)", "group is both a fixed and a random term"),
        ("y ~ (1 | subject:item)", "has one row"),
        ("I(group == 'control') ~ (1 | subject)", "never varies within"),
        ("I(2 * x) ~ x + (1 | subject)", "exactly"),
        ("I(hit or task == 'hard') ~ task + (1 | subject)", "'taskhard' separates"),
        ("I(hit if x < 2 else 9) ~ task + (1 | subject)", "0 or 1 but for a few rows"),
        ("cut(y, 0, 1) ~ task + (1 | subject)", "holds text"),
    ],
)
def test_designs_that_cannot_answer_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        ideomotor.groups(DATA, text)


def test_a_failing_approximation_is_marked_unreliable():
    text = "I(distance > 24) ~ Sex + age + (1 | Subject)"
    assert not ideomotor.groups(shared("mixed/orthodont.csv"), text).ok


def test_a_balanced_design_gives_the_classical_analysis_of_variance():
    """A strong interaction must not leak into the error of the effect within people."""
    frame = crossed().groupby(["subject", "group", "task"], as_index=False)["y"].mean()
    frame["y"] += 2 * (frame["group"] == "anxious") * (frame["task"] == "hard")
    wide = frame.pivot(index=["group", "subject"], columns="task", values="y")
    sums, changes = wide["hard"] + wide["easy"], wide["hard"] - wide["easy"]
    between, interaction = (
        stats.f_oneway(each["anxious"], each["control"]).statistic for each in (sums, changes)
    )
    within = 12 * changes.mean() ** 2 / changes.groupby("group").var().mean()
    tests = ideomotor.groups(frame, "y ~ group * task + (1 | subject)").tests
    np.testing.assert_allclose(tests["f"], [between, within, interaction], rtol=1e-4)
    np.testing.assert_allclose(tests["df_error"], 10, rtol=1e-4)


@pytest.mark.parametrize("terms", ["group * task * x", "group / task + x", "0 + task * x"])
def test_f_compares_generalised_sums_of_squares_in_an_unbalanced_design(terms):
    model = MixedModel(parse(f"y ~ {terms} + (task | subject)"), DATA)
    analysis = Analysis(model)
    model.best = restricted = analysis.fits[1]
    root = np.linalg.cholesky(dense(model) + restricted.sigma**2 * np.eye(len(DATA)))
    outcome = np.linalg.solve(root, model.outcome)

    def squares(terms):
        fixed = np.linalg.solve(root, design([(), *terms], model.values).matrix)
        return np.linalg.lstsq(fixed, outcome)[1].item()

    for term, test in zip(analysis.terms, analysis.tests().itertuples(), strict=True):
        kept = [other for other in analysis.terms if not set(term) <= set(other)]
        assert test.f * test.df == pytest.approx(squares(kept) - squares([*kept, term]), rel=1e-6)


@pytest.mark.parametrize("outcome", ["y", "hit"])
def test_two_codes_give_the_means_and_contrasts_of_two_labels(outcome):
    text = f"{outcome} ~ group * task + x + (1 | subject)"
    codes = {"group": "1 if group == 'control' else 2", "task": "-1 if task == 'easy' else 1"}
    labelled, coded = ideomotor.groups(DATA, text), ideomotor.groups(DATA, text, derive=codes)
    for name in ("means", "contrasts"):
        ours, theirs = (each.tables[name][["estimate", "se"]] for each in (coded, labelled))
        np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=1e-4)
    assert "task = -1" in set(coded.contrasts["within"])
    assert "by group and task" in coded.report


def test_a_lone_mean_has_the_interval_of_the_t_test():
    frame = DATA.groupby("subject", as_index=False)["y"].mean()
    result = ideomotor.groups(frame, "y ~ 1")
    expected = stats.ttest_1samp(frame["y"], 0).confidence_interval()
    assert list(result.means.loc[0, ["lower", "upper"]]) == pytest.approx(expected)
    assert "95% interval" in result.findings[0]


def test_ids_that_start_again_in_each_group_are_not_one_person():
    frame = DATA.assign(subject=DATA["subject"].str[1:].astype(int) % 6)
    with pytest.raises(InputError, match="has rows in more than one group"):
        ideomotor.groups(frame, "y ~ group + (1 | subject)")
    nested = ideomotor.groups(frame, "y ~ group + (1 | group:subject)").tests
    pd.testing.assert_frame_equal(nested, ideomotor.groups(DATA, "y ~ group + (1 | subject)").tests)
