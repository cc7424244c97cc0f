"""What is known of a whole order: its customer, and the facts that become virtual items."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.arrays import Numbers
from nearkin.baskets.orders import Trait
from nearkin.errors import NearkinError, counted, notify, quote
from nearkin.tables import Table
from nearkin.tables.ids import UNKNOWN, Ids, gathered
from nearkin.tables.labels import Labels, blanks_of, fold_name
from nearkin.tables.roles import is_dated, read_times

MOMENTS = {"weekday": "%A", "month": "%B", "hour": "%H"}
MOST_VALUES = 10_000  # of a virtual item's column
_ZONE = r"(:\d\d(?:\.\d+)?(?: ?[APap][Mm])?) ?(?:Z|UTC|[+-]\d\d:?\d\d)\s*$"
_CLOCK = re.compile(r"\s*\d{1,2}:\d\d")


def of_orders(table: Table, name: str, cells: pl.Series, by_row: Numbers, count: int) -> Trait:
    """A column that should be the same on all of an order's lines. Where it is not, the lowest value stands."""
    values, numbers = Ids.of(cells)
    is_given, lowest = (numbers != UNKNOWN) & (by_row != UNKNOWN), np.full(count, len(values), np.int32)
    orders, numbers = by_row[is_given], numbers[is_given]
    np.minimum.at(lowest, orders, numbers)
    if mixed := len(np.unique(orders[lowest[orders] != numbers])):
        notify(f"In {table.name}, {counted(mixed, 'order')} had more than one {quote(name)}, and got the lowest.")
    return Trait(values, np.where(lowest == len(values), np.int32(UNKNOWN), lowest))


def virtual_column(table: Table, name: str, time: str | None) -> tuple[str, pl.Series]:
    """Its name, and its text for each row."""
    if table.find(name) is None and fold_name(name) in MOMENTS:
        return name, _part_of_time(table, fold_name(name), time)
    name = table.require(name, f"A virtual item is a column, or one of {', '.join(MOMENTS)}.")
    text = table.text(name)
    if text.n_unique() > MOST_VALUES:
        raise NearkinError(f"Column {quote(name)} has over {MOST_VALUES:,} values, too many for virtual items.")
    return name, Labels.of(text, blanks_of(name, text, table.reading.missing)).spelled(text)


def _part_of_time(table: Table, part: str, time: str | None) -> pl.Series:
    """By the store's own clock, whatever its zone. The time of day may have a column of its own."""
    if time is None or not is_dated(table, time):
        raise NearkinError(f"The virtual item {quote(part)} needs a column of dates. Name it with --time.")
    cells, clock = table.column(time), table.find("time")
    if isinstance(cells.dtype, pl.Datetime):
        cells = cells.dt.replace_time_zone(None)
    elif part == "hour" and clock and all(map(_CLOCK.match, table.text(clock).drop_nulls().head(1))):
        cells = "2000-01-01 " + table.text(clock).str.strip_chars()
    if cells.dtype == pl.String:
        cells = cells.str.replace(_ZONE, "$1")
    local = replace(table, frame=table.frame.with_columns(cells.alias(time)))
    seconds, moments = Ids.of(pl.Series(read_times(local, time)[0]).fill_nan(None).cast(pl.Int64))
    if part == "hour" and (seconds.values % 86_400 == 0).all():
        raise NearkinError(f"Column {quote(time)} of {table.name} has no times of day, so there is no hour.")
    return gathered(pl.from_epoch(seconds.values).dt.to_string(MOMENTS[part]), moments)
