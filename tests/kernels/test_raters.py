import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from crowdfeel import InputError
from crowdfeel.data.dataset import Judgements
from crowdfeel.distribution import AutoDistribution
from crowdfeel.kernels.tastes import Seen, best_weights, design
from crowdfeel.metrics.distribution import kl
from crowdfeel.ranking import AutoRanker
from tests.samples import reloaded

ITEMS, RATERS, EACH = 120, 30, 40
X = np.random.default_rng(0).normal(size=(ITEMS, 3))
NEW = np.random.default_rng(1).normal(size=(200, 3))
CAMPS = np.where(np.arange(RATERS) % 2, 1, -1)
ROWS = np.arange(RATERS * EACH) % ITEMS
WHO = np.argsort(np.random.default_rng(2).random(len(ROWS))) % RATERS


def rating(X, camp):
    """Everyone likes column 0. One camp rates higher and likes column 1, the other does not."""
    return 50 + 10 * (X[:, 0] + camp * (0.5 + X[:, 1]))


def chances(X, camp):
    return softmax(np.column_stack([X[:, 0], -X[:, 0], camp * (1 + X[:, 1])]), axis=1)


def votes_of(chances, seed):
    return np.random.default_rng(seed).multinomial(1, chances).argmax(axis=1)


def error(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2))


@pytest.fixture(scope="module")
def ranker():
    values = rating(X[ROWS], CAMPS[WHO]) + 3 * np.random.default_rng(3).normal(size=len(ROWS))
    means = np.bincount(ROWS, values) / np.bincount(ROWS)
    return AutoRanker().fit(X, means, raters=Judgements(ROWS, WHO, values))


@pytest.fixture(scope="module")
def voter():
    values = votes_of(chances(X[ROWS], CAMPS[WHO]), 4)
    counts = np.zeros((ITEMS, 3))
    np.add.at(counts, (ROWS, values), 1)
    return AutoDistribution().fit(X, counts, raters=Judgements(ROWS, WHO, values.astype(float)))


def test_each_rater_gets_their_own_ratings(ranker):
    for rater in (0, 1):
        truth = rating(NEW, CAMPS[rater])
        assert error(ranker.predict(NEW, [rater]), truth) < error(ranker.predict(NEW), truth) / 3


def test_each_rater_gets_their_own_votes(voter):
    truths = np.array([chances(NEW, camp) for camp in CAMPS])
    own = np.array([voter.predict(NEW, str(rater)) for rater in range(RATERS)])
    assert kl(truths, own).mean() < kl(truths, voter.predict(NEW)).mean() / 2


def test_a_set_of_raters_is_the_mean_of_its_members(ranker, voter):
    for model in (ranker, voter):
        each = [model.predict(NEW, name) for name in ("3", "4", "7")]
        np.testing.assert_allclose(model.predict(NEW, ["3", "4", "7"]), np.mean(each, axis=0))


def test_four_ratings_place_a_new_person_in_a_camp(ranker):
    adapted = ranker.adapt(X[:4], rating(X[:4], 1), "ada")
    truth = rating(NEW, 1)
    assert error(adapted.predict(NEW, "ada"), truth) < error(ranker.predict(NEW), truth) / 2
    assert adapted.rater_names_ == [*ranker.rater_names_, "ada"]
    assert len(ranker.rater_names_) == RATERS
    np.testing.assert_array_equal(adapted.predict(NEW), ranker.predict(NEW))


def test_twenty_votes_teach_a_new_person(voter):
    adapted = voter.adapt(X[:20], votes_of(chances(X[:20], 1), 5), "ada")
    truth = chances(NEW, 1)
    assert (
        kl(truth, adapted.predict(NEW, "ada")).mean() < 0.7 * kl(truth, voter.predict(NEW)).mean()
    )


