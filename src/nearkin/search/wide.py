"""Measures between values too wide for a tree: vectors, and sparse ones such as sets.

A coordinate is the number of a stored value, or else -1 less the number of a query's own. Each of these gaps
follows from the product of two values and their sizes, which `sweep` works out in float32 for all pairs.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from nearkin.arrays import Floats, Integers, Singles, entries_of, order_by, owners_of, starts_of
from nearkin.compiled import kernel

SINGLE = 2.0**-24  # float32's rounding
NOISE = 1e-24  # a smaller gap between two directions is float64's rounding
CENTER_SAMPLE = 1000


class Form(IntEnum):
    """How a gap follows from the product `p` of two values, and their sizes `a` and `b`."""

    COSINE = 0  # (a + b) / 2 - p, where the sizes are 1
    EUCLIDEAN = 1  # the root of a + b - 2 p
    JACCARD = 2  # 1 - p / (a + b - p)


class Side(NamedTuple):
    """Some queries, ready to meet the rows of a `Rough`."""

    sizes: Singles  # NaN for a blank
    errors: Floats  # how far each one's gaps may be off; under EUCLIDEAN, their squares
    multiply: Callable[[int, Singles], None]  # fills query x row, for the rows from a first one on, in order


class Rough(NamedTuple):
    """The values of some stored rows, in float32."""

    sizes: Singles
    error: float  # the share by which a gap may be off, besides a query's own error
    meet: Callable[["Wide", Floats], Side]  # takes the measure that knows the queries, and their coordinates


class Wide(ABC):
    width: ClassVar[int] = 1
    form: Form

    def gaps(self, these: Floats, those: Floats) -> Floats:
        gaps = np.full(these.shape[1], np.nan)
        known = (~np.isnan(these + those)).nonzero()[1]
        gaps[known] = self._between(these[0, known].astype(np.int64), those[0, known].astype(np.int64))
        return gaps

    @abstractmethod
    def _between(self, these: Integers, those: Integers) -> Floats: ...

    @abstractmethod
    def rough(self, codes: Floats) -> Rough: ...


@dataclass(frozen=True, eq=False)
class Vectors(Wide):
    """Under COSINE they have length 1."""

    form: Form
    stored: Floats
    novel: Floats

    def _between(self, these: Integers, those: Integers) -> Floats:
        squares = np.empty(len(these))
        _square_gaps(self.stored, self.novel, these, those, squares)
        return np.where(squares > NOISE, squares / 2, 0.0) if self.form is Form.COSINE else np.sqrt(squares)

    def rough(self, codes: Floats) -> Rough:
        center = np.zeros(self.stored.shape[1])
        if self.form is Form.EUCLIDEAN and len(self.stored):
            center = np.median(self.stored[:: 1 + len(self.stored) // CENTER_SAMPLE], axis=0)
        rows, sizes = self._singles(codes, center)
        # A product is off by a share of |q| |r|, and |r| is at most |q| plus the gap.
        share = (len(center) + 8) * SINGLE

        def meet(measure: Wide, asked: Floats) -> Side:
            assert isinstance(measure, Vectors)
            queries, own = measure._singles(asked, center)

            def multiply(first: int, products: Singles) -> None:
                np.matmul(queries, rows[first : first + products.shape[1]].T, out=products)

            return Side(own, np.nan_to_num(own, posinf=np.inf) * share * (4 if self.form else 1), multiply)

        return Rough(sizes, 3 * share, meet)

    def _singles(self, codes: Floats, center: Floats) -> tuple[Singles, Singles]:
        singles, sizes = np.zeros((len(codes), len(center)), np.float32), np.empty(len(codes), np.float32)
        _center(self.stored, self.novel, codes, center, singles, sizes)
        return singles, sizes


class Lists(NamedTuple):
    """Sparse vectors. Vector `v` has `weights` at `items`, which rise, from `starts[v]` to `starts[v + 1]`."""

    starts: Integers
    items: Integers
    weights: Floats

    def take(self, vectors: Integers) -> "Lists":
        entries = entries_of(self.starts, vectors)
        return Lists(starts_of(np.diff(self.starts)[vectors]), self.items[entries], self.weights[entries])

    def joined(self, more: "Lists") -> "Lists":
        starts = np.append(self.starts, self.starts[-1] + more.starts[1:])
        return Lists(starts, np.append(self.items, more.items), np.append(self.weights, more.weights))


NO_LISTS = Lists(np.zeros(1, np.int64), np.zeros(0, np.int64), np.zeros(0))
_Postings: TypeAlias = tuple[Integers, Integers, Singles]  # as in `Lists`: for each item, the rows that have it


@dataclass(frozen=True, eq=False)
class Sparse(Wide):
    """Under JACCARD every weight is 1, and no list is empty."""

    form: Form
    stored: Lists
    novel: Lists = NO_LISTS

    def _between(self, these: Integers, those: Integers) -> Floats:
        products = np.empty(len(these))
        _products(self.stored, self.novel, these, those, products)
        return np.asarray(1 - products / (self._sizes[these] + self._sizes[those] - products))

    @cached_property
    def _sizes(self) -> Integers:
        """By coordinate."""
        return np.append(np.diff(self.stored.starts), np.diff(self.novel.starts)[::-1])

    def rough(self, codes: Floats) -> Rough:
        rows, lists, sizes = self._lists(codes)
        order = order_by(lists.items)
        starts = starts_of(np.bincount(lists.items))
        postings = starts, rows[owners_of(lists.starts)[order]], lists.weights[order].astype(np.float32)

        def meet(measure: Wide, asked: Floats) -> Side:
            assert isinstance(measure, Sparse)
            seats, queries, own = measure._lists(asked)
            cursors, ends = (starts.take(queries.items + shift, mode="clip") for shift in (0, 1))

            def multiply(first: int, products: Singles) -> None:
                products.fill(0)
                _add_postings(postings, seats, queries, cursors, ends, first, products)

            return Side(own, np.full(len(asked), 4 * SINGLE), multiply)

        return Rough(sizes, 0.0, meet)

    def _lists(self, codes: Floats) -> tuple[Integers, Lists, Singles]:
        """Which of the coordinates are not blank, their lists in that order, and the sizes of all."""
        of_stored, of_novel = (codes >= 0).nonzero()[0], (codes < 0).nonzero()[0]
        lists = self.stored.take(codes[of_stored].astype(np.int64))
        lists = lists.joined(self.novel.take(~codes[of_novel].astype(np.int64)))
        places, sizes = np.append(of_stored, of_novel), np.full(len(codes), np.nan, np.float32)
        sizes[places] = np.diff(lists.starts)
        return places, lists, sizes


@kernel
def _square_gaps(stored: Floats, novel: Floats, these: Integers, those: Integers, squares: Floats) -> None:
    for pair in range(len(squares)):
        this, that = stored[these[pair]] if these[pair] >= 0 else novel[~these[pair]], stored[those[pair]]
        total = 0.0
        for place in range(len(this)):
            total += (this[place] - that[place]) ** 2
        squares[pair] = total


@kernel
def _center(stored: Floats, novel: Floats, codes: Floats, center: Floats, singles: Singles, sizes: Singles) -> None:
    for row, code in enumerate(codes):
        total = np.nan
        if code == code:
            vector, total = stored[int(code)] if code >= 0 else novel[~int(code)], 0.0
            for place in range(len(center)):
                singles[row, place] = value = vector[place] - center[place]
                total += value * value
        sizes[row] = total


@kernel
def _products(stored: Lists, novel: Lists, these: Integers, those: Integers, products: Floats) -> None:
    for pair in range(len(products)):
        lists, vector = (stored, these[pair]) if these[pair] >= 0 else (novel, ~these[pair])
        this, that, total = lists.starts[vector], stored.starts[those[pair]], 0.0
        while this < lists.starts[vector + 1] and that < stored.starts[those[pair] + 1]:
            mine, theirs = lists.items[this], stored.items[that]
            total += lists.weights[this] * stored.weights[that] * (mine == theirs)
            this, that = this + (mine <= theirs), that + (theirs <= mine)
        products[pair] = total


@kernel
def _add_postings(
    postings: _Postings,
    seats: Integers,
    queries: Lists,
    cursors: Integers,
    ends: Integers,
    first: int,
    products: Singles,
) -> None:
    """Each item of each query has a cursor in its postings, which moves on from one call to the next."""
    (_, rows, weights), stop = postings, first + products.shape[1]
    for query, seat in enumerate(seats):
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            place, end, weight = (np.uint64(cursors[entry]), np.uint64(ends[entry]), np.float32(queries.weights[entry]))
            while place < end and rows[place] < stop:
                products[seat, np.uint64(rows[place] - first)] += weight * weights[place]
                place += np.uint64(1)
            cursors[entry] = place
