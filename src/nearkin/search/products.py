"""The largest entries in each row of a product of two sparse matrices, which is never held whole.

Similar items, similar people and recommendations are all such rows.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Integers, Numbers, Singles, starts_of
from nearkin.compiled import kernel, step
from nearkin.ragged import Lists, tally
from nearkin.search.kth import kth_largest
from nearkin.search.lanes import (
    WIDTH,
    ZERO,
    as_bits,
    as_flags,
    greatest,
    load,
    pop_bit,
    spread,
    store,
    where,
)
from nearkin.threads import map_in_blocks

BLOCK_ENTRIES = 2**20
STRIP_BITS = WIDTH.bit_length() - 1
SPARSE = 16  # with so many columns to a product, it is cheaper to retrace the products than to pass over the row
WORTH_A_STRIP = 1.5  # entries in each list, from which a strip of columns is cheaper as bits
NO_TRIANGLE = np.zeros(0, np.float32)


class Product(NamedTuple):
    """Entry (r, c) adds `left[r, v] * right[v, c] + bonus` over each `v` for which both exist. All in float32."""

    left: Lists
    right: Lists
    bonus: np.float32 = ZERO
    bits: NDArray[np.uint64] = np.zeros((0, 0), np.uint64)  # the first strips of `right`, which then lacks them

    @classmethod
    def with_ones(cls, left: Lists, right: Lists, columns: int) -> Self:
        """For a right side whose weights are all 1, and whose commonest columns come first."""
        by_strip = tally(right.items // WIDTH, columns // WIDTH + 1)
        strips = np.count_nonzero(by_strip > WORTH_A_STRIP * right.height)
        bits = np.zeros((right.height, strips), np.uint64)
        _set_bits(right.starts, right.items, bits)
        rest = right.weighted(right.items).where(right.items >= strips * WIDTH)
        return cls(left, rest.weighted(np.zeros(0, np.float32)), ZERO, bits)


class _Room(NamedTuple):
    sums: Singles
    touched: NDArray[np.uint8]  # by strip of `WIDTH` columns
    strips: Numbers  # those that were touched
    scores: Singles  # their scaled sums, end to end
    peaks: Singles  # the highest score of each


def row_of(columns: int) -> Singles:
    """Zeros for so many columns, and up to the end of the lanes that follow."""
    return np.zeros((columns // WIDTH + 1) * WIDTH, np.float32)


def largest(
    product: Product, k: int, scale: Singles, barred: Lists, label: str, triangle: Singles = NO_TRIANGLE
) -> Lists:
    """The `k` largest positive entries of each row, largest first. Among equals the earlier column wins.

    Args:
        scale: What each column is multiplied by.
        barred: The columns to leave out of each row.
        triangle: Receives the plain product below its diagonal, row after row, as far as that fits.
    """
    k, scales = max(1, min(k, len(scale))), row_of(len(scale))
    scales[: len(scale)] = scale
    barred = barred.weighted(scales)  # its weights are not read, and one type spares a compilation

    def work(start: int, stop: int) -> Lists:
        strips = len(scales) // WIDTH
        touched = np.zeros(len(row_of(strips)), np.uint8)
        room = _Room(
            np.zeros_like(scales), touched, np.empty(strips, np.int32), row_of(len(scales)), row_of(strips + WIDTH)
        )
        found = np.zeros((stop - start, k, 2), np.int32)
        _find_largest(product, start, scales, barred, triangle, room, found, found.view(np.float32))
        # A column and a positive score, read as one integer, sort by the score.
        ranked = np.sort(found.view(np.int64)[:, :, 0])[:, ::-1]
        kept = ranked[ranked > 0].view(np.int32)
        return Lists(starts_of((ranked > 0).sum(axis=1)), ~kept[::2], kept[1::2].copy().view(np.float32))

    return Lists.joined(map_in_blocks(work, product.left.height, BLOCK_ENTRIES // k + 1, label))


@step
def add_row(sums: Singles, product: Product, row: int) -> int:
    """Add a row of the product to `sums`, and return the number of multiplications."""
    left, right, bonus, bits = product
    work = 0
    for strip in range(bits.shape[1]):
        some = load(sums, (strip * WIDTH,))
        for entry in range(np.uint64(left.starts[row]), np.uint64(left.starts[row + 1])):
            some = where(as_flags(bits[np.uint32(left.items[entry]), strip]), some + left.weights[entry], some)
        store(sums, (strip * WIDTH,), some)
    for entry in range(left.starts[row], left.starts[row + 1]):
        via, weight = left.items[entry], left.weights[entry]
        start, stop = right.starts[via], right.starts[via + 1]
        if len(right.weights):
            for other in range(np.uint64(start), np.uint64(stop)):
                sums[np.uint32(right.items[other])] += weight * right.weights[other] + bonus
        else:
            for other in range(np.uint64(start), np.uint64(stop)):
                sums[np.uint32(right.items[other])] += weight + bonus
        work += stop - start
    return work


@step
def clear_row(sums: Singles, product: Product, row: int, work: int) -> None:
    """Zero what `add_row` added with so much work."""
    if work * SPARSE > len(sums):
        for column in range(len(sums)):
            sums[column] = 0
    else:
        _retrace(sums, 0, 0, product, row)


@step
def _retrace(marks: NDArray[np.generic], shift: int, mark: int, product: Product, row: int) -> None:
    left, right, _, bits = product
    for place in range(bits.shape[1] * WIDTH >> shift):
        marks[place] = mark
    for entry in range(left.starts[row], left.starts[row + 1]):
        for other in range(right.starts[left.items[entry]], right.starts[left.items[entry] + 1]):
            marks[right.items[other] >> shift] = mark


@step
def _collect(room: _Room, scales: Singles) -> int:
    """Move the touched strips, scaled, from the sums to the scores, and return how many there are."""
    strips = 0
    for first in range(0, len(room.touched), WIDTH):
        flags = as_bits(load(room.touched, (first,)) > 0)
        while flags:
            lane, flags = pop_bit(flags)
            strip = first + int(lane)
            scores = load(room.sums, (strip * WIDTH,)) * load(scales, (strip * WIDTH,))
            store(room.scores, (strips * WIDTH,), scores)
            store(room.sums, (strip * WIDTH,), spread(ZERO))
            room.touched[strip], room.strips[strips], room.peaks[strips] = 0, strip, greatest(scores)
            strips += 1
    return strips


@step
def _keep_highest(room: _Room, strips: int, k: int) -> int:
    """The k largest scores lie in the strips with the k highest peaks. Keep those, and return how many there are."""
    lowest, kept = kth_largest(room.peaks, strips, k)[0], 0
    for place in range(strips):
        if room.peaks[place] >= lowest:
            store(room.scores, (kept * WIDTH,), load(room.scores, (place * WIDTH,)))
            room.strips[kept] = room.strips[place]
            kept += 1
    return kept


@kernel
def _set_bits(starts: Integers, items: Numbers, bits: NDArray[np.uint64]) -> None:
    for row in range(len(bits)):
        for item in items[starts[row] : starts[row + 1]]:
            if item < bits.shape[1] * WIDTH:
                bits[row, item // WIDTH] |= np.uint64(1) << np.uint64(item % WIDTH)


@kernel
def _find_largest(
    product: Product,
    first: int,
    scales: Singles,
    barred: Lists,
    triangle: Singles,
    room: _Room,
    columns: Numbers,
    scores: Singles,
) -> None:
    """`columns` and `scores` are one array, of row x place x (the column with its bits turned, the score)."""
    k = columns.shape[1]
    for seat in range(len(columns)):
        row = first + seat
        if add_row(room.sums, product, row) * SPARSE > len(scales):
            for strip in range(len(room.strips)):
                room.touched[strip] = 1
        else:
            _retrace(room.touched, STRIP_BITS, 1, product, row)
        kept = triangle[row * (row - 1) // 2 : row * (row + 1) // 2]
        for column in range(len(kept)):
            kept[column] = room.sums[column]
        for entry in range(barred.starts[row], barred.starts[row + 1]):
            room.sums[barred.items[entry]] = 0
        size = _keep_highest(room, _collect(room, scales), k) * WIDTH
        (limit, ties), found = kth_largest(room.scores, size, k), 0
        for start in range(0, size, WIDTH):
            some = load(room.scores, (start,))
            flags = as_bits(some > limit) | (as_bits(some == limit) if ties > 0 and limit > 0 else np.uint64(0))
            while flags:
                lane, flags = pop_bit(flags)
                score = room.scores[start + int(lane)]
                ties -= score == limit
                if score > limit or ties >= 0:
                    columns[seat, found, 0] = ~(room.strips[start // WIDTH] * WIDTH + int(lane))
                    scores[seat, found, 1] = score
                    found += 1
