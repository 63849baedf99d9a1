import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crowdfeel
from crowdfeel.data.dataset import Rankings
from crowdfeel.learning.learning_curve import trend_of
from crowdfeel.metrics.estimates import jackknife
from crowdfeel.model.storage import checksum
from crowdfeel.report.card import describe_curve, describe_model
from crowdfeel.report.plots import plot_learning_curve
from crowdfeel.report.sheets import comparison_sheets, evaluation_sheet
from tests.samples import feature_scores, feature_votes


def sums(size, width, noise, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, width))
    scores = X.sum(axis=1) / np.sqrt(width) + noise * rng.normal(size=size)
    return Rankings(items=np.arange(size).astype(str), features=pd.DataFrame(X), scores=scores)


def test_a_method_that_is_short_of_items_is_rising():
    curve = crowdfeel.compare(sums(200, 100, 0), ["ridge"]).learning_curve
    assert (curve.trend, curve.still_rising, curve.items) == ("rising", True, [40, 80, 160])


@pytest.mark.parametrize(("make", "method"), [(feature_scores, "ridge"), (feature_votes, "linear")])
def test_a_method_that_has_learned_all_it_can_is_flat(make, method):
    comparison = crowdfeel.compare(make(2000), [method])
    assert comparison.to_dict()["learning_curve"]["trend"] == "flat"
    assert not comparison.learning_curve.still_rising
    assert "the curve is flat" in comparison_sheets(comparison)[0].markdown()


def test_a_steep_curve_on_few_items_is_never_called_flat():
    models = [crowdfeel.train(sums(40, 8, 1, seed), "ridge") for seed in range(5)]
    trends = [model.training.learning_curve.trend for model in models]
    assert "flat" not in trends
    assert "too few to say" in describe_model(models[trends.index("unclear")])


def test_few_items_on_which_nothing_changes_are_too_few_to_say():
    curve = crowdfeel.compare(feature_scores(40), {"flat": "mean"}).learning_curve
    assert (curve.values, curve.trend) == ([0, 0, 0], "unclear")


@pytest.mark.parametrize(("gain", "wrong"), [(0, "rising"), (0.02, "flat")])
def test_each_verdict_is_seldom_wrong_at_the_edge_of_being_right(gain, wrong):
    rng, groups, found = np.random.default_rng(0), np.arange(400) % 10, Counter()
    for _ in range(60):
        by_item = rng.normal(0.5 + gain * np.arange(3)[:, None], 0.1, (3, 400))
        points = [jackknife(lambda rows, v=v: {"kendall": v[rows].mean()}, groups) for v in by_item]
        found[trend_of(points, "kendall", 400)] += 1
    assert found[wrong] <= 4
    assert found["rising" if gain else "flat"] > 20


@pytest.mark.parametrize(
    ("still_rising", "trend", "said"),
    [(True, "rising", "would help"), (False, "unclear", "none was ruled out")],
)
def test_a_curve_of_format_1_claims_no_more_than_it_holds(still_rising, trend, said, tmp_path):
    old = {"metric": "kendall", "items": [8, 16, 32], "values": [0.19, 0.29, 0.41]}
    old["still_rising"] = still_rising
    folder = Path(
        shutil.copytree(Path(__file__).with_name("format_1") / "ranker-ridge", tmp_path / "old")
    )
    manifest = json.loads((folder / "model.json").read_text())
    manifest["summary"]["dict"]["learning_curve"] = {"dict": old}
    (folder / "model.json").write_text(json.dumps(manifest | {"checksum": checksum(manifest)}))
    model = crowdfeel.load(folder)
    evaluation = crowdfeel.evaluate(model, feature_scores(seed=1))
    assert evaluation.to_dict()["learning_curve"] == old | {"trend": trend, "margins": None}
    assert said in (text := describe_curve(evaluation.learning_curve))
    assert text in describe_model(model) and text in evaluation_sheet(evaluation).notes[-1]
    assert plot_learning_curve(evaluation.learning_curve).lines[0].get_ydata()[2] == 0.41
