"""The rows behind the search's points: who they are, how they turned out, and which are a query's own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers, entries_of, order_by, places_in, starts_of
from nearkin.ragged import Lists
from nearkin.search import LeftOut, Points
from nearkin.tables.ids import id_keys, id_ranks, places_among


class Own(NamedTuple):
    """For each query, the stored rows that are the query itself: `members[first:last]`, all of one point."""

    point: Integers  # -1 where there are none
    first: Integers
    last: Integers

    @classmethod
    def none(cls, queries: int) -> Self:
        return cls(np.full(queries, -1), np.zeros(queries, np.int64), np.zeros(queries, np.int64))

    def left_out(self) -> LeftOut:
        return LeftOut(self.point, self.last - self.first)


class Roster(NamedTuple):
    """For kernels: point `p` stands for the rows `members[starts[p]:starts[p + 1]]`, lowest rank first."""

    starts: Integers
    members: Integers
    ranks: Integers  # of each row: by id, or else by content


class Tally(NamedTuple):
    """For kernels: the outcomes of point `p` are `in_order[starts[p]:starts[p + 1]]`, from low to high."""

    starts: Integers
    in_order: Floats
    sums: Floats  # by point
    scatters: Floats  # by point: the sum of squared differences from its mean
    of_members: Floats  # in the roster's order
    mass_before: Floats  # running totals of the rows' masses, along `in_order` and along the roster
    member_mass_before: Floats


@dataclass(frozen=True, eq=False)
class Cases:
    """The rows of a history, as arrays. What only some questions need is worked out on first use."""

    points: Points
    outcomes: Floats  # a number, or the number of a class; zeros with no target
    ids: pl.Series | None
    masses: Floats  # how many rows of the original history each stands for in a vote
    sets: Lists | None = None  # with codes, an outcome is the number of one of these
    numbered: tuple[pl.Series, Integers] | None = None  # the first rows' distinct ids, and each one's place there

    def __len__(self) -> int:
        return len(self.outcomes)

    def subset(self, rows: Integers) -> Cases:
        ids = None if self.ids is None else self.ids[rows]
        return Cases(self.points.subset(rows), self.outcomes[rows], ids, self.masses[rows], self.sets)

    def following(self, earlier: Cases) -> Cases:
        """These cases, which begin with those, without sorting their ids again."""
        return self if self.ids is None else replace(self, numbered=(earlier._known_ids, earlier._id_numbers[1]))

    def shuffled(self, classes: int) -> Integers:
        """The rows in a random order that depends on neither their given order nor the classes' names."""
        outcomes = self.class_ranks(classes)[self.outcomes.astype(np.int64)] if classes else self.outcomes
        canonical = order_by(self.points.ranks[self.points.of_row], outcomes, self.roster.ranks)
        return canonical[np.random.default_rng(0).permutation(len(self))]

    def drawn(self, classes: int, count: int) -> Integers:
        """Random rows that stand for the whole history: after `balance` or `keep`, each by its mass."""
        rows = self.shuffled(classes)
        if (self.masses == 1).all():
            return rows[:count]
        return np.random.default_rng(0).choice(rows, count, p=self.masses[rows] / self.masses.sum())

    def class_ranks(self, classes: int) -> Integers:
        """An order of the classes that goes by their rows: how many there are, and where they lie."""
        content = self.points.ranks[self.points.of_row]
        order = content.argsort()
        codes, places = self.outcomes[order].astype(np.int64), content[order].astype(np.float64)
        return places_in(order_by(*(np.bincount(codes, places**power, classes) for power in range(3))))

    def classes_of(self, rows: Integers) -> tuple[Integers, Integers]:
        """Each pair of a place among these rows, and a class or code that it has."""
        outcomes = self.outcomes[rows].astype(np.int64)
        if self.sets is None:
            return np.arange(len(rows)), outcomes
        places = np.arange(len(rows)).repeat(np.diff(self.sets.starts)[outcomes])
        return places, self.sets.items[entries_of(self.sets.starts, outcomes)].astype(np.int64)

    def coordinates(self, rows: Integers) -> Floats:
        return self.points.coordinates.take(self.points.of_row[rows], axis=0)

    @cached_property
    def roster(self) -> Roster:
        by_content = self.points.ranks[self.points.of_row], self.outcomes
        ranks = places_in(order_by(*by_content) if self.ids is None else order_by(self._id_numbers[1], *by_content))
        return Roster(starts_of(self.points.sizes), order_by(self.points.of_row, ranks), ranks)

    @cached_property
    def tally(self) -> Tally:
        starts, members = self.roster.starts, self.roster.members
        if len(self.points) == len(self) and (self.masses == 1).all():  # then most of its arrays are the same
            outcomes, before = self.outcomes[members], starts.astype(np.float64)
            return Tally(starts, outcomes, outcomes, np.zeros(len(self)), outcomes, before, before)
        by_outcome = members if self.ids is None else order_by(self.points.of_row, self.outcomes)
        in_order, sizes = self.outcomes[by_outcome], self.points.sizes
        sums = np.add.reduceat(in_order, starts[:-1])
        scatters = np.add.reduceat((in_order - (sums / sizes).repeat(sizes)) ** 2, starts[:-1])
        masses = (np.append(0, self.masses[order].cumsum()) for order in (by_outcome, members))
        return Tally(starts, in_order, sums, scatters, self.outcomes[members], *masses)

    def own_rows(self, queries: Floats, ids: pl.Series | None) -> Own:
        """The stored rows whose id and fields all match a query's."""
        own = Own.none(len(queries))
        if self.ids is None or ids is None:
            return own
        points = self.points.locate(queries)
        twins = (points >= 0).nonzero()[0]
        if len(twins):
            known, keys = self._known_ids, id_keys(ids[twins])
            numbers, beyond = (
                known.search_sorted(keys, side).to_numpy().astype(np.int64) for side in ("left", "right")
            )
            is_stored = (beyond > numbers) & keys.is_not_null().to_numpy()
            self._mark(own, twins[is_stored], points[twins[is_stored]], numbers[is_stored])
        return own

    def themselves(self, rows: Integers) -> Own:
        """For stored rows as queries: each row, and any that repeat both its id and its fields."""
        first = places_in(self.roster.members)[rows]
        own = Own(self.points.of_row[rows], first, first + 1)
        if self.ids is not None:
            count, numbers = self._id_numbers
            named = (numbers[rows] < count).nonzero()[0]
            self._mark(own, named, own.point[named], numbers[rows[named]])
        return own

    def _mark(self, own: Own, queries: Integers, points: Integers, id_numbers: Integers) -> None:
        wanted = points * (len(self) + 1) + id_numbers
        own.first[queries], own.last[queries] = (self._member_keys.searchsorted(wanted + step) for step in (0, 1))
        own.point[queries] = points

    @cached_property
    def _id_numbers(self) -> tuple[int, Integers]:
        """How many distinct ids there are, and each row's place among them. A blank's is past the end."""
        assert self.ids is not None
        if self.numbered is None:
            ranks = id_ranks(self.ids).cast(pl.Int64)
            count = cast(int, ranks.max() or 0)
            return count, (ranks - 1).fill_null(count).to_numpy()
        known, numbers = self.numbered
        places = known.search_sorted(self._new_ids).to_numpy()
        later = places_among(self._known_ids, id_keys(self.ids[len(numbers) :]))
        return len(self._known_ids), np.append(numbers + places.searchsorted(numbers, "right"), later)

    @cached_property
    def _known_ids(self) -> pl.Series:
        """The distinct ids in order. They take much room, and only a twin or an added row needs them."""
        assert self.ids is not None
        if self.numbered is None:
            count, numbers = self._id_numbers
            one_of_each = np.empty(count + 1, np.int64)
            one_of_each[numbers] = np.arange(len(numbers))
            return id_keys(self.ids[one_of_each[:count]])
        known = self.numbered[0]
        return known.to_frame().merge_sorted(self._new_ids.to_frame(known.name), known.name).to_series().rechunk()

    @cached_property
    def _new_ids(self) -> pl.Series:
        assert self.ids is not None and self.numbered is not None  # noqa: PT018
        known, numbers = self.numbered
        keys = id_keys(self.ids[len(numbers) :])
        return keys.filter(places_among(known, keys) == len(known)).drop_nulls().unique().sort()

    @cached_property
    def _member_keys(self) -> Integers:
        """Point and id in one number, which rises along the roster."""
        return (self.points.of_row * (len(self) + 1) + self._id_numbers[1])[self.roster.members]
