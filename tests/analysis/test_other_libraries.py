"""Regressors and classifiers of scikit-learn's kind, and users' own methods, beside ours."""

import json
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor, StackingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier

import crowdfeel
from crowdfeel import InputError
from crowdfeel.distribution import LinearProbe
from crowdfeel.distribution.base import shares_of
from crowdfeel.distribution.external import ExternalDistribution
from crowdfeel.ranking.external import ExternalRanker, strengths
from crowdfeel.report.pages.comparison import comparison_page
from crowdfeel.report.sheets import comparison_sheets
from tests.samples import LABELS, feature_scores, feature_table, feature_votes

QUICK = {"folds": 2, "curve": False}


class Unweighted(ClassifierMixin, BaseEstimator):
    """Takes no weights and, like XGBoost, only classes that are numbered without a gap."""

    def fit(self, X, y):
        assert set(y) == set(range(y.max() + 1))
        self.inner_ = LogisticRegression().fit(X, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict(self, X):
        return self.inner_.predict(X)

    def predict_proba(self, X):
        return self.inner_.predict_proba(X)


class OnlyPicks(Unweighted):
    predict_proba = property()


def feature_pairs():
    scores = feature_scores()
    pairs = np.random.default_rng(0).integers(len(scores), size=(900, 2))
    return replace(scores, scores=None, pairs=pairs[np.greater(*scores.scores[pairs.T])])


def arrays(size=90):
    votes = feature_votes(size)
    return votes.features.to_numpy(np.float32, copy=True), votes.counts.copy()


@pytest.mark.parametrize("make", [feature_votes, feature_scores, feature_pairs])
def test_every_kind_of_estimator_learns_every_kind_of_judgement_despite_gaps(make, recwarn):
    dataset = make()
    dataset.features.iloc[3, 0], dataset.features.iloc[8, 3] = np.nan, np.inf
    scaled = make_pipeline(StandardScaler(), LogisticRegression())
    by_name = make_column_transformer((StandardScaler(), ["x0", "x1", "x2"]))
    methods = {
        "one column": SVR(kernel="linear"),
        "forest": RandomForestRegressor(8),
        "by name": make_pipeline(by_name, Ridge()),
        "pipeline": scaled,
        "search": GridSearchCV(scaled, {"logisticregression__C": [1e-6, 1]}, cv=GroupKFold(2)),
        "stack": StackingClassifier([("bayes", GaussianNB())], cv=2),
        "margins": RidgeClassifier(),
        "picks": OnlyPicks(),
    }
    standings = crowdfeel.compare(dataset, methods, **QUICK).standings[0]
    assert not standings.skipped
    assert not [warning for warning in recwarn if "NaN" in str(warning.message)]
    values = standings.values[standings.metric]
    if standings.metric == "kl":
        assert values[list(methods)].max() < 0.8 * values["mean"]
    else:
        assert values[list(methods)].min() > {"kendall": 0.6, "pair_accuracy": 0.75}[values.name]
    assert not hasattr(scaled[-1], "coef_")


def test_a_regressor_of_scores_predicts_what_it_would_by_hand_on_the_same_folds():
    scores = feature_scores(group="player")
    comparison = crowdfeel.compare(scores, {"mine": (Ridge(), {"alpha": 30})}, **QUICK)
    held, X = comparison.folds["fold"].to_numpy() == 0, scores.features.to_numpy()
    found = comparison.predictions.query("method == 'mine'")["score"][held]
    expected = Ridge(30).fit(X[~held], scores.scores[~held]).predict(X[held])
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("model", [LogisticRegression(), Unweighted()])
def test_a_classifier_learns_as_if_from_a_row_for_each_vote_and_skips_an_unseen_label(model):
    X, counts = arrays()
    rows, labels = np.nonzero(counts)
    repeats = counts[rows, labels].astype(int)
    expected = LogisticRegression().fit(X[rows.repeat(repeats)], labels.repeat(repeats))
    found = ExternalDistribution(model=model).fit(X, np.insert(counts, 1, 0, axis=1)).predict(X)
    np.testing.assert_allclose(found[:, [0, 2, 3]], expected.predict_proba(X), atol=2e-3)
    assert 0 < found[:, 1].min() <= found[:, 1].max() < 1e-3


def test_shares_reach_a_classifier_without_weights():
    X, counts = arrays()
    found = ExternalDistribution(model=Unweighted()).fit(X, shares_of(counts)).predict(X)
    expected = ExternalDistribution(model=LogisticRegression()).fit(X, counts).predict(X)
    assert np.abs(found - expected).mean() < 0.01


def test_a_single_label_needs_no_classifier():
    X, counts = arrays()
    fitted = ExternalDistribution(model=Perceptron()).fit(X, np.ones_like(counts) * [0, 1, 0])
    assert fitted.predict(X)[:, 1].min() > 0.99


def test_zeros_do_not_decide_the_kl():
    X, counts = arrays(200)
    tree = ExternalDistribution(model=DecisionTreeClassifier()).fit(X[:100], counts[:100])
    raw = crowdfeel.kl(shares_of(counts[100:]), tree.models_[0].predict_proba(X[100:])).mean()
    assert -tree.score(X[100:], counts[100:]) < raw / 2


class Spy(BaseEstimator):
    """Notes, each time that it is scored, whether it had learned from the same group."""

    overlaps: ClassVar = []

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y, sample_weight=None):
        self.seen_, self.classes_ = set(X[:, 0]), np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X))

    def score(self, X, y, sample_weight=None):
        self.overlaps.append(bool(self.seen_ & set(X[:, 0])))
        return 0.0


