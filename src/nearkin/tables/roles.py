"""Which column plays which part, in tables whose rows each tie two things: a person or an order, and an item."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.errors import NearkinError, quote
from nearkin.tables.dates import has_date_shape, read_dates
from nearkin.tables.grid import numbered
from nearkin.tables.labels import fold_name
from nearkin.tables.numbers import read_numbers
from nearkin.tables.table import Cells, Table


def usual_names(*things: str) -> list[str]:
    """What a column that names such things is often called, the likeliest first."""
    return [thing + ending for ending in ("id", "no", "number", "code", "", "name", "s") for thing in things]


PEOPLE = usual_names("user", "customer", "person", "member", "client", "account", "reader", "viewer", "reviewer")
ITEMS = usual_names("item", "product", "movie", "film", "book", "song", "track", "artist", "article", "sku", "stock")
ITEMS += ["isbn", "asin", "title", "description"]
TIMES = ["timestamp", "time", "datetime", "date", "ratedat", "createdat", "orderdate", "invoicedate"]


def named(table: Table, column: str | int) -> str:
    """The column that the user means, by its name or else by its number from 1."""
    name = str(column)
    if table.find(name) is None and name.isdecimal() and 1 <= int(name) <= table.frame.width:
        return table.frame.columns[int(name) - 1]
    return table.require(name)


def is_place(column: str | int) -> bool:
    """Whether a column is given by its number, or by the name that it has in a table without a header."""
    return str(column).removeprefix(numbered(0)[:-1]).isdecimal()


def recognized(table: Table, usual: Sequence[str], taken: Collection[str | None] = ()) -> str | None:
    """The column with the likeliest of the usual names, unless it has another part already."""
    names = {fold_name(name): name for name in reversed(table.columns) if name not in taken}
    return next((names[name] for name in map(fold_name, usual) if name in names), None)


def is_dated(table: Table, name: str) -> bool:
    first = table.text(name).drop_nulls().head(1) if not table.column(name).dtype.is_numeric() else ()
    return any(map(has_date_shape, first)) or isinstance(table.column(name).dtype, pl.Date | pl.Datetime)


def read_times(table: Table, name: str) -> Floats:
    """Dates as seconds since 1970, or numbers as they are. A blank is NaN."""
    if not is_dated(table, name):
        return read_amounts(table, name)
    moments = _readable(table, name, read_dates(table, name)[0], "date")
    return (moments.dt.epoch("us") / 1e6).to_numpy(writable=True)


def read_amounts(table: Table, name: str) -> Floats:
    """A column in which each cell is a number or blank, which is NaN."""
    amounts = _readable(table, name, read_numbers(table, name)[0], "number")
    return np.asarray(amounts.cast(pl.Float64).to_numpy())


def _readable(table: Table, name: str, cells: Cells, kind: str) -> pl.Series:
    if cells.unreadable is not None:
        row = cells.unreadable.is_not_null().arg_true()[0]
        raise NearkinError(
            f"Row {row + 1:,} of {table.name} has {quote(cells.unreadable[row])} in column {quote(name)}, which is "
            f"no {kind}. Correct it, or name it as a blank with --missing."
        )
    return cells.values
