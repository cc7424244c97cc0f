"""Look up an itemset's subsets. A set's key is the sum of its items' random keys, so a subset's is one subtraction."""

from itertools import count
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Flags, Numbers
from nearkin.baskets.itemsets import Itemsets
from nearkin.baskets.search import Words
from nearkin.compiled import kernel, step
from nearkin.ragged import Lists
from nearkin.search.lanes import prefetch
from nearkin.threads import run_in_blocks

AHEAD = 4  # sets, for which the table is fetched early


class _Table(NamedTuple):
    item_keys: Words
    keys: Words  # by set
    slots: Numbers  # a set's number, or -1


def links_of(sets: Lists) -> Numbers:
    """For each entry, the number of its set without it, or -1 for the empty set. All those subsets must be there."""
    table, links = _table_of(sets), np.empty(len(sets.items), np.int32)
    run_in_blocks(lambda start, stop: _link(sets, table, start, stop, links), sets.height, sets.height, "Linking")
    return links


def without_prefixes(found: Itemsets, *, closed: bool) -> Flags:
    """Of sets that no commoner item could extend, those that no rarer item can either.

    Such an item would make the set the beginning of a longer one among them: for a closed set, with the same count.
    """
    is_kept = np.ones(found.sets.height, np.bool_)
    _strike_prefixes(found, _table_of(found.sets), closed, is_kept)
    return is_kept


def without_subsets(found: Itemsets, *, closed: bool) -> Flags:
    """Of all frequent sets, those that are in no other, or for `closed` in none with the same count."""
    links, is_kept = links_of(found.sets), np.ones(found.sets.height + 1, np.bool_)
    is_kept[links[found.counts[links] == found.counts.repeat(found.sets.sizes)] if closed else links] = False
    return is_kept[:-1]


def _table_of(sets: Lists) -> _Table:
    """No two of its keys are equal, so that looking up a set that is there is exact."""
    for seed in count():
        item_keys = np.random.default_rng(seed).integers(0, 2**64, sets.items.max(initial=0) + 1, np.uint64)
        slots = np.full(2 << sets.height.bit_length(), -1, np.int32)
        if _fill(sets, table := _Table(item_keys, np.empty(sets.height, np.uint64), slots)):
            break
    return table


@step
def _home(table: _Table, key: np.uint64) -> np.uint64:
    return key & np.uint64(len(table.slots) - 1)


@step
def _slot(table: _Table, key: np.uint64) -> np.uint64:
    """Where a key is, or else where it would go."""
    slot = _home(table, key)
    while table.slots[slot] >= 0 and table.keys[np.uint32(table.slots[slot])] != key:
        slot = _home(table, slot + np.uint64(1))
    return slot


@kernel
def _fill(sets: Lists, table: _Table) -> bool:
    for number in range(len(table.keys)):
        key = np.uint64(0)
        for entry in range(np.uint64(sets.starts[number]), np.uint64(sets.starts[number + 1])):
            key += table.item_keys[np.uint32(sets.items[entry])]
        table.keys[number] = key
    for number in range(len(table.keys)):
        prefetch(table.slots, (_home(table, table.keys[min(number + 4 * AHEAD, len(table.keys) - 1)]),))
        slot = _slot(table, table.keys[number])
        if table.slots[slot] >= 0:
            return False
        table.slots[slot] = number
    return True


@kernel
def _link(sets: Lists, table: _Table, start: int, stop: int, links: Numbers) -> None:
    for number in range(start, stop):
        later = min(number + AHEAD, stop - 1)
        for entry in range(np.uint64(sets.starts[later]), np.uint64(sets.starts[later + 1])):
            prefetch(table.slots, (_home(table, table.keys[later] - table.item_keys[np.uint32(sets.items[entry])]),))
        first, last = np.uint64(sets.starts[number]), np.uint64(sets.starts[number + 1])
        for entry in range(first, last):
            key = table.keys[number] - table.item_keys[np.uint32(sets.items[entry])]
            links[entry] = table.slots[_slot(table, key)] if last - first > 1 else -1


@kernel
def _strike_prefixes(found: Itemsets, table: _Table, closed: bool, is_kept: Flags) -> None:
    sets = found.sets
    for number in range(len(is_kept)):
        first, key = sets.starts[number], table.keys[number]
        for last in range(sets.starts[number + 1] - 1, first, -1):
            key -= table.item_keys[sets.items[last]]
            other = table.slots[_slot(table, key)]
            is_prefix = other >= 0 and sets.starts[other + 1] - sets.starts[other] == last - first
            for place in range(last - first if is_prefix else 0):
                is_prefix &= sets.items[first + place] == sets.items[sets.starts[other] + place]
            if is_prefix and (not closed or found.counts[other] == found.counts[number]):
                is_kept[other] = False
            if closed or is_prefix:  # any shorter one is that one's business
                break
