"""A model of several scores is, column by column, the models of each score alone."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from sklearn.linear_model import Ridge

import crowdfeel
from crowdfeel import InputError, read_rankings
from crowdfeel.cli.showing import show_bars
from crowdfeel.learning.recipe import Recipe
from crowdfeel.methods.prior import prior_parameters
from crowdfeel.methods.registry import method_names
from crowdfeel.report.plots.predictions import _outputs
from tests.model.test_prior import Tower
from tests.samples import (
    LABELS,
    feature_table,
    long_ratings,
    run_graph,
    several_scores,
    several_table,
    write_pictures,
)

QUALITIES = ["valence", "Arousal"]
NEW = several_table(30, seed=1)


@pytest.fixture(scope="module")
def model():
    return crowdfeel.train(several_scores())


@pytest.fixture(scope="module")
def rated():
    return crowdfeel.train(read_long(long_ratings()))


def read_long(table):
    return read_rankings(table, features="x*", score="rating", question="asked", rater="who")


def test_the_columns_are_named_as_in_the_file(model):
    found = model.predict(NEW, uncertainty=True)
    ends = [name + end for end in ("_low", "_high") for name in QUALITIES]
    assert list(found) == ["item", "status", *QUALITIES, *ends, "unfamiliar"]
    assert list(crowdfeel.train(several_scores(score="valence")).predict(NEW))[2] == "score"


# The qualities of auto share one kernel, which tests/ranking/test_several_autos.py covers.
@pytest.mark.parametrize("method", sorted({*method_names(several_scores())} - {"auto"}))
def test_each_ranker_gives_what_it_gives_for_one_quality(method):
    settings = {"epochs": 3} if "net" in method else {}
    both = crowdfeel.train(several_scores(60), method, calibrate=False, settings=settings)
    alone = crowdfeel.train(
        several_scores(60, score="Arousal"), method, calibrate=False, settings=settings
    )
    assert both.training.qualities["Arousal"].items == alone.training.items == 40
    np.testing.assert_allclose(both.predict(NEW)["Arousal"], alone.predict(NEW)["score"], atol=1e-4)


def test_each_quality_has_intervals_of_its_own(model):
    fresh = several_table(600, seed=2)
    found = model.predict(fresh, uncertainty=True)
    for name in QUALITIES:
        inside = fresh[name].between(found[f"{name}_low"], found[f"{name}_high"])
        assert 0.8 < inside[fresh[name].notna()].mean() < 0.99
    assert model.intervals.width[1] > 10 * model.intervals.width[0]


def test_one_score_can_be_taken_out_as_a_model(model):
    alone = model.only("Arousal").predict(NEW, uncertainty=True)
    both = model.predict(NEW, uncertainty=True)
    for end in ("", "_low", "_high"):
        np.testing.assert_allclose(alone[f"score{end}"], both[f"Arousal{end}"])
    with pytest.raises(InputError, match=r"no score 'calm'.*'valence'"):
        model.only("calm")


def test_it_saves_loads_and_exports(rated, tmp_path):
    rated.save(tmp_path / "m")
    again = crowdfeel.load(tmp_path / "m")
    for options in ({"uncertainty": True}, {"raters": ["bob"]}):
        pd.testing.assert_frame_equal(again.predict(NEW, **options), rated.predict(NEW, **options))
    again.export(tmp_path / "m.onnx")
    values = run_graph(tmp_path / "m.onnx", NEW.filter(like="x").to_numpy(np.float32))
    np.testing.assert_allclose(values, rated.predict(NEW)[QUALITIES], atol=1e-3)
    assert "| `Arousal` | 60 |" in (tmp_path / "m" / "README.md").read_text()


def test_the_raters_names_are_not_published(rated, tmp_path):
    rated.save(tmp_path / "m")
    public = json.dumps(json.loads((tmp_path / "m" / "model.json").read_text()))
    assert '"ann"' not in public and '"cy"' not in public


def test_each_quality_has_its_own_disagreement(rated):
    found = rated.predict(NEW, uncertainty=True)
    assert found["Arousal_disagreement"].mean() > 5 * found["valence_disagreement"].mean() > 0


def test_a_rater_may_lack_a_quality(rated, caplog):
    crowd, ann, cy, both = (
        rated.predict(NEW, raters=who) for who in (None, ["ann"], ["cy"], ["ann", "cy"])
    )
    assert (ann["valence"] - crowd["valence"]).mean() == pytest.approx(1, abs=0.3)
    assert cy["Arousal"].isna().all() and cy["valence"].notna().all()
    assert "No such rater judged 'Arousal'" in caplog.text
    np.testing.assert_allclose(both["Arousal"], ann["Arousal"])
    np.testing.assert_allclose(both["valence"], (ann["valence"] + cy["valence"]) / 2)
    with pytest.raises(InputError, match="no rater 'dee'"):
        rated.predict(NEW, raters=["ann", "dee"])


def test_a_newcomer_is_learned_for_the_qualities_that_they_judged(rated):
    own = NEW.drop(columns="Arousal").assign(valence=NEW["valence"] + 1.5)
    adapted = rated.adapt(rated.read(own), "dee")
    found = adapted.predict(NEW, raters=["dee"])
    assert (found["valence"] - NEW["valence"]).mean() > 1
    assert found["Arousal"].isna().all() and "dee" not in rated.rater_names


def test_a_rare_quality_takes_nothing_from_the_others(caplog, tmp_path):
    table = several_table().assign(rare=[1.0, 2.0, *[np.nan] * 118])
    model = crowdfeel.train(read_rankings(table, features="x*", score="rare,valence"), "ridge")
    assert "'rare' has no intervals" in caplog.text
    model.save(tmp_path / "m")
    found = crowdfeel.load(tmp_path / "m").predict(NEW, uncertainty=True)
    assert found["rare_low"].isna().all() and found["valence_low"].notna().all()
    assert model.training.qualities["valence"].held_out.metrics["pearson"] > 0.9


@pytest.mark.parametrize("name", ["status", "fold", "valence_low", "valence_disagreement"])
def test_a_name_that_results_use_is_refused(name):
    table = several_table().rename(columns={"Arousal": name})
    with pytest.raises(InputError, match=f"results have '{name}' for another use"):
        crowdfeel.train(read_rankings(table, features="x*", score=["valence", name]))


def test_a_flat_quality_and_fine_tuning_are_refused_by_name():
    flat = read_rankings(several_table().assign(calm=3), features="x*", score="valence,calm")
    with pytest.raises(InputError, match="'calm' have one score"):
        crowdfeel.train(flat)
    with pytest.raises(InputError, match="Fine-tuning learns one quality"):
        crowdfeel.train(several_scores(), finetune=True)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("ridge", {"group": "player", "within_groups": True}),
        ("auto", {"neighbours": 3, "group": "player"}),
        ("auto", {"privileged": "x3"}),
        (Ridge(), {}),
    ],
)
def test_the_other_ways_to_learn_an_order_take_several(method, options):
    model = crowdfeel.train(several_scores(**options), method)
    assert model.training.qualities["valence"].held_out.metrics["pair_accuracy"] > 0.85
    found = crowdfeel.evaluate(model, model.read(several_table(seed=1), **options))
    assert [own.verdict.outcome for own in found.qualities.values()] == ["better", "better"]


def test_each_quality_has_its_own_descriptions_from_one_pass_of_the_text_tower():
    calls, dataset = [], several_scores()
    encoder = SimpleNamespace(
        views=None, embed_text=lambda t: calls.append(t) or Tower().embed_text(t)
    )
    given = {"valence.low": ["rot"], "VALENCE": ["bloom"], "arousal.high": "a storm"}
    learner = Recipe(descriptions=given).learner("auto", dataset)
    parts = list(map(dataset.only, QUALITIES))
    rankers = learner._estimators(encoder, parts)
    assert len(calls) == 1
    alone = [{"low": ["rot"], "high": ["bloom"]}, {"high": ["a storm"]}]
    for ranker, part, own in zip(rankers, parts, alone, strict=True):
        expected = prior_parameters(Tower(), part, own)["label_vectors"]
        np.testing.assert_allclose(ranker.label_vectors, expected)
    with pytest.raises(InputError, match=r"of 'low', but what can be described is 'valence\.low'"):
        crowdfeel.train(dataset, descriptions={"low": ["rot"]})


def test_the_terminal_shows_each_score_and_ranks_one(model, capsys):
    found = model.predict(NEW[:3], uncertainty=True)
    for compact in (False, True):
        show_bars(found, model, compact)
        shown = capsys.readouterr().out
        assert all(f"{found[name][2]:.3f}" in shown and name in shown for name in QUALITIES)
    show_bars(model.only("valence").predict(NEW[:3]), model.only("valence"), ranked=True)
    heading, *lines = capsys.readouterr().out.splitlines()
    assert heading.split()[0] == "valence" and f"from {model.prior.ends[0, 0]:.3g} to" in heading
    assert [int(line.split()[-1]) for line in lines] == [*found["valence"].rank(ascending=False)]


def test_a_histogram_gives_its_mean_and_spread(tmp_path):
    table = long_ratings().query("asked == 'valence'").round({"rating": 0})
    model = crowdfeel.train(crowdfeel.read_votes(table, features="x*", labels="rating"), "linear")
    model.save(tmp_path / "m")
    found = crowdfeel.load(tmp_path / "m").predict(NEW)
    assert list(found)[2:] == [*model.labels, "mean", "spread", "unfamiliar"]
    model.export(tmp_path / "m.onnx")
    values = run_graph(tmp_path / "m.onnx", NEW.filter(like="x").to_numpy(np.float32))
    np.testing.assert_allclose(values, found.iloc[:, 2:-1], atol=1e-4)
    points = list(map(float, model.labels))
    for _, row in found.iterrows():
        shares = row[list(model.labels)].to_numpy(float)
        assert row["mean"] == pytest.approx(np.average(points, weights=shares), abs=1e-5)
        assert row["spread"] ** 2 == pytest.approx(
            np.cov(points, aweights=shares, ddof=0), abs=1e-5
        )


def test_a_score_that_is_taken_out_keeps_nothing_of_the_others(tmp_path):
    table = several_table(300).assign(secret=lambda t: (t["x0"] > 0) * (t["x1"] > 0) * 1.0)
    scores = ["valence", "secret", "Arousal"]
    model = crowdfeel.train(read_rankings(table, features="x*", score=scores), calibrate=False)
    for name in scores:
        np.testing.assert_allclose(model.only(name).predict(NEW)["score"], model.predict(NEW)[name])
    model.only("valence").save(tmp_path / "m")
    assert "secret" not in (tmp_path / "m" / "model.json").read_text()
    saved = load_file(next((tmp_path / "m").glob("weights*")))
    kept = np.hstack([array.ravel() for name, array in saved.items() if "predictor" in name])
    for name, is_kept in (("valence", True), ("secret", False)):
        terms = model.estimator.rankers[name].predictor_.parts[2].parts
        weights = np.hstack([term.parts[-1].weights.ravel() for term in terms])
        assert set(np.isin(weights[weights % 1 != 0], kept)) == {is_kept}
    assert "Trees" in repr(model.only("secret").predictor)


def test_people_cannot_disagree_where_all_of_them_tick():
    rng, items = np.random.default_rng(0), several_table(80).filter(regex="item|x")
    table = pd.concat([items.assign(who=who) for who in "abcde"], ignore_index=True)
    for label, column in (("awe", "x0"), ("calm", "x1")):
        table[label] = (table[column] + rng.normal(0, 0.7, len(table)) > 0).astype(int)
    ticks = read_rankings(table, features="x*", labels="awe,calm", rater="who")
    model, new = crowdfeel.train(ticks, "ridge"), NEW.assign(x0=np.linspace(-6, 6, len(NEW)))
    found = model.predict(new, uncertainty=True)
    assert (found["awe_disagreement"] ** 2 <= found["awe"] * (1 - found["awe"]) + 1e-9).all()
    assert found["awe_disagreement"].max() > 0.2
    np.testing.assert_allclose(model.only("awe").predict(new)["score"], found["awe"])


@pytest.mark.parametrize(
    ("labels", "scale", "points"),
    [
        ("-1 -0.5 0.5", None, (-1, -0.5, 0.5)),
        ("7 12 101", None, None),
        ("1 2 9", None, None),
        ("1 2 9", True, (1, 2, 9)),
        ("0 1 2", False, None),
        ("poor fair good", None, None),
        ("poor fair good", True, (1, 2, 3)),
    ],
)
def test_only_a_scale_has_a_mean(labels, scale, points):
    votes = crowdfeel.read_votes(feature_table(), features="x*", labels=LABELS)
    votes = replace(votes, labels=tuple(labels.split()), counts=votes.counts[:, :3] + 1)
    model = crowdfeel.train(votes, "mean", calibrate=False, scale=scale)
    assert (model.points, "mean" in model.columns) == (points, bool(points))


def test_the_mean_of_a_scale_has_an_interval(tmp_path, capsys):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2400, 3))
    chosen = (3 + x[:, :1] + rng.normal(size=(2400, 12))).round().clip(1, 5)
    table = (
        pd.DataFrame(x).add_prefix("x").assign(**{k: (chosen == int(k)).sum(1) for k in "12345"})
    )
    votes = crowdfeel.read_votes(table[:400], features="x*", labels=list("12345"))
    crowdfeel.train(votes, "linear").save(tmp_path)
    model = crowdfeel.load(tmp_path)
    found = model.predict(table[400:], uncertainty=True)
    low, high = found["mean_low"], found["mean_high"]
    assert pd.Series(chosen[400:].mean(1)).between(low, high).mean() == pytest.approx(0.9, abs=0.04)
    assert low.min() >= 1 and high.max() <= 5 and (high - low).median() < 1.2
    assert _outputs(found) == list("12345")
    show_bars(found[:1], model, False)
    assert f"{low[0]:.3g} to {high[0]:.3g}" in capsys.readouterr().out


def test_a_quality_whose_pictures_are_all_gone_is_named(tmp_path, tiny_encoder):
    table = pd.read_csv(write_pictures(tmp_path, 8)).iloc[:, :1].assign(a=range(8))
    table = pd.concat([table, pd.DataFrame({table.columns[0]: ["x.png", "y.png"], "b": [1, 2]})])
    dataset = read_rankings(table.reset_index(drop=True), score="a,b", media=tmp_path)
    with pytest.raises(InputError, match="judged for 'b' could be used"):
        crowdfeel.train(dataset, "ridge", encoder=tiny_encoder, skip_unreadable=True)
