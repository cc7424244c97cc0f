"""Choose the rows that a smaller or a balanced memory keeps.

A random sample leaves some neighborhoods with too many of a class, or with odd amounts. So rows are taken at
even steps along a walk through the search tree, on which similar rows follow each other.
"""

import numpy as np

from nearkin.arrays import Floats, Integers, order_by, starts_of
from nearkin.memory.reasoner import Reasoner

FEWEST_BALANCED = 100  # no class is cut below this for the sake of a tiny one


def thin(reasoner: Reasoner, size: int, balance: bool) -> tuple[Integers, Floats]:
    """At most `size` rows, and how many each stands for in a vote."""
    cases = reasoner.cases
    points = cases.points
    last_axis = points.coordinates[:, -1] if points.coordinates.size else np.zeros(len(points))
    walk = order_by(reasoner.index.tour()[points.of_row], last_axis[points.of_row])
    if cases.sets is not None:  # at even steps through the rows of each set of codes
        return walk[order_by(cases.outcomes[walk])][
            ((np.arange(size) + 0.5) * len(walk) / size).astype(np.int64)
        ], np.ones(size)
    if not reasoner.classes:
        return _typical_rows(reasoner, walk, size), np.ones(size)
    codes = cases.outcomes[walk].astype(np.int64)
    counts, by_class = np.bincount(codes, minlength=reasoner.classes), walk[order_by(codes)]
    if balance:
        size = min(size, int(np.minimum(counts, max(int(counts[counts > 0].min()), FEWEST_BALANCED)).sum()))
    rows, masses = [], []
    quotas = _quotas(counts, size, np.ones(len(counts)) if balance else np.sqrt(counts))
    for start, count, quota in zip(starts_of(counts), counts, quotas, strict=False):
        rows.append(by_class[start + ((np.arange(quota) + 0.5) * count / max(quota, 1)).astype(np.int64)])
        masses.append(np.full(quota, count / max(quota, 1)))
    return np.concatenate(rows), np.concatenate(masses)


def _quotas(counts: Integers, size: int, claims: Floats) -> Integers:
    """Share out places by the classes' claims: one at least, and no more than a class has rows."""
    owners = np.arange(len(counts)).repeat(counts)
    seats = np.arange(len(owners)) - starts_of(counts)[owners]
    return np.bincount(owners[order_by(seats / claims[owners], counts[owners])[:size]], minlength=len(counts))


def _typical_rows(reasoner: Reasoner, walk: Integers, size: int) -> Integers:
    """From each of `size` stretches of the walk, the row whose adjusted amount is nearest to their mean."""
    groups = np.arange(len(walk)) * size // len(walk)
    sizes, amounts = np.bincount(groups), reasoner.cases.outcomes[walk]
    if adjustment := reasoner.distance.adjustment:
        scores = reasoner.scores[reasoner.cases.points.of_row[walk]]
        amounts = adjustment.apply(amounts, (np.bincount(groups, scores) / sizes)[groups] - scores)
    oddness = np.abs(amounts - (np.bincount(groups, amounts) / sizes)[groups])
    return walk[order_by(groups, oddness)[starts_of(sizes)[:-1]]]
