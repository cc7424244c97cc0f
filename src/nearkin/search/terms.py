"""What the search minimizes: a total of terms, one for each coordinate of a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.compiled import kernel, step

MATCH = 0  # the power that only asks whether two codes differ
LARGEST_COST = 1e250  # keeps a total finite, however wild a value is


@dataclass(frozen=True)
class Term:
    """Two coordinates cost `weight * (scale * |a - b|) ** power`, or `blank` if either is NaN.

    The power is 1, 2, 4 or `MATCH`. Under `MATCH` the coordinates are codes, whole numbers from 0 with
    no blanks, and any difference costs `weight`. A query may use -1 for a code that no row has.
    """

    weight: float = 1.0
    scale: float = 1.0
    power: int = 1
    blank: float = 0.0


class Terms(NamedTuple):
    """Several terms, as kernels read them."""

    weight: Floats
    scale: Floats
    power: Integers
    blank: Floats

    @classmethod
    def of(cls, terms: Sequence[Term]) -> Self:
        return cls(
            np.array([term.weight for term in terms], np.float64),
            np.array([term.scale for term in terms], np.float64),
            np.array([term.power for term in terms], np.int64),
            np.array([term.blank for term in terms], np.float64),
        )

    def costs(self, these: Floats, those: Floats) -> Floats:
        """What each term adds to the total between `these[i]` and `those[i]`."""
        costs = np.empty(these.shape)
        _fill_costs(self, these, those, costs)
        return costs


@step
def cost(terms: Terms, term: int, a: float, b: float) -> float:
    """One term between two coordinates. Every distance that a user sees comes from here."""
    gap, power = abs(a - b) * terms.scale[term], terms.power[term]
    if gap != gap:
        return terms.blank[term]  # type: ignore[no-any-return]
    if power == MATCH:
        gap = 1.0 if gap > 0 else 0.0
    if power >= 2:
        gap *= gap
    if power == 4:
        gap *= gap
    return terms.weight[term] * (gap if gap < LARGEST_COST else LARGEST_COST)  # type: ignore[no-any-return]


@kernel
def _fill_costs(terms: Terms, these: Floats, those: Floats, costs: Floats) -> None:
    for pair in range(len(costs)):
        for term in range(costs.shape[1]):
            costs[pair, term] = cost(terms, term, these[pair, term], those[pair, term])
