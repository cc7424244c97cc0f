"""The one top-k: exact totals in float64, where rows that tie for the last place share it."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, owners_of, starts_of
from nearkin.compiled import kernel
from nearkin.search.points import Points
from nearkin.search.sorting import sort_into
from nearkin.search.terms import Differences, Guard, Terms, total_between

TIE = 1e-9  # totals that differ by less than this share are equal: the rest is rounding


class LeftOut(NamedTuple):
    """For each query, so many rows of one point may not be its neighbors."""

    point: Integers  # -1 for none
    rows: Integers


class Nearest(NamedTuple):
    """Entries `starts[i]:starts[i + 1]` are the nearest points of `queries[i]`, nearest first."""

    queries: Integers
    starts: Integers
    points: Integers
    totals: Floats
    rows: Integers  # how many of the point's rows may be neighbors
    shares: Floats  # how much of a place each of them gets: 1, or less in a tie for the last or for an entity's

    def where(self, kept: Flags) -> Nearest:
        """Some of the entries."""
        starts = starts_of(kept.astype(np.int64))[self.starts]
        return Nearest(self.queries, starts, self.points[kept], self.totals[kept], self.rows[kept], self.shares[kept])

    def first(self, k: int) -> Nearest:
        """The k nearest rows among these, with all that tie with the k-th."""
        size = len(self.points)
        points, rows = np.empty((2, size), np.int64)
        totals, shares = np.empty((2, size))
        starts = np.zeros_like(self.starts)
        _keep_first(self, k, Nearest(self.queries, starts, points, totals, rows, shares))
        end = starts[-1]
        return Nearest(self.queries, starts, points[:end], totals[:end], rows[:end], shares[:end])


def settle(
    terms: Terms,
    points: Points,
    queries: Floats,
    asked: Integers,
    starts: Integers,
    shortlisted: Integers,
    left_out: LeftOut,
) -> Nearest:
    """Measure and sort the shortlists of the queries `asked`. Every row has a whole place, until `first`."""
    in_order, rows = np.empty((2, len(shortlisted)), np.int64)
    totals, unsorted = np.empty(len(shortlisted)), np.zeros(len(shortlisted))
    for column in terms.measures:
        unsorted += terms.measured(column, queries, asked[owners_of(starts)], points.coordinates, shortlisted)
    nearest = Nearest(asked, starts, in_order, totals, rows, np.ones(len(shortlisted)))
    _measure(terms.differences, points.coordinates, points.sizes, queries, left_out, shortlisted, unsorted, nearest)
    return nearest


def each_entity_once(nearest: Nearest, terms: Terms, points: Points, entities: int, *, sharing: bool) -> None:
    """Leave each entity only its nearest row; of several as near, the latest.

    Rows that still tie share the entity's one place or, without `sharing`, the first by content has it.
    """
    codes = points.coordinates[nearest.points, terms.guards[Guard.ENTITY]]
    time = terms.guards.get(Guard.TIME)
    times = np.zeros(len(codes)) if time is None else points.coordinates[nearest.points, time]
    ranks = np.zeros_like(nearest.points) if sharing else points.ranks[nearest.points]
    leaders, rows = np.empty((2, entities), np.int64)
    _mark_leaders(nearest, np.fmax(codes, -1).astype(np.int64), times, ranks, leaders, rows)
    if not sharing:
        nearest.rows[nearest.shares < 1], nearest.shares[:] = 1, 1.0


@kernel
def _mark_leaders(
    nearest: Nearest, entities: Integers, times: Floats, ranks: Integers, leaders: Integers, rows: Integers
) -> None:
    for number in range(len(nearest.queries)):
        entries = range(nearest.starts[number], nearest.starts[number + 1])
        for entry in entries:
            if entities[entry] >= 0:
                leaders[entities[entry]], rows[entities[entry]] = -1, 0
        for entry in entries:
            if entities[entry] >= 0 and nearest.rows[entry]:
                leader = leaders[entities[entry]]
                if leader >= 0 and nearest.totals[entry] > nearest.totals[leader] * (1 + TIE):
                    nearest.rows[entry] = 0
                elif leader < 0 or (-times[entry], ranks[entry]) < (-times[leader], ranks[leader]):
                    leaders[entities[entry]] = entry
        for entry in entries:
            if entities[entry] >= 0 and nearest.rows[entry]:
                leader = leaders[entities[entry]]
                nearest.rows[entry] *= times[entry] == times[leader] and ranks[entry] == ranks[leader]
                rows[entities[entry]] += nearest.rows[entry]
        for entry in entries:
            if entities[entry] >= 0 and nearest.rows[entry]:
                nearest.shares[entry] = 1 / rows[entities[entry]]


@kernel
def _measure(
    terms: Differences,
    coordinates: Floats,
    sizes: Integers,
    queries: Floats,
    left_out: LeftOut,
    shortlisted: Integers,
    unsorted: Floats,
    nearest: Nearest,
) -> None:
    for number, query in enumerate(nearest.queries):
        for entry in range(nearest.starts[number], nearest.starts[number + 1]):
            unsorted[entry] += total_between(terms, queries, query, coordinates, shortlisted[entry])
    # In a pass of its own, since vector loads are slow to read what was only just written one by one.
    for number, query in enumerate(nearest.queries):
        start, stop = nearest.starts[number], nearest.starts[number + 1]
        sort_into(unsorted[start:stop], shortlisted[start:stop], nearest.totals[start:stop], nearest.points[start:stop])
        for entry in range(start, stop):
            point = nearest.points[entry]
            nearest.rows[entry] = sizes[point] - (left_out.rows[query] if point == left_out.point[query] else 0)


@kernel
def _keep_first(nearest: Nearest, k: int, kept: Nearest) -> None:
    end = 0
    for number in range(len(nearest.queries)):
        start, stop = nearest.starts[number], nearest.starts[number + 1]
        places, last = 0.0, np.inf
        for entry in range(start, stop):
            places += nearest.rows[entry] * nearest.shares[entry]
            if places >= k * (1 - TIE):
                last = nearest.totals[entry]
                break
        sure = tied = 0.0
        first_tied = end
        for entry in range(start, stop):
            total, rows = nearest.totals[entry], nearest.rows[entry]
            if total > last * (1 + TIE):
                break
            if rows:
                kept.points[end], kept.totals[end], kept.rows[end] = nearest.points[entry], total, rows
                kept.shares[end] = share = nearest.shares[entry]
                end += 1
                if total < last * (1 - TIE):
                    sure, first_tied = sure + rows * share, end
                else:
                    tied += rows * share
        for entry in range(first_tied, end):
            kept.shares[entry] *= (k - sure) / tied
        kept.starts[number + 1] = end
