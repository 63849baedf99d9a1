import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import normalize

from crowdfeel.data.dataset import Judgements
from crowdfeel.kernels.blend import Blender
from crowdfeel.kernels.selection import USUAL_PENALTY, choose_penalty, choose_shares
from crowdfeel.kernels.weighing import Outline
from crowdfeel.ranking import AutoRanker, RidgeRanker
from crowdfeel.ranking.base import Order
from crowdfeel.ranking.bradley_terry import BradleyTerry
from crowdfeel.ranking.least_squares import LeastSquares, Residuals
from crowdfeel.ranking.link import fit_link, shapes

seeds = st.integers(0, 1000)


def table(size=500, width=4, seed=0):
    return np.random.default_rng(seed).normal(size=(size, width))


def unexplained(predicted, truth):
    return np.var(predicted - truth) / np.var(truth)


def task_of(scores, prior=None):
    rows, order = np.arange(len(scores)), Order(np.arange(len(scores)), scores)
    splits = [(rows[k::2], rows[1 - k :: 2]) for k in (0, 1)]
    return LeastSquares(order, False, 0 * scores if prior is None else prior, splits)


@given(seeds)
def test_the_loss_is_the_sum_of_the_squares_of_scores_and_pairs(seed):
    scores, prior, outputs = table(3, 12, seed)
    pairs, groups = np.random.default_rng(seed).permutation(12).reshape(6, 2), np.arange(12) % 2
    errors = (scores / 2 - prior - outputs).reshape(6, 2)
    gaps = (prior + outputs)[pairs] @ [1, -1]
    expected = np.square(errors - errors.mean(axis=0)).sum() + np.square(gaps - 1).sum()
    residuals = Residuals(Order(groups, scores, pairs), True, 2, prior)
    assert residuals.total(outputs[:, None]) == pytest.approx(expected)


def test_the_solver_is_ridge_regression_on_what_the_prior_leaves():
    X, (scores, prior) = table(50), table(2, 50, seed=1)
    weights = task_of(scores, prior).solver(X, {}).solve(7.0)
    expected = Ridge(alpha=7).fit(X, scores / scores.std() - prior).coef_
    np.testing.assert_allclose(weights[:-1, 0], expected, atol=1e-6)


def test_the_penalty_follows_the_noise_unless_the_rows_cannot_tell():
    def chosen(noise, size=400):
        X = table(size, 50) / 50**0.5
        task = task_of(X.sum(axis=1) + noise * table(1, size, seed=1)[0])
        return choose_penalty(task, task.solver(X, {}))[0]

    # The weights have variance 1, so the right penalty is the variance of the noise.
    assert 0.003 < chosen(0.1) < 0.04
    assert 1.5 < chosen(2) < 12
    assert chosen(2, size=2) == pytest.approx(USUAL_PENALTY, rel=0.01)


def test_the_shares_go_to_the_models_that_predict():
    first, second, useless = models = table(3, 2000)
    task = task_of(0.8 * first + 0.2 * second - 0.3 * useless)
    shares = choose_shares(
        task, models[:, task.held, None] / task.unit, np.full(3, 1 / 3), np.zeros(3)
    )
    np.testing.assert_allclose(shares, [0.8, 0.2, 0], atol=0.03)


@given(seeds)
def test_the_link_always_rises(seed):
    outputs, noise = table(2, 30, seed)
    weights = fit_link(outputs, noise - outputs, np.zeros(30, dtype=int))
    assert (np.diff(shapes(np.linspace(-9, 9, 99)[:, None]) @ weights) > 0).all()


def test_the_link_follows_a_scale_that_saturates():
    outputs = table(1, 300)[0]
    weights = fit_link(outputs, np.tanh(2 * outputs), np.zeros(300, dtype=int))
    assert unexplained(shapes(outputs[:, None]) @ weights, np.tanh(2 * outputs)) < 0.01


@pytest.mark.parametrize(
    ("rule", "basis"),
    [
        (lambda X: X @ np.arange(8), "lines"),
        (lambda X: np.abs(X).sum(axis=1), "ramps"),
        (lambda X: X[:, 0] * X[:, 1], "landmarks"),
        (lambda X: (X[:, 0] > 0) * (X[:, 1] > 0), "trees"),
    ],
)
def test_the_blend_leans_on_the_basis_that_suits(rule, basis):
    X = table(width=8)
    model = AutoRanker().fit(X[:300], rule(X[:300]))
    assert max(model.blend_.shares_, key=model.blend_.shares_.get) == basis
    assert unexplained(model.predict(X[300:]), rule(X[300:])) < 0.25


def test_the_scores_unit_changes_only_the_predictions_unit():
    X = table(60)
    scores = X[:, 0] + np.abs(X[:, 1])
    small, large = (AutoRanker().fit(X, y).predict(X) for y in (scores, 1e6 * scores + 5e8))
    np.testing.assert_allclose((large - 5e8) / 1e6, small, atol=2e-3)


def test_it_learns_a_curved_order_from_pairs_alone():
    X = table()
    truth, pairs = -np.abs(X[:, 0]), np.random.default_rng(1).integers(150, size=(500, 2))
    pairs = np.take_along_axis(pairs, np.argsort(-truth[pairs], axis=1), axis=1)
    model = AutoRanker().fit(X[:150], pairs=pairs)
    assert kendalltau(model.predict(X[150:]), truth[150:]).statistic > 0.7


def test_one_pair_orders_its_items():
    X = table(2)
    first, second = AutoRanker().fit(X, pairs=[[1, 0]]).predict(X)
    assert first < second


