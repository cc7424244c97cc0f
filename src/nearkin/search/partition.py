"""Divide rows into groups of similar ones: a history into leaves, and queries into packets."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Integers, Singles
from nearkin.compiled import kernel, step
from nearkin.search.lanes import WIDTH, ZERO, add_up, as_bits, count_bits, load, magnitude, prefetch, where
from nearkin.search.layout import MOST_CODES, TALLIED, Layout
from nearkin.search.terms import MATCH

SAMPLE = WIDTH  # rows that choose a node's split
FREE_DEPTH = 64  # below this, nodes are halved, so that skewed data cannot make the tree a chain
DEEPEST = FREE_DEPTH + 32
AHEAD = 24  # rows, whose values are fetched early


class _Room(NamedTuple):
    sample: Singles  # column x row
    spare: Integers  # for the rows that go right
    counts: Integers  # by code


class Partition(NamedTuple):
    """A binary tree in which node `n` holds the rows `order[start[n]:stop[n]]`. Node 0 is the root."""

    order: Integers
    start: Integers
    stop: Integers
    left: Integers  # the left child, which the right one follows; 0 in a leaf

    @classmethod
    def of(cls, layout: Layout, placed: Singles) -> Partition:
        rows = len(placed)
        start, stop, left = np.empty((3, 2 * rows + 1), np.int64)
        whole = cls(np.arange(rows), start, stop, left)
        sample = np.empty((placed.shape[1], SAMPLE), np.float32)
        room = _Room(sample, np.empty(rows, np.int64), np.empty(MOST_CODES, np.int64))
        nodes = _divide(layout, placed, whole, np.empty((DEEPEST + 2, 2), np.int64), room)
        return cls(whole.order, start[:nodes], stop[:nodes], left[:nodes])

    @classmethod
    def flat(cls, rows: int) -> Partition:
        """Full leaves in the rows' own order, with no node above them."""
        start = np.arange(0, rows, WIDTH)
        return cls(np.arange(rows), start, np.minimum(start + WIDTH, rows), np.zeros_like(start))

    def edges(self) -> Integers:
        """The places in `order` where one leaf stops and the next starts, with both ends."""
        return np.append(np.sort(self.start[self.left == 0]), len(self.order))


@kernel
def _divide(layout: Layout, placed: Singles, nodes: Partition, waiting: Integers, room: _Room) -> int:
    """Split nodes until each fits the lanes, and return their number.

    `waiting` is a stack of nodes and their depths. A branch is finished while its rows are in the processor's cache.
    """
    top, made = 1, 1
    nodes.start[0], nodes.stop[0], waiting[0, 0], waiting[0, 1] = 0, len(placed), 0, 0
    while top:
        top -= 1
        node, depth = waiting[top, 0], waiting[top, 1]
        start, stop, nodes.left[node] = nodes.start[node], nodes.stop[node], 0
        if stop - start > WIDTH:
            middle = start
            if depth < FREE_DEPTH:
                middle += _split(layout, placed, nodes.order[start:stop], room)
            if not start < middle < stop:
                middle = (start + stop) >> 1
            nodes.start[made], nodes.stop[made] = start, middle
            nodes.start[made + 1], nodes.stop[made + 1] = middle, stop
            waiting[top, 0], waiting[top + 1, 0] = made + 1, made
            waiting[top, 1] = waiting[top + 1, 1] = depth + 1
            nodes.left[node], made, top = made, made + 2, top + 2
    return made


@step
def _split(layout: Layout, placed: Singles, rows: Integers, room: _Room) -> int:
    """Reorder rows along the column that adds most to the total between two of them; return the left size."""
    sample, spare, counts = room
    for place in range(SAMPLE):
        values = placed[rows[place * len(rows) // SAMPLE]]
        for column in range(len(values)):
            sample[column, place] = values[column]
    best, best_spread, threshold, codes = -1, 0.0, 0.0, np.uint64(0)
    for column in range(placed.shape[1]):
        if column < layout.starts[TALLIED]:
            spread, cut = _axis_split(layout, sample[column], column)
            if spread > best_spread:
                best, best_spread, threshold = column, spread, cut
        else:
            spread = layout.mismatch[column] * _count_codes(sample[column], counts)
            if spread > best_spread:
                best, best_spread, codes = column, spread, _half_of(counts)
    if best < 0:
        return 0
    lefts = rights = 0
    for place, row in enumerate(rows):
        prefetch(placed, (rows[min(place + AHEAD, len(rows) - 1)], best))
        value = placed[row, best]
        goes_left = value <= threshold if best < layout.starts[TALLIED] else _holds(codes, value)
        rows[lefts] = spare[rights] = row
        lefts += goes_left
        rights += not goes_left
    for place in range(rights):
        rows[lefts + place] = spare[place]
    return lefts


@step
def _axis_split(layout: Layout, values: Singles, column: int) -> tuple[float, float]:
    """The usual cost of an axis between two sampled rows, and the threshold that goes with it.

    The threshold is the mean, or infinity where parting the blanks from the values gains more.
    """
    some, power, spread = load(values, (0,)), layout.power[column], 0.0
    known = SAMPLE - count_bits(as_bits(some != some))
    mean = add_up(where(some != some, ZERO, some)) / np.float32(known)
    if layout.lines[column]:
        for place, value in enumerate(values):
            line = layout.table_start[column] + int(value) * layout.lines[column]
            spread += abs(layout.tables[line + int(values[-1 - place])] - layout.tables[line + int(value)])
    elif power == MATCH:
        for place, value in enumerate(values):
            spread += layout.mismatch[column] * (value < values[-1 - place] or value > values[-1 - place])
    else:
        gaps = where(some != some, ZERO, magnitude(some - mean) * 1.4)  # two rows lie further apart than from the mean
        if power >= 2:
            gaps = gaps * gaps
        if power == 4:
            gaps = gaps * gaps
        spread = add_up(gaps)
    share = known / SAMPLE
    spread *= share / SAMPLE
    by_blanks = 2 * share * (1 - share) * layout.blank[column]
    return (by_blanks, np.inf) if by_blanks > spread else (spread, mean)


@step
def _count_codes(codes: Singles, counts: Integers) -> float:
    """Count the sample's codes, and return the chance that two of them differ."""
    for code in range(MOST_CODES):
        counts[code] = 0
    for value in codes:
        counts[int(value) & (MOST_CODES - 1)] += 1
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
