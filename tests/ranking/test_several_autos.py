import numpy as np
import pytest
from sklearn.preprocessing import normalize

from crowdfeel.ranking import AutoRanker
from crowdfeel.ranking.several import fit_together

TABLE = np.random.default_rng(0).normal(size=(260, 16))


@pytest.mark.parametrize("X", [TABLE[:, :4], normalize(TABLE)], ids=["table", "vectors"])
def test_the_joint_predictor_is_each_rankers_own_with_one_kernel(X):
    truth = np.column_stack([X[:, 0], -X[:, 1], X[:, 2], X[:, 3]])
    rows = [np.arange(160), np.arange(160), np.arange(0, 160, 2), np.arange(60, 160)]
    pairs = np.random.default_rng(1).integers(100, size=(600, 2))
    pairs = np.take_along_axis(pairs, np.argsort(-truth[60:, 3][pairs], axis=1), axis=1)
    known = [{"y": truth[own, k]} for k, own in enumerate(rows[:3])] + [{"pairs": pairs}]
    rankers = [AutoRanker() for _ in rows]
    joint = fit_together(rankers, X[:160], rows, known)
    predicted = joint(X[160:])
    for place, ranker in enumerate(rankers):
        np.testing.assert_allclose(predicted[:, place], ranker.predict(X[160:]), atol=1e-6)
        assert np.corrcoef(predicted[:, place], truth[160:, place])[0, 1] > 0.9
    assert repr(joint).count("Kernel(") == 1
