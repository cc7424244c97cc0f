"""The totals between the neighbors of each query, which show how far they repeat each other."""

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.compiled import kernel
from nearkin.search.measures import Tabled
from nearkin.search.sparse import Sparse
from nearkin.search.terms import Differences, Terms, total_between


def totals_among(terms: Terms, coordinates: Floats, starts: Integers, points: Integers) -> Floats:
    """For each group of points, the pairs (1, 0), (2, 0), (2, 1) and on. Two ways that differ are averaged."""
    sizes, rows = np.diff(starts), coordinates.take(points, axis=0)
    these, those = np.empty((2, (sizes * (sizes - 1) // 2).sum()), np.int64)
    totals = np.zeros(len(these))
    _list_pairs(starts, these, those)
    if terms.differences.weight.any():
        _add_differences(terms.differences, rows, these, those, totals)
    for column, measure in terms.measures.items():
        if isinstance(measure, Sparse) and measure.asking is None:
            totals += terms.each[column].cost(measure.among(starts, rows[:, column].copy(), these, those))
        elif isinstance(measure, Sparse | Tabled):
            totals += sum(terms.measured(column, rows, a, rows, b) for a, b in ((these, those), (those, these))) / 2
        else:
            totals += terms.measured(column, rows, these, rows, those)
    return totals


@kernel
def _list_pairs(starts: Integers, these: Integers, those: Integers) -> None:
    pair = 0
    for group in range(len(starts) - 1):
        for this in range(starts[group], starts[group + 1]):
            for that in range(starts[group], this):
                these[pair], those[pair] = this, that
                pair += 1


@kernel
def _add_differences(terms: Differences, rows: Floats, these: Integers, those: Integers, totals: Floats) -> None:
    for pair in range(len(totals)):
        totals[pair] += total_between(terms, rows, these[pair], rows, those[pair])
