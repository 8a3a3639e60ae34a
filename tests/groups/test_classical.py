"""The tests and plots of means that the paradigms share, against their formulas."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from ideomotor.report import common
from ideomotor.stats import classical

VALUES = np.random.default_rng(0).normal(size=21) * np.repeat([1, 2, 4], [5, 7, 9])
GROUP = np.repeat([0, 1, 2], [5, 7, 9])


def test_the_interval_of_a_mean_leaves_out_missing_values():
    interval = classical.mean_interval(pd.Series([*VALUES, np.nan]))
    assert interval == pytest.approx(tuple(stats.ttest_1samp(VALUES, 0).confidence_interval()))
    assert np.isnan(classical.mean_interval(pd.Series([1.0, 2.0]))).all()


def test_two_groups_give_the_second_less_the_first():
    test = classical.means(VALUES[:12], GROUP[:12])
    assert test.estimate == pytest.approx(VALUES[5:12].mean() - VALUES[:5].mean())
    assert test.estimate == pytest.approx((test.lower + test.upper) / 2)
    assert np.sign(test.statistic) == np.sign(test.estimate)


def test_welchs_f_has_the_degrees_of_freedom_that_give_its_p():
    test = classical.means(VALUES, GROUP)
    assert stats.f.sf(test.statistic, 2, test.df) == pytest.approx(test.p)


def test_a_group_of_one_allows_no_test():
    assert classical.means(VALUES[:6], GROUP[:6]) is None


@pytest.mark.parametrize(("p", "text"), [(0.0123, "p = 0.012"), (0.0004, "p < 0.001")])
def test_p_values_in_words(p, text):
    assert common.p_text(p) == common.p_text(np.float64(p)) == text


def test_points_are_means_with_their_standard_errors():
    axes = Figure().add_subplot()
    common.mean_points(axes, pd.Series(VALUES).groupby(GROUP))
    for group, (low, high) in enumerate(axes.collections[0].get_segments()):
        values = VALUES[group == GROUP]
        assert low == pytest.approx([group, values.mean() - stats.sem(values)])
        assert high == pytest.approx([group, values.mean() + stats.sem(values)])
