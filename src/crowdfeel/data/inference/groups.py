"""Finding the column, such as a player or a clip, whose rows would give each other away."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints, Names
from crowdfeel.data.dataset import Dataset, Rankings, Votes
from crowdfeel.data.duplicates import given_groups
from crowdfeel.data.layout import Layout
from crowdfeel.data.splits import group_codes
from crowdfeel.data.tables.table import Table
from crowdfeel.names import folded
from crowdfeel.progress import note

D = TypeVar("D", bound=Dataset)

LEAST_GROUPS = 5
"""One for each fold."""

ODDS = 2
"""Rows of a group are each other's nearest neighbours at this many times the odds of chance."""

_SIGNIFICANCE = 1e-4
_NEARLY_ALL = 0.9
_SAMPLE = 1000
_DISTANCES_AT_ONCE = 20_000_000


def possible_groups(
    table: Table, layout: Layout, named: Sequence[str], of_row: Ints, firsts: Ints
) -> pd.DataFrame | None:
    """Return each item's value in the columns that no option has a use for, if items share it.

    Args:
        named: The names and patterns of the features. A pattern may have taken an id along.
    """
    found, head = {}, table.take(np.arange(min(len(table), _SAMPLE)))
    patterned = set(layout.features[:_SAMPLE]) - set(map(table.find, named))
    spare = (*layout.left_out, layout.item, layout.rater, *sorted(patterned))
    for column in filter(None, map(table.find, spare)):
        if table.holds(column) is not str:
            continue
        if (
            column in patterned
            and not (head.frame[column] == head.frame[column].shift()).mean() > 0.6
        ):
            continue
        if head.has_fractions(column) and len(head.distinct(column)) > len(head) / 2:
            continue
        names = table.names(column, blank_ok=True)
        # A merged cell has its value in its first row alone.
        filled = pd.Series(names).replace("", None).ffill().fillna("").to_numpy()
        if is_in_blocks := _is_in_blocks(filled):
            names = filled
        is_shared = len(set(own := names[firsts])) < len(own)
        is_own = (names == own[of_row]).mean() > _NEARLY_ALL
        if is_shared and is_own and (is_in_blocks or column not in patterned):
            found[column] = own
    return pd.DataFrame(found, dtype=object) if found else None


def with_found_groups(dataset: D, vectors: Floats) -> D:
    """Group the items by the coarsest possible group that their vectors bear out, if any does.

    A column is a group if an item's nearest neighbour shares its value far more often than chance
    has it. A coarser one must keep those groups whole, and show the same for the nearest
    neighbour from another of them.
    """
    from scipy.special import rel_entr

    if (columns := dataset.possible_groups) is None:
        return dataset
    codes = {name: group_codes(columns[name].to_numpy(), len(dataset)) for name in columns}
    codes = {name: own for name, own in codes.items() if _could_split(dataset, name, own)}
    groups, found = given_groups(dataset), None
    groups = groups if groups.any() else np.arange(len(dataset))
    if dataset.features is not None and (is_id := dataset.features.columns.isin(codes)).any():
        vectors = vectors[:, ~is_id]  # A feature would vouch for itself.
    space = _Space(vectors) if codes and vectors.size else None
    while space and (coarser := [name for name in codes if _is_coarser(codes[name], groups)]):
        nearest = space.nearest_outside(groups)
        shares = {name: _shared(codes[name], groups, space.sample, nearest) for name in coarser}
        surprises = {
            name: rel_entr(*own) + rel_entr(1 - own[0], 1 - own[1])
            for name, own in shares.items()
            if _is_beyond_chance(*own, len(np.unique(groups[space.sample])))
            and (own[0] > _NEARLY_ALL or not _is_measure(columns[name], codes[name], space, own[0]))
        }
        if not surprises:
            break
        found = max(surprises, key=surprises.__getitem__)
        groups = codes[found]
    if found is None:
        return dataset
    note(
        f"Items of one {found!r} resemble each other, so they stay together in every split. "
        "--group names another column, or none."
    )
    return grouped_by(dataset, found)


def grouped_by(dataset: D, column: str) -> D:
    """Make one of the possible groups the group."""
    assert dataset.possible_groups is not None
    left_out = tuple(name for name in dataset.layout.left_out if name != column)
    layout = replace(dataset.layout, group=column, is_group_found=True, left_out=left_out)
    groups = dataset.possible_groups[column].to_numpy()
    return replace(dataset, groups=groups, layout=layout, possible_groups=None)


