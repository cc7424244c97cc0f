"""Find where the outcome hangs on sharp conditions in several fields at once.

Effects that add up cannot say "heavy use, and no plan that covers it", and a vote of neighbors blurs the
edge. A rule is such a pair or triple of conditions, and becomes one more effect of the additive model.
"""

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Flags, Floats, Integers, aligned_zeros
from nearkin.compiled import kernel
from nearkin.learning.bases import Basis, Curve, Levels
from nearkin.search.lanes import FEW, load_few, store

BINS = 128  # of a number; the last is for blanks
BLANK_BIN = BINS - 1
LONGEST = 3
LEAST_ROWS = 15
LEAST_GAIN = 20.0  # on the chi-square scale, about what the best of some thousands reaches by chance
GAIN_PER_OUTPUT = 4.0
SEED_COLUMNS = 16
SEED_SHARES = (0.15, 0.5, 0.85)
SEED_LEVELS = 3
MOST_NEW = 12  # rules in one round


class Condition(NamedTuple):
    """A coordinate is `<=`, `>`, `==` or `!=` a value. NaN, for a blank, equals itself."""

    column: int
    sign: str
    value: float

    def holds(self, coordinates: Floats) -> Flags:
        values = coordinates[:, self.column]
        if self.sign in ("<=", ">"):
            return values <= self.value if self.sign == "<=" else values > self.value
        is_equal: Flags = np.isnan(values) if np.isnan(self.value) else values == self.value
        return is_equal if self.sign == "==" else ~is_equal

    def opposite(self) -> Condition:
        return self._replace(sign={"<=": ">", ">": "<=", "==": "!=", "!=": "=="}[self.sign])


type Rule = tuple[Condition, ...]


def rules_hold(rules: Iterable[Rule], coordinates: Floats) -> list[Flags]:
    return [reduce(np.logical_and, (condition.holds(coordinates) for condition in rule)) for rule in rules]


class RuleFinder:
    """Some rows, binned once, in which to look for rules that explain what a model leaves over."""

    def __init__(self, coordinates: Floats, bases: Sequence[Basis]) -> None:
        self._coordinates = np.asfortranarray(coordinates)
        self._is_ordered = np.array([isinstance(basis, Curve) for basis in bases])
        self._bins, self._edges = np.empty(coordinates.shape, np.uint8), []
        for column, (basis, values) in enumerate(zip(bases, self._coordinates.T, strict=True)):
            if isinstance(basis, Levels):
                edges, bins = basis.codes.astype(np.float64), basis.positions(values)
            else:
                _sort_into_bins(edges := _thresholds(values), bins := values.copy())
            self._bins[:, column] = bins
            self._edges.append(edges)
        self._sizes = np.array([len(edges) for edges in self._edges])
        self._holds = cache(lambda condition: condition.holds(self._coordinates))

    def find(self, known: Sequence[Rule], columns: Integers, slopes: Floats, curvatures: Floats) -> list[Rule]:
        """New rules, grown from the known ones and from coarse conditions on the leading `columns`."""
        # Counting a row's own squared slope in its variance keeps one outlier from passing for a pattern.
        evidence = np.concatenate([slopes, (curvatures + slopes**2) / 2, np.ones((len(slopes), 1))], axis=1)
        outputs, found = slopes.shape[1], list[Rule]()
        needed = LEAST_GAIN + GAIN_PER_OUTPUT * (outputs - 1)
        parents = {(), *self._seeds(columns), *(rule for rule in known if len(rule) < LONGEST)}
        grown = sorted(((*self._grow(parent, evidence), parent) for parent in sorted(parents)), key=lambda one: -one[0])
        for gain, condition, parent in grown[: 2 * MOST_NEW]:
            if gain < needed / 2 or len(found) >= MOST_NEW:
                break
            rule = (*parent, condition)
            for _ in range(len(rule) if parent else 1):  # choose each condition again, given the others
                gain, condition = self._grow(rule[1:], evidence)
                rule = (*rule[1:], condition)
                if gain == 0:
                    break
            if gain >= needed:
                inside, parent_rows = self._rows(rule), self._rows(rule[:-1])
                for rows in inside.nonzero()[0], (parent_rows & ~inside).nonzero()[0]:
                    _explain_away(evidence, rows)
                new = {tuple(sorted(one)) for one in (rule, rule[:-1]) if one} - {*known, *found}
                found += sorted(new)
        return found

    def _seeds(self, columns: Integers) -> Iterable[Rule]:
        for column in columns[:SEED_COLUMNS].tolist():
            edges, counts = self._edges[column], np.bincount(self._bins[:, column], minlength=BINS)
            if not self._is_ordered[column]:
                yield from ((Condition(column, "==", float(code)),) for code in edges[:SEED_LEVELS])
            elif len(edges):
                places = counts[: len(edges)].cumsum().searchsorted(np.multiply(SEED_SHARES, counts[:-1].sum()))
                for place in np.minimum(places, len(edges) - 1):
                    below = Condition(column, "<=", float(edges[place]))
                    yield (below if 2 * counts[: place + 1].sum() < len(self._bins) else below.opposite(),)

    def _rows(self, rule: Rule) -> Flags:
        return reduce(np.logical_and, map(self._holds, rule), np.ones(len(self._bins), np.bool_))

    def _grow(self, parent: Rule, evidence: Floats) -> tuple[float, Condition]:
        """The condition that best divides a rule's rows, as that which holds on the side that stands out."""
        parts = evidence.shape[1]
        sums = aligned_zeros((len(self._edges), BINS, parts + -parts % FEW), np.float64)
        _add_by_bin(self._bins, self._rows(parent).nonzero()[0], evidence, sums)
        whole, side = sums[0].sum(axis=0)[:parts], np.empty(parts)
        gain, column, place, is_inside = _best_split(sums, self._is_ordered, self._sizes, whole, side)
        if gain == 0:
            return 0.0, Condition(0, "!=", np.inf)
        value = np.nan if place == BLANK_BIN else float(self._edges[column][place])
        condition = Condition(column, "<=" if self._is_ordered[column] and place != BLANK_BIN else "==", value)
        return gain, condition if is_inside else condition.opposite()


