import sys

import lightgbm
import ndonnx
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

from crowdfeel.distribution import AutoDistribution
from crowdfeel.distribution.multinomial import Multinomial
from crowdfeel.kernels import trees
from crowdfeel.metrics.distribution import kl
from crowdfeel.model.export import predictor_graph
from crowdfeel.predictors import Trees
from crowdfeel.ranking import AutoRanker
from crowdfeel.ranking.base import Order
from crowdfeel.ranking.least_squares import LeastSquares
from tests.samples import reloaded, run_graph

X = np.random.default_rng(0).normal(size=(700, 4))
CORNER = (X[:, 0] > 0) & (X[:, 1] > 0)
SPLITS = [(np.arange(6), np.arange(6, 12))]


def test_the_forward_pass_is_lightgbms_own():
    rows = np.where(np.random.default_rng(1).random(X.shape) < [0.2, 0.2, 0, 0], np.nan, X)
    labels = 1 * np.isnan(rows[:, 0]) + (X[:, 1] * X[:, 2] > 0)
    settings = {"objective": "multiclass", "num_class": 3, "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, labels), 8)
    ours = trees.as_trees(booster.dump_model()["tree_info"], 3, np.full(4, 0.7))
    rows[::3, 2] = 0.7
    expected = booster.predict(rows, raw_score=True)
    rows[::3, 2] = np.nan  # A column without gaps in training takes one for its mean.
    graph = predictor_graph(ours, "rows", ("items", 4), ndonnx.float64).SerializeToString()
    for found in (ours(rows), reloaded(ours)(rows), run_graph(graph, rows)):
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("children", [[1, 0, 2], [2, 1, 2], [0, 1, 2]])
def test_trees_that_lead_nowhere_are_refused(children):
    ends = np.array([0, np.inf, np.inf])
    tangle = Trees(np.zeros((1, 1), int), np.zeros(3, int), ends, np.array(children), ends)
    with pytest.raises(ValueError, match="tangled"):
        tangle.width_after(1)


def test_the_slopes_of_an_order_are_those_of_its_loss():
    scores, prior, outputs = X[:12, :3].T
    groups, pairs = np.arange(12) % 2, np.array([[0, 2], [2, 4], [3, 1], [6, 8]])
    task = LeastSquares(Order(groups, scores, pairs), True, prior, SPLITS)
    expected = approx_fprime(outputs, lambda f: task.whole.total(f[:, None])) / 2
    found = task.slopes(None)(outputs[:, None])[0][:, 0] * task.terms_per_row
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_slopes_of_votes_are_those_of_their_loss():
    worth, prior, outputs = np.linspace(0.5, 1.5, 12), X[12:24], X[24:30]
    task = Multinomial(np.exp(X[:12]), prior, worth, SPLITS)

    def loss(flat):
        return -worth[:6] @ (task.shares[:6] * log_softmax(prior[:6] + flat.reshape(6, 4), 1)).sum(
            1
        )

    expected = approx_fprime(outputs.ravel(), loss)
    np.testing.assert_allclose(task.slopes(0)(outputs)[0].ravel(), expected, atol=1e-5)


def test_trees_learn_a_corner_from_votes():
    chances = np.where(CORNER[:, None], [0.9, 0.05, 0.05], [0.1, 0.6, 0.3])
    model = AutoDistribution().fit(X[:400], chances[:400])
    assert model.blend_.shares_["trees"] > 0.7
    assert kl(chances[400:], model.predict(X[400:])).mean() < 0.02


def test_trees_learn_a_corner_from_pairs():
    rng = np.random.default_rng(1)
    pairs = [rng.choice(np.flatnonzero(side[:400]), 1500) for side in (CORNER, ~CORNER)]
    model = AutoRanker().fit(X[:400], pairs=np.transpose(pairs))
    assert model.blend_.shares_["trees"] > 0.5
    assert np.corrcoef(model.predict(X[400:]), CORNER[400:])[0, 1] > 0.93


def test_it_learns_what_a_missing_cell_says():
    is_missing = X[:, 3] > 0.5
    rows = np.where(is_missing[:, None] & [True, False, False], np.nan, X[:, :3])
    predicted = AutoRanker().fit(rows[:400], is_missing[:400]).predict(rows[400:])
    assert np.corrcoef(predicted, is_missing[400:])[0, 1] > 0.98


def test_without_openmp_it_says_so_and_learns_without_trees(monkeypatch, caplog):
    class NoOpenMP:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.delitem(sys.modules, "lightgbm")
    monkeypatch.setattr(sys, "meta_path", [NoOpenMP(), *sys.meta_path])
    monkeypatch.setattr(trees, "_library_loads", trees._library_loads.__wrapped__)
    assert "trees" not in AutoRanker().fit(X[:200], X[:200, 0]).blend_.shares_
    assert "brew install libomp" in caplog.text


def test_columns_that_no_tree_can_split_do_no_harm():
    flags = np.eye(200)[:, :2]
    assert np.isfinite(AutoRanker().fit(flags, X[:200, 0]).predict(flags)).all()
