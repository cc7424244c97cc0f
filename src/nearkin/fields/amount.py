"""What the fields that lie on one line, numbers and dates, have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats
from nearkin.fields.field import Notes, check_weight
from nearkin.fields.ruler import Difference, Ruler, Scale, check_ruler
from nearkin.search import Term


@dataclass(frozen=True, kw_only=True)
class Amount:
    """The choices for an amount. See `Number`."""

    scale: Scale | None = None
    difference: Difference = "absolute"
    weight: float | None = None

    def __post_init__(self) -> None:
        check_ruler(self.scale, self.difference)
        check_weight(self.weight)


@dataclass(frozen=True, eq=False)
class FittedAmount(ABC):
    name: str
    weight: float | None
    ruler: Ruler
    term_labels: ClassVar[tuple[None]] = (None,)

    @property
    def has_own_terms(self) -> bool:
        return self.ruler.is_own

    @staticmethod
    @abstractmethod
    def amounts(values: pl.Series) -> Floats:
        """Values as numbers, with NaN for a blank."""

    @staticmethod
    @abstractmethod
    def show(amount: float) -> str:
        """An amount as the user would write it."""

    def covering(self, values: pl.Series) -> Self:
        return replace(self, ruler=self.ruler.covering(self.amounts(values)))

    def terms(self) -> list[Term]:
        return [self.ruler.term()]

    def coordinates(self, values: pl.Series) -> list[Floats]:
        return [self.ruler.coordinate(self.amounts(values))]

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        amounts, notes = self.amounts(values), {}
        if not self.ruler.has_blanks:
            notes = dict.fromkeys(np.isnan(amounts).nonzero()[0].tolist(), f"{self.name} is blank")
        for row in self.ruler.is_far(amounts).nonzero()[0].tolist():
            notes[row] = f"{self.name} {self.show(amounts[row])} is far outside {self.extent()}"
        return notes

    def is_far(self, values: pl.Series) -> Flags:
        return self.ruler.is_far(self.amounts(values))

    def extent(self) -> str:
        if self.ruler.low == -np.inf:
            return "no values"
        return f"{self.show(self.ruler.low)} to {self.show(self.ruler.high)}"