def test_a_raters_weights_are_the_gaussian_process_posterior(ranker):
    tastes, values = ranker.raters_, rating(X[:9], -1)
    crowd = tastes.crowd(X)
    slopes = design(tastes, tastes.traits(X), crowd)[:, 0]
    kernel = slopes @ np.linalg.inv(tastes.precision) @ slopes[:9].T
    pull = np.linalg.solve(kernel[:9] + tastes.noise * np.eye(9), values - crowd[:9, 0])
    found = ranker.adapt(X[:9], values, "ada").predict(X, "ada")
    np.testing.assert_allclose(found, crowd[:, 0] + kernel @ pull, atol=1e-3)


@settings(max_examples=6)
@given(seed=st.integers(0, 1000), size=st.sampled_from([1, 30, 600]))
def test_newton_finds_the_mode_even_for_a_contrary_voter(voter, seed, size):
    tastes, rng = voter.raters_, np.random.default_rng(seed)
    traits = tastes.traits(rng.normal(size=(size, 3)))
    crowd = 6 * rng.normal(size=(size, 3))
    values, slopes = crowd.argmin(axis=1), design(tastes, traits, crowd)

    def objective(weights):
        log_p = log_softmax(crowd + slopes @ weights, axis=1)
        errors = np.exp(log_p) - np.eye(3)[values]
        pull = tastes.precision @ weights
        loss = weights @ pull / 2 - log_p[np.arange(size), values].sum()
        return loss, pull + np.einsum("ic,icw->w", errors, slopes)

    best = minimize(objective, np.zeros(slopes.shape[2]), jac=True, method="L-BFGS-B").fun
    assert objective(best_weights(tastes, Seen(traits, crowd, values)))[0] < best + 1e-3


def test_the_noise_of_the_ratings_is_recovered(ranker):
    assert 2.5 < ranker.raters_.noise**0.5 < 4.5


def test_the_offsets_of_groups_are_not_blamed_on_their_raters():
    groups = np.arange(ITEMS) % 2
    scores = X[:, 0] + 100 * groups
    raters = Judgements(np.arange(ITEMS), np.array(["a", "b"])[groups], scores)
    model = AutoRanker(within_groups=True).fit(X, scores, groups=groups, raters=raters)
    assert error(model.predict(NEW, "a"), model.predict(NEW, "b")) < 0.2


def test_one_rater_with_two_judgements_is_enough():
    raters = Judgements(np.arange(2), np.array(["a", "a"]), np.array([0.0, 1.0]))
    assert np.isfinite(AutoRanker().fit(X[:2], [0, 1], raters=raters).predict(NEW, "a")).all()
    shares = AutoDistribution().fit(X[:2], np.eye(2), raters=raters).predict(NEW, "a")
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_raters_survive_saving(ranker, voter):
    for model in (ranker.adapt(X[:2], [40, 60], "ada"), voter.adapt(X[:2], [0, 2], "ada")):
        loaded = reloaded(model.raters_)
        assert list(loaded.names) == model.rater_names_
        np.testing.assert_allclose(loaded.only("ada")(NEW).squeeze(), model.predict(NEW, "ada"))


def test_mistakes_are_named(ranker, voter):
    with pytest.raises(InputError, match="no rater 'bob'"):
        ranker.predict(NEW, ["0", "bob"])
    with pytest.raises(InputError, match="at least one rater"):
        ranker.predict(NEW, [])
    with pytest.raises(InputError, match="already knows a rater '3'"):
        ranker.adapt(X[:2], [1, 2], "3")
    with pytest.raises(InputError, match="Expected 2 judgements"):
        ranker.adapt(X[:2], [1, 2, 3], "ada")
    with pytest.raises(InputError, match="finite number"):
        ranker.adapt(X[:2], [1, np.nan], "ada")
    with pytest.raises(InputError, match="from 0 to 2, but got 3"):
        voter.adapt(X[:2], [0, 3], "ada")
    without = AutoRanker().fit(X[:9], X[:9, 0])
    assert without.rater_names_ == []
    with pytest.raises(InputError, match="--rater"):
        without.predict(NEW, "0")
