"""Numbers."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.errors import notify, quote
from nearkin.fields.amount import Amount, FittedAmount
from nearkin.fields.ruler import Ruler
from nearkin.tables import Cells, Table
from nearkin.tables.dates import SERIAL_DAYS, SPREADSHEET_EPOCH, read_dates
from nearkin.tables.numbers import Spelling, read_numbers


@dataclass(frozen=True, kw_only=True)
class Number(Amount):
    """A number. Its distance is the difference over the scale, and a blank costs 0.5 against anything.

    Args:
        scale: `"range"` (the default), `"standard"`, `"rank"`, `"none"`, a number to divide by, or a
            stated range as `(low, high)`.
        difference: `"absolute"` or `"squared"`.
        weight: How much the field counts; 1 by default.
    """

    def fit(self, table: Table, name: str) -> tuple["FittedNumber", Cells]:
        cells, spelling = read_numbers(table, name)
        ruler = Ruler.fit(FittedNumber.amounts(cells.values), self.scale, self.difference)
        return FittedNumber(name, 1.0 if self.weight is None else float(self.weight), ruler, spelling), cells


@dataclass(frozen=True, eq=False)
class FittedNumber(FittedAmount):
    kind: ClassVar[str] = "number"
    spelling: Spelling

    @staticmethod
    def amounts(values: pl.Series) -> Floats:
        return values.to_numpy().astype(np.float64, copy=False)

    @staticmethod
    def show(amount: float) -> str:
        return f"{amount:,.0f}" if 1e4 <= abs(amount) < 1e15 else f"{amount:.6g}"

    def read(self, table: Table) -> Cells:
        cells, spelling = read_numbers(table, self.name, self.spelling)
        if (
            cells.unreadable is not None
            and SERIAL_DAYS[0] <= self.ruler.low <= self.ruler.high < SERIAL_DAYS[1]
        ):
            return self._with_dates(table, cells)
        if (spelling.unit == "%") == (self.spelling.unit == "%") or not self._is_in_points(cells, spelling):
            return cells
        example = "12% was read as 12" if spelling.unit == "%" else "12 was read as 12%"
        notify(f"In column {quote(self.name)} of {table.name}, {example}, which fits the history.")
        values = cells.values.cast(pl.Float64)
        return cells._replace(values=(values * 100).round(12) if spelling.unit == "%" else values / 100)

    def _with_dates(self, table: Table, cells: Cells) -> Cells:
        """A history's dates may have come as a spreadsheet's day numbers, and a later file's as dates."""
        dates = read_dates(table, self.name)[0]
        days = pl.Series(
            (dates.values.to_numpy() - SPREADSHEET_EPOCH) / np.timedelta64(1, "D"), nan_to_null=True
        )
        return cells if cells.values.count() or not days.count() else Cells(days, dates.unreadable)

    def _is_in_points(self, cells: Cells, spelling: Spelling) -> bool:
        """Where only one of two files has percent signs, whether the other writes 12% as 12 and not 0.12."""
        history = max(abs(self.ruler.low), abs(self.ruler.high))
        if spelling.unit == "%":
            return history > 1
        return bool((np.abs(self.amounts(cells.values)) > max(1, 3 * history)).any())

    def describe(self) -> str:
        return f"{self.extent()}, {self.ruler.describe()}"

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "weight": self.weight, **asdict(self.spelling), **self.ruler.settings()}

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        ruler, spelling = (
            Ruler.restore(settings, cls.amounts(values)),
            Spelling(settings["decimal"], settings["unit"]),
        )
        return cls(settings["name"], float(settings["weight"]), ruler, spelling)
