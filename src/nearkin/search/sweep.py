"""Search with a wide measure: visit every leaf, a tile at a time, whose products stay in the processor's cache."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Integers, Singles
from nearkin.compiled import kernel, step
from nearkin.search.lanes import WIDTH, ZERO, Lanes, as_bits, load, root, spread, where
from nearkin.search.layout import MARGIN, OVERFLOW, Layout
from nearkin.search.packet import Extras, Packet, Shortlists, admit, leave_seat, measure_leaf, take_seat
from nearkin.search.terms import Term, Terms
from nearkin.search.tree import Tree
from nearkin.search.wide import Form, Rough, Side, Wide

TILE = 2**18  # products
SPARE = 1e-6  # covers the rounding of a product that is needed
LARGEST_GAP = 2.0  # under COSINE and JACCARD


class _Wides(NamedTuple):
    """The wide terms, one in each line."""

    form: Integers
    power: Integers
    factor: Singles  # takes in the term's scale and weight
    blank: Singles
    asked_sizes: Singles  # x seat
    sizes: Singles  # x point, in the order of the leaves


def sweep(
    tree: Tree,
    roughs: Mapping[int, Rough],
    terms: Terms,
    queries: Floats,
    k: int,
    room: int,
    horizon: float,
    extras: Extras,
) -> Shortlists:
    """Shortlist at most `room` points for each query. `roughs` has the leaves' values for each wide term."""
    each, sides = [terms.each[column] for column in roughs], []
    placed, slack = tree.layout.place_queries(queries)
    for (column, rough), term in zip(roughs.items(), each, strict=True):
        assert isinstance(term.measure, Wide)
        sides.append(rough.meet(term.measure, queries[:, column].copy()))
        slack += MARGIN * _factor(term) * _errors(term, term.measure.form, sides[-1])
    wides = _Wides(
        np.array([term.measure.form for term in each if isinstance(term.measure, Wide)], np.int64),
        np.array([term.power for term in each], np.int64),
        np.array(list(map(_factor, each)), np.float32),
        np.array([term.blank for term in each], np.float32),
        np.stack([side.sizes for side in sides]),
        np.stack([rough.sizes for rough in roughs.values()]),
    )
    stretch = tree.layout.stretch + MARGIN * sum(rough.error for rough in roughs.values())
    packet, lists = (
        Packet.empty(tree, len(queries), k, room, np.float32(stretch), horizon),
        Shortlists.empty(len(queries), room),
    )
    _take_seats(tree.layout, packet, placed, slack)
    leaves = min(max(TILE // len(queries), *(rough.tile for rough in roughs.values())) // WIDTH, len(tree.filled))
    buffer = np.empty(len(sides) * len(queries) * leaves * WIDTH, np.float32)
    for first in range(0, len(tree.filled), leaves):
        shape = len(sides), len(queries), min(leaves, len(tree.filled) - first) * WIDTH
        products = buffer[: shape[0] * shape[1] * shape[2]].reshape(shape)
        with np.errstate(all="ignore"):
            for side, part in zip(sides, products, strict=True):
                side.multiply(first * WIDTH, part)
        _visit(tree, first, wides, products, packet, extras)
    _leave_seats(packet, lists, extras)
    return lists.trimmed()


def _factor(term: Term) -> float:
    return float(term.weight * term.scale**term.power)


def _errors(term: Term, form: Form, side: Side) -> Floats:
    """How far each query's gaps, raised to the term's power, may be off."""
    if form is not Form.EUCLIDEAN:
        return side.errors * (2 * LARGEST_GAP) ** (term.power - 1)
    return np.where(side.sizes > OVERFLOW, np.inf, (side.errors + 1 / OVERFLOW) ** (term.power / 2))


@kernel
def _take_seats(layout: Layout, packet: Packet, placed: Singles, slack: Singles) -> None:
    for seat in range(len(placed)):
        take_seat(layout, packet, seat, placed, seat, slack[seat])


@kernel
def _leave_seats(packet: Packet, lists: Shortlists, extras: Extras) -> None:
    for seat in range(len(lists.crowded)):
        leave_seat(packet, seat, seat, lists, extras)


@kernel
def _visit(tree: Tree, first: int, wides: _Wides, products: Singles, packet: Packet, extras: Extras) -> None:
    has_narrow = len(tree.layout.term) > 0
    # A first term that alone puts a whole leaf past the limit spares the rest of the work.
    can_skip = wides.form[0] == Form.COSINE and wides.power[0] == 1 and wides.blank[0] >= wides.factor[0] > 0
    for seat in range(products.shape[1]):
        for lane in range(0, products.shape[2], WIDTH):
            needed = np.float32(1 - SPARE) - packet.candidates.limit[seat] / wides.factor[0]
            if can_skip and not as_bits(load(products, (0, seat, lane)) > needed):
                continue
            leaf = first + lane // WIDTH
            totals = measure_leaf(tree, leaf, packet, seat, extras) if has_narrow else spread(ZERO)
            for term in range(len(products)):
                totals += _cost(wides, term, seat, leaf, load(products, (term, seat, lane)))
            admit(tree, leaf, packet, seat, seat, totals, extras)


@step
def _cost(wides: _Wides, term: int, seat: int, leaf: int, products: Lanes) -> Lanes:
    form, power = wides.form[term], wides.power[term]
    sizes = load(wides.sizes, (term, leaf * WIDTH)) + wides.asked_sizes[term, seat]
    gaps = sizes - products * np.float32(2)
    gaps = where(gaps != gaps, np.inf, where(gaps < ZERO, ZERO, gaps))  # NaN, of a blank or an overflow
    if form == Form.EUCLIDEAN:
        gaps = root(gaps) if power == 1 else gaps
    else:
        gaps = gaps * np.float32(0.5) if form == Form.COSINE else gaps / (sizes - products)
        gaps = gaps if power == 1 else gaps * gaps
    return where(sizes != sizes, wides.blank[term], gaps * wides.factor[term])
