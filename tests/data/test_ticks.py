"""Labels of which people tick several are a share each."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import crowdfeel
from crowdfeel import InputError, inspect, read_rankings, read_votes
from crowdfeel.metrics.ceiling import ceiling
from crowdfeel.metrics.scoring import measure
from crowdfeel.results import write_results
from tests.samples import feature_table, run_graph

LABELS = ["awe", "calm", "joy"]
CASES = Path(__file__).with_name("cases") / "crowdflower"


def boxes(size=60, people=6, seed=0):
    """A row for each person and item, with a column of 0s and 1s for each label."""
    items = feature_table(size, seed)[["item", "x0", "x1", "x2"]]
    table = items.merge(pd.DataFrame({"who": [f"p{k}" for k in range(people)]}), how="cross")
    chances = expit(3 * table[["x0", "x1", "x2"]] + 1)
    table[LABELS] = (np.random.default_rng(seed).random(chances.shape) < chances).astype(int)
    return table


def listed(table):
    cells = [json.dumps(list(np.compress(row, LABELS))) for row in table[LABELS].to_numpy()]
    return table.drop(columns=LABELS).assign(label=cells)


TABLE = boxes()
SHARES = TABLE.groupby("item", sort=False)[LABELS].mean().rename_axis(None)
COUNTED = listed(TABLE).drop(columns="who").value_counts(sort=False).reset_index()
SHAPES = {
    "wide": (TABLE, {"labels": LABELS}),
    "wide, with raters": (TABLE, {"labels": LABELS, "rater": "who"}),
    "lists": (listed(TABLE), {"rater": "who"}),
    "lists, counted": (COUNTED, {"count": "count"}),
    "twice each": (listed(pd.concat([TABLE, TABLE])), {"rater": "who"}),
}


def shares_of(rankings):
    return pd.DataFrame(rankings.scores, rankings.items, list(rankings.qualities)).loc[SHARES.index]


@pytest.mark.parametrize("shape", SHAPES)
def test_each_label_gets_the_share_of_people_who_ticked_it(shape, tmp_path):
    table, options = SHAPES[shape]
    assert SHARES.sum(axis=1).max() > 2 and not TABLE[LABELS].any(axis=1).all()
    found = read_rankings(table, features="x*", **options)
    pd.testing.assert_frame_equal(shares_of(found), SHARES)

    first = inspect(table, features="x*", **options)
    write_results([first.judgements], tidy := tmp_path / "tidy.csv")
    again, order = inspect(tidy), list(first.judgements)
    pd.testing.assert_frame_equal(
        *(own.judgements.sort_values(order, ignore_index=True) for own in (again, first))
    )
    features = TABLE.filter(regex="item|x").drop_duplicates()
    back = read_rankings(tidy, features="x*", join=features)
    pd.testing.assert_frame_equal(shares_of(back), SHARES)
    assert back.layout.ticks and len(back.panels) == len(found.panels)


@pytest.mark.parametrize("file", ["newline.csv", "bar.csv"])
def test_an_export_with_several_ticks(file):
    cells = pd.read_csv(CASES / file).groupby("imagelocation")["selected_answer"]
    found = read_rankings(CASES / file, labels="selected_answer")
    assert len(found.qualities) == 4
    for label, own in found.qualities.items():
        np.testing.assert_allclose(
            own.scores, cells.agg(lambda c, k=label: c.str.contains(k).mean())
        )


def test_ticks_are_votes_where_those_are_asked_for(run):
    votes = read_votes(listed(TABLE), features="x*")
    np.testing.assert_array_equal(votes.counts.sum(axis=0), TABLE[LABELS].sum())
    listed(TABLE).to_csv("t.csv", index=False)
    assert "--votes counts" in run("train t.csv --features x* --method samnet --out m", code=2).err
    run("train t.csv --features x* --votes counts --method linear --out m")
    model = crowdfeel.load("m")
    assert crowdfeel.evaluate(model, model.read(listed(boxes(seed=1)))).verdict.metric == "kl"


def test_a_person_who_answers_twice_has_not_ticked_two(tmp_path):
    twice = pd.DataFrame({"image": "a.jpg", "who": ["ann", "ann", "bob"], "label": LABELS})
    write_results([inspect(twice, rater="who").judgements], tidy := tmp_path / "tidy.csv")
    assert not inspect(tidy).layout.ticks


def test_the_ceiling_is_what_the_true_chances_score():
    ticks = read_rankings(boxes(1500), features="x*", labels=LABELS, rater="who")
    of_the_truth = measure(ticks, ticks.features.to_numpy())
    for metric in ("kendall", "pair_accuracy"):
        assert ceiling(ticks)[metric] == pytest.approx(of_the_truth[metric], abs=0.02)


def test_counts_are_no_ticks():
    with pytest.raises(InputError, match="0 or 1 is needed"):
        inspect(TABLE.assign(joy=2), features="x*", labels=LABELS, votes="ticks")
    with pytest.raises(InputError, match="column 'joy' holds 'about 1'"):
        read_rankings(TABLE.astype(str).replace({"joy": {"1": "about 1"}}), labels=LABELS)


@pytest.mark.parametrize("method", ["auto", "ridge"])
def test_the_shares_are_learned_and_stay_from_0_to_1(method, tmp_path):
    labels = [*LABELS, "unticked"]
    ticks = read_rankings(TABLE.assign(unticked=0), features="x*", labels=labels, rater="who")
    crowdfeel.train(ticks, method).save(tmp_path / "m")
    model, new = crowdfeel.load(tmp_path / "m"), boxes(seed=1, people=1)
    found = model.predict(new, uncertainty=True)
    assert found[labels].sum(axis=1).max() > 2 and found["unticked"].max() == 0
    assert (found["joy"] - expit(3 * new["x2"] + 1)).abs().mean() < 0.15
    far = model.predict(new.assign(x0=50, x1=-50), uncertainty=True).filter(regex="awe|calm")
    assert far.filter(regex="(awe|calm|low|high)$").stack().between(0, 1).all()
    model.export(tmp_path / "m.onnx")
    values = run_graph(tmp_path / "m.onnx", new.filter(like="x").to_numpy(np.float32))
    np.testing.assert_allclose(values, found[labels], atol=1e-4)
    single = listed(boxes(seed=1).query("awe + calm + joy == 1"))
    assert list(crowdfeel.evaluate(model, model.read(single)).qualities) == labels
