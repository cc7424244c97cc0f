"""Rules that the user knows already, and the others that merely follow from them."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nearkin.addresses import is_stored
from nearkin.arrays import Flags, Floats, Numbers
from nearkin.baskets.counting import count_sets
from nearkin.baskets.frames import positive_rules
from nearkin.baskets.measures import P_VALUE, Rules
from nearkin.baskets.shelf import Shelf
from nearkin.baskets.significance import LEVEL, log_corrections
from nearkin.errors import NearkinError, notify, quote, quote_some
from nearkin.ragged import NO_WEIGHTS, Lists
from nearkin.tables.ids import UNKNOWN, as_ids

ARROW = "=>"


class Known(NamedTuple):
    condition: frozenset[int]
    result: int


def read_known(shelf: Shelf, given: Any) -> tuple[Known, ...]:
    """From pairs of a condition and a result, texts such as `paint|tape=>brushes`, or tables of rules."""
    is_pair = isinstance(given, tuple) and len(given) == 2 and not isinstance(given[1], list | tuple)
    is_one = (is_pair and not any(ARROW in str(side) for side in given)) or not isinstance(
        given, list | tuple | set | None
    )
    pairs = [pair for one in ([given] if is_one else given or ()) for pair in _pairs(one)]
    known, strangers = [], list[Any]()
    for condition, result in pairs:
        items = as_ids([*as_ids(condition), *as_ids(result)])
        if len(as_ids(result)) != 1 or len(items) < 2:
            raise NearkinError(f"A known rule has a condition and one result, unlike {quote((condition, result))}.")
        *others, last = numbers = shelf.labels.find(items)
        strangers += items.filter(numbers == UNKNOWN).to_list()
        known += [Known(frozenset(map(int, others)), int(last))] * (UNKNOWN not in numbers and last not in others)
    if strangers:
        notify(f"Some known rules name items that no basket has: {quote_some(dict.fromkeys(strangers))}.")
    return tuple(known)


def _pairs(given: Any) -> Iterable[Sequence[Any]]:
    if isinstance(given, str) and ARROW in given:
        condition, _, result = given.partition(ARROW)
        return [(condition.split("|"), result)]
    if isinstance(given, list | tuple) and len(given) == 2:
        return [given]
    if not (hasattr(given, "columns") or is_stored(given)):
        raise NearkinError(f'The known rule {quote(given)} is no file or pair. Write it as "paint{ARROW}brushes".')
    return positive_rules(given).frame.select("condition", "result").rows()


def follow_from(shelf: Shelf, rules: Rules, known: Sequence[Known]) -> Flags:
    """The rules that hold a known one, or a chain of them, in any direction; and those that a known one explains."""
    patterns = rules.conditions.appended(rules.results)
    is_hidden, is_positive = _hold_a_chain(patterns, known), rules.results < len(shelf.counts)
    is_significant = is_positive & (rules.measures[P_VALUE] <= LEVEL)

    def have_any(items: Numbers | int) -> Flags:
        return patterns.weighted(np.isin(patterns.items, items)).totals() > 0

    for condition, result in known:
        others = np.array(sorted(condition), np.int32)
        suspects = np.flatnonzero(have_any(result) & ~have_any(others) & ~is_hidden & is_significant)
        if len(suspects):
            is_hidden[suspects] = _are_explained(shelf, patterns.take(suspects), others, result)
    return is_hidden & is_positive


def _hold_a_chain(patterns: Lists, known: Sequence[Known]) -> Flags:
    @cache
    def is_implied(items: frozenset[int]) -> bool:
        return any(item in _closure(items - {item}, known) for item in items)

    named = patterns.where(np.isin(patterns.items, [item for rule in known for item in (*rule.condition, rule.result)]))
    is_hidden = np.zeros(patterns.height, np.bool_)
    for rule in np.flatnonzero(named.sizes > 1).tolist():
        is_hidden[rule] = is_implied(frozenset(named.items[named.span(rule)].tolist()))
    return is_hidden


def _closure(items: frozenset[int], known: Sequence[Known]) -> frozenset[int]:
    while more := {rule.result for rule in known if rule.condition <= items} - items:
        items |= more
    return items


def _are_explained(shelf: Shelf, patterns: Lists, condition: Numbers, result: int) -> Flags:
    """Whether the rest of each pattern goes with the result only because both go with the condition.

    That is so if the baskets with the condition and those without, taken apart, account for most of the pattern's
    excess, and what remains is not significant by Mantel and Haenszel's test.
    """

    def counts(sets: Lists) -> Floats:
        """With the condition, and without."""
        inside = count_sets(shelf, sets.sorted_with(condition.tolist()))
        return np.array([inside, count_sets(shelf, sets.sorted()) - inside], np.float64)

    both, rest = counts(patterns), counts(patterns.where(patterns.items != result))
    results, inside = counts(Lists.one(np.array([result]), NO_WEIGHTS)), shelf.holding(condition).sum()
    totals = np.maximum([[inside], [len(shelf) - inside]], 1)
    expected = rest * results / totals
    variance = (expected * (totals - rest) * (totals - results) / (totals * np.maximum(totals - 1, 1))).sum(axis=0)
    remaining, excess = (both - expected).sum(axis=0), both.sum(axis=0) - rest.sum(axis=0) * results.sum() / len(shelf)
    needed = log_corrections(len(shelf.counts), int(patterns.sizes.max()))[patterns.sizes - 1] - math.log(LEVEL)
    is_explained: Flags = (2 * remaining < excess) & (remaining <= np.sqrt(2 * needed * variance))
    return is_explained
