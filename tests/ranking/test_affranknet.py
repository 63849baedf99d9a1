import tracemalloc
from itertools import chain

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from benchmarks.two_stream import two_stream_loss
from crowdfeel.methods.presets import find_preset
from crowdfeel.ranking import AffRankNetPlus, RankNet
from crowdfeel.ranking.base import Order
from crowdfeel.ranking.loss import PairLoss
from crowdfeel.ranking.pairs import Pairs
from crowdfeel.ranking.teacher import TEACHERS, teacher_scores

QUICK = {"epochs": 8, "hidden": 16}
PAPER = find_preset("affranknet-paper").settings


@given(st.integers(0, 1000), st.sampled_from([0, 0.3, 1]), st.floats(0.5, 9), st.booleans())
def test_the_loss_and_its_gradient_are_those_of_two_streams(seed, lam, tau, with_given_pairs):
    rng = np.random.default_rng(seed)
    X, scores = rng.normal(size=(17, 5)), rng.permutation(17) // 2 - 4.0
    listed = np.argwhere(scores[:, None] - scores > 2)
    if with_given_pairs:
        listed = rng.integers(17, size=(60, 2))
    estimator = AffRankNetPlus(lam=lam, tau=tau, margin=2, standardise=False, start="xavier")
    estimator.column_weights_ = np.ones(5)
    loss = estimator._objective(Order(np.arange(17), scores, listed if with_given_pairs else None))
    initial = estimator._initial_weights(X, loss, np.arange(17), rng)
    w = {name: torch.tensor(value).double().requires_grad_() for name, value in initial.items()}
    x, g = torch.tensor(X), torch.tensor(scores)
    ours = estimator._loss(w, estimator._forward(w, x, None), loss, rng)

    def h(rows):
        hidden = torch.relu(rows @ w["hidden"] + w["hidden_bias"])
        return (hidden @ w["output"] + w["output_bias"])[:, 0]

    t = rng.integers(2, size=len(listed))
    a, b = np.where(t, listed.T, listed.T[::-1])
    theirs = two_stream_loss(h, x[a], x[b], torch.tensor(t).double(), g[a], g[b], lam, tau)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(v, list(w.values())) for v in (ours, theirs)))


def test_with_free_offsets_a_pool_may_lie_anywhere():
    rng = np.random.default_rng(0)
    pools, (scores, outputs) = np.arange(12) % 3, rng.normal(size=(2, 12))
    loss = PairLoss(Pairs(pools, scores), scores, 0.3, 1.0, free_offsets=True)
    value, gradient = loss(outputs)
    assert loss(outputs + 7 * pools)[0] == pytest.approx(value)
    np.testing.assert_allclose(gradient, approx_fprime(outputs, lambda f: loss(f)[0]), atol=1e-6)


def test_all_pairs_are_never_in_memory():
    scores = np.arange(2500.0)
    loss = PairLoss(Pairs(np.zeros(2500, int), scores), scores, 0.5)
    tracemalloc.start()
    loss(scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * loss.pairs.count


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 4))
    return X, X[:, 0] + 0.3 * rng.normal(size=100)


def test_a_lambda_of_one_is_ranknet(data):
    X, y = data
    plus, plain = AffRankNetPlus(lam=1, **QUICK), RankNet(**QUICK)
    np.testing.assert_array_equal(plus.fit(X, y).predict(X), plain.fit(X, y).predict(X))


def test_ranknet_learns_from_the_order_alone_and_affranknet_from_the_scores_too(data):
    X, y = data

    def agreement(estimator):
        outputs = [estimator.fit(X, scores).predict(X) for scores in (y, np.exp(2 * y))]
        return np.corrcoef(outputs)[0, 1]

    assert agreement(RankNet(margin=0, **QUICK)) == pytest.approx(1, abs=1e-9)
    assert agreement(AffRankNetPlus(margin=0, **QUICK)) < 0.9999


def test_it_finds_what_no_line_can():
    X = np.random.default_rng(0).normal(size=(900, 3))
    y = np.abs(X[:, 0]) - np.abs(X[:, 1])
    assert (
        AffRankNetPlus(epochs=25, refit=False).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.7
    )


def test_training_stops_when_held_out_groups_stop_gaining():
    rng = np.random.default_rng(0)
    groups = np.arange(240) // 8
    # Each group gives its score away, but nothing carries over to another group.
    X, y = rng.normal(size=(30, 20))[groups], rng.normal(size=30)[groups]
    estimator = AffRankNetPlus(epochs=30, patience=4, refit=False)
    assert estimator.fit(X, y).epochs_ > 20
    assert len(estimator.fit(X, y, groups=groups).history_["loss"]) < 20


