"""A query's candidates: appended in any order, and now and then cut down to about k."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Integers, Singles
from nearkin.compiled import step
from nearkin.search.kth import bound_kth
from nearkin.search.lanes import WIDTH

CLOSED = np.float32(-1)  # the limit of a seat that takes no more candidates
SPARE = 8  # candidates beyond k and a half that may gather before a cut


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
    kth = bound_kth(candidates.totals[seat], candidates.size[seat], k)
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
