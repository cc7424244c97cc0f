"""What the search minimizes: a total of terms, one for each coordinate of a row."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.compiled import kernel, step
from nearkin.search.lanes import FEW, Lanes, add_up, load_few, magnitude, store, where

MATCH = 0  # the power that only asks whether two codes differ
LARGEST_COST = 1e250  # keeps a total finite, however wild a value is


class Measure(Protocol):
    """A gap between two rows that is not the difference of one coordinate."""

    width: ClassVar[int]  # the coordinates that it reads: its term's, and those of the idle terms after it

    def gaps(self, these: Floats, those: Floats) -> Floats:
        """From each query to its stored row, both as coordinate x pair. NaN stands for a blank."""


type Novel = Mapping[Measure, Measure]  # for a measure, one that also knows the values of some queries


class Guard(Enum):
    """A coordinate that adds no distance, but says which rows may be neighbors."""

    TIME = "time"  # only those with less than the query's
    ENTITY = "entity"  # none with the query's code, and only the nearest with any other; NaN is no entity


class Term(NamedTuple):
    """Two coordinates cost `weight * (scale * gap) ** power`, or `blank` if either is NaN.

    The gap is `|a - b|`, unless a measure gives it. The power is 1, 2, 4 (not with a measure) or `MATCH`.
    Under `MATCH` the coordinates are codes, whole numbers from 0, and any difference costs `weight`.
    A query may use -1 for a code that no row has.
    """

    weight: float = 1.0
    scale: float = 1.0
    power: int = 1
    blank: float = 0.0
    measure: Measure | None = None
    guard: Guard | None = None

    def times(self, weight: float) -> Self:
        return self._replace(weight=self.weight * weight, blank=self.blank * weight)

    def cost(self, gaps: Floats) -> Floats:
        """Of a measure's gaps."""
        scaled = np.minimum(gaps * self.scale, LARGEST_COST**0.5)
        costs: Floats = self.weight * (scaled if self.power == 1 else scaled * scaled)
        costs[np.isnan(gaps)] = self.blank
        return costs


IDLE = Term(weight=0.0)


class Differences(NamedTuple):
    """Terms as kernels read them. Those with a measure are idle here, as are some that fill the last lanes."""

    weight: Floats
    scale: Floats
    power: Integers
    blank: Floats
    ceiling: Floats  # of a part before its weight; that makes any gap between two codes 1
    is_linear: bool


@dataclass(frozen=True, eq=False)
class Terms:
    each: tuple[Term, ...]

    @classmethod
    def of(cls, terms: Iterable[Term]) -> Self:
        return cls(tuple(terms))

    def __iter__(self) -> Iterator[Term]:
        return iter(self.each)

    def __len__(self) -> int:
        return len(self.each)

    @cached_property
    def differences(self) -> Differences:
        plain = [(IDLE if term.measure else term)[:4] for term in (*self, *[IDLE] * FEW)]
        weight, scale, power, blank = np.array(plain, np.float64).T.copy()
        scale[power == MATCH], ceiling = 1, np.where(power == MATCH, 1, LARGEST_COST)
        return Differences(weight, scale, power.astype(np.int64), blank, ceiling, bool(power.max() <= 1))

    @cached_property
    def measures(self) -> dict[int, Measure]:
        """By their first coordinate."""
        return {column: term.measure for column, term in enumerate(self) if term.measure}

    @cached_property
    def guards(self) -> dict[Guard, int]:
        """The coordinate of each."""
        return {term.guard: column for column, term in enumerate(self) if term.guard}

    def times(self, weights: Floats) -> Self:
        return self.of(map(Term.times, self, weights.tolist(), strict=True))

    def knowing(self, novel: Novel) -> Self:
        """These terms for queries with values that their measures do not hold."""
        if not novel:
            return self
        return self.of(term._replace(measure=term.measure and novel.get(term.measure, term.measure)) for term in self)

    def costs(self, these: Floats, this: Integers, those: Floats, that: Integers) -> Floats:
        """What each term adds to the total from the query `these[this[i]]` to the row `those[that[i]]`."""
        costs = np.empty((len(this), len(self) + -len(self) % FEW))
        _fill_costs(self.differences, these, this, those, that, costs)
        for column in self.measures:
            costs[:, column] = self.measured(column, these, this, those, that)
        return costs[:, : len(self)]

    def measured(self, column: int, these: Floats, this: Integers, those: Floats, that: Integers) -> Floats:
        """The same for one term that has a measure."""
        term, measure = self.each[column], self.measures[column]
        mine, theirs = np.empty((2, measure.width, len(this)))
        _gather(these, this, column, mine)
        _gather(those, that, column, theirs)
        return term.cost(measure.gaps(mine, theirs))


@step
def total_between(terms: Differences, these: Floats, this: int, those: Floats, that: int) -> float:
    costs = _few_costs(terms, np.int64(0), these, this, those, that)
    for first in range(FEW, these.shape[1], FEW):
        costs += _few_costs(terms, first, these, this, those, that)
    return float(add_up(costs))


@step
def _few_costs(terms: Differences, first: int | np.int64, these: Floats, this: int, those: Floats, that: int) -> Lanes:
    """The next `FEW` terms between two rows. Every plain difference that a user sees comes from here."""
    count = these.shape[1] - first
    gaps = magnitude(load_few(these, (this, first), count) - load_few(those, (that, first), count))
    parts = gaps * load_few(terms.scale, (first,), FEW)
    if not terms.is_linear:
        power = load_few(terms.power, (first,), FEW)
        parts = where(power > 1, parts * parts, parts)
        parts = where(power == 4, parts * parts, parts)
    ceilings = load_few(terms.ceiling, (first,), FEW)
    costs = where(parts > ceilings, ceilings, parts) * load_few(terms.weight, (first,), FEW)
    return where(gaps != gaps, load_few(terms.blank, (first,), FEW), costs)


@kernel
def _gather(matrix: Floats, rows: Integers, first: int, columns: Floats) -> None:
    for column in range(len(columns)):
        for pair, row in enumerate(rows):
            columns[column, pair] = matrix[np.uint64(row), np.uint64(first + column)]


@kernel
def _fill_costs(
    terms: Differences, these: Floats, this: Integers, those: Floats, that: Integers, costs: Floats
) -> None:
    for pair in range(len(costs)):
        for first in range(0, these.shape[1], FEW):
            store(costs, (pair, first), _few_costs(terms, first, these, this[pair], those, that[pair]))
