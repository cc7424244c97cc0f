"""The guards at work: only earlier rows, never the query's own entity, and each other entity once."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Floats, Singles
from nearkin.compiled import step
from nearkin.search.candidates import Candidates, drop_beyond
from nearkin.search.kth import bound_kth
from nearkin.search.lanes import WIDTH, as_bits, load
from nearkin.search.terms import Guard, Terms
from nearkin.search.tree import Tree

type Counts = NDArray[np.uint32]
NOBODY = 2**32 - 1


class Fair(NamedTuple):
    """A tree's times, as ranks, and its entities. Without a guard, all are 0."""

    times: Floats  # the distinct ones, in order
    earliest: Counts  # by node
    ranks: Counts  # leaf x lane
    entities: Counts  # leaf x lane
    of_point: Counts  # the entities again, by point
    known: int  # entities; each point without one has a number of its own beyond those

    @classmethod
    def of(cls, terms: Terms, coordinates: Floats, tree: Tree) -> Self:
        times, ranks = np.zeros(1), np.zeros(len(coordinates), np.uint32)
        if Guard.TIME in terms.guards:
            times, ranks[:] = np.unique(coordinates[:, terms.guards[Guard.TIME]], return_inverse=True)
        known, entities = 0, np.zeros(len(coordinates), np.uint32)
        if Guard.ENTITY in terms.guards:
            codes = coordinates[:, terms.guards[Guard.ENTITY]]
            known = int(np.nanmax(codes, initial=0)) + 1
            entities[:] = np.where(np.isnan(codes), known + np.arange(len(codes)), codes)
        by_lane = ranks[tree.points]
        return cls(times, tree.least(by_lane), by_lane, entities[tree.points], entities, known)


class Asking(NamedTuple):
    """The times and entities of some queries, with padding for lanes; and room to work in."""

    ranks: Counts  # of the first time that is not earlier
    entities: Counts
    nearest: Singles  # by entity
    leaders: Singles  # their totals, end to end

    @classmethod
    def of(cls, terms: Terms, queries: Floats, fair: Fair, room: int) -> Self:
        ranks, entities = np.ones(len(queries) + WIDTH, np.uint32), np.full(len(queries), NOBODY, np.uint32)
        if Guard.TIME in terms.guards:
            ranks[: len(queries)] = fair.times.searchsorted(queries[:, terms.guards[Guard.TIME]])
        if fair.known:
            codes = queries[:, terms.guards[Guard.ENTITY]]
            entities[:] = np.where((codes >= 0) & (codes < fair.known), codes, NOBODY)
        nearest = np.empty(fair.known and fair.known + len(fair.of_point), np.float32)
        return cls(ranks, entities, nearest, np.empty(room + 2 * WIDTH, np.float32))


@step
def have_earlier(fair: Fair, node: int, asking: Asking, first: int) -> np.uint64:
    """Which of the queries from `first` on have an earlier point under a node."""
    return np.uint64(as_bits(load(asking.ranks, (first,)) > fair.earliest[node]))


@step
def allowed(fair: Fair, leaf: int, asking: Asking, query: int) -> np.uint64:
    """Which points of a leaf may be a query's neighbors."""
    is_earlier = load(fair.ranks, (leaf, 0)) < asking.ranks[query]
    return np.uint64(as_bits(is_earlier) & as_bits(load(fair.entities, (leaf, 0)) != asking.entities[query]))


@step
def cut_by_entity(
    candidates: Candidates, seat: int, k: int, stretch: np.float32, slack: np.float32, fair: Fair, asking: Asking
) -> None:
    """Like `cut`, but k counts entities, and each keeps only the points that may be its nearest."""
    totals, points, size, nearest = (
        candidates.totals[seat],
        candidates.points[seat],
        candidates.size[seat],
        asking.nearest,
    )
    for place in range(size):
        nearest[fair.of_point[points[place]]] = np.inf
    for place in range(size):
        entity = fair.of_point[points[place]]
        nearest[entity] = min(nearest[entity], totals[place])
    for place in range(size):
        if totals[place] > nearest[fair.of_point[points[place]]] * stretch + slack:
            totals[place] = np.nan
    entities = 0
    for place in range(size):
        entity = fair.of_point[points[place]]
        if nearest[entity] >= 0:
            asking.leaders[entities], nearest[entity] = nearest[entity], -1
            entities += 1
    kth = bound_kth(asking.leaders, entities, k) if entities >= k else np.float32(np.inf)
    drop_beyond(candidates, seat, k, kth * stretch + slack)
