"""Reasons for feature rows."""

import itertools
import math
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.inspection import permutation_importance

import crowdfeel
from crowdfeel.analysis.reasons import Reasoner
from crowdfeel.analysis.shapley import shapley_values
from tests.samples import feature_scores, feature_table, feature_votes, several_scores

COLUMNS = ["x0", "x1", "x2", "x3"]


def brute_force(predict, row, usual):
    """Shapley's formula, over every subset of the columns."""
    width, values = len(row), np.zeros(len(row))
    for subset in itertools.product([False, True], repeat=width):
        worth, size = predict(np.where(subset, row, usual)).mean(), sum(subset)
        for column, is_in in enumerate(subset):
            others = size - is_in
            values[column] += (1 if is_in else -1) * worth / width / math.comb(width - 1, others)
    return values


@pytest.fixture(scope="module")
def model():
    return crowdfeel.train(feature_scores(300), "ridge")


@pytest.mark.parametrize(
    ("predict", "tolerance"),
    [
        (lambda X: X[:, [0]] * X[:, [1]] + np.sin(X[:, [2]]) * X[:, [0]] + X[:, [3]] ** 2, 1e-12),
        (
            lambda X: np.tanh(X[:, :3].prod(1, keepdims=True)) + X[:, 1:5].max(1, keepdims=True),
            0.1,
        ),
    ],
    ids=["pairs", "more"],
)
def test_effects_are_shapley_values(predict, tolerance):
    X, usual = np.random.default_rng(0).normal(size=(2, 8, 6))
    found = shapley_values(predict, X, usual)[:, :, 0]
    exact = np.array([brute_force(predict, row, usual) for row in X])
    assert np.linalg.norm(found - exact) < tolerance * np.linalg.norm(exact)
    np.testing.assert_allclose(found.sum(axis=1), predict(X)[:, 0] - predict(usual).mean())
    assert not found[:, 5].any()


@pytest.mark.parametrize("method", ["auto", "rankboost"])
def test_a_model_s_effects_match_brute_force_even_with_a_gap(method):
    model = crowdfeel.train(feature_scores(), method, calibrate=False)
    reasoner, X = Reasoner(model), feature_table(5, 1)[COLUMNS].to_numpy(copy=True)
    X[0, 1] = np.nan
    exact = [brute_force(model.predictor, row, reasoner.usual_rows) for row in X]
    np.testing.assert_allclose(reasoner.effects(X)[:, :, 0], exact, atol=0.01)


def test_a_linear_model_s_effects_are_its_weights_times_the_gap_to_the_mean(model):
    new, mean = feature_table(20, 1), feature_table(300)[COLUMNS].mean()
    found = crowdfeel.reasons(model, new)
    assert list(found) == ["item", "output", "reason", "effect"]
    effects = found.pivot(index="item", columns="reason", values="effect").loc[new["item"]]
    weights = (model.predictor(np.eye(4)) - model.predictor(np.zeros((1, 4))))[:, 0]
    np.testing.assert_allclose(effects, (new[COLUMNS] - mean) * weights, atol=1e-3)
    (one,) = crowdfeel.explain(model, new[:1])
    assert [each.reason for each in one.reasons] == found["reason"][:4].tolist()
    assert one.overall.values[0] == pytest.approx(model.predict(new[:1])["score"][0])


def test_importance_is_that_of_scikit_learn_on_new_rows(model):
    new = feature_table(600, 1)

    def correlation(_, X, y):
        return np.corrcoef(model.predictor(X)[:, 0], y)[0, 1]

    X, y = new[COLUMNS].to_numpy(), new["arousal"]
    expected = permutation_importance(model.estimator, X, y, scoring=correlation, random_state=0)
    for judged, tolerance in ((feature_scores(600, 1), 0.03), (None, 0.08)):
        found = crowdfeel.drivers(model, judged).set_index("reason")["effect"][COLUMNS]
        np.testing.assert_allclose(found, expected.importances_mean, atol=tolerance)
    assert {each.reason for each in Reasoner(model).drivers()} == {"x0", "x1"}


def test_importance_is_never_taken_from_training_rows(model):
    table = feature_table(200)
    table[["x2", "x3"]] = np.random.default_rng(5).normal(size=(200, 2))
    noisy = table.assign(arousal=table["x0"] + np.random.default_rng(6).normal(size=200))
    judged = crowdfeel.read_rankings(noisy, features=["x*"], score="arousal")

    by_heart = crowdfeel.train(judged, ExtraTreesRegressor(10, random_state=0))
    found = crowdfeel.drivers(by_heart).set_index("reason")["effect"]
    assert found["x0"] > 0.3
    assert found[["x1", "x2", "x3"]].max() < 0.08
    with pytest.raises(crowdfeel.InputError, match="Only 0 of these 300"):
        crowdfeel.drivers(model, feature_scores(300))


def test_what_only_tells_groups_apart_has_no_importance_inside_them():
    table = feature_table(240)
    table["x3"] = table.groupby("player")["x3"].transform("first")
    table["arousal"] += 5 * table["x3"]
    judged = crowdfeel.read_rankings(table, features=["x*"], score="arousal", group="player")
    model = crowdfeel.train(replace(judged, within_groups=True), "ridge")
    found = crowdfeel.drivers(model).set_index("reason")["effect"]
    assert found["x3"] == 0 < 0.2 < found["x0"]


