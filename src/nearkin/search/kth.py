"""Where the best k of some values end: the one selection under neighbors, similar items and recommendations.

A heap or a sorted list would branch on every value. Bisecting for a limit only counts, in lanes. The values
must have `WIDTH` spare places after their `size`, which are overwritten.
"""

import numpy as np

from nearkin.arrays import Singles
from nearkin.compiled import step
from nearkin.search.lanes import WIDTH, ZERO, as_bits, count_bits, greatest, least, load, spread, store

CLOSE_ENOUGH = np.float32(1.001)  # a loose bound stops here; the rest is a tie, or nearly
WIDEST_RATIO = np.float32(2.0**-10)  # stands in for a low end of zero


@step
def bound_kth(totals: Singles, size: int, k: int) -> np.float32:
    """A total that the k smallest do not exceed, and few others reach."""
    low, high = _extremes(totals, size)
    return _bisect(totals, size, k, (k >> 3) + 1, low, high, CLOSE_ENOUGH)


@step
def kth_largest(scores: Singles, size: int, k: int) -> tuple[np.float32, int]:
    """A limit that at most k scores exceed and at least k reach, and the places left for those that equal it.

    The limit is zero if no more than k are positive. No score may be NaN, or at the very ends of float32.
    """
    limit, high = ZERO, _extremes(scores, size)[1]
    if _count_within(scores, size, ZERO) < size - k:
        # The k largest begin where all the others end.
        limit = _bisect(scores, size, size - k, 0, ZERO, high, np.float32(1))
    return limit, k - size + _count_within(scores, size, limit)


@step
def _extremes(values: Singles, size: int) -> tuple[np.float32, np.float32]:
    """This also pads the values with NaN, which no comparison counts."""
    store(values, (size,), spread(np.float32(np.nan)))
    low, high = np.float32(np.inf), ZERO
    for start in range(0, size, WIDTH):
        some = load(values, (start,))
        low, high = min(low, least(some)), max(high, greatest(some))
    return low, high


@step
def _count_within(values: Singles, size: int, limit: np.float32) -> int:
    count = 0
    for start in range(0, size, WIDTH):
        count += count_bits(as_bits(load(values, (start,)) <= limit))
    return count


@step
def _bisect(
    values: Singles, size: int, k: int, spare: int, low: np.float32, high: np.float32, ratio: np.float32
) -> np.float32:
    """Lower `high` while k values stay within it, until only `spare` more do or it is that `ratio` of `low`."""
    within = size
    while within > k + spare and high > low * ratio:
        # The geometric middle gets past wild values in a few steps.
        top = min(high, np.float32(3e38))
        middle = np.float32(np.sqrt(np.float64(max(low, top * WIDEST_RATIO)) * top))
        if not low < middle < top:
            break
        count = _count_within(values, size, middle)
        if count >= k:
            high, within = middle, count
        else:
            low = middle
    return high
