"""Gaps between dense vectors."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nearkin.arrays import Floats, Integers, Singles
from nearkin.compiled import kernel
from nearkin.search.wide import SINGLE, Form, Side, Wide

NOISE = 1e-24  # a smaller gap between two directions is float64's rounding
CENTER_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Vectors(Wide):
    """Under COSINE they have length 1."""

    form: Form
    stored: Floats
    novel: Floats

    def between(self, these: Integers, those: Integers) -> Floats:
        squares = np.empty(len(these))
        _square_gaps(self.stored, self.novel, these, those, squares)
        return np.where(squares > NOISE, squares / 2, 0.0) if self.form is Form.COSINE else np.sqrt(squares)

    def rough(self, codes: Floats) -> _Matrix:
        center = np.zeros(self.stored.shape[1])
        if self.form is Form.EUCLIDEAN and len(self.stored):
            center = np.median(self.stored[:: 1 + len(self.stored) // CENTER_SAMPLE], axis=0)
        return _Matrix(*self.singles(codes, center), center)

    def singles(self, codes: Floats, center: Floats) -> tuple[Singles, Singles]:
        """Vectors less a center, and their squared lengths."""
        singles, sizes = np.zeros((len(codes), len(center)), np.float32), np.empty(len(codes), np.float32)
        _center(self.stored, self.novel, codes, center, singles, sizes)
        return singles, sizes


@dataclass(frozen=True, eq=False)
class _Matrix:
    """A product is off by a share of |q| |r|, and |r| is at most |q| plus the gap."""

    tile: ClassVar[int] = 512
    rows: Singles
    sizes: Singles
    center: Floats

    @property
    def error(self) -> float:
        return 3 * self._share

    def meet(self, measure: Wide, codes: Floats) -> Side:
        assert isinstance(measure, Vectors)
        queries, sizes = measure.singles(codes, self.center)

        def multiply(first: int, products: Singles) -> None:
            np.matmul(queries, self.rows[first : first + products.shape[1]].T, out=products)

        shares = self._share * (4 if measure.form is Form.EUCLIDEAN else 1)
        return Side(sizes, np.fmax(sizes, 0).astype(np.float64) * shares, multiply)

    @property
    def _share(self) -> float:
        return (len(self.center) + 8) * SINGLE


@kernel
def _square_gaps(stored: Floats, novel: Floats, these: Integers, those: Integers, squares: Floats) -> None:
    for pair in range(len(squares)):
        this, that = stored[these[pair]] if these[pair] >= 0 else novel[~these[pair]], stored[those[pair]]
        total = 0.0
        for place in range(len(this)):
            total += (this[place] - that[place]) ** 2
        squares[pair] = total


@kernel
def _center(stored: Floats, novel: Floats, codes: Floats, center: Floats, singles: Singles, sizes: Singles) -> None:
    for row, code in enumerate(codes):
        total = np.nan
        if code == code:
            vector, total = stored[int(code)] if code >= 0 else novel[~int(code)], 0.0
            for place in range(len(center)):
                singles[row, place] = value = vector[place] - center[place]
                total += value * value
        sizes[row] = total