class SpyRegressor(RegressorMixin, Spy):
    score = Spy.score


class SpyClassifier(ClassifierMixin, Spy):
    score = Spy.score


@pytest.mark.parametrize("spy", [SpyRegressor, SpyClassifier])
@pytest.mark.parametrize("grouped", [True, False])
def test_the_folds_of_a_search_part_no_item_or_group(spy, grouped):
    X, counts = arrays(60)
    X[:, 0] = groups = np.arange(60) % (12 if grouped else 60)
    search = make_pipeline("passthrough", GridSearchCV(spy(), {"setting": [0, 1]}, cv=3))
    Spy.overlaps.clear()
    ExternalDistribution(model=search).fit(X, counts, groups=groups)
    assert len(Spy.overlaps) >= 6 and not any(Spy.overlaps)


def test_a_search_is_tested_on_pairs_of_items_that_it_never_saw():
    X = np.eye(30)
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=3)
    (fitted,) = ExternalRanker(model=search).fit(X, np.arange(30)).models_
    # Nothing carries over from one item to another, unless the item itself was seen.
    assert fitted.best_score_ == pytest.approx(0.5)


@pytest.mark.parametrize("model", [LogisticRegression(), make_pipeline(LogisticRegression())])
def test_a_rare_label_leaves_a_search_able_to_choose(model):
    X, counts = arrays()
    (key,) = (key for key in model.get_params() if key.endswith("C"))
    search = GridSearchCV(model, {key: [1e-6, 1]}, scoring="neg_log_loss", cv=3)
    rare = np.column_stack([counts, np.arange(len(X)) == 7])
    assert ExternalDistribution(model=search).fit(X, rare).models_[0].best_params_ == {key: 1}


def test_missing_values_reach_who_takes_them_and_are_otherwise_the_training_median():
    X, y = np.array([[1.0], [2], [3], [10], [np.nan]]), np.array([1, 2, 3, 10, -7])
    own = make_pipeline(SimpleImputer(strategy="constant", fill_value=-7), Ridge(1e-6))
    assert ExternalRanker(model=own).fit(X, y).predict(X[4:]) == pytest.approx(-7, abs=1e-3)
    plain = ExternalRanker(model=Ridge(1e-6)).fit(X[:4], y[:4])
    assert plain.predict([[np.nan], [99]])[0] == pytest.approx(2.5, abs=1e-3)


def test_within_groups_their_offsets_teach_nothing():
    groups, inside = np.arange(40) // 4, np.arange(40) % 4
    X, y = np.column_stack([inside + groups]), inside - 10 * groups
    ranker = ExternalRanker(model=Ridge(), within_groups=True).fit(X, y, groups=groups)
    assert ranker.models_[0].coef_ > 0


