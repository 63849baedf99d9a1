"""Small files with made-up values, each of which stands for a kind of misreading."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import crowdfeel
from crowdfeel import InputError, inspect, read_rankings, read_votes

CASES = Path(__file__).with_name("cases")
FEELINGS = ["angry", "happy", "neutral", "sad"]


@pytest.fixture(autouse=True)
def _in_cases(run, monkeypatch):
    monkeypatch.chdir(CASES)


def means(rankings):
    return {Path(item).stem: s for item, s in zip(rankings.items, rankings.scores, strict=True)}


@pytest.mark.parametrize(
    ("line", "cause", "offer"),
    [
        ("decimals/own_column.csv --features x* --score rating", "row 5", "--decimal point"),
        ("decimals/german_thousands.csv --features x1 --score rating", "1.343", "--decimal comma"),
        ("missing-codes/two_codes.csv --features x1 --score rating", "1 to 7", "--missing 88,99"),
        ("missing-codes/slider_m99.csv --features x1 --score rating", "row 2", "--missing=-99"),
        ("missing-codes/decimal_999.csv --features x1 --score rating", "row 2", "--missing 999"),
        ("stray-count/train.csv --features x*", "'faces'", "--labels trust,premium,cheap,faces"),
        ("histograms/shares.csv --labels c*", "'c_total'", "--labels c1,c2,c3,c4,c5"),
        ("pairs-two-questions/votes.csv", "'category'", "--question category"),
    ],
)
def test_a_doubtful_file_stops_with_the_cause_and_commands_that_work(run, line, cause, offer):
    printed = run(f"inspect {line}", code=2).err
    commands = [row.strip() for row in printed.splitlines() if row.startswith("    crowdfeel")]
    assert cause in printed and any(command.endswith(offer) for command in commands)
    for command in commands:
        assert "Kind:" in run("", *shlex.split(command)[1:]).out


def test_another_columns_text_does_not_change_a_decimal_mark():
    scores = read_rankings("decimals/tags.csv", features="x1", score="rating").scores
    assert (scores.min(), scores[0], scores.max()) == (1, 5.339, 7)


@pytest.mark.parametrize(
    ("file", "codes"), [("two_codes", "88,99"), ("slider_m99", -99), ("decimal_999", [999])]
)
def test_without_the_codes_the_ratings_follow_the_feature(file, codes):
    read = read_rankings(f"missing-codes/{file}.csv", features="x1", score="rating", missing=codes)
    assert np.corrcoef(read.features["x1"], read.scores)[0, 1] > 0.9


def test_a_formula_without_a_value_is_no_empty_cell():
    with pytest.raises(InputError, match="row 2, column 'joy' is a formula with no value"):
        read_votes("formulas/some.xlsx", features="x1")


@pytest.mark.parametrize(
    ("file", "options", "items", "labels"),
    [
        ("histograms/shares.csv", {}, 30, [f"c{k}" for k in range(1, 6)]),
        ("share-lists/shares.json", {"labels": "label"}, 30, [f"label_{k}" for k in range(1, 11)]),
        ("crowdflower/results.csv", {"item": "imagelocation"}, 12, FEELINGS),
        ("crowdflower/newline.csv", {"labels": "selected_answer"}, 12, FEELINGS),
        ("crowdflower/bar.csv", {"labels": "selected_answer"}, 12, FEELINGS),
        ("mturk/batch.csv", {}, 12, FEELINGS),
        ("mturk/template.csv", {}, 12, FEELINGS),
        ("qualtrics/unanswered-choice.csv", {}, 12, FEELINGS),
        ("label-studio/with-metadata.json", {}, 12, ["Awe", "Fear", "Joy"]),
    ],
)
def test_votes(file, options, items, labels):
    votes = read_votes(file, **options)
    assert (len(votes), list(votes.labels)) == (items, labels)


def test_each_of_several_ticks_is_a_vote():
    assert read_votes("crowdflower/results.csv", item="imagelocation").counts[0].tolist() == [
        0,
        5,
        0,
        2,
    ]


def test_rows_of_ferplus_that_name_no_picture_are_left_out():
    assert len(read_votes("ferplus-layout/votes.csv")) == 28


def test_raw_experiments():
    trials = read_rankings("jspsych/all.csv", score="response")
    assert means(trials) == {f"pic{k:02}": 5 * k + 10 for k in range(12)}
    people = read_rankings("psychopy/data", score="sliderStim.response", media="psychopy")
    assert (len(people), set(people.raters.raters)) == (12, {"p0", "p1", "p2"})


@pytest.mark.parametrize(
    ("file", "first"), [("previews", 1), ("unanswered-slider", 12.6), ("loop-and-merge", 1.5)]
)
def test_qualtrics(file, first):
    scores = means(read_rankings(f"qualtrics/{file}.csv", score="*Wie*"))
    assert (len(scores), scores["pic00"]) == (12, pytest.approx(first))


def test_uploads_are_found_under_their_own_names(tmp_path):
    names = ["my photo.jpg", "IMG_1 (2).jpg", "Screenshot 2024-01-02 at 10.00.00.png"]
    for name in (*names, *(f"p{k}.jpg" for k in range(12))):
        (tmp_path / name).touch()
    pictures = read_votes("label-studio/renamed-uploads.json", media=tmp_path).pictures
    assert {picture.source for picture in pictures} == set(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("file", "count"),
    [("a-selected.csv", 80), ("toloka.tsv", 60), ("best-worst.csv", 200), ("lost-won.csv", 3)],
)
@pytest.mark.parametrize("items", ["pairs/items.csv", "pairs"])
def test_pairs(items, file, count):
    rankings = read_rankings(items, pairs=f"pairs/{file}")
    numbers = np.array([int(Path(item).stem[3:]) for item in rankings.items])[rankings.pairs]
    assert len(numbers) == count
    assert (numbers[:, 0] > numbers[:, 1]).mean() > 0.75  # The later picture is the better one.


def test_opposite_questions_are_never_pooled():
    items, pairs = "pairs-two-questions/items.csv", "pairs-two-questions/votes.csv"
    questions = inspect(items, pairs=pairs, question="category").judgements["question"]
    assert set(questions) == {"beautiful", "depressing"}
    one = read_rankings(items, pairs=pairs, question="category", where={"category": "Beautiful"})
    assert (one.quality, len(one.pairs) + len(one.ties)) == (
        "beautiful",
        (questions == "beautiful").sum(),
    )


@pytest.mark.parametrize(("file", "group"), [("user_id", "user_id"), ("same_item", "item")])
def test_a_group_under_any_name_does_not_flatter_the_figures(file, group):
    read = read_rankings(f"groups/{file}.csv", features="x*", score="rating")
    assert read.layout.group == group
    assert crowdfeel.compare(read, ["auto"], curve=False).table["pearson"]["auto"] < 0.4


def test_the_player_behind_traces_is_the_group():
    read = read_rankings("groups/telemetry.csv", traces="groups/traces.csv", features="x*")
    assert (read.layout.group, read.layout.recording) == ("player", "recording")


def test_inspect_writes_a_table_that_train_reads_with_joined_features(run, tmp_path):
    table = inspect("missing-codes/clean.csv", features="x1", score="rating").assemble()
    table.features.assign(item=table.items).to_csv(tmp_path / "x.csv", index=False)
    tidy, model = tmp_path / "tidy.csv", tmp_path / "model"
    printed = run("inspect missing-codes/clean.csv --score rating --rater person --out", tidy).out
    assert "Judgements: 500" in printed
    run("train --method ridge --features x1", tidy, "--join", tmp_path / "x.csv", "--out", model)
    assert (
        crowdfeel.load(model)
        .predict(tmp_path / "x.csv")["score"]
        .corr(table.features["x1"].reset_index(drop=True))
        > 0.99
    )


def test_pairs_of_two_questions_are_two_qualities():
    items, votes = "pairs-two-questions/items.csv", "pairs-two-questions/votes.csv"
    both = read_rankings(items, pairs=votes, question="category")
    assert list(both.qualities) == ["beautiful", "depressing"]
    for name in both.qualities:
        alone = read_rankings(items, pairs=votes, where=f"category={name}")
        assert both.only(name).pairs.tolist() == alone.pairs.tolist()
        assert both.only(name).ties.tolist() == alone.ties.tolist()
