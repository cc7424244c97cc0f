"""The baskets at one level of detail, with the items numbered from the commonest down."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Integers, Numbers, places_in
from nearkin.errors import NearkinError, quote_some
from nearkin.ragged import NO_WEIGHTS, Lists, tally
from nearkin.tables.ids import UNKNOWN, Ids, as_ids

type Miner = Callable[[int, int, Any], Any]  # itemsets or None, from a least count, a length and a limit
NO_SPANS = np.zeros((0, 2), np.int32)


@dataclass(frozen=True, eq=False)
class Shelf:
    """Here an item may be a product, a group of products, or a fact about the order."""

    labels: Ids
    baskets: Lists  # each in rising order
    counts: Integers
    is_virtual: Flags
    spans: Numbers  # item x (first, past the last) of the products under it, where levels mix. Kin overlap
    miner: Miner | None = None  # where the baskets lie elsewhere

    @classmethod
    def of(
        cls,
        labels: pl.Series,
        owners: Numbers,
        count: int,
        items: Numbers,
        is_virtual: Flags,
        spans: Numbers = NO_SPANS,
    ) -> Self:
        """From pairs of a basket and an item, which may repeat. Items with equal counts keep their order."""
        while True:
            counts = tally(items, len(labels))
            order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
            ranks = np.empty(len(labels), np.int32)
            ranks[order] = np.arange(len(order))
            baskets = Lists.grouped(ranks[items], len(order), owners, NO_WEIGHTS).transposed(count)
            baskets = baskets.where(baskets.last_of_each())
            distinct = tally(baskets.items, len(order))
            if len(baskets.items) == len(items) or (places_in(np.lexsort((order, -distinct))) == ranks[order]).all():
                return cls(
                    Ids(labels[order]), baskets, distinct, is_virtual[order], spans[order] if len(spans) else spans
                )
            owners, items = baskets.owners, order.astype(np.int32)[baskets.items]

    def __len__(self) -> int:
        return self.baskets.height

    @cached_property
    def holders(self) -> Lists:
        """For each item, where each basket that holds it begins among the baskets' items."""
        begins = self.baskets.starts[:-1].astype(np.int32).repeat(self.baskets.sizes)
        return Lists.grouped(self.baskets.items, len(self.counts), begins, NO_WEIGHTS)

    @cached_property
    def buyers(self) -> Lists:
        """For each item, the baskets that hold it."""
        return self.baskets.transposed(len(self.counts))

    @cached_property
    def log_factorials(self) -> Floats:
        return np.append(0.0, np.log(np.arange(1, len(self) + 1)).cumsum())

    def frequent(self, least: int) -> int:
        """How many items are in at least so many baskets."""
        return int(np.count_nonzero(self.counts >= least))

    def numbers(self, items: Any, option: str) -> Numbers:
        """The items that an option names."""
        given = as_ids(() if items is None else items)
        numbers = self.labels.find(given) if len(given) else np.zeros(0, np.int32)
        if (numbers == UNKNOWN).any():
            raise NearkinError(
                f"{option} names {quote_some(given.filter(numbers == UNKNOWN))}, which no basket has at this level. "
                f"The commonest items are {quote_some(self.labels.values.head(3))}."
            )
        return np.unique(numbers)

    def holding(self, items: Numbers) -> Flags:
        """For each basket, whether it has all these distinct items."""
        return np.equal(tally(self.buyers.take(items).items, len(self)), len(items))

    def part(self, baskets: Flags, items: Flags) -> tuple[Shelf, Numbers]:
        """Some of the baskets with some of the items, which are numbered anew; and their numbers here."""
        kept = self.baskets.take(np.flatnonzero(baskets))
        kept = kept.where(items[kept.items])
        numbers = pl.Series(np.arange(len(self.counts), dtype=np.int32))
        part = Shelf.of(numbers, kept.owners, kept.height, kept.items, self.is_virtual, self.spans)
        return part, part.labels.values.to_numpy(writable=True)
