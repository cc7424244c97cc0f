"""Everyone's ratings: most in sorted profiles, and the latest in a short log, so that one more costs little."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, Numbers, places_in
from nearkin.ragged import Lists, tally
from nearkin.ratings.opinions import NO_OPINIONS, Opinions
from nearkin.tables.ids import Ids

LONGEST_LOG = 2000  # or the ratings over this, if that is more: sorting the log in then costs the same for each


@dataclass(frozen=True, eq=False)
class Ledger:
    """Items are numbered from the most rated down, as they stood when learning. New ones follow."""

    people: Ids
    items: Ids
    sorted: Lists  # by person, in the order of the items
    times: Floats | None  # of those ratings
    counts: Integers  # by item, with the log
    log: Opinions = NO_OPINIONS

    @classmethod
    def of(cls, people: Ids, items: Ids, opinions: Opinions) -> Self:
        """Items with equal counts keep the order of their ids."""
        while True:
            counts = tally(opinions.items, len(items))
            order = np.argsort(-counts, kind="stable")
            ranks = places_in(order).astype(np.int32)
            profiles, times = opinions._replace(items=ranks[opinions.items]).profiles(len(people), len(items))
            if len(profiles.items) == len(opinions.items):
                return cls(people, Ids(items.values[order]), profiles, times, counts[order]).without_unused()
            opinions = Opinions.of(profiles, times)._replace(items=order.astype(np.int32)[profiles.items])

    def __len__(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def changed(self) -> Numbers:
        """The people in the log, in order."""
        return np.unique(self.log.people)

    @cached_property
    def by_popularity(self) -> Numbers:
        return np.argsort(-self.counts, kind="stable").astype(np.int32)

    def profiles(self, people: Numbers) -> Lists:
        """The ratings of some distinct people as they stand now. An unknown person has none."""
        if len(people) == self.sorted.height and not len(self.log.people) and (people == np.arange(len(people))).all():
            return self.sorted
        profiles, news = self.sorted.take(people), self.log.take(np.isin(self.log.people, people))
        if not len(news.people):
            return profiles
        order = people.argsort().astype(np.int32)
        news = news._replace(people=order[people[order].searchsorted(news.people)])
        return Opinions.joined([Opinions.of(profiles), news]).profiles(len(people), len(self.items))[0]

    def with_opinions(self, people: Ids, items: Ids, news: Opinions) -> Self:
        """A ledger with further ratings, numbered by these ids, which extend its own."""
        grown = replace(self, people=people, items=items)
        longest = max(LONGEST_LOG, len(self.sorted.items) // LONGEST_LOG)
        if len(self.log.people) + len(news.people) > longest or (news.times is not None and self.times is not None):
            return grown.settled(news)
        whose, logged = np.unique(news.people), replace(grown, log=Opinions.joined([self.log, news]))
        counts = tally(logged.profiles(whose).items, len(items)) - tally(grown.profiles(whose).items, len(items))
        counts[: len(self.counts)] += self.counts
        return replace(logged, counts=counts)

    def settled(self, news: Opinions = NO_OPINIONS) -> Self:
        """A ledger with the log, and any further ratings, sorted in."""
        if not len(self.log.people) + len(news.people):
            return self
        opinions = Opinions.joined([Opinions.of(self.sorted, self.times), self.log, news])
        profiles, times = opinions.profiles(len(self.people), len(self.items))
        return type(self)(self.people, self.items, profiles, times, tally(profiles.items, len(self.items)))

    def contradictions(self, given: Opinions) -> int:
        """How many of some ratings, whose pairs a settled ledger has, differ from those that stand."""
        pairs, asked = (one.people.astype(np.int64) << 32 | one.items for one in (Opinions.of(self.sorted), given))
        return int((self.sorted.weights[pairs.searchsorted(asked)] != given.ratings).sum())

    def where(self, kept: Flags) -> Self:
        """Some of the ratings of a settled ledger."""
        profiles, times = self.sorted.where(kept), None if self.times is None else self.times[kept]
        return replace(self, sorted=profiles, times=times, counts=tally(profiles.items, len(self.items)))

    def without_unused(self) -> Self:
        """A settled ledger without the people and items that have no rating. The rest keep their order."""
        has_rated, is_rated = self.sorted.sizes > 0, self.counts > 0
        if has_rated.all() and is_rated.all():
            return self
        numbers = is_rated.cumsum(dtype=np.int32) - np.int32(1)
        profiles = Lists(
            self.sorted.starts[np.append(has_rated, True)], numbers[self.sorted.items], self.sorted.weights
        )
        people, items = Ids(self.people.values.filter(has_rated)), Ids(self.items.values.filter(is_rated))
        return type(self)(people, items, profiles, self.times, self.counts[is_rated])

    def afresh(self) -> Ledger:
        """The ledger that reading these ratings anew would give."""
        now = self.settled()
        (people, whose), (items, which) = Ids.of(now.people.values), Ids.of(now.items.values)
        opinions = Opinions(whose[now.sorted.owners], which[now.sorted.items], now.sorted.weights, now.times)
        return Ledger.of(people, items, opinions)
