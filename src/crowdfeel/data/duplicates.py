"""Which items must stay on one side of every split."""

from collections.abc import Iterator

import numpy as np

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.dataset import Dataset, Rankings
from crowdfeel.data.splits import group_codes, joined, joined_if_splittable, with_pairs_whole
from crowdfeel.progress import log

NEAR = 0.9
"""The cosine, about the data set's mean vector, from which two images count as one."""

CHANCE_TWINS = 0.1
ROWS_PER_LEAF = 2048
TREES = 8


def independent_groups(dataset: Dataset, vectors: Floats) -> Ints:
    """Number the sets of items that would give each other away across a split.

    These are the data set's groups, or else its recordings. Duplicate and near-duplicate images
    join theirs, and so do given pairs.
    """
    groups = given_groups(dataset)
    if dataset.pictures and dataset.pictures[0].time is None and groups.any():
        groups = _with_look_alikes(groups, vectors, keep_groups=dataset.groups is not None)
    elif dataset.times is None and dataset.groups is None:
        copies = copies_of(vectors)
        groups = copies if tells_items_apart(copies) else groups
    return with_pairs_whole(groups, dataset.pairs if isinstance(dataset, Rankings) else None)


def given_groups(dataset: Dataset) -> Ints:
    """Number the user's groups. Without any, a video is one group, and so is a timed table."""
    if dataset.groups is not None or dataset.times is None:
        return group_codes(dataset.groups, len(dataset))
    if dataset.pictures is None:
        return np.zeros(len(dataset), dtype=int)
    files = group_codes(np.array([hash(p.source) for p in dataset.pictures]), len(dataset))
    # The frames of a recording have a file each. Images that come back are rated again and again.
    are_frames = dataset.pictures[0].time is None and len(np.unique(files)) > len(files) / 2
    return np.zeros_like(files) if are_frames else files


def copies_of(vectors: Floats) -> Ints:
    """Give equal rows one number."""
    return group_codes(np.array([hash(vector.tobytes()) for vector in vectors]), len(vectors))


def are_distinctive(rows: Floats) -> Flags:
    """Tell which feature rows another item would hardly have by chance, unlike an idle moment."""
    twins = np.full(len(rows), float(len(rows)))
    for column in rows.T:
        codes = group_codes(column, len(rows))
        counts = np.bincount(codes)[codes]
        # Where most values occur once, as measurements do, none is likely to occur again.
        twins *= (counts - (counts == 1).mean()) / len(rows)
        if twins.max() < CHANCE_TWINS:
            break
    return twins < CHANCE_TWINS


def tells_items_apart(copies: Ints) -> bool:
    """Say whether equal feature rows are the same item. A few categories have many items each."""
    return len(np.unique(copies)) >= min(max(len(copies) / 10, 10), len(copies))


def _with_look_alikes(groups: Ints, vectors: Floats, keep_groups: bool) -> Ints:
    exact = _links_within(copies_of(vectors))
    if (
        near := joined_if_splittable(groups, np.vstack([exact, *_near_links(vectors)]))
    ) is not None:
        return near
    if keep_groups and joined_if_splittable(groups, exact) is None:
        log.warning("Most groups share an image, so its copies cannot stay on one side of a split.")
        return groups
    log.warning("Most images look alike to the encoder, so only exact copies stay together.")
    return joined(groups, exact)


def _links_within(groups: Ints) -> Ints:
    """Link each row to the first of its group."""
    firsts = np.unique(groups, return_index=True)[1]
    return np.column_stack([np.arange(len(groups)), firsts[groups]])


def _near_links(vectors: Floats) -> Iterator[Ints]:
    """Link the near rows. A large set is searched in the leaves of a few random trees."""
    centred = vectors - vectors.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    rng = np.random.default_rng(0)
    for _ in range(TREES if len(vectors) > ROWS_PER_LEAF else 1):
        for rows in _leaves(centred, np.arange(len(vectors)), rng):
            leaf = centred[rows]
            near = np.argwhere(np.triu(leaf @ leaf.T >= NEAR, 1))
            # One link for each row is enough, however many of them are near each other.
            yield rows[_links_within(joined(np.arange(len(rows)), near))]


def _leaves(vectors: Floats, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    if len(rows) <= ROWS_PER_LEAF:
        yield rows
        return
    one, other = vectors[rng.choice(rows, 2, replace=False)]
    for half in np.array_split(rows[np.argsort(vectors[rows] @ (one - other))], 2):
        yield from _leaves(vectors, half, rng)
