"""Ratings as numbered rows, and their sorting into one profile for each person."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, Numbers, order_by
from nearkin.ragged import Lists


class Opinions(NamedTuple):
    """A purchase is a rating of 1."""

    people: Numbers
    items: Numbers
    ratings: Floats
    times: Floats | None = None

    @classmethod
    def of(cls, profiles: Lists, times: Floats | None = None) -> Self:
        return cls(profiles.owners, profiles.items, profiles.weights, times)

    @classmethod
    def joined(cls, parts: Sequence[Opinions]) -> Self:
        """If the first part has times, any later rating without one comes after it."""
        people, items, ratings = (np.concatenate([part[column] for part in parts]) for column in range(3))
        if (times := parts[0].times) is not None:
            for part in parts[1:]:
                after = np.nanmax(times, initial=0) + 1 + np.arange(len(part.people))
                times = np.concatenate(
                    [times, after if part.times is None else np.where(np.isnan(part.times), after, part.times)]
                )
        return cls(people, items, ratings, times)

    def take(self, rows: Integers | Flags) -> Self:
        return type(self)(*(None if column is None else column[rows] for column in self))  # type: ignore[arg-type]

    def profiles(self, people: int, items: int) -> tuple[Lists, Floats | None]:
        """Each person's ratings in the order of the items, and their times. Of a repeated pair the latest stands."""
        rows = np.arange(len(self.people), dtype=np.int32)
        lists = Lists.grouped(self.items, items, self.people, rows).transposed(people)
        is_last = lists.last_of_each()
        if self.times is not None:
            repeats = np.flatnonzero(~(is_last & np.roll(is_last, 1)))
            pairs, rows = np.roll(is_last[repeats], 1).cumsum(), lists.weights[repeats]
            lists.weights[repeats] = rows[order_by(pairs, np.nan_to_num(self.times[rows], nan=-np.inf))]
        lists = lists.where(is_last)
        return lists.weighted(self.ratings[lists.weights]), None if self.times is None else self.times[lists.weights]


NO_OPINIONS = Opinions(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))
