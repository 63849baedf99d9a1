"""The methods that need no torch, against scikit-learn and SciPy."""

from itertools import islice

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from crowdfeel.data.splits import validation_splits
from crowdfeel.distribution import (
    AAKNN,
    PTSVM,
    SABFGS,
    SAIIS,
    LinearProbe,
    MeanDistribution,
    PTBayes,
)
from crowdfeel.distribution.maxent import predicted_shares, scores
from crowdfeel.distribution.selection import best_on_grid
from crowdfeel.training.columns import fit_scaler

TUNED = [LinearProbe, PTBayes, PTSVM, AAKNN, SAIIS, SABFGS]


def crowd(size=80, width=5, seed=0):
    rng = np.random.default_rng(seed)
    X = scale(rng.normal(size=(size, width)))
    return X, rng.multinomial(9, softmax(X[:, :3], axis=1)) / 9


def single_labels(X, shares):
    """Every item once for every label, with the weight of its share."""
    labels = shares.shape[1]
    return np.repeat(X, labels, axis=0), np.tile(np.arange(labels), len(X)), shares.ravel()


def test_the_mean_weighs_items_alike_and_rules_no_label_out():
    estimator = MeanDistribution().fit([[0], [1]], [[100, 0, 0], [0, 1, 0]])
    predicted = estimator.predict([[5]])[0]
    assert predicted[0] == predicted[1] and 0 < predicted[2] < 0.01


@pytest.mark.parametrize("width", [5, 120])
def test_the_probe_is_weighted_logistic_regression(width):
    X, shares = crowd(width=width)
    reference = LogisticRegression(C=1 / (0.05 * len(X)), tol=1e-8).fit(*single_labels(X, shares))
    new = crowd(width=width, seed=1)[0]
    predicted = LinearProbe(penalty=0.05).fit(X, shares).predict(new)
    np.testing.assert_allclose(predicted, reference.predict_proba(new), atol=3e-3)


@pytest.mark.parametrize("method", [SAIIS, SABFGS])
def test_both_optimisers_reach_the_maximum_entropy_model(method):
    X, shares = crowd()
    reference = LogisticRegression(C=1e9, tol=1e-8).fit(*single_labels(X, shares))
    predicted = method(iterations=300).fit(X, shares).predict(X)
    np.testing.assert_allclose(predicted, reference.predict_proba(X), atol=1e-3)


def test_a_step_of_iis_is_close_to_the_root_of_its_equation():
    X, shares = crowd()
    before, after = islice(SAIIS()._steps(X, shares), 3, 5)
    p, g = predicted_shares(X, before), np.abs(X).sum(axis=1) + 1

    def balance(t, x, label):
        return x @ (shares[:, label] - p[:, label] * np.exp(t * np.sign(x) * g))

    roots = [[brentq(balance, -1, 1, args=(x, label)) for label in range(3)] for x in X.T]
    np.testing.assert_allclose((after - before)[:-1], roots, rtol=0.1)


def test_bfgs_takes_one_path_however_often_it_is_restarted():
    X, shares = crowd(width=70)
    steps = list(islice(SABFGS()._steps(X, shares), 60))
    losses = [-(shares * np.log(predicted_shares(X, weights))).sum() for weights in steps]
    assert (np.diff(losses) < 0).all()


def test_pt_bayes_is_weighted_naive_bayes():
    X, shares = crowd()
    reference = GaussianNB(var_smoothing=0.3).fit(*single_labels(X, shares))
    predicted = PTBayes(smoothing=0.3).fit(X, shares).predict(X)
    np.testing.assert_allclose(predicted, reference.predict_proba(X), atol=1e-5)


def test_pt_svm_has_the_margins_of_a_weighted_svm():
    X, shares = crowd()
    rows, labels, weights = single_labels(X, shares)
    margins = scores(X, PTSVM()._solve(X, shares, penalty=0.1))
    for label in range(3):
        reference = LinearSVC(C=1 / (2 * 0.1 * len(X)), intercept_scaling=100, tol=1e-8)
        reference.fit(rows, labels == label, weights)
        np.testing.assert_allclose(margins[:, label], reference.decision_function(X), atol=5e-3)


def test_aa_knn_is_the_mean_of_the_neighbours():
    (X, shares), new = crowd(), crowd(300, seed=1)[0]
    predicted = AAKNN(neighbours=4, smoothing=0).fit(X, shares).predict(new)
    np.testing.assert_allclose(predicted, KNeighborsRegressor(4).fit(X, shares).predict(new))


def test_aa_knn_counts_all_of_equally_near_items():
    estimator = AAKNN(neighbours=1, smoothing=0).fit([[0], [0], [9]], [[1, 0], [0, 1], [1, 0]])
    np.testing.assert_allclose(estimator.predict([[1]]), [[0.5, 0.5]])


def test_aa_knn_keeps_no_more_than_its_limit():
    assert len(AAKNN(max_rows=30).fit(*crowd()).predictor_.parts[-1].points) == 30


@pytest.mark.parametrize("method", TUNED)
def test_noise_is_not_learned_even_where_a_group_repeats_it(method):
    rng = np.random.default_rng(0)
    X, counts = rng.normal(size=(260, 40)), rng.multinomial(9, [0.5, 0.3, 0.2], size=260)
    rows = np.repeat(np.arange(60), 3)
    fitted = method().fit(X[rows], counts[rows], groups=rows)
    baseline = MeanDistribution().fit(X[rows], counts[rows])
    assert fitted.score(X[60:], counts[60:]) > 1.1 * baseline.score(X[60:], counts[60:])


@pytest.mark.parametrize("method", TUNED)
def test_two_rows_of_constant_features_give_about_the_mean(method):
    predicted = method().fit(np.ones((2, 3)), [[3, 1, 0], [3, 1, 0]]).predict([[0, 1, 2]])
    np.testing.assert_allclose(predicted, [[0.75, 0.25, 0]], atol=0.02)


def test_unit_vectors_keep_their_spread_and_tables_lose_it():
    table = np.random.default_rng(0).normal(size=(200, 18)).astype(np.float32) * ([1, 2, 4] * 6)
    vectors = table / np.linalg.norm(table, axis=1, keepdims=True)
    np.testing.assert_allclose(fit_scaler(table)(table).std(axis=0), 1, rtol=1e-4)
    factors = fit_scaler(vectors)(vectors).std(axis=0) / vectors.std(axis=0)
    np.testing.assert_allclose(factors, factors[0], rtol=1e-4)


def test_the_best_setting_is_read_between_grid_points():
    grid = np.geomspace(100, 0.01, 5)
    assert best_on_grid(grid, np.log(grid / 3) ** 2) == pytest.approx(3)
    assert best_on_grid(grid, np.arange(5.0)) == 100


def test_large_sets_validate_on_fewer_folds():
    assert [len(validation_splits(np.arange(size), 0)) for size in (500, 2500, 9000)] == [5, 2, 1]
