import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdfeel import read_rankings
from crowdfeel.errors import InputError
from crowdfeel.media.reading import read_picture
from tests.data.traces.samples import session, telemetry, video
from tests.media.fakes import number_on

# Its value is the tenth of a second at which it was given.
CLOCK = pd.DataFrame({"time": np.arange(40) / 10, "ann": np.arange(40)})
UP, DOWN = [(2000, 5)], [(2000, -5)]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    video(folder / "doom.mp4"), video(folder / "old" / "Quake.mkv")
    return folder


def read(rows, traces=CLOCK, **options):
    return read_rankings(rows, traces=traces, features=["speed"], **options)


def test_each_window_of_a_video_is_its_middle_frame_and_its_mean_rating(videos):
    rankings = read_rankings(videos / "doom.mp4", traces=CLOCK, window=2)
    assert [number_on(read_picture(picture, faces=False)) for picture in rankings.pictures] == [
        10,
        30,
    ]
    assert list(rankings.scores) == pytest.approx([9.5, 29.5])


@given(st.lists(st.integers(0, 39), min_size=8, unique=True), st.integers(0, 5))
def test_rows_are_joined_by_time_whatever_was_dropped_or_shuffled(tenths, lag):
    rankings = read(telemetry(np.array(tenths) / 10), lag=lag / 10)
    assert list(rankings.scores) == [tenth + lag for tenth in sorted(tenths) if tenth + lag < 40]
    np.testing.assert_allclose(rankings.features["speed"], rankings.times)


def test_windows_average_the_rows_of_a_table():
    rows = telemetry([0, 0.5, 1, 3, 3.5], pulse=[60, np.nan, 70, 80, 90])
    rankings = read(rows, window=1, privileged=["pulse"])
    assert list(rankings.times) == [0.5, 1.5, 3.5]
    assert list(rankings.features["speed"]) == [0.25, 1, 3.25]
    assert list(rankings.privileged["pulse"]) == [60, 70, 85]
    assert list(rankings.scores) == pytest.approx([4.5, 14.5, 34.5])


def test_a_table_in_milliseconds_is_noticed_and_one_in_frames_is_refused(caplog):
    assert list(read(telemetry([0, 1500, 3900])).scores) == [0, 15, 39]
    assert "milliseconds" in caplog.text
    with pytest.raises(InputError, match="do not seem to count the same thing"):
        read(telemetry(np.arange(100)))


def test_traces_find_their_videos_by_name(videos):
    export = pd.concat([session(DOWN, "quake.webm", entry="P_2"), session(UP)])
    for rankings in (read_rankings(videos, traces=export), read_rankings(export, media=videos)):
        assert list(rankings.scores) == [0, 0, 1, 1, 1, 1, 0, 0]
        assert list(rankings.groups) == ["doom.mp4"] * 4 + ["old/Quake.mkv"] * 4


def test_a_name_that_is_no_file_can_be_mapped(videos):
    export = pd.concat([session(UP, "Level one"), session(DOWN, "Level two", entry="P_2")])
    with pytest.raises(InputError, match=r"'Level one', 'Level two' match no.*--recording"):
        read_rankings(videos, traces=export)
    mapping = {"level one": "quake", "P_2": videos / "doom.mp4"}
    scores = read_rankings(videos, traces=export, recordings=mapping).scores
    assert list(scores) == [1, 1, 0, 0, 0, 0, 1, 1]


def test_the_videos_given_as_labels_choose_among_the_traces(videos, caplog):
    export = pd.concat([session(UP), session(DOWN, "heretic.mp4", entry="P_2")])
    assert list(read_rankings(videos, traces=export).scores) == [0, 0, 1, 1]
    assert "'heretic.mp4'" in caplog.text and "'old/Quake.mkv'" in caplog.text
    with pytest.raises(InputError, match=r"'heretic.mp4' match no recording"):
        read_rankings(export, media=videos)


def test_videos_are_grouped_by_recording_or_not_at_all(videos):
    assert len(read_rankings(session(UP), media=videos, group="originalname")) == 4
    with pytest.raises(InputError, match="which videos do not have"):
        read_rankings(session(UP), media=videos, group="Participant")


def test_a_list_of_videos_gives_them_groups(videos):
    listed = pd.DataFrame({"video": ["doom", "quake"], "player": ["p", "q"]})
    traces = pd.concat([CLOCK.assign(video="doom.mp4"), CLOCK.assign(video="quake.mp4")])
    rankings = read_rankings(listed, traces=traces, media=videos, group="player")
    assert "".join(rankings.groups) == "ppppqqqq"


