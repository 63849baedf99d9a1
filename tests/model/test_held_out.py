from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crowdfeel
from crowdfeel.data.dataset import Rankings
from crowdfeel.data.splits import splits_of
from crowdfeel.distribution import MeanDistribution
from crowdfeel.learning.held_out import held_out_run
from crowdfeel.learning.learner import Learner
from crowdfeel.predictors import Constant
from crowdfeel.ranking.base import Ranker
from crowdfeel.vectors.examples import gather
from tests.samples import LABELS, feature_scores, feature_table, feature_votes, write_pictures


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
        found.append(held_out_run(Learner(LeastSquares()), examples, splits).metrics()["pearson"])
    assert abs(np.mean(found)) < 0.08


def rated(votes):
    rng, items = np.random.default_rng(0), feature_table(60)
    table = pd.concat(
        items.assign(rater=f"r{k}", rating=items["arousal"] + rng.normal(k / 2, 1, 60))
        for k in range(4)
    )
    if not votes:
        return crowdfeel.read_rankings(table, features=["x*"], score="rating", rater="rater")
    table["choice"] = np.where(table["rating"] > 6, "high", "low")
    return crowdfeel.read_votes(table, features=["x*"], labels=["choice"], rater="rater")


def categories_in_training():
    """Equal rows are copies among all the items, but a few categories among the training items."""
    votes, rows = feature_votes(60), np.arange(60)
    features = votes.features.iloc[np.where(rows % 3 == 2, rows, rows % 9)]
    return replace(votes, features=features, groups=None)


def two_recordings():
    """The training rows are one recording, and not in the order of time."""
    times = np.random.default_rng(0).permutation(60).astype(float)
    return replace(feature_scores(60), groups=np.arange(60) % 3 // 2, times=times)


def with_empty_rows():
    scores = feature_scores(60)
    return replace(scores, features=scores.features.mask(scores.features["x3"] > 1, axis=0))


def with_a_label_unseen_in_training():
    votes = feature_votes(60)
    extra = np.arange(60) % 6 == 2
    return replace(votes, labels=(*LABELS, "Fear"), counts=np.column_stack([votes.counts, extra]))


def assert_one_predictor(dataset, method, folder, **options):
    is_tested = np.arange(len(dataset)) % 3 == 2
    folds = pd.DataFrame({"item": dataset.items, "fold": np.where(is_tested, "test", "train")})
    comparison = crowdfeel.compare(dataset, [method], folds=folds, **options)
    training, test = (dataset.take(np.flatnonzero(rows)) for rows in (~is_tested, is_tested))
    crowdfeel.train(training, method, calibrate=False, **options).save(folder)
    model = crowdfeel.load(folder)
    compared = comparison.predictions.query("method == @method")[model.outputs]
    np.testing.assert_allclose(compared, model.predict(test)[model.outputs], 1e-4, 1e-6)
    evaluation, values = crowdfeel.evaluate(model, test), comparison.standings[0].values
    assert values.loc[method].to_dict() == pytest.approx(evaluation.metrics, 1e-4)
    assert values.loc["mean"].to_dict() == pytest.approx(evaluation.baseline, 1e-4)


@pytest.mark.parametrize(
    ("make", "method", "options"),
    [
        (lambda: feature_votes(60), "auto", {"seed": 3}),
        (lambda: feature_votes(60), "aa-knn", {"settings": {"neighbours": 3}}),
        (with_a_label_unseen_in_training, "linear", {}),
        (lambda: feature_scores(60), "auto", {"seed": 3}),
        (lambda: rated(votes=True), "auto", {}),
        (lambda: rated(votes=False), "auto", {}),
        (lambda: as_pairs(feature_scores(30)), "auto", {}),
        (categories_in_training, "linear", {}),
        (two_recordings, "auto", {}),
        (with_empty_rows, "ridge", {}),
    ],
)
def test_compare_scores_what_train_saves_and_predict_prints(make, method, options, tmp_path):
    assert_one_predictor(make(), method, tmp_path / "model", **options)


def test_compare_scores_the_saved_model_of_pictures_too(tmp_path, tiny_encoder):
    votes = crowdfeel.read_votes(write_pictures(tmp_path, 45))
    assert_one_predictor(votes, "auto", tmp_path / "model", encoder=tiny_encoder)


def test_a_method_gets_the_raters_in_compare_as_it_does_in_train():
    class FirstRater(MeanDistribution):
        def _fit(self, X, counts, groups, raters):
            first = raters.values[raters.raters == "r0"].astype(int)
            return Constant(np.bincount(first) / len(X))

    votes = rated(votes=True)
    comparison = crowdfeel.compare(votes, {"first": FirstRater()}, training_shares=0.5)
    ((training, _),) = comparison.standings[0].protocol.repeats[0]
    model = crowdfeel.train(votes.take(training), FirstRater(), calibrate=False)
    compared = comparison.predictions.query("method == 'first'")[model.outputs]
    assert compared.iloc[0].tolist() == pytest.approx(model.predictor.parts[-1].values)


@pytest.mark.parametrize("folds", [16, 4])
def test_noise_seldom_looks_like_a_finding(folds):
    splits, found = splits_of(np.arange(16) % folds), []
    for seed in range(60):
        examples = gather(line(16, seed, noise=True), None)
        estimates = held_out_run(Learner(LeastSquares()), examples, splits).estimates()
        found.append(
            [low > 0 or high < 0 for low, high in list(estimates.intervals().values())[:2]]
        )
    assert np.mean(found) < 0.1


def test_rankers_that_agree_widen_no_interval():
    examples, splits = gather(line(20), None), splits_of(np.arange(20) % 5)
    assert held_out_run(Learner(Unanchored()), examples, splits).dependence == pytest.approx(1)
