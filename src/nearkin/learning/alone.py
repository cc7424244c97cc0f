"""How well each coordinate predicts the outcome by itself. That finds leaks, and screens very wide tables."""

from collections.abc import Sequence

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.learning.bases import Shape

MOST_BINS, ROWS_IN_A_BIN = 100, 6


def explained_alone(coordinates: Floats, shapes: Sequence[Shape], outcomes: Floats, classes: int) -> Floats:
    """For each coordinate, the share of the variance that the other rows in each row's bin explain."""
    rows = len(outcomes)
    ranks = np.sort(outcomes).searchsorted(outcomes) / rows  # so that a few wild amounts decide nothing

    def error(bins: Integers) -> float:
        others = np.bincount(bins)[bins] - 1
        is_lone, others = others == 0, np.maximum(others, 1)
        if not classes:
            means = (np.bincount(bins, ranks)[bins] - ranks) / others
            return float(np.square(np.where(is_lone, ranks.mean(), means) - ranks).mean())
        _, cells, counts = np.unique(bins * classes + outcomes, return_inverse=True, return_counts=True)
        return float(np.mean(1 - (counts[cells] - 1) / others))

    whole, shares = error(np.zeros(rows, np.int64)), []
    width = max(rows // MOST_BINS, ROWS_IN_A_BIN)
    for values, shape in zip(coordinates.T, shapes, strict=True):
        bins = np.sort(values).searchsorted(values) // (width if shape is Shape.CURVE else 1)
        shares.append(1 - error(bins) / whole if whole and shape is not Shape.NONE else 0.0)
    return np.array(shares)