def test_a_table_may_choose_the_frames(videos):
    frames = pd.DataFrame({"video": "doom.mp4", "time_ms": [2200, 700]})
    rankings = read_rankings(frames, traces=CLOCK, media=videos)
    assert [picture.time for picture in rankings.pictures] == [0.7, 2.2]
    assert list(rankings.scores) == [7, 22]


def test_a_trace_may_be_the_labels_of_one_video(videos):
    rankings = read_rankings(CLOCK, media=videos / "doom.mp4", score="ann", time="time")
    assert list(rankings.scores) == pytest.approx([4.5, 14.5, 24.5, 34.5])


def test_files_of_one_annotator_each_go_with_the_only_video(videos, tmp_path):
    for name, values in (("ann", [0, 0, 2, 2]), ("bob", [0, 2, 0, 2])):
        pd.DataFrame({"time": range(4), "value": values}).to_csv(tmp_path / f"{name}.csv")
    rankings = read_rankings(videos / "doom.mp4", traces=tmp_path)
    assert (list(rankings.scores), len(set(rankings.raters.raters))) == ([0, 1, 1, 2], 2)


def test_folders_of_feature_tables_and_traces_are_matched_by_file_name(tmp_path):
    (logs := tmp_path / "logs").mkdir(), (traces := tmp_path / "arousal").mkdir()
    for name, level in (("P16", 0), ("P17", 100)):
        telemetry([1, 3]).to_csv(logs / f"{name}.csv.gz", index=False)
        (CLOCK + np.array([0, level])).to_csv(traces / f"{name}.csv", sep=";", index=False)
    rankings = read(logs, traces)
    assert list(rankings.scores) == [10, 30, 110, 130]
    assert list(rankings.groups) == ["P16", "P16", "P17", "P17"]


def test_the_column_of_recordings_is_found_by_the_traces_names():
    rows = telemetry([1, 3, 1, 3], game=["quake", "quake", "doom", "doom"], player="p")
    export = pd.concat([session(UP), session(DOWN, "quake.mp4", entry="P_2")])
    rankings = read(rows, export)
    assert (list(rankings.scores), list(rankings.groups)) == ([1, 0, 0, 1], list(rows["game"]))
    assert set(read(rows, export, group="player").groups) == {"p"}


def test_groups_may_be_stretches_of_one_recording():
    rankings = read(telemetry([0, 1, 2, 3], scene=list("aabb")), group="scene")
    assert (list(rankings.scores), "".join(rankings.groups)) == ([0, 10, 20, 30], "aabb")


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (telemetry([0, 1, 0, 1]), {}, "row 3.*comes back to an earlier time"),
        (telemetry([0, 1, 0.1, 1.1], clip=list("aabb")), {}, "match no recording among 'a', 'b'"),
        (telemetry([10, 11]), {}, "run from 0 to 3.9 s, and cover no moment.*from 10 to 11 s"),
        (telemetry([1.7e9, 1.7e9 + 3]), {}, "count.* from the start of the recording"),
        (telemetry([0, 3]), {"lag": 500}, "Check --lag"),
        (telemetry([0, 3]), {"window": 0}, "--window must be"),
        (telemetry([0, 3]), {"normalise": "z"}, "--normalise must be"),
        (telemetry([0, 3]), {"recordings": {"x": "y"}}, "--recording names 'x'"),
        (telemetry([0, 3]), {"recordings": {"the DataFrame": "y"}}, "--recording names 'y'"),
    ],
)
def test_a_table_that_does_not_fit_names_the_cause(rows, options, cause):
    with pytest.raises(InputError, match=cause):
        read(rows, **options)


def test_a_video_that_does_not_fit_names_the_cause(videos, tmp_path):
    with pytest.raises(InputError, match=r"runs to 60 s, outside the video doom.mp4.*ends at 4 s"):
        read_rankings(videos / "doom.mp4", traces=session(UP, end=60_000))
    with pytest.raises(InputError, match="more than 2,000,000 windows"):
        read_rankings(videos / "doom.mp4", traces=CLOCK, window=1e-9)
    with pytest.raises(InputError, match="no videos in"):
        read_rankings(session(UP), media=tmp_path)
    (broken := tmp_path / "doom.mp4").write_text("not a video")
    with pytest.raises(InputError, match=r"Cannot read the video.*doom.mp4"):
        read_rankings(broken, traces=CLOCK)
