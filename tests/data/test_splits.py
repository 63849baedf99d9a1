import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdfeel import InputError
from crowdfeel.data import duplicates
from crowdfeel.data.dataset import Dataset
from crowdfeel.data.splits import assign_folds, group_codes, hold_out, inner_splits
from crowdfeel.media.picture import Picture

GROUPS = st.lists(st.integers(0, 12), min_size=2).filter(lambda groups: len(set(groups)) > 1)


@given(GROUPS, st.floats(0.01, 0.99), st.integers(0, 99))
def test_no_split_parts_a_group_or_loses_a_row(names, share, seed):
    groups, rng = group_codes(np.array(names), len(names)), np.random.default_rng(seed)
    folds = inner_splits(groups, rng)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    for training, test in [*folds, hold_out(groups, share, rng)]:
        assert min(len(training), len(test)) > 0
        assert len(training) + len(test) == len(groups)
        assert not set(groups[training]) & set(groups[test])


def test_one_recording_is_cut_into_stretches():
    groups, rng = np.zeros(10, dtype=int), np.random.default_rng(0)
    assert hold_out(groups, 0.2, rng)[1].tolist() == [8, 9]
    assert inner_splits(groups, rng)[1][1].tolist() == [2, 3]


def test_more_folds_than_groups_are_refused():
    with pytest.raises(InputError, match="5 folds of 2 independent groups"):
        assign_folds(np.array([0, 0, 1]), 5, np.random.default_rng(0))


def pictures(size, **fields):
    return Dataset(items=np.arange(size), pictures=[Picture("", b"")] * size, **fields)


def test_a_duplicate_joins_the_users_groups():
    vectors = np.random.default_rng(0).normal(size=(10, 64))
    vectors[2] = vectors[1]
    groups = duplicates.independent_groups(pictures(10, groups=np.arange(10) // 2), vectors)
    assert groups.tolist() == [0, 0, 0, 0, 1, 1, 2, 2, 3, 3]


def test_a_title_card_in_every_clip_does_not_dissolve_the_clips():
    vectors, clips = np.random.default_rng(0).normal(size=(30, 64)), np.arange(30) // 5
    vectors[::5] = vectors[0]
    groups = duplicates.independent_groups(pictures(30, groups=clips), vectors)
    assert groups.tolist() == clips.tolist()


def timed(files):
    return Dataset(
        items=files, pictures=[Picture("", bytes([k])) for k in files], times=np.arange(len(files))
    )


def test_images_that_come_back_stay_together_while_frames_are_one_recording():
    vectors, files = np.random.default_rng(0).normal(size=(30, 64)), np.arange(30) % 10
    assert duplicates.independent_groups(timed(files), vectors[files]).tolist() == files.tolist()
    assert not duplicates.independent_groups(timed(np.arange(30)), vectors).any()
