"""A query's candidates: appended in any order, and now and then cut down to about k.

A heap or a sorted list would branch on every candidate. Bisecting for a limit only counts, in lanes.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Integers, Singles
from nearkin.compiled import step
from nearkin.search.lanes import WIDTH, as_bits, count_bits, greatest, least, load, spread, store

CLOSED = np.float32(-1)  # the limit of a seat that takes no more candidates
SPARE = 8  # candidates beyond k and a half that may gather before a cut
CLOSE_ENOUGH = np.float32(1.001)  # bisecting stops here; the rest is a tie, or nearly
WIDEST_RATIO = np.float32(2.0**-10)  # stands in for a low end of zero


class Candidates(NamedTuple):
    """The candidates of each query in a packet, by its seat."""

    totals: Singles
    points: NDArray[np.int32]
    size: Integers
    cut_at: Integers
    limit: Singles  # no point beyond this total can be among the k nearest, or tie with them

    @classmethod
    def empty(cls, seats: int, room: int) -> Self:
        shape = seats, room + 2 * WIDTH  # one leaf may overshoot, and padding follows it
        size, cut_at = np.empty((2, max(seats, WIDTH)), np.int64)
        return cls(
            np.empty(shape, np.float32), np.empty(shape, np.int32), size, cut_at, np.empty(len(size), np.float32)
        )


@step
def resize(candidates: Candidates, seat: int, size: int, k: int) -> None:
    """Set a seat's number of candidates, and the number at which they are next cut."""
    room = candidates.totals.shape[1] - 2 * WIDTH
    candidates.size[seat] = size
    candidates.cut_at[seat] = min(max(size, k) * 3 // 2 + SPARE, room + 1)


@step
def cut(candidates: Candidates, seat: int, k: int, stretch: np.float32, slack: np.float32) -> None:
    """Cut a seat's candidates down to those that may be among the k nearest."""
    kth = bound_kth(candidates.totals, seat, candidates.size[seat], k)
    drop_beyond(candidates, seat, k, kth * stretch + slack)


@step
def drop_beyond(candidates: Candidates, seat: int, k: int, limit: np.float32) -> None:
    """Lower a seat's limit and drop what lies beyond it. Close the seat if too many remain for its room."""
    totals, points, size = candidates.totals, candidates.points, candidates.size[seat]
    limit = min(candidates.limit[seat], limit)
    kept = np.uint64(0)
    for place in range(size):
        total = totals[seat, place]
        totals[seat, kept], points[seat, kept] = total, points[seat, place]
        kept += np.uint64(total <= limit)
    resize(candidates, seat, int(kept), k)
    candidates.limit[seat] = limit if int(kept) < candidates.cut_at[seat] else CLOSED


@step
def bound_kth(totals: Singles, seat: int, size: int, k: int) -> np.float32:
    """A total that k of the candidates do not exceed, and few more than k reach."""
    store(totals, (seat, size), spread(np.float32(np.nan)))
    low, high = np.float32(np.inf), np.float32(0)
    for start in range(0, size, WIDTH):
        some = load(totals, (seat, start))
        low, high = min(low, least(some)), max(high, greatest(some))
    within = size
    while within > k + (k >> 3) + 1 and high > low * CLOSE_ENOUGH:
        # The geometric middle gets past wild totals in a few steps.
        top = min(high, np.float32(3e38))
        middle = np.sqrt(max(low, top * WIDEST_RATIO)) * np.sqrt(top)
        if not low < middle < top:
            break
        count = 0
        for start in range(0, size, WIDTH):
            count += count_bits(as_bits(load(totals, (seat, start)) <= middle))
        if count >= k:
            high, within = middle, count
        else:
            low = middle
    return high
