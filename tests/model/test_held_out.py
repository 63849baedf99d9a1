from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crowdfeel
from crowdfeel.data.dataset import Rankings
from crowdfeel.data.splits import splits_of
from crowdfeel.model.examples import gather
from crowdfeel.model.held_out import HeldOut, predict_splits
from crowdfeel.model.learner import Learner
from crowdfeel.ranking.base import Ranker


class LeastSquares(Ranker):
    name = "least-squares"

    def _fit(self, X, order):
        self.line_ = np.polyfit(X[:, 0], order.scores, 1)

    def predict(self, X):
        return np.polyval(self.line_, X[:, 0])


class Unanchored(Ranker):
    """Knows the order, on an origin and a scale that change with every fit."""

    name = "unanchored"

    def _fit(self, X, order):
        self.rng_ = np.random.default_rng(abs(int(1e4 * X.sum())))

    def predict(self, X):
        return self.rng_.lognormal(0, 2) * X[:, 0] + self.rng_.normal(0, 100)


def line(size, seed=0, noise=False, **fields):
    x, other = np.random.default_rng(seed).normal(size=(2, size))
    items, features = np.arange(size).astype(str), pd.DataFrame({"x0": x})
    return Rankings(items=items, features=features, scores=other if noise else 4 + 2 * x, **fields)


def as_pairs(dataset):
    return replace(
        dataset, scores=None, pairs=np.argwhere(dataset.scores[:, None] > dataset.scores)
    )


def figures(dataset, method, folds):
    return crowdfeel.compare(dataset, {"it": method}, folds=folds, curve=False).standings[0].values


@pytest.mark.parametrize(("size", "folds"), [(20, 20), (20, 19), (20, 10), (20, 2), (5, 5)])
def test_a_straight_line_is_found_with_folds_of_any_size(size, folds):
    found = figures(line(size), "ridge", folds)
    assert found.loc["it", "pearson"] > 0.99
    assert found.loc["mean"].tolist() == [0, 0, 0, 0.5]


@pytest.mark.parametrize("folds", [12, 11, 3])
def test_pairs_are_scored_with_folds_of_any_size(folds):
    found = figures(as_pairs(line(12)), "ridge", folds)["pair_accuracy"]
    assert found.to_dict() == {"mean": 0.5, "it": 1}


@pytest.mark.parametrize("folds", [2, 6])
@pytest.mark.parametrize("within_groups", [False, True])
def test_the_origin_and_scale_of_each_fold_s_ranker_play_no_part(folds, within_groups):
    dataset = line(24, groups=np.arange(24) // 4, within_groups=within_groups)
    assert figures(dataset, Unanchored(), folds).loc["it"].tolist() == pytest.approx([1] * 4)


@pytest.mark.parametrize("folds", [4, 12])
def test_noise_is_not_anti_correlated(folds):
    splits = splits_of(np.arange(24) % folds)
    found = []
    for seed in range(100):
        examples = gather(line(24, seed, noise=True), None)
        predictions = predict_splits(Learner(LeastSquares()), examples, splits)
        found.append(HeldOut.pooled(examples, splits, predictions).metrics()["pearson"])
    assert abs(np.mean(found)) < 0.08
