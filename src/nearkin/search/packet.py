"""Queries that are searched together, and what each does at a leaf. Both `scan` and `sweep` come here."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Flags, Integers, Singles
from nearkin.compiled import step
from nearkin.search.candidates import CLOSED, Candidates, cut, resize
from nearkin.search.fairness import Asking, Fair, allowed, cut_by_entity
from nearkin.search.lanes import WIDTH, ZERO, Lanes, as_bits, as_floats, load, magnitude, pop_bit, spread, store, where
from nearkin.search.layout import CIRCLE, CODE, MOST_CODES, OTHER, SQUARED, TALLIED, Layout
from nearkin.search.shapes import Floors, shape_costs
from nearkin.search.terms import MATCH
from nearkin.search.tree import Tree

NO_CODE = 255


class Shortlists(NamedTuple):
    """For query `q`, `points[starts[q]:starts[q + 1]]` hold its k nearest and all that tie with them."""

    starts: Integers
    points: Integers
    crowded: Flags  # the query had more candidates than room, and its list is empty

    @classmethod
    def empty(cls, queries: int, room: int) -> Self:
        return cls(np.zeros(queries + 1, np.int64), np.empty(queries * room, np.int64), np.empty(queries, np.bool_))

    def trimmed(self) -> Self:
        return self._replace(points=self.points[: self.starts[-1]])


class Packet(NamedTuple):
    """Queries, one in each seat."""

    axes: Singles  # axis x seat
    codes: NDArray[np.uint8]  # code column x seat
    code_bits: NDArray[np.uint64]  # the same, each as a set of one
    slack: Singles
    has_blank: Flags  # on an axis where the points have none
    totals: Singles  # one query against one leaf
    candidates: Candidates
    k: int
    stretch: np.float32
    horizon: np.float32  # the first limit

    @classmethod
    def empty(cls, tree: Tree, queries: int, k: int, room: int, stretch: np.float32, horizon: float) -> Self:
        axes, codes, seats = tree.axes.shape[1], tree.codes.shape[1], max(queries, WIDTH)
        return cls(
            np.zeros((axes, seats), np.float32),
            np.zeros((codes, seats), np.uint8),
            np.zeros((codes, seats), np.uint64),
            np.empty(seats, np.float32),
            np.empty(seats, np.bool_),
            np.empty(WIDTH, np.float32),
            Candidates.empty(queries, room),
            k,
            stretch,
            np.float32(horizon),
        )


class Extras(NamedTuple):
    """What a search with measures or guards needs. Without them, kernels take None, and compile without it."""

    fair: Fair
    asking: Asking
    floors: Floors
    seated_floors: Singles


@step
def take_seat(layout: Layout, packet: Packet, seat: int, placed: Singles, query: int, slack: np.float32) -> None:
    axes = len(packet.axes)
    packet.slack[seat], packet.has_blank[seat] = slack, False
    for axis in range(axes):
        # Under infinite slack any place will do, and this one makes no NaN against an infinite point.
        packet.axes[axis, seat] = value = placed[query, axis] if slack < np.inf else ZERO
        packet.has_blank[seat] |= value != value and axis < layout.starts[OTHER]
    for column in range(len(packet.codes)):
        value = placed[query, axes + column]
        is_known = 0 <= value < MOST_CODES  # a blank then costs the same against every point, as it should
        code = int(value) if is_known else NO_CODE
        packet.codes[column, seat] = code
        packet.code_bits[column, seat] = np.uint64(is_known) << np.uint64(code & (MOST_CODES - 1))
    resize(packet.candidates, seat, np.int64(0), packet.k)  # type: ignore[arg-type]
    packet.candidates.limit[seat] = packet.horizon


@step
def leave_seat(packet: Packet, seat: int, query: int, lists: Shortlists, extras: Extras | None) -> None:
    """Write out a query's shortlist. Those of the queries before it must be there."""
    candidates = packet.candidates
    if candidates.size[seat] > packet.k and candidates.limit[seat] != CLOSED:
        _cut(packet, seat, extras)
    lists.crowded[query] = crowded = candidates.limit[seat] == CLOSED
    start, size = lists.starts[query], 0 if crowded else candidates.size[seat]
    for place in range(size):
        lists.points[start + place] = candidates.points[seat, place]
    lists.starts[query + 1] = start + size


