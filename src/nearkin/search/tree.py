"""A tree that bounds numbers and categories together, with each leaf stored column by column."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import CACHE_LINE, Floats, Integers, Singles, aligned_zeros
from nearkin.compiled import kernel, step
from nearkin.search.lanes import WIDTH, as_bits, as_flags, greatest, least, load, prefetch, spread, where
from nearkin.search.layout import TALLIED, Layout
from nearkin.search.partition import Partition
from nearkin.search.terms import Terms

LOW, HIGH, CEILING = 0, 1, 2
LINE = CACHE_LINE // 4  # values


class Tree(NamedTuple):
    """Some of the points of an index, ready to be scanned."""

    layout: Layout
    child: Integers  # a node's left child, which the right one follows; in a leaf, ~its number
    ranges: Singles  # node x axis x (LOW, HIGH, CEILING); the ceiling is a blank's cost, if the node has one
    present: NDArray[np.uint64]  # node x code column: the set of codes under the node
    axes: Singles  # leaf x axis x lane
    codes: NDArray[np.uint8]  # leaf x code column x lane
    points: NDArray[np.int32]  # leaf x lane
    filled: NDArray[np.uint64]  # the lanes of each leaf that hold a point

    @classmethod
    def of(cls, terms: Terms, coordinates: Floats, first_point: int, *, flat: bool) -> Self:
        """The tree of the points from `first_point` on. A flat one is only leaves, in the points' order."""
        layout = Layout.of(terms, coordinates[first_point:])
        placed = layout.place(coordinates[first_point:])
        partition = Partition.flat(len(placed)) if flat else Partition.of(layout, placed)
        is_leaf = partition.left == 0
        nodes, leaves = len(is_leaf), int(is_leaf.sum())
        axes, codes = layout.starts[TALLIED], len(layout.term) - layout.starts[TALLIED]
        tree = cls(
            layout,
            np.where(is_leaf, -is_leaf.cumsum(), partition.left),
            np.empty((nodes, axes, 3), np.float32),
            np.zeros((nodes, codes), np.uint64),
            aligned_zeros((leaves, axes, WIDTH), np.float32),
            aligned_zeros((leaves, codes, WIDTH), np.uint8),
            np.zeros((leaves, WIDTH), np.int32),
            np.zeros(leaves, np.uint64),
        )
        _fill(tree, placed, partition, first_point)
        return tree

    def least(self, by_lane: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """For each node, the least of some values of the points under it."""
        is_filled = self.filled[:, None] >> np.arange(WIDTH, dtype=np.uint64) & 1 > 0
        is_leaf, lows = self.child < 0, np.zeros(len(self.child), np.uint32)
        lows[is_leaf] = by_lane.min(axis=1, where=is_filled, initial=2**32 - 1)
        _pass_up(self.child, lows)
        return lows


@kernel
def _pass_up(child: Integers, lows: NDArray[np.uint32]) -> None:
    for node in range(len(child) - 1, -1, -1):
        if child[node] >= 0:
            lows[node] = min(lows[child[node]], lows[child[node] + 1])


@kernel
def _fill(tree: Tree, placed: Singles, partition: Partition, first_point: int) -> None:
    """Copy the points into their leaves, and pass the bounds up from children to parents."""
    ranges, present, axes = tree.ranges, tree.present, tree.layout.starts[TALLIED]
    for node in range(len(tree.child) - 1, -1, -1):
        left = tree.child[node]
        if left >= 0:
            for axis in range(axes):
                ranges[node, axis, LOW] = min(ranges[left, axis, LOW], ranges[left + 1, axis, LOW])
                ranges[node, axis, HIGH] = max(ranges[left, axis, HIGH], ranges[left + 1, axis, HIGH])
                ranges[node, axis, CEILING] = min(ranges[left, axis, CEILING], ranges[left + 1, axis, CEILING])
            for column in range(present.shape[1]):
                present[node, column] = present[left, column] | present[left + 1, column]
        else:
            _fill_leaf(tree, node, placed, partition.order[partition.start[node] : partition.stop[node]], first_point)


@step
def _fill_leaf(tree: Tree, node: int, placed: Singles, rows: Integers, first_point: int) -> None:
    leaf, axes = ~tree.child[node], tree.layout.starts[TALLIED]
    for row in rows:
        for column in range(0, placed.shape[1] + LINE - 1, LINE):
            prefetch(placed, (row, column))
    for lane, row in enumerate(rows):
        tree.points[leaf, lane] = first_point + row
        tree.filled[leaf] |= np.uint64(1) << np.uint64(lane)
        for axis in range(axes):
            tree.axes[leaf, axis, lane] = placed[row, axis]
        for column in range(tree.present.shape[1]):
            tree.codes[leaf, column, lane] = code = np.uint64(np.int64(placed[row, axes + column]))
            tree.present[node, column] |= np.uint64(1) << code
    for axis in range(axes):
        values = load(tree.axes, (leaf, axis, 0))
        blanks = as_bits(values != values)
        is_value = as_flags(tree.filled[leaf] & ~blanks)
        tree.ranges[node, axis, LOW] = least(where(is_value, values, spread(np.float32(np.inf))))
        tree.ranges[node, axis, HIGH] = greatest(where(is_value, values, spread(np.float32(-np.inf))))
        tree.ranges[node, axis, CEILING] = tree.layout.blank[axis] if blanks else np.inf
