"""Sorting inside kernels, where NumPy's would allocate and take seconds to compile."""

from nearkin.arrays import Floats, Integers
from nearkin.compiled import step

MOST_COUNTED = 1024  # up to here, counting the smaller keys, which takes no branch, beats a cleverer sort


@step
def sort_into(keys: Floats, items: Integers, sorted_keys: Floats, sorted_items: Integers) -> None:
    """Copy keys in rising order, and their items, which are not negative, with them."""
    if len(keys) <= MOST_COUNTED:
        for place in range(len(keys)):
            sorted_items[place] = -1
        for this, key in enumerate(keys):
            place = 0
            for other in range(len(keys)):
                place += keys[other] < key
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
