"""Decision trees."""

from functools import cached_property

import numpy as np

from crowdfeel.predictors.base import Predictor, array, frozen
from crowdfeel.predictors.operations import Array, like, namespace


@frozen
class Trees(Predictor):
    """For each output, the sum of the leaves that a row reaches in its trees.

    The nodes of all trees are numbered together. A leaf is its own child, at a threshold that no
    cell exceeds, so every row takes the same number of steps.

    Attributes:
        roots: The first node of each tree.
        columns: The column that a node tests, doubled, plus 1 if a missing cell counts as high.
        children: Where a row goes if its cell is at most the threshold. Otherwise it goes to the
            node after that.
        values: What a leaf adds.
    """

    kind = "trees"

    roots: Array = array("outputs trees", "integer")
    columns: Array = array("nodes", "integer")
    thresholds: Array = array("nodes")
    children: Array = array("nodes", "integer")
    values: Array = array("nodes")

    def forward(self, rows: Array) -> Array:
        xp, is_known = namespace(rows), namespace(rows).isfinite(rows)
        twins = [xp.where(is_known, rows, like(rows, end)) for end in (-np.inf, np.inf)]
        cells = xp.reshape(xp.stack(twins, axis=2), (-1,))
        # Each row's first cell. The number of rows is not known while a graph is traced.
        widths = 2 * xp.sum(xp.ones_like(rows, dtype=xp.int64), axis=1)
        firsts = (xp.cumulative_sum(widths) - widths)[:, None]
        nodes = xp.zeros_like(firsts) + xp.asarray(self.roots.ravel().astype(np.int64))
        firsts, nodes = (xp.reshape(a, (-1,)) for a in (firsts + xp.zeros_like(nodes), nodes))
        columns, children = map(xp.asarray, self._indices)
        thresholds = self._like(rows, "thresholds")
        for _ in range(self._depth):
            tested = xp.take(cells, firsts + xp.take(columns, nodes, axis=0), axis=0)
            is_high = tested > xp.take(thresholds, nodes, axis=0)
            nodes = xp.take(children, nodes, axis=0) + xp.astype(is_high, xp.int64)
        leaves = xp.take(self._like(rows, "values"), nodes, axis=0)
        return xp.sum(xp.reshape(leaves, (-1, *self.roots.shape)), axis=2)

    @property
    def rows_at_once(self) -> int:
        """As many as keep the walk's arrays in the processor's cache."""
        return max(2**16 // self.roots.size, 16)

    def width_after(self, width: int) -> int:
        nodes = np.arange(len(self.children))
        is_leaf = (self.children == nodes) & (self.thresholds == np.inf)
        leads_on = (nodes < self.children) & (self.children < len(nodes) - 1)
        self._require((is_leaf | leads_on).all() and np.isin(self.roots, nodes).all(), "is tangled")
        fits = self.columns.min() >= 0 and self.columns.max() < 2 * width
        self._require(fits, f"cannot take {width} columns")
        return super().width_after(width)

    @cached_property
    def _indices(self) -> tuple[Array, Array]:
        return self.columns.astype(np.int64), self.children.astype(np.int64)

    @cached_property
    def _depth(self) -> int:
        depth, nodes = 0, self.roots.ravel()
        while len(below := self.children[nodes][self.children[nodes] != nodes]):
            depth, nodes = depth + 1, np.union1d(below, below + 1)
        return depth
