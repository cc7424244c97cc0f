"""Market basket analysis by brute force, on lists of sets. It imports no nearkin."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import comb, inf


def subsets(items, longest=99):
    return (frozenset(some) for size in range(min(len(items), longest) + 1) for some in combinations(items, size))


def all_counts(baskets):
    """Of every set that any basket holds, the empty one included."""
    return Counter(some for basket in baskets for some in subsets(set(basket)))


def itemsets(baskets, least, kind="all", longest=99, is_allowed=lambda items: True):
    frequent = {items: count for items, count in all_counts(baskets).items() if count >= least and is_allowed(items)}
    everything = {item for basket in baskets for item in basket}

    def is_kept(items):
        larger = [frequent[items | {item}] for item in everything - items if items | {item} in frequent]
        return kind == "all" or (frequent[items] not in larger if kind == "closed" else not larger)

    return {items: count for items, count in frequent.items() if 0 < len(items) <= longest and is_kept(items)}


def fisher(both, rows, columns, total):
    ways = sum(comb(columns, some) * comb(total - columns, rows - some) for some in range(both, min(rows, columns) + 1))
    return Fraction(ways, comb(total, rows))


def rules(baskets, least, longest=99, negated=False):
    """By condition and result: the count, support, confidence, lift, leverage, conviction, improvement and p-value."""
    counts, total, found = all_counts(baskets), len(baskets), {}
    items = [item for one in counts if len(one) == 1 for item in one]

    def count(condition, result):
        return counts[condition] - counts[condition | {result}] if negated else counts[condition | {result}]

    for condition in [one for one in counts if 0 < len(one) < longest]:
        for result in set(items) - condition:
            both, given, results = count(condition, result), counts[condition], count(frozenset(), result)
            if min(both, counts[frozenset([result])]) < least:
                continue
            confidence, usual = Fraction(both, given), Fraction(results, total)
            best = max(Fraction(count(less, result), counts[less]) for less in subsets(condition, len(condition) - 1))
            chance = 1
            if confidence > best:
                within = [frozenset(), *(condition - {item} for item in condition)]
                worst = max(fisher(both, given, count(rest, result), counts[rest]) for rest in within)
                chance = min(1, worst * len(items) * comb(len(items) - 1, len(condition)) * 2 ** len(condition))
            conviction = 1 if usual == 1 else inf if confidence == 1 else (1 - usual) / (1 - confidence)
            leverage = Fraction(both, total) - Fraction(given, total) * usual
            measures = both / total, confidence, confidence / usual, leverage, conviction, confidence - best, chance
            found[condition, result] = (both, *map(float, measures))
    return found
