import pytest

from crowdfeel import InputError, inspect

START = "Time of Rating,31-May-2024 16:02:26{0}\nMultimedia File,a.mp4{0}\n"
CARMA = START.format("") + (
    "Lower Label,very negative\nUpper Label,very positive\nMinimum Value,-100\nMaximum Value,100\n"
    "Number of Steps,9\nSecond,Rating\n%%%%%%,%%%%%%\n0.5,-20\n1,NaN\n1.5,35.5\n"
)
DARMA = START.format(",,") + (
    "Magnitude,1000,,\nSecond,Communion,Agency,Button\n%%%%%%,%%%%%%,%%%%%%,%%%%%%\n"
    "2,1,90,0\n4,5,80,1\n"
)
EARLY = (
    "Filename,Lower Label,Upper Label,Minimum Value,Midpoint Value,Maximum Value,Number of Steps,"
    "Second,Rating\nb.avi,low,high,-100,0,100,9,1,7.5\nb.avi,low,high,-100,0,100,9,2,0.5\n"
)


def trace(tmp_path, text, **options):
    (tmp_path / "a.csv").write_text(text)
    rows = inspect(tmp_path / "a.csv", **options).judgements.dropna(subset="answer")
    return rows[["item", "time", "answer"]].to_numpy().tolist()


def test_a_rating_holds_for_the_stretch_that_ends_at_its_time(tmp_path):
    assert trace(tmp_path, CARMA) == [["a", 0, -20], ["a", 1, 35.5]]


def test_early_versions_name_the_video_in_every_row(tmp_path):
    assert trace(tmp_path, EARLY) == [["b.avi", 0, 7.5], ["b.avi", 1, 0.5]]


def test_one_of_darmas_axes_is_chosen(tmp_path):
    with pytest.raises(InputError, match="--score Agency"):
        trace(tmp_path, DARMA)
    assert trace(tmp_path, DARMA, score="Agency") == [["a", 0, 90], ["a", 2, 80]]
