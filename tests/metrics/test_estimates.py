import numpy as np
import pytest
from scipy import stats

from crowdfeel.metrics.estimates import Estimates, jackknife


def mean_of(values, groups=None):
    groups = np.arange(len(values)) if groups is None else groups
    return jackknife(lambda rows: {"mean": values[rows].mean()}, groups)


def test_for_a_mean_of_few_items_it_is_students_t():
    first, second = np.random.default_rng(0).normal(size=(2, 30))
    interval = stats.ttest_1samp(first, 0).confidence_interval()
    assert mean_of(first).intervals()["mean"] == pytest.approx(tuple(interval))
    paired = stats.ttest_rel(first, second).pvalue
    assert mean_of(first).p_value(mean_of(second), "mean") == pytest.approx(paired)


def test_copies_inside_a_group_add_no_certainty():
    values = np.random.default_rng(0).normal(size=25)
    copied = mean_of(np.repeat(values, 20), np.repeat(np.arange(25), 20))
    assert copied.margin("mean") == pytest.approx(mean_of(values).margin("mean"))


def test_intervals_of_a_correlation_cover_it():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(60):
        sample = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 200)
        correlation = lambda rows, s=sample: {"r": np.corrcoef(s[rows].T)[0, 1]}  # noqa: E731
        low, high = jackknife(correlation, np.arange(200)).intervals()["r"]
        covered.append(low < 0.5 < high and high - low < 0.35)
    assert np.mean(covered) > 0.85


def test_repeats_are_tested_in_pairs():
    first, second = np.random.default_rng(1).normal(size=(2, 10))
    one, other = (Estimates.of_repeats([{"r": r} for r in runs]) for runs in (first, second))
    assert one.p_value(other, "r") == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert one.p_value(one, "r") == 1
