from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from crowdfeel.analysis.explain import Appraisal, Explanation
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Status
from crowdfeel.report.memory_maps import (
    distributions_figure,
    memory_maps_figure,
    overlay,
    votes_table,
    write_explanations,
)

HEAT = np.array([[0, 1.0], [0, 0]])
LABELS = ("awe", r"$\cheap$", "vote")
CROWD = Explanation(
    name="holiday/a cat.jpg",
    status=Status.OK,
    outputs=LABELS,
    image=Image.new("RGB", (60, 40), "grey"),
    overall=Appraisal(np.array([0.5, 0.4, 0.1]), "awe", HEAT),
    branches=(
        Appraisal(np.array([0.8, 0.1, 0.1]), "awe", HEAT),
        Appraisal(np.array([0.2, 0.7, 0.1]), LABELS[1], HEAT * 0),
    ),
)
RANKED = replace(CROWD, outputs=("score",), overall=Appraisal(np.ones(1), None, HEAT), branches=())


def test_the_overlay_is_bright_where_the_map_is_hot():
    brightness = np.array(overlay(CROWD.image, HEAT).convert("L"))
    assert brightness[2, 57] > 180
    assert brightness[[2, 37, 37], [2, 2, 57]].max() < 70


def test_each_branch_is_titled_with_its_number_and_vote():
    titles = [axes.get_title() for axes in memory_maps_figure(CROWD).axes]
    assert titles[:2] == ["a cat.jpg", "All: awe 50%"]
    assert titles[3:] == ["1: awe 80%", "2: $\\cheap$ 70%\n(no place speaks for it)"]
    assert [axes.get_title() for axes in memory_maps_figure(RANKED).axes][1:] == ["score 1"]


def test_predicted_and_true_shares_stand_together():
    figure = distributions_figure([replace(CROWD, truth=np.array([0, 0.75, 0.25]))] * 3)
    heights = [[bar.get_height() for bar in bars] for bars in figure.axes[5].containers]
    assert heights == [[0.5, 0.4, 0.1], [0, 0.75, 0.25]]


def test_a_folder_gets_a_figure_for_each_picture_and_one_table(tmp_path):
    missing = Explanation("=gone.jpg", Status.UNREADABLE, LABELS)
    judged = replace(CROWD, name="other/a cat.jpg", truth=np.array([1.0, 0, 0]))
    counts = write_explanations([missing, CROWD, judged], tmp_path / "out")
    assert counts == {Status.OK: 2, Status.UNREADABLE: 1}

    table = pd.read_csv(tmp_path / "out" / "votes.csv")
    assert table["item"][0] == "'=gone.jpg"
    assert table.loc[0, ["figure", "vote_", *LABELS]].isna().all()
    assert table["branch"].tolist() == ["all", "all", "1", "2", "all", "1", "2"]
    assert table.loc[3, ["vote_", *LABELS]].tolist() == [LABELS[1], 0.2, 0.7, 0.1]
    figures = {path.name for path in (tmp_path / "out").glob("*.png")}
    assert figures == {*table["figure"].dropna(), "distributions.explained.png"}
    assert len(figures) == 3


def test_a_ranker_has_a_score_and_no_vote():
    assert votes_table(RANKED)[["vote", "score"]].to_numpy().tolist() == [[None, 1.0]]


def test_the_users_own_votes_are_never_overwritten(tmp_path):
    missing = [Explanation("gone.jpg", Status.UNREADABLE, LABELS)]
    write_explanations(missing, tmp_path)
    write_explanations(missing, tmp_path)
    (tmp_path / "votes.csv").write_text("item,awe\na.jpg,3\n")
    with pytest.raises(InputError, match="would be lost"):
        write_explanations(missing, tmp_path)
    assert (tmp_path / "votes.csv").read_text() == "item,awe\na.jpg,3\n"


def test_a_figure_that_someone_drew_on_stops_the_run_before_its_work(tmp_path):
    write_explanations([RANKED], tmp_path)
    (figure,) = tmp_path.glob("*.png")
    Image.new("RGB", (4, 4)).save(figure)
    waiting = iter([RANKED])
    with pytest.raises(InputError, match="has changed"):
        write_explanations(waiting, tmp_path)
    assert Image.open(figure).size == (4, 4)
    assert write_explanations(waiting, tmp_path, overwrite=True) == {Status.OK: 1}
    assert Image.open(figure).size != (4, 4)


@pytest.mark.filterwarnings("error")
def test_a_figure_marks_an_unfamiliar_picture_whatever_its_script(tmp_path):
    odd = replace(CROWD, name="夕焼け.jpg", is_unfamiliar=True)
    assert "unfamiliar" in memory_maps_figure(odd).axes[0].get_title()
    assert write_explanations([odd], tmp_path) == {Status.OK: 1}