def test_strengths_are_bradley_and_terrys():
    pairs = np.array([[0, 1], [0, 1], [1, 0], [1, 2], [0, 3], [3, 2]])
    best = minimize(lambda s: np.logaddexp(0, np.diff(s[pairs])).sum() + s @ s / 2, np.zeros(5))
    np.testing.assert_allclose(strengths(pairs, 5), best.x, atol=2e-3)


def test_a_search_over_one_of_ours_learns_from_the_votes():
    X, counts = arrays()
    search = GridSearchCV(LinearProbe(), {"penalty": [1e3, 0.01]}, cv=2)
    fitted = ExternalDistribution(model=search).fit(X, counts)
    assert fitted.models_[0].best_params_ == {"penalty": 0.01}


def test_the_seed_reaches_a_model_without_one():
    scores, forest = feature_scores(40), RandomForestRegressor(3)
    first, again = (crowdfeel.compare(scores, forest, **QUICK).predictions for _ in range(2))
    pd.testing.assert_frame_equal(first, again)


def test_rows_and_reasons_show_everywhere():
    long = make_pipeline(StandardScaler(), Ridge(alpha=2))
    methods = ["linear", Ridge(), long, make_pipeline(*long), KMeans(), MultinomialNB()]
    comparison = crowdfeel.compare(feature_votes(60), methods, folds=2)
    titles = ["mean", "linear", "Ridge()", "StandardScaler + Ridge", "StandardScaler + Ridge 2"]
    data = json.loads(json.dumps(comparison.to_dict()))
    assert [*data["methods"]] == [*comparison.predictions["method"].unique()] == titles
    assert "alpha=2" in data["settings"]["StandardScaler + Ridge.method"]
    assert "neither a regressor nor a classifier" in data["skipped"]["KMeans()"]
    assert "Negative values" in data["skipped"]["MultinomialNB()"]
    for shown in (comparison_page(comparison).html, repr(comparison_sheets(comparison))):
        assert all(title in shown for title in [*titles, "KMeans()"])


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (Ridge, r"Write Ridge\(\)"),
        (Ridge(alpha=-1), "Ridge failed on this data: .*alpha"),
        (GridSearchCV(Ridge(), {"alpha": [-1]}), "failed on this data: .*alpha"),
    ],
)
def test_mistakes_are_named(method, message):
    with pytest.raises(InputError, match=message):
        crowdfeel.compare(feature_scores(30), [method], **QUICK)


def test_train_says_what_such_a_model_can_do(tmp_path, caplog):
    model = crowdfeel.train(feature_votes(40), RandomForestRegressor(3), calibrate=False)
    assert "RandomForestRegressor can predict" in caplog.text
    assert model.predict(feature_table(5, seed=1))[LABELS].sum(axis=1).tolist() == pytest.approx(
        [1] * 5
    )
    assert crowdfeel.evaluate(model, feature_votes(30, seed=1)).metrics["kl"] < 1
    for write, name in ((model.save, "model"), (model.export, "model.onnx")):
        with pytest.raises(InputError, match="neither saved nor exported"):
            write(tmp_path / name)
    assert not list(tmp_path.iterdir())


class Nearest(crowdfeel.DistributionEstimator):
    """As the first release's docs had it: ``_fit`` returns nothing."""

    def _fit(self, X, counts, groups, raters):
        self.rows_, self.shares_ = X, shares_of(counts + 1)

    def predict(self, X):
        return self.shares_[np.abs(X[:, None] - self.rows_).sum(axis=2).argmin(axis=1)]


class Line(crowdfeel.Ranker):
    def _fit(self, X, order):
        self.ridge_ = Ridge().fit(X, order.scores)

    def predict(self, X):
        return self.ridge_.predict(X)


@pytest.mark.parametrize("offset", [0, 2e13])
def test_a_method_with_its_own_predict_learns_and_predicts_on_one_scale(offset):
    votes, scores = (
        replace(d, features=d.features + offset) for d in (feature_votes(), feature_scores())
    )
    kl = crowdfeel.compare(votes, [Nearest()], **QUICK).table["kl"]
    assert kl["Nearest()"] < 0.8 * kl["mean"]
    found = crowdfeel.compare(scores, [Line()], **QUICK).predictions.query("method == 'Line()'")
    assert np.abs(found["score"] - scores.scores).mean() < 0.4
