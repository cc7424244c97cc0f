"""What the search minimizes: a total of terms, one for each coordinate of a row."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.compiled import kernel, step
from nearkin.search.lanes import FEW, Lanes, add_up, load_few, magnitude, store, where

MATCH = 0  # the power that only asks whether two codes differ
LARGEST_COST = 1e250  # keeps a total finite, however wild a value is


class Term(NamedTuple):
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

    def times(self, weights: Floats) -> Self:
        return self._replace(weight=self.weight * weights, blank=self.blank * weights)

    def costs(self, these: Floats, this: Integers, those: Floats, that: Integers) -> Floats:
        """What each term adds to the total between `these[this[i]]` and `those[that[i]]`."""
        terms = len(self.power)
        costs = np.empty((len(this), terms + -terms % FEW))
        _fill_costs(self, these, this, those, that, costs)
        return costs[:, :terms]


@step
def total_between(terms: Terms, these: Floats, this: int, those: Floats, that: int) -> float:
    costs = _few_costs(terms, np.int64(0), these, this, those, that)
    for first in range(FEW, these.shape[1], FEW):
        costs += _few_costs(terms, first, these, this, those, that)
    return float(add_up(costs))


@step
def _few_costs(
    terms: Terms, first: int | np.int64, these: Floats, this: int, those: Floats, that: int
) -> Lanes:
    """The next `FEW` terms between two rows. Every distance that a user sees comes from here."""
    count = len(terms.power) - first
    power, scale = load_few(terms.power, (first,), count), load_few(terms.scale, (first,), count)
    gaps = magnitude(load_few(these, (this, first), count) - load_few(those, (that, first), count)) * scale
    parts = where(power > 1, gaps * gaps, where(power == MATCH, where(gaps > 0, 1.0, gaps), gaps))
    parts = where(power == 4, parts * parts, parts)
    costs = where(parts > LARGEST_COST, LARGEST_COST, parts) * load_few(terms.weight, (first,), count)
    return where(gaps != gaps, load_few(terms.blank, (first,), count), costs)


@kernel
def _fill_costs(
    terms: Terms, these: Floats, this: Integers, those: Floats, that: Integers, costs: Floats
) -> None:
    for pair in range(len(costs)):
        for first in range(0, these.shape[1], FEW):
            store(costs, (pair, first), _few_costs(terms, first, these, this[pair], those, that[pair]))
