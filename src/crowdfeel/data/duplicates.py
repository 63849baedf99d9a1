"""Which items must stay on one side of every split."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Dataset
from crowdfeel.data.splits import group_codes
from crowdfeel.progress import log

NEAR = 0.9
"""The cosine, about the data set's mean vector, from which two images count as one."""

LARGEST_SHARE = 0.5
ROWS_PER_LEAF = 2048
TREES = 8


def independent_groups(dataset: Dataset, vectors: Floats) -> Ints:
    """Number the sets of items that would give each other away across a split.

    These are the data set's groups, or else its recordings, joined wherever two still images are
    duplicates or nearly so.
    """
    size = len(dataset)
    if dataset.groups is None and dataset.times is not None:
        return _recordings(dataset)
    groups = group_codes(dataset.groups, size)
    if dataset.pictures is None or dataset.times is not None:
        return groups
    identical = group_codes(np.array([hash(vector.tobytes()) for vector in vectors]), size)
    certain = [_links_within(groups), _links_within(identical)]
    exact, near = _components(certain, size), _components([*certain, *_near_links(vectors)], size)
    if np.bincount(near).max() > max(LARGEST_SHARE * size, np.bincount(exact).max()):
        log.warning("Most images look alike to the encoder, so only exact copies stay together.")
        return exact
    return near


def _recordings(dataset: Dataset) -> Ints:
    """Neighbouring moments are alike, so a video is one group, and so is a table with times."""
    if dataset.pictures is None or dataset.pictures[0].time is None:
        return np.zeros(len(dataset), dtype=int)
    return group_codes(np.array([hash(p.source) for p in dataset.pictures]), len(dataset))


def _links_within(groups: Ints) -> Ints:
    """Link each row to the first of its group, as shape (2, rows)."""
    return np.stack([np.arange(len(groups)), np.unique(groups, return_index=True)[1][groups]])


def _components(links: list[Ints], size: int) -> Ints:
    ends = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(size, size))
    return connected_components(graph, directed=False)[1]


def _near_links(vectors: Floats) -> Iterator[Ints]:
    """Yield the near pairs. A large set is searched in the leaves of a few random trees."""
    centred = vectors - vectors.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    rng = np.random.default_rng(0)
    for _ in range(TREES if len(vectors) > ROWS_PER_LEAF else 1):
        for rows in _leaves(centred, np.arange(len(vectors)), rng):
            leaf = centred[rows]
            yield rows[np.array(np.nonzero(np.triu(leaf @ leaf.T >= NEAR, 1)))]


def _leaves(vectors: Floats, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    if len(rows) <= ROWS_PER_LEAF:
        yield rows
        return
    one, other = vectors[rng.choice(rows, 2, replace=False)]
    for half in np.array_split(rows[np.argsort(vectors[rows] @ (one - other))], 2):
        yield from _leaves(vectors, half, rng)
