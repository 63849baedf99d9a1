from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from crowdfeel.data.dataset import Rankings
from crowdfeel.metrics.ranking import metrics_of_subsets, pair_accuracy, ranking_metrics
from crowdfeel.metrics.scoring import estimate, flat_groups, measure


@given(st.integers(0, 10_000))
def test_the_measures_agree_with_scipy_and_with_counting(seed):
    y, s = np.random.default_rng(seed).integers(0, 6, (2, 25)).astype(float)
    metrics = ranking_metrics(y, s)
    assert metrics["pearson"] == pytest.approx(stats.pearsonr(y, s).statistic)
    assert metrics["spearman"] == pytest.approx(stats.spearmanr(y, s).statistic)
    assert metrics["kendall"] == pytest.approx(stats.kendalltau(y, s).statistic)
    pairs = np.argwhere(y[:, None] > y)
    counted = np.mean([1 if s[a] > s[b] else 0.5 if s[a] == s[b] else 0 for a, b in pairs])
    assert metrics["pair_accuracy"] == pytest.approx(counted)
    assert pair_accuracy(pairs, s) == pytest.approx(counted)


def test_flat_truth_is_undefined_and_flat_predictions_score_nothing():
    rising, flat = np.arange(4.0), np.ones(4)
    assert np.isnan(list(ranking_metrics(flat, rising).values())).all()
    assert list(ranking_metrics(rising, flat).values()) == [0, 0, 0, 0.5]


def test_flat_groups_are_counted_and_not_averaged_in():
    rankings = Rankings(
        items=np.arange(9),
        scores=np.array([1.0, 2, 3, 7, 7, 7, 4, 5, 6]),
        groups=np.repeat(["a", "b", "c"], 3),
        within_groups=True,
    )
    predictions = np.array([1.0, 2, 3, 1, 2, 3, 1, 3, 2])
    assert measure(rankings, predictions)["kendall"] == pytest.approx((1 + 1 / 3) / 2)
    assert flat_groups(rankings) == 1


def scored(y, **fields):
    features = pd.DataFrame({"x": np.zeros(len(y))})
    return Rankings(items=np.arange(len(y)).astype(str), features=features, scores=y, **fields)


def test_rounding_noise_is_no_order():
    y = np.arange(9.0)
    assert list(measure(scored(y), 9.8 + 2e-15 * y).values()) == [0, 0, 0, 0.5]
    assert measure(scored(y), 9.8 + 1e-9 * y)["kendall"] == pytest.approx(1)


@pytest.mark.parametrize("size", [3, 4, 5])
def test_few_of_all_possible_orders_of_a_handful_of_items_are_called_significant(size):
    rows, dataset = np.arange(size), scored(np.arange(size, dtype=float))
    found = [estimate(dataset, np.array(order, float), rows) for order in permutations(rows)]
    assert np.mean([abs(e.values["kendall"]) > e.margin("kendall") for e in found]) <= 0.05


@pytest.mark.parametrize(("count", "is_significant"), [(3, False), (4, False), (8, True)])
def test_a_few_pairs_that_are_all_right_count_as_in_a_sign_test(count, is_significant):
    rows = np.arange(2 * count)
    dataset = replace(scored(1.0 * rows), scores=None, pairs=rows.reshape(-1, 2))
    assert (estimate(dataset, -1.0 * rows, rows).margin("pair_accuracy") < 0.5) == is_significant


@pytest.mark.parametrize("levels", [2, 5, 1000])
def test_many_subsets_at_once_have_the_metrics_of_each(levels):
    rng = np.random.default_rng(levels)
    y, s = rng.integers(levels, size=(2, 30)).astype(float)
    subsets = rng.random((60, 30)) < np.linspace(0, 1, 60)[:, None] ** 2
    each = pd.DataFrame([ranking_metrics(y[kept], s[kept]) for kept in subsets])
    pd.testing.assert_frame_equal(pd.DataFrame(metrics_of_subsets(y, s, subsets)), each)
