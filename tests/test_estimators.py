"""The contract that every estimator keeps."""

import subprocess
import sys

import ndonnx
import numpy as np
import onnx
import pytest
import torch
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from crowdfeel import InputError, distribution, ranking
from crowdfeel.model.export import predictor_graph
from tests.samples import reloaded, run_graph

LABELS = ["awe", "fear", "sadness", "amusement", "anger"]
CLASSES = [
    pytest.param((package, name), id=name)
    for package in (distribution, ranking)
    for name in package.__all__
    if name[0].isupper()
]

CANNOT_APPLY = {}
"""The checks of scikit-learn that need not pass, each with its reason. Today there are none."""

QUICK_SETTINGS = {"epochs": 1, "hidden": 8, "slots": 4, "max_iterations": 3, "rounds": 20, "C": 1.0}


def problem(package, size=90, seed=0):
    """Seven votes over five labels, or a score, that follow from six features."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, 6))
    if package is ranking:
        return X, 50 + 10 * (X[:, 0] - X[:, 1] + 0.2 * rng.normal(size=size))
    return X, rng.multinomial(7, softmax(2 * X[:, :5], axis=1))


@pytest.fixture(scope="module", params=CLASSES)
def case(request):
    package, name = request.param
    estimator = getattr(package, name)()
    if "labels" in estimator.get_params():
        estimator.set_params(labels=LABELS)
    X, y = problem(package)
    assert estimator.fit(X, y) is estimator
    return package, estimator


@pytest.fixture
def fitted(case):
    return case[1]


@pytest.fixture
def rows():
    return np.random.default_rng(1).normal(size=(23, 6))


def test_it_passes_the_checks_of_scikit_learn(fitted, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Or else one check is skipped.
    estimator = clone(fitted)
    estimator.take_settings(QUICK_SETTINGS)
    results = check_estimator(estimator, on_fail=None)
    faults = {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"}
    assert len(results) > 35
    assert not {name: fault for name, fault in faults.items() if name not in CANNOT_APPLY}


def test_one_column_of_label_numbers_is_one_vote_for_each_item():
    X, votes = problem(distribution)
    single, probe = votes.argmax(axis=1), distribution.LinearProbe(penalty=0.1)
    expected = clone(probe).fit(X, np.eye(5)[single])
    np.testing.assert_allclose(probe.fit(X, single).predict(X), expected.predict(X))
    assert probe.score(X, single) == expected.score(X, np.eye(5)[single])
    with pytest.raises(InputError, match="Expected votes of shape"):
        probe.fit(X, single + 0.5)


def test_a_clone_is_unfitted_and_learns_the_same(case, rows):
    package, fitted = case
    fresh = clone(fitted)
    with pytest.raises(NotFittedError):
        fresh.predict(rows)
    global_state = np.random.get_state()[1].copy()
    fresh.fit(*problem(package))
    np.testing.assert_allclose(fresh.predict(rows), fitted.predict(rows), rtol=1e-6, atol=1e-9)
    np.testing.assert_array_equal(np.random.get_state()[1], global_state)


def test_fit_changes_no_parameter(fitted):
    expected = type(fitted)().get_params()
    assert {**fitted.get_params(), "labels": None} == {**expected, "labels": None}


def test_predictions_have_the_promised_form(case, rows):
    package, fitted = case
    predictions = fitted.predict(rows)
    if package is ranking:
        assert predictions.shape == (23,)
        assert 35 < predictions.mean() < 65
    else:
        assert predictions.shape == (23, 5)
        assert predictions.min() >= 0
        np.testing.assert_allclose(predictions.sum(axis=1), 1, atol=1e-6)


def test_it_learns(case):
    package, fitted = case
    X, y = problem(package, size=200, seed=2)
    predictions = fitted.predict(X)
    if fitted.name == "mean":
        assert np.ptp(predictions, axis=0).max() == 0
    elif package is ranking:
        assert np.corrcoef(predictions, y)[0, 1] > 0.7
    else:
        assert (predictions.argmax(axis=1) == y.argmax(axis=1)).mean() > 0.45


def test_predictions_depend_on_neither_batch_nor_order(fitted, rows):
    together = fitted.predict(rows)
    alone = np.concatenate([fitted.predict(row[None]) for row in rows])
    np.testing.assert_allclose(alone, together, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(fitted.predict(rows[::-1])[::-1], together, rtol=1e-9, atol=1e-9)


def test_its_predictor_survives_saving(fitted, rows):
    found = reloaded(fitted.predictor_)(rows)
    np.testing.assert_allclose(found.squeeze(), fitted.predict(rows), rtol=1e-6, atol=1e-7)


def test_its_forward_pass_is_the_same_under_torch_and_onnx(fitted, rows):
    rows = rows.astype(np.float32)
    rows[0], rows[1, 2], rows[2, 0], rows[3, 1] = np.nan, -np.inf, np.nan, 1e30
    predictor, expected = fitted.predictor_, fitted.predict(rows).reshape(len(rows), -1)
    np.testing.assert_allclose(predictor.forward(torch.tensor(rows)), expected, 1e-5, 1e-5)
    graph = predictor_graph(predictor, "rows", ("items", 6), ndonnx.float32)
    # It is joined to the encoder's graph in that one's version of ONNX.
    for opset in (18, 21, 23):
        graph.opset_import[0].version = opset
        onnx.checker.check_model(graph, full_check=True)
        np.testing.assert_allclose(run_graph(graph.SerializeToString(), rows), expected, 1e-5, 1e-5)


def test_another_number_of_features_is_refused(fitted, rows):
    with pytest.raises(ValueError, match="features"):
        fitted.predict(rows[:, :5])


def test_targets_of_another_length_are_refused(case):
    package, fitted = case
    X, y = problem(package)
    with pytest.raises(InputError, match="Expected"):
        clone(fitted).fit(X, y[:-1])


@pytest.mark.parametrize("size", [3, 20])
def test_few_rows_with_missing_wild_and_constant_values(case, rows, size):
    package, fitted = case
    X, y = problem(package, size)
    X[0, 0], X[1, 1], X[:, 5] = np.nan, 1e9, 3
    rows[0], rows[1, 2] = np.nan, -np.inf
    estimator = clone(fitted).fit(X, y, groups=np.arange(size) % 4)
    assert np.isfinite(estimator.predict(rows)).all()


def test_no_estimator_imports_torch_until_it_is_fitted():
    script = (
        "import sys; from crowdfeel.distribution import *; from crowdfeel.ranking import *;"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
