import html
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats

import crowdfeel
from crowdfeel.report.card import describe_model
from tests.samples import LABELS, feature_scores, feature_table, feature_votes


def leaning(size, seed, logits, signal):
    """Votes that lean toward some labels, and follow the features by ``signal``."""
    table = feature_table(size, seed)
    shares = special.softmax(logits + signal * table[["x0", "x1", "x2"]].to_numpy(), axis=1)
    table[LABELS] = np.random.default_rng(seed).multinomial(9, shares)
    return table


def votes_of(table):
    return crowdfeel.read_votes(table, features=["x*"], labels=LABELS)


@pytest.fixture(scope="module")
def model():
    return crowdfeel.train(votes_of(leaning(200, 0, [1.5, 0, 0], 0.8)), "linear", calibrate=False)


def test_beating_the_training_mean_earns_nothing_where_a_constant_does_better(model):
    votes = votes_of(leaning(300, 1, [0, 0, 1], 1))
    evaluation = crowdfeel.evaluate(model, votes)
    best = optimize.minimize(
        lambda logits: stats.entropy(votes.shares, special.softmax(logits), axis=1).mean(), [0] * 3
    )
    assert evaluation.constant["kl"] == pytest.approx(best.fun, abs=1e-6)
    verdict = evaluation.verdict
    assert verdict.against["mean"]["outcome"] == "better"
    assert (verdict.outcome, verdict.share_of_the_way) == ("worse", None)
    assert "uniform guess" in verdict.text and "of the way" not in verdict.text


def test_the_way_to_the_ceiling_starts_at_the_strongest_baseline(model):
    evaluation = crowdfeel.evaluate(model, votes_of(leaning(300, 1, [1, 0, 0], 0.8)))
    start, reached, end = (
        figures["kl"] for figures in (evaluation.constant, evaluation.metrics, evaluation.ceiling)
    )
    assert evaluation.verdict.outcome == "better"
    assert evaluation.verdict.share_of_the_way == pytest.approx((start - reached) / (start - end))


def test_a_model_that_knows_nothing_is_not_praised():
    for make in (feature_votes, feature_scores):
        model = crowdfeel.train(make(400), "mean", calibrate=False)
        assert crowdfeel.evaluate(model, make(seed=1)).verdict.outcome == "unclear"


def timed(seed, curve, recordings):
    scores = feature_scores(120, seed)
    times = np.arange(120.0) % (120 // recordings)
    groups = np.array([f"{seed}-{row * recordings // 120}" for row in range(120)])
    drift = curve(times / times.max())
    return replace(scores, times=times, groups=groups, scores=scores.scores + drift)


@pytest.mark.parametrize(
    ("curve", "recordings", "outcome"),
    [
        (lambda t: 12 * t, 1, "worse"),
        (lambda t: -12 * t, 6, "worse"),
        (lambda t: 12 * np.sin(np.pi * t), 6, "worse"),
        (lambda t: 0 * t, 6, "better"),
    ],
)
def test_a_ranker_must_beat_time_alone(curve, recordings, outcome):
    model = crowdfeel.train(feature_scores(), "ridge", calibrate=False)
    evaluation = crowdfeel.evaluate(model, timed(1, curve, recordings))
    assert evaluation.verdict.outcome == evaluation.verdict.against["time"]["outcome"] == outcome
    assert f"{evaluation.time_alone['kendall']:.3f}" in evaluation.verdict.text


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_few_moments_get_a_verdict(size):
    model = crowdfeel.train(feature_scores(), "ridge", calibrate=False)
    moments = timed(1, lambda t: t, 1).take(np.arange(size))
    assert crowdfeel.evaluate(model, moments).verdict.outcome == "unclear"


def test_scores_in_the_right_order_on_the_wrong_level_are_called_so():
    model, test = crowdfeel.train(feature_scores(), "ridge"), feature_scores(seed=1)
    assert "miss by more" not in crowdfeel.evaluate(model, test).verdict.text
    shifted = replace(test, scores=test.scores + 5)
    assert "miss by more" in crowdfeel.evaluate(model, shifted).verdict.text


def test_every_display_opens_with_the_unfamiliar_share_and_one_verdict(model, run, tmp_path):
    table = leaning(100, 1, [0, 0, 1], 1)
    table.loc[:29, "x3"] += 30
    table.to_csv("new.csv", index=False)
    model.save(tmp_path / "model")
    evaluation = crowdfeel.evaluate(model, votes_of(table))
    share = model.predict(table)["unfamiliar"].mean()
    found = json.loads(run("evaluate new.csv --model model --json").out)
    assert found["unfamiliar_share"] == share == pytest.approx(0.3, abs=0.05)
    assert found["verdict"]["text"] == evaluation.verdict.text
    printed = run("evaluate new.csv --model model --report report.html").out
    page = html.unescape((tmp_path / "report.html").read_text("utf-8")).partition("<body>")[2]
    for shown in (printed.partition("Metric")[0], page.partition("<main>")[0], repr(evaluation)):
        shown = " ".join(shown.split())
        assert shown.index(f"{share:.0%}") < shown.index(evaluation.verdict.text)


def drifting_votes(seed):
    """Votes that follow the clock, of which the feature x0 is a blurred copy."""
    table, seconds = feature_table(120, seed), np.arange(120) % 20
    table = table.assign(t=seconds, clip=[f"{seed}-{row // 20}" for row in range(120)])
    table["x0"] += seconds / 5
    shares = special.softmax(np.outer(seconds - 10, [0.3, 0, -0.3]), axis=1)
    table[LABELS] = np.random.default_rng(seed).multinomial(20, shares)
    return crowdfeel.read_votes(table, features=["x0"], labels=LABELS, time="t", group="clip")


def test_votes_along_time_are_judged_against_time_alone():
    model = crowdfeel.train(drifting_votes(0), "linear")
    assert re.search(
        "Time alone gives KL .*, which the model does not reach", describe_model(model)
    )
    against = crowdfeel.evaluate(model, drifting_votes(1)).verdict.against
    assert (against["constant"]["outcome"], against["time"]["outcome"]) == ("better", "worse")


def test_where_time_wins_the_learning_curve_is_still_a_model_s():
    comparison = crowdfeel.compare(drifting_votes(0), ["linear"])
    assert comparison.standings[0].best == "time"
    assert comparison.learning_curve.values[-1] == comparison.table.loc["linear", "kl"]
