"""Random judgements, written in each shape that people use, are read back as they were."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdfeel import inspect, read_rankings, read_votes
from crowdfeel.results import write_results
from tests.data.traces.samples import session, telemetry

ITEMS, PEOPLE = ["a.jpg", "b b.jpg", "é.png", "=d.jpg"], ["ann", "bob", "cy"]
LABELS, SCALE = ["trust", "calm, at ease", "price"], [1, 2, 3, 4, 5]
GRID = pd.MultiIndex.from_product([ITEMS, PEOPLE], names=["image", "who"]).to_frame(index=False)
FORMATS = st.sampled_from(["frame", ",", ";", "\t", "xlsx", "parquet", "jsonl"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shapes")


def saved(table, how, folder):
    if how == "frame":
        return table
    if len(how) == 1:
        table.to_csv(
            path := folder / "a.csv", sep=how, index=False, decimal="," if how == ";" else "."
        )
    else:
        write_results([table], path := folder / f"a.{how}", overwrite=True)
    return path


def answers(values):
    """Everyone answers for every item, and every value is someone's answer."""
    rest = st.lists(st.sampled_from(values), min_size=12 - len(values), max_size=12 - len(values))
    return rest.flatmap(lambda more: st.permutations([*values, *more]))


def tally(judgements, *columns):
    counts = judgements.query("count > 0").astype(dict.fromkeys(columns, object))
    return counts.groupby(list(columns))["count"].sum().to_dict()


def assert_reads_back(inspection, folder):
    write_results([inspection.judgements], path := folder / "tidy.csv", overwrite=True)
    again = inspect(path)
    assert again.layout.is_votes == inspection.layout.is_votes
    pd.testing.assert_frame_equal(again.judgements, inspection.judgements, check_dtype=False)


def single_shapes(long, option):
    by_person = long.pivot(index="image", columns="who", values="answer").reset_index()
    survey = long.pivot(index="who", columns="image", values="answer")
    survey = survey.rename(columns="How is it? [{}]".format).reset_index()
    return [
        (long, {option: "answer", "rater": "who"}),
        (by_person, {"rater_columns": PEOPLE}),
        (survey, {option: "How*", "rater": "who"}),
    ]


@given(answers(LABELS), st.integers(0, 4), FORMATS)
def test_votes(folder, chosen, shape, how):
    long = GRID.assign(answer=chosen)
    counts = pd.crosstab(long["image"], long["answer"])
    tallies = counts.stack().rename("count").reset_index()
    shapes = [*single_shapes(long, "labels"), (counts.reset_index(), {}), (tallies, {})]
    table, options = shapes[shape]
    found = inspect(saved(table, how, folder), **options)
    assert tally(found.judgements, "item", "answer") == Counter(
        zip(long["image"], chosen, strict=True)
    )
    if shape < 3:
        assert set(tally(found.judgements, "item", "rater", "answer")) == set(
            long.itertuples(False)
        )
    assert_reads_back(found, folder)


@given(answers([-2, 0.5, 1, 3.25]), st.integers(0, 2), FORMATS)
def test_ratings(folder, ratings, shape, how):
    long = GRID.assign(answer=ratings)
    table, options = single_shapes(long, "score")[shape]
    found = inspect(saved(table, how, folder), **options)
    assert tally(found.judgements, "item", "rater", "answer") == Counter(long.itertuples(False))
    assert_reads_back(found, folder)


@given(answers(SCALE), answers(SCALE), st.booleans())
def test_two_qualities(folder, trust, fun, is_long):
    wide = GRID.assign(trust=trust, fun=fun)
    long = wide.melt(["image", "who"], var_name="asked")
    options = {"score": "value", "question": "asked"} if is_long else {"score": "trust,fun"}
    found = inspect(long if is_long else wide, rater="who", **options)
    read = tally(found.judgements, "item", "rater", "question", "answer")
    assert read == Counter(long.itertuples(False))
    assert_reads_back(found, folder)
    means = wide.groupby("image", sort=False)["fun"].mean()
    np.testing.assert_allclose(read_rankings(found.judgements, score="fun").scores, means)


