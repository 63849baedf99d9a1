"""Results for each of several scores, and for each subgroup."""

import json
import re
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import crowdfeel
from crowdfeel import InputError, compare, evaluate, read_rankings, read_votes
from crowdfeel.data.dataset import Judgements
from crowdfeel.data.subgroups import subgroups
from crowdfeel.report.diagnostics import calibration
from crowdfeel.report.html import write_report
from crowdfeel.report.sheets import evaluation_breakdown
from tests.samples import LABELS, feature_table, long_ratings, several_scores, several_table

NEW = several_table(90, seed=1).assign(site=["north", "south", "south"] * 30)
LONG = {"features": "x*", "score": "rating", "question": "asked", "rater": "who"}


@pytest.fixture(scope="module")
def model():
    return crowdfeel.train(several_scores(), "ridge")


def scored(model, table, **options):
    return evaluate(model, model.read(table), **options)


def test_each_score_is_tested_on_its_own_items(model):
    found, said = scored(model, NEW), model.predict(NEW)
    for name, own in found.qualities.items():
        known = NEW[name].notna()
        tau = stats.kendalltau(NEW[name][known], said[name][known]).statistic
        assert (len(own.dataset), own.metrics["kendall"]) == (known.sum(), pytest.approx(tau))
    each = [own.metrics["pearson"] for own in found.qualities.values()]
    assert found.metrics["pearson"] == pytest.approx(np.mean(each))
    assert found.verdict.outcome == "better" and 0.75 < found.coverage < 1
    with pytest.raises(InputError, match=r"evaluation.qualities\['valence'\]"):
        calibration(found)


@pytest.mark.parametrize(
    ("table", "names"),
    [
        (NEW[NEW.columns[::-1]].rename(columns=str.upper), ["valence", "Arousal"]),
        (NEW.drop(columns="valence"), ["Arousal"]),
        (NEW.assign(valence=np.nan), ["Arousal"]),
    ],
)
def test_qualities_are_matched_by_name(model, table, names):
    whole, found = scored(model, NEW), scored(model, table)
    assert list(found.qualities) == names
    assert found.qualities["Arousal"].metrics == whole.qualities["Arousal"].metrics


def test_a_model_takes_its_qualities_from_a_table_of_others(model, caplog):
    both = read_rankings(NEW.assign(calm=NEW["x3"]), features="x*", score="calm,Arousal")
    assert list(evaluate(model, both).qualities) == ["Arousal"]
    assert "Left out 'calm'" in caplog.text
    alone = evaluate(model.only("Arousal"), both)
    assert alone.metrics == scored(model, NEW).qualities["Arousal"].metrics
    with pytest.raises(InputError, match="are of 'x3', and the model predicts 'valence'"):
        evaluate(model, read_rankings(NEW, features="x0,x1,x2", score="x3"))


def test_the_verdict_names_a_score_that_fails(model):
    verdict = scored(model, NEW.assign(Arousal=-NEW["Arousal"])).verdict
    assert "For 'Arousal' alone, it falls behind" in verdict.text


def test_a_subgroup_has_the_figures_of_its_rows_and_shows_a_bias(model):
    shifted = NEW.assign(valence=NEW["valence"] - 2 * (NEW["site"] == "north"))
    found = scored(model, shifted, by="Site").qualities["valence"].subgroups
    alone = scored(model, shifted.query("site == 'south'")).qualities["valence"]
    assert {name: own.items for name, own in found.items()} == {"north": 30, "south": 60}
    assert found["south"].estimates.values == pytest.approx(alone.metrics)
    north, south = (own.to_dict()["intervals"]["bias"] for own in found.values())
    assert 1.6 < north[0] < north[1] < 2.4 and -0.4 < south[0] < south[1] < 0.4
    assert found["north"].coverage < 0.2 < 0.7 < found["south"].coverage


def test_a_column_of_the_raters_parts_their_judgements(model):
    table = long_ratings(seed=1).assign(team=lambda t: np.where(t["who"] == "ann", "red", "blue"))
    for by, name in (("who", "ann"), ("team", "red")):
        found = evaluate(model, read_rankings(table, **LONG), by=by).qualities["valence"]
        assert found.subgroups[name].bias.values["bias"] == pytest.approx(-1, abs=0.2)
        assert found.subgroups[name].coverage is None
    by_rater = evaluate(model, read_rankings(table, **LONG), by="who").qualities["Arousal"]
    assert list(by_rater.subgroups) == ["ann", "bob"]


def test_a_column_that_describes_neither_is_refused(model):
    table = long_ratings(seed=1).assign(day=lambda t: np.arange(len(t)) % 7)
    with pytest.raises(InputError, match="'day' differs between the rows of an item"):
        evaluate(model, read_rankings(table, **LONG), by="day")
    with pytest.raises(InputError, match=r"--by 'sight' names no column.*'site'"):
        scored(model, NEW, by="sight")


