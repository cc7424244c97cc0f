"""Divide rows into groups of similar ones: a history into leaves, and queries into packets."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Integers, Singles
from nearkin.compiled import kernel, step
from nearkin.search.lanes import WIDTH
from nearkin.search.layout import MOST_CODES, TALLIED, Layout
from nearkin.search.terms import MATCH

SAMPLE = 64  # rows that choose a node's split
FREE_DEPTH = 64  # below this, nodes are halved, so that skewed data cannot make the tree a chain
DEEPEST = FREE_DEPTH + 32


class Partition(NamedTuple):
    """A binary tree in which node `n` holds the rows `order[start[n]:stop[n]]`. Node 0 is the root."""

    order: Integers
    start: Integers
    stop: Integers
    left: Integers  # the left child, which the right one follows; 0 in a leaf

    @classmethod
    def of(cls, layout: Layout, placed: Singles) -> "Partition":
        rows = len(placed)
        start, stop, left, depth = np.empty((4, 2 * rows + 1), np.int64)
        whole = cls(np.arange(rows), start, stop, left)
        nodes = _divide(layout, placed, whole, depth, np.empty(rows, np.int64), np.empty(MOST_CODES, np.int64))
        return cls(whole.order, start[:nodes], stop[:nodes], left[:nodes])

    @classmethod
    def flat(cls, rows: int) -> "Partition":
        """Full leaves in the rows' own order, with no node above them."""
        start = np.arange(0, rows, WIDTH)
        return cls(np.arange(rows), start, np.minimum(start + WIDTH, rows), np.zeros_like(start))

    def edges(self) -> Integers:
        """The places in `order` where one leaf stops and the next starts, with both ends."""
        return np.append(np.sort(self.start[self.left == 0]), len(self.order))


@kernel
def _divide(
    layout: Layout, placed: Singles, nodes: Partition, depth: Integers, spare: Integers, counts: Integers
) -> int:
    """Split nodes until each fits the lanes, and return their number."""
    node, made = 0, 1
    nodes.start[0], nodes.stop[0], depth[0] = 0, len(placed), 0
    while node < made:
        start, stop, nodes.left[node] = nodes.start[node], nodes.stop[node], 0
        if stop - start > WIDTH:
            middle = start
            if depth[node] < FREE_DEPTH:
                middle += _split(layout, placed, nodes.order[start:stop], spare, counts)
            if not start < middle < stop:
                middle = (start + stop) >> 1
            nodes.start[made], nodes.stop[made] = start, middle
            nodes.start[made + 1], nodes.stop[made + 1] = middle, stop
            depth[made] = depth[made + 1] = depth[node] + 1
            nodes.left[node] = made
            made += 2
        node += 1
    return made


@step
def _split(layout: Layout, placed: Singles, rows: Integers, spare: Integers, counts: Integers) -> int:
    """Reorder rows along the column that adds most to the total between two of them; return the left size."""
    stride = len(rows) // SAMPLE
    best, best_spread, threshold, codes = -1, 0.0, 0.0, np.uint64(0)
    for column in range(placed.shape[1]):
        if column < layout.starts[TALLIED]:
            spread, cut = _axis_split(layout, placed, rows, stride, column)
            if spread > best_spread:
                best, best_spread, threshold = column, spread, cut
        else:
            spread = layout.mismatch[column] * _count_codes(placed, rows, stride, column, counts)
            if spread > best_spread:
                best, best_spread, codes = column, spread, _half_of(counts)
    if best < 0:
        return 0
    lefts = rights = 0
    for row in rows:
        value = placed[row, best]
        goes_left = value <= threshold if best < layout.starts[TALLIED] else _holds(codes, value)
        rows[lefts] = spare[rights] = row
        lefts += goes_left
        rights += not goes_left
    for place in range(rights):
        rows[lefts + place] = spare[place]
    return lefts


@step
def _axis_split(layout: Layout, placed: Singles, rows: Integers, stride: int, column: int) -> tuple[float, float]:
    """The usual cost of an axis between two sampled rows, and the threshold that goes with it.

    The threshold is the mean, or infinity where parting the blanks from the values gains more.
    """
    total, values = 0.0, 0
    for place in range(SAMPLE):
        value = placed[rows[place * stride], column]
        total += value if value == value else 0.0
        values += value == value
    mean, power, spread = total / values, layout.power[column], 0.0
    for place in range(SAMPLE):
        value = placed[rows[place * stride], column]
        other = placed[rows[(SAMPLE - 1 - place) * stride], column]
        # Two rows lie further apart than either does from the mean.
        gap = 1.4 * abs(value - mean) if value == value else 0.0
        if power >= 2:
            gap *= gap
        if power == 4:
            gap *= gap
        if power == MATCH:
            gap = layout.mismatch[column] * (value == value and other == other and value != other)
        if layout.lines[column]:
            line = layout.table_start[column] + int(value) * layout.lines[column]
            gap = abs(layout.tables[line + int(other)] - layout.tables[line + int(value)])
        spread += gap
    share = values / SAMPLE
    spread *= share / SAMPLE
    by_blanks = 2 * share * (1 - share) * layout.blank[column]
    return (by_blanks, np.inf) if by_blanks > spread else (spread, mean)


@step
def _count_codes(placed: Singles, rows: Integers, stride: int, column: int, counts: Integers) -> float:
    """Count the sample's codes, and return the chance that two of them differ."""
    for code in range(MOST_CODES):
        counts[code] = 0
    for place in range(SAMPLE):
        counts[int(placed[rows[place * stride], column]) & (MOST_CODES - 1)] += 1
    same = 0
    for code in range(MOST_CODES):
        same += counts[code] * counts[code]
    return 1 - same / SAMPLE**2


@step
def _half_of(counts: Integers) -> np.uint64:
    """A set of codes that holds about half of the counted rows."""
    codes, lead = np.uint64(0), 0
    for code in range(MOST_CODES):
        if lead <= 0:
            codes |= np.uint64(1) << np.uint64(code)
        lead += counts[code] if lead <= 0 else -counts[code]
    return codes


@step
def _holds(codes: np.uint64, code: float) -> bool:
    return bool((codes >> np.uint64(int(code) & (MOST_CODES - 1))) & np.uint64(1))
