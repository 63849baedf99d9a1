"""What every ranker does with scores, pairs, groups and awkward input."""

import numpy as np
import pytest
from sklearn.base import clone

from crowdfeel import InputError
from crowdfeel.ranking import AffRankNetPlus, RankBoost, RankNet, RankSVM, RidgeRanker

RANKERS = {
    "ridge": RidgeRanker(),
    "ranksvm": RankSVM(),
    "rbf": RankSVM(kernel="rbf", C=0.1),
    "rankboost": RankBoost(rounds=30),
    "ranknet": RankNet(epochs=5, hidden=16),
    "affranknet": AffRankNetPlus(epochs=5, hidden=16),
}

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 150, 3))
Y = X[:, 0] + 0.2 * rng.normal(size=150)
DRAWN = rng.integers(150, size=(400, 2))
PAIRS = np.take_along_axis(DRAWN, np.argsort(-Y[DRAWN]), axis=1)
GROUPS = np.arange(150) % 10


@pytest.fixture(params=RANKERS)
def ranker(request):
    return clone(RANKERS[request.param])


def test_answers_follow_the_scale_of_the_scores(ranker):
    plain = ranker.fit(X, Y).predict(NEW)
    assert np.sqrt(np.mean((plain - NEW[:, 0]) ** 2)) < 0.4
    np.testing.assert_allclose(
        (ranker.fit(X, 1000 * Y - 7).predict(NEW) + 7) / 1000, plain, atol=1e-3
    )


def test_pairs_alone_with_repeats_contradictions_and_ties(ranker):
    pairs = np.vstack([PAIRS, PAIRS[:100], PAIRS[:30, ::-1]])
    assert ranker.fit(X, pairs=pairs).score(NEW, NEW[:, 0]) > 0.7


def test_the_more_frequent_verdict_wins(ranker):
    for pairs, sign in ([[0, 1]] * 3 + [[1, 0]], 1), ([[0, 1]] + [[1, 0]] * 3, -1):
        first, second = ranker.fit(X[:2], pairs=pairs).predict(X[:2])
        assert np.sign(first - second) == sign


def test_with_pairs_the_scores_still_set_the_scale(ranker):
    predictions = ranker.fit(X, 50 + 10 * Y, pairs=PAIRS).predict(NEW)
    assert np.sqrt(np.mean((predictions - 50 - 10 * NEW[:, 0]) ** 2)) < 4


def test_within_groups_their_offsets_say_nothing(ranker):
    # The groups with higher inputs have lower scores, against the trend inside each.
    shifted = X + np.outer(GROUPS, [0.5, 0, 0])
    new, y = NEW + np.array([2, 0, 0]), Y - 10 * GROUPS
    assert ranker.fit(shifted, y, groups=GROUPS).score(new, new[:, 0]) < -0.5
    ranker.set_params(within_groups=True)
    level = ranker.fit(shifted, Y, groups=GROUPS).predict(new)
    assert ranker.fit(shifted, y, groups=GROUPS).score(new, new[:, 0]) > 0.6
    np.testing.assert_allclose(ranker.predict(new) + 45, level, atol=1e-3)


def test_within_groups_pairs_that_join_groups_are_left_out(ranker):
    ranker.set_params(within_groups=True)
    halves = GROUPS % 2
    inside = halves[PAIRS[:, 0]] == halves[PAIRS[:, 1]]
    expected = ranker.fit(X, pairs=PAIRS[inside], groups=halves).predict(NEW)
    np.testing.assert_array_equal(ranker.fit(X, pairs=PAIRS, groups=halves).predict(NEW), expected)
    with pytest.raises(InputError, match="Every pair joins two groups"):
        ranker.fit(X, pairs=PAIRS[~inside], groups=halves)


def test_scores_that_are_flat_inside_every_group_are_refused(ranker):
    with pytest.raises(InputError, match="constant inside every group"):
        ranker.set_params(within_groups=True).fit(X, GROUPS / 10, groups=GROUPS)


def test_missing_and_wild_values_do_not_wreck_the_fit(ranker):
    spoiled = X.copy()
    spoiled[::9, 0], spoiled[5::40, 0], spoiled[7, 1] = np.nan, 1e12, -np.inf
    assert ranker.fit(spoiled, Y).score(NEW, NEW[:, 0]) > 0.7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rows", "known"),
    [
        (X[:2], {"y": [1, 2], "privileged": [3, 4]}),
        (np.ones((9, 3)), {"y": Y[:9]}),
        (np.full((9, 3), np.nan), {"pairs": [[0, 1]], "privileged": Y[:9]}),
        (X, {"pairs": [[0, 1], [1, 0]]}),
        (X[:20], {"y": np.arange(20) == 19, "groups": np.zeros(20), "privileged": Y[:20]}),
    ],
    ids=["two rows", "constant", "all missing", "one tie", "one event in one recording"],
)
def test_next_to_nothing_to_learn_from(ranker, rows, known):
    assert np.isfinite(ranker.fit(rows, **known).predict(NEW)).all()


@pytest.mark.parametrize("kind", [RankNet, AffRankNetPlus, RankSVM, RankBoost])
def test_a_margin_that_leaves_no_pairs_names_the_cause(kind):
    with pytest.raises(InputError, match=r"margin of 4 leaves no pairs.* more than 2\."):
        kind(margin=4).fit(X[:3], [1, 2, 3])


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (AffRankNetPlus, "lam", 1.5),
        (AffRankNetPlus, "tau", 0),
        (AffRankNetPlus, "teacher", "oracle"),
        (RankNet, "margin", -1),
        (RankNet, "batch_size", 1),
        (RankSVM, "kernel", "poly"),
        (RankBoost, "rounds", 0),
        (RidgeRanker, "alpha", "high"),
    ],
)
def test_a_bad_setting_is_named(kind, name, value):
    with pytest.raises(InputError, match=f"The setting {name} must be"):
        kind(**{name: value}).fit(X, Y)
