"""What the fields that lie on one line, numbers and dates, have in common."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats
from nearkin.fields.field import Facet, Field, Fitted, Notes
from nearkin.fields.ruler import Difference, Ruler, Scale, check_ruler


@dataclass(frozen=True, kw_only=True)
class Amount(Field):
    """The choices for an amount. See `Number`."""

    scale: Scale | None = None
    difference: Difference = "absolute"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ruler(self.scale, self.difference)


@dataclass(frozen=True, eq=False)
class FittedAmount(Fitted):
    unit: ClassVar[float] = 1.0  # the amounts in one of the user's own units
    ruler: Ruler

    @property
    def facets(self) -> list[Facet]:
        return [Facet(self.ruler.term())]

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

    def covers(self, added: pl.Series) -> bool:
        amounts = self.amounts(added)
        is_inside = (self.ruler.low <= amounts) & (amounts <= self.ruler.high)
        return bool((is_inside | (np.isnan(amounts) & self.ruler.has_blanks)).all())

    def coordinates(self, values: pl.Series) -> list[Floats]:
        return [self.ruler.coordinate(self.amounts(values))]

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        amounts = self.amounts(values)
        notes = self._blank_notes(np.isnan(amounts), self.ruler.has_blanks)
        for row in self.ruler.is_far(amounts).nonzero()[0].tolist():
            notes[row] = f"{self.name} {self.show(amounts[row])} is far outside {self.extent()}"
        return notes

    def is_far(self, values: pl.Series, coordinates: Floats) -> Flags:
        return self.ruler.is_far(self.amounts(values))

    def extent(self) -> str:
        if self.ruler.low == -np.inf:
            return "no values"
        return f"{self.show(self.ruler.low)} to {self.show(self.ruler.high)}"

    def describe(self) -> str:
        return f"{self.extent()}, {self.ruler.describe(self.unit)}"

    def choices(self) -> dict[str, Any]:
        ruler = self.ruler
        scale = float(f"{1 / ruler.factor / self.unit:.15g}") if ruler.scale == "given" else ruler.scale
        return {"scale": scale, "difference": ruler.difference} if ruler.is_own else {}

    def settings(self) -> dict[str, Any]:
        return super().settings() | self.ruler.settings()
