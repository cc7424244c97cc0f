"""Exact itemsets of baskets that lie in several heaps, in two passes (Savasere, Omiecinski and Navathe).

A set that is frequent overall is frequent, by share, in at least one heap. So the heaps' own frequent sets are all
the candidates there can be, and a second pass counts each of them everywhere.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.arrays import Integers, Numbers, places_in
from nearkin.baskets.counting import count_sets
from nearkin.baskets.forms import Form
from nearkin.baskets.itemsets import Itemsets
from nearkin.baskets.levels import entries_of
from nearkin.baskets.limits import Limit
from nearkin.baskets.mining import frequent
from nearkin.baskets.orders import Orders, Trait
from nearkin.baskets.shelf import NO_SPANS, Miner, Shelf
from nearkin.baskets.store import Store
from nearkin.ragged import NO_WEIGHTS, Lists
from nearkin.tables.ids import UNKNOWN, Ids
from nearkin.tables.joining import join_all
from nearkin.tables.lists import as_lists, flattened

SLACK = 4  # a heap may have so many times more frequent sets than are allowed overall, since chance adds some
_NOTHING = np.zeros(0, np.int32)


class Census(NamedTuple):
    """What one heap holds."""

    baskets: int
    labels: pl.Series
    counts: Integers
    products: pl.Series
    traits: dict[str, pl.Series]
    left_out: Counter[str]

    @classmethod
    def of(cls, store: Store) -> Self:
        shelf, orders = store.shelf(None, None), store.orders
        traits = {name: trait.values.values for name, trait in orders.traits.items()}
        return cls(len(shelf), shelf.labels.values, shelf.counts, orders.items.values, traits, Counter(orders.left_out))


@dataclass(frozen=True, eq=False)
class Whole:
    """The items of all heaps, numbered as one shelf of all baskets would have them."""

    shelf: Shelf
    orders: Orders
    numbers: list[Numbers]  # for each heap, its items' numbers here

    @classmethod
    def of(cls, heaps: Sequence[Census]) -> Self:
        baskets, products = sum(heap.baskets for heap in heaps), Ids.of(join_all([heap.products for heap in heaps]))[0]
        traits = {
            name: Trait(Ids.of(join_all([heap.traits[name] for heap in heaps]))[0], _NOTHING)
            for name in heaps[0].traits
        }
        orders = Orders(
            products, 0, _NOTHING, _NOTHING, None, None, traits, sum((heap.left_out for heap in heaps), Counter())
        )
        labels = Ids(entries_of(orders, None, with_virtual=True)[0])
        places = [labels.find(heap.labels) for heap in heaps]
        counts = np.bincount(np.concatenate(places), np.concatenate([heap.counts for heap in heaps]), len(labels))
        order = np.argsort(-counts, kind="stable")
        ranks, order = places_in(order).astype(np.int32), order[: np.count_nonzero(counts)]
        empty = Lists(np.broadcast_to(np.int64(0), baskets + 1), _NOTHING, NO_WEIGHTS)
        shelf = Shelf(
            Ids(labels.values[order]), empty, counts[order].astype(np.int64), order >= len(products), NO_SPANS
        )
        return cls(shelf, replace(orders, count=baskets), [ranks[some] for some in places])

    def store(self, form: Form, miner: Miner) -> Store:
        """One that has no baskets of its own, and gets its itemsets from a miner."""
        return Store(self.orders, form, None, False, _shelves={None: replace(self.shelf, miner=miner)})


def candidates(
    store: Store, numbers: Numbers, common: int, share: tuple[int, int], longest: int, limit: Limit
) -> Lists | None:
    """A heap's sets of the `common` items that are in the `share` of its baskets, given as a fraction."""
    shelf = store.shelf(None, None)
    shelf, own = shelf.part(np.ones(len(shelf), np.bool_), numbers < common)
    least = max(-(-share[0] * len(shelf) // share[1]), 1)
    found = frequent(shelf, least, longest, Limit(*(SLACK * size for size in limit)))
    return found and found.sets._replace(items=numbers[own][found.sets.items]).sorted()


def united(parts: Sequence[Lists]) -> Lists:
    sets = pl.concat([as_lists(part.starts, pl.Series(part.items)) for part in parts]).unique().sort()
    starts, items = flattened(sets)
    return Lists(starts, items.to_numpy(writable=True), NO_WEIGHTS)


def counted(store: Store, numbers: Numbers, sets: Lists) -> Numbers:
    """How many of a heap's baskets hold each set."""
    own = np.full(max(numbers.max(initial=0), sets.items.max(initial=0)) + 1, UNKNOWN, np.int32)
    own[numbers] = np.arange(len(numbers))
    sets, counts = sets._replace(items=own[sets.items]), np.zeros(sets.height, np.int32)
    if len(held := np.flatnonzero(sets.weighted(sets.items == UNKNOWN).totals() == 0)):
        counts[held] = count_sets(store.shelf(None, None), sets.take(held).sorted())
    return counts


def confirmed(sets: Lists, counts: Sequence[Numbers], least: int, limit: Limit) -> Itemsets | None:
    total = np.array(np.sum(counts, axis=0), np.int32)
    found = Itemsets(sets, total).where(total >= least)
    return found if found.sets.height <= limit.rows and len(found.sets.items) <= limit.cells else None
