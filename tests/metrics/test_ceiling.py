import numpy as np
import pytest

from crowdfeel.data.dataset import Judgements, Rankings, Votes
from crowdfeel.metrics.ceiling import ceiling, fit_dirichlet
from crowdfeel.metrics.scoring import measure


def votes_of(counts):
    return Votes(items=np.arange(len(counts)), labels=tuple("abc"), counts=counts.astype(float))


@pytest.mark.parametrize("voters", [4, 40])
def test_the_ceiling_of_votes_is_what_the_true_shares_score(voters):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([0.5, 1, 2], 4000)
    votes = votes_of(rng.multinomial(voters, truth))
    np.testing.assert_allclose(fit_dirichlet(votes.counts), [0.5, 1, 2], rtol=0.12)
    expected = measure(votes, truth)
    del expected["clark"], expected["canberra"]
    assert ceiling(votes) == pytest.approx(expected, rel=0.05)


def test_the_ceiling_of_ratings_is_what_the_true_scores_score():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=2000)
    ratings = truth[:, None] + 1.5 * rng.normal(size=(2000, 4))
    single = Judgements(np.repeat(np.arange(2000), 4), np.arange(8000) % 4, ratings.ravel())
    rankings = Rankings(items=np.arange(2000), scores=ratings.mean(axis=1), raters=single)
    assert ceiling(rankings) == pytest.approx(measure(rankings, truth), abs=0.02)


def test_contradicting_pairs_cannot_all_be_right():
    pairs = np.array([[0, 1], [0, 1], [1, 0], [2, 1]])
    assert ceiling(Rankings(items=np.arange(3), pairs=pairs)) == {"pair_accuracy": 0.75}


def test_there_is_none_without_counts_or_single_ratings():
    assert ceiling(votes_of(np.full((5, 3), 1 / 3))) is None
    assert ceiling(Rankings(items=np.arange(5), scores=np.arange(5.0))) is None
