"""Walk a tree with packets of similar queries, so that each node and leaf is read once for all of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Flags, Floats, Integers, Singles
from nearkin.compiled import kernel, step
from nearkin.search.candidates import CLOSED, Candidates, cut, resize
from nearkin.search.lanes import (
    WIDTH,
    Lanes,
    as_bits,
    as_floats,
    count_bits,
    load,
    magnitude,
    pop_bit,
    spread,
    store,
    where,
)
from nearkin.search.layout import MOST_CODES, Layout
from nearkin.search.partition import DEEPEST
from nearkin.search.terms import MATCH
from nearkin.search.tree import CEILING, HIGH, LOW, Tree

ZERO = np.float32(0)
NO_CODE = 255


class Shortlists(NamedTuple):
    """For query `q`, `points[starts[q]:starts[q + 1]]` hold its k nearest and all that tie with them."""

    starts: Integers
    points: Integers
    crowded: Flags  # the query had more candidates than room, and its list is empty


class _Packet(NamedTuple):
    """Up to `WIDTH` queries, one in each seat, and the nodes that they have yet to visit."""

    axes: Singles  # axis x seat
    codes: NDArray[np.uint8]  # code column x seat
    code_bits: NDArray[np.uint64]  # the same, each as a set of one
    slack: Singles
    has_blank: Flags
    stack: Integers
    bounds: Singles  # place in the stack x seat
    totals: Singles  # one query against one leaf


def scan(tree: Tree, queries: Floats, edges: Integers, k: int, room: int) -> Shortlists:
    """Shortlist at most `room` points for each query. Packet `p` is `queries[edges[p]:edges[p + 1]]`."""
    axes, codes = tree.axes.shape[1], tree.codes.shape[1]
    packet = _Packet(
        np.zeros((axes, WIDTH), np.float32),
        np.zeros((codes, WIDTH), np.uint8),
        np.zeros((codes, WIDTH), np.uint64),
        np.empty(WIDTH, np.float32),
        np.empty(WIDTH, np.bool_),
        np.empty(DEEPEST + 2, np.int64),
        np.empty((DEEPEST + 2, WIDTH), np.float32),
        np.empty(WIDTH, np.float32),
    )
    count = len(queries)
    lists = Shortlists(
        np.zeros(count + 1, np.int64), np.empty(count * room, np.int64), np.empty(count, np.bool_)
    )
    placed, slack = tree.layout.place(queries)
    _scan(tree, placed, slack, edges, k, packet, Candidates.empty(min(count, WIDTH), room), lists)
    return Shortlists(lists.starts, lists.points[: lists.starts[-1]], lists.crowded)


@kernel
def _scan(
    tree: Tree,
    placed: Singles,
    slack: Singles,
    edges: Integers,
    k: int,
    packet: _Packet,
    candidates: Candidates,
    lists: Shortlists,
) -> None:
    for number in range(len(edges) - 1):
        first, seats = edges[number], edges[number + 1] - edges[number]
        store(candidates.limit, (0,), spread(CLOSED))
        for seat in range(seats):
            _take_seat(packet, seat, placed, first + seat, slack[first + seat])
            resize(candidates, seat, np.int64(0), k)  # type: ignore[arg-type]
            candidates.limit[seat] = np.inf
        _walk(tree, packet, candidates, k)
        for seat in range(seats):
            if candidates.size[seat] > k and candidates.limit[seat] != CLOSED:
                cut(candidates, seat, k, tree.layout.stretch, packet.slack[seat])
            lists.crowded[first + seat] = crowded = candidates.limit[seat] == CLOSED
            start, size = lists.starts[first + seat], 0 if crowded else candidates.size[seat]
            for place in range(size):
                lists.points[start + place] = candidates.points[seat, place]
            lists.starts[first + seat + 1] = start + size


@step
def _take_seat(packet: _Packet, seat: int, placed: Singles, query: int, slack: np.float32) -> None:
    axes = len(packet.axes)
    packet.slack[seat], packet.has_blank[seat] = slack, False
    for axis in range(axes):
        # Under infinite slack any place will do, and this one makes no NaN against an infinite point.
        packet.axes[axis, seat] = value = placed[query, axis] if slack < np.inf else ZERO
        packet.has_blank[seat] |= value != value
    for column in range(len(packet.codes)):
        code = int(placed[query, axes + column])
        is_known = 0 <= code < MOST_CODES
        packet.codes[column, seat] = code if is_known else NO_CODE
        packet.code_bits[column, seat] = np.uint64(is_known) << np.uint64(code & (MOST_CODES - 1))


@step
def _walk(tree: Tree, packet: _Packet, candidates: Candidates, k: int) -> None:
    """Go depth first, into the child that most queries are nearer to, past nodes that none can use."""
    top, packet.stack[0] = 0, 0
    store(packet.bounds, (0, 0), spread(ZERO))
    while top >= 0:
        limits = load(candidates.limit, (0,))
        hopeful, left = as_bits(load(packet.bounds, (top, 0)) <= limits), tree.child[packet.stack[top]]
        if hopeful and left >= 0:
            for side in range(2):
                store(packet.bounds, (top + side, 0), _bound(tree, left + side, packet))
            lefts, rights = load(packet.bounds, (top, 0)), load(packet.bounds, (top + 1, 0))
            lean = count_bits(as_bits(lefts < rights) & hopeful) - count_bits(
                as_bits(rights < lefts) & hopeful
            )
            packet.stack[top], packet.stack[top + 1] = (left + 1, left) if lean > 0 else (left, left + 1)
            if lean > 0:
                store(packet.bounds, (top, 0), rights)
                store(packet.bounds, (top + 1, 0), lefts)
            top += 1
            continue
        while hopeful:
            seat, hopeful = pop_bit(hopeful)
            totals = _measure(tree, ~left, packet, seat)
            hits = as_bits(totals <= candidates.limit[seat]) & tree.filled[~left]
            if hits:
                store(packet.totals, (0,), totals)
                size = np.uint64(candidates.size[seat])
                while hits:
                    lane, hits = pop_bit(hits)
                    candidates.totals[seat, size] = packet.totals[lane]
                    candidates.points[seat, size] = tree.points[~left, lane]
                    size += np.uint64(1)
                candidates.size[seat] = size
                if candidates.size[seat] >= candidates.cut_at[seat]:
                    cut(candidates, int(seat), k, tree.layout.stretch, packet.slack[seat])
        top -= 1


@step
def _cost(layout: Layout, axis: int, gaps: Lanes) -> Lanes:
    """What gaps, which are not negative, cost on any axis. A NaN stays one."""
    power = layout.power[axis]
    if power == MATCH:
        return where(gaps > ZERO, layout.mismatch[axis], gaps)
    if power == 1:
        return gaps
    squares = gaps * gaps
    return squares if power == 2 else squares * squares


@step
def _bound(tree: Tree, node: int, packet: _Packet) -> Lanes:
    """For each query, the least total that a point under the node can have."""
    layout, bounds = tree.layout, spread(ZERO)
    for axis in range(layout.axes_end):
        values, ceiling = load(packet.axes, (axis, 0)), spread(tree.ranges[node, axis, CEILING])
        below, above = spread(tree.ranges[node, axis, LOW]) - values, values - tree.ranges[node, axis, HIGH]
        gaps = where(below > above, below, above)
        costs = _cost(layout, axis, where(gaps > ZERO, gaps, spread(ZERO)))
        bounds += where(values != values, layout.blank[axis], where(costs < ceiling, costs, ceiling))
    for column in range(len(packet.codes)):
        is_absent = (load(packet.code_bits, (column, 0)) & tree.present[node, column]) == 0
        bounds = where(is_absent, bounds + layout.mismatch[layout.axes_end + column], bounds)
    return bounds


@step
def _measure(tree: Tree, leaf: int, packet: _Packet, seat: int) -> Lanes:
    """The totals between one query and the points of a leaf."""
    layout, totals, plain_end = tree.layout, spread(ZERO), 0
    tallied = layout.tallied_end - layout.axes_end
    if tallied:
        mismatches = spread(np.uint8(0))
        for column in range(tallied):
            differs = load(tree.codes, (leaf, column, 0)) != packet.codes[np.uint64(column), seat]
            mismatches = where(differs, mismatches + 1, mismatches)
        totals = as_floats(mismatches) * layout.mismatch[layout.axes_end]
    for column in range(tallied, len(packet.codes)):
        differs = load(tree.codes, (leaf, column, 0)) != packet.codes[np.uint64(column), seat]
        totals = where(differs, totals + layout.mismatch[layout.axes_end + column], totals)
    if not packet.has_blank[seat]:
        for axis in range(layout.absolute_end):
            totals += magnitude(load(tree.axes, (leaf, axis, 0)) - packet.axes[np.uint64(axis), seat])
        for axis in range(layout.absolute_end, layout.squared_end):
            gaps = load(tree.axes, (leaf, axis, 0)) - packet.axes[np.uint64(axis), seat]
            totals += gaps * gaps
        plain_end = layout.squared_end
    for axis in range(plain_end, layout.axes_end):
        gaps = magnitude(load(tree.axes, (leaf, axis, 0)) - packet.axes[np.uint64(axis), seat])
        totals += where(gaps != gaps, layout.blank[axis], _cost(layout, axis, gaps))
    return totals
