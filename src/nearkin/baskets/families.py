"""The itemsets that some rules need: all frequent ones, those around one item, or those that end in an absence."""

from collections.abc import Callable

import numpy as np

from nearkin.arrays import Numbers
from nearkin.baskets.absences import with_absences
from nearkin.baskets.counting import count_sets
from nearkin.baskets.itemsets import Itemsets
from nearkin.baskets.limits import Limit
from nearkin.baskets.mining import frequent
from nearkin.baskets.shelf import Shelf
from nearkin.ragged import NO_WEIGHTS, Lists

type Source = Callable[[int, Limit], Itemsets | None]  # from a least count; None if they are too many


def everything(shelf: Shelf, longest: int) -> Source:
    return lambda least, limit: frequent(shelf, least, longest, limit)


def around(shelf: Shelf, longest: int, anchor: int) -> Source:
    """The sets with one item, and the same without it. Only its baskets are mined, so a rare item is no trouble."""
    is_other, spans = np.arange(len(shelf.counts)) != anchor, shelf.spans
    if len(spans):
        is_other &= (spans[:, 1] <= spans[anchor, 0]) | (spans[anchor, 1] <= spans[:, 0])
    alone = Itemsets(Lists.one(np.array([anchor]), NO_WEIGHTS), shelf.counts[[anchor]].astype(np.int32))
    theirs, numbers = shelf.part(shelf.holding(alone.sets.items), is_other)

    def find(least: int, limit: Limit) -> Itemsets | None:
        if (found := frequent(theirs, least, longest - 1, Limit(limit.rows / 2, limit.cells / 3))) is None:
            return None
        rest = found.sets._replace(items=numbers[found.sets.items]).sorted()
        whole = rest.sorted_with([anchor])
        return Itemsets.joined([alone, Itemsets(rest, count_sets(shelf, rest)), Itemsets(whole, found.counts)])

    return find


def lacking(shelf: Shelf, longest: int, results: Numbers) -> Source:
    """With no results named, the absence of each frequent item."""

    def find(least: int, limit: Limit) -> Itemsets | None:
        absent = results if len(results) else np.arange(shelf.frequent(least), dtype=np.int32)
        share = Limit(limit.rows / (len(absent) + 1), limit.cells / (2 * len(absent) + 1))
        conditions = frequent(shelf, least, longest - 1, share)
        return conditions and with_absences(shelf, conditions, absent, least)

    return find
