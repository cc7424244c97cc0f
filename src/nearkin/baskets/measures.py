"""The rules of a family of itemsets, and their measures. Each entry of a set is a rule: that item, given the rest."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, Numbers
from nearkin.baskets.itemsets import Itemsets
from nearkin.baskets.limits import MOST, ROUNDING
from nearkin.baskets.shelf import Shelf
from nearkin.baskets.significance import fisher, log_corrections
from nearkin.baskets.subsets import links_of
from nearkin.compiled import kernel, step
from nearkin.ragged import NO_WEIGHTS, Lists

MEASURES = "support", "confidence", "lift", "leverage", "conviction", "improvement", "p_value"
CONFIDENCE, LEVERAGE, P_VALUE = map(MEASURES.index, ("confidence", "leverage", "p_value"))


class Rules(NamedTuple):
    """A result from the shelf's number of items on is the absence of the item so many places lower."""

    conditions: Lists
    results: Numbers
    counts: Integers
    measures: Floats  # measure x rule

    @classmethod
    def joined(cls, parts: list[Rules]) -> Rules:
        if len(parts) == 1:
            return parts[0]
        conditions, results, counts, measures = zip(*parts, strict=True)
        return cls(Lists.joined(conditions), np.concatenate(results), np.concatenate(counts), np.hstack(measures))

    def take(self, numbers: Integers) -> Rules:
        return Rules(
            self.conditions.take(numbers), self.results[numbers], self.counts[numbers], self.measures[:, numbers]
        )


class Sieve(NamedTuple):
    """Which rules to measure. Its arrays are by item, and then by absent item."""

    may_result: Flags
    in_condition: Numbers  # 1 if it is required there, and far below zero if it is barred
    required: int
    least_confidence: float
    must_improve: bool


class _Family(NamedTuple):
    sets: Lists
    counts: Numbers  # by set, and last that of the empty set
    links: Numbers
    best: Floats  # by entry: the highest confidence of its rule or any with less in its condition
    item_counts: Integers


@dataclass(frozen=True, eq=False)
class Family:
    """Itemsets with all their subsets."""

    shelf: Shelf
    found: Itemsets

    @cached_property
    def _arrays(self) -> _Family:
        sets, total = self.found.sets, len(self.shelf)
        counts, item_counts = (
            np.append(self.found.counts, np.int32(total)),
            np.append(self.shelf.counts, total - self.shelf.counts),
        )
        family = _Family(sets, counts, links_of(sets), np.empty(len(sets.items)), item_counts)
        sizes = sets.sizes.astype(np.int32)
        by_size = Lists.grouped(
            sizes, int(sizes.max(initial=0)) + 1, np.arange(sets.height, dtype=np.int32), NO_WEIGHTS
        )
        _find_best(family, by_size.items)
        return family

    def pick(self, sieve: Sieve) -> Flags:
        """By entry."""
        is_picked = np.empty(len(self.found.sets.items), np.bool_)
        _pick(self._arrays, sieve, is_picked)
        return is_picked

    def are_too_many(self, is_picked: Flags) -> bool:
        sets, rules = self.found.sets, np.count_nonzero(is_picked)
        if rules > MOST.rows or rules * sets.sizes.max(initial=0) <= MOST.cells:
            return bool(rules > MOST.rows)
        return bool(
            np.add.reduceat(is_picked.view(np.uint8), sets.starts[:-1], dtype=np.uint8) @ (sets.sizes - 1) > MOST.cells
        )

    def rules(self, is_picked: Flags, start: int, stop: int) -> Rules:
        """The picked rules of some of the sets."""
        starts = self.found.sets.starts[start : stop + 1]
        count, longest = np.count_nonzero(is_picked[starts[0] : starts[-1]]), int(np.diff(starts).max(initial=0))
        conditions = Lists(np.zeros(count + 1, np.int64), np.empty(count * longest, np.int32), NO_WEIGHTS)
        rules = Rules(
            conditions, np.empty(count, np.int32), np.empty(count, np.int64), np.empty((len(MEASURES), count))
        )
        corrections = log_corrections(len(self.shelf.counts), longest)
        _measure(self._arrays, is_picked, start, stop, self.shelf.log_factorials, corrections, rules)
        return rules._replace(conditions=conditions._replace(items=conditions.items[: conditions.starts[-1]]))


@step
def _confidence(family: _Family, number: int, entry: int) -> float:
    return float(family.counts[number] / family.counts[family.links[entry]])


