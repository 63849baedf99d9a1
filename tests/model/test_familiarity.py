import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import crowdfeel
from crowdfeel.ranking import AutoRanker, RankSVM
from tests.samples import feature_scores, feature_table


def votes_model(table, joy):
    votes = np.random.default_rng(0).binomial(20, joy)
    judged = table.assign(joy=votes, fear=20 - votes)
    return crowdfeel.train(crowdfeel.read_votes(judged, features=list(table)))


def test_an_unfamiliar_item_keeps_its_answer_and_gets_a_wider_interval():
    model, table = crowdfeel.train(feature_scores(400), "ridge"), feature_table(400, seed=1)
    table.loc[0, ["x0", "x1"]] = 7, -7
    results = model.predict(table, uncertainty=True)
    assert results["unfamiliar"][0]
    assert results["unfamiliar"].mean() < 0.04
    own = model.estimator.predict(table.filter(like="x").to_numpy())
    np.testing.assert_allclose(results["score"], own, rtol=1e-5)
    widths = results["score_high"] - results["score_low"]
    assert widths[0] > 2 * widths.median()


def test_a_rare_flag_keeps_its_effect():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=600), "boss": np.arange(600) < 5}, dtype=float)
    model = votes_model(table, np.where(table["boss"], 0.03, expit(1 + table["x"] / 2)))
    result = model.predict(pd.DataFrame({"x": [2.5], "boss": [1]})).iloc[0]
    assert result["unfamiliar"]
    assert result["fear"] > 0.85


def test_a_trend_of_votes_goes_on():
    table = pd.DataFrame({"x": np.linspace(0, 10, 300)})
    model = votes_model(table, expit(0.6 * table["x"] - 3))
    results = model.predict(pd.DataFrame({"x": [9, 10, 10.5, 11, 12, 20]}))
    assert results["unfamiliar"].iloc[-1]
    assert results["joy"].is_monotonic_increasing


@pytest.mark.parametrize("method", [AutoRanker(), RankSVM(kernel="rbf"), "ridge", "rankboost"])
def test_a_ranker_reverses_no_trend_and_its_intervals_follow_it(method):
    rng = np.random.default_rng(0)
    x, beyond = rng.uniform(0, 10, 200), np.array([13, 15, 20, 100])
    table = pd.DataFrame({"x": x, "y": x + np.sin(x) + rng.normal(0, 0.5, 200)})
    model = crowdfeel.train(crowdfeel.read_rankings(table, features=["x"], score="y"), method)
    results = model.predict(pd.DataFrame({"x": beyond}), uncertainty=True)
    assert results["unfamiliar"].all()
    assert (np.diff(results["score"]) > -1e-9).all()
    assert (results["score_low"] < beyond).all()
    assert (results["score_high"] > [13, 15, 19, 80]).all()
