import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.gaussian_process.kernels import RationalQuadratic
from sklearn.preprocessing import normalize

from crowdfeel import InputError
from crowdfeel.kernels.bases import Features, landmarks, ramps
from crowdfeel.kernels.likeness import fit_likeness
from crowdfeel.kernels.spaces import TableSpace, fit_space
from crowdfeel.predictors import Float64, Linear, chain

seeds = st.integers(0, 1000)


def points_of(seed, size=40, width=5):
    return (np.random.default_rng(seed).normal(size=(size, width)) / width**0.5).astype(np.float32)


@given(seeds)
def test_with_every_landmark_the_features_reproduce_the_kernel(seed):
    points = points_of(seed)
    features = Features(landmarks(chain(), points, 40, 0), points)
    whole = features.values * features.scale + features.mean
    expected = RationalQuadratic(length_scale=1.8**-0.5, alpha=4)(points)
    np.testing.assert_allclose(whole @ whole.T, expected, atol=1e-3)


@pytest.mark.parametrize(
    "basis",
    [Float64(), ramps(points_of(0)), *(landmarks(chain(), points_of(0), n, 0) for n in (40, 9))],
)
def test_weights_of_the_features_carry_over_to_the_basis(basis):
    points = points_of(0)
    features = Features(basis, points)
    np.testing.assert_array_equal(points, points_of(0))
    assert features.values.var(axis=0).sum() == pytest.approx(1, rel=1e-4)
    weights = np.random.default_rng(1).normal(size=(features.values.shape[1], 2))
    sums = Linear.of(features.of_basis(weights))(basis(points.astype(float)))
    np.testing.assert_allclose(sums, features.values @ weights, atol=1e-3)


@given(seeds)
def test_ramps_add_up_to_the_broken_line_through_the_quantiles(seed):
    column = np.exp(3 * points_of(seed, size=41, width=1))
    new = np.linspace(-1, 2 * column.max(), 200)
    expected = np.interp(new, np.sort(column[:, 0])[::10], np.arange(5))
    total = ramps(column, 4)(new[:, None]).sum(axis=1)
    np.testing.assert_allclose(total, expected, atol=1e-4)


def test_a_constant_column_gets_no_ramp_and_a_rare_event_one():
    points = np.zeros((100, 2))
    points[7, 1] = 1
    assert ramps(points).columns.tolist() == [1]


def test_only_long_unit_rows_are_taken_for_an_encoders():
    wide, narrow = points_of(0, width=32), points_of(0, width=2)
    assert not isinstance(fit_space(normalize(wide)), TableSpace)
    assert isinstance(fit_space(wide), TableSpace)
    assert isinstance(fit_space(normalize(narrow)), TableSpace)


def test_distances_in_a_table_ignore_units_and_constant_columns():
    table = points_of(0)
    other = np.column_stack([table * [1, 1000, 0.01, 5, 1] + 3, np.ones(40)]).astype(np.float32)
    first, second = (fit_space(X).plain(X) for X in (table, other))
    np.testing.assert_allclose(pdist(first), pdist(second), atol=1e-3)
    assert np.square(first).sum(axis=1).mean() == pytest.approx(1, rel=1e-4)


def test_concepts_bring_together_the_images_that_show_the_same_one():
    rng, kinds = np.random.default_rng(0), np.arange(60) % 3
    concepts = np.eye(3, 64)
    X = normalize(concepts[kinds] + 0.3 * rng.normal(size=(60, 64)))
    same = pdist(kinds[:, None]) == 0
    space = fit_space(X, concept_vectors=concepts)
    plain, shown = pdist(space.plain(X)), pdist(space.weighted(space.usual)(X))
    assert shown[same].mean() / shown[~same].mean() < plain[same].mean() / plain[~same].mean() - 0.1


def test_one_phrase_that_fits_well_beats_two_that_fit_a_little():
    phrases = [np.eye(4)[:2], np.eye(4)[2:]]
    likeness = fit_likeness(normalize(points_of(0, 4000, 4)), 2, None, phrases)
    (pointed, even) = likeness(np.array([[1, 0, 0, 0], [0.5, 0.5, 0, 0]]))[:, 0]
    assert pointed > even


@pytest.mark.parametrize("shape", [(3, 5), (2, 4)])
def test_text_vectors_of_the_wrong_shape_are_refused(shape):
    with pytest.raises(InputError, match="width 5 for 2 labels"):
        fit_likeness(points_of(0), 2, np.ones(shape), None)
