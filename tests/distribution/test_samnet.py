import numpy as np
import pytest
import torch
from scipy.special import softmax

from crowdfeel import InputError
from crowdfeel.distribution import MeanDistribution, SAMNet
from crowdfeel.distribution.samnet.losses import subjectivity_loss
from crowdfeel.distribution.text_prior import fit_prior

QUICK = {"epochs": 20, "learning_rate": 0.03, "hidden": 8, "averaging": 0, "validation_share": 0}
DIRECTIONS = np.linalg.qr(np.random.default_rng(0).normal(size=(60, 8)))[0].T


def crowd(size, voters=5, width=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, width))
    return X, rng.multinomial(voters, softmax(2 * X[:, :4], axis=1))


def described(size, seed):
    """Unit vectors whose votes follow their likeness to the first four directions."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, 60))
    counts = rng.multinomial(7, softmax(X @ DIRECTIONS[:4].T, axis=1))
    return X / np.linalg.norm(X, axis=1, keepdims=True), counts


def gain(estimator, training, test):
    """The share of the mean's KL that the estimator takes away."""
    baseline = MeanDistribution().fit(*training).score(*test)
    return 1 - estimator.fit(*training).score(*test) / baseline


@pytest.mark.parametrize(
    ("voters", "branches"), [(1, 1), (5, 5), (300, 16), (np.arange(128) % 7 + 1, 4)]
)
def test_there_is_a_branch_per_voter_within_reason(voters, branches):
    estimator = SAMNet(**QUICK)
    assert gain(estimator, crowd(128, voters), crowd(200, 50, seed=1)) > 0.5
    assert estimator.branches_ == branches


def test_shares_are_learned_on_any_scale():
    X, counts = crowd(64, 37)
    first, second = (SAMNet(**QUICK).fit(X, counts / total) for total in (37, 74))
    assert first.branches_ == 10
    np.testing.assert_allclose(first.predict(X), second.predict(X), atol=1e-5)


def test_matching_turns_each_branch_into_one_voter_and_their_mean_is_the_prediction():
    X, counts = crowd(128)[0], np.tile([2, 3, 0, 0], (128, 1))
    estimator = SAMNet(**QUICK).fit(X, counts)
    p = estimator.predict_branches(X)
    assert p.shape == (128, 5, 4)
    np.testing.assert_allclose(p.mean(axis=1), estimator.predict(X), atol=1e-6)
    assert p.max(axis=2).mean() > 0.95
    assert sorted(p.mean(axis=0).argmax(axis=1)) == [0, 0, 1, 1, 1]


def test_sorted_votes_give_the_first_labels_to_the_first_branches():
    X, counts = crowd(128)
    places = SAMNet(**QUICK, votes="sorted").fit(X, counts).predict_branches(X) @ np.arange(4)
    assert (np.diff(places.mean(axis=0)) > 0).all()


@pytest.mark.parametrize(
    "settings",
    [{"branches": 1}, {"slots": 0}, {"kl_weight": 0}, {"memory": "printed", "epochs": 40}],
    ids=str,
)
def test_the_ablations_learn(settings):
    assert gain(SAMNet(**QUICK | settings), crowd(128), crowd(200, 50, seed=1)) > 0.4


def test_the_subjectivity_loss_drives_the_memories_apart():
    fitted = (SAMNet(**QUICK, subjectivity_weight=w).fit(*crowd(128)) for w in (1, 0))
    apart, free = (subjectivity_loss(torch.tensor(each.weights_["memory"])) for each in fitted)
    assert apart < free - 0.05


def test_true_descriptions_help_a_small_set_and_meaningless_ones_do_no_harm():
    data = described(40, seed=0), described(400, seed=1)
    none, true, meaningless = (
        gain(SAMNet(epochs=20, label_vectors=vectors), *data)
        for vectors in (None, DIRECTIONS[:4], DIRECTIONS[4:])
    )
    assert true > none + 0.3
    assert meaningless > none - 0.02


def test_the_prior_finds_the_true_weight_and_never_a_negative_one():
    likeness = np.random.default_rng(0).normal(size=(5000, 3))
    shares = softmax(0.7 * likeness + [0, 1, 2], axis=1)
    weight, biases = fit_prior(likeness, shares)
    assert weight == pytest.approx(0.7, abs=0.03)
    np.testing.assert_allclose(np.diff(biases), 1, atol=0.02)
    assert fit_prior(-likeness, shares)[0] == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"memory": "paper"}, "memory must be one of residual, printed"),
        ({"slots": -1}, "slots must be"),
        ({"input_dropout": 1}, "input_dropout must be"),
        ({"label_vectors": np.eye(3)}, r"label_vectors of shape \(4, 6\)"),
        ({"kl_weight": 0, "vote_weight": 0}, "learn nothing"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        SAMNet(**settings).fit(*crowd(10))
