from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import crowdfeel
from crowdfeel import InputError
from tests.samples import LABELS, feature_scores, feature_table, feature_votes


@pytest.fixture(scope="module")
def model():
    return crowdfeel.train(feature_votes(), "linear")


def test_the_figures_are_those_of_the_predictions_and_of_the_training_mean(model):
    new = feature_votes(200, seed=1)
    evaluation = crowdfeel.evaluate(model, new)
    predicted, mean = model.predict(new)[LABELS], feature_votes().shares.mean(axis=0)
    for figures, shares in ((evaluation.metrics, predicted), (evaluation.baseline, mean)):
        assert figures["kl"] == pytest.approx(stats.entropy(new.shares, shares, axis=1).mean())
    assert evaluation.metrics["kl"] < evaluation.baseline["kl"] / 2


def test_labels_are_bound_by_name(model):
    new = feature_votes(30, seed=1)
    respelled = replace(new, labels=("sadness", "ANGER", "awe"), counts=new.counts[:, [2, 0, 1]])
    assert crowdfeel.evaluate(model, respelled).metrics == crowdfeel.evaluate(model, new).metrics


def test_training_items_are_left_out(model, caplog):
    mixed = pd.concat([feature_table()[:20], feature_table(30, seed=1)])
    votes = crowdfeel.read_votes(mixed, features=["x*"], labels=LABELS)
    evaluation = crowdfeel.evaluate(model, votes)
    assert evaluation.metrics == crowdfeel.evaluate(model, votes.take(np.arange(20, 50))).metrics
    assert "trained on 20 of these items" in caplog.text
    assert len(crowdfeel.evaluate(model, votes, include_trained=True).dataset) == 50
    with pytest.raises(InputError, match="trained on all 120"):
        crowdfeel.evaluate(model, feature_votes())


def test_the_other_kind_of_judgement_is_refused(model):
    with pytest.raises(InputError, match="predicts votes"):
        crowdfeel.evaluate(model, feature_scores())


def test_a_training_row_is_known_whatever_its_judgement():
    scores = feature_scores()
    model = crowdfeel.train(scores, "ridge", calibrate=False)
    with pytest.raises(InputError, match="trained on all 120"):
        crowdfeel.evaluate(model, replace(scores, scores=scores.scores.round(1)))


def test_a_model_remembers_its_groups(caplog):
    grouped = feature_scores(group="player", within_groups=True)
    model = crowdfeel.train(grouped, "ridge", calibrate=False)
    with pytest.raises(InputError, match="--group"):
        crowdfeel.evaluate(model, replace(feature_scores(seed=1), groups=None))
    assert crowdfeel.evaluate(model, feature_scores(40, 1, group="player")).dataset.within_groups
    assert "trained on 10 of these groups" in caplog.text


def test_an_idle_moment_of_another_player_is_no_training_item():
    def telemetry(seed):
        table = feature_table(seed=seed)
        table.loc[::3, ["x0", "x1"]] = 0.0
        return crowdfeel.read_rankings(table, score="arousal", features=["x0", "x1"])

    model = crowdfeel.train(telemetry(0), "ridge", calibrate=False)
    assert crowdfeel.evaluate(model, telemetry(1)).trained_on == 0
    assert crowdfeel.evaluate(model, telemetry(0)).trained_on == 80
