"""The agreement of many people with a whole crowd, in one pass over its ratings.

One person's agreements come from the raters of each of their items. Where most people share some popular items,
that visits much of the crowd for everyone. A *panel* puts `WIDTH` people in lanes, and visits it once for them all.
"""

from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Numbers, Singles, aligned_zeros
from nearkin.compiled import step
from nearkin.ragged import Lists
from nearkin.ratings.likeness import BONUS
from nearkin.search.lanes import WIDTH, ZERO, load, spread, store, where

# What these cost, in visits to one rating for one person.
BY_RATING, BY_SEAT, TO_TURN = 3, 20, 15
MOST_SEATS = 1_000_000  # at 256 MB for each thread


class Panel(NamedTuple):
    """Only the items that the panel has rated get a line, so that those stay in the processor's cache."""

    lines: Numbers  # by item; line 0 is empty
    surprises: Singles  # line x person, with NaN for no rating
    sums: Singles  # seat x person

    @classmethod
    def empty(cls, items: int, seats: int) -> Self:
        by_line, by_seat = (aligned_zeros((height, WIDTH), np.float32) for height in (items + 1, seats))
        return cls(np.zeros(items, np.int32), by_line, by_seat)


def is_quicker(profiles: Lists, raters: Lists, seats: int) -> bool:
    """Whether panels would compare these people with the raters sooner than one by one."""
    ratings, panels = len(raters.items), -(-profiles.height // WIDTH)
    visits = (raters.starts[profiles.items + 1] - raters.starts[profiles.items]).sum()
    return bool(seats <= MOST_SEATS and panels * (BY_RATING * ratings + BY_SEAT * seats) + TO_TURN * ratings < visits)


@step
def compare(panel: Panel, profiles: Lists, first: int, last: int, seated: Lists) -> None:
    """Fill the sums for the people from `first` up to `last`. `seated` has the surprises of each seat."""
    used, nobody = 0, spread(np.float32(np.nan))
    store(panel.surprises, (0, 0), nobody)
    for person in range(first, last):
        for entry in range(profiles.starts[person], profiles.starts[person + 1]):
            item = profiles.items[entry]
            if not panel.lines[item]:
                panel.lines[item] = used = used + 1
                store(panel.surprises, (used, 0), nobody)
            panel.surprises[panel.lines[item], person - first] = profiles.weights[entry]
    for seat in range(len(panel.sums)):
        sums = spread(ZERO)
        for entry in range(np.uint64(seated.starts[seat]), np.uint64(seated.starts[seat + 1])):
            theirs = load(panel.surprises, (np.uint32(panel.lines[np.uint32(seated.items[entry])]), 0))
            sums = where(theirs == theirs, sums + (theirs * seated.weights[entry] + BONUS), sums)
        store(panel.sums, (seat, 0), sums)
    for entry in range(profiles.starts[first], profiles.starts[last]):
        panel.lines[profiles.items[entry]] = 0
