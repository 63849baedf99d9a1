"""Everything that sums over pairs without listing them, against the listed pairs."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdfeel.ranking import pairs as pairs_module
from crowdfeel.ranking.base import Order
from crowdfeel.ranking.batches import batches_with_pairs
from crowdfeel.ranking.hinge import squared_hinge
from crowdfeel.ranking.pairs import Pairs, win_counts
from crowdfeel.ranking.rankboost import CHOICES, MISSING, boost
from crowdfeel.ranking.selection import linked_groups


@st.composite
def cases(draw):
    """Pairs from scores with ties and pools, or given with repeats, and the list of them."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    size = draw(st.integers(1, 33))
    if draw(st.booleans()):
        listed = rng.integers(size, size=(draw(st.integers(1, 80)), 2))
        return Pairs(np.zeros(size, int), given=win_counts(listed, size)), listed, rng
    scores, margin = rng.integers(-4, 5, size).astype(float), draw(st.sampled_from([0, 1, 2.5]))
    pools = rng.integers(draw(st.integers(1, 4)), size=size)
    beats = (scores[:, None] - scores > margin) & (pools[:, None] == pools)
    return Pairs(pools, scores, margin), np.argwhere(beats), rng


def counted(runs, most=None):
    return Counter(pair for block in runs.blocks(most) for pair in zip(*block, strict=True))


@given(cases())
def test_runs_hold_exactly_the_pairs(case):
    pairs, listed, _ = case
    assert pairs.count == len(listed)
    assert counted(pairs.wins) == Counter(map(tuple, listed))
    assert counted(pairs.defeats) == Counter(map(tuple, listed[:, ::-1]))


@given(cases())
def test_a_subset_keeps_the_pairs_among_its_rows(case):
    pairs, listed, rng = case
    rows = rng.permutation(len(pairs))[: len(pairs) // 2 + 1]
    found = Counter({(rows[a], rows[b]): n for (a, b), n in counted(pairs[rows].wins).items()})
    assert found == Counter((a, b) for a, b in listed if a in rows and b in rows)


def test_small_blocks_lose_no_pair_and_a_sample_is_spread_evenly(monkeypatch):
    pairs = Pairs(np.zeros(60, int), np.arange(60.0))
    whole = counted(pairs.wins)
    monkeypatch.setattr(pairs_module, "PAIRS_AT_ONCE", 7)
    assert counted(pairs.wins) == whole
    sample = counted(pairs.wins, 200)
    assert sample <= whole and 200 <= sample.total() < 400
    np.testing.assert_allclose(np.mean([*sample], axis=0), np.mean([*whole], axis=0), atol=1)


def test_a_gap_equal_to_the_margin_makes_no_pair_whatever_the_rounding():
    assert Pairs(np.zeros(11, int), np.arange(11) / 10, margin=0.1).count == 55 - 10


@given(cases(), st.booleans())
def test_the_squared_hinge_and_its_gradient(case, on_the_hinge):
    pairs, listed, rng = case
    outputs = rng.normal(size=len(pairs)).round(0 if on_the_hinge else 9)
    high, low = listed.T
    short = np.maximum(1 - outputs[high] + outputs[low], 0)
    expected = 2 * (np.bincount(low, short, len(pairs)) - np.bincount(high, short, len(pairs)))
    loss, gradient = squared_hinge(pairs, outputs)
    assert loss == pytest.approx((short**2).sum(), abs=1e-9)
    np.testing.assert_allclose(gradient, expected, atol=1e-9)


@given(cases())
def test_each_round_of_boosting_is_the_one_that_a_weight_per_pair_gives(case):
    pairs, listed, rng = case
    bins = rng.integers(MISSING + 1, size=(3, len(pairs)), dtype=np.uint8)
    high, low = listed.T
    weights = np.ones(len(listed))
    stumps = list(zip(range(4), boost(bins, pairs), strict=False))
    assert bool(stumps) == bool(len(listed))
    for _, stump in stumps:
        weights /= weights.sum()
        every = CHOICES[:, bins].astype(float)
        best = np.abs((every[..., high] - every[..., low]) @ weights).max()
        h = stump.chosen[bins[stump.column]].astype(float)
        r = (h[high] - h[low]) @ weights
        assert abs(r) == pytest.approx(best, abs=1e-9)
        r = r.clip(-0.999, 0.999)
        assert stump.weight == pytest.approx(np.log((1 + r) / (1 - r)) / 2, abs=1e-9)
        weights *= np.exp(stump.weight * (h[low] - h[high]))


def test_batches_take_each_row_once_and_keep_pools_together():
    rng = np.random.default_rng(0)
    pairs = Pairs(rng.integers(200, size=4000), rng.normal(size=4000))
    batches = batches_with_pairs(pairs, 128, rng)
    assert sorted(np.concatenate(batches)) == list(range(4000))
    assert max(map(len, batches)) <= 128
    # Rows drawn at random would hold about 40 pairs.
    assert np.mean([pairs[batch].count for batch in batches]) > 400


def test_batches_hold_every_one_of_sparse_given_pairs():
    listed = np.random.default_rng(0).permutation(1000).reshape(-1, 2)
    pairs = Pairs(np.zeros(1000, int), given=win_counts(listed, 1000))
    batches = batches_with_pairs(pairs, 64, np.random.default_rng(0))
    assert max(map(len, batches)) <= 64
    assert sum(pairs[batch].count for batch in batches) == 500


def test_items_that_pairs_link_are_held_out_together_unless_that_is_all_of_them():
    apart = linked_groups(Order(np.arange(6), pairs=np.array([[0, 3], [4, 1], [2, 5]])))
    assert list(apart) == [0, 1, 2, 0, 1, 2]
    chain = Order(np.arange(6), pairs=np.column_stack([np.arange(5), np.arange(1, 6)]))
    assert list(linked_groups(chain)) == list(range(6))
