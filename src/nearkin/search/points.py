"""Identical rows are one point, so that a thousand copies cost the search no more than one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, order_by, places_in
from nearkin.compiled import kernel, step

LEADING = 6  # columns usually sort the rows of a very wide matrix


@dataclass(frozen=True, eq=False)
class Points:
    """The distinct rows of a matrix of coordinates."""

    coordinates: Floats  # point x term
    in_order: Integers  # the points, sorted by their coordinates with blanks last
    of_row: Integers

    @classmethod
    def of(cls, rows: Floats, *, reusing: bool = False) -> Self:
        """With `reusing`, the rows are not needed again, and where few repeat they are sorted in their own place."""
        is_first = np.ones(len(rows), np.bool_)
        for columns in (LEADING, None) if rows.shape[1] > 8 * LEADING else (None,):
            order = order_by(*rows.T[:columns]) if rows.size else np.arange(len(rows))
            if _mark_repeats(rows, order, is_first):
                break
        of_row = np.empty(len(rows), np.int64)
        of_row[order] = is_first.cumsum() - 1
        if reusing and 2 * is_first.sum() > len(rows):
            _rearrange(rows, order, np.empty(rows.shape[1]), is_first)
            coordinates = rows[: is_first.sum()]
        else:
            coordinates = rows.take(order[is_first], axis=0)
        return cls(coordinates, np.arange(len(coordinates)), of_row)

    def __len__(self) -> int:
        return len(self.coordinates)

    @cached_property
    def sizes(self) -> Integers:
        """How many rows each point stands for."""
        return np.bincount(self.of_row, minlength=len(self))

    @cached_property
    def ranks(self) -> Integers:
        """Each point's place in `in_order`."""
        return places_in(self.in_order)

    def locate(self, rows: Floats) -> Integers:
        """The point that each row is identical to, or -1."""
        return self._bisect(rows)[1]

    def extended(self, rows: Floats) -> Self:
        """These points, under the same numbers, and those of further rows."""
        added = Points.of(rows)
        places, points = self._bisect(added.coordinates)
        is_new = points < 0
        points[is_new] = len(self) + np.arange(is_new.sum())
        return type(self)(
            np.concatenate([self.coordinates, added.coordinates[is_new]]),
            np.insert(self.in_order, places[is_new], points[is_new]),
            np.concatenate([self.of_row, points[added.of_row]]),
        )

    def subset(self, rows: Integers) -> Self:
        """The points of some of the rows."""
        ranks = self.ranks[self.of_row[rows]]
        is_kept = np.bincount(ranks, minlength=len(self)) > 0
        if is_kept.all():
            return type(self)(self.coordinates, self.in_order, self.of_row[rows])
        coordinates = self.coordinates.take(self.in_order[is_kept], axis=0)
        return type(self)(coordinates, np.arange(len(coordinates)), (is_kept.cumsum() - 1)[ranks])

    def _bisect(self, rows: Floats) -> tuple[Integers, Integers]:
        places, points = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
        _find_places(self.coordinates, self.in_order, rows, places, points)
        return places, points


@step
def _compare(these: Floats, this: int, those: Floats, that: int) -> int:
    """Negative, zero or positive, as one row sorts before, with or after another."""
    for term in range(these.shape[1]):
        a, b = these[this, term], those[that, term]
        if a != b and (a == a or b == b):
            return -1 if a < b or b != b else 1
    return 0


@kernel
def _mark_repeats(rows: Floats, order: Integers, is_first: Flags) -> bool:
    """Mark the rows that differ from the one before, and say whether they are all in order."""
    for place in range(1, len(order)):
        side = _compare(rows, order[place], rows, order[place - 1])
        if side < 0:
            return False
        is_first[place] = side > 0
    return True


@kernel
def _rearrange(rows: Floats, order: Integers, spare: Floats, is_kept: Flags) -> None:
    """Move the rows along each cycle of the order, which is used up; then close the gaps of those not kept."""
    for start in range(len(rows)):
        place = start
        for term in range(len(spare) if order[start] != start else 0):
            spare[term] = rows[start, term]
        while order[place] != place:
            source, order[place] = order[place], place
            for term in range(len(spare)):
                rows[place, term] = spare[term] if source == start else rows[source, term]
            place = source
    end = 0
    for row in range(len(rows)):
        for term in range(len(spare) if is_kept[row] and end < row else 0):
            rows[end, term] = rows[row, term]
        end += is_kept[row]


@kernel
def _find_places(known: Floats, in_order: Integers, rows: Floats, places: Integers, points: Integers) -> None:
    for row in range(len(rows)):
        low, high, points[row] = 0, len(in_order), -1
        while low < high:
            middle = (low + high) >> 1
            side = _compare(known, in_order[middle], rows, row)
            if side == 0:
                points[row] = in_order[middle]
            low, high = (middle + 1, high) if side < 0 else (low, middle)
        places[row] = low
