import numpy as np
import pandas as pd
import pytest

from crowdfeel.data.folds import read_folds
from crowdfeel.errors import InputError


def folds_of(items, listed, folds):
    return list(read_folds(pd.DataFrame({"item": listed, "Fold": folds}), np.array(items, object)))


def test_folds_are_bound_by_name_and_numbered_in_order():
    listed = ["a.jpg", "b.jpg", "images\\c.jpg", "unused.jpg"]
    assert folds_of(["B", "c.jpg", "a.jpg"], listed, ["10", "2", "9", "1"]) == [0, 1, 2]
    assert folds_of(["x/a.jpg", "y/a.jpg"], ["y/a.jpg", "x/a.jpg"], ["a", "b"]) == [1, 0]


def test_frames_of_one_video_can_have_folds_of_their_own():
    assert folds_of(["a.mp4", "a.mp4"], ["a.mp4", "a.mp4"], [1, 0]) == [1, 0]


@pytest.mark.parametrize(
    ("listed", "folds", "cause"),
    [
        (["a", "c"], [0, 1], "no fold for 'b'"),
        (["a", "b", "a"], [0, 1, 1], "several folds for 'a'"),
        (["a", "b"], [3, 3], "one fold"),
    ],
)
def test_bad_folds_are_refused(listed, folds, cause):
    with pytest.raises(InputError, match=cause):
        folds_of(["a", "b"], listed, folds)


@pytest.mark.parametrize("folds", [["train", "val", "Test"], [-1, -1, 0]])
def test_a_published_split_tests_its_test_items_alone(folds):
    assert folds_of(["a", "b", "c"], ["a", "b", "c"], folds) == [-1, -1, 0]
