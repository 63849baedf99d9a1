"""The neural baselines' losses and heads, against their definitions written out."""

import cmath

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.special import expit, softmax
from scipy.stats import entropy

from crowdfeel.distribution import AABP, ACPNN, CNNR, CSR, DLDL, EGCN, JCDL, SACPNN, SSDL, csr
from crowdfeel.distribution.ssdl import circular_distance
from crowdfeel.distribution.wheel import label_angles
from crowdfeel.errors import InputError, NotApplicableError

LABELS = ["Awe", "Sad", "Disgust", "Content"]
ANGLES = np.array([7, 1, 15, 9]) * np.pi / 8
BRIEF = {"epochs": 2, "validation_share": 0}

rng = np.random.default_rng(0)
X = rng.normal(size=(30, 5))
D, P = rng.dirichlet(np.full(4, 0.3), size=(2, 30))
CROSS_ENTROPY = -(D * np.log(P)).sum(axis=1)


def item_losses(estimator, d=D, p=P):
    return estimator._item_losses(torch.tensor(p).log(), torch.tensor(d)).numpy()


def least_work(d, p, angles):
    """The earth mover's distance on a circle, in half turns, as a linear programme."""
    costs = np.abs(np.angle(np.exp(1j * (angles[:, None] - angles)))) / np.pi
    eye, ones = np.eye(len(d)), np.ones(len(d))
    margins = np.vstack([np.kron(eye, ones), np.kron(ones, eye)])
    return linprog(costs.ravel(), A_eq=margins, b_eq=np.append(d, p)).fun


def test_dldl_has_the_cross_entropy_and_aa_bp_the_squared_error():
    np.testing.assert_allclose(item_losses(DLDL()), CROSS_ENTROPY)
    np.testing.assert_allclose(item_losses(AABP()), np.square(D - P).sum(axis=1))


def test_jcdl_adds_the_top_label_and_splits_a_tie():
    top = -np.log(P[np.arange(30), D.argmax(axis=1)])
    np.testing.assert_allclose(item_losses(JCDL()), 0.8 * CROSS_ENTROPY + 0.2 * top)
    tied = item_losses(JCDL(top_weight=1), [[0.4, 0.4, 0.2]], [[0.5, 0.25, 0.25]])
    assert tied == pytest.approx(1.5 * np.log(2))


def test_cnnr_clips_and_normalises():
    estimator = CNNR(floor=0, **BRIEF).fit(X, D)
    found = estimator._link()(np.array([[0.6, 0.2, -1, 0], [-1, -2, -3, -4]]))
    np.testing.assert_allclose(found, [[0.75, 0.25, 0, 0], [0.25] * 4], atol=1e-9)


@given(st.integers(0, 2**32 - 1).map(np.random.default_rng), st.integers(2, 7))
def test_the_circular_distance_is_the_least_work(rng, labels):
    angles, (d, p) = rng.uniform(0, 2 * np.pi, labels), rng.dirichlet(np.ones(labels), 2)
    found = circular_distance(torch.tensor(p - d)[None], angles).item()
    assert found == pytest.approx(least_work(d, p, angles), abs=1e-7)


def test_ssdl_adds_structure_and_entropy():
    estimator = SSDL(labels=LABELS, structure_weight=2, sparsity_weight=3, **BRIEF).fit(X, D)
    around = np.array([least_work(d, p, ANGLES) for d, p in zip(D, P, strict=True)])
    across = np.abs((D - P)[:, [1, 2]].sum(axis=1))
    expected = CROSS_ENTROPY + 2 * (around + across) + 3 * entropy(P, axis=1)
    np.testing.assert_allclose(item_losses(estimator), expected, atol=1e-6)