class _Space:
    """Rows on a scale that wild and missing values do not sway, and a sample of them."""

    def __init__(self, vectors: Floats) -> None:
        # In a shuffled order, a tie between neighbours does not go to the rows that come first.
        self.order = np.random.default_rng(0).permutation(len(vectors))
        self.sample = self.order[:_SAMPLE]
        usual = pd.DataFrame(vectors[self.order[: 10 * _SAMPLE]])
        low, high = usual.quantile([0.01, 0.99]).to_numpy()
        usual = usual.clip(low, high, axis=1)
        mean, spread = usual.mean().to_numpy(), usual.std().replace(0, 1).to_numpy()
        self.points = np.empty(vectors.shape, np.float32)
        for start in range(0, len(vectors), _SAMPLE):
            rows = vectors[self.order[start : start + _SAMPLE]].clip(low, high)
            self.points[start : start + _SAMPLE] = np.nan_to_num((rows - mean) / spread)

    def nearest_outside(self, groups: Ints) -> Ints:
        """Return, for each row of the sample, the nearest row of another group."""
        groups, halves = groups[self.order], np.einsum("ij,ij->i", self.points, self.points) / 2
        blocks = 1 + len(self.sample) * len(groups) // _DISTANCES_AT_ONCE
        nearest = []
        for rows in np.array_split(np.arange(len(self.sample)), blocks):
            distances = halves - self.points[rows] @ self.points.T
            distances[groups[rows, np.newaxis] == groups] = np.inf
            nearest.append(distances.argmin(axis=1))
        return self.order[np.concatenate(nearest)]


def _could_split(dataset: Dataset, column: str, codes: Ints) -> bool:
    """Rule out too few groups, and a column that only restates features or the answers."""
    assert dataset.possible_groups is not None
    if codes.max() + 1 < LEAST_GROUPS or np.bincount(codes).max() > _NEARLY_ALL * len(codes):
        return False
    if dataset.features is not None and _is_category(dataset.features, codes):
        return False
    if isinstance(dataset, Votes):
        values = dataset.possible_groups[column].map(folded)
        is_top = pd.crosstab(codes, dataset.counts.argmax(axis=1)).max(axis=1).sum() / len(codes)
        restates = is_top > 0.9 and codes.max() < len(dataset.labels)
        return not restates and values.isin(list(map(folded, dataset.labels))).mean() < 0.5
    if isinstance(dataset, Rankings) and dataset.scores is not None:
        return not any(_are_bands(own, codes) for own in dataset.scores.reshape(len(codes), -1).T)
    return True


def _are_bands(scores: Floats, codes: Ints) -> bool:
    """Tell whether a column only cuts the scale into stretches."""
    spans = pd.Series(scores).groupby(codes).agg(["min", "max"]).dropna().sort_values("min")
    lows, highs = spans.to_numpy().T
    are_apart = len(spans) > 1 and (lows[1:] >= highs[:-1]).all()
    return bool(are_apart and (highs - lows).sum() > (highs[-1] - lows[0]) / 2)


def _is_category(features: pd.DataFrame, codes: Ints) -> bool:
    """Tell whether the features hold a column of 0s and 1s for each value, or all but one."""
    flags = features.loc[:, features.iloc[:_SAMPLE].isin([0, 1]).all()].groupby(codes).mean()
    return bool(((flags.sum() == 1) & (flags.max() == 1)).sum() >= codes.max())


def _is_in_blocks(values: Names) -> bool:
    """Tell whether the rows of each value follow one another."""
    return bool((values[1:] != values[:-1]).sum() < len(set(values)))


def _is_coarser(codes: Ints, groups: Ints) -> bool:
    """Tell whether a column keeps the groups whole, but for a stray cell, and joins some."""
    commonest = pd.Series(codes).groupby([groups, codes]).size().groupby(level=0).max()
    return bool(codes.max() < groups.max() and commonest.sum() > _NEARLY_ALL * len(codes))


def _shared(codes: Ints, groups: Ints, rows: Ints, nearest: Ints) -> tuple[float, float]:
    """Return how often neighbours from another group share a value, and how often any rows do."""
    own = np.bincount(groups)[groups[rows]]
    chance = (np.bincount(codes)[codes[rows]] - own).clip(0) / (len(codes) - own)
    return float((codes[rows] == codes[nearest]).mean()), float(chance.mean())


def _is_beyond_chance(shared: float, chance: float, trials: int) -> bool:
    """The rows of a finer group all have much the same neighbours, and so are one trial."""
    from scipy.special import betainc

    is_far = shared * (1 - chance) > ODDS * chance * (1 - shared)
    return is_far and betainc(shared * trials, (1 - shared) * trials + 1, chance) < _SIGNIFICANCE


def _is_measure(values: pd.Series, codes: Ints, space: _Space, shared: float) -> bool:
    """Tell a rating or a time from an id: the next value up or down draws neighbours as well."""
    levels = pd.to_numeric(values, errors="coerce").rank(method="dense").to_numpy()
    if np.isnan(levels).mean() > 0.5 or _is_in_blocks(codes):
        return False
    levels = np.nan_to_num(levels, nan=-1).astype(int) + 2
    sizes, own = np.bincount(levels, minlength=levels.max() + 2), levels[space.sample]
    drawn = (np.abs(levels[space.nearest_outside(codes)] - own) == 1).mean()
    by_chance = ((sizes[own - 1] + sizes[own + 1]) / (len(levels) - sizes[own])).mean()
    expected = drawn / by_chance * (sizes[own] - 1).mean() / (len(levels) - 1)
    return drawn > _NEARLY_ALL or not _is_beyond_chance(shared, expected, len(own))