@pytest.mark.parametrize("method", TEACHERS)
def test_a_teacher_never_sees_the_group_that_it_scores(data, method):
    X, y = data[0][:40, :1], data[1][:40]
    groups = np.arange(40) // 20
    before = teacher_scores(method, Order(groups, y, privileged=X), False, 0)
    after = teacher_scores(method, Order(groups, np.where(groups, y, -y), privileged=X), False, 0)
    assert np.corrcoef(before, y)[0, 1] > 0.8
    np.testing.assert_array_equal(before[:20], after[:20])
    assert np.corrcoef(before[20:], after[20:])[0, 1] < -0.8


def test_privileged_columns_help_where_the_labels_are_noisy():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 40))
    truth = X.sum(axis=1) / np.sqrt(40)
    y = truth + 1.5 * rng.normal(size=700)
    estimator = AffRankNetPlus(lam=0.1, **QUICK)
    alone = estimator.fit(X[:120], y[:120]).score(X[120:], truth[120:])
    taught = estimator.fit(X[:120], y[:120], privileged=truth[:120]).score(X[120:], truth[120:])
    assert taught > alone + 0.1


@pytest.mark.parametrize("from_pairs", [False, True])
def test_useless_privileged_columns_do_little_harm(data, from_pairs):
    X, y = data
    rng = np.random.default_rng(1)
    drawn = rng.integers(100, size=(300, 2))
    pairs = np.take_along_axis(drawn, np.argsort(-y[drawn]), axis=1)
    known = {"pairs": pairs} if from_pairs else {"y": y}
    estimator = AffRankNetPlus(**QUICK).fit(X, **known, privileged=rng.normal(size=(100, 5)))
    assert estimator.score(X, X[:, 0]) > 0.8


def pairs_by_step(monkeypatch, estimator, y, **known):
    """Fit, and list each step's pairs by the scores of their two items."""
    steps, loss = [], AffRankNetPlus._loss

    def noting(self, weights, outputs, targets, rng):
        blocks = targets.pairs.wins.blocks(None, targets.part, targets.parts)
        steps.append([tuple(pair) for block in blocks for pair in targets.teacher[np.c_[block]]])
        return loss(self, weights, outputs, targets, rng)

    monkeypatch.setattr(AffRankNetPlus, "_loss", noting)
    estimator.set_params(hidden=4, epochs=2, validation_share=0).fit(y[:, None], y, **known)
    return steps


@pytest.mark.parametrize(("items", "given", "steps"), [(30, 0, 11), (128, 0, 32), (30, 100, 4)])
def test_an_epoch_of_the_paper_meets_each_pair_once(monkeypatch, items, given, steps):
    rng = np.random.default_rng(0)
    y = rng.permutation(items).astype(float)
    listed = np.argwhere(y[:, None] - y > 4)
    listed = rng.choice(listed, given) if given else listed
    estimator = AffRankNetPlus(**PAPER)
    found = pairs_by_step(monkeypatch, estimator, y, pairs=listed if given else None)
    assert len(found) == 2 * steps
    assert np.ptp([len(pairs) for pairs in found]) <= 1
    for epoch in (found[:steps], found[steps:]):
        assert sorted(chain(*epoch)) == sorted(map(tuple, y[listed]))
    assert sorted(map(sorted, found[:steps])) != sorted(map(sorted, found[steps:]))


def test_the_papers_recipe_trains_as_two_streams_do_on_the_same_batches(monkeypatch):
    y = np.random.default_rng(0).permutation(np.linspace(-5, 5, 24))
    start, draw = {}, AffRankNetPlus._initial_weights
    monkeypatch.setattr(
        AffRankNetPlus, "_initial_weights", lambda *given: start.update(draw(*given)) or start
    )
    estimator = AffRankNetPlus(**PAPER)
    batches = pairs_by_step(monkeypatch, estimator, y)
    w = {name: torch.tensor(value, requires_grad=True) for name, value in start.items()}

    def h(scores):
        rows = ((scores - y.mean()) / y.std())[:, None]
        hidden = torch.relu(rows @ w["hidden"] + w["hidden_bias"])
        return (hidden @ w["output"] + w["output_bias"])[:, 0]

    adam = torch.optim.Adam(w.values(), lr=1e-3)
    for batch in batches:
        high, low = torch.tensor(batch).float().T
        adam.zero_grad()
        two_stream_loss(h, high, low, torch.ones(len(batch)), high, low, 0.5, 1.0).backward()
        adam.step()
    for name, weight in w.items():
        np.testing.assert_allclose(estimator.weights_[name], weight.detach(), atol=1e-5)
