import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from crowdfeel import InputError
from crowdfeel.distribution import AutoDistribution, LinearProbe, MeanDistribution
from crowdfeel.distribution.multinomial import Multinomial, vote_worth
from crowdfeel.metrics.distribution import kl


def divergence(estimator, X, chances, size, votes=10, **options):
    """Learn from votes on the first rows, and compare with the true chances of the others."""
    counts = np.random.default_rng(1).multinomial(votes, chances[:size])
    estimator.fit(X[:size], counts, **options)
    return kl(chances[size:], estimator.predict(X[size:])).mean()


def table(size=600, width=4):
    return np.random.default_rng(0).normal(size=(size, width))


def test_the_solver_agrees_with_weighted_logistic_regression():
    rng, X = np.random.default_rng(0), table(400)
    X -= X.mean(axis=0)
    counts, worth = rng.multinomial(5, softmax(X[:, :3], axis=1)), rng.uniform(0.2, 1.8, 400)
    task = Multinomial(counts, np.zeros((400, 3)), worth, [(np.arange(1), np.arange(1))])
    weights = task.solver(X, {}).solve(90.0)
    reference = LogisticRegression(C=3 / 90, tol=1e-8).fit(
        X.repeat(3, axis=0), np.tile(np.arange(3), 400), (worth[:, None] * counts / 5).ravel()
    )
    np.testing.assert_allclose(weights[:-1], reference.coef_.T, atol=3e-3)


def test_the_worth_of_votes_recovers_the_dirichlets_dispersion():
    rng, mean, rho = np.random.default_rng(0), np.array([0.5, 0.3, 0.2]), 0.2
    voters = np.tile([2, 100], 3000)
    counts = rng.multinomial(voters, rng.dirichlet(mean * (1 / rho - 1), len(voters)))
    worth = vote_worth(counts, np.arange(len(voters)), np.tile(mean, (len(voters), 1)))
    expected = (rho + (1 - rho) / 2) / (rho + (1 - rho) / 100)
    assert worth[1] / worth[0] == pytest.approx(expected, rel=0.07)


def test_a_hundred_votes_say_more_than_one():
    X, voters = table(), np.tile([1, 1, 1, 100], 40)
    chances = softmax(X[:, :3], axis=1)
    counts = np.random.default_rng(1).multinomial(voters, chances[:160])
    from_counts, from_shares = (
        kl(chances[160:], AutoDistribution().fit(X[:160], y).predict(X[160:])).mean()
        for y in (counts, counts / voters[:, None])
    )
    assert from_counts < from_shares / 2


def test_it_finds_what_a_linear_model_cannot():
    X = table()
    chances = softmax(np.column_stack([2 * X[:, 0] * X[:, 1], 2 * (X[:, 2] > 0), X[:, 3]]), axis=1)
    assert divergence(AutoDistribution(), X, chances, 250) < 0.4 * divergence(
        LinearProbe(), X, chances, 250
    )


def test_it_stays_near_the_mean_where_the_features_say_nothing():
    X, chances = table(width=20), np.tile([0.6, 0.3, 0.1], (600, 1))
    assert divergence(AutoDistribution(), X, chances, 100) < 0.005


def test_it_does_not_take_the_memory_of_a_group_for_skill():
    rng, groups = np.random.default_rng(0), np.arange(600) // 8
    X = table(75, 10)[groups] + 0.01 * table(600, 10)
    chances = rng.dirichlet(np.ones(3), 75)[groups]
    careful = divergence(AutoDistribution(), X, chances, 240, groups=groups[:240])
    assert careful < 1.1 * divergence(MeanDistribution(), X, chances, 240)
    assert careful < divergence(AutoDistribution(), X, chances, 240)


def test_text_helps_a_small_set_and_meaningless_text_does_no_harm():
    X, text, nonsense = np.split(normalize(table(406, 64)), [400, 403])
    chances = softmax(10 * X @ text.T, axis=1)
    plain, helped, misled = (
        divergence(AutoDistribution(label_vectors=vectors), X, chances, 30)
        for vectors in (None, text, nonsense)
    )
    assert helped < plain / 5
    assert misled < plain * 1.05


def test_a_label_that_nobody_chose_stays_rare_and_possible():
    X = table(40)
    counts = np.column_stack([X[:, 0] > 0, X[:, 0] <= 0, np.zeros(40)]) * 5
    unchosen = AutoDistribution().fit(X, counts).predict(X)[:, 2]
    assert 1e-7 < unchosen.min() <= unchosen.max() < 0.01


@pytest.mark.parametrize("X", [np.ones((6, 3)), np.full((6, 3), np.nan), np.full((6, 16), 0.25)])
def test_rows_that_are_all_alike_give_the_mean(X):
    counts = np.array([[3, 1], [2, 2], [4, 0]] * 2)
    np.testing.assert_allclose(AutoDistribution().fit(X, counts).predict(X)[:, 0], 0.75, atol=0.01)


def test_the_number_of_landmarks_can_be_set():
    X = table(60)
    counts = np.column_stack([X[:, 0] * X[:, 1] > 0, X[:, 0] * X[:, 1] < 0])
    assert "Kernel(points=[25, " in repr(AutoDistribution(landmarks=25).fit(X, counts).predictor_)
    with pytest.raises(InputError, match="landmarks must be"):
        AutoDistribution(landmarks=0).fit(X, counts)
