from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import crowdfeel
from crowdfeel import InputError
from crowdfeel.model.calibration import _crowd_at_top
from crowdfeel.ranking import RidgeRanker
from crowdfeel.ranking.scale import closed_ends
from tests.samples import feature_votes

SCALES = {
    "cut off": (lambda z: (0.5 + z / 4).clip(0, 1), 0, 1),
    "squeezed": (lambda z: 100 * expit(2 * z), 0, 100),
    "yes or no": (lambda z: 1.0 * (z > 0), 0, 1),
    "whole steps": (lambda z: (1.2 * z).round().clip(-2, 2), -2, 2),
}


def scored(to_scale, size, seed, spread=1):
    x, noise = np.random.default_rng(seed).normal(size=(2, size))
    table = pd.DataFrame({"x": spread * x, "y": to_scale(spread * x + 0.7 * noise)})
    return crowdfeel.read_rankings(table, features=["x"], score="y")


@pytest.mark.parametrize("method", ["ridge", "auto"])
@pytest.mark.parametrize("scale", SCALES)
def test_intervals_stay_on_a_scale_whose_ends_are_in_use(scale, method):
    to_scale, least, most = SCALES[scale]
    model = crowdfeel.train(scored(to_scale, 600, 0), method)
    results = model.predict(scored(to_scale, 500, 1, spread=3), uncertainty=True)
    assert results["unfamiliar"].any()
    assert least <= results["score_low"].min() < results["score_high"].max() <= most
    assert results["score"].between(results["score_low"], results["score_high"]).all()
    assert results["score"].nunique() > 490
    assert 0.87 < crowdfeel.evaluate(model, scored(to_scale, 3000, 2)).coverage < 0.94


@pytest.mark.parametrize("scale", SCALES)
def test_a_line_is_bent_onto_the_scale_without_a_tie_or_a_change_inside_it(scale):
    to_scale, least, most = SCALES[scale]
    dataset, x = scored(to_scale, 600, 0), np.linspace(-7, 7, 701)
    scores = RidgeRanker().fit(dataset.features.to_numpy(), dataset.scores).predict(x[:, None])
    assert (np.diff(scores) > 0).all()
    assert least < scores[0] < scores[-1] < most
    np.testing.assert_allclose(np.diff(scores[np.abs(x) < 1], 2), 0, atol=1e-5 * most)


def test_a_familiar_item_s_interval_stops_at_the_judgements_of_training():
    dataset = scored(np.positive, 60, 0)
    results = crowdfeel.train(dataset, "ridge").predict(
        scored(np.positive, 500, 1), uncertainty=True
    )
    familiar = results[
        ~results["unfamiliar"] & results["score"].between(*np.sort(dataset.scores)[[0, -1]])
    ]
    room = (
        familiar["score_low"] - dataset.scores.min(),
        dataset.scores.max() - familiar["score_high"],
    )
    assert np.min(room) == 0


@pytest.mark.parametrize("size", [20, 300, 5000])
def test_scores_that_thin_out_or_spread_evenly_show_no_scale(size):
    rng = np.random.default_rng(0)
    draws = [draw(size=size) for draw in (rng.normal, rng.uniform, rng.laplace) for _ in range(50)]
    assert np.mean([closed_ends(scores) for scores in draws]) < 0.02
    assert np.mean([closed_ends((30 * scores).round()) for scores in draws]) < 0.02


def test_intervals_stay_on_a_scale_whose_ends_no_mean_reaches():
    def to_scale(z):
        return 4 + 3 * np.tanh(z / 2)

    model = crowdfeel.train(scored(to_scale, 100, 0))
    results = model.predict(scored(to_scale, 500, 1), uncertainty=True)
    inside = results[results["score"].between(*model.prior.range)]
    assert len(inside) > 480
    assert 1 <= inside["score_low"].min() < inside["score_high"].max() <= 7


@pytest.mark.parametrize("to_scale", [np.positive, lambda z: z.round(1)])
def test_an_unbounded_score_is_not_cut_off(to_scale):
    model, new = crowdfeel.train(scored(to_scale, 300, 0), "ridge"), scored(to_scale, 3000, 1, 3)
    results = model.predict(new, uncertainty=True)
    covered = (results["score_low"] <= new.scores) & (new.scores <= results["score_high"])
    beyond = np.abs(new.features["x"]) > 3
    assert covered[beyond].mean() > 0.9
    assert covered[~beyond].mean() > 0.87


def test_noise_alone_seldom_looks_like_the_end_of_a_scale():
    rng = np.random.default_rng(0)
    assert np.mean([_crowd_at_top(rng.normal(size=300), 1) for _ in range(500)]) < 0.02
    assert np.mean([_crowd_at_top(rng.uniform(0, 3, 300), 1) for _ in range(50)]) > 0.9


@pytest.mark.parametrize("label", ["Awe_low", "Awe_high", "unfamiliar", "fold"])
def test_no_label_takes_the_name_of_another_column(label):
    votes = replace(feature_votes(), labels=("Anger", "Awe", label))
    for learn in (crowdfeel.train, crowdfeel.compare):
        with pytest.raises(InputError, match=f"a column '{label}' already.*Rename"):
            learn(votes)


def test_an_earlier_model_with_such_labels_predicts_without_intervals():
    model = replace(crowdfeel.train(feature_votes(), "linear"), labels=("joy", "joy_low", "fear"))
    shares = model.predict(feature_votes(5))[model.outputs]
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    with pytest.raises(InputError, match="'joy_low' already, for the interval of 'joy'"):
        model.predict(feature_votes(5), uncertainty=True)
