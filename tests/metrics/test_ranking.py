import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from crowdfeel.data.dataset import Rankings
from crowdfeel.metrics.ranking import pair_accuracy, ranking_metrics
from crowdfeel.metrics.scoring import flat_groups, measure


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
