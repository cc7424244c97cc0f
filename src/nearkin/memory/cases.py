"""The rows behind the search's points: who they are, how they turned out, and which are a query's own."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers, order_by, places_in, starts_of
from nearkin.search import LeftOut, Points
from nearkin.tables.labels import id_keys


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
    of_members: Floats  # in the roster's order


@dataclass(frozen=True, eq=False)
class Cases:
    """The rows of a history, as arrays. What only some questions need is worked out on first use."""

    points: Points
    outcomes: Floats  # a number, or the number of a class; zeros with no target
    ids: pl.Series | None

    def __len__(self) -> int:
        return len(self.outcomes)

    def subset(self, rows: Integers) -> "Cases":
        return Cases(
            self.points.subset(rows), self.outcomes[rows], None if self.ids is None else self.ids[rows]
        )

    def coordinates(self, rows: Integers) -> Floats:
        return self.points.coordinates.take(self.points.of_row[rows], axis=0)

    @cached_property
    def roster(self) -> Roster:
        by_content = self.points.ranks[self.points.of_row], self.outcomes
        ranks = places_in(
            order_by(*by_content) if self.ids is None else order_by(self._id_numbers[1], *by_content)
        )
        return Roster(starts_of(self.points.sizes), order_by(self.points.of_row, ranks), ranks)

    @cached_property
    def tally(self) -> Tally:
        starts, of_members = self.roster.starts, self.outcomes[self.roster.members]
        in_order = (
            of_members if self.ids is None else self.outcomes[order_by(self.points.of_row, self.outcomes)]
        )
        return Tally(starts, in_order, np.add.reduceat(in_order, starts[:-1]), of_members)

    def own_rows(self, queries: Floats, ids: pl.Series | None) -> Own:
        """The stored rows whose id and fields all match a query's."""
        own = Own.none(len(queries))
        if self.ids is None or ids is None:
            return own
        points = self.points.locate(queries)
        twins = (points >= 0).nonzero()[0]
        if len(twins):
            known, keys = self._id_numbers[0], id_keys(ids[twins])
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
            known, numbers = self._id_numbers
            named = (numbers[rows] < len(known)).nonzero()[0]
            self._mark(own, named, own.point[named], numbers[rows[named]])
        return own

    def _mark(self, own: Own, queries: Integers, points: Integers, id_numbers: Integers) -> None:
        wanted = points * (len(self) + 1) + id_numbers
        own.first[queries], own.last[queries] = (
            self._member_keys.searchsorted(wanted + step) for step in (0, 1)
        )
        own.point[queries] = points

    @cached_property
    def _id_numbers(self) -> tuple[pl.Series, Integers]:
        """The distinct ids in order, and each row's place among them. A blank's is past the end."""
        assert self.ids is not None
        keys = id_keys(self.ids)
        numbers = keys.rank("dense").cast(pl.Int64) - 1
        known = keys.drop_nulls().unique().sort()
        return known, numbers.fill_null(len(known)).to_numpy()

    @cached_property
    def _member_keys(self) -> Integers:
        """Point and id in one number, which rises along the roster."""
        return (self.points.of_row * (len(self) + 1) + self._id_numbers[1])[self.roster.members]
