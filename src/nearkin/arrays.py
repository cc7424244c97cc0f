"""The arrays that pass between modules, and the index arithmetic that they all need.

A kernel compiles anew for each type and layout, so these are always contiguous and writable.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Integers = NDArray[np.int64]
type Numbers = NDArray[np.int32]  # of people, items and words, of which long lists are kept
type Flags = NDArray[np.bool_]

STRIP = 1024
CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def starts_of(sizes: Integers) -> Integers:
    """Where each of several lists begins when they are laid end to end, and where the last one stops."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def side_by_side(columns: Sequence[NDArray[Any]], rows: int) -> Floats:
    """Columns as a matrix, turned a strip at a time so that it stays in the processor's cache."""
    matrix = np.empty((rows, len(columns)))
    for start in range(0, rows if columns else 0, STRIP):
        matrix[start : start + STRIP].T[:] = [column[start : start + STRIP] for column in columns]
    return matrix


def owners_of(starts: Integers) -> Integers:
    """For each entry of lists that are laid end to end, the number of its list."""
    return np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])


def entries_of(starts: Integers, lists: Integers) -> Integers:
    """The entries of some of the lists that are laid end to end, in that order."""
    sizes = starts[lists + 1] - starts[lists]
    shifts: Integers = (starts[lists] - starts_of(sizes)[:-1]).repeat(sizes)
    return np.arange(len(shifts)) + shifts


def order_by(*keys: Floats | Integers) -> Integers:
    """The stable order by the first key, then the next, with NaN last.

    As many keys as fit are packed into one integer and sorted, and later keys are only read for the rows that still
    tie. That beats `lexsort` many times.
    """
    order = np.arange(len(keys[0]))
    places, rows, packed, span = order.copy(), order.copy(), np.zeros_like(order), 1
    for key in keys:
        digits, base = _as_digits(key[rows])
        if span * base * len(rows) >= 2**63 and span > len(rows):
            rising = _stable_order(packed, span)
            order[places], is_repeat = rows[rising], np.append(False, np.diff(packed[rising]) == 0)
            if not len(tied := np.flatnonzero(is_repeat | np.roll(is_repeat, -1))):
                return order
            places, digits, packed = places[tied], digits[rising[tied]], (~is_repeat[tied]).cumsum()
            rows, span = order[places], int(packed[-1]) + 1
        packed, span = packed * base + digits, span * base
    order[places] = rows[_stable_order(packed, span)]
    return order


def _stable_order(packed: Integers, span: int) -> Integers:
    if span * len(packed) >= 2**63:
        return np.argsort(packed, kind="stable")
    # Sorting values that end in their places is much faster than finding an order.
    return np.sort(packed * len(packed) + np.arange(len(packed))) % max(len(packed), 1)


def _as_digits(key: Floats | Integers) -> tuple[Integers, int]:
    """Whole numbers from 0 in the same order as the key, and a bound on them that is at most its length."""
    if len(key) and key.min() >= 0 and key.max() < len(key) and ((digits := key.astype(np.int64)) == key).all():
        return digits, int(digits.max()) + 1
    distinct, digits = np.unique(key, return_inverse=True)
    return digits, len(distinct)


def places_in(order: Integers) -> Integers:
    """The place of each item in an order of them all."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
