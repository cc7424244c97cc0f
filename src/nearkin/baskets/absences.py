"""Itemsets that end in an absent item, from which come the negative rules."""

import numpy as np

from nearkin.arrays import Flags, Numbers
from nearkin.baskets.itemsets import Itemsets
from nearkin.baskets.search import are_kin
from nearkin.baskets.shelf import Shelf
from nearkin.compiled import kernel
from nearkin.ragged import NO_WEIGHTS, Lists
from nearkin.threads import run_in_blocks


def with_absences(shelf: Shelf, conditions: Itemsets, results: Numbers, least: int) -> Itemsets:
    """The conditions; each of them with the absence of each of the results, where that is frequent; and those alone."""
    sets, absent = conditions.sets, results + np.int32(len(shelf.counts))
    lacking = np.empty((sets.height, len(results)), np.int32)

    def work(start: int, stop: int) -> None:
        is_wanted, tally = np.zeros(len(shelf.counts), np.bool_), np.zeros(len(shelf.counts), np.int32)
        _count_lacking(
            shelf.baskets, shelf.buyers, shelf.spans, conditions, results, start, stop, is_wanted, tally, lacking
        )

    run_in_blocks(work, sets.height, sets.height, "Counting")
    numbers, places = np.nonzero(lacking >= least)
    alone = Lists(np.arange(len(results) + 1), absent, NO_WEIGHTS)
    longer = Itemsets(sets.take(numbers).appended(absent[places]), lacking[numbers, places])
    return Itemsets.joined([conditions, longer, Itemsets(alone, (len(shelf) - shelf.counts[results]).astype(np.int32))])


@kernel
def _count_lacking(
    baskets: Lists,
    buyers: Lists,
    spans: Numbers,
    conditions: Itemsets,
    results: Numbers,
    start: int,
    stop: int,
    is_wanted: Flags,
    tally: Numbers,
    lacking: Numbers,
) -> None:
    for number in range(start, stop):
        wanted = conditions.sets.items[conditions.sets.starts[number] : conditions.sets.starts[number + 1]]
        for item in wanted:
            is_wanted[item] = True
        for item in results:
            tally[item] = 0
        for basket in buyers.items[buyers.starts[wanted[-1]] : buyers.starts[wanted[-1] + 1]]:
            items, held = baskets.items[baskets.starts[basket] : baskets.starts[basket + 1]], 0
            for item in items:
                held += is_wanted[np.uint32(item)]
            for item in items[: len(items) if held == len(wanted) else 0]:
                tally[np.uint32(item)] += 1
        for place, result in enumerate(results):
            lacking[number, place] = conditions.counts[number] - tally[result]
            for item in wanted:
                if are_kin(spans, item, result):
                    lacking[number, place] = 0
        for item in wanted:
            is_wanted[item] = False
