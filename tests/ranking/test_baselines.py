"""Ridge and RankSVM against scikit-learn, which is handed every pair."""

import numpy as np
import pytest
from scipy.linalg import sqrtm
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC

from crowdfeel.ranking import MeanScore, RankBoost, RankSVM, RidgeRanker


def problem(size=40, width=5):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(size, width))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return X, 10 + 3 * X[:, 0] + X[:, 1] ** 2 + rng.normal(size=size)


def assert_same_up_to_a_line(ours, theirs, atol):
    np.testing.assert_allclose(*((v - v.mean()) / v.std() for v in (ours, theirs)), atol=atol)


@pytest.mark.parametrize("width", [5, 70])
def test_ridge_on_scores(width):
    X, y = problem(width=width)
    expected = Ridge(alpha=7).fit(X, y).predict(X)
    np.testing.assert_allclose(RidgeRanker(alpha=7).fit(X, y).predict(X), expected, atol=1e-4)


def test_ridge_within_groups_gives_each_group_a_free_offset():
    X, y = problem()
    groups = np.arange(40) % 4
    expected = Ridge(alpha=7).fit(np.hstack([X, 1e4 * np.eye(4)[groups]]), y).coef_[:5]
    ridge = RidgeRanker(alpha=7, within_groups=True).fit(X, y, groups=groups)
    np.testing.assert_allclose(ridge.coef_, expected, atol=1e-4)


def test_ridge_on_pairs_regresses_their_differences_on_one():
    X, _ = problem()
    pairs = np.random.default_rng(1).integers(40, size=(300, 2))
    gaps = X[pairs[:, 0]] - X[pairs[:, 1]]
    expected = Ridge(alpha=7, fit_intercept=False).fit(gaps, np.ones(300)).coef_
    np.testing.assert_allclose(RidgeRanker(alpha=7).fit(X, pairs=pairs).coef_, expected, atol=1e-5)


def test_ridge_chooses_its_penalty_on_whole_groups():
    rng = np.random.default_rng(0)
    groups = np.arange(300) // 10
    X, y = rng.normal(size=(30, 40))[groups], rng.normal(size=30)[groups]
    assert RidgeRanker().fit(X, y).alpha_ < 1 < 100 < RidgeRanker().fit(X, y, groups=groups).alpha_


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_ranksvm_is_an_svm_on_the_differences_of_all_pairs(kernel):
    X, y = problem()
    features = X if kernel == "linear" else sqrtm(rbf_kernel(X, gamma=0.2))
    high, low = np.nonzero(y[:, None] - y > 1)
    gaps = features[high] - features[low]
    # Each pair is given once in each direction, so at half the weight.
    svm = LinearSVC(C=0.05 / 2, fit_intercept=False, tol=1e-8)
    svm.fit(np.vstack([gaps, -gaps]), np.repeat([1, -1], len(gaps)))
    ours = RankSVM(kernel=kernel, gamma=0.2, C=0.05, margin=1).fit(X, y)
    assert_same_up_to_a_line(ours.predict(X), svm.decision_function(features), atol=0.01)


@pytest.mark.parametrize(
    "ranker", [RankSVM(kernel="rbf", landmarks=40), RankBoost(rounds=60)], ids=repr
)
def test_the_nonlinear_baselines_find_a_bend(ranker):
    X, _ = problem(300, 2)
    y = np.abs(X[:, 0])
    assert ranker.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.8


def test_rankboost_learns_from_a_value_being_missing():
    X, _ = problem()
    y = np.arange(40) % 2
    X[y == 1, 2] = np.nan
    # Scores ease toward the ends of a scale, and stay just inside them.
    np.testing.assert_allclose(RankBoost().fit(X, y).predict(X), y, atol=0.006)


def test_the_mean_is_that_of_the_training_scores():
    X, y = problem()
    assert list(MeanScore().fit(X, y).predict(X[:2])) == [y.mean()] * 2
    assert list(MeanScore().fit(X, pairs=[[0, 1]]).predict(X[:2])) == [0, 0]
