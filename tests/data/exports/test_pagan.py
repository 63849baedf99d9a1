import numpy as np
import pandas as pd
import pytest

from crowdfeel import inspect, read_rankings
from crowdfeel.errors import InputError
from tests.data.traces.samples import session, video

RISING = [(1000, 1), (2000, 2), (2500, 4)]


def traces_of(*sessions):
    return inspect(pd.concat(sessions)).judgements


def steps(*sessions):
    """Return the times, and the values that start at them. `inspect` stretches those to 0 to 1."""
    trace = traces_of(*sessions)
    assert np.isnan(trace["answer"].iloc[-1])
    return list(trace["time"]), list(trace["answer"][:-1])


def test_times_are_milliseconds_and_the_closing_zero_is_no_rating():
    assert steps(session(RISING)) == ([0, 1, 2, 2.5, 4.02], [0, 0.25, 0.5, 1])


def test_times_that_were_turned_into_seconds_are_refused():
    with pytest.raises(InputError, match="whole milliseconds"):
        traces_of(session([(1.25, 1), (2.5, 2)], end=4.02))


def test_rows_that_arrived_out_of_order_are_put_back():
    assert steps(session(RISING).iloc[[0, 3, 1, 4, 2]]) == steps(session(RISING))
    assert steps(session([RISING[0], RISING[2], RISING[1]])) == steps(session(RISING))


def test_a_second_pass_replaces_the_stretch_that_it_covers():
    rewound = session([(500, 3), (2000, 9), (3000, 8), (1000, 2), (3500, 5)])
    assert steps(rewound) == ([0, 0.5, 1, 3.5, 4.02], [0, 0.6, 0.4, 1])


def test_the_steps_of_btrace_are_added_up():
    assert steps(session([(1000, 1), (2000, 1), (3000, -1)]))[1] == [0, 0.5, 1, 0.5]


def test_a_name_loses_its_suffix_and_its_html():
    assert set(traces_of(session(RISING, name="Tom &amp; Jerry - 2"))["item"]) == {
        "Tom & Jerry - 2"
    }


def test_entries_tell_videos_apart_within_a_project_only():
    first, second = session(RISING), session(RISING, entry="P_2")
    assert set(traces_of(first, second)["item"]) == {"doom.mp4 (P_1)", "doom.mp4 (P_2)"}
    assert set(traces_of(first, session(RISING, entry="Q_2"))["item"]) == {"doom.mp4"}


def test_a_users_own_table_of_video_times_is_not_taken_for_an_export():
    table = pd.DataFrame({"image": "a.mp4", "video_time": [0, 1.5], "value": [1, 2]})
    assert inspect(table, score="value", time="video_time").layout.tool is None
    respelled = session(RISING).rename(columns={"VideoTime": "video_time", "Value": "value"})
    assert steps(respelled) == steps(session(RISING))


@pytest.mark.parametrize("columns", [slice(None), slice(4, None)], ids=["export", "test mode"])
def test_the_export_alone_finds_the_video_beside_it(tmp_path, columns):
    video(tmp_path / "doom.mp4")
    session(RISING).iloc[:, columns].to_csv(export := tmp_path / "log.csv", index=False)
    read = read_rankings(export)
    assert inspect(export).layout.tool == "PAGAN"
    assert list(read.scores) == [0, 0.25, 0.75, 1]
    assert [picture.time for picture in read.pictures] == list(read.times) == [0.5, 1.5, 2.5, 3.5]
    assert (set(read.groups), read.within_groups) == ({"doom.mp4"}, True)


def test_real_annotators_follow_the_true_brightness(real_data):
    folder = real_data / "pagan"
    logs = sorted(folder.glob("brightness_ranktrace_*.csv"))
    traced = read_rankings(folder / "QA_Visual.mp4", traces=logs)
    true = read_rankings(folder / "QA_Visual.mp4", traces=folder / "Brightness_values.csv")
    assert (len(traced), len(set(traced.raters.raters))) == (60, 4)
    assert np.corrcoef(traced.scores, true.scores)[0, 1] > 0.6


def test_a_real_export_of_thirty_videos(real_data):
    rows = inspect(real_data / "pagan" / "engagement_ranktrace.csv").judgements
    assert rows["item"].nunique() == 30
    traces = rows["answer"].groupby(rows["answer"].isna().shift(fill_value=False).cumsum())
    assert (traces.nunique() > 1).sum() == 60
