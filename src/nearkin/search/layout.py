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

from nearkin.arrays import Flags, Floats, Integers, Singles, places_in, starts_of
from nearkin.compiled import kernel
from nearkin.search.lanes import WIDTH
from nearkin.search.measures import Arc, Around, Tabled
from nearkin.search.terms import MATCH, Term, Terms
from nearkin.search.wide import Wide

ROUNDING = 2.0**-22  # four times float32's own
SHARE = 2.0**-15
MARGIN = 3.0  # the k-th total may be rounded down, a rival's up, and one more covers ties
ARC_ROUNDINGS = 16  # cover the polynomial that stands in for the arcsine
UNDERFLOW = 1e-30  # totals this small may have lost digits in float32
OVERFLOW = 1e30  # a query beyond this cannot be placed, so every point is its candidate
MOST_CODES = WIDTH  # a node's set of codes is one machine word
MOST_TALLIED = 255  # mismatches are counted in a byte
MEDIAN_SAMPLE = 1000

ABSOLUTE, SQUARED, OTHER, CIRCLE, ARC, TABLE, TALLIED, CODE = RUNS = range(8)
_MEASURED = {Around: CIRCLE, Arc: ARC, Tabled: TABLE}


class Layout(NamedTuple):
    """One column for each coordinate that counts. Run `r` has the columns from `starts[r]` to `starts[r + 1]`.

    The runs before `TALLIED` are axes, which a node bounds by their range: absolute, squared, any other plain
    difference (with blanks, a fourth power or very many codes), and those of each measure. The last two are
    codes, which a node bounds by their set: those that share one cost, so that their mismatches can be
    counted, and the rest.
    """

    starts: tuple[int, ...]
    term: Integers
    center: Floats
    factor: Floats  # takes in the term's scale and weight
    power: Integers
    mismatch: Singles
    blank: Singles
    period: Singles  # of a circle, and otherwise 0
    lines: Integers  # of a table, with the blank's, and otherwise 0
    table_start: Integers  # where a table's costs begin in `tables`
    tables: Singles
    rank_start: Integers  # a table's coordinate is placed at its rank in the measure's order
    ranks: Integers
    stretch: np.float32

    @classmethod
    def of(cls, terms: Terms, coordinates: Floats) -> Self:
        columns, each, run = _runs(terms, coordinates)
        weight, scale, power, blank = np.array([term[:4] for term in each], np.float64).reshape(-1, 4).T
        is_plain = (power != MATCH) & (run != TABLE)
        factor = np.where(is_plain, scale * weight ** (1 / np.maximum(power, 1)), 1.0)
        periods = [term.measure.period if isinstance(term.measure, Around) else 0 for term in each]
        tabled = [(term, term.measure) for term in each if isinstance(term.measure, Tabled)]
        lines = np.zeros(len(each), np.int64)
        lines[run == TABLE] = [len(measure.order) for _, measure in tabled]
        roundings = len(terms) + 8 + ARC_ROUNDINGS * (run == ARC).any()
        return cls(
            tuple(run.searchsorted(range(len(RUNS) + 1)).tolist()),
            columns,
            np.where(is_plain, _medians(coordinates)[columns], 0.0),
            factor,
            power.astype(np.int64),
            weight.astype(np.float32),
            blank.astype(np.float32),
            (factor * periods).astype(np.float32),
            lines,
            starts_of(lines**2),
            np.concatenate([[], *(_costs(*pair) for pair in tabled)], dtype=np.float32),
            starts_of(lines),
            np.concatenate([lines[:0], *(places_in(measure.order) for _, measure in tabled)]),
            np.float32(1 + MARGIN * ((power.max(initial=1) - 1) * SHARE + roundings * ROUNDING)),
        )

    def place(self, coordinates: Floats) -> Singles:
        placed = np.empty((len(coordinates), len(self.term)), np.float32)
        _place(self, coordinates, placed)
        return placed

    def place_queries(self, queries: Floats) -> tuple[Singles, Singles]:
        """The same, with the slack of each."""
        placed, slack = self.place(queries), np.empty(len(queries), np.float32)
        _find_slack(self, placed, slack)
        return placed, slack


