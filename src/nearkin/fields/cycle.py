"""Hours, weekdays, months and angles: amounts that come round again."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.errors import NearkinError, quote
from nearkin.fields.field import BLANK_COST, Facet, Field, Fitted, Notes, is_amount
from nearkin.search import Term
from nearkin.search.measures import Around
from nearkin.tables import Cells, Table
from nearkin.tables.dates import has_date_shape, read_dates
from nearkin.tables.labels import as_text, words_of
from nearkin.tables.numbers import is_blank, read_numbers

PERIODS = {"hour": 24.0, "weekday": 7.0, "month": 12.0}
NAMES = {
    "weekday": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(),  # noqa: SIM905
    "month": "January February March April May June July August September October November December".split(),  # noqa: SIM905
}
_WORDS = {
    "hour": {"hour", "hr", "time"},
    "weekday": {"weekday", "dow", "dayofweek", "wday"},
    "month": {"month", "mnth"},
}
_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC)?(?: ?[-+]\d\d(?::?\d\d)?)?$"  # the clock on the wall is what counts
_CLOCK = r"^(?<hour>[01]?\d|2[0-4])(?::(?<minute>[0-5]\d)(?::(?<second>[0-5]\d))?)? ?(?:(?<half>[ap])\.?m\.?)?$"


@dataclass(frozen=True)
class Cycle(Field):
    """An amount on a circle, where 23:00 is near 01:00. The distance is the shorter way, over half the circle.

    Args:
        period: `"hour"`, `"weekday"` or `"month"`, which also read times, English names and dates; or the
            length of the circle, such as 360. By default it is found from the values or the column's name.
    """

    period: str | float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.period not in (None, *PERIODS) and not (
            is_amount(self.period) and 1e-9 < float(self.period or 0) < 1e15
        ):
            raise NearkinError(f"period cannot be {quote(self.period)}. Give {', '.join(PERIODS)} or a length.")

    def fit(self, table: Table, name: str) -> tuple[FittedCycle, Cells]:
        period = self.period or _find_period(table, name)
        is_named = table.text(name).str.strip_chars().cast(pl.Float64, strict=False).count() == 0
        field = FittedCycle(name, self.weight, period, is_named)
        cells = field.read(table)
        return field.covering(cells.values), cells


@dataclass(frozen=True, eq=False)
class FittedCycle(Fitted):
    kind: ClassVar[str] = "cycle"
    period: str | float
    is_named: bool  # the history has names, times or dates, so that 1 is known to be Monday
    has_blanks: bool = False

    @property
    def length(self) -> float:
        return PERIODS[self.period] if isinstance(self.period, str) else float(self.period)

    @property
    def _unit(self) -> str | None:
        return next((unit for unit, length in PERIODS.items() if length == self.length), None)

    @cached_property
    def facets(self) -> list[Facet]:
        return [Facet(circle(self.length))]

    def read(self, table: Table) -> Cells:
        """Each cell is a name or a time, a date, or else a number."""
        cells, unit = table.column(self.name), self._unit
        if isinstance(cells.dtype, pl.Date | pl.Datetime) and unit:
            return Cells(part_of_dates(cells.cast(pl.Datetime) if cells.dtype == pl.Date else cells, unit))
        values, text = read_numbers(table, self.name)[0].values.cast(pl.Float64).fill_nan(None), as_text(cells)
        if isinstance(self.period, str):  # 1430 is no hour
            values = values.set(~values.is_between(0, self.length).fill_null(True), None)
        if unit and not cells.dtype.is_numeric():
            text = text.str.strip_chars()
            values = (_hours(text) if unit == "hour" else _by_name(text, NAMES[unit])).fill_null(values)
            if any(map(has_date_shape, text.filter(values.is_null()).drop_nulls().unique())):
                local = text.str.replace(_ZONE, "$1").set(values.is_not_null(), None).alias(table.require(self.name))
                dates = read_dates(replace(table, frame=table.frame.with_columns(local)), self.name)[0]
                values = values.fill_null(part_of_dates(dates.values, unit))
        return Cells.of(values, text, values.is_null() & ~is_blank(text))

    def covering(self, values: pl.Series) -> Self:
        return replace(self, has_blanks=values.has_nulls())

    def coordinates(self, values: pl.Series) -> list[Floats]:
        return [values.to_numpy() % self.length % self.length]  # a tiny negative first becomes the length

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        return self._blank_notes(np.isnan(coordinates[:, 0]), self.has_blanks)

    def texts(self, values: pl.Series) -> pl.Series:
        text = as_text(values.round(6))
        if self.is_named and self._unit == "hour":
            return (
                ((values % 24 * 60).round().clip(0, 1439).cast(pl.Int64) * 60 * 10**9)
                .cast(pl.Time)
                .dt.to_string("%H:%M")
            )
        names = NAMES.get(self._unit or "", ()) if self.is_named else ()
        return text.replace({str(number): name for number, name in enumerate(names, 1)}) if names else text

    def extent(self) -> str:
        return f"{self.period}s, in a circle" if isinstance(self.period, str) else f"in a circle of {self.period:g}"

    def choices(self) -> dict[str, Any]:
        return {"period": self.period}

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"period": self.period, "is_named": self.is_named}

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        return cls(settings["name"], settings["weight"], settings["period"], settings["is_named"]).covering(values)


def circle(length: float) -> Term:
    return Term(scale=2 / length, blank=BLANK_COST, measure=Around(length))


def part_of_dates(moments: pl.Series, period: str) -> pl.Series:
    """Hours from 0, or weekdays or months from 1."""
    if period == "hour":
        return moments.dt.time().to_physical() / 3600e9
    return (moments.dt.weekday() if period == "weekday" else moments.dt.month()).cast(pl.Float64)


def _are_dates(text: pl.Series) -> bool:
    distinct = text.filter(~is_blank(text)).unique().sort().gather_every(1 + len(text) // 1000)
    return 2 * sum(map(has_date_shape, distinct)) > len(distinct)


def _by_name(text: pl.Series, names: list[str]) -> pl.Series:
    numbers = {name[:length].lower(): number for number, name in enumerate(names, 1) for length in range(3, 10)}
    return text.str.to_lowercase().str.strip_suffix(".").replace_strict(numbers, default=None, return_dtype=pl.Float64)


def _hours(text: pl.Series) -> pl.Series:
    hour, minute, second = (pl.col(part).cast(pl.Float64) for part in ("hour", "minute", "second"))
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    parts = text.str.to_lowercase().str.replace(r"(:\d\d:\d\d)\.\d+", "$1").str.extract_groups(_CLOCK).struct.unnest()
    return parts.select((hour * 3600 + minute.fill_null(0) * 60 + second.fill_null(0)) / 3600).to_series()


def _find_period(table: Table, name: str) -> str:
    text = table.text(name).str.strip_chars().drop_nulls()
    for period, names in NAMES.items():
        if 2 * _by_name(text, names).count() > len(text):
            return period
    if 2 * _hours(text.filter(text.str.contains(r"(?i)[:m]"))).count() > len(text):
        return "hour"
    words = {*words_of(name), "".join(words_of(name))}
    if len(named := [period for period, meanings in _WORDS.items() if meanings & words]) == 1 and not _are_dates(text):
        return named[0]
    raise NearkinError(
        f'Cannot tell how long the cycle {quote(name)} is. Give its period, as in fields.Cycle("hour") or '
        f'--field "{name}=cycle,period=360".'
    )
