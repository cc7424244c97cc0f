"""Spell out the sets of a search's log."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Flags, Integers, Numbers, order_by
from nearkin.baskets.search import Log
from nearkin.compiled import kernel, step
from nearkin.ragged import NO_WEIGHTS, Lists
from nearkin.threads import run_in_blocks


class Itemsets(NamedTuple):
    """Each in rising order of its items, which is from the commonest down."""

    sets: Lists
    counts: Numbers

    @classmethod
    def joined(cls, parts: list[Itemsets]) -> Itemsets:
        return cls(Lists.joined([part.sets for part in parts]), np.concatenate([part.counts for part in parts]))

    def take(self, numbers: NDArray[Any]) -> Itemsets:
        return Itemsets(self.sets.take(numbers), self.counts[numbers])

    def where(self, kept: Flags) -> Itemsets:
        return self if kept.all() else self.take(np.flatnonzero(kept))


def first_of(order: Integers, keys: Sequence[NDArray[Any]], sets: Lists, top: int | None) -> Integers:
    """The top of an order by some keys. A tie at the cut goes by the items, and not by how the sets were found."""
    if top is None or top >= len(order):
        return order
    is_tied = np.all([key[order] == key[order[top - 1]] for key in keys], axis=0)
    tied, start = sets.take(order[is_tied]), int(is_tied.argmax())
    items = np.zeros((tied.sizes.max(), tied.height), np.int64)
    items[tied.places, tied.owners] = tied.items + 1
    return np.append(order[:start], order[is_tied][order_by(*items)[: top - start]])


def spell_out(logs: list[Log], longest: int, items: int) -> Itemsets:
    sets, cells = sum(log.sets for log in logs), sum(log.cells for log in logs)
    found = Itemsets(
        Lists(np.zeros(sets + 1, np.int64), np.empty(cells, np.int32), NO_WEIGHTS), np.empty(sets, np.int32)
    )
    firsts = np.cumsum([0, *(log.sets for log in logs)])
    found.sets.starts[firsts] = np.cumsum([0, *(log.cells for log in logs)])

    def work(start: int, stop: int) -> None:
        for place in range(start, stop):
            _spell_out(logs[place].records, longest, np.empty((items + 1, 2), np.int32), firsts[place], found)

    run_in_blocks(work, len(logs), len(logs), "Listing")
    return found


@step
def _copy_with(sets: Lists, source: int, item: int, target: int) -> None:
    """Set `target` is set `source` and one more item. The place of that item is found without a branch."""
    first, last, to = np.uint64(sets.starts[source]), np.uint64(sets.starts[source + 1]), np.uint64(sets.starts[target])
    place = to
    for entry in range(first, last):
        other = sets.items[entry]
        sets.items[to + entry - first + np.uint64(other > item)] = other
        place += np.uint64(other < item)
    sets.items[place], sets.starts[target + 1] = item, to + last - first + np.uint64(1)


@kernel
def _spell_out(records: Numbers, longest: int, path: Numbers, number: int, found: Itemsets) -> None:
    """`path` has each item as logged and its place in the log's path, and is kept in rising order of the items."""
    sets, at, length = found.sets, 0, 0
    while at < len(records):
        count, shared, news = records[at], records[at + 1], records[at + 2]
        kept = np.uint64(0)
        for place in range(length):
            path[kept, 0], path[kept, 1] = path[place, 0], path[place, 1]
            kept += np.uint64(path[place, 1] < shared)
        for length in range(shared, shared + news):
            item, place = records[at + 3 + length - shared], length
            while place and path[place - 1, 0] > item:
                path[place, 0], path[place, 1] = path[place - 1, 0], path[place - 1, 1]
                place -= 1
            path[place, 0], path[place, 1] = item, length
        at, length, first, optional = at + 3 + news, shared + news, number, 0
        while path[optional, 0] < 0:
            optional += 1
        to = sets.starts[number]
        for place in range(optional, length):
            sets.items[np.uint64(to + place - optional)] = path[place, 0]
        sets.starts[number + 1], found.counts[number] = to + length - optional, count
        number += 1
        for place in range(optional):
            for source in range(first, number):
                if sets.starts[source + 1] - sets.starts[source] < longest:
                    _copy_with(sets, source, ~path[place, 0], number)
                    found.counts[number] = count
                    number += 1