def _runs(terms: Terms, coordinates: Floats) -> tuple[Integers, list[Term], Integers]:
    """The coordinates that count, in the order of their runs; the term that each serves; and its run."""
    _raise_to(coordinates, largest := np.zeros(coordinates.shape[1]))
    each, runs = list(terms), np.full(len(terms), -1)
    for column, term in enumerate(terms):
        if isinstance(term.measure, Wide) or not (term.weight or term.blank):
            continue
        if term.measure:
            span = slice(column, column + term.measure.width)
            each[span], runs[span] = [term] * term.measure.width, _MEASURED[type(term.measure)]
        elif term.power == MATCH:
            runs[column] = CODE if largest[column] < MOST_CODES else OTHER
        else:
            runs[column] = OTHER if np.isnan(largest[column]) or term.power > 2 else term.power - 1
    runs[_tallied(terms.differences.weight[: len(terms)], runs == CODE)] = TALLIED
    columns = np.argsort(runs, kind="stable")[(runs < 0).sum() :]
    return columns, [each[column] for column in columns], runs[columns]


def _tallied(weights: Floats, is_code: Flags) -> Flags:
    """The codes that have the commonest cost."""
    if not is_code.any():
        return is_code
    distinct, counts = np.unique(weights[is_code], return_counts=True)
    shares_cost: Flags = is_code & (weights == distinct[counts.argmax()])
    return shares_cost & (shares_cost.cumsum() <= MOST_TALLIED)


def _costs(term: Term, measure: Tabled) -> Floats:
    gaps = measure.with_blank[np.ix_(measure.order, measure.order)].ravel()
    return np.where(np.isnan(gaps), term.blank, term.weight * (term.scale * gaps) ** term.power)


def _medians(coordinates: Floats) -> Floats:
    sample = np.sort(coordinates[:: 1 + len(coordinates) // MEDIAN_SAMPLE], axis=0)  # blanks sort last
    middle = (~np.isnan(sample)).sum(axis=0) // 2
    return np.nan_to_num(np.take_along_axis(sample, middle[None], axis=0)).ravel()


@kernel
def _raise_to(coordinates: Floats, largest: Floats) -> None:
    """Each column's largest value, or NaN where it has a blank. NumPy is ten times slower down a narrow matrix."""
    for row in range(len(coordinates)):
        for column in range(len(largest)):
            value = coordinates[row, column]
            largest[column] = value if value > largest[column] or value != value else largest[column]


@kernel
def _place(layout: Layout, coordinates: Floats, placed: Singles) -> None:
    for row in range(len(placed)):
        for column in range(placed.shape[1]):
            value = coordinates[row, np.uint64(layout.term[column])]
            placed[row, column] = (value - layout.center[column]) * layout.factor[column]
        for column in range(layout.starts[TABLE], layout.starts[TABLE + 1]):
            code = coordinates[row, layout.term[column]]
            line = int(code) if code == code else layout.lines[column] - 1
            placed[row, column] = layout.ranks[layout.rank_start[column] + line]


@kernel
def _find_slack(layout: Layout, placed: Singles, slack: Singles) -> None:
    for row in range(len(placed)):
        blur = 0.0
        for column in range(layout.starts[TABLE]):
            value = np.float64(placed[row, column])
            if layout.power[column] != MATCH and value == value:
                error = (abs(value) + 2 * layout.period[column]) * (ROUNDING / SHARE)
                if layout.power[column] >= 2:
                    error *= error
                if layout.power[column] == 4:
                    error *= error
                blur += error if abs(value) < OVERFLOW else np.inf
        slack[row] = MARGIN * SHARE * blur + UNDERFLOW
