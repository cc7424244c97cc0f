"""Dates, with or without a time of day."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.fields.amount import Amount, FittedAmount
from nearkin.fields.cycle import circle
from nearkin.fields.field import Facet
from nearkin.fields.ruler import Ruler
from nearkin.tables import Cells, Table
from nearkin.tables.dates import read_dates

DAY = 86_400.0  # amounts are seconds, which unlike fractions of a day are exact
LEAST_TURNS = 1.5  # in a shorter history, a season would only repeat the date
_CIRCLES = {name: (days, circle(days)) for name, days in (("season", 365.2425), ("weekday", 7.0))}
_EPOCH, _SECOND = np.datetime64(0, "us"), np.timedelta64(1, "s")


@dataclass(frozen=True, kw_only=True)
class Date(Amount):
    """A moment in time. It takes the same choices as `Number`; a scale that you give, or none, is in days."""

    def fit(self, table: Table, name: str) -> tuple[FittedDate, Cells]:
        cells, dayfirst = read_dates(table, name)
        ruler = Ruler.fit(FittedDate.amounts(cells.values), self.scale, self.difference, DAY)
        circles = (name for name, (days, _) in _CIRCLES.items() if ruler.high - ruler.low >= LEAST_TURNS * days * DAY)
        return FittedDate(name, self.weight, ruler, dayfirst, tuple(circles)), cells


@dataclass(frozen=True, eq=False)
class FittedDate(FittedAmount):
    kind: ClassVar[str] = "date"
    unit: ClassVar[float] = DAY
    dayfirst: bool | None
    circles: tuple[str, ...]

    @property
    def facets(self) -> list[Facet]:
        """The moment, and as hints its place in each circle."""
        return [*super().facets, *(Facet(_CIRCLES[name][1], is_hint=True) for name in self.circles)]

    def coordinates(self, values: pl.Series) -> list[Floats]:
        days = np.floor(self.amounts(values) / DAY)
        return [*super().coordinates(values), *(days % _CIRCLES[name][0] for name in self.circles)]

    @staticmethod
    def amounts(values: pl.Series) -> Floats:
        return (values.to_numpy() - _EPOCH) / _SECOND  # type: ignore[no-any-return]

    @staticmethod
    def show(amount: float) -> str:
        return str(np.datetime64(round(amount), "s")).removesuffix("T00:00:00").replace("T", " ")

    def read(self, table: Table) -> Cells:
        return read_dates(table, self.name, self.dayfirst)[0]

    def texts(self, values: pl.Series) -> pl.Series:
        return values.dt.to_string("%Y-%m-%d %H:%M:%S").str.strip_suffix(" 00:00:00")

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"dayfirst": self.dayfirst, "circles": self.circles}

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        ruler = Ruler.restore(settings, cls.amounts(values))
        return cls(settings["name"], settings["weight"], ruler, settings["dayfirst"], tuple(settings["circles"]))
