from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import crowdfeel
from crowdfeel import InputError
from crowdfeel.distribution import MeanDistribution
from crowdfeel.ranking import RidgeRanker
from crowdfeel.report.sheets import comparison_sheets
from tests.samples import LABELS, feature_scores, feature_votes


def test_predictions_are_out_of_fold_and_give_the_figures():
    votes = feature_votes(group="player")
    comparison = crowdfeel.compare(votes, ["linear"])
    folds, predictions = comparison.folds["fold"], comparison.predictions.set_index("method")
    assert folds.groupby(votes.groups).nunique().max() == 1
    others = [votes.shares[folds != fold].mean(axis=0) for fold in folds]
    np.testing.assert_allclose(predictions.loc["mean", LABELS], others, atol=1e-3)
    kl = stats.entropy(votes.shares, predictions.loc["linear", LABELS], axis=1).mean()
    table = comparison.table
    assert table.loc["linear", "kl_low"] < kl == pytest.approx(table.loc["linear", "kl"])
    assert table.loc["mean", "p_value"] < 0.001
    assert table.loc["linear", "average_rank"] < table.loc["mean", "average_rank"]


def test_exported_folds_repeat_the_comparison():
    first = crowdfeel.compare(feature_scores(), ["ridge"], seed=3, curve=False)
    again = crowdfeel.compare(feature_scores(), ["ridge"], seed=3, curve=False, folds=first.folds)
    pd.testing.assert_frame_equal(again.predictions, first.predictions)


def test_given_folds_must_not_part_a_group():
    scores = feature_scores(group="player")
    folds = pd.DataFrame({"item": scores.items, "fold": np.arange(len(scores)) % 2})
    with pytest.raises(InputError, match="part the groups 'p0'"):
        crowdfeel.compare(scores, ["ridge"], folds=folds)


def test_a_method_that_does_not_apply_says_why_and_the_rest_go_on():
    votes = replace(feature_votes(), labels=("cat", "dog", "bird"))
    found = crowdfeel.compare(votes, ["csr", "aa-knn"], curve=False).to_dict()
    assert list(found["methods"]) == ["mean", "aa-knn"]
    assert "cat" in found["skipped"]["csr"]


def test_pairs_are_scored_only_where_both_items_were_held_out():
    rng, scores = np.random.default_rng(0), feature_scores(60)
    pairs = np.argwhere(scores.scores[:, None] > scores.scores + rng.normal(size=(60, 60)))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    comparison = crowdfeel.compare(replace(scores, scores=None, pairs=pairs), ["ridge"])
    fold = comparison.folds["fold"].to_numpy()
    score = comparison.predictions.query("method == 'ridge'")["score"].to_numpy()
    right = [score[a] > score[b] for a, b in pairs if fold[a] == fold[b]]
    assert comparison.table["pair_accuracy"].to_dict() == pytest.approx(
        {"mean": 0.5, "ridge": np.mean(right)}
    )


def test_time_alone_is_a_baseline_that_sees_no_feature():
    scores = feature_scores(group="player", within_groups=True)
    times = np.arange(len(scores)) % 4.0
    rising = replace(scores, times=times, scores=scores.scores + 100 * times)
    for dataset, low, high in ((rising, 0.95, 1), (replace(scores, times=times), -0.3, 0.3)):
        table = crowdfeel.compare(dataset, ["mean"], curve=False).table
        assert low <= table.loc["time", "kendall"] <= high
        assert table.loc["mean", "kendall"] == 0


def test_repeated_hold_outs_get_the_papers_paired_test():
    scores = feature_scores(group="player")
    methods = {"free": ("ridge", {"alpha": 0.01}), "stiff": ("ridge", {"alpha": 1e4})}
    comparison = crowdfeel.compare(
        scores, methods, training_shares=[0.5, 0.2], repeats=4, against="free"
    )
    small, _ = comparison.standings
    taus = {"free": [], "stiff": []}
    for ((training, test),) in small.protocol.repeats:
        assert len(training) == 24
        for title, (_, settings) in methods.items():
            fitted = RidgeRanker(**settings).fit(
                scores.features.values[training], scores.scores[training]
            )
            taus[title].append(fitted.score(scores.features.values[test], scores.scores[test]))
    assert small.table.loc["stiff", "kendall"] == pytest.approx(np.mean(taus["stiff"]))
    assert small.table.loc["stiff", "p_value"] == pytest.approx(
        stats.ttest_rel(*taus.values()).pvalue
    )


