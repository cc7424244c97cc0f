"""Rows as positions among the slots of an additive model: a sparse matrix, and what is done with one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Floats, Integers, side_by_side, starts_of
from nearkin.compiled import kernel, step
from nearkin.learning.bases import Basis
from nearkin.learning.rules import Rule, rules_hold

ABSENT = -1.0  # the position of a rule that does not hold


def slot_edges(bases: Sequence[Basis]) -> list[int]:
    """Where each coordinate's slots begin, and then the rules'. Slot 0 is the intercept."""
    return (1 + starts_of(np.array([len(basis) for basis in bases], np.int64))).tolist()  # type: ignore[no-any-return]


class _Shares(NamedTuple):
    """The slots that each row has a share in, which rise."""

    starts: Integers
    slots: NDArray[np.uint32]
    shares: Floats


@dataclass(frozen=True, eq=False)
class Design:
    """A row's entries are the intercept, its coordinates and its rules. One between two slots is in both."""

    positions: Floats
    size: int  # the number of slots
    earlier: Floats | None = None  # `products` before the latest rules were added

    @classmethod
    def of(cls, bases: Sequence[Basis], rules: Sequence[Rule], coordinates: Floats) -> Self:
        edges, by_column = slot_edges(bases), np.asfortranarray(coordinates)
        entries = [np.zeros(len(coordinates))]
        entries += [basis.positions(by_column[:, column]) + edges[column] for column, basis in enumerate(bases)]
        return cls(
            side_by_side(entries + _entries_of(rules, by_column, edges[-1]), len(coordinates)), edges[-1] + len(rules)
        )

    def with_rules(self, added: Sequence[Rule], coordinates: Floats) -> Self:
        entries = side_by_side(_entries_of(added, np.asfortranarray(coordinates), self.size), len(coordinates))
        known = vars(self).get("products")  # only if they have been worked out, which log odds never need
        return type(self)(np.hstack([self.positions, entries]), self.size + len(added), known)

    def times(self, table: Floats) -> Floats:
        """For each row, the sum of its entries in a table with a line for each slot."""
        scores = np.empty((len(self.positions), table.shape[1]))
        _multiply(self.positions, np.array(table.T, order="C"), scores)
        return scores

    def look_up(self, table: Floats, entries: Integers, outputs: Integers) -> Floats:
        """For each row and each i, its entry `entries[i]` in column `outputs[i]` of such a table."""
        found = np.empty((len(self.positions), len(entries)))
        _look_up(self.positions, np.array(table.T, order="C"), entries, outputs, found)
        return found

    def sums(self, amounts: Floats) -> Floats:
        """For each slot, the sum of the rows' amounts."""
        rows = np.tile(np.arange(len(amounts)), (amounts.shape[1], 1))
        return self.blend(rows, np.array(amounts.T, order="C")).T

    def blend(self, rows: Integers, weights: Floats) -> Floats:
        """For each line of rows, their weighted sum, written out over all slots."""
        blended = np.zeros((len(rows), self.size))
        _blend(self._shares, rows, weights, blended)
        return blended

    def gram(self, weights: Floats, first_slot: int = 0) -> Floats:
        """The matrix X'WX, with zeros where both slots come before `first_slot`."""
        lower = np.zeros((self.size, self.size))
        _add_products(self._shares, weights.copy(), first_slot, lower)
        return lower + np.tril(lower, -1).T

    @cached_property
    def products(self) -> Floats:
        """The whole matrix X'X."""
        known = np.zeros((0, 0)) if self.earlier is None else self.earlier
        return self.gram(np.ones(len(self.positions)), len(known)) + np.pad(known, (0, self.size - len(known)))

    def variances(self, covariance: Floats) -> Floats:
        """The variance of each row's score, from the covariance of the effects."""
        variances = np.zeros(len(self.positions))
        _add_quadratics(self._shares, covariance, variances)
        return variances

    @cached_property
    def _shares(self) -> _Shares:
        room = 2 * self.positions.size + 1
        shares = _Shares(np.zeros(len(self.positions) + 1, np.int64), np.empty(room, np.uint32), np.empty(room))
        _list_shares(self.positions, shares)
        return shares


def _entries_of(rules: Sequence[Rule], coordinates: Floats, first_slot: int) -> list[Floats]:
    return [np.where(holds, slot, ABSENT) for slot, holds in enumerate(rules_hold(rules, coordinates), first_slot)]


@step
def _split(position: float) -> tuple[np.uint64, np.uint64, float, float]:
    """The two slots at a position, and its share in each."""
    low = np.int64(max(position, 0.0))  # most processors have no instruction between floats and unsigned numbers
    share = max(position, 0.0) - float(low)
    return np.uint64(low), np.uint64(low + (share > 0)), (1 - share) * (position >= 0), share


@step
def _value_at(position: float, tables: Floats, output: int) -> float:
    low, high, below, above = _split(position)
    return float(below * tables[output, low] + above * tables[output, high])


@kernel
def _multiply(positions: Floats, tables: Floats, scores: Floats) -> None:
    for row in range(len(scores)):
        for output in range(len(tables)):
            total = 0.0
            for entry in range(positions.shape[1]):
                total += _value_at(positions[row, entry], tables, output)
            scores[row, output] = total


@kernel
def _look_up(positions: Floats, tables: Floats, entries: Integers, outputs: Integers, found: Floats) -> None:
    for row in range(len(found)):
        for place in range(len(entries)):
            found[row, place] = _value_at(positions[row, entries[place]], tables, outputs[place])


@kernel
def _list_shares(positions: Floats, design: _Shares) -> None:
    count = np.uint64(0)
    for row in range(len(positions)):
        for entry in range(positions.shape[1]):
            low, high, below, above = _split(positions[row, entry])
            design.slots[count], design.shares[count] = low, below
            count += np.uint64(below > 0)
            design.slots[count], design.shares[count] = high, above
            count += np.uint64(above > 0)
        design.starts[row + 1] = count


@kernel
def _blend(design: _Shares, rows: Integers, weights: Floats, blended: Floats) -> None:
    starts, slots, shares = design
    for line in range(len(rows)):
        sums = blended[line]
        for place in range(rows.shape[1]):
            row, weight = rows[line, place], weights[line, place]
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                sums[slots[entry]] += weight * shares[entry]


@kernel
def _add_products(design: _Shares, weights: Floats, first_slot: int, lower: Floats) -> None:
    starts, slots, shares = design
    for row in range(len(weights)):
        start = np.uint64(starts[row])
        for first in range(start, np.uint64(starts[row + 1])):
            if slots[first] >= first_slot:
                line, weighted = lower[slots[first]], shares[first] * weights[row]
                for second in range(start, first + np.uint64(1)):
                    line[slots[second]] += weighted * shares[second]


@kernel
def _add_quadratics(design: _Shares, covariance: Floats, totals: Floats) -> None:
    starts, slots, shares = design
    for row in range(len(totals)):
        start = np.uint64(starts[row])
        for first in range(start, np.uint64(starts[row + 1])):
            line, total = covariance[slots[first]], 0.0
            for second in range(start, first):
                total += line[slots[second]] * shares[second]
            totals[row] += shares[first] * (2 * total + shares[first] * line[slots[first]])
