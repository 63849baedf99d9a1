"""Names for the kinds of array that pass between the packages, and merging of groups."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Names: TypeAlias = NDArray[Any]


def joined(groups: Ints, links: Ints) -> Ints:
    """Merge the groups that ``links`` connect, which are pairs of rows of shape (links, 2)."""
    from scipy.sparse import coo_array, csgraph  # Slow to import, and every package imports this.

    count = groups.max() + 1
    graph = coo_array((np.ones(len(links)), tuple(groups[links].T)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1][groups]
