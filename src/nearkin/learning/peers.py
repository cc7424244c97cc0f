"""The nearest other rows of some rows of a sample, always as k columns."""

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

    def find(self, terms: Terms, rows: Integers) -> tuple[Integers, Integers, Floats]:
        """Those of the rows that have any neighbor; their neighbors, nearest first; and the totals.

        Where guards leave a row fewer than k, its last is repeated at an infinite total.
        """
        neighbors, totals = np.zeros((len(rows), self.k), np.int64), np.full((len(rows), self.k), np.inf)

        def keep(nearest: Nearest) -> None:
            if len(nearest.points):
                entries, stops = nearest.starts[:-1, None] + np.arange(self.k), nearest.starts[1:, None]
                held = np.minimum(entries, stops - 1)
                neighbors[nearest.queries] = nearest.points[held]
                totals[nearest.queries] = np.where(entries < stops, nearest.totals[held], np.inf)

        index = Index.of(Terms.of([*terms, JITTER]), self._points)
        index.search(self._asked[rows], self.k, LeftOut(rows, np.ones_like(rows)), keep)
        has_any = np.isfinite(totals[:, 0])
        return rows[has_any], neighbors[has_any], totals[has_any]
