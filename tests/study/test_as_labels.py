import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crowdfeel
from crowdfeel.data.reading import read_judged
from tests.report.fixtures import write_clip
from tests.study.samples import (
    CHOICES,
    PAIRS,
    SCALE,
    SCALES,
    TICKS,
    TRACE,
    judge,
    study_of,
    write_reds,
)


def numbers(dataset):
    return np.array([int(name.split(".")[0]) for name in dataset.items])


def test_choices_are_votes_with_all_their_labels_in_order(tmp_path):
    with study_of(tmp_path, CHOICES) as running:
        judge(running, "Ann", answer=lambda _: [2])
        judge(running, "Bob", answer=lambda task: [0 if task.item else 2])
        judge(running, "Cy")
        running.leave_out(2, True)
        votes = crowdfeel.read_votes(tmp_path / "study")
    assert votes.labels == ("pale", "other", "=deep")
    assert votes.counts[np.argsort(numbers(votes))].tolist() == [[0, 0, 2]] + [[1, 0, 1]] * 5
    assert all(picture.source.is_file() for picture in votes.pictures)
    assert "'Cy'" in votes.layout.notes[0]


def test_ticks_give_each_label_the_share_of_people_who_ticked_it(tmp_path):
    with study_of(tmp_path, TICKS) as running:
        for name, ticked in [("Ann", [0, 2]), ("Bob", [0]), ("Cy", []), ("Di", [0])]:
            judge(running, name, answer=lambda _, ticked=ticked: ticked)
    shares = crowdfeel.read_rankings(tmp_path / "study")
    assert list(shares.qualities) == TICKS.choices
    assert shares.scores.tolist() == [[0.75, 0, 0.25]] * 6


@pytest.mark.parametrize("choices", [["1", "2", "other"], ["answer", "rater", "none"]])
def test_a_label_may_be_a_number_or_the_name_of_a_column(choices, tmp_path):
    with study_of(tmp_path, replace(CHOICES, choices=choices)) as running:
        judge(running, "Ann", answer=lambda task: [task.item % 2])
    votes = crowdfeel.read_votes(tmp_path / "study")
    assert list(votes.labels) == choices and votes.counts.sum(axis=0).tolist() == [3, 3, 0]


def test_a_rare_rating_far_from_the_others_is_no_code_for_a_missing_one(tmp_path):
    with study_of(tmp_path, replace(SCALE, scale=[0, 99]), 40, repeats=0) as running:
        judge(running, "Ann", answer=lambda task: [99 if task.item < 6 else task.item % 5])
    rankings = crowdfeel.read_rankings(tmp_path / "study")
    assert (rankings.scores == 99).sum() == 6 and rankings.quality == "red"


def test_pairs_name_the_preferred_item_first_whichever_side_it_was_on(tmp_path):
    with study_of(tmp_path, PAIRS) as running:
        judge(running, "Ann")
        judge(running, "Bob", 2, answer=lambda _: [2])
    for source, pairs in [(tmp_path / "study", None), (tmp_path / "media", tmp_path / "study")]:
        rankings = crowdfeel.read_rankings(source, pairs=pairs)
        preferred, other = numbers(rankings)[rankings.pairs].T
        assert (preferred > other).all() and len(preferred) == 16 and len(rankings.ties) == 2
        assert all(picture.source.is_file() for picture in rankings.pictures)


def write_traced(folder):
    (folder / "media").mkdir()
    write_clip(folder / "media" / "clip.mp4")
    with study_of(folder, TRACE) as running:
        judge(running, "Ann", answer=lambda _: [[0, 0], [1, -300], [3, 100], [4.1, 100]])
        judge(running, "Bob", answer=lambda _: [[0, 0], [1, -3], [3, 1], [4.1, 1]])


def test_traces_count_by_their_ups_and_downs(tmp_path):
    write_traced(tmp_path)
    rankings = crowdfeel.read_rankings(tmp_path / "study")
    assert rankings.times.tolist() == [0.5, 1.5, 2.5, 3.5] and rankings.within_groups
    assert rankings.scores.tolist() == [0.75, 0, 0, 1]


@pytest.mark.parametrize(
    "design", [CHOICES, TICKS, SCALES, PAIRS, TRACE], ids=lambda design: design.kind
)
def test_the_tidy_table_of_a_study_reads_back_as_the_study_does(design, tmp_path, run):
    if design is TRACE:
        write_traced(tmp_path)
    else:
        with study_of(tmp_path, design, 12) as running:
            judge(running, "=Ann"), judge(running, "Bob")
    assert "crowdfeel collect" in run("inspect study --out tidy.csv").out
    assert "'=Ann" in (tmp_path / "tidy.csv").read_text() or design is TRACE
    own, back = read_judged("study"), read_judged("tidy.csv", media="media")
    assert list(own.items) == list(back.items)
    for name in ("labels", "counts", "scores", "pairs", "quality"):
        np.testing.assert_equal(getattr(own, name, None), getattr(back, name, None))
    assert pd.read_csv("tidy.csv")["rater"].nunique() == 2


@pytest.mark.parametrize("design", [SCALE, PAIRS], ids=lambda design: design.kind)
def test_each_answer_reaches_its_own_file_however_that_is_called(design, tmp_path):
    odd = [b"caf\xe9.png", b"a\\b.png", b"a/b.png", b" x.png", b"x.png", b"X.png", b"=1.png"]
    odd += [b"line\nend.png", "é.png".encode(), "e\u0301.png".encode(), b"images/x.png"]
    files = [tmp_path / "media" / os.fsdecode(name) for name in odd]
    for number, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        (write_reds(tmp_path / "reds", len(odd)) / f"{number}.png").rename(file)
    with study_of(tmp_path, design) as running:
        judge(running, "Ann", answer=lambda _: [1])
    assert sorted(p.source for p in read_judged(tmp_path / "study").pictures) == sorted(files)


def test_videos_whose_names_differ_only_in_case_keep_their_own_traces(tmp_path, run):
    (media := tmp_path / "media").mkdir()
    for name in ("Clip.mp4", "clip.mp4"):
        write_clip(media / name)
    if len(list(media.iterdir())) < 2:
        pytest.skip("this file system ignores case")
    with study_of(tmp_path, TRACE) as running:
        judge(running, "Ann", answer=lambda task: [[0, 0], [2, 1 - 2 * task.item], [4, 0]])
    run("inspect study --out tidy.csv")
    for rankings in (read_judged("study"), read_judged("tidy.csv", media="media")):
        assert list(rankings.groups) == ["Clip.mp4"] * 4 + ["clip.mp4"] * 4
        assert rankings.scores.tolist() == [0, 0, 1, 1, 1, 1, 0, 0]
