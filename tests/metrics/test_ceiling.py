import numpy as np
import pytest
from scipy.special import expit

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


def compared(times, spread=1.0):
    """Return pairs that were each judged so many times, and the scores behind their chances."""
    rng = np.random.default_rng(0)
    truth = rng.normal(0, spread, 500)
    distinct = rng.permutation(np.transpose(np.triu_indices(500, 1)))[: len(times)]
    pairs = np.repeat(distinct, times, axis=0)
    is_won = rng.random(len(pairs)) < expit(truth[pairs[:, 0]] - truth[pairs[:, 1]])
    pairs = np.where(is_won[:, None], pairs, pairs[:, ::-1])
    return Rankings(items=np.arange(500), pairs=pairs), truth


@pytest.mark.parametrize("spread", [0.5, 1, 3])
@pytest.mark.parametrize(
    "times", [[1] * 20_000 + [2] * 3000, [3] * 3000, [40] * 300], ids=["few", "thrice", "many"]
)
def test_the_ceiling_of_pairs_is_what_the_true_chances_score(times, spread):
    rankings, truth = compared(times, spread)
    assert ceiling(rankings) == pytest.approx(measure(rankings, truth), abs=0.025)


@pytest.mark.parametrize("repeated", [0, 1, 30])
def test_a_few_repeated_pairs_cannot_tell(repeated):
    assert ceiling(compared([1] * 2000 + [2] * repeated)[0]) is None


def test_people_who_always_agree_can_be_matched():
    pairs = np.repeat(np.arange(100).reshape(-1, 2), 5, axis=0)
    assert ceiling(Rankings(items=np.arange(100), pairs=pairs))["pair_accuracy"] > 0.999


def test_there_is_none_without_counts_or_single_ratings():
    assert ceiling(votes_of(np.full((5, 3), 1 / 3))) is None
    assert ceiling(Rankings(items=np.arange(5), scores=np.arange(5.0))) is None
