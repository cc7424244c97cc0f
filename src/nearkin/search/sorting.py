"""Sorting inside kernels, where NumPy's would allocate and take seconds to compile."""

from nearkin.arrays import Floats, Integers
from nearkin.compiled import step


@step
def sort_together(keys: Floats, items: Integers, start: int, stop: int) -> None:
    """Sort a stretch of keys in place, and their items with them (Shell's method)."""
    gap = 1
    while gap * 12 < stop - start:
        gap = gap * 3 + 1
    while gap:
        for place in range(start + gap, stop):
            key, item = keys[place], items[place]
            while place - gap >= start and keys[place - gap] > key:
                keys[place], items[place] = keys[place - gap], items[place - gap]
                place -= gap
            keys[place], items[place] = key, item
        gap //= 3