@step
def _simpler(family: _Family, first: int, entry: int, dropped: int) -> int:
    """The entry of the rule with the same result, and without the condition at entry `dropped`."""
    return int(family.sets.starts[np.uint32(family.links[np.uint64(dropped)])] + entry - first - (entry > dropped))


@step
def _best_simpler(family: _Family, first: int, last: int, entry: int) -> float:
    best = 0.0
    for dropped in range(first, last):
        if dropped != entry:
            best = max(best, family.best[np.uint64(_simpler(family, first, entry, dropped))])
    return best


@kernel
def _find_best(family: _Family, by_size: Numbers) -> None:
    sets, best = family.sets, family.best
    for number in by_size:
        first, size = np.uint64(sets.starts[number]), np.uint64(sets.starts[number + 1] - sets.starts[number])
        for entry in range(first, first + size):
            best[entry] = _confidence(family, number, entry)
        for dropped in range(size if size > 1 else np.uint64(0)):
            other = np.uint64(sets.starts[np.uint32(family.links[first + dropped])])
            for place in range(size - np.uint64(1)):
                same = first + place + np.uint64(place >= dropped)
                best[same] = best[other + place] if best[other + place] > best[same] else best[same]


@kernel
def _pick(family: _Family, sieve: Sieve, is_picked: Flags) -> None:
    sets = family.sets
    for number in range(len(sets.starts) - 1):
        first, last, marks = sets.starts[number], sets.starts[number + 1], 0
        for entry in range(np.uint64(first), np.uint64(last)):
            marks += sieve.in_condition[np.uint32(sets.items[entry])]
        for entry in range(np.uint64(first), np.uint64(last)):
            item, confidence = np.uint32(sets.items[entry]), _confidence(family, number, entry)
            fits = (last - first > 1) & sieve.may_result[item] & (marks - sieve.in_condition[item] == sieve.required)
            fits &= confidence >= sieve.least_confidence - ROUNDING
            if sieve.must_improve and fits:
                fits = confidence == family.best[entry] and confidence > _best_simpler(family, first, last, int(entry))
            is_picked[entry] = fits


@step
def _p_value(family: _Family, number: int, entry: int, log_factorials: Floats, correction: float) -> float:
    """The largest of the tests: of the whole condition, and of each of its items among the baskets with the others."""
    counts, first, last = family.counts, family.sets.starts[number], family.sets.starts[number + 1]
    both, given = np.int64(counts[number]), np.int64(counts[family.links[entry]])
    worst = 0.0
    for dropped in range(first, last):
        if dropped == entry:
            results, total = family.item_counts[family.sets.items[entry]], np.int64(counts[-1])
        else:
            results = np.int64(counts[family.links[dropped]])
            total = np.int64(counts[family.links[_simpler(family, first, entry, dropped)]])
        if last - first > 2 or dropped == entry:
            worst = max(worst, fisher(both, given, results, total, log_factorials, correction))
        if worst == 1:
            break
    return worst


@kernel
def _measure(
    family: _Family, is_picked: Flags, start: int, stop: int, log_factorials: Floats, corrections: Floats, rules: Rules
) -> None:
    sets, total, rule, cell = family.sets, np.int64(family.counts[-1]), np.uint64(0), np.uint64(0)
    for number in range(start, stop):
        first, last, both = sets.starts[number], sets.starts[number + 1], np.int64(family.counts[number])
        for entry in range(first, last):
            if not is_picked[np.uint64(entry)]:
                continue
            for other in range(np.uint64(first), np.uint64(last - 1)):
                rules.conditions.items[cell] = sets.items[other + np.uint64(other >= np.uint64(entry))]
                cell += np.uint64(1)
            result, given = sets.items[np.uint64(entry)], np.int64(family.counts[np.uint32(family.links[entry])])
            results, confidence, best = (
                family.item_counts[np.uint32(result)],
                both / given,
                family.best[np.uint64(entry)],
            )
            improvement = confidence - (best if best > confidence else _best_simpler(family, first, last, entry))
            rules.conditions.starts[rule + np.uint64(1)], rules.results[rule], rules.counts[rule] = cell, result, both
            rules.measures[0, rule], rules.measures[1, rule] = both / total, confidence
            rules.measures[2, rule] = both * total / (given * results)
            rules.measures[3, rule] = (both * total - given * results) / (total * total)
            misses = total * (given - both)
            rules.measures[4, rule] = (total - results) * given / misses if misses or results < total else 1.0
            rules.measures[5, rule], rules.measures[6, rule] = improvement, 1.0
            if improvement > 0:
                rules.measures[6, rule] = _p_value(family, number, entry, log_factorials, corrections[last - first - 1])
            rule += np.uint64(1)
