"""List the rows behind a query's nearest points."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Integers, starts_of
from nearkin.compiled import kernel
from nearkin.memory.cases import Own, Roster
from nearkin.search import TIE, Nearest
from nearkin.search.sorting import sort_into


class Listing(NamedTuple):
    """The neighbors of a block of queries: `sizes[i]` lines for its i-th query, nearest first."""

    sizes: Integers
    rows: Integers
    entries: Integers  # each line's entry in the `Nearest`


def count_rows(nearest: Nearest) -> Integers:
    """How many rows have a say in each query's answer."""
    return np.diff(starts_of(nearest.rows)[nearest.starts])


def list_rows(nearest: Nearest, roster: Roster, own: Own, most: int) -> Listing:
    """At most so many rows for each query. Rows at one distance come in the order of their ranks."""
    room = int(np.minimum(nearest.rows, most).sum())
    rows, entries = np.empty((2, room), np.int64)
    listing = Listing(np.empty(len(nearest.queries), np.int64), rows, entries)
    lines = _list(nearest, roster, own, most, listing, np.empty((2, room), np.int64), np.empty((2, room)))
    return Listing(listing.sizes, rows[:lines], entries[:lines])


@kernel
def _list(nearest: Nearest, roster: Roster, own: Own, most: int, listing: Listing, tie: Integers, ranks: Floats) -> int:
    end = 0
    for number, query in enumerate(nearest.queries):
        entry, stop, first_line = nearest.starts[number], nearest.starts[number + 1], end
        while entry < stop and end - first_line < most:
            # Gather the rows at this distance, each as its entry and its row in one number.
            wanted, tied, reach = most - (end - first_line), 0, nearest.totals[entry] * (1 + 2 * TIE)
            while entry < stop and nearest.totals[entry] <= reach:
                member = roster.starts[nearest.points[entry]]
                for _ in range(min(nearest.rows[entry], wanted)):
                    if member == own.first[query] and nearest.points[entry] == own.point[query]:
                        member = own.last[query]
                    row = roster.members[member]
                    tie[0, tied], ranks[0, tied] = entry << 32 | row, roster.ranks[row]
                    member, tied = member + 1, tied + 1
                entry += 1
            if tied > 1:
                sort_into(ranks[0, :tied], tie[0, :tied], ranks[1, :tied], tie[1, :tied])
            for place in range(min(tied, wanted)):
                packed = tie[int(tied > 1), place]
                listing.entries[end], listing.rows[end] = packed >> 32, packed & 0xFFFFFFFF
                end += 1
        listing.sizes[number] = end - first_line
    return end