def test_shuffled_scores_get_no_reasons(caplog):
    judged = feature_scores()
    shuffled = replace(judged, scores=np.random.default_rng(0).permutation(judged.scores))
    model = crowdfeel.train(shuffled, "ridge")
    assert crowdfeel.reasons(model, feature_table(9, 1)).empty
    assert crowdfeel.drivers(model).empty
    assert "chance" in caplog.text


def test_idle_columns_are_neither_drivers_nor_among_a_row_s_few_reasons():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 100))).add_prefix("x")
    table["y"] = table["x0"] - table["x1"] + rng.normal(size=400)
    reasoner = Reasoner(
        crowdfeel.train(crowdfeel.read_rankings(table, features="x*", score="y"), "ridge")
    )
    assert {each.reason for each in reasoner.drivers()} == {"x0", "x1"}
    (few,), (every,) = (reasoner.of(rng.normal(size=(1, 100)), most) for most in (4, None))
    assert (len(few), len(every)) == (2, 100)


def test_the_chief_columns_stand_in_where_none_is_clear_by_itself(model):
    unsure = tuple(replace(each, margin=9.0) for each in model.grounds.drivers)
    reasoner = Reasoner(replace(model, grounds=replace(model.grounds, drivers=unsure)))
    assert {each.reason for each in reasoner.of(np.ones((1, 4)))[0]} == {"x0", "x1"}


def test_a_failed_test_and_known_groups_are_noted(model, caplog):
    failed = replace(model.training.held_out, beats_baseline=False)
    reasoner = Reasoner(replace(model, training=replace(model.training, held_out=failed)))
    assert reasoner.has_reasons.all() and "did not beat the baseline" in reasoner.note
    model = crowdfeel.train(feature_scores(group="player"), "ridge")
    crowdfeel.drivers(model, feature_scores(60, 1, group="player"))
    assert "only tells them apart" in caplog.text


def test_votes_and_several_scores_have_reasons_for_each_output():
    model = crowdfeel.train(feature_votes(300), "linear")
    tops = [(each.output, each.reason) for each in Reasoner(model).drivers(1)]
    assert tops == [("Anger", "x0"), ("Awe", "x1"), ("Sad", "x2")]
    totals = crowdfeel.reasons(model, feature_table(5, 1)).groupby(["item", "reason"])["effect"]
    np.testing.assert_allclose(totals.sum(), 0, atol=1e-6)
    model = crowdfeel.train(several_scores(), "ridge")
    assert {each.output for each in Reasoner(model).drivers()} == set(model.outputs)


@pytest.mark.parametrize("name", ["ranker-auto", "ranker-rankboost", "votes-samnet"])
def test_a_model_of_format_1_has_effects(name):
    model = crowdfeel.load(Path(__file__).parents[1] / "model" / "format_1" / name)
    model = replace(model, training=replace(model.training, held_out=None))
    X = feature_table(6, 1)[list(model.features)].to_numpy()
    rest = model.predictor(X) - Reasoner(model).effects(X).sum(axis=1)
    assert np.ptp(model.predictor(X), axis=0).max() > 0.01 > 100 * np.ptp(rest, axis=0).max()


def test_no_training_row_is_among_the_usual_rows(model):
    rows, usual = feature_table(300)[COLUMNS].to_numpy(), Reasoner(model).usual_rows
    assert not np.isin(usual.astype(np.float32), rows.astype(np.float32)).any()


def test_the_command_writes_tables_and_a_plot(run, tmp_path):
    model = crowdfeel.train(
        crowdfeel.read_rankings(
            feature_table().rename(columns={"x0": "=$x^$"}), features=["*x*"], score="arousal"
        ),
        "ridge",
    )
    model.save(tmp_path / "m")
    new = feature_table(300, 1).rename(columns={"x0": "=$x^$"})
    new.loc[1, list(model.features)] = np.nan
    new.to_csv(tmp_path / "new.csv", index=False)
    assert "1 of 300" in run("explain new.csv --model m --out why --truth new.csv").err
    found = pd.read_csv(tmp_path / "why" / "reasons.csv")
    assert found["item"].unique().tolist() == new["item"].drop(1).tolist()
    expected = crowdfeel.reasons(model, new[-1:])["effect"]
    np.testing.assert_allclose(found["effect"][-4:], expected, atol=1e-6)
    assert set(pd.read_csv(tmp_path / "why" / "drivers.csv")["reason"][:2]) == {"'=$x^$", "x1"}
    assert (tmp_path / "why" / "drivers.png").exists()
    (tmp_path / "why" / "reasons.csv").write_text("mine")
    assert "reasons.csv" in run("explain new.csv --model m --out why", code=2).err


def test_the_work_for_a_row_and_the_memory_beside_the_result_do_not_grow():
    def cost(rows):
        X, asked = np.zeros((rows, 200)), []
        tracemalloc.start()
        found = shapley_values(lambda Z: asked.append(len(Z)) or Z[:, :1] + 0, X, np.ones((1, 200)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return sum(asked) / rows, peak - 5 * found.nbytes

    (few, small), (many, large) = cost(40), cost(400)
    assert many <= few
    assert large < 1.2 * small
