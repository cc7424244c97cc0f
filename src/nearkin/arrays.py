"""The arrays that pass between modules, and the index arithmetic that they all need.

A kernel compiles anew for each type and layout, so these are always contiguous and writable.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def starts_of(sizes: Integers) -> Integers:
    """Where each of several lists begins when they are laid end to end, and where the last one stops."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def owners_of(starts: Integers) -> Integers:
    """For each entry of lists that are laid end to end, the number of its list."""
    return np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])


def order_by(*keys: NDArray[Any] | pl.Series) -> Integers:
    """The stable order by the first key, then the next. Polars sorts several times faster than `lexsort`."""
    frame = pl.DataFrame({str(number): key for number, key in enumerate(keys)})
    sorting = pl.arg_sort_by(frame.columns, nulls_last=True, maintain_order=True)
    return frame.select(sorting).to_series().to_numpy().astype(np.int64)


def places_in(order: Integers) -> Integers:
    """The place of each item in an order of them all."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
