"""Combine a query's neighbors into an answer. Identical rows are added up by point, never listed."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Flags, Floats
from nearkin.compiled import kernel, step
from nearkin.memory.cases import Own, Tally
from nearkin.search import TIE, Nearest

COMBINATIONS = ("equal", "inverse", "median")


class Verdict(NamedTuple):
    """The outcome of some votes among classes."""

    shares: Floats  # query x class; NaN where a query has no neighbor
    winner: Floats  # NaN where even the distances are level
    tied: Flags


def strengths(combine: str, distances: Floats) -> Floats:
    """How loudly a neighbor at each distance speaks."""
    return 1 / (1 + distances) if combine == "inverse" else np.ones_like(distances)


def class_shares(nearest: Nearest, weights: Floats, tally: Tally, own: Own, classes: int) -> Floats:
    """Each class's share of each query's vote; zeros where a query has no neighbor."""
    totals = _class_totals(nearest, weights, tally, own, classes)
    sums = totals @ np.ones(classes)
    totals /= np.where(sums > 0, sums, 1)[:, None]
    return totals


def _class_totals(nearest: Nearest, weights: Floats, tally: Tally, own: Own, classes: int) -> Floats:
    """For each query and class, the sum of the weights of the neighbors in that class."""
    totals = np.zeros((len(nearest.queries), classes))
    _add_by_class(nearest, weights, tally, own, totals)
    return totals


def elect(
    nearest: Nearest, weights: Floats, distances: Floats, tally: Tally, own: Own, classes: int
) -> Verdict:
    """The class with the largest share wins; of several, the one whose distances add up to least."""
    shares = class_shares(nearest, weights, tally, own, classes)
    leads = shares >= shares.max(axis=1, keepdims=True) * (1 - TIE)
    is_alone = nearest.starts[1:] == nearest.starts[:-1]
    tied = (leads.sum(axis=1) > 1) & ~is_alone
    if tied.any():
        lengths = np.where(
            leads, _class_totals(nearest, nearest.shares * distances, tally, own, classes), np.inf
        )
        leads = lengths <= lengths.min(axis=1, keepdims=True) * (1 + TIE)
    shares[is_alone] = np.nan
    return Verdict(shares, np.where((leads.sum(axis=1) == 1) & ~is_alone, leads.argmax(axis=1), np.nan), tied)


def estimate(nearest: Nearest, combine: str, weights: Floats, tally: Tally, own: Own) -> Floats:
    """The neighbors' weighted average or median; NaN where a query has no neighbor."""
    estimates = np.full(len(nearest.queries), np.nan)
    (_find_medians if combine == "median" else _find_averages)(nearest, weights, tally, own, estimates)
    return estimates


@step
def _end_of(values: Floats, start: int, stop: int, value: float) -> int:
    """Where a sorted stretch first exceeds a value."""
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (middle + 1, stop) if values[middle] <= value else (start, middle)
    return start


@step
def _own_between(tally: Tally, own: Own, query: int, point: int, low: float, high: float) -> int:
    """How many of a query's own rows at a point have an outcome in a range. They are sorted by outcome."""
    if point != own.point[query]:
        return 0
    first, last = own.first[query], own.last[query]
    return _end_of(tally.of_members, first, last, high) - _end_of(tally.of_members, first, last, low)


@kernel
def _add_by_class(nearest: Nearest, weights: Floats, tally: Tally, own: Own, totals: Floats) -> None:
    for number, query in enumerate(nearest.queries):
        for entry in range(nearest.starts[number], nearest.starts[number + 1]):
            point = nearest.points[entry]
            start, stop = tally.starts[point], tally.starts[point + 1]
            while start < stop:
                outcome = tally.in_order[start]
                end = _end_of(tally.in_order, start + 1, stop, outcome)
                rows = end - start - _own_between(tally, own, query, point, outcome - 1, outcome)
                totals[number, int(outcome)] += weights[entry] * rows
                start = end


@kernel
def _find_averages(nearest: Nearest, weights: Floats, tally: Tally, own: Own, averages: Floats) -> None:
    for number, query in enumerate(nearest.queries):
        weighted = weight = 0.0
        for entry in range(nearest.starts[number], nearest.starts[number + 1]):
            total = tally.sums[nearest.points[entry]]
            if nearest.points[entry] == own.point[query]:
                for member in range(own.first[query], own.last[query]):
                    total -= tally.of_members[member]
            weighted += weights[entry] * total
            weight += weights[entry] * nearest.rows[entry]
        averages[number] = weighted / weight


@kernel
def _find_medians(nearest: Nearest, weights: Floats, tally: Tally, own: Own, medians: Floats) -> None:
    """Where the weight divides exactly between two outcomes, the median lies midway."""
    for number in range(len(nearest.queries)):
        if nearest.starts[number] < nearest.starts[number + 1]:
            medians[number] = weight = 0.0
            for entry in range(nearest.starts[number], nearest.starts[number + 1]):
                weight += weights[entry] * nearest.rows[entry]
            for share in (0.5 - TIE, 0.5 + TIE):
                medians[number] += _quantile(nearest, number, weights, tally, own, share * weight) / 2


@step
def _quantile(nearest: Nearest, number: int, weights: Floats, tally: Tally, own: Own, needed: float) -> float:
    """The least outcome with the needed weight at or below it.

    Each point's outcomes are bisected in turn, between the bounds that earlier points have set.
    """
    query, entries = nearest.queries[number], range(nearest.starts[number], nearest.starts[number + 1])
    too_low, enough = -np.inf, np.inf
    for entry in entries:
        start, stop = tally.starts[nearest.points[entry]], tally.starts[nearest.points[entry] + 1]
        while start < stop:
            middle = (start + stop) >> 1
            outcome = tally.in_order[middle]
            if too_low < outcome < enough:
                weight = 0.0
                for other in entries:
                    point = nearest.points[other]
                    rows = _end_of(tally.in_order, tally.starts[point], tally.starts[point + 1], outcome)
                    rows -= tally.starts[point] + _own_between(tally, own, query, point, -np.inf, outcome)
                    weight += weights[other] * rows
                too_low, enough = (too_low, outcome) if weight >= needed else (outcome, enough)
            start, stop = (middle + 1, stop) if outcome <= too_low else (start, middle)
    return enough
