"""Rows as positions among the slots of an additive model: a sparse matrix, and what is done with one."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Integers, side_by_side, starts_of
from nearkin.compiled import kernel, step
from nearkin.learning.bases import Basis
from nearkin.learning.rules import Rule, rules_hold

ABSENT = -1.0  # the position of a rule that does not hold


def slot_edges(bases: Sequence[Basis]) -> list[int]:
    """Where each coordinate's slots begin, and then the rules'. Slot 0 is the intercept."""
    return (1 + starts_of(np.array([len(basis) for basis in bases], np.int64))).tolist()  # type: ignore[no-any-return]


class Design(NamedTuple):
    """A row's entries are the intercept, its coordinates and its rules. One between two slots is in both."""

    positions: Floats

    @classmethod
    def of(cls, bases: Sequence[Basis], rules: Sequence[Rule], coordinates: Floats) -> Self:
        edges, by_column = slot_edges(bases), np.asfortranarray(coordinates)
        entries = [np.zeros(len(coordinates))]
        entries += [basis.positions(by_column[:, column]) + edges[column] for column, basis in enumerate(bases)]
        entries += [np.where(holds, slot, ABSENT) for slot, holds in enumerate(rules_hold(rules, by_column), edges[-1])]
        return cls(side_by_side(entries, len(coordinates)))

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

    def sums(self, amounts: Floats, size: int) -> Floats:
        """For each slot, the sum of the rows' amounts."""
        rows = np.tile(np.arange(len(amounts)), (amounts.shape[1], 1))
        return self.blend(rows, np.array(amounts.T, order="C"), size).T

    def blend(self, rows: Integers, weights: Floats, size: int) -> Floats:
        """For each line of rows, their weighted sum, written out over all slots."""
        blended = np.zeros((len(rows), size))
        _blend(self.positions, rows, weights, blended)
        return blended

    def gram(self, weights: Floats, size: int) -> Floats:
        upper = np.zeros((size, size))
        _add_products(self.positions, weights.copy(), upper, *self._scratch())
        return upper + np.triu(upper, 1).T

    def variances(self, covariance: Floats) -> Floats:
        """The variance of each row's score, from the covariance of the effects."""
        variances = np.zeros(len(self.positions))
        _add_quadratics(self.positions, covariance, variances, *self._scratch())
        return variances

    def _scratch(self) -> tuple[Integers, Floats]:
        return np.empty(2 * self.positions.shape[1], np.int64), np.empty(2 * self.positions.shape[1])


@step
def _split(position: float) -> tuple[np.uint64, np.uint64, float, float]:
    """The two slots at a position, and its share in each."""
    low = np.uint64(max(position, 0.0))
    share = max(position, 0.0) - float(low)
    return low, low + np.uint64(share > 0), (1 - share) * (position >= 0), share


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
def _blend(positions: Floats, rows: Integers, weights: Floats, blended: Floats) -> None:
    for line in range(len(rows)):
        for place in range(rows.shape[1]):
            row, weight = rows[line, place], weights[line, place]
            for entry in range(positions.shape[1]):
                low, high, below, above = _split(positions[row, entry])
                if below > 0:
                    blended[line, low] += weight * below
                if above > 0:
                    blended[line, high] += weight * above


@step
def _nonzero(positions: Floats, row: int, slots: Integers, shares: Floats) -> np.uint64:
    """List the slots that a row has a share in, which rise, and count them."""
    count = np.uint64(0)
    for entry in range(positions.shape[1]):
        low, high, below, above = _split(positions[row, entry])
        slots[count], shares[count] = low, below
        count += np.uint64(below > 0)
        slots[count], shares[count] = high, above
        count += np.uint64(above > 0)
    return count


@kernel
def _add_products(positions: Floats, weights: Floats, upper: Floats, slots: Integers, shares: Floats) -> None:
    for row in range(len(weights)):
        count = _nonzero(positions, row, slots, shares)
        for first in range(count):
            line, weighted = upper[slots[first]], shares[first] * weights[row]
            for second in range(first, count):
                line[np.uint64(slots[second])] += weighted * shares[second]


@kernel
def _add_quadratics(positions: Floats, covariance: Floats, totals: Floats, slots: Integers, shares: Floats) -> None:
    for row in range(len(totals)):
        for first in range(_nonzero(positions, row, slots, shares)):
            line, total = covariance[slots[first]], 0.0
            for second in range(first):
                total += line[np.uint64(slots[second])] * shares[second]
            totals[row] += shares[first] * (2 * total + shares[first] * line[slots[first]])
