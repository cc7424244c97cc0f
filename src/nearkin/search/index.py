"""The search as its callers see it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, owners_of, places_in, starts_of
from nearkin.search.lanes import WIDTH
from nearkin.search.nearest import LeftOut, Nearest, settle
from nearkin.search.partition import Partition
from nearkin.search.points import Points
from nearkin.search.scan import Shortlists, scan
from nearkin.search.terms import Terms
from nearkin.search.tree import Tree
from nearkin.threads import run_in_blocks

Digest = TypeVar("Digest")

TIE_ROOM = 500  # points that may tie for a query's last place before it is searched again with more room
MORE_ROOM = 16
BLOCK_ENTRIES = 2**21  # the most candidates that a thread holds at once, unless a single query has more
BLOCK_RESULTS = 2**16  # neighbors in a block, so that its arrays stay in the processor's cache
LARGEST_ADDED_SHARE = 0.1  # added points get a small tree of their own, up to this share of the main one


@dataclass(frozen=True, eq=False)
class Index:
    """Rows, ready to be searched under some terms."""

    terms: Terms
    points: Points
    trees: tuple[Tree, ...]
    main_size: int  # the points in the first tree

    @classmethod
    def of(cls, terms: Terms, points: Points) -> Self:
        return cls(terms, points, (Tree.of(terms, points.coordinates, 0),), len(points))

    def extended(self, rows: Floats) -> Self:
        """This index with further rows, without building its main tree again if they are few."""
        points = self.points.extended(rows)
        added = len(points) - self.main_size
        if added > LARGEST_ADDED_SHARE * self.main_size:
            return self.of(self.terms, points)
        small = [Tree.of(self.terms, points.coordinates, self.main_size)] if added else []
        return type(self)(self.terms, points, (self.trees[0], *small), self.main_size)

    def search(
        self, queries: Floats, k: int, left_out: LeftOut, digest: Callable[[Nearest], Digest]
    ) -> list[Digest]:
        """Find each query's k nearest rows, and return what `digest` makes of them.

        Queries reach `digest` a block at a time, in no set order and on several threads. Only its
        results are kept, so that even a tie among all rows takes little memory.
        """
        k = min(k, len(self.points.of_row))
        # A point has one row at least, and one point may be left out whole.
        wanted = min(k + bool(left_out.rows.any()), len(self.points))
        digests: list[Digest] = []

        def answer(asked: Integers, edges: Integers, room: int) -> Integers:
            block = queries.take(asked, axis=0)
            starts, points, crowded = _merge([scan(tree, block, edges, wanted, room) for tree in self.trees])
            again = asked[crowded]
            if len(again):
                asked, starts = asked[~crowded], starts[np.append(~crowded, True)]
            if len(asked):
                digests.append(
                    digest(settle(self.terms, self.points, queries, asked, starts, points, left_out).first(k))
                )
            return again

        (waiting, edges), room = self._packets(queries), 2 * wanted + TIE_ROOM
        while len(waiting):
            room = min(room, len(self.points))
            waiting = _answer_all(answer, waiting, edges, wanted, room)
            edges, room = np.array([0, len(waiting)]), room * MORE_ROOM
        return digests

    def tour(self) -> Integers:
        """For each point, the place of its leaf on a walk through the tree, where similar ones adjoin."""
        order, edges = self._packets(self.points.coordinates)
        return owners_of(edges)[places_in(order)]

    def _packets(self, queries: Floats) -> tuple[Integers, Integers]:
        """The queries in an order that puts similar ones together, and the edges between their packets."""
        if len(queries) <= WIDTH:
            return np.arange(len(queries)), np.array([0, len(queries)])
        layout = self.trees[0].layout
        partition = Partition.of(layout, layout.place(queries)[0])
        return partition.order, partition.edges()


def _answer_all(
    answer: Callable[[Integers, Integers, int], Integers], order: Integers, edges: Integers, k: int, room: int
) -> Integers:
    """Hand the packets to `answer` in blocks, and return the queries that need more room."""
    seats = max(1, min(WIDTH, BLOCK_ENTRIES // room))
    if len(order) > seats and np.diff(edges).max() > seats:
        edges = np.union1d(edges, np.arange(0, len(order), seats))
    crowded: list[Integers] = []

    def work(start: int, stop: int) -> None:
        first, last = edges[start], edges[stop]
        crowded.append(answer(order[first:last], edges[start : stop + 1] - first, room))

    largest = min(BLOCK_ENTRIES // room, BLOCK_RESULTS // k) // seats
    run_in_blocks(work, len(edges) - 1, max(1, largest), "Searching")
    return np.concatenate(crowded)


def _merge(shortlists: Sequence[Shortlists]) -> Shortlists:
    """One shortlist for each query, from those that several trees gave it."""
    if len(shortlists) == 1:
        return shortlists[0]
    crowded: Flags = np.any([lists.crowded for lists in shortlists], axis=0)
    queries = np.concatenate([owners_of(lists.starts) for lists in shortlists])
    points = np.concatenate([lists.points for lists in shortlists])[~crowded[queries]]
    queries = queries[~crowded[queries]]
    starts = starts_of(np.bincount(queries, minlength=len(crowded)))
    return Shortlists(starts, points[np.argsort(queries, kind="stable")], crowded)
