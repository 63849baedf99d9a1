"""Ways to hold rows out, none of which parts a group."""

from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints, Names, joined
from crowdfeel.errors import InputError

Split: TypeAlias = tuple[Ints, Ints]
"""The rows to train on and the rows to test."""

LARGEST_SHARE = 0.5
"""A group that holds more of the rows than this leaves too little to split."""


def group_codes(groups: Names | None, size: int) -> Ints:
    """Number the groups from zero. Without groups, each of ``size`` rows is its own."""
    if groups is None:
        return np.arange(size)
    if len(groups) != size:
        raise InputError(f"Expected a group for each of the {size} rows, but got {len(groups)}.")
    return pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]


def joined_if_splittable(groups: Ints, links: Ints) -> Ints | None:
    """Return `joined`, or None if the links would tie most of the rows together."""
    merged = joined(groups, links)
    limit = max(LARGEST_SHARE * len(groups), np.bincount(groups).max())
    return merged if np.bincount(merged).max() <= limit else None


def with_pairs_whole(groups: Ints, pairs: Ints | None) -> Ints:
    """Merge the groups that pairs link so that a split parts no pair, where that can be done."""
    merged = None if pairs is None else joined_if_splittable(groups, pairs)
    return groups if merged is None else merged


def assign_folds(groups: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Give each row one of ``count`` folds of about equal size.

    Args:
        groups: Each row's group, as from `group_codes`.
    """
    sizes = np.bincount(groups)
    if not 2 <= count <= len(sizes):
        raise InputError(
            f"Cannot make {count} folds of {len(sizes)} independent groups of items. "
            "Ask for at least 2 folds, and for no more folds than there are groups."
        )
    shuffled = rng.permutation(len(sizes))
    filled = np.zeros(count, dtype=int)
    fold_of_group = np.empty(len(sizes), dtype=int)
    # The large groups go first, so that the small ones can even the folds out.
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fold_of_group[group] = filled.argmin()
        filled[fold_of_group[group]] += sizes[group]
    return fold_of_group[groups]


def hold_out(groups: Ints, share: float, rng: np.random.Generator) -> Split:
    """Return the rows that are kept, and about ``share`` of the rows, held out.

    A single group cannot be held out whole. It is taken to be one recording, and its last
    rows are held out, since neighbouring rows of a recording give each other away.
    """
    sizes = np.bincount(groups)
    wanted = share * len(groups)
    if share == 0:
        held = np.zeros(len(groups), dtype=bool)
    elif len(sizes) == 1:
        held = np.arange(len(groups)) >= max(len(groups) - max(round(wanted), 1), 1)
    else:
        order = rng.permutation(len(sizes))
        taken = np.abs(np.cumsum(sizes[order])[:-1] - wanted).argmin() + 1
        held = np.isin(groups, order[:taken])
    return np.flatnonzero(~held), np.flatnonzero(held)


def inner_splits(groups: Ints, rng: np.random.Generator, count: int = 5) -> list[Split]:
    """Return up to ``count`` pairs of training and test rows, for choosing settings.

    Every row is tested once. A single group is cut into stretches of neighbouring rows.
    """
    if groups.max() == 0:
        return splits_of(stretches(len(groups), count))
    return splits_of(assign_folds(groups, min(count, groups.max() + 1), rng))


def validation_splits(groups: Ints, seed: int | None, enough: int = 1000) -> list[Split]:
    """Return the first of five inner folds: as many as it takes to hold ``enough`` rows out."""
    splits = inner_splits(groups, np.random.default_rng(seed))
    held = np.cumsum([len(rows) for _, rows in splits])
    return splits[: np.searchsorted(held, enough) + 1]


def stretches(size: int, count: int) -> Ints:
    """Cut ``size`` rows into up to ``count`` runs of neighbours, and give each row its run."""
    return np.arange(size) * min(count, size) // size


def splits_of(folds: Ints) -> list[Split]:
    """Return, for each fold, the rows outside it and the rows inside it. Fold -1 is no fold."""
    tested = np.unique(folds[folds >= 0])
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in tested]
