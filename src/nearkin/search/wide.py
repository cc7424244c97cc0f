"""Measures between values too wide for a tree: `vectors`, and `sparse` ones such as sets and texts.

A coordinate is the number of a stored value, or else -1 less the number of a query's own. Each of these gaps
follows from the product of two values and their sizes, which `sweep` works out in float32 for all pairs.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from nearkin.arrays import Floats, Integers, Singles

SINGLE = 2.0**-24  # float32's rounding


class Form(IntEnum):
    """How a gap follows from the product `p` of two values, and their sizes `a` and `b`."""

    COSINE = 0  # (a + b) / 2 - p, where the sizes are 1
    EUCLIDEAN = 1  # the root of a + b - 2 p
    JACCARD = 2  # 1 - p / (a + b - p)


class Side(NamedTuple):
    """Some queries, ready to meet the rows of a `Rough`."""

    sizes: Singles  # NaN for a blank
    errors: Floats  # how far each one's gaps may be off; under EUCLIDEAN, their squares
    multiply: Callable[[int, Singles], None]  # fills query x row, for the rows from a first one on, in order


class Rough(Protocol):
    """The values of some stored rows, in float32."""

    tile: ClassVar[int]  # the fewest rows that are worth multiplying at once

    @property
    def sizes(self) -> Singles: ...

    @property
    def error(self) -> float:
        """The share by which a gap may be off, besides a query's own error."""

    def meet(self, measure: Wide, codes: Floats) -> Side:
        """Takes the measure that knows the queries, and their coordinates."""


class Wide(ABC):
    width: ClassVar[int] = 1
    form: Form

    def gaps(self, these: Floats, those: Floats) -> Floats:
        gaps = np.full(these.shape[1], np.nan)
        known = (~np.isnan(these + those)).nonzero()[1]
        gaps[known] = self.between(these[0, known].astype(np.int64), those[0, known].astype(np.int64))
        return gaps

    @abstractmethod
    def between(self, these: Integers, those: Integers) -> Floats: ...

    @abstractmethod
    def rough(self, codes: Floats) -> Rough: ...