@step
def admit(tree: Tree, leaf: int, packet: Packet, seat: int, query: int, totals: Lanes, extras: Extras | None) -> None:
    """Make candidates of the points of a leaf whose totals are within a query's limit."""
    candidates = packet.candidates
    hits = as_bits(totals <= candidates.limit[seat]) & tree.filled[leaf]
    if extras is not None and hits:
        hits &= allowed(extras.fair, leaf, extras.asking, query)
    if hits:
        store(packet.totals, (0,), totals)
        size = np.uint64(candidates.size[seat])
        while hits:
            lane, hits = pop_bit(hits)
            candidates.totals[seat, size] = packet.totals[lane]
            candidates.points[seat, size] = tree.points[leaf, lane]
            size += np.uint64(1)
        candidates.size[seat] = size
        if candidates.size[seat] >= candidates.cut_at[seat]:
            _cut(packet, int(seat), extras)


@step
def _cut(packet: Packet, seat: int, extras: Extras | None) -> None:
    if extras is not None and extras.fair.known:
        cut_by_entity(packet.candidates, seat, packet.k, packet.stretch, packet.slack[seat], extras.fair, extras.asking)
    else:
        cut(packet.candidates, seat, packet.k, packet.stretch, packet.slack[seat])


@step
def axis_cost(layout: Layout, axis: int, gaps: Lanes) -> Lanes:
    """What gaps, which are not negative, cost on any plain axis. A NaN stays one."""
    power = layout.power[axis]
    if power == MATCH:
        return where(gaps > ZERO, layout.mismatch[axis], gaps)
    if power == 1:
        return gaps
    squares = gaps * gaps
    return squares if power == 2 else squares * squares


@step
def measure_leaf(tree: Tree, leaf: int, packet: Packet, seat: int, extras: Extras | None) -> Lanes:
    """The totals between one query and the points of a leaf, but for any wide measure."""
    layout, totals, plain_end = tree.layout, spread(ZERO), 0
    axes, tallied = layout.starts[TALLIED], layout.starts[CODE] - layout.starts[TALLIED]
    if tallied:
        mismatches = spread(np.uint8(0))
        for column in range(tallied):
            differs = load(tree.codes, (leaf, column, 0)) != packet.codes[np.uint64(column), seat]
            mismatches = where(differs, mismatches + 1, mismatches)
        totals = as_floats(mismatches) * layout.mismatch[axes]
    for column in range(tallied, len(packet.codes)):
        differs = load(tree.codes, (leaf, column, 0)) != packet.codes[np.uint64(column), seat]
        totals = where(differs, totals + layout.mismatch[axes + column], totals)
    if not packet.has_blank[seat]:
        for axis in range(layout.starts[SQUARED]):
            totals += magnitude(load(tree.axes, (leaf, axis, 0)) - packet.axes[np.uint64(axis), seat])
        for axis in range(layout.starts[SQUARED], layout.starts[OTHER]):
            gaps = load(tree.axes, (leaf, axis, 0)) - packet.axes[np.uint64(axis), seat]
            totals += gaps * gaps
        plain_end = layout.starts[OTHER]
    for axis in range(plain_end, layout.starts[CIRCLE]):
        gaps = magnitude(load(tree.axes, (leaf, axis, 0)) - packet.axes[np.uint64(axis), seat])
        totals += where(gaps != gaps, layout.blank[axis], axis_cost(layout, axis, gaps))
    if extras is not None:
        totals += shape_costs(tree, leaf, packet.axes, seat)
    return totals