@given(answers(SCALE))
def test_a_file_for_each_person(tmp_path_factory, ratings):
    long, folder = GRID.assign(rating=ratings), tmp_path_factory.mktemp("people")
    (folder / "left early.csv").write_text("image,rating\n")
    for person, rows in long.groupby("who"):
        cross = pd.DataFrame({"image": ["+"], "note": "fixation"})
        pd.concat([cross, rows.drop(columns="who")]).to_csv(folder / f"{person}.csv", index=False)
    found = inspect(folder, score="rating")
    assert tally(found.judgements, "item", "rater", "answer") == Counter(long.itertuples(False))
    assert any("3 rows with no answer" in note for note in found.layout.notes)


@given(
    st.lists(st.tuples(st.permutations(ITEMS), st.booleans()), min_size=2, max_size=9),
    st.integers(0, 5),
    FORMATS,
)
def test_pairs(folder, trials, shape, how):
    won, lost = (pd.Series([order[k] for order, _ in trials]) for k in (0, 1))
    is_left = pd.Series([flag for _, flag in trials])
    sides = pd.DataFrame({"left": won.where(is_left, lost), "right": lost.where(is_left, won)})
    table, options = [
        (pd.DataFrame({"loser": lost, "winner": won}), {}),
        (sides.assign(winner=won), {}),
        (sides.assign(choice=is_left.map({True: "Left", False: "Right"})), {}),
        (sides.assign(left_won=is_left), {}),
        (sides.assign(key=is_left.map({True: 37, False: 39})), {"winner": "key=37,39"}),
        (sides.assign(w1=1 * is_left, w2=1 - is_left), {"wins": "w1,w2"}),
    ][shape]
    found = inspect(folder, pairs=saved(table, how, folder), **options)
    assert tally(found.judgements, "item", "other") == Counter(zip(won, lost, strict=True))
    assert_reads_back(found, folder)


@given(st.lists(st.permutations(ITEMS), min_size=1, max_size=5), st.permutations(range(4)))
def test_best_and_worst(orders, places):
    table = pd.DataFrame(orders)[list(places)].set_axis(["A", "B", "C", "D"], axis="columns")
    found = inspect(table.assign(best=[o[0] for o in orders], worst=[o[3] for o in orders]))
    known = [(0, 1), (0, 2), (0, 3), (1, 3), (2, 3)]
    expected = Counter((order[a], order[b]) for order in orders for a, b in known)
    assert tally(found.judgements, "item", "other") == expected


@pytest.mark.parametrize("labels", [["5", "1", "3"], ["low", "mid", "high"]])
def test_the_tidy_table_keeps_the_labels_in_order_and_as_labels(labels):
    table = pd.DataFrame([[0, 2, 0], [1, 1, 0]], columns=labels).assign(image=ITEMS[:2])
    votes = read_votes(inspect(table, labels=labels).judgements)
    assert (list(votes.labels), votes.counts.tolist()) == (labels, [[0, 2, 0], [1, 1, 0]])


@pytest.mark.parametrize("is_relative", [True, False])
def test_traces_give_the_same_scores_from_the_tidy_table(folder, is_relative):
    rows = telemetry(np.arange(8) / 2)
    twice = [session([(1000, 3), (2500, -1)]), session([(500, 2), (3000, 9)], visit="t")]
    plain = pd.DataFrame({"time": [0, 1, 2, 3], "ann": [1, 5, None, 2], "bob": [30, 10, 20, 0]})
    traces = pd.concat(twice) if is_relative else plain
    write_results(
        [inspect(rows, traces=traces, features="speed").judgements],
        tidy := folder / "t.csv",
        overwrite=True,
    )
    first, again = (read_rankings(rows, traces=each, features="speed") for each in (traces, tidy))
    np.testing.assert_allclose(again.scores, first.scores)
    assert again.within_groups == first.within_groups == is_relative
