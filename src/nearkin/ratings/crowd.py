"""Everyone's opinions by item, among which the people like one person are found when they are needed.

People sit in *seats*. Those who have rated since the crowd was gathered leave their seat empty and take a further
one, so that a new rating counts at once, also for others, and costs no more in a larger crowd.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Integers, Numbers, Singles
from nearkin.compiled import kernel, step
from nearkin.ragged import Lists, tally
from nearkin.ratings.likeness import BONUS, POWER, Votes
from nearkin.ratings.panel import Panel, compare, is_quicker
from nearkin.search.kth import kth_largest
from nearkin.search.lanes import WIDTH
from nearkin.search.products import Product, add_row, clear_row, row_of
from nearkin.tables.ids import UNKNOWN
from nearkin.threads import run_in_blocks

HEARD = 60  # of those who have rated the item, the nearest


class Voices(NamedTuple):
    """Who had a say on one item for one person."""

    seats: Numbers
    weights: Floats
    values: Floats


class _Room(NamedTuple):
    sums: Singles  # by seat: its closeness to the person, before its scale
    closeness: Singles  # by rater of the item; left as each one's weight, before any power


class _Poll(NamedTuple):
    """The votes to be taken for some people, each on their own items."""

    raters: tuple[Lists, Lists]
    scales: Singles
    seats: Numbers  # by person
    starts: Integers
    items: Numbers
    votes: Votes


@dataclass(frozen=True, eq=False)
class Crowd:
    """The values are surprises or plain ratings, as the method needs."""

    raters: tuple[Lists, Lists]  # by item, the first seats and the further ones
    people: Numbers  # by seat
    scales: Singles  # by seat, and zero for an empty one
    first_seats: int

    @classmethod
    def of(cls, raters: Lists, scales: Singles) -> Self:
        nobody = Lists(np.zeros_like(raters.starts), raters.items[:0], raters.weights[:0])
        return cls((raters, nobody), np.arange(len(scales), dtype=np.int32), scales, len(scales))

    def after(self, changed: Numbers, profiles: Lists, scales: Singles) -> Self:
        """This first crowd with the new profiles of some people, who are in order."""
        first, seats = self.raters[0], self.first_seats
        further = profiles.transposed(first.height)
        np.add(further.items, seats, out=further.items)
        scales = np.concatenate([self.scales, scales])
        scales[changed[changed < seats]] = 0
        return type(self)((first, further), np.concatenate([self.people, changed]), scales, seats)

    def seats_of(self, people: Numbers) -> Numbers:
        changed = self.people[self.first_seats :]
        return np.where(np.isin(people, changed), self.first_seats + changed.searchsorted(people), people).astype(
            np.int32
        )

    def raters_of(self, items: Numbers) -> Lists:
        """Their seats and values: the first seats for each item, and then the further ones for each."""
        raters = Lists.joined([part.take(items) for part in self.raters])
        return raters.where(self.scales[raters.items] > 0)

    def overlaps(self, items: Numbers) -> Integers:
        """By seat, how many of these items it has rated."""
        return tally(self.raters_of(items).items, len(self.people))

    def shared_raters(self, item: int, others: Numbers) -> Integers:
        raters = self.raters_of(others)
        is_shared = self.overlaps(np.array([item], np.int32))[raters.items]
        return np.asarray(raters.weighted(is_shared).totals().reshape(2, -1).sum(axis=0), np.int64)

    def agreement(self, profile: Lists, person: int) -> Singles:
        """By seat, with one person's surprises."""
        sums = row_of(len(self.people))
        _agree(self._products(profile), sums)
        if person != UNKNOWN:
            sums[self.seats_of(np.array([person]))] = 0
        return sums[: len(self.people)]

    def hear_alike(self, profiles: Lists, people: Numbers, scales: Singles, pairs: Lists) -> Votes:
        """The vote on each person's `pairs` by the raters whose surprises are most like theirs."""
        votes = Votes(*np.zeros((2, len(pairs.items))))
        poll = _Poll(self.raters, self.scales, self.seats_of(people), pairs.starts, pairs.items, votes)
        if is_quicker(profiles, self.raters[0], len(self.people)):
            work, units = partial(self._in_panels, poll, profiles, self._by_seat()), -(-pairs.height // WIDTH)
        else:
            work, units = partial(self._one_by_one, poll, profiles), pairs.height
        run_in_blocks(work, units, units, "Comparing people")
        own = np.power(scales.repeat(pairs.sizes), POWER, dtype=np.float64)
        return Votes(votes.totals * own, votes.weights * own)

    def hear(self, sums: Singles, items: Numbers, most: int, power: int, room: _Room | None = None) -> Votes:
        """The vote on some items by the raters closest to one person."""
        votes, room = Votes(*np.zeros((2, len(items)))), room or self._room(sums)
        _hear_each(self.raters, self.scales, items, min(most, len(self.people)), power == POWER, room, votes)
        return votes

    def voices(self, sums: Singles, item: int, most: int, power: int) -> Voices:
        """Who has a say in one such vote."""
        items, room = np.array([item], np.int32), self._room(sums)
        self.hear(sums, items, most, power, room)
        _, seats, values = Lists.joined([part.take(items) for part in self.raters])
        places = np.flatnonzero(room.closeness[: len(seats)])
        closeness = (sums * self.scales)[seats[places]].astype(np.float64)
        weights = closeness ** (power - 1) * room.closeness[places]
        return Voices(seats[places], weights, values[places].astype(np.float64))

    def _one_by_one(self, poll: _Poll, profiles: Lists, start: int, stop: int) -> None:
        _poll_one_by_one(poll, self._products(profiles), start, stop, self._room(row_of(len(self.people))))

    def _in_panels(self, poll: _Poll, profiles: Lists, seated: Lists, start: int, stop: int) -> None:
        panel, closeness = Panel.empty(self.raters[0].height, seated.height), row_of(seated.height + WIDTH)
        _poll_in_panels(poll, profiles, seated, start * WIDTH, min(stop * WIDTH, profiles.height), panel, closeness)

    def _by_seat(self) -> Lists:
        """Everyone's values. The further seats follow the first ones, so their entries can too."""
        first, further = (part.transposed(len(self.people)) for part in self.raters)
        return Lists(first.starts + further.starts, *map(np.concatenate, zip(first[1:], further[1:], strict=True)))

    def _room(self, sums: Singles) -> _Room:
        return _Room(sums, row_of(len(self.people) + WIDTH))

    def _products(self, profiles: Lists) -> tuple[Product, Product]:
        return Product(profiles, self.raters[0], BONUS), Product(profiles, self.raters[1], BONUS)


@step
def _hear(
    raters: tuple[Lists, Lists], scales: Singles, item: int, most: int, is_cubed: bool, room: _Room
) -> tuple[float, float]:
    """Raters who tie for the last place share it."""
    size = np.uint64(0)
    for part in raters:
        for entry in range(np.uint64(part.starts[item]), np.uint64(part.starts[item + 1])):
            seat = np.uint32(part.items[entry])
            room.closeness[size] = room.sums[seat] * scales[seat]
            size += np.uint64(1)
    limit, places = kth_largest(room.closeness, int(size), most)
    ties = 0
    for place in range(size):
        ties += room.closeness[place] == limit
    last = limit * np.float32(places / max(ties, 1))
    total = weights = 0.0
    first = 0
    for part in raters:
        values = part.weights[part.starts[item] : part.starts[item + 1]]
        says = room.closeness[first : first + len(values)]
        for place in range(len(values)):
            closeness = np.float64(says[place])
            says[place] = says[place] if closeness > limit else last if closeness == limit else np.float32(0)
            weight = says[place] * (closeness * closeness if is_cubed else 1.0)
            total += weight * values[place]
            weights += weight
        first += len(values)
    return total, weights


@kernel
def _agree(products: tuple[Product, Product], sums: Singles) -> None:
    for product in products:
        add_row(sums, product, 0)


@kernel
def _hear_each(
    raters: tuple[Lists, Lists], scales: Singles, items: Numbers, most: int, is_cubed: bool, room: _Room, votes: Votes
) -> None:
    for pair, item in enumerate(items):
        votes.totals[pair], votes.weights[pair] = _hear(raters, scales, item, most, is_cubed, room)


@step
def _poll(poll: _Poll, asker: int, room: _Room) -> None:
    if poll.seats[asker] >= 0:
        room.sums[poll.seats[asker]] = 0
    for pair in range(poll.starts[asker], poll.starts[asker + 1]):
        heard = _hear(poll.raters, poll.scales, poll.items[pair], HEARD, True, room)
        poll.votes.totals[pair], poll.votes.weights[pair] = heard


@kernel
def _poll_one_by_one(poll: _Poll, products: tuple[Product, Product], start: int, stop: int, room: _Room) -> None:
    for asker in range(start, stop):
        if poll.starts[asker] == poll.starts[asker + 1]:
            continue
        work = 0
        for product in products:
            work += add_row(room.sums, product, asker)
        _poll(poll, asker, room)
        for product in products:
            clear_row(room.sums, product, asker, work)


@kernel
def _poll_in_panels(
    poll: _Poll, profiles: Lists, seated: Lists, start: int, stop: int, panel: Panel, closeness: Singles
) -> None:
    for first in range(start, stop, WIDTH):
        last = min(first + WIDTH, stop)
        compare(panel, profiles, first, last, seated)
        for asker in range(first, last):
            _poll(poll, asker, _Room(panel.sums[:, asker - first], closeness))
