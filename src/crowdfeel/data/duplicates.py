"""Which items must stay on one side of every split."""

import numpy as np

from crowdfeel.arrays import Flags, Floats, Ints, joined
from crowdfeel.data.dataset import Dataset, Rankings
from crowdfeel.data.splits import group_codes, joined_if_splittable, with_pairs_whole
from crowdfeel.errors import InputError
from crowdfeel.media.copies import copy_groups
from crowdfeel.media.thumbnails import Thumbnails
from crowdfeel.progress import note

CHANCE_TWINS = 0.1

NEAR = 0.9
"""Without thumbnails, two pictures count as one from this cosine about the data set's mean."""


def independent_groups(
    dataset: Dataset, vectors: Floats, thumbnails: Thumbnails | None = None
) -> Ints:
    """Number the sets of items that would give each other away across a split.

    These are the data set's groups, or else its recordings. Copies of a picture join
    theirs, and so do given pairs.
    """
    groups = given_groups(dataset)
    if (dataset.has_stills or thumbnails is not None) and groups.any():
        groups = _with_copies(groups, vectors, thumbnails, keep_groups=dataset.groups is not None)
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


def copies_of(vectors: Floats, thumbnails: Thumbnails | None = None) -> Ints:
    """Give one number to equal rows, and to the copies of a picture."""
    equal = group_codes(np.array([hash(vector.tobytes()) for vector in vectors]), len(vectors))
    if thumbnails is None:
        return equal
    firsts = np.unique(equal, return_index=True)[1]
    return copy_groups(thumbnails[firsts])[equal]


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


def _with_copies(
    groups: Ints, vectors: Floats, thumbnails: Thumbnails | None, keep_groups: bool
) -> Ints:
    """Join all copies, or else the exact ones, so that there is still something to split."""
    exact = _links_within(copies_of(vectors))
    if thumbnails is None:
        merged = joined_if_splittable(groups, np.vstack([exact, _near_links(vectors)]))
    else:
        links = _links_within(copies_of(vectors, thumbnails))
        merged = (joined_if_splittable if keep_groups else joined)(groups, links)
    if merged is not None and merged.any():
        return merged
    if keep_groups and joined_if_splittable(groups, exact) is None:
        note("Most groups share an image, so its copies cannot stay on one side of a split.")
        return groups
    if not (merged := joined(groups, exact)).any():
        raise InputError(f"All {len(groups):,} items are one and the same picture. Give several.")
    note("Most pictures look like copies of one, so only exact copies stay together.")
    return merged


def _near_links(vectors: Floats) -> Ints:
    """Link the pictures that look alike to the encoder, for want of thumbnails."""
    from sklearn.neighbors import radius_neighbors_graph

    near = radius_neighbors_graph(vectors - vectors.mean(axis=0), 1 - NEAR, metric="cosine")
    return np.column_stack(near.nonzero())


def _links_within(groups: Ints) -> Ints:
    """Link each row to the first of its group."""
    firsts = np.unique(groups, return_index=True)[1]
    return np.column_stack([np.arange(len(groups)), firsts[groups]])
