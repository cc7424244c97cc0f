"""Gaps between sparse vectors: sets of tags, and the weighted words of texts."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Integers, Numbers, Singles, starts_of
from nearkin.compiled import kernel, step
from nearkin.ragged import Lists
from nearkin.search.lanes import WIDTH, load, spread, store
from nearkin.search.wide import SINGLE, Form, Side, Wide

NOISE = 1e-13  # a smaller gap between two texts is float64's rounding
DENSE_SHARE = 0.08  # an item that more rows have is cheaper to multiply in lanes than to look up


NO_LISTS = Lists(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Sparse(Wide):
    """No weight is negative. Under JACCARD all are 1, and no list is empty."""

    form: Form
    stored: Lists
    novel: Lists = NO_LISTS
    asking: Lists | None = None  # the stored values as queries, where those are weighted differently

    @cached_property
    def items(self) -> int:
        """A bound on the stored ones."""
        return int(self.stored.items.max(initial=-1)) + 1

    def between(self, these: Integers, those: Integers) -> Floats:
        products = np.empty(len(these))
        _multiply(self._queries, self.stored, these, those, np.zeros(self.items), products)
        return self._gaps(products, these, those)

    def among(self, starts: Integers, codes: Floats, these: Integers, those: Integers) -> Floats:
        """The same within groups of stored values. `these` and `those` list the pairs, the later one first."""
        known = np.fmax(codes, -1).astype(np.int64)
        entries = starts_of(np.where(known < 0, 0, self.stored.starts[known + 1] - self.stored.starts[known]))
        room, products = np.diff(entries[starts]).max(initial=0), np.zeros(len(these))
        buckets = np.zeros((self.items, 2), np.int32), np.empty(room, np.int32), np.empty(room)
        _multiply_among(self.stored, starts, known, *buckets, products)
        return self._gaps(products, known[these], known[those]) + 0 * (codes[these] + codes[those])

    def shared(self, starts: Integers, these: Integers, those: Integers, weights: Floats) -> Lists:
        """For each query and its group of stored values, the weighted sum of their products, item by item."""
        ends = starts_of(self._lengths[these])
        parts = Lists(ends, np.empty(ends[-1], np.int32), np.empty(ends[-1]))
        _share(self._queries, self.stored, starts, these, those, weights, np.zeros(self.items), parts)
        return parts

    def rough(self, codes: Floats) -> _Postings:
        return _Postings.of(self, codes)

    def sizes(self, codes: Floats) -> Singles:
        sizes = self._lengths[np.nan_to_num(codes).astype(np.int64)] if self.form is Form.JACCARD else 1
        return (sizes + 0 * codes).astype(np.float32)

    @property
    def _queries(self) -> tuple[Lists, Lists]:
        return self.asking or self.stored, self.novel

    @cached_property
    def _lengths(self) -> Integers:
        """By coordinate, with a spare one in case there is none."""
        return np.concatenate([np.diff(self.stored.starts), [0], np.diff(self.novel.starts)[::-1]])

    def _gaps(self, products: Floats, these: Integers, those: Integers) -> Floats:
        if self.form is Form.JACCARD:
            return np.asarray(1 - products / np.maximum(self._lengths[these] + self._lengths[those] - products, 1))
        return np.where(products < 1 - NOISE, 1 - products, 0.0)


class _Index(NamedTuple):
    starts: Integers  # by item, in `rows` and `weights`; a dense item has none
    rows: Numbers
    weights: Singles
    slots: Numbers  # by item: its line in `dense`, or -1
    dense: Singles  # leaf x line x lane


class _Plan(NamedTuple):
    """The items of some queries, the dense ones of each first. The others have cursors in their postings."""

    edges: Integers  # seat x (start, end of the dense, end)
    places: Integers  # entry x (line or cursor, end of its postings)
    weights: Singles


@dataclass(frozen=True, eq=False)
class _Postings:
    """For each item, the rows that have it."""

    tile: ClassVar[int] = 2048
    error: ClassVar[float] = 0.0
    sizes: Singles
    index: _Index

    @classmethod
    def of(cls, measure: Sparse, codes: Floats) -> Self:
        known, counts = np.fmax(codes, -1).astype(np.int64), np.zeros(measure.items, np.int64)
        _count(measure.stored, known, counts)
        is_dense = counts > DENSE_SHARE * len(codes)
        starts = starts_of(np.where(is_dense, 0, counts))
        slots = np.where(is_dense, is_dense.cumsum() - 1, -1).astype(np.int32)
        dense = np.zeros((len(codes) // WIDTH, is_dense.sum(), WIDTH), np.float32)
        index = _Index(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32), slots, dense)
        _post(measure.stored, known, index, starts[:-1].copy())
        return cls(measure.sizes(codes), index)

    def meet(self, measure: Wide, codes: Floats) -> Side:
        assert isinstance(measure, Sparse)
        lengths = np.where(np.isnan(codes), 0, measure._lengths[np.nan_to_num(codes).astype(np.int64)])
        entries = int(lengths.sum())
        plan = _Plan(
            np.empty((len(codes), 3), np.int64), np.empty((entries, 2), np.int64), np.empty(entries, np.float32)
        )
        _plan(measure._queries, codes, self.index, plan)

        def multiply(first: int, products: Singles) -> None:
            _add_up(self.index, plan, first, products)

        # Sums of ones are exact. Otherwise each item may round a product that is at most 1.
        return Side(measure.sizes(codes), (4 + lengths * (measure.form is not Form.JACCARD)) * SINGLE, multiply)


@step
def _query(queries: tuple[Lists, Lists], code: int) -> tuple[Numbers, Floats]:
    lists, vector = (queries[0], code) if code >= 0 else (queries[1], ~code)
    start, stop = lists.starts[vector], lists.starts[vector + 1]
    return lists.items[start:stop], lists.weights[start:stop]


@step
def _span(lists: Lists, vector: int) -> range:
    """Its entries; none for a blank."""
    start, stop = (lists.starts[vector], lists.starts[vector + 1]) if vector >= 0 else (0, 0)
    return range(np.uint64(start), np.uint64(stop))


@kernel
def _multiply(
    queries: tuple[Lists, Lists], stored: Lists, these: Integers, those: Integers, spread_out: Floats, products: Floats
) -> None:
    """A query is written out in full for as long as it lasts, so that a product is one pass over the other."""
    pair = 0
    while pair < len(these):
        this = these[pair]
        items, weights = _query(queries, this)
        for entry, item in enumerate(items):
            if item < len(spread_out):
                spread_out[item] = weights[entry]
        while pair < len(these) and these[pair] == this:
            total = 0.0
            for entry in _span(stored, those[pair]):
                total += stored.weights[entry] * spread_out[np.uint32(stored.items[entry])]
            products[pair] = total
            pair += 1
        for item in items:
            if item < len(spread_out):
                spread_out[item] = 0


@kernel
def _share(
    queries: tuple[Lists, Lists],
    stored: Lists,
    runs: Integers,
    these: Integers,
    those: Integers,
    weights: Floats,
    sums: Floats,
    parts: Lists,
) -> None:
    for run in range(len(runs) - 1):
        items, own = _query(queries, these[run])
        for item in items:
            if item < len(sums):
                sums[item] = 0
        for pair in range(runs[run], runs[run + 1]):
            for entry in _span(stored, those[pair]):
                sums[stored.items[entry]] += weights[pair] * stored.weights[entry]
        for entry, item in enumerate(items):
            parts.items[parts.starts[run] + entry] = item
            parts.weights[parts.starts[run] + entry] = own[entry] * sums[item] if item < len(sums) else 0.0


@kernel
def _multiply_among(
    stored: Lists,
    starts: Integers,
    codes: Integers,
    buckets: Numbers,
    members: Numbers,
    weights: Floats,
    products: Floats,
) -> None:
    """Each item has a bucket (start, size) of the members so far that have it, so only shared items cost work."""
    first_pair = 0
    for group in range(len(starts) - 1):
        vectors, used = codes[starts[group] : starts[group + 1]], 0
        for vector in vectors:
            for entry in _span(stored, vector):
                buckets[np.uint32(stored.items[entry]), 0] -= 1  # until it is placed, less its length
        for member, vector in enumerate(vectors):
            line = products[first_pair : first_pair + member]
            for entry in _span(stored, vector):
                item, weight = np.uint32(stored.items[entry]), stored.weights[entry]
                start, size = buckets[item, 0], buckets[item, 1]
                start, used = (used, used - start) if start < 0 else (start, used)
                end = np.uint64(start + size)
                for place in range(np.uint64(start), end):
                    line[np.uint32(members[place])] += weight * weights[place]
                members[end], weights[end], buckets[item, 0], buckets[item, 1] = member, weight, start, size + 1
            first_pair += member
        for vector in vectors:
            for entry in _span(stored, vector):
                buckets[np.uint32(stored.items[entry]), 0] = buckets[np.uint32(stored.items[entry]), 1] = 0


@kernel
def _count(stored: Lists, codes: Integers, counts: Integers) -> None:
    for code in codes:
        for entry in _span(stored, code):
            counts[stored.items[entry]] += stored.weights[entry] > 0


@kernel
def _post(stored: Lists, codes: Integers, index: _Index, cursors: Integers) -> None:
    for row, code in enumerate(codes):
        for entry in _span(stored, code):
            item, weight = stored.items[entry], stored.weights[entry]
            if index.slots[item] >= 0:
                index.dense[row // WIDTH, index.slots[item], row % WIDTH] = weight
            elif weight > 0:
                index.rows[cursors[item]], index.weights[cursors[item]] = row, weight
                cursors[item] += 1


@kernel
def _plan(queries: tuple[Lists, Lists], codes: Floats, index: _Index, plan: _Plan) -> None:
    used = 0
    for seat, code in enumerate(codes):
        plan.edges[seat, 0] = plan.edges[seat, 1] = plan.edges[seat, 2] = used
        if code == code:
            items, weights = _query(queries, int(code))
            for part in range(2):
                for entry, item in enumerate(items):
                    if item < len(index.slots) and weights[entry] > 0 and (index.slots[item] < 0) == part:
                        plan.places[used, 0] = index.starts[item] if part else index.slots[item]
                        plan.places[used, 1], plan.weights[used] = index.starts[item + 1], weights[entry]
                        used += 1
                plan.edges[seat, part + 1] = used


@kernel
def _add_up(index: _Index, plan: _Plan, first: int, products: Singles) -> None:
    for lane in range(0, products.shape[1], WIDTH):
        leaf = (first + lane) // WIDTH
        for seat in range(len(products)):
            sums = spread(np.float32(0))
            for entry in range(np.uint64(plan.edges[seat, 0]), np.uint64(plan.edges[seat, 1])):
                sums += load(index.dense, (leaf, plan.places[entry, 0], 0)) * plan.weights[entry]
            store(products, (seat, lane), sums)
    for seat in range(len(products)):
        line = products[seat]
        for entry in range(plan.edges[seat, 1], plan.edges[seat, 2]):
            place, end, weight = np.uint64(plan.places[entry, 0]), np.uint64(plan.places[entry, 1]), plan.weights[entry]
            while place < end and index.rows[place] - first < len(line):
                line[np.uint64(index.rows[place] - first)] += weight * index.weights[place]
                place += np.uint64(1)
            plan.places[entry, 0] = place