def _explain_away(evidence: Floats, rows: Integers) -> None:
    """Take from the slopes of some rows what an effect that they share would account for."""
    by_part, outputs = evidence.T, evidence.shape[1] // 2
    for slopes, variances in zip(by_part[:outputs], by_part[outputs:-1], strict=True):
        slopes[rows] -= variances[rows] * slopes[rows].sum() / (variances[rows].sum() + 1)


def _thresholds(values: Floats) -> Floats:
    """Up to `BINS - 2` values that lie between those of the rows."""
    known = np.sort(values[~np.isnan(values)])
    steps = (known[1:] > known[:-1]).nonzero()[0]
    if len(steps) > BINS - 2:
        steps = np.unique(steps.take(steps.searchsorted(np.linspace(0, len(known), BINS)[1:-1]), mode="clip"))
    return known[steps] / 2 + known[steps + 1] / 2


@kernel
def _sort_into_bins(edges: Floats, values: Floats) -> None:
    """Turn each value into the number of edges below it. Counting takes no branch, as a search would."""
    for row, value in enumerate(values):
        below = 0
        for edge in range(len(edges)):
            below += edges[edge] < value
        values[row] = below if value == value else BLANK_BIN


@kernel
def _add_by_bin(bins: NDArray[np.uint8], rows: Integers, evidence: Floats, sums: Floats) -> None:
    """The evidence has a slope and a variance for each output, and then a count. `sums` pads those to whole lanes."""
    parts = evidence.shape[1]
    for first in range(0, parts, FEW):
        for row in rows:
            some = load_few(evidence, (row, first), parts - first)
            for column in range(bins.shape[1]):
                cell = column, bins[row, column], first
                store(sums, cell, load_few(sums, cell, FEW) + some)


@kernel
def _best_split(
    sums: Floats, is_ordered: Flags, sizes: Integers, whole: Floats, side: Floats
) -> tuple[float, int, int, bool]:
    """The gain, column and bin of the best split, and whether the rows up to or in that bin stand out."""
    best, outputs = (0.0, 0, 0, False), len(whole) // 2
    for column in range(len(sums)):
        for number in range(sizes[column] + is_ordered[column]):
            place = number if number < sizes[column] else BLANK_BIN
            adds_up = is_ordered[column] and 0 < place < BLANK_BIN
            for part in range(len(whole)):
                side[part] = sums[column, place, part] + (side[part] if adds_up else 0.0)
            if LEAST_ROWS <= side[-1] <= whole[-1] - LEAST_ROWS:
                inside = outside = undivided = 0.0
                for output in range(outputs):
                    slope, variance = side[output], side[outputs + output]
                    inside += slope**2 / (variance + 1)
                    outside += (whole[output] - slope) ** 2 / (whole[outputs + output] - variance + 1)
                    undivided += whole[output] ** 2 / (whole[outputs + output] + 1)
                if inside + outside - undivided > best[0]:
                    best = inside + outside - undivided, column, place, inside > outside
    return best
