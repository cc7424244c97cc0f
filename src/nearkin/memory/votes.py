"""Combine a query's neighbors into an answer. Identical rows are added up by point, never listed."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Flags, Floats, Integers
from nearkin.compiled import kernel, step
from nearkin.memory.cases import Own, Tally
from nearkin.ragged import Lists
from nearkin.search import TIE, Nearest

COMBINATIONS = ("kernel", "equal", "inverse", "median", "ridge", "similarity")


class Election(NamedTuple):
    """The outcome of some votes among classes."""

    winner: Floats  # NaN where even the distances are level
    tied: Flags


def strengths(combine: str, distances: Floats, starts: Integers) -> Floats:
    """How loudly each neighbor speaks. Each query's begin at one of the `starts`, with its nearest."""
    if combine == "kernel" and len(distances):
        return np.exp(distances.take(starts[:-1], mode="clip").repeat(np.diff(starts)) - distances)
    if combine == "similarity":
        return np.maximum(1 - distances, 0)
    return 1 / (1 + distances) if combine == "inverse" else np.ones_like(distances)


def class_totals(nearest: Nearest, weights: Floats, tally: Tally, own: Own, classes: int) -> Floats:
    """For each query and class, the sum of the weights of the neighbors in that class."""
    totals = np.zeros((len(nearest.queries), classes))
    _add_by_class(nearest, weights, tally, own, None, totals)
    return totals


def code_totals(nearest: Nearest, weights: Floats, tally: Tally, own: Own, sets: Lists, codes: int) -> Floats:
    """The same for codes, and last the sum of all the weights."""
    totals = np.zeros((len(nearest.queries), codes + 1))
    _add_by_class(nearest, weights, tally, own, sets, totals)
    return totals


def sharpened(totals: Floats, sharpness: float) -> Floats:
    """Shares in which each neighbor counts for more, the more of the vote its class has."""
    powers = totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-300)
    powers[powers > 0] **= sharpness
    return powers / np.maximum(powers.sum(axis=1, keepdims=True), 1e-300)


def with_prior(totals: Floats, prior: float, rates: Floats) -> Floats:
    """Shares, once the base rates have had their vote. NaN where nobody has one."""
    sums = totals @ np.ones(len(rates)) + prior
    return (totals + prior * rates) / np.where(sums > 0, sums, np.nan)[:, None]


def elect(nearest: Nearest, shares: Floats, distances: Floats, tally: Tally, own: Own) -> Election:
    """The class with the largest share wins; of several, the one whose distances add up to least."""
    leads = shares >= shares.max(axis=1, keepdims=True) * (1 - TIE)
    tied = leads.sum(axis=1) > 1
    if tied.any():
        lengths = class_totals(nearest, nearest.shares * distances, tally, own, shares.shape[1])
        leads &= lengths <= np.where(leads, lengths, np.inf).min(axis=1, keepdims=True) * (1 + TIE)
    return Election(np.where(leads.sum(axis=1) == 1, leads.argmax(axis=1), np.nan), tied)


def entry_moments(nearest: Nearest, tally: Tally, own: Own) -> tuple[Floats, Floats]:
    """The mean and the variance of the outcomes of each entry's rows."""
    means, variances = np.empty((2, len(nearest.points)))
    _find_moments(nearest, tally, own, means, variances)
    return means, variances


def average(nearest: Nearest, weights: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Each query's weighted average and standard deviation; NaN where it has no neighbor."""
    averages, deviations = np.empty((2, len(nearest.queries)))
    _find_averages(nearest, weights, means, variances, averages, deviations)
    return averages, deviations


def medians(nearest: Nearest, weights: Floats, tally: Tally, own: Own) -> Floats:
    found = np.full(len(nearest.queries), np.nan)
    _find_medians(nearest, weights, tally, own, found)
    return found


@step
def _end_of(values: Floats, start: int, stop: int, value: float) -> int:
    """Where a sorted stretch first exceeds a value."""
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (middle + 1, stop) if values[middle] <= value else (start, middle)
    return start


@step
def _own_end(tally: Tally, own: Own, query: int, point: int, value: float) -> int:
    """Where, among the members, a query's own rows at a point first exceed a value. They are in order."""
    last = own.last[query] if point == own.point[query] else own.first[query]
    return _end_of(tally.of_members, own.first[query], last, value)


@step
def _credit(sets: Lists | None, totals: Floats, number: int, outcome: float, weight: float) -> None:
    if sets is None:
        totals[number, np.uint64(outcome)] += weight
    else:
        totals[number, -1] += weight
        for entry in range(sets.starts[int(outcome)], sets.starts[int(outcome) + 1]):
            totals[number, sets.items[entry]] += weight


@kernel
def _add_by_class(
    nearest: Nearest, weights: Floats, tally: Tally, own: Own, sets: Lists | None, totals: Floats
) -> None:
    for number, query in enumerate(nearest.queries):
        for entry in range(nearest.starts[number], nearest.starts[number + 1]):
            point = nearest.points[entry]
            start, stop = tally.starts[point], tally.starts[point + 1]
            if stop - start == 1:  # the usual case, and never the query's own
                mass = tally.mass_before[stop] - tally.mass_before[start]
                _credit(sets, totals, number, tally.sums[point], weights[entry] * mass)
                continue
            while start < stop:
                outcome = tally.in_order[start]
                end = _end_of(tally.in_order, start + 1, stop, outcome)
                mass = tally.mass_before[end] - tally.mass_before[start]
                if point == own.point[query]:
                    first, last = (
                        _own_end(tally, own, query, point, outcome - 1),
                        _own_end(tally, own, query, point, outcome),
                    )
                    mass -= tally.member_mass_before[last] - tally.member_mass_before[first]
                _credit(sets, totals, number, outcome, weights[entry] * max(mass, 0.0))
                start = end


@kernel
def _find_moments(nearest: Nearest, tally: Tally, own: Own, means: Floats, variances: Floats) -> None:
    for number, query in enumerate(nearest.queries):
        for entry in range(nearest.starts[number], nearest.starts[number + 1]):
            point, rows = nearest.points[entry], nearest.rows[entry]
            total, scatter = tally.sums[point], tally.scatters[point]
            if point == own.point[query]:
                whole_mean = total / (rows + own.last[query] - own.first[query])
                for member in range(own.first[query], own.last[query]):
                    total -= tally.of_members[member]
                    scatter -= (tally.of_members[member] - whole_mean) ** 2
                scatter = max(scatter - rows * (total / rows - whole_mean) ** 2, 0.0)
            means[entry], variances[entry] = total / rows, scatter / rows


@kernel
def _find_averages(
    nearest: Nearest, weights: Floats, means: Floats, variances: Floats, averages: Floats, deviations: Floats
) -> None:
    for number in range(len(nearest.queries)):
        weight = weighted = scatter = 0.0
        for entry in range(nearest.starts[number], nearest.starts[number + 1]):
            weight += weights[entry] * nearest.rows[entry]
            weighted += weights[entry] * nearest.rows[entry] * means[entry]
        averages[number] = center = weighted / weight
        for entry in range(nearest.starts[number], nearest.starts[number + 1]):
            scatter += weights[entry] * nearest.rows[entry] * (variances[entry] + (means[entry] - center) ** 2)
        deviations[number] = np.sqrt(scatter / weight)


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
                    rows -= tally.starts[point] + _own_end(tally, own, query, point, outcome) - own.first[query]
                    weight += weights[other] * rows
                too_low, enough = (too_low, outcome) if weight >= needed else (outcome, enough)
            start, stop = (middle + 1, stop) if outcome <= too_low else (start, middle)
    return enough