def test_methods_are_compared_on_each_score_with_the_same_folds():
    folds = pd.DataFrame({"item": NEW["item"], "fold": np.arange(90) // 30})
    options = {"methods": "ridge", "folds": folds, "curve": False}
    found = compare(read_rankings(NEW, features="x*", score="valence,Arousal"), **options)
    alone = compare(read_rankings(NEW, features="x*", score="valence"), **options)
    pd.testing.assert_frame_equal(
        found.standings[0].qualities["valence"].values, alone.standings[0].values
    )
    assert found.standings[0].qualities["Arousal"].items == 60
    np.testing.assert_allclose(found.predictions["valence"], alone.predictions["score"])


@pytest.mark.parametrize("options", [{}, {"training_shares": 0.7, "repeats": 3}])
def test_votes_are_compared_by_subgroup(options):
    table = feature_table().assign(level=np.tile([10, 2, np.nan], 40))
    votes = read_votes(table, features="x*", labels=LABELS, group="none")
    found = compare(votes, "linear", by="level", curve=False, **options)
    parts = found.standings[0].subgroups
    assert [name.removesuffix(".0") for name in parts] == ["2", "10", "(empty)"]
    if not options:
        said = found.predictions.query("method == 'linear'")[LABELS].to_numpy()
        kl = crowdfeel.kl(votes.shares, said)[1::3].mean()
        assert next(iter(parts.values())).values["kl"]["linear"] == pytest.approx(kl)
    assert len(found.breakdown) == 2 * 4


def test_pairs_of_two_questions_give_two_scores():
    rng, items = np.random.default_rng(0), several_table(60)
    one, other = rng.choice(60, (2, 1500))
    asked = rng.choice(["x0", "x1"], 1500)
    gaps = np.where(asked == "x0", items["x0"].to_numpy()[one] - items["x0"].to_numpy()[other], 0)
    gaps += np.where(asked == "x1", items["x1"].to_numpy()[one] - items["x1"].to_numpy()[other], 0)
    names = items["item"].to_numpy()
    pairs = pd.DataFrame({"left": names[one], "right": names[other], "asked": "by " + asked})
    pairs["winner"] = np.where(gaps > 0, "left", "right")
    dataset = read_rankings(items, pairs=pairs, features="x*", question="asked")
    model = crowdfeel.train(dataset, calibrate=False)
    for where, names in (([], list(dataset.qualities)), (["asked=by x1"], ["by x1"])):
        again = model.read(items, pairs=pairs, where=where)
        assert list(evaluate(model, again, include_trained=True).qualities) == names
    said = model.predict(NEW)
    assert said["by x0"].corr(NEW["x0"]) > 0.9 < said["by x1"].corr(NEW["x1"])
    for own in compare(dataset, "ridge", curve=False).standings[0].qualities.values():
        assert own.values["pair_accuracy"]["ridge"] > 0.9


def test_the_commands_show_scores_and_subgroups(run, tmp_path):
    several_table().to_csv("old.csv", index=False)
    NEW.assign(site=NEW["site"].replace("north", "[b]<i>n")).to_csv("new.csv", index=False)
    trained = run("train old.csv --features x* --score *al*e,arousal --method ridge --out m").err
    assert re.search(r"Arousal: \d+ of 100 pairs", trained)
    shown = run("evaluate new.csv --model m --by site --report e.html").out
    assert "Each score" in shown and "By site, for Arousal" in shown and "[b]<i>n" in shown
    found = json.loads(run("evaluate new.csv --model m --by site --json").out)
    assert found["qualities"]["valence"]["subgroups"]["south"]["items"] == 60
    line = "compare new.csv --features x* --score valence,arousal --methods ridge --by site"
    assert "By site, for valence" in run(f"{line} --report c.html").out
    assert "quality,subgroup,items" in run(f"{line} --format csv").out
    for report in ("e.html", "c.html"):
        page = (tmp_path / report).read_text("utf-8")
        assert "By site, for valence" in page and "[b]&lt;i&gt;n" in page and "<i>n" not in page


def test_a_report_counts_the_items_that_it_leaves_out(model, tmp_path):
    gaps = NEW.copy()
    gaps.loc[:1, ["x0", "x1", "x2", "x3"]] = np.nan
    write_report(scored(model, gaps), tmp_path / "r.html")
    assert "Left out 2 items" in (tmp_path / "r.html").read_text("utf-8")


def test_a_report_has_one_verdict(model, tmp_path):
    opposite = NEW.assign(valence=-NEW["valence"])
    write_report(scored(model.only("valence"), opposite), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "does worse" in page and "does better" not in page


def test_one_judged_column_stands_for_one_score():
    table = NEW.assign(happy=NEW["x0"], joy=NEW["x1"], sad=NEW["x2"])
    model = crowdfeel.train(read_rankings(table, features="x*", score="happy,joy,sad"), "ridge")
    fewer = table.drop(columns="joy").rename(columns={"sad": "Sadness"})
    assert list(scored(model, fewer, include_trained=True).qualities) == ["happy", "sad"]


def test_a_model_reads_the_raters_as_in_training():
    rated = crowdfeel.train(read_rankings(long_ratings(), **LONG), "ridge", calibrate=False)
    table = long_ratings(seed=1).assign(team=lambda t: np.where(t["who"] == "ann", "red", "blue"))
    assert list(scored(rated, table, by="team").subgroups) == ["blue", "red"]
    assert scored(rated, table.assign(who=table["who"].replace("ann", ""))).metrics


def test_a_subgroup_of_all_the_raters_is_the_whole(model):
    table = long_ratings(seed=1).assign(
        team="all", n=lambda t: 1 + 5 * (np.arange(len(t)) % 7 == 0)
    )
    table.loc[table["who"] == "cy", ["team", "asked"]] = "other", "calm"
    found = evaluate(model, read_rankings(table, count="n", **LONG), by="team")
    assert found.subgroups["all"].estimates.values == pytest.approx(found.metrics)


def test_each_score_counts_its_own_items(model):
    old = several_table()[:30]
    table = pd.concat([old, NEW.assign(item="new " + NEW["item"])], ignore_index=True)
    found = scored(model, table).qualities
    assert [own.trained_on for own in found.values()] == [30, old["Arousal"].count()] != [30, 30]


@pytest.mark.parametrize("questions", [["a"], ["a", "b"]])
def test_a_column_of_the_pairs_parts_them(questions):
    rng, items = np.random.default_rng(0), several_table(60)
    one, other = np.sort(rng.choice(60, (2, 1200)), axis=0)
    names = items.sort_values("x0")["item"].to_numpy()
    pairs = pd.DataFrame({"left": names[one], "right": names[other]})[one != other]
    pairs["city"] = rng.choice(["Oslo", "Rome"], len(pairs), p=[0.8, 0.2])
    pairs["asked"] = rng.choice(questions, len(pairs))
    is_right = (pairs["city"] == "Oslo") == (pairs["asked"] == "a")
    pairs["winner"] = np.where(is_right, "right", "left")
    dataset = read_rankings(items, pairs=pairs, features="x*", question="asked")
    model = crowdfeel.train(dataset, "ridge", calibrate=False)
    found = evaluate(model, dataset, by="city", include_trained=True)
    rome = model.read(items, pairs=pairs, where="city=Rome")
    alone = evaluate(model, rome, include_trained=True)
    assert found.subgroups["Rome"].estimates.values == pytest.approx(alone.metrics)
    parts = compare(dataset, "ridge", by="city", curve=False).standings[0].subgroups
    oslo, rome = (own.values["pair_accuracy"]["ridge"] for own in parts.values())
    assert oslo > 0.8 and rome < 0.2


def test_the_bias_of_a_tiny_score_is_shown():
    tiny = NEW.assign(valence=NEW["valence"] * 1e-6)
    model = crowdfeel.train(read_rankings(tiny, features="x*", score="valence"), "ridge")
    lower = tiny.assign(valence=tiny["valence"] - 2.5e-6)
    (sheet,) = evaluation_breakdown(scored(model, lower, by="site", include_trained=True))
    assert "e-06" in repr(sheet.rows[0])


@pytest.mark.parametrize("by", ["who", "site"])
def test_each_judgement_is_looked_at_once_for_all_subgroups(by, monkeypatch):
    ratings = long_ratings(60).assign(site=lambda t: t["item"].factorize()[0] % 6)
    dataset, looked_at, of_rows = read_rankings(ratings, **LONG), [], Judgements.of_rows
    monkeypatch.setattr(
        Judgements,
        "of_rows",
        lambda own, rows: looked_at.append(len(own.rows)) or of_rows(own, rows),
    )
    parts = subgroups(dataset, by)
    kept = [len(own.rows) for _, part in parts.values() for own in part.panels]
    assert len(parts) > 1
    assert sum(looked_at) == sum(kept) == sum(len(own.rows) for own in dataset.panels)


def test_the_methods_share_each_repeats_subgroups(monkeypatch):
    dataset, calls = read_rankings(NEW, features="x*", score="valence"), []
    module = sys.modules[compare.__module__]
    monkeypatch.setattr(module, "subgroups", lambda *given: calls.append(1) or subgroups(*given))
    found = compare(dataset, "ridge", training_shares=0.5, repeats=2, by="site")
    assert len(calls) == 1 + 2  # The first checks the column.
    entry = found.standings[0].entries["ridge"]
    taus = []
    for ((_, test),), (said,) in zip(
        found.standings[0].protocol.repeats, entry.predictions, strict=True
    ):
        rows = pd.DataFrame({"said": said, "true": dataset.scores[test]})
        north = rows[NEW.dropna(subset="valence")["site"].to_numpy()[test] == "north"]
        taus.append(stats.kendalltau(north["said"], north["true"]).statistic)
    assert entry.subgroups["north"].estimates.values["kendall"] == pytest.approx(np.mean(taus))
