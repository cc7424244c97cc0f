"""The rules that differ between two groups of baskets."""

import math

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Integers, order_by
from nearkin.baskets.counting import count_sets
from nearkin.baskets.frames import rules_frame
from nearkin.baskets.measures import Rules
from nearkin.baskets.rules import USUAL_LENGTH, first_of_each_pattern, significant_rules
from nearkin.baskets.shelf import Shelf
from nearkin.baskets.significance import LEVEL, fisher, log_corrections
from nearkin.compiled import kernel
from nearkin.errors import NearkinError, quote
from nearkin.ragged import NO_WEIGHTS, Lists


def contrast(shelf: Shelf, first: int, second: int | None, top: int) -> pl.DataFrame:
    """The groups are those with a virtual item each or, with no second, the first and the rest."""
    is_first = shelf.holding(np.array([first], np.int32))
    is_second = ~is_first if second is None else shelf.holding(np.array([second], np.int32))
    if (is_first & is_second).any() or not is_second.any():
        group = quote(shelf.labels.values[first])
        raise NearkinError(f"Comparing needs other baskets than those with {group}, and none that is in both groups.")
    rules = Rules.joined([_rules_within(shelf, baskets) for baskets in (is_first, is_second)])

    items, places = np.unique(rules.results, return_inverse=True)
    alone = Lists(np.arange(len(items) + 1), items, NO_WEIGHTS)
    sets = Lists.joined([rules.conditions.appended(rules.results), rules.conditions, alone])
    sides = Lists.joined([sets.sorted_with([first]), sets.sorted_with([] if second is None else [second])])
    counts = count_sets(shelf, sides).astype(np.int64).reshape(2, -1)  # group x set
    counts[1] -= counts[0] * (second is None)
    both, given, results = (part.copy() for part in np.split(counts, [len(places), 2 * len(places)], axis=1))
    results = results[:, places]
    corrections = log_corrections(len(shelf.counts), USUAL_LENGTH)[rules.conditions.sizes] + math.log(2)  # two-sided
    chances = np.empty(len(rules.results))
    _test(both, given, shelf.log_factorials, corrections, chances)
    with np.errstate(invalid="ignore", divide="ignore"):
        confidence = both / given
        lift = confidence * [[is_first.sum()], [is_second.sum()]] / results
        difference = confidence[0] - confidence[1]
        weight = np.abs(difference) / np.sqrt((1 / given).sum(axis=0))
    order = np.flatnonzero(chances <= LEVEL)
    order = order[order_by(-weight[order])]
    order = order[first_of_each_pattern(rules.take(order), len(shelf.counts))][:top]
    measures = {"count": both, "confidence": confidence, "lift": lift}
    columns = {
        f"{name}_{side}": values[place, order] for name, values in measures.items() for place, side in enumerate("ab")
    }
    named = rules_frame(rules.take(order), shelf.labels.values).select("condition", "result")
    return named.with_columns(**columns, difference=difference[order], p_value=chances[order]).fill_nan(None)


def _rules_within(shelf: Shelf, baskets: Flags) -> Rules:
    part, numbers = shelf.part(baskets, ~shelf.is_virtual)
    rules = significant_rules(part)
    conditions = rules.conditions._replace(items=numbers[rules.conditions.items]).sorted()
    return rules._replace(conditions=conditions, results=numbers[rules.results])


@kernel
def _test(both: Integers, given: Integers, log_factorials: Floats, corrections: Floats, chances: Floats) -> None:
    """Among the baskets with the condition: is the result commoner in one group?"""
    for rule in range(len(chances)):
        results, total, chances[rule] = both[0, rule] + both[1, rule], given[0, rule] + given[1, rule], 1
        for side in range(2):
            chance = fisher(both[side, rule], given[side, rule], results, total, log_factorials, corrections[rule])
            chances[rule] = min(chances[rule], chance)
