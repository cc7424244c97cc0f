"""The search as its callers see it."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, owners_of, places_in, starts_of
from nearkin.search.lanes import WIDTH
from nearkin.search.nearest import LeftOut, Nearest, each_entity_once, settle
from nearkin.search.packet import Shortlists
from nearkin.search.partition import Partition
from nearkin.search.points import Points
from nearkin.search.segment import Segment
from nearkin.search.terms import Novel, Terms
from nearkin.threads import one_blas_thread, run_in_blocks, thread_count

TIE_ROOM = 500  # points that may tie for a query's last place before it is searched again with more room
MORE_ROOM = 16
BLOCK_ENTRIES = 2**21  # the most candidates that a thread holds at once, unless a single query has more
BLOCK_RESULTS = 2**16  # neighbors in a block, so that its arrays stay in the processor's cache
SWEPT_SEATS = 512  # queries in a sweep; a matrix product needs some hundreds to reach its speed
LARGEST_ADDED_SHARE = 0.1  # added points get a small tree of their own, up to this share of the main one


@dataclass(frozen=True, eq=False)
class Index:
    """Rows, ready to be searched under some terms."""

    terms: Terms
    points: Points
    segments: tuple[Segment, ...]
    main_size: int  # the points in the first segment

    @classmethod
    def of(cls, terms: Terms, points: Points) -> Self:
        return cls(terms, points, (Segment.of(terms, points.coordinates, 0),), len(points))

    def extended(self, terms: Terms, rows: Floats) -> Self:
        """This index with further rows, without building its main tree again if they are few.

        The terms must give the old rows the same costs as before.
        """
        points = self.points.extended(rows)
        added = len(points) - self.main_size
        if added > LARGEST_ADDED_SHARE * self.main_size or self.segments[0].roughs:
            return self.of(terms, points)
        small = [Segment.of(terms, points.coordinates, self.main_size)] if added else []
        return type(self)(terms, points, (self.segments[0], *small), self.main_size)

    def search[Digest](
        self,
        queries: Floats,
        k: int,
        left_out: LeftOut,
        digest: Callable[[Nearest], Digest],
        novel: Novel | None = None,
        *,
        sharing: bool = True,
        horizon: float = np.inf,
    ) -> list[Digest]:
        """Find each query's k nearest rows, and return what `digest` makes of them.

        Queries reach `digest` a block at a time, in no set order and on several threads. Only its
        results are kept, so that even a tie among all rows takes little memory. With `sharing`, the rows
        of an entity that tie for its place all get a part of it. A search with a wide measure passes
        over rows beyond the `horizon`, as float32 sees it.
        """
        terms, k = self.terms.knowing(novel or {}), min(k, len(self.points.of_row))
        # A point has one row at least, and one point may be left out whole.
        wanted = min(k + bool(left_out.rows.any()), len(self.points))
        digests: list[Digest] = []

        def answer(asked: Integers, edges: Integers, room: int) -> Integers:
            block = queries.take(asked, axis=0)
            starts, points, crowded = _merge(
                [part.shortlist(terms, block, edges, wanted, room, horizon) for part in self.segments]
            )
            again = asked[crowded]
            if len(again):
                asked, starts = asked[~crowded], starts[np.append(~crowded, True)]
            if len(asked):
                nearest = settle(terms, self.points, queries, asked, starts, points, left_out)
                if self._entities:
                    each_entity_once(nearest, terms, self.points, self._entities, sharing=sharing)
                digests.append(digest(nearest.first(k)))
            return again

        is_flat, room = bool(self.segments[0].roughs), 2 * wanted + TIE_ROOM
        waiting, edges = (
            self._packets(queries) if not is_flat else (np.arange(len(queries)), np.array([0, len(queries)]))
        )
        with one_blas_thread if is_flat else nullcontext():
            while len(waiting):
                room = min(room, len(self.points))
                waiting = _answer_all(answer, waiting, edges, wanted, room, is_flat)
                edges, room = np.array([0, len(waiting)]), room * MORE_ROOM
        return digests

    def tour(self) -> Integers:
        """For each point, the place of its leaf on a walk through the tree, where similar ones adjoin."""
        order, edges = self._packets(self.points.coordinates)
        return owners_of(edges)[places_in(order)]

    @cached_property
    def _entities(self) -> int:
        """A bound on their codes, or 0 without that guard."""
        extras = self.segments[-1].extras
        return extras[0].known if extras else 0

    def _packets(self, queries: Floats) -> tuple[Integers, Integers]:
        """The queries in an order that puts similar ones together, and the edges between their packets."""
        if len(queries) <= WIDTH:
            return np.arange(len(queries)), np.array([0, len(queries)])
        layout = self.segments[0].tree.layout
        partition = Partition.of(layout, layout.place(queries))
        return partition.order, partition.edges()


def _answer_all(
    answer: Callable[[Integers, Integers, int], Integers],
    order: Integers,
    edges: Integers,
    k: int,
    room: int,
    is_flat: bool,
) -> Integers:
    """Hand the packets to `answer` in blocks, and return the queries that need more room."""
    seats = int(np.clip(-(-len(order) // (3 * thread_count() - 2)), WIDTH, SWEPT_SEATS)) if is_flat else WIDTH
    seats = max(1, min(seats, BLOCK_ENTRIES // room))
    if len(order) > seats and np.diff(edges).max() > seats:
        edges = np.union1d(edges, np.arange(0, len(order), seats))
    crowded: list[Integers] = []

    def work(start: int, stop: int) -> None:
        first, last = edges[start], edges[stop]
        crowded.append(answer(order[first:last], edges[start : stop + 1] - first, room))

    largest = 1 if is_flat else min(BLOCK_ENTRIES // room, BLOCK_RESULTS // k) // seats
    run_in_blocks(work, len(edges) - 1, max(1, largest), "Searching")
    return np.concatenate(crowded)


def _merge(shortlists: Sequence[Shortlists]) -> Shortlists:
    """One shortlist for each query, from those that several segments gave it."""
    if len(shortlists) == 1:
        return shortlists[0]
    crowded: Flags = np.any([lists.crowded for lists in shortlists], axis=0)
    queries = np.concatenate([owners_of(lists.starts) for lists in shortlists])
    points = np.concatenate([lists.points for lists in shortlists])[~crowded[queries]]
    queries = queries[~crowded[queries]]
    starts = starts_of(np.bincount(queries, minlength=len(crowded)))
    return Shortlists(starts, points[np.argsort(queries, kind="stable")], crowded)