def noise(size, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(size, 11)), columns=[*(f"x{k}" for k in range(10)), "y"])


def compared(table, method, repeats=None, **options):
    dataset = crowdfeel.read_rankings(table, score="y", features=["x*"], **options)
    return crowdfeel.compare(dataset, [method], repeats=repeats, curve=False).table.loc[method]


def test_shuffling_a_recordings_rows_changes_nothing():
    walks = noise(200).cumsum().assign(t=range(200))
    shuffled = walks.sample(frac=1, random_state=0)
    found = [compared(table, "ridge", time="t")["pearson"] for table in (walks, shuffled)]
    assert found[0] == pytest.approx(found[1])


def test_copies_of_a_feature_row_do_not_give_it_away():
    assert compared(pd.concat([noise(60)] * 3), "auto")["pearson"] < 0.4


def test_noise_is_neither_right_nor_wrong_when_groups_have_their_own_levels():
    table = noise(500).assign(clip=np.arange(500) % 5)
    found = compared(table.assign(y=table["y"] + 3 * table["clip"]), "ridge", group="clip")
    assert abs(found["pearson"]) < 0.3


def test_repeating_the_folds_adds_no_certainty():
    found = compared(noise(100), "ridge", repeats=5)
    assert found["pearson_high"] - found["pearson_low"] > 0.2


def test_pairs_that_share_no_item_are_all_scored():
    scores = feature_scores(60)
    couples = np.arange(60).reshape(30, 2)
    pairs = np.take_along_axis(couples, np.argsort(-scores.scores[couples]), axis=1)
    folds = crowdfeel.compare(replace(scores, scores=None, pairs=pairs), ["ridge"]).folds["fold"]
    assert folds[::2].tolist() == folds[1::2].tolist()


def test_saved_hold_outs_and_repeats_repeat_the_comparison():
    for how in ({"training_shares": 0.8}, {"training_shares": [0.5], "repeats": 3}, {"repeats": 2}):
        first = crowdfeel.compare(feature_scores(), ["ridge"], curve=False, **how)
        again = crowdfeel.compare(feature_scores(), ["ridge"], curve=False, folds=first.folds)
        pd.testing.assert_frame_equal(again.standings[0].values, first.standings[0].values)


def test_given_folds_that_part_copies_say_so_wherever_the_figures_go():
    table = pd.concat([noise(30)] * 2)
    dataset = crowdfeel.read_rankings(table, score="y", features=["x*"])
    folds = pd.DataFrame({"item": dataset.items, "fold": np.arange(60) // 30})
    comparison = crowdfeel.compare(dataset, ["ridge"], folds=folds, curve=False)
    assert "part 60 items from copies" in comparison.to_dict()["caveat"]
    assert "part 60 items from copies" in comparison_sheets(comparison)[0].latex()


def test_a_row_has_its_own_estimator_or_settings_and_they_are_checked():
    rows = {"mine": RidgeRanker(alpha=3.0), "named": ("ridge", {"alpha": 3.0})}
    comparison = crowdfeel.compare(feature_scores(), rows, curve=False)
    assert comparison.table.loc["mine", "pearson"] == comparison.table.loc["named", "pearson"]
    assert comparison.setup["settings"]["named.alpha"] == 3
    with pytest.raises(InputError, match="'alhpa' is no setting of ridge"):
        crowdfeel.compare(feature_scores(), {"typo": ("ridge", {"alhpa": 3.0})})


def test_predictions_that_are_no_shares_are_not_scored():
    class Careless(MeanDistribution):
        def predict(self, X):
            return super().predict(X) - 0.5

    with pytest.raises(InputError, match="shares below 0"):
        crowdfeel.compare(feature_votes(), [Careless()])