def test_within_groups_the_offsets_of_groups_do_not_mislead():
    X, groups = table(200), np.arange(200) % 10
    scores = X[:, 0] - 3 * groups
    X[:, 0] += groups
    rising = np.outer(np.linspace(2, 7, 9), [1, 0, 0, 0])
    for within, sign in ((True, 1), (False, -1)):
        predicted = AutoRanker(within_groups=within).fit(X, scores, groups=groups).predict(rising)
        assert np.sign(predicted[-1] - predicted[0]) == sign


def test_a_teacher_helps_where_the_scores_are_noisy_and_a_useless_one_does_no_harm():
    X, noise = table(600, 40), table(600, 2, seed=1)
    truth = X.sum(axis=1) / 40**0.5
    scores = truth + 1.5 * noise[:, 0]
    alone, taught, misled = (
        unexplained(AutoRanker().fit(X[:150], scores[:150], privileged=z).predict(X), truth)
        for z in (None, truth[:150], noise[:150, 1])
    )
    assert taught < alone / 2
    assert misled < alone * 1.1


@pytest.mark.parametrize("size", [2, 3, 7])
@pytest.mark.parametrize("known", ["scores", "pairs", "both"])
@pytest.mark.parametrize("within_groups", [False, True])
def test_tiny_sets_with_a_teacher(size, known, within_groups):
    X = table(size)
    model = AutoRanker(within_groups=within_groups).fit(
        X,
        None if known == "pairs" else X[:, 0],
        groups=np.arange(size) // 2,
        pairs=None if known == "scores" else [[0, 1]],
        privileged=X[:, 1],
    )
    assert np.isfinite(model.predict(X)).all()
    assert np.ptp(model.predict(X)) > 0


def test_text_helps_a_small_set():
    X, ends = np.split(normalize(table(402, 64)), [400])
    truth = X @ (ends[1] - ends[0])
    plain, helped = (
        unexplained(AutoRanker(label_vectors=vectors).fit(X[:20], truth[:20]).predict(X), truth)
        for vectors in (None, ends)
    )
    assert helped < plain / 5


def test_missing_and_wild_values_cost_no_more_than_they_cost_ridge():
    X, rng = table(), np.random.default_rng(1)
    truth = X[:, 0] - X[:, 1]
    X[rng.random(X.shape) < 0.05], X[rng.random(X.shape) < 0.02] = np.nan, 1e12
    auto, ridge = (
        unexplained(model.fit(X[:250], truth[:250]).predict(X[250:]), truth[250:])
        for model in (AutoRanker(), RidgeRanker())
    )
    assert auto < min(ridge, 0.3)


@pytest.mark.parametrize(
    ("curve", "way_below"),
    [(np.square, -1), (lambda x: np.log(x + 11), 1), (lambda x: np.exp(x / 3), 1)],
)
def test_a_curved_trend_keeps_its_direction_beyond_the_data(curve, way_below):
    rng = np.random.default_rng(0)
    x = rng.uniform(-6, 10, 300)
    ranker = AutoRanker().fit(x[:, None], curve(x) + rng.normal(0, 0.02, 300))
    assert (np.diff(ranker.predict([[11], [13], [15], [20]])) > 1e-6).all()
    assert (way_below * np.diff(ranker.predict([[-10], [-9], [-7]])) > 1e-6).all()


def test_keeping_trends_changes_nothing_inside_the_data():
    X = table()
    task = task_of(X[:, 0] ** 2 + np.exp(X[:, 1]))
    blender = Blender(X, np.arange(len(X)), [Outline(X[:, :1], 0 * X[:, :1])])
    (trend,) = blender.trends(*blender.blends([[task]]))
    np.testing.assert_allclose(trend(X), 0, atol=1e-9)
    assert trend(X + 9).any()


def test_the_solver_of_pairs_is_logistic_regression_on_their_differences():
    X, rng = table(60), np.random.default_rng(1)
    pairs = rng.integers(60, size=(100, 2))
    pairs = np.where(
        (X[pairs, 0] @ [1, -1] > rng.logistic(size=100))[:, None], pairs, pairs[:, ::-1]
    )
    gaps = X[pairs[:, 0]] - X[pairs[:, 1]]
    both_ways = np.vstack([gaps, -gaps]), np.repeat([1, 0], 100)
    expected = LogisticRegression(C=1 / 6, fit_intercept=False, tol=1e-8).fit(*both_ways).coef_
    found = BradleyTerry(pairs, np.zeros(60), []).solver(X, {}).solve(3.0)
    np.testing.assert_allclose(found[:-1], expected.T, atol=3e-3)


def test_a_long_tail_that_is_real_is_followed():
    X = np.random.default_rng(0).standard_t(2, size=(1000, 3))
    truth = X.sum(axis=1).clip(-30, 30)
    predicted = AutoRanker().fit(X[:500], X[:500].sum(axis=1)).predict(X[500:]).clip(-30, 30)
    assert unexplained(predicted, truth[500:]) < 0.02


def test_raters_may_differ_in_what_the_crowds_mean_does_not_show():
    X, people = table(200, 6), np.arange(6)
    rows, raters = np.repeat(np.arange(200), 6), np.tile(people, 200)
    values = X[rows, 0] + X[rows, 1] * (-1) ** raters
    model = AutoRanker().fit(X, X[:, 0], raters=Judgements(rows, raters.astype(str), values))
    gaps = model.predict(X, raters="0") - model.predict(X, raters="1")
    assert np.corrcoef(gaps, X[:, 1])[0, 1] > 0.9


def test_training_items_are_not_put_further_out_than_they_were_judged():
    X = normalize(table(100, 200) + table(100, 2, seed=1) @ table(2, 200, seed=2))
    scores = table(100, 2, seed=1)[:, 0]
    predicted = AutoRanker().fit(X, scores).predict(X)
    assert 0.9 < predicted.std() / scores.std() < 1.005
