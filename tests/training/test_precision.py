from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crowdfeel
from crowdfeel.methods.registry import estimator_of, method_names
from crowdfeel.ranking import AutoRanker
from crowdfeel.training.precision import fit_rounding
from tests.samples import feature_scores, feature_votes

FAR = 2e13


def moved(dataset, origin=FAR, unit=1e3):
    return replace(dataset, features=origin + unit * dataset.features)


CASES = [
    *((feature_votes, name, FAR, 1e3) for name in ("aa-knn", "dldl", "linear", "samnet")),
    *((feature_scores, name, FAR, 1e3) for name in method_names(feature_scores())),
    *((feature_scores, "ridge", *place) for place in ((0, 1e50), (0, 1e-50), (0.5, 1e-9))),
]


@pytest.mark.parametrize(("read", "method", "origin", "unit"), CASES)
def test_an_estimator_does_not_care_for_a_columns_origin_or_unit(read, method, origin, unit):
    data, new = read(60), read(20, seed=1).features.to_numpy()
    X, y = data.features.to_numpy(), data.counts if read is feature_votes else data.scores
    estimator = estimator_of(method, data)
    expected = estimator.fit(X, y).predict(new)
    found = estimator.fit(origin + unit * X, y).predict(origin + unit * new)
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_only_the_columns_that_need_it_are_shifted():
    rng = np.random.default_rng(0)
    plain, rare = rng.normal(size=5000), np.arange(5000) == 1
    wild = np.where(np.arange(5000) % 50, FAR + plain, 0)
    assert (
        fit_rounding(np.column_stack([plain, rare, np.full(5000, np.nan), 0 * plain])).shift is None
    )
    origins, _ = fit_rounding(np.column_stack([plain, FAR + rare, wild])).shift
    np.testing.assert_allclose(origins, [0, FAR, FAR], atol=1, rtol=0)


def test_privileged_columns_keep_their_digits():
    data = feature_scores()
    X, known = data.features.to_numpy(), data.scores[:, None] * 1e3
    near, far = (AutoRanker().fit(X, data.scores, privileged=at + known) for at in (0, FAR))
    np.testing.assert_allclose(far.predict(X), near.predict(X), atol=1e-3)


@pytest.mark.parametrize("read", [feature_votes, feature_scores])
def test_every_command_sees_large_features(read, tmp_path):
    old, new = read(), read(40, seed=1)
    method = "linear" if read is feature_votes else "ridge"
    near = crowdfeel.train(old, method)
    crowdfeel.train(moved(old), method).save(tmp_path / "model")
    far = crowdfeel.load(tmp_path / "model")
    pd.testing.assert_frame_equal(
        far.predict(moved(new), uncertainty=True), near.predict(new, uncertainty=True), atol=0.01
    )
    assert crowdfeel.evaluate(far, moved(new)).trained_on == 0
    assert crowdfeel.evaluate(far, moved(old), include_trained=True).trained_on == len(old)
    for one, other in ((far, near), (None, None)):
        picks = [
            crowdfeel.suggest(data.features, 5, model, features=None if model else ["x*"])["item"]
            for data, model in ((moved(new), one), (new, other))
        ]
        assert picks[0].tolist() == picks[1].tolist()
    compared = [crowdfeel.compare(data, ["auto"]).predictions for data in (moved(old), old)]
    # LightGBM always cuts its bins at 0, so a few rows fall into other leaves.
    one, other = (table.select_dtypes(float) for table in compared)
    assert (one - other).abs().mean().max() < 0.01 < other.std().max()
