"""The nearest other rows of some rows of a sample, always exactly k of them."""

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.search import Index, LeftOut, Nearest, Points, Term, Terms

JITTER = Term(weight=0.05)  # small beside the kernel's unit of 1, large beside float32's rounding


class Peers:
    """A sample, with one more coordinate of noise. That turns any tie into a fair draw, which learning can
    afford, and so makes each row a point of its own."""

    def __init__(self, stored: Floats, asked: Floats, k: int) -> None:
        """Row `i` is searched for as `asked[i]`, and found as `stored[i]`."""
        rows, noise = np.arange(len(stored)), np.random.default_rng(0).random(len(stored))
        self._points, self._asked = (
            Points(np.column_stack([stored, noise]), rows, rows),
            np.column_stack([asked, noise]),
        )
        self.k = min(k, len(stored) - 1)

    def find(self, terms: Terms, rows: Integers) -> tuple[Integers, Floats]:
        """The neighbors of each row, nearest first, and their totals."""
        neighbors, totals = np.empty((len(rows), self.k), np.int64), np.empty((len(rows), self.k))

        def keep(nearest: Nearest) -> None:
            entries = nearest.starts[:-1, None] + np.arange(self.k)
            neighbors[nearest.queries], totals[nearest.queries] = (
                nearest.points[entries],
                nearest.totals[entries],
            )

        jittered = Terms(*(np.append(values, last) for values, last in zip(terms, JITTER, strict=True)))
        Index.of(jittered, self._points).search(
            self._asked[rows], self.k, LeftOut(rows, np.ones_like(rows)), keep
        )
        return neighbors, totals
