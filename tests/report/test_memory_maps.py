from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from crowdfeel.analysis.explain import Appraisal, Explanation
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Status
from crowdfeel.model.grounds import Reason
from crowdfeel.report.explained import votes_table, write_explanations
from crowdfeel.report.memory_maps import (
    distributions_figure,
    map_reading,
    memory_maps_figure,
    overlay,
)

HEAT = np.kron([[0, 1.0], [-0.5, 0]], np.ones((4, 4)))
LABELS = ("awe", r"$\cheap$", "vote")


def appraisal(values, vote, effects=HEAT, **more):
    maps = np.stack([effects] * len(values))
    return Appraisal(np.array(values), vote, vote or "score", effects.clip(0), maps, **more)


CROWD = Explanation(
    name="holiday/a cat.jpg",
    status=Status.OK,
    outputs=LABELS,
    image=Image.new("RGB", (60, 40), "grey"),
    overall=appraisal([0.5, 0.4, 0.1], "awe", when_covered=0.12),
    branches=(appraisal([0.8, 0.1, 0.1], "awe"), appraisal([0.2, 0.7, 0.1], LABELS[1], HEAT * 0)),
    reasons=(Reason("awe", "fog", -0.1), Reason("awe", "a cat", 0.2), Reason("vote", "red", 0.3)),
)
RANKED = replace(CROWD, outputs=("score",), overall=appraisal([1.0], None), branches=(), reasons=())


def texts(figure):
    return {text.get_text() for text in figure.findobj(lambda each: hasattr(each, "get_text"))}


def test_the_overlay_tints_by_sign_and_leaves_the_picture_visible():
    stripes = Image.fromarray(np.tile(np.uint8([0, 255]), (40, 30))).convert("RGB")
    pixels = np.array(overlay(stripes, HEAT), int)
    warmth = pixels[..., 0] - pixels[..., 2]
    assert warmth[2, 57] > 150
    assert -100 < warmth[37, 2] < -40
    assert abs(warmth[2, 2]) < 5
    assert np.abs(np.diff(warmth[2])).max() < 25
    assert np.abs(np.diff(pixels.mean(axis=2), axis=1)).min() > 45


def test_the_large_map_has_a_key_and_its_reasons_and_the_voters_come_second():
    figure = memory_maps_figure(CROWD)
    figure.draw_without_rendering()
    found = texts(figure)
    assert {"awe 50%", "raises it", "lowers it", "a cat", "fog", "Voter 1: awe 80%"} <= found
    assert "red" not in found
    assert all(any(part in text for text in found) for part in ("to 12%", "simulated voters"))
    boxes = {axes.get_title(): axes.get_window_extent() for axes in figure.axes}
    assert boxes["awe 50%"].width > 3 * boxes["Voter 1: awe 80%"].width
    assert boxes["awe 50%"].y0 > boxes["Voter 1: awe 80%"].y1
    assert {"score 1", "No words."} <= texts(memory_maps_figure(RANKED, "No words."))


@pytest.mark.parametrize(
    ("is_raised", "after", "said"),
    [
        (True, 0.12, "orange places lowers it from 50% to 12%."),
        (False, 0.7, "blue places raises it from 50% to 70%."),
        (True, 0.61, "does not lower it (50% to 61%), so do not rely on this map."),
        (False, 0.502, "does not raise it (50% to 50%), so do not rely on this map."),
    ],
)
def test_a_map_says_how_its_test_went(is_raised, after, said):
    found = replace(CROWD, overall=replace(CROWD.overall, when_covered=after, is_raised=is_raised))
    assert map_reading(found, "awe", "awe").endswith(said)
    assert "Covering" not in map_reading(found, "vote", "vote")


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
    assert any("unfamiliar" in text for text in texts(memory_maps_figure(odd)))
    assert write_explanations([odd], tmp_path) == {Status.OK: 1}
