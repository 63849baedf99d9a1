import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from crowdfeel import read_rankings
from crowdfeel.errors import InputError


def read(columns, **options):
    table = pd.DataFrame(columns).assign(x=lambda frame: range(len(frame)))
    return read_rankings(table, score="rating", features=["x"], **options)


def pairs_of(columns, **options):
    return sorted(map(tuple, read(columns, **options).pairs.tolist()))


@given(
    st.lists(
        st.tuples(st.integers(0, 12), st.integers(1, 5), st.sampled_from("ab")),
        min_size=4,
        unique_by=lambda row: row[0],
    ),
    st.integers(1, 15),
    st.sampled_from([0, 1, 1.5]),
)
def test_the_pairs_are_those_that_the_two_rules_allow(rows, neighbours, margin):
    ids, ratings, groups = zip(*rows, strict=True)
    allowed = [
        (a, b)
        for a, b in itertools.permutations(range(len(rows)), 2)
        if ratings[a] - ratings[b] > margin
        and abs(ids[a] - ids[b]) <= neighbours
        and groups[a] == groups[b]
    ]
    assume(allowed)
    columns = {"id": ids, "rating": ratings, "player": groups}
    assert pairs_of(columns, group="player", neighbours=neighbours, margin=margin) == allowed


def test_neighbours_follow_the_time_or_else_the_rows():
    columns = {"t": [0, 60, 30], "rating": [1, 2, 3]}
    assert pairs_of(columns, neighbours=1, time="t") == [(2, 0), (2, 1)]
    assert pairs_of(columns, neighbours=1) == [(1, 0), (2, 1)]


def test_pyplts_files_need_no_header(tmp_path):
    (single := tmp_path / "single.csv").write_text("1,3,83,0.6\n2,10,88,0.5\n4,2,81,0.9\n")
    rated = read_rankings(single, score="F2", features=["F*"], neighbours=1)
    assert (rated.pairs.tolist(), list(rated.features)) == ([[0, 1]], ["F0", "F1"])
    (ranks := tmp_path / "ranks.csv").write_text("0,4,1\n1,1,2\n")
    assert read_rankings(single, pairs=ranks, features=["*"]).pairs.tolist() == [[2, 0], [0, 1]]


def test_a_gap_equal_to_the_margin_is_too_small():
    assert pairs_of({"rating": [0.3, 0.4, 0.6]}, neighbours=1, margin=0.1) == [(2, 1)]


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        (
            {"rating": [1, 2, 4]},
            {"neighbours": 1, "margin": 2},
            "--margin 2 leaves no.*by 2 at most",
        ),
        ({"id": [10, 20], "rating": [1, 2]}, {"neighbours": 3}, "no two items"),
        (
            {"g": list("aabb"), "rating": [1, 1, 2, 2]},
            {"neighbours": 1, "group": "g"},
            "same score",
        ),
        ({"rating": np.arange(5000)}, {"neighbours": 5000}, "leave it out"),
        ({"rating": [1, 2]}, {"margin": 0.5}, "--set margin=0.5"),
        ({"rating": [1, 2]}, {"neighbours": 0}, "1 or more"),
        ({"rating": [1, 2]}, {"neighbours": 1, "margin": -1}, "0 or more"),
    ],
)
def test_rules_that_give_no_pairs_name_the_cause(columns, options, cause):
    with pytest.raises(InputError, match=cause):
        read(columns, **options)
