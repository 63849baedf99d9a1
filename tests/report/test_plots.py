from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from scipy.stats import entropy

import crowdfeel
from crowdfeel.errors import InputError
from crowdfeel.palette import EMOTION_COLOURS, colours
from crowdfeel.report import plots
from crowdfeel.report.diagnostics import calibration, item_errors, label_errors
from tests.report.fixtures import write_clip
from tests.samples import feature_scores, feature_table, feature_votes

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
COLOUR_BLINDNESS = {
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
}


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def evaluation():
    return crowdfeel.evaluate(crowdfeel.train(feature_votes(), "linear"), feature_votes(400, 1))


def rows_of(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_an_emotion_keeps_its_colour_under_any_name_and_in_any_company():
    assert colours(["Sad", "other", "joy"])[::2] == colours(["happiness", "sadness"])[::-1]
    assert colours(["surprise", "other"])[0] == colours(["other", "contempt", "surprise"])[2]
    assert len(set(colours(["joy", "happy", "awe", "surprise", "other"]))) == 5


@pytest.mark.parametrize("matrix", COLOUR_BLINDNESS.values())
def test_the_eight_emotions_stay_apart_for_colour_blind_readers(matrix):
    linear = np.array([to_rgb(colour) for colour in list(EMOTION_COLOURS.values())[:8]]) ** 2.2
    seen = (linear @ np.transpose(matrix)).clip(0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 0.12


def test_a_distribution_has_the_row_s_shares_colours_and_intervals(evaluation, ax):
    row = evaluation.model.predict(feature_table(5), uncertainty=True).iloc[2]
    assert plots.plot_distribution(row, ax=ax) is ax
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(row[rows_of(ax)].tolist())
    assert [to_hex(bar.get_facecolor()).upper() for bar in ax.patches] == colours(rows_of(ax))
    ends = ax.collections[0].get_segments()[1][:, 0]
    assert ends == pytest.approx([row["Awe_low"], row["Awe_high"]])


def test_a_label_is_not_taken_for_the_interval_of_another_column(ax):
    row = pd.Series({"item": "a", "status": "ok", "status_low": 0.4, "status_high": 0.6})
    assert rows_of(plots.plot_distribution(row, ax=ax)) == ["status_low", "status_high"]


def test_a_ranking_starts_with_the_highest_and_names_are_not_mathematics(evaluation, ax):
    table = evaluation.model.predict(feature_table(9))
    table.loc[table["Awe"].idxmax(), "item"] = r"$\oops{$"
    plots.plot_ranking(table, "Awe", most=3, ax=ax).figure.draw_without_rendering()
    assert rows_of(ax) == [r"\$\oops{\$", *table.nlargest(3, "Awe")["item"][1:]]
    with pytest.raises(InputError, match="'score' is not among 'Anger'"):
        plots.plot_ranking(table, ax=ax)


def test_a_timeline_marks_each_peak(model, tmp_path, ax):
    table = model.predict(write_clip(tmp_path / "a.mp4"), uncertainty=True)
    anger, _, blue = plots.plot_timeline(table, ax=ax).lines
    assert anger.get_ydata() == pytest.approx(table["Anger"])
    assert (anger.get_markevery(), blue.get_markevery()) == ([0], [3])


def test_errors_agree_with_scipy_and_with_the_plots(evaluation, ax):
    truth, predicted = evaluation.dataset.shares, evaluation.predictions
    errors = item_errors(evaluation)
    assert errors["error"].tolist() == pytest.approx(
        np.sort(entropy(truth, predicted, axis=1)), abs=1e-5
    )
    plots.plot_label_errors(evaluation, ax=ax)
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(abs(truth - predicted).mean(0))
    assert label_errors(evaluation).eval("error < baseline_error").all()
    worst = plots.plot_item(evaluation, errors.index[-1], ax=Figure().add_subplot())
    assert worst.lines[0].get_xdata() == pytest.approx(truth[errors.index[-1]])
    metrics = plots.plot_metrics(evaluation, ax=Figure().add_subplot())
    assert metrics.lines[0].get_xdata() == pytest.approx(list(evaluation.baseline.values()))


def test_calibration_shows_a_model_that_is_too_sure(evaluation):
    honest, sure = calibration(evaluation), evaluation.predictions**4
    boastful = calibration(replace(evaluation, predictions=sure / sure.sum(1, keepdims=True)))
    assert honest["count"].sum() == evaluation.predictions.size
    assert abs(honest["predicted"] - honest["true"]).max() < 0.08
    assert (boastful["predicted"] - boastful["true"]).max() > 0.15


def test_a_group_s_level_is_no_error_where_only_order_inside_groups_counts():
    options = {"group": "player", "within_groups": True}
    model = crowdfeel.train(feature_scores(**options), "ridge", calibrate=False)
    test = feature_scores(seed=1, **options)
    shifted = replace(test, scores=test.scores + 100 * (np.arange(len(test)) // 4))
    plain, moved = (item_errors(crowdfeel.evaluate(model, each)) for each in (test, shifted))
    assert moved["error"].tolist() == pytest.approx(plain["error"].tolist(), abs=1e-3)


def test_a_comparison_is_drawn_best_first_and_by_training_share(ax):
    comparison = crowdfeel.compare(
        feature_scores(), ["ridge"], training_shares=[0.2, 0.5], repeats=2
    )
    assert rows_of(plots.plot_comparison(comparison, ax=ax)) == ["ridge", "mean"]
    by_share = plots.plot_training_shares(comparison, "pearson", ax=Figure().add_subplot())
    assert list(by_share.lines[1].get_ydata()) == list(comparison.table.loc["ridge", "pearson"])


@pytest.mark.parametrize("labels", [["joy", "joy_low"], ["joy", "joy_low", "joy_high"]])
def test_a_label_that_is_named_like_the_end_of_an_interval_gets_its_bar(labels, ax):
    plots.plot_distribution(pd.Series(1 / len(labels), labels), np.ones(len(labels)), ax=ax)
    assert len(ax.patches) == len(labels)


def test_a_timeline_takes_one_name_in_any_spelling_and_counts_hours(ax):
    table = pd.DataFrame({"item": "a", "time": [0, 3000, 6000], "awe": 0.4, "sadness": 0.6})
    plots.plot_timeline(table, "Sadness", ax=ax).figure.draw_without_rendering()
    assert [line.get_label() for line in ax.lines] == ["sadness"]
    assert "1:30:00" in [label.get_text() for label in ax.get_xticklabels()]
    with pytest.raises(InputError, match="several recordings of one name"):
        plots.plot_timeline(pd.concat([table, table]), ax=ax)


def test_several_scores_are_not_drawn_as_shares_nor_a_mean_as_a_label(several, histogram, votes):
    row = several.predict(votes.pictures[0], uncertainty=True)
    ax = plots.plot_distribution(row, ax=Figure().add_subplot())
    assert (rows_of(ax), ax.get_xlabel(), len(ax.collections)) == (["heat", "chill"], "", 1)
    for uncertainty in (False, True):
        table = histogram.predict(votes.pictures[:3], uncertainty=uncertainty)
        assert rows_of(plots.plot_distribution(table[:1], ax=Figure().add_subplot())) == [*"123"]
        ax = plots.plot_ranking(table, "mean", ax=Figure().add_subplot())
        assert rows_of(ax)[0] == table["item"][table["mean"].idxmax()]
