import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge

from crowdfeel.data.splits import splits_of
from crowdfeel.distribution import SAMNet
from crowdfeel.kernels import inner_share
from crowdfeel.methods.presets import PRESETS
from crowdfeel.ranking import AffRankNetPlus, RankNet
from crowdfeel.views import POOLED, View

VIEWS = (View(POOLED, 16), View("block3", 24), View("block6", 24), View("block2", 8, encoder=1))
QUICK = {"epochs": 15, "hidden": 16, "refit": False}
NETWORKS = [
    SAMNet(branches=3, hidden=16, epochs=50, refit=False),
    AffRankNetPlus(**QUICK),
    RankNet(**QUICK),
]


def pictures(column, count=260, seed=0):
    """Return whole rows, and scores that show in four columns from this one on."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 72))
    scores = X[:, column : column + 4].sum(axis=1) / 2
    X[:, :16] /= np.linalg.norm(X[:, :16], axis=1, keepdims=True)
    X[:, 16:] = 50 + X[:, 16:] * rng.lognormal(size=56)
    return X.astype(np.float32), scores


def judged(network, scores):
    return softmax(np.outer(scores, [-1, 0, 1]), axis=1) if network.name == "samnet" else scores


def agreement(network, X, scores):
    return np.corrcoef(network.predict(X).reshape(len(X), -1)[:, -1], scores)[0, 1]


@pytest.mark.parametrize("column", [16, 64])
@pytest.mark.parametrize("network", NETWORKS, ids=lambda network: network.name)
def test_a_network_learns_what_only_an_inner_view_shows(network, column):
    X, scores = pictures(column)
    fitted = clone(network).set_params(views=VIEWS).fit(X[:200], judged(network, scores[:200]))
    assert fitted.inner_share_ >= 0.5
    assert agreement(fitted, X[200:], scores[200:]) > 0.45


@pytest.mark.parametrize("network", NETWORKS, ids=lambda network: network.name)
def test_useless_views_change_nothing(network):
    X, scores = pictures(0, 100)
    y = judged(network, scores)
    fitted = clone(network).set_params(views=VIEWS).fit(X, y)
    assert fitted.chosen_settings()["inner_share"] == 0
    plain = clone(network).fit(X[:, :16], y)
    np.testing.assert_allclose(fitted.predict(X), plain.predict(X[:, :16]), atol=1e-6)
    assert "inner_share" not in plain.chosen_settings()


def test_pairs_alone_can_ask_for_the_views():
    X, scores = pictures(64)
    drawn = np.random.default_rng(0).integers(200, size=(1500, 2))
    drawn = drawn[drawn[:, 0] != drawn[:, 1]]
    pairs = np.take_along_axis(drawn, np.argsort(-scores[drawn]), axis=1)
    fitted = AffRankNetPlus(views=VIEWS, **QUICK).fit(X[:200], pairs=pairs)
    assert agreement(fitted, X[200:], scores[200:]) > 0.7


def test_a_view_that_only_tells_the_groups_apart_is_left_out():
    (X, scores), groups = pictures(0, 200), np.arange(200) // 10
    rng = np.random.default_rng(1)
    X[:, 16:] = X[groups, 16:]
    scores += 3 * rng.normal(size=20)[groups]
    ranker = AffRankNetPlus(views=VIEWS, epochs=1)
    assert ranker.fit(X, scores).inner_share_ > 0
    assert ranker.set_params(within_groups=True).fit(X, scores, groups=groups).inner_share_ == 0


def test_the_text_prior_reads_the_pooled_vector_beside_the_views():
    X, scores = pictures(0, 100)
    text = np.outer([-1, 0, 1], np.arange(16) < 4)
    samnet = SAMNet(views=VIEWS, inner_share=0.9, label_vectors=text, epochs=1, learning_rate=1e-9)
    assert agreement(samnet.fit(X, judged(samnet, scores)), X, scores) > 0.9


@pytest.mark.parametrize("count", [2, 3])
def test_a_handful_of_rows_with_gaps_is_enough(count):
    X, scores = pictures(16, count)
    X[0, [3, 20]] = np.nan
    assert np.isfinite(RankNet(views=VIEWS, epochs=1).fit(X, scores).predict(X)).all()


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_the_papers_see_no_inner_view(preset):
    network = next(clone(each) for each in NETWORKS if each.name == preset.method)
    network.take_settings(preset.settings | {"views": VIEWS, "epochs": 1, "hidden": 4, "margin": 1})
    X, scores = pictures(64)
    before = network.fit(X, judged(network, scores)).predict(X)
    X[:, 16:] = 0
    np.testing.assert_array_equal(network.predict(X), before)


def test_the_trials_are_kernel_ridge_out_of_fold(monkeypatch):
    monkeypatch.setattr(inner_share, "PENALTIES", (0.4,))
    rng = np.random.default_rng(0)
    X, y, splits = rng.normal(size=(12, 30)), rng.normal(size=(12, 2)), splits_of(np.arange(12) % 3)
    found = inner_share._errors(X @ X.T, y, splits)
    for kept, held in splits:
        ridge = KernelRidge(alpha=0.4, kernel="poly", degree=1, gamma=1, coef0=1)
        mean = y[kept].mean(axis=0)
        predicted = mean + ridge.fit(X[kept], y[kept] - mean).predict(X[held])
        np.testing.assert_allclose(found[held], np.square(predicted - y[held]).sum(axis=1))
