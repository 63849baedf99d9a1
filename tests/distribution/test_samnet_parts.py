"""SAMNet's network, matching and losses, against the paper's equations written out."""

from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from benchmarks.samnet_step import both_sides, disagreement
from crowdfeel.distribution.samnet import losses, network, recycling
from crowdfeel.distribution.samnet.matching import NO_VOTE, ballots, match
from crowdfeel.predictors import Branches

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("library", [np.asarray, torch.tensor])
def test_the_network_is_eq_1_to_4(residual, library):
    rng = np.random.default_rng(0)
    shapes = network.initial_weights(rng, inputs=7, branches=3, hidden=5, slots=4, labels=6)
    weights = {name: rng.normal(size=value.shape) for name, value in shapes.items()}
    objects = rng.normal(size=(2, 7))
    converted = {name: library(value) for name, value in weights.items()}
    logits = np.asarray(Branches(**converted, residual=residual).forward(library(objects)))
    logits = logits.reshape(2, 3, 6)
    for i, n in np.ndindex(2, 3):
        units = slice(5 * n, 5 * n + 5)
        f = (objects[i] @ weights["embedding"][:, units] + weights["embedding_bias"][units]).clip(0)
        slots = weights["memory"][n].T
        attention = softmax([f @ slot for slot in slots])
        read_out = sum(a * slot for a, slot in zip(attention, slots, strict=True)) + residual * f
        np.testing.assert_allclose(logits[i, n], weights["classifier"][n] @ read_out)


def literal_subjectivity(memories):
    phi = [(m - m.min()) / (m.max() - m.min()) for m in memories]
    mean = sum(phi) / len(phi)
    return sum(1 - ((each - mean) ** 2).sum() / (mean**2).sum() for each in phi) / len(phi)


@given(generators, st.integers(1, 5), st.integers(2, 6), st.integers(1, 7))
def test_the_subjectivity_loss_and_its_gradient_are_eq_6(rng, branches, hidden, slots):
    memory = torch.tensor(rng.normal(3, 2, (branches, hidden, slots)), requires_grad=True)
    ours, expected = losses.subjectivity_loss(memory), literal_subjectivity(memory)
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, memory) for loss in (ours, expected)))


def test_the_subjectivity_loss_goes_down_to_two_minus_n():
    assert losses.subjectivity_loss(torch.eye(4).reshape(4, 2, 2)).item() == pytest.approx(-2)


def test_constant_memories_give_a_finite_loss_and_gradient():
    memory = torch.full((3, 1, 1), 0.3, requires_grad=True)
    loss = losses.subjectivity_loss(memory)
    loss.backward()
    assert loss.isfinite() and memory.grad.isfinite().all()


@given(generators, st.integers(1, 5), st.integers(2, 6))
def test_matching_is_the_best_of_all_assignments(rng, branches, labels):
    counts = rng.multinomial(rng.integers(1, branches + 1, size=3), np.ones(labels) / labels)
    p = softmax(rng.normal(size=(3, branches, labels)), axis=2)
    matched = match(p, ballots(counts.astype(float), branches, rng))
    for item, answers in enumerate(matched):
        votes, voting = np.repeat(np.arange(labels), counts[item]), answers != NO_VOTE
        assert sorted(answers[voting]) == list(votes)
        best = max(
            p[item, sigma, votes].sum() for sigma in permutations(range(branches), len(votes))
        )
        assert p[item, voting, answers[voting]].sum() == pytest.approx(best)


def test_the_cost_is_the_probability_and_not_its_logarithm():
    p = np.array([[[0.9, 0.1, 0.0], [0.5, 0.001, 0.499]]])
    assert match(p, np.array([[0, 1]])).tolist() == [[0, 1]]


def test_ballots_are_sorted_and_padded():
    counts = np.array([[1.0, 0, 2], [0, 4, 0], [0, 200, 200]])
    found = ballots(counts, 4, np.random.default_rng(0))
    assert found.tolist() == [[0, 2, 2, NO_VOTE], [1, 1, 1, 1], [1, 1, 2, 2]]


def test_many_votes_are_apportioned_within_quota_and_without_bias():
    counts = np.array([610.0, 0, 20, 370])
    found = ballots(np.tile(counts, (4000, 1)), 5, np.random.default_rng(0))
    seats = (found[:, :, None] == np.arange(4)).sum(axis=1)
    assert (np.abs(seats - counts / 200) < 1).all()
    np.testing.assert_allclose(seats.mean(axis=0), counts / 200, atol=0.02)


def test_the_vote_loss_is_eq_10_over_the_votes_that_were_cast():
    p = softmax(np.random.default_rng(0).normal(size=(2, 3, 4)), axis=2)
    loss = losses.vote_loss(torch.tensor(p).log(), np.array([[3, 0, 0], [NO_VOTE, 2, NO_VOTE]]))
    first = np.log(p[0, 0, 3] * p[0, 1, 0] * p[0, 2, 0]) / 3
    assert loss.item() == pytest.approx(-(first + np.log(p[1, 1, 2])) / 2)


def test_the_distribution_loss_is_eq_11_and_12():
    rng = np.random.default_rng(0)
    p, d = softmax(rng.normal(size=(2, 3, 4)), axis=2), rng.dirichlet(np.ones(4), 2)
    expected = -sum(d[i, c] * np.log(p[i, :, c].sum() / 3) for i, c in np.ndindex(2, 4)) / 2
    loss = losses.distribution_loss(torch.tensor(p).log(), torch.tensor(d))
    assert loss.item() == pytest.approx(expected)


@pytest.mark.parametrize("large", [recycling.LARGE, 1])
def test_a_whole_step_has_the_literal_loss_and_gradients(large, monkeypatch):
    monkeypatch.setattr(recycling, "LARGE", large)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((9, 7), dtype=np.float32)
    counts = rng.multinomial(3, np.ones(5) / 5, size=9).astype(float)
    sides = both_sides(X, counts, hidden=16, slots=4)
    for _ in range(2):
        assert max(disagreement(*sides)) < 1e-4


def test_recycled_gradients_accumulate_and_are_never_overwritten(monkeypatch):
    monkeypatch.setattr(recycling, "LARGE", 1)
    weight, inputs = torch.ones(3, 2, requires_grad=True), torch.ones(4, 3, requires_grad=True)
    (kept,) = torch.autograd.grad(recycling.product(inputs, weight).sum(), weight)
    for factor in (2, 3):
        recycling.product(factor * inputs, weight).sum().backward()
    assert (kept == 4).all() and (weight.grad == 20).all() and (inputs.grad == 10).all()


def test_the_room_of_a_dropped_gradient_is_lent_again(monkeypatch):
    monkeypatch.setattr(recycling, "LARGE", 1)
    weight = torch.ones(3, 2, requires_grad=True)
    for _ in range(3):
        recycling.product(torch.ones(4, 3), weight).sum().backward()
        assert weight.spare_gradients == []
        weight.grad = None
        assert len(weight.spare_gradients) == 1
