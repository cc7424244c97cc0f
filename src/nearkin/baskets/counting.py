"""Count the baskets that hold given sets, frequent or not: with bits over the baskets of each set's rarest item."""

import numpy as np

from nearkin.arrays import Numbers
from nearkin.baskets.search import Words
from nearkin.baskets.shelf import Shelf
from nearkin.compiled import kernel
from nearkin.ragged import NO_WEIGHTS, Lists, tally
from nearkin.search.lanes import count_bits
from nearkin.threads import run_in_blocks


def count_sets(shelf: Shelf, sets: Lists) -> Numbers:
    """The sets are in rising order, and none is empty."""
    items, roots = len(shelf.counts), sets.items[sets.starts[1:] - 1]
    by_root = Lists.grouped(roots, items, np.arange(sets.height, dtype=np.int32), NO_WEIGHTS)
    needed = np.minimum(tally(roots.repeat(sets.sizes), items), np.arange(items) + 1)
    words, counts = (needed + 2) * (shelf.counts // 64 + 1), np.empty(sets.height, np.int32)

    def work(start: int, stop: int) -> None:
        places, bits = np.zeros(items, np.int32), np.empty(words[start:stop].max(), np.uint64)
        _count(shelf.baskets.items, shelf.holders, sets, by_root, start, stop, places, bits, counts)

    run_in_blocks(work, items, items, "Counting")
    return counts


@kernel
def _count(
    items: Numbers,
    holders: Lists,
    sets: Lists,
    by_root: Lists,
    start: int,
    stop: int,
    places: Numbers,
    bits: Words,
    counts: Numbers,
) -> None:
    """The bits at place 0 swallow the items that no set needs, and then hold each set's own."""
    for root in range(start, stop):
        numbers = by_root.items[by_root.starts[root] : by_root.starts[root + 1]]
        begins = holders.items[holders.starts[root] : holders.starts[root + 1]]
        words, rows = len(begins) // 64 + 1, 1
        for number in numbers:
            for item in sets.items[sets.starts[number] : sets.starts[number + 1]]:
                if not places[item]:
                    places[item], rows = rows, rows + 1
        for word in range(rows * words):
            bits[word] = 0
        for column in range(len(begins) if len(numbers) else 0):
            for item in items[begins[column] :]:
                bits[places[item] * words + column // 64] |= np.uint64(1) << np.uint64(column % 64)
                if item == root:
                    break
        for number in numbers:
            for word in range(words):
                bits[word] = ~np.uint64(0)
            for item in sets.items[sets.starts[number] : sets.starts[number + 1]]:
                row = bits[places[item] * words :]
                for word in range(words):
                    bits[word] &= row[word]
            count = 0
            for word in range(words):
                count += count_bits(bits[word])
            counts[number] = count
        for number in numbers:
            for item in sets.items[sets.starts[number] : sets.starts[number + 1]]:
                places[item] = 0
