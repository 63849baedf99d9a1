import pandas as pd
import pytest

from crowdfeel import read_rankings
from crowdfeel.errors import InputError
from tests.data.traces.samples import telemetry

ROWS = telemetry([0, 1, 2])


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "trace.csv").write_text(text)
        options |= {"traces": tmp_path / "trace.csv", "features": ["speed"], "normalise": "none"}
        return read_rankings(ROWS, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "time;FM1 ;FM2 \n0.00;0;2\n1.00;4;6\n2.00;3;3\n",
        "time;FM1;FM2\n0,0;0,5;1,5\n1,0;4;6\n2,0;3;3\n",
        "time_ms,ann,bob\n0,0,2\n1000,4,6\n2000,3,3\n",
        "t,ann,bob\n2000,3,3\n0,0,2\n1000,4,6\n",
        "Time,ann,bob\n00:00.0,0,2\n0:00:01,4,6\n0:02,3,3\n",
        ",frame,Seconds,ann,bob\n0,1,0,1,\n1,26,1,4,6\n2,51,2,,3\n",
        "Value,Frame,Seconds\n0,1,0\n2,2,0\n5,3,1\n3,4,2\n",
        "annotator,time,value\nann,0,0\nann,1,4\nann,2,3\nbob,0,2\nbob,1,6\nbob,2,3\n",
        "time,arousal,heart_rate,end\n0,1,60,1\n1,5,90,2\n2,3,70,3\n",
        "Multimedia File,a.mp4\nLower Label,low\nSecond,Rating\n%%%%%%,%%%%%%\n0,1\n1,5\n2,3\n",
        "time,ann,bob,total,sd\n0,0,2,2,1\n1,4,6,10,1\n2,3,3,6,0\n",
    ],
)
def test_every_layout_gives_the_same_scores(read, text):
    assert list(read(text).scores) == [1, 5, 3]


def test_two_qualities_are_never_averaged(read):
    text = "time,arousal_A,arousal_B,valence_A\n0,0,2,9\n1,4,6,8\n2,3,3,7\n"
    with pytest.raises(InputError, match=r"(?s)different things.*--score arousal.*--score valence"):
        read(text)
    arousal = read(text, score="arousal")
    assert (list(arousal.scores), arousal.quality) == ([1, 5, 3], "arousal")
    assert list(read(text, score="valence_*").scores) == [9, 8, 7]


def test_score_may_say_what_the_annotators_rated(read):
    read = read("time,FM1,FM2\n0,0,2\n1,4,6\n2,3,3\n", score="arousal")
    assert (list(read.scores), read.quality) == ([1, 5, 3], "arousal")


def test_a_blank_is_not_filled_in(read):
    assert list(read("time,ann\n0,1\n1,\n2,3\n").times) == [0, 2]


def test_time_and_rater_name_the_columns():
    trace = pd.DataFrame({"clock": [0, 1, 0, 1], "who": list("aabb"), "v": [0, 1, 0, 3]})
    options = {"features": ["speed"], "time": "clock", "rater": "who", "normalise": "none"}
    read = read_rankings(ROWS, traces=trace, **options)
    assert (list(read.scores), list(read.raters.raters)) == ([0, 2], list("abab"))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("step,ann\n0,1\n1,2\n", {}, "Name it with --time"),
        ("time,ann\n0,1\n1,2\n", {"time": "clock"}, "no column 'clock'"),
        ("time,ann\n0,1\n1,2\n0,3\n1,4\n", {}, "row 4.*comes back to an earlier time"),
        ("time,ann\n0,1\n1,high\n2,3\n", {}, "row 3.*a number is needed"),
        ("time,ann\nstart,1\nend,2\n", {}, "row 2.*seconds, h:mm:ss"),
        ("time,ann\n0,1\n1,2\n", {"score": "bob"}, "no column 'bob'"),
        ("time,rater,x,y\n0,a,1,2\n1,a,2,1\n", {}, "--score x"),
        ("time,note\n0,dull\n1,loud\n", {}, "no column of ratings"),
    ],
)
def test_a_bad_trace_names_the_cause(read, text, options, cause):
    with pytest.raises(InputError, match=cause):
        read(text, **options)


def test_the_two_axes_of_darma_are_not_averaged(read):
    text = (
        "Magnitude,1000,,\nSecond,X,Y,B\n%%%%%%,%%%%%%,%%%%%%,%%%%%%\n0,1,9,0\n1,5,8,0\n2,3,7,1\n"
    )
    with pytest.raises(InputError, match="different things: 'X', 'Y'"):
        read(text)
    assert list(read(text, score="Y").scores) == [9, 8, 7]
    assert read(text, score="X,Y").scores.tolist() == [[1, 9], [5, 8], [3, 7]]


def test_a_file_for_each_player_is_on_that_players_own_scale(tmp_path):
    for player, scale in (("ann", 1), ("bob", 100)):
        trace = pd.DataFrame({"time": [0, 1, 2], "arousal": [scale, 3 * scale, 2 * scale]})
        trace.to_csv(tmp_path / f"{player}_arousal.csv", index=False)
    rows = telemetry([0, 1, 2] * 2, player=["ann"] * 3 + ["bob"] * 3)
    rankings = read_rankings(rows, traces=tmp_path, features=["speed"])
    assert rankings.within_groups
    assert list(rankings.scores[:3]) == pytest.approx(rankings.scores[3:])
