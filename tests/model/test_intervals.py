from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import crowdfeel
from crowdfeel import InputError
from crowdfeel.model.calibration import _crowd_at_top
from tests.samples import feature_votes

SCALES = {
    "cut off": (lambda z: (0.5 + z / 4).clip(0, 1), 0, 1),
    "squeezed": (lambda z: 100 * expit(2 * z), 0, 100),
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
    assert 0.87 < crowdfeel.evaluate(model, scored(to_scale, 3000, 2)).coverage < 0.94


def test_intervals_stay_on_a_scale_whose_ends_no_mean_reaches():
    def to_scale(z):
        return 4 + 3 * np.tanh(z / 2)

    model = crowdfeel.train(scored(to_scale, 100, 0))
    results = model.predict(scored(to_scale, 500, 1), uncertainty=True)
    inside = results[results["score"].between(*model.prior.range)]
    assert len(inside) > 480
    assert 1 <= inside["score_low"].min() < inside["score_high"].max() <= 7


@pytest.mark.parametrize("to_scale", [np.positive, np.round])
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
