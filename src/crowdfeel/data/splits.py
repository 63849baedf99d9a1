"""Ways to hold rows out, none of which parts a group."""

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints, Names
from crowdfeel.errors import InputError


def group_codes(groups: Names | None, size: int) -> Ints:
    """Number the groups from zero. Without groups, each of ``size`` rows is its own."""
    if groups is None:
        return np.arange(size)
    if len(groups) != size:
        raise InputError(f"Expected a group for each of the {size} rows, but got {len(groups)}.")
    return pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]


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


def hold_out(groups: Ints, share: float, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Return the rows that are kept, and about ``share`` of the rows, held out.

    A single group cannot be held out whole. It is taken to be one recording, and its last
    rows are held out, since neighbouring rows of a recording give each other away.
    """
    sizes = np.bincount(groups)
    wanted = share * len(groups)
    if share == 0 or len(sizes) == 1:
        held = np.arange(len(groups)) >= len(groups) - round(wanted)
    else:
        order = rng.permutation(len(sizes))
        taken = np.abs(np.cumsum(sizes[order])[:-1] - wanted).argmin() + 1
        held = np.isin(groups, order[:taken])
    return np.flatnonzero(~held), np.flatnonzero(held)


def inner_splits(groups: Ints, rng: np.random.Generator, count: int = 5) -> list[tuple[Ints, Ints]]:
    """Return up to ``count`` pairs of training and test rows, for choosing settings.

    Every row is tested once. A single group is cut into stretches of neighbouring rows.
    """
    if groups.max() == 0:
        return splits_of(stretches(len(groups), count))
    return splits_of(assign_folds(groups, min(count, groups.max() + 1), rng))


def stretches(size: int, count: int) -> Ints:
    """Cut ``size`` rows into up to ``count`` runs of neighbours, and give each row its run."""
    return np.arange(size) * min(count, size) // size


def splits_of(folds: Ints) -> list[tuple[Ints, Ints]]:
    """Return, for each fold, the rows outside it and the rows inside it."""
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]
