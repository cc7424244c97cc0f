"""Circles, arcs and tables in lanes: their costs at a leaf, and their bounds at a node."""

from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Integers, Singles
from nearkin.compiled import step
from nearkin.search.lanes import WIDTH, ZERO, Lanes, gather, load, magnitude, root, spread, where
from nearkin.search.layout import ARC, CIRCLE, TABLE, TALLIED, Layout
from nearkin.search.tree import CEILING, HIGH, LOW, Tree

GROUPS = 64  # of neighboring ranks, for each of which a table's least cost is kept
# asin(s) / s as a polynomial in s squared, highest power first; up to one half it is within 2e-7.
ARCSINE = (0.099907106, -0.053542484, 0.060124278, 0.039013792, 0.075490742, 0.166650979, 1.00000008)


class Floors(NamedTuple):
    """For each table, query's rank and group of rows' ranks, the least cost."""

    costs: Singles  # all the tables' ranks x group
    group_size: Integers  # by column

    @classmethod
    def of(cls, layout: Layout) -> Self:
        sizes, floors = -(-layout.lines // GROUPS), np.zeros((layout.rank_start[-1], GROUPS), np.float32)
        for column in range(layout.starts[TABLE], layout.starts[TALLIED]):
            lines, first = layout.lines[column], layout.rank_start[column]
            table = layout.tables[layout.table_start[column] :][: lines**2].reshape(lines, lines)
            least = np.minimum.reduceat(table, np.arange(0, lines, sizes[column]), axis=1)
            floors[first : first + lines, : least.shape[1]] = least
        return cls(floors, sizes)


def seats_for_floors(layout: Layout) -> Singles:
    """Room for a packet's floors: table x group x seat."""
    return np.zeros((layout.starts[TALLIED] - layout.starts[TABLE], GROUPS, WIDTH), np.float32)


@step
def seat_floors(layout: Layout, floors: Floors, axes: Singles, seat: int, seated: Singles) -> None:
    for table in range(len(seated)):
        column = layout.starts[TABLE] + table
        for group in range(GROUPS):
            seated[table, group, seat] = floors.costs[layout.rank_start[column] + int(axes[column, seat]), group]


@step
def shape_costs(tree: Tree, leaf: int, axes: Singles, seat: int) -> Lanes:
    """What the shapes add between one query and the points of a leaf."""
    layout, totals = tree.layout, spread(ZERO)
    for axis in range(layout.starts[CIRCLE], layout.starts[ARC]):
        direct = magnitude(load(tree.axes, (leaf, axis, 0)) - axes[axis, seat])
        around = magnitude(direct - layout.period[axis])
        totals += _cost(layout, axis, where(around < direct, around, direct))
    for first in range(layout.starts[ARC], layout.starts[TABLE], 3):
        apart = together = spread(ZERO)
        for axis in range(first, first + 3):
            values, query = load(tree.axes, (leaf, axis, 0)), axes[axis, seat]
            gaps, sums = values - query, values + (query + 2 * layout.center[axis] * layout.factor[axis])
            apart, together = apart + gaps * gaps, together + sums * sums
        totals += _cost(layout, first, _arcs(apart, together, layout.factor[first]))
    for axis in range(layout.starts[TABLE], layout.starts[TALLIED]):
        line = layout.table_start[axis] + int(axes[axis, seat]) * layout.lines[axis]
        totals += gather(layout.tables, (line,), load(tree.axes, (leaf, axis, 0)))
    return totals


@step
def shape_bounds(tree: Tree, node: int, axes: Singles, floors: Floors, seated: Singles) -> Lanes:
    """For each query, the least that the shapes can add for a point under the node."""
    layout, ranges, bounds = tree.layout, tree.ranges, spread(ZERO)
    for axis in range(layout.starts[CIRCLE], layout.starts[ARC]):
        values = load(axes, (axis, 0))
        above, below = values - ranges[node, axis, LOW], spread(ranges[node, axis, HIGH]) - values
        around = spread(layout.period[axis]) - where(above > below, above, below)
        direct = outside(tree, node, axis, values)
        gaps = where(around < direct, where(around > ZERO, around, spread(ZERO)), direct)
        bounds += capped(tree, node, axis, values, _cost(layout, axis, gaps))
    for first in range(layout.starts[ARC], layout.starts[TABLE], 3):
        apart, radius = spread(ZERO), layout.factor[first]
        for axis in range(first, first + 3):
            gaps = outside(tree, node, axis, load(axes, (axis, 0)))
            apart += gaps * gaps
        # Too much for the other leg only shortens the arc, which keeps it a bound after rounding.
        arcs = _arcs(apart, magnitude(apart - 4.0001 * radius * radius), radius)
        bounds += capped(tree, node, first, load(axes, (first, 0)), _cost(layout, first, arcs))
    for table in range(len(seated)):
        axis, least = layout.starts[TABLE] + table, spread(np.float32(np.inf))
        size = floors.group_size[axis]
        for group in range(int(ranges[node, axis, LOW]) // size, int(ranges[node, axis, HIGH]) // size + 1):
            floor = load(seated, (table, group, 0))
            least = where(floor < least, floor, least)
        bounds += least
    return bounds


@step
def outside(tree: Tree, node: int, axis: int, values: Lanes) -> Lanes:
    """How far values lie beyond a node's range on an axis."""
    below, above = spread(tree.ranges[node, axis, LOW]) - values, values - tree.ranges[node, axis, HIGH]
    gaps = where(below > above, below, above)
    return where(gaps > ZERO, gaps, spread(ZERO))


@step
def capped(tree: Tree, node: int, axis: int, values: Lanes, costs: Lanes) -> Lanes:
    """Bounds on an axis, once the blanks among the queries and under the node are allowed for."""
    ceiling = spread(tree.ranges[node, axis, CEILING])
    return where(values != values, tree.layout.blank[axis], where(costs < ceiling, costs, ceiling))


@step
def _cost(layout: Layout, axis: int, gaps: Lanes) -> Lanes:
    return where(gaps != gaps, layout.blank[axis], gaps if layout.power[axis] == 1 else gaps * gaps)


@step
def _arcs(apart: Lanes, together: Lanes, radius: float) -> Lanes:
    """Arcs from the squared lengths of the difference and of the sum of two points on a sphere."""
    is_far = together < apart
    squares = where(is_far, together, apart)
    shares, ratios = squares * (0.25 / radius / radius), spread(ZERO)
    for coefficient in ARCSINE:
        ratios = ratios * shares + coefficient
    arcs = root(squares) * ratios
    return where(is_far, spread(np.float32(np.pi * radius)) - arcs, arcs)
