"""Walk a tree with packets of similar queries, so that each node and leaf is read once for all of them."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Integers, Singles
from nearkin.compiled import kernel, step
from nearkin.search.candidates import CLOSED
from nearkin.search.fairness import have_earlier
from nearkin.search.lanes import WIDTH, ZERO, Lanes, as_bits, count_bits, load, pop_bit, spread, store, where
from nearkin.search.layout import CIRCLE, OTHER, SQUARED, TALLIED
from nearkin.search.packet import Extras, Packet, Shortlists, admit, axis_cost, leave_seat, measure_leaf, take_seat
from nearkin.search.partition import DEEPEST
from nearkin.search.shapes import capped, outside, seat_floors, shape_bounds
from nearkin.search.tree import Tree


class _Stack(NamedTuple):
    """The nodes that a packet has yet to visit."""

    nodes: Integers
    bounds: Singles  # place in the stack x seat


def scan(tree: Tree, queries: Floats, edges: Integers, k: int, room: int, extras: Extras | None) -> Shortlists:
    """Shortlist at most `room` points for each query. Packet `p` is `queries[edges[p]:edges[p + 1]]`."""
    packet = Packet.empty(tree, min(len(queries), WIDTH), k, room, tree.layout.stretch, np.inf)
    stack = _Stack(np.empty(DEEPEST + 2, np.int64), np.empty((DEEPEST + 2, WIDTH), np.float32))
    lists = Shortlists.empty(len(queries), room)
    _scan(tree, *tree.layout.place_queries(queries), edges, packet, stack, lists, extras)
    return lists.trimmed()


@kernel
def _scan(
    tree: Tree,
    placed: Singles,
    slack: Singles,
    edges: Integers,
    packet: Packet,
    stack: _Stack,
    lists: Shortlists,
    extras: Extras | None,
) -> None:
    for number in range(len(edges) - 1):
        first, seats = edges[number], edges[number + 1] - edges[number]
        store(packet.candidates.limit, (0,), spread(CLOSED))
        has_blank = False
        for seat in range(seats):
            take_seat(tree.layout, packet, seat, placed, first + seat, slack[first + seat])
            has_blank |= packet.has_blank[seat]
            if extras is not None:
                seat_floors(tree.layout, extras.floors, packet.axes, seat, extras.seated_floors)
        _walk(tree, packet, first, has_blank, stack, extras)
        for seat in range(seats):
            leave_seat(packet, seat, first + seat, lists, extras)


@step
def _walk(tree: Tree, packet: Packet, first: int, has_blank: bool, stack: _Stack, extras: Extras | None) -> None:
    """Go depth first, into the child that most queries are nearer to, past nodes that none can use."""
    (nodes, bounds), top = stack, 0
    nodes[0] = 0
    store(bounds, (0, 0), spread(ZERO))
    while top >= 0:
        limits = load(packet.candidates.limit, (0,))
        hopeful, left = as_bits(load(bounds, (top, 0)) <= limits), tree.child[nodes[top]]
        if extras is not None:
            hopeful &= have_earlier(extras.fair, nodes[top], extras.asking, first)
        if hopeful and left >= 0:
            for side in range(2):
                store(bounds, (top + side, 0), _bound(tree, left + side, packet, has_blank, extras))
            lefts, rights = load(bounds, (top, 0)), load(bounds, (top + 1, 0))
            lean = count_bits(as_bits(lefts < rights) & hopeful)
            lean -= count_bits(as_bits(rights < lefts) & hopeful)
            nodes[top], nodes[top + 1] = (left + 1, left) if lean > 0 else (left, left + 1)
            if lean > 0:
                store(bounds, (top, 0), rights)
                store(bounds, (top + 1, 0), lefts)
            top += 1
            continue
        while hopeful:
            seat, hopeful = pop_bit(hopeful)
            totals = measure_leaf(tree, ~left, packet, seat, extras)
            admit(tree, ~left, packet, seat, first + np.int64(seat), totals, extras)  # type: ignore[arg-type]
        top -= 1


@step
def _bound(tree: Tree, node: int, packet: Packet, has_blank: bool, extras: Extras | None) -> Lanes:
    """For each query, the least total that a point under the node can have."""
    layout, bounds, plain_end = tree.layout, spread(ZERO), 0
    if not has_blank:
        for axis in range(layout.starts[SQUARED]):
            bounds += outside(tree, node, axis, load(packet.axes, (axis, 0)))
        for axis in range(layout.starts[SQUARED], layout.starts[OTHER]):
            gaps = outside(tree, node, axis, load(packet.axes, (axis, 0)))
            bounds += gaps * gaps
        plain_end = layout.starts[OTHER]
    for axis in range(plain_end, layout.starts[CIRCLE]):
        values = load(packet.axes, (axis, 0))
        bounds += capped(tree, node, axis, values, axis_cost(layout, axis, outside(tree, node, axis, values)))
    for column in range(len(packet.codes)):
        is_absent = (load(packet.code_bits, (column, 0)) & tree.present[node, column]) == 0
        bounds = where(is_absent, bounds + layout.mismatch[layout.starts[TALLIED] + column], bounds)
    if extras is not None:
        bounds += shape_bounds(tree, node, packet.axes, extras.floors, extras.seated_floors)
    return bounds
