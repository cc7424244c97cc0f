"""Sorting inside kernels, where NumPy's would allocate and take seconds to compile."""

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.compiled import step
from nearkin.search.lanes import WIDTH, as_bits, count_bits, load

PADDING = WIDTH
MOST_COUNTED = 1024  # up to here, counting the smaller keys in lanes beats a cleverer sort


@step
def sort_into(keys: Floats, items: Integers, sorted_keys: Floats, sorted_items: Integers) -> None:
    """Copy keys in rising order, and their items, which are not negative, with them.

    The keys must be a slice of an array that goes on for `PADDING` more, since they are read in lanes.
    """
    if len(keys) <= MOST_COUNTED:
        for place in range(len(keys)):
            sorted_items[place] = -1
        last = len(keys) - 1 & -WIDTH
        in_last = ~np.uint64(0) >> np.uint64(-len(keys) & WIDTH - 1)
        for this, key in enumerate(keys):
            place = count_bits(as_bits(load(keys, (last,)) < key) & in_last)
            for start in range(0, last, WIDTH):
                place += count_bits(as_bits(load(keys, (start,)) < key))
            while sorted_items[place] >= 0:  # an equal key came first
                place += 1
            sorted_keys[place], sorted_items[place] = key, items[this]
        return
    for place in range(len(keys)):
        sorted_keys[place], sorted_items[place] = keys[place], items[place]
    gap = 1  # Shell's method, with Knuth's gaps
    while gap * 9 < len(keys):
        gap = gap * 3 + 1
    while gap:
        for place in range(gap, len(keys)):
            key, item = sorted_keys[place], sorted_items[place]
            while place >= gap and sorted_keys[place - gap] > key:
                sorted_keys[place], sorted_items[place] = sorted_keys[place - gap], sorted_items[place - gap]
                place -= gap
            sorted_keys[place], sorted_items[place] = key, item
        gap //= 3
