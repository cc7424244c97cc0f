"""The terms as a tree holds them: in float32, sorted by how they are scanned, with a bound on the error.

Float32 only picks candidates. Each value is centered on its column's median in float64 first, so its
rounding error is a share of its distance from that median. Between a query `q` and any row, the gap `g`
is then off by at most `ROUNDING * (|q| + g)`. That depends on the query alone: a wild row blurs no other.

Under a power `p`, an error `e` in the gap grows the cost to no more than

    (g + e) ** p  <=  (1 + SHARE) ** (p - 1) * (g ** p + SHARE * (e / SHARE) ** p)

so a whole total is off by a fixed factor, `stretch`, plus an amount for each query, its `slack`.
"""

from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, Singles
from nearkin.compiled import kernel
from nearkin.search.lanes import WIDTH
from nearkin.search.terms import MATCH, Terms

ROUNDING = 2.0**-22  # four times float32's own
SHARE = 2.0**-15
MARGIN = 3.0  # the k-th total may be rounded down, a rival's up, and one more covers ties
UNDERFLOW = 1e-30  # totals this small may have lost digits in float32
OVERFLOW = 1e30  # a query beyond this cannot be placed, so every point is its candidate
MOST_CODES = WIDTH  # a node's set of codes is one machine word
MOST_TALLIED = 255  # mismatches are counted in a byte
MEDIAN_SAMPLE = 1000


class Layout(NamedTuple):
    """One column for each term, in five runs, which the four `*_end` numbers divide.

    The first three runs are axes, which a node bounds by their range: absolute, squared, and any other
    (with blanks, a fourth power or very many codes). The last two are codes, which a node bounds by
    their set: those that share one cost, so that their mismatches can be counted, and the rest.
    """

    term: Integers
    center: Floats
    factor: Floats  # takes in the term's scale and weight
    power: Integers
    mismatch: Singles
    blank: Singles
    absolute_end: int
    squared_end: int
    axes_end: int
    tallied_end: int
    stretch: np.float32

    @classmethod
    def of(cls, terms: Terms, coordinates: Floats) -> Self:
        largest = coordinates.max(axis=0, initial=0)  # NaN where there is a blank
        is_match, is_full = terms.power == MATCH, ~np.isnan(largest)
        is_code = is_match & (largest < MOST_CODES)
        kinds = [
            is_full & (terms.power == 1),
            is_full & (terms.power == 2),
            ~is_code,
            _tallied(terms, is_code),
        ]
        run = np.select(kinds, range(len(kinds)), len(kinds))
        term = np.argsort(run, kind="stable")
        absolute_end, squared_end, axes_end, tallied_end = (int((run <= r).sum()) for r in range(len(kinds)))
        factor = terms.scale * terms.weight ** (1 / np.maximum(terms.power, 1))
        error = (terms.power.max(initial=1) - 1) * SHARE + (len(term) + 8) * ROUNDING
        return cls(
            term,
            np.where(is_match, 0.0, _medians(coordinates))[term],
            np.where(is_match, 1.0, factor)[term],
            terms.power[term],
            terms.weight[term].astype(np.float32),
            terms.blank[term].astype(np.float32),
            absolute_end,
            squared_end,
            axes_end,
            tallied_end,
            np.float32(1 + MARGIN * error),
        )

    def place(self, coordinates: Floats) -> tuple[Singles, Singles]:
        """Rows in this layout, and the slack of each as a query."""
        placed, slack = np.empty(coordinates.shape, np.float32), np.empty(len(coordinates), np.float32)
        _place(self, coordinates, placed, slack)
        return placed, slack


def _tallied(terms: Terms, is_code: Flags) -> Flags:
    """The codes that have the commonest cost."""
    if not is_code.any():
        return is_code
    weights, counts = np.unique(terms.weight[is_code], return_counts=True)
    shares_cost: Flags = is_code & (terms.weight == weights[counts.argmax()])
    return shares_cost & (shares_cost.cumsum() <= MOST_TALLIED)


def _medians(coordinates: Floats) -> Floats:
    sample = np.sort(coordinates[:: 1 + len(coordinates) // MEDIAN_SAMPLE], axis=0)  # blanks sort last
    middle = (~np.isnan(sample)).sum(axis=0) // 2
    return np.nan_to_num(np.take_along_axis(sample, middle[None], axis=0)).ravel()


@kernel
def _place(layout: Layout, coordinates: Floats, placed: Singles, slack: Singles) -> None:
    for row in range(len(placed)):
        blur = 0.0
        for column in range(placed.shape[1]):
            value = (coordinates[row, layout.term[column]] - layout.center[column]) * layout.factor[column]
            placed[row, column] = value
            if layout.power[column] != MATCH and value == value:
                error = abs(value) * (ROUNDING / SHARE)
                if layout.power[column] >= 2:
                    error *= error
                if layout.power[column] == 4:
                    error *= error
                blur += error if abs(value) < OVERFLOW else np.inf
        slack[row] = MARGIN * SHARE * blur + UNDERFLOW
