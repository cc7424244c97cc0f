"""The items of a profile that add most to each of many scores."""

import numpy as np

from nearkin.arrays import Integers, Numbers, Singles, starts_of
from nearkin.compiled import kernel
from nearkin.ragged import Lists
from nearkin.threads import run_in_blocks


def strongest(leads: Lists, pulls: Lists, pairs: Lists, count: int) -> Lists:
    """For each person's `pairs`, up to `count` of their items with the largest parts, in order."""
    shape = len(pairs.items), count
    items, parts = np.zeros(shape, np.int32), np.zeros(shape, np.float32)

    def work(start: int, stop: int) -> None:
        _find(leads, pulls, pairs.starts, pairs.items, start, stop, np.zeros(leads.height, np.float32), items, parts)

    run_in_blocks(work, pairs.height, pairs.height, "Finding reasons")
    return Lists(starts_of((parts > 0).sum(axis=1)), items[parts > 0], parts[parts > 0])


@kernel
def _find(
    leads: Lists,
    pulls: Lists,
    starts: Integers,
    offered: Numbers,
    start: int,
    stop: int,
    held: Singles,
    items: Numbers,
    parts: Singles,
) -> None:
    for person in range(start, stop):
        entries = range(pulls.starts[person], pulls.starts[person + 1])
        for entry in entries:
            held[pulls.items[entry]] = pulls.weights[entry]
        for pair in range(starts[person], starts[person + 1]):
            for link in range(leads.starts[offered[pair]], leads.starts[offered[pair] + 1]):
                item, part = leads.items[link], leads.weights[link] * held[leads.items[link]]
                for place in range(parts.shape[1] if part > parts[pair, -1] else 0):
                    if part > parts[pair, place]:
                        items[pair, place], item = item, items[pair, place]
                        parts[pair, place], part = part, parts[pair, place]
        for entry in entries:
            held[pulls.items[entry]] = 0
