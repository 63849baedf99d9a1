import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, RationalQuadratic
from sklearn.preprocessing import normalize, scale

from crowdfeel import InputError
from crowdfeel.distribution import AutoDistribution
from crowdfeel.kernels.spaces import ByColumn, ByPart
from crowdfeel.kernels.weighing import JITTER, HeldOutError, Outline
from crowdfeel.ranking import AutoRanker
from crowdfeel.views import View

FOLDS = np.array_split(np.arange(24), 5)
VIEWS = [View("pooled", 16), View("block1", 4), View("block2", 4)]


def problem(seed):
    rng = np.random.default_rng(seed)
    parts = [rng.normal(size=(24, width)) for width in (1, 3)]
    outlines = [Outline(*rng.normal(size=(2, 24, outputs))) for outputs in (2, 1)]
    outlines[1].targets[::5] = np.nan
    return parts, outlines, rng.uniform(0.2, 1, 5)


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_the_error_is_that_of_a_gaussian_process_fitted_without_each_fold(seed):
    parts, outlines, (*weights, noise, first, second) = problem(seed)
    points = np.hstack([weight**0.5 * part for weight, part in zip(weights, parts, strict=True)])
    left = np.hstack(
        [o.targets - t * o.guesses for o, t in zip(outlines, (first, second), strict=True)]
    )
    kernel = ConstantKernel() + RationalQuadratic(length_scale=1.8**-0.5, alpha=4)
    process, total = GaussianProcessRegressor(kernel, alpha=noise + JITTER, optimizer=None), 0
    for fold in FOLDS:
        process.fit(np.delete(points, fold, 0), np.delete(np.nan_to_num(left), fold, 0))
        total += np.nansum(np.square(left[fold] - process.predict(points[fold])))
    error = HeldOutError(ByPart(parts), FOLDS, outlines)
    found = error(np.array(weights), noise, np.array([first, second]))[0]
    assert found == pytest.approx(error.evidence / 2 * np.log(total), rel=1e-5)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_gradient_is_that_of_finite_differences(seed):
    parts, outlines, position = problem(seed)
    error = HeldOutError(ByPart(parts), FOLDS, outlines)

    def at(p):
        return error(p[:2], p[2], p[3:])

    expected = [(at(position + s)[0] - at(position - s)[0]) / 0.01 for s in 0.005 * np.eye(5)]
    np.testing.assert_allclose(np.hstack(at(position)[1:]), expected, atol=0.01, rtol=0.01)


def test_weighing_columns_is_weighing_parts_of_one_column():
    rng = np.random.default_rng(0)
    points, weights, slopes = rng.normal(size=(9, 4)), rng.random(4), rng.normal(size=(9, 9))
    columns, parts = ByColumn(points), ByPart(np.hsplit(points, 4))
    np.testing.assert_allclose(columns.squares(weights), parts.squares(weights), atol=1e-5)
    np.testing.assert_allclose(columns.gradient(slopes), parts.gradient(slopes), atol=1e-4)


def rows(size=200):
    X = np.random.default_rng(0).normal(size=(size, 24))
    return np.hstack([normalize(X[:, :16]), 5 + X[:, 16:] * [0.1, 1, 1, 10, 1, 1, 1, 1]])


@pytest.mark.parametrize(("column", "view"), [(0, "pooled"), (16, "block1"), (21, "block2")])
def test_the_view_that_holds_the_answer_gets_the_weight(column, view):
    X = rows()
    scores = (X[:, column] - X[:, column].mean()) / X[:, column].std()
    votes = np.column_stack([np.exp(scores), np.exp(-scores)])
    for estimator, y in ((AutoRanker(views=VIEWS), scores), (AutoDistribution(views=VIEWS), votes)):
        predicted = estimator.fit(X[:120], y[:120]).predict(X[120:]).reshape(80, -1)
        assert estimator.chosen_settings()[view] > 0.6
        assert np.corrcoef(predicted[:, 0], scores[120:])[0, 1] > 0.85


def test_a_view_that_does_not_count_is_dropped():
    X = rows()
    direction = normalize(scale(X[:, 16:20]))
    ranker = AutoRanker(views=VIEWS).fit(X, np.sin(3 * direction[:, 1]))
    other = np.hstack([X[::-1, :16], X[:, 16:]])
    assert ranker.chosen_settings()["pooled"] == 0
    np.testing.assert_array_equal(ranker.predict(other), ranker.predict(X))


def test_a_text_prior_that_only_leans_the_right_way_loses_its_weight():
    X = rows()
    X[:, 17] += 4 * X[:, 0]
    ends = np.outer([-1, 1], np.eye(16)[0])
    blind = AutoRanker(label_vectors=ends).fit(X[:, :16], X[:, 17])
    seeing = AutoRanker(label_vectors=ends, views=VIEWS).fit(X, X[:, 17])
    assert seeing.text_weight_ < blind.text_weight_ / 2


def test_an_interaction_is_found_among_many_idle_columns():
    X = np.random.default_rng(0).normal(size=(500, 60))
    scores = X[:, 0] * X[:, 1]
    predicted = AutoRanker().fit(X[:300], scores[:300]).predict(X[300:])
    assert np.corrcoef(predicted, scores[300:])[0, 1] > 0.9


def test_a_pattern_finer_than_the_usual_kernel_is_found():
    X = np.random.default_rng(0).normal(size=(600, 3))
    scores = np.sin(2 * X[:, 0] + X[:, 1]) * X[:, 2]
    noisy = scores + 0.3 * np.random.default_rng(1).normal(size=600)
    predicted = AutoRanker().fit(X[:300], noisy[:300]).predict(X[300:])
    assert np.corrcoef(predicted, scores[300:])[0, 1] > 0.85


def test_views_that_are_not_the_rows_are_refused():
    with pytest.raises(InputError, match="24 columns in all, but the rows have 20"):
        AutoRanker(views=VIEWS).fit(rows()[:, :20], np.arange(200))