def test_csr_weighs_the_wrapped_gaps_by_the_true_intensity(monkeypatch):
    monkeypatch.setattr(csr, "GUARD", 0)
    true, predicted = D @ np.exp(1j * ANGLES), P @ np.exp(1j * ANGLES)
    angle_gaps = np.array([cmath.phase(ratio) for ratio in true / predicted])
    polarity_gaps = expit(csr.SHARPNESS * true.real) - expit(csr.SHARPNESS * predicted.real)
    expected = 0.3 * CROSS_ENTROPY + 0.7 * np.abs(true) * (polarity_gaps**2 + angle_gaps**2)
    np.testing.assert_allclose(item_losses(CSR(labels=LABELS, **BRIEF).fit(X, D)), expected)


def test_csr_has_a_gradient_where_the_vectors_vanish():
    estimator = CSR(positions=[0, 90, 180, 270], **BRIEF).fit(X, D)
    log_p = torch.full((2, 4), 0.25).log().requires_grad_()
    estimator._item_losses(log_p, torch.tensor([[0.25] * 4, [1, 0, 0, 0]])).sum().backward()
    assert log_p.grad.abs().max() < 100


@pytest.mark.parametrize("method", [SACPNN, ACPNN])
def test_a_cpnn_scores_each_item_joined_to_each_label(method):
    estimator = method(**BRIEF).fit(X, D)
    w, codes = estimator.weights_, estimator._label_codes()
    layer = np.vstack([w["hidden"], w["label"]])
    joined = np.array([[np.append(x, code) for code in codes] for x in estimator._inputs()(X)])
    hidden = np.tanh(joined @ layer + w["hidden_bias"])
    scores = estimator._output_gain * hidden @ w["output"] + w["output_bias"]
    np.testing.assert_allclose(estimator.predict(X), softmax(scores, axis=1), atol=1e-5)


def test_the_copies_of_acpnn_are_near_their_item():
    log_p = torch.tensor(P).log()
    exact, noisy = (ACPNN(noise=noise)._loss({}, log_p, D, rng).item() for noise in (0, 0.2))
    assert exact == pytest.approx(CROSS_ENTROPY.mean())
    assert 0 < abs(noisy - exact) < 0.02 * exact


def test_the_graph_joins_labels_that_go_together_or_lie_near():
    counts = np.tile([[2, 1, 0, 0], [0, 0, 1, 2]], (15, 1))
    by_votes = EGCN(**BRIEF).fit(X, counts).graph_
    np.testing.assert_allclose(by_votes[0], [0.8, 0.2, 0, 0], atol=1e-9)
    by_wheel = EGCN(graph="wheel", labels=LABELS, **BRIEF).fit(X, counts).graph_
    np.testing.assert_allclose(by_wheel[0], [0.8, 0, 0, 0.2], atol=1e-9)


def test_e_gcn_builds_its_classifier_from_the_label_vectors():
    vectors = np.eye(3)[[0, 0, 1, 2]]
    predicted = EGCN(label_vectors=vectors, mixing=0, **BRIEF).fit(X, D).predict(X)
    assert (
        np.ptp(predicted[:, 0] / predicted[:, 1]) < 1e-5 < np.ptp(predicted[:, 0] / predicted[:, 2])
    )


def test_positions_come_from_names_or_from_the_user():
    np.testing.assert_allclose(label_angles("csr", None, LABELS, 4), ANGLES)
    mixed = label_angles("csr", {"CALM": -90, "sad": 0}, ["calm", "Sadness", "awe"], 3)
    np.testing.assert_allclose(np.degrees(mixed), [270, 0, 157.5])


@pytest.mark.parametrize("method", [CSR, SSDL])
def test_labels_off_the_wheel_say_why_the_method_does_not_apply(method):
    with pytest.raises(NotApplicableError, match=r"none for 'tasty'.*positions"):
        method(labels=[*LABELS[:3], "tasty"]).fit(X, D)
    with pytest.raises(NotApplicableError, match="Name the labels"):
        method().fit(X, D)


@pytest.mark.parametrize("positions", [[0, 90], "north", [0, 1, 2, None], 5, {"awe": "up"}])
def test_bad_positions_are_refused(positions):
    with pytest.raises(InputError, match="an angle in degrees for each of the 4"):
        CSR(positions=positions, labels=LABELS).fit(X, D)
