"""Read dates and times as people write them. Times with a zone become UTC.

The shape of one cell gives a format, which Polars then applies to the whole column. Whatever is left
gets the same treatment, so a column may mix its spellings.
"""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.errors import NearkinError, notify, quote
from nearkin.tables.labels import as_text
from nearkin.tables.numbers import is_blank
from nearkin.tables.table import Cells, Table

type Moments = NDArray[np.datetime64]

ORDERS = "--dayfirst or --monthfirst"
MOST_FORMATS = 20
EARLIEST = np.datetime64("1000-01-01", "us")  # a format with a four-digit year would take "24" for the year 24
SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")
SERIAL_DAYS = (10_000, 80_000)  # a spreadsheet's numbers for 1927 to 2119

_DAY_OR_MONTH = "%1", "%2"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*"
_DATES = [
    (re.compile(shape), spelled)
    for shape, spelled in [
        (r"\d{4}([-/.])\d\d?\1\d\d?", r"%Y\1%m\1%d"),
        (r"(?:19|20)\d{6}(?!\d)", "%Y%m%d"),
        (r"\d\d?\.\d\d?\.\d{4}", "%d.%m.%Y"),
        (r"\d\d\.\d\d\.\d\d(?!\d)", "%d.%m.%y"),
        (r"\d\d?([-/])\d\d?\1\d{4}", r"%1\1%2\1%Y"),
        (r"\d\d?([-/])\d\d?\1\d\d(?!\d)", r"%1\1%2\1%y"),
        (rf"\d\d?([- /]?){_MONTH}(,?[- /]?)\d{{4}}", r"%d\1%B\2%Y"),
        (rf"\d\d?([- /]){_MONTH}\1\d\d(?!\d)", r"%d\1%B\1%y"),
        (rf"{_MONTH} \d\d?(,?) \d{{4}}", r"%B %d\1 %Y"),
        (r"(?:19|20)\d\d([-/])\d\d$", r"%Y\1%m"),
    ]
]
_TIME = re.compile(
    r"(?P<gap>T|,? )\d\d?(?P<colon>:?)\d\d(?P<seconds>(?P=colon)\d\d(?:\.\d+)?)?"
    r"(?P<half> ?[AaPp][Mm])?(?P<utc> ?(?:Z|UTC))?(?P<offset> ?[-+]\d\d(?::?\d\d)?)?"
)


def read_dates(table: Table, name: str, history: bool | None = None) -> tuple[Cells, bool | None]:
    """A column as moments, and whether its days come first. If that is unclear, the history's order holds."""
    cells = table.column(name)
    if isinstance(cells.dtype, pl.Date | pl.Datetime):
        return Cells(pl.Series(cells.to_numpy().astype("datetime64[us]"))), None
    text, dayfirst = as_text(cells), table.reading.dayfirst
    moments, is_ordered = _parse(text, dayfirst is not False)
    if is_ordered and dayfirst is None:
        by_month = _parse(text, dayfirst=False)[0]
        dayfirst = table.settle(name, ORDERS, _decide_order(table, name, text, moments, by_month, history))
        moments = by_month if dayfirst is False else moments
    failed = np.isnat(moments)
    if not failed.any():
        return Cells(pl.Series(moments)), dayfirst
    days = text.str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
    is_serial = failed & (days >= SERIAL_DAYS[0]) & (days < SERIAL_DAYS[1])
    moments[is_serial] = SPREADSHEET_EPOCH + (days[is_serial] * 86_400).round().astype("timedelta64[s]")
    return Cells.of(pl.Series(moments), text, pl.Series(np.isnat(moments)) & ~is_blank(text)), dayfirst


def has_date_shape(text: str) -> bool:
    return _format_of(text.strip()) is not None


def _format_of(cell: str) -> str | None:
    for shape, spelled in _DATES:
        if date := shape.match(cell):
            if date.end() == len(cell):
                return date.expand(spelled)
            time = _TIME.fullmatch(cell, date.end())
            return date.expand(spelled) + _time_format(time) if time else None
    return None


def _time_format(time: re.Match[str]) -> str:
    seconds = f"{time['colon']}%S%.f" if time["seconds"] else ""
    half = f"{time['half'][:-2]}%p" if time["half"] else ""
    offset = f"{' ' * time['offset'].startswith(' ')}%#z" if time["offset"] else ""
    return f"{time['gap']}{'%I' if half else '%H'}{time['colon']}%M{seconds}{half}{time['utc'] or ''}{offset}"


def _parse(text: pl.Series, dayfirst: bool) -> tuple[Moments, bool]:
    """The moments, with NaT where there is none, and whether `dayfirst` had a say in any."""
    moments, waiting = np.full(len(text), "NaT", "datetime64[us]"), np.arange(len(text))
    tried: list[str] = []
    while len(tried) < MOST_FORMATS and (spelled := _new_format(text, tried)):
        tried.append(spelled)
        for placeholder, part in zip(_DAY_OR_MONTH, ("%d", "%m") if dayfirst else ("%m", "%d"), strict=True):
            spelled = spelled.replace(placeholder, part)
        moment = pl.first().str.strip_chars().str.to_datetime(spelled, time_unit="us", strict=False)
        found = text.to_frame().select(moment).to_series().to_numpy()
        is_read = found >= EARLIEST
        moments[waiting[is_read]] = found[is_read]
        if is_read.all():
            break
        waiting, text = waiting[~is_read], text.filter(~is_read)
    return moments, any(_DAY_OR_MONTH[0] in spelled for spelled in tried)


def _new_format(text: pl.Series, tried: list[str]) -> str | None:
    if len(text) and (first := _format_of((text[0] or "").strip())) and first not in tried:
        return first
    one_of_each_shape = text.filter(text.str.replace_all("[0-9]", "0").is_first_distinct()).drop_nulls()
    formats = (_format_of(cell.strip()) for cell in one_of_each_shape)
    return next((spelled for spelled in formats if spelled and spelled not in tried), None)


def _order_shown(text: pl.Series) -> bool | None:
    """Whether days come first, if a number over 12 shows it."""
    parts = text.str.extract_groups(r"^\s*([0-9]{1,2})[-/]([0-9]{1,2})[-/][0-9]{2}").struct.unnest().cast(pl.Int8)
    first, second = ((part > 12).any() for part in parts)
    return first if first != second else None


def _decide_order(
    table: Table, name: str, text: pl.Series, by_day: Moments, by_month: Moments, history: bool | None
) -> bool | None:
    """The column's own cells, the rest of the file, and then the history."""
    day_only, month_only = np.isnat(by_month) & ~np.isnat(by_day), np.isnat(by_day) & ~np.isnat(by_month)
    where, mend = f"column {quote(name)} of {table.name}", ORDERS
    if day_only.any() and month_only.any():
        raise NearkinError(
            f"In {where}, {quote(text[int(day_only.argmax())])} has the day first and "
            f"{quote(text[int(month_only.argmax())])} the month. Spell them one way, or choose with {mend}."
        )
    if day_only.any() or month_only.any():
        return bool(day_only.any())
    differs = (by_day != by_month) & ~np.isnat(by_day)
    if not differs.any():
        return None
    for dayfirst in table.earlier(name, ORDERS), table.clue(_order_shown):
        if dayfirst is not None:
            return bool(dayfirst)
    example = quote(text[int(differs.argmax())])
    if history is None:
        raise NearkinError(f"{example} in {where} could have the day or the month first. Say which with {mend}.")
    first = "day" if history else "month"
    notify(f"{example} in {where} was read {first} first, as in the history. Overrule that with {mend}.")
    return history
