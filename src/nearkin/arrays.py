"""Names for the array types that pass between modules. Kernels compile once for each, so keep to them."""

import numpy as np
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
