"""The range of the ratings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np

from nearkin.arrays import Floats
from nearkin.errors import NearkinError, notify, quote

LARGEST = 1e15  # the squares of larger ratings would overflow in float32
MARKS_FOR_NONE = (99, 999, 9999, -99, -999, -9999)
_MEND = "Correct it. In a table, --missing can name it as a blank."
FAR_OUT = 4  # times the largest of the other ratings


@dataclass(frozen=True)
class Scale:
    """One that was not declared is the range seen so far."""

    low: float
    high: float
    is_declared: bool

    @classmethod
    def of(cls, declared: Sequence[float] | None, ratings: Floats, where: Callable[[int], str]) -> Self:
        """`where` names a rating's place in the user's table."""
        if declared is None:
            _refuse_marks(ratings, where)
            return cls(float(ratings.min()), float(ratings.max()), False).covering(ratings, where)
        ends = list(declared) if isinstance(declared, Sequence | np.ndarray) else []
        if (
            len(ends) != 2
            or not all(isinstance(end, Real) for end in ends)
            or not -LARGEST < ends[0] < ends[1] < LARGEST
        ):
            raise NearkinError(f"scale cannot be {quote(declared)}. Give the lowest and highest rating, as in (1, 5).")
        return cls(float(ends[0]), float(ends[1]), True).covering(ratings, where)

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    def covering(self, ratings: Floats, where: Callable[[int], str]) -> Self:
        """A scale that holds these ratings too, unless it was declared and does not."""
        low, high = float(ratings.min(initial=self.low)), float(ratings.max(initial=self.high))
        if max(-low, high) >= LARGEST:
            row = int(np.abs(ratings).argmax())
            raise NearkinError(f"{where(row)} is {ratings[row]:g}, and a rating must be below {LARGEST:g}.")
        if (low, high) == (self.low, self.high):
            return self
        row = int(((ratings < self.low) | (ratings > self.high)).argmax())
        if self.is_declared:
            raise NearkinError(f"{where(row)} is {ratings[row]:g}, outside the scale of {self}. {_MEND}")
        _refuse_marks(np.append(ratings, [self.low, self.high]), where)
        notify(
            f"{where(row)} is {ratings[row]:g}, and ratings so far ran from {self}. To refuse such, declare --scale."
        )
        return replace(self, low=low, high=high)

    def narrowed(self, ratings: Floats) -> Self:
        """Unless it was declared, the range of just these ratings."""
        return self if self.is_declared else replace(self, low=float(ratings.min()), high=float(ratings.max()))

    def liking(self, ratings: Floats) -> Floats:
        """From 0 for the lowest rating to 1 for the highest."""
        return (ratings - self.low) / (self.high - self.low) if self.high > self.low else np.ones(len(ratings))


def _refuse_marks(ratings: Floats, where: Callable[[int], str]) -> None:
    for mark in {ratings.min(), ratings.max()}.intersection(MARKS_FOR_NONE):
        is_mark = ratings == mark
        if 0 < FAR_OUT * np.abs(ratings[~is_mark]).max(initial=0) < abs(mark):
            raise NearkinError(
                f"{where(int(is_mark.argmax()))} is {mark:g}, far from all other ratings. If that means no rating, "
                f"add --missing {mark:g}. Otherwise declare the --scale."
            )
