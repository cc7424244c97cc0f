"""The measures that a tree can bound: around a circle, over a sphere, and by a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from nearkin.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Around:
    """The shorter way between two coordinates that run from 0 up to a period, and then begin again."""

    width: ClassVar[int] = 1
    period: float

    def gaps(self, these: Floats, those: Floats) -> Floats:
        direct: Floats = np.abs(these - those)[0]
        return np.minimum(direct, self.period - direct)


@dataclass(frozen=True, eq=False)
class Arc:
    """The angle between two unit vectors of three coordinates."""

    width: ClassVar[int] = 3

    def gaps(self, these: Floats, those: Floats) -> Floats:
        # Kahan's form keeps its digits both between near points and between opposite ones.
        apart, together = (np.sqrt(np.einsum("ij,ij->j", side, side)) for side in (these - those, these + those))
        return np.asarray(2 * np.arctan2(apart, together))


@dataclass(frozen=True, eq=False)
class Tabled:
    """`table[query's code, row's code]`. It need not be symmetric, or zero on its diagonal."""

    width: ClassVar[int] = 1
    table: Floats

    def gaps(self, these: Floats, those: Floats) -> Floats:
        return self.with_blank[self.lines(these[0]), self.lines(those[0])]

    @cached_property
    def with_blank(self) -> Floats:
        """The table, with a last line and column of NaN."""
        return np.pad(self.table, (0, 1), constant_values=np.nan)

    def lines(self, codes: Floats) -> Integers:
        return np.fmin(codes, len(self.table)).astype(np.int64)

    @cached_property
    def order(self) -> Integers:
        """The lines of `with_blank`, with near values together, so that a range of them bounds well."""
        apart, waiting, order = self.table + self.table.T, [np.arange(len(self.table))], []
        while waiting:
            codes = waiting.pop()
            if len(codes) <= 2:
                order += codes.tolist()
                continue
            one = codes[apart[codes[0], codes].argmax()]
            other = codes[apart[one, codes].argmax()]
            codes = codes[np.argsort(apart[one, codes] - apart[other, codes], kind="stable")]
            waiting += np.array_split(codes, 2)
        return np.array([*order, len(self.table)])
