import numpy as np
import pandas as pd
import pytest

from crowdfeel import read_rankings
from crowdfeel.errors import InputError
from tests.data.traces.samples import session, telemetry

ONE = telemetry([0, 1, 2, 3])
TWO = telemetry([0, 1, 0, 1], clip=list("aabb"))


def read(rows, traces, **options):
    return read_rankings(rows, traces=traces, features=["speed"], **options)


def on_two_clips(**annotators):
    return pd.DataFrame({"clip": list("aabb"), "time": [0, 1, 0, 1], **annotators})


def test_a_sweeping_annotator_does_not_drown_a_careful_one():
    ann, bob = session([(1000, 300), (3000, 150)]), session([(2000, -2)], who="bob")
    assert list(read(ONE, [ann, bob]).scores) == [0.5, 1, 0.5, 0.25]


def test_annotators_get_one_mean_and_spread_and_recordings_keep_their_levels():
    ann, bob = np.array([0, 1, 2, 5]), np.array([30, 10, 50, 90])
    rankings = read(TWO, on_two_clips(ann=ann, bob=bob))
    standard = sum((x - x.mean()) / x.std() for x in (ann, bob)) / 2
    expected = standard * (ann.std() + bob.std()) / 2 + (ann.mean() + bob.mean()) / 2
    np.testing.assert_allclose(rankings.scores, expected)
    assert not rankings.within_groups


def test_one_annotators_scale_is_kept_and_so_is_a_level_recording():
    assert list(read(TWO, on_two_clips(ann=[1, 2, 7, 7])).scores) == [1, 2, 7, 7]


def test_people_who_trace_only_their_own_recording_share_no_scale():
    traces = on_two_clips(rater=list("ppqq"), value=[1, 2, 70, 90])
    assert read(TWO, traces).within_groups
    assert not read(TWO, traces, normalise="none").within_groups


def test_flat_traces_are_counted_and_not_averaged_in(caplog):
    moving = session([(2000, 5)])
    idle, abandoned = session([], who="bob"), session([], visit="earlier", end=None)
    assert list(read(ONE, [moving, idle, abandoned]).scores) == [0, 0, 1, 1]
    assert "2 of 3 traces, which are flat" in caplog.text
    plain = pd.DataFrame({"time": range(4), "ann": [2, 4, 6, 8], "bob": 0})
    assert list(read(ONE, plain, normalise="none").scores) == [2, 4, 6, 8]


def test_only_flat_traces_are_refused():
    with pytest.raises(InputError, match="is flat"):
        read(ONE, session([]))


def test_someone_who_traced_twice_counts_once():
    up, down = [(2000, 5)], [(2000, -5)]
    sessions = [session(up), session(up, visit="again"), session(down, who="bob")]
    assert set(read(ONE, sessions).scores) == {0.5}
