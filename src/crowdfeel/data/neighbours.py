"""Pairs made from the ratings of neighbouring items, by PyPLT's memory and margin rules."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Rankings
from crowdfeel.data.splits import group_codes
from crowdfeel.data.tables.table import LIMITS
from crowdfeel.errors import InputError


def with_neighbour_pairs(rankings: Rankings, neighbours: int, margin: float) -> Rankings:
    """Pair the items that are at most ``neighbours`` apart and differ by more than ``margin``.

    A rater who works through a sequence remembers the last few items only, so their ratings of
    distant items are not comparable. No pair joins two groups.
    """
    assert rankings.scores is not None
    if rankings.qualities:
        qualities = {}
        for name, quality in rankings.qualities.items():
            own = with_neighbour_pairs(rankings.only(name), neighbours, margin)
            qualities[name] = replace(quality, pairs=rankings.rows_of(name)[own.pairs])
        return rankings.with_qualities(qualities)
    size = len(rankings)
    groups = np.zeros(size, int) if rankings.groups is None else group_codes(rankings.groups, size)
    reach = min(neighbours, np.bincount(groups).max() - 1)
    if reach * size > LIMITS["pairs"]:
        raise InputError(
            f"--neighbours {neighbours} would list over {LIMITS['pairs']:,} pairs. Lower it, or "
            "leave it out to learn from all pairs, which are then never listed."
        )
    places = _places(rankings, groups)
    order = np.lexsort((places, groups))
    near = [np.empty((0, 2), dtype=int)]
    for step in range(1, reach + 1):
        earlier, later = order[:-step], order[step:]
        is_near = (groups[earlier] == groups[later]) & (
            places[later] - places[earlier] <= neighbours
        )
        near.append(np.column_stack([earlier[is_near], later[is_near]]))
    pairs = np.concatenate(near)

    # Rounded, since 0.4 - 0.3 does not exceed a margin of 0.1.
    gaps = (rankings.scores[pairs[:, 0]] - rankings.scores[pairs[:, 1]]).round(12)
    is_clear = np.abs(gaps) > margin
    if not is_clear.any():
        raise InputError(_why_none(gaps, neighbours, margin))
    ordered = np.where(gaps[:, np.newaxis] > 0, pairs, pairs[:, ::-1])
    return replace(rankings, pairs=ordered[is_clear])


def _places(rankings: Rankings, groups: Ints) -> Floats:
    """Place each item in its group's sequence: by time, else by whole-number id, else by row."""

    def is_sequence(values: Floats) -> bool:
        return not pd.DataFrame({"group": groups, "value": values}).duplicated().any()

    ids = pd.to_numeric(rankings.items, errors="coerce")
    if rankings.times is not None and is_sequence(rankings.times):
        return pd.Series(rankings.times).groupby(groups).rank().to_numpy()
    if ids.dtype.kind in "iu" and is_sequence(ids):
        return ids
    return pd.Series(groups).groupby(groups).cumcount().to_numpy()


def _why_none(gaps: Floats, neighbours: int, margin: float) -> str:
    if len(gaps) == 0:
        return (
            f"--neighbours {neighbours} leaves no pairs: no two items of a group are that close "
            "in time, id or row. Raise it, or check --group."
        )
    if (widest := np.abs(gaps).max()) == 0:
        return f"--neighbours {neighbours} leaves no pairs: neighbours all have the same score."
    return (
        f"--margin {margin:g} leaves no pairs: the scores of neighbours differ by {widest:g} at "
        "most. Lower it, or raise --neighbours."
    )
