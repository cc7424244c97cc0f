"""Cut a coordinate into slots, each of which can have an effect.

A value's *position* is the number of its slot, or lies between two for a number between two knots.
The last slot is for a blank, and for a category's rare and unseen values.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.compiled import kernel

LEAST_ROWS = 10  # rarer values share one effect, or each would leak its own outcomes


class Shape(Enum):
    """What effect a coordinate can have."""

    CURVE = auto()
    LEVELS = auto()
    NONE = auto()


@dataclass(frozen=True, eq=False)
class Curve:
    """A number, whose effect runs straight between knots and is level beyond the ends."""

    knots: Floats

    @classmethod
    def of(cls, values: Floats, quantiles: int) -> Self:
        known = np.sort(values[~np.isnan(values)])
        knots = np.unique(known) if len(known) else np.zeros(1)
        if len(knots) > 2 * quantiles:
            grid = np.linspace(0, 1, quantiles + 1)
            knots = np.union1d(*(some[(grid * (len(some) - 1)).round().astype(int)] for some in (known, knots)))
        return cls(knots)

    def __len__(self) -> int:
        return len(self.knots) + 1

    def positions(self, values: Floats) -> Floats:
        positions = np.array(values, np.float64)
        _interpolate(self.knots, positions)
        return positions

    def trends(self, values: Floats) -> tuple[Floats, Floats]:
        """The knots by rank and by value, each with a standard deviation of about 1."""
        known = np.sort(values[~np.isnan(values)])
        if len(self.knots) == 1:
            return np.zeros(1), np.zeros(1)
        ranks = (known.searchsorted(self.knots) + known.searchsorted(self.knots, "right")) / 2 / len(known)
        size = np.abs(self.knots).max()  # keeps the squares finite
        return (ranks - 0.5) * 12**0.5, (self.knots / size - (known / size).mean()) / (known / size).std()

    def prior(self, values: Floats) -> Floats:
        """The covariance of the effects before any evidence: two trends and a random walk."""
        by_rank, by_value = self.trends(values)
        steps = np.diff(by_rank) / 12**0.5 / 2 + 0.5 / max(len(self.knots) - 1, 1)
        walked = np.append(0, steps.cumsum())
        covariance = np.eye(len(self)) + 1  # the 1 lets all slots move together, and so makes it invertible
        trends = (np.outer(by_rank, by_rank) + np.outer(by_value, by_value)) / 4
        covariance[:-1, :-1] = trends + 4 * np.minimum.outer(walked, walked) + 1
        return covariance


@dataclass(frozen=True, eq=False)
class Levels:
    """A category, each of whose common values has an effect of its own."""

    codes: Integers  # of the values with a slot

    @classmethod
    def of(cls, values: Floats, most: int) -> Self:
        counts = np.bincount(values[~np.isnan(values)].astype(np.int64))
        common = np.argsort(-counts, kind="stable")[:most]
        least = LEAST_ROWS if len(values) >= LEAST_ROWS**2 else max(len(values) // LEAST_ROWS, 2)
        return cls(common[counts[common] >= least])

    def __len__(self) -> int:
        return len(self.codes) + 1

    def positions(self, values: Floats) -> Floats:
        slots = np.full(self.codes.max(initial=0) + 3, len(self.codes), np.float64)
        slots[self.codes + 1] = np.arange(len(self.codes))
        return slots.take(np.minimum(np.fmax(values + 1, 0), len(slots) - 1).astype(np.int64))

    def prior(self, values: Floats) -> Floats:
        return np.eye(len(self))


type Basis = Curve | Levels


def basis_of(shape: Shape, values: Floats, quantiles: int, most_levels: int) -> Basis:
    if shape is Shape.NONE:
        return Levels(np.zeros(0, np.int64))
    return Curve.of(values, quantiles) if shape is Shape.CURVE else Levels.of(values, most_levels)


@kernel
def _interpolate(knots: Floats, values: Floats) -> None:
    """Turn values into positions. Counting the knots below each takes no branch, as a search would."""
    for row, value in enumerate(values):
        inner = 0
        for knot in range(1, len(knots) - 1):
            inner += knots[knot] <= value
        low, high = knots[inner], knots[min(inner + 1, len(knots) - 1)]
        share = min(max((value - low) / (high - low), 0.0), 1.0) if high > low else 0.0
        values[row] = inner + share if value == value else len(knots)
