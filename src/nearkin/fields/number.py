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
from nearkin.tables.labels import as_text
from nearkin.tables.numbers import Spelling, read_numbers


@dataclass(frozen=True, kw_only=True)
class Number(Amount):
    """A number. Its distance is the difference over the scale, and a blank costs 0.5 against anything.

    Args:
        scale: `"range"` (the default), `"standard"`, `"rank"`, `"none"`, a number to divide by, or a
            stated range as `(low, high)`.
        difference: `"absolute"` or `"squared"`.
    """

    def fit(self, table: Table, name: str) -> tuple[FittedNumber, Cells]:
        cells, spelling = read_numbers(table, name)
        ruler = Ruler.fit(FittedNumber.amounts(cells.values), self.scale, self.difference)
        return FittedNumber(name, self.weight, ruler, spelling), cells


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
        if cells.unreadable is not None and SERIAL_DAYS[0] <= self.ruler.low <= self.ruler.high < SERIAL_DAYS[1]:
            return self._with_dates(table, cells)
        if (spelling.unit == "%") == (self.spelling.unit == "%"):
            return cells
        values, in_points = cells.values.cast(pl.Float64), self._is_in_points(cells, spelling)
        where = f"column {quote(self.name)} of {table.name}"
        if spelling.unit != "%":
            half = "0.5%" if in_points else "50%"
            notify(f"The history has percent signs, so 0.5 in {where} is read as {half}.")
            return cells._replace(values=values / 100) if in_points else cells
        notify(f"The history has no percent signs, so 50% in {where} is read as {50 if in_points else 0.5}.")
        return cells._replace(values=(values * 100).round(12)) if in_points else cells

    def _with_dates(self, table: Table, cells: Cells) -> Cells:
        """A history's dates may have come as a spreadsheet's day numbers, and a later file's as dates."""
        dates = read_dates(table, self.name)[0]
        days = pl.Series((dates.values.to_numpy() - SPREADSHEET_EPOCH) / np.timedelta64(1, "D"), nan_to_null=True)
        return cells if cells.values.count() or not days.count() else Cells(days, dates.unreadable)

    def _is_in_points(self, cells: Cells, spelling: Spelling) -> bool:
        """Where only one of two files has percent signs, whether the other writes 12% as 12 and not 0.12."""
        history = max(abs(self.ruler.low), abs(self.ruler.high))
        if spelling.unit == "%":
            return history > 1
        return bool((np.abs(self.amounts(cells.values)) > max(1, 3 * history)).any())

    def texts(self, values: pl.Series) -> pl.Series:
        return as_text(values.round_sig_figs(10) if values.dtype == pl.Float64 else values)

    def settings(self) -> dict[str, Any]:
        return super().settings() | asdict(self.spelling)

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        ruler, spelling = (
            Ruler.restore(settings, cls.amounts(values)),
            Spelling(settings["decimal"], settings["unit"]),
        )
        return cls(settings["name"], settings["weight"], ruler, spelling)
