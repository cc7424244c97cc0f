"""Which column plays which part, in tables whose rows each tie two things: a person or an order, and an item."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.errors import NearkinError, quote
from nearkin.tables.dates import has_date_shape, read_dates
from nearkin.tables.headers import HEAD_ROWS, numbered
from nearkin.tables.ids import UNKNOWN, Ids, id_column
from nearkin.tables.labels import as_text, fold_name
from nearkin.tables.numbers import read_numbers
from nearkin.tables.table import Cells, Table


def usual_names(*things: str) -> list[str]:
    """What a column that names such things is often called, the likeliest first."""
    return [thing + ending for ending in ("id", "no", "number", "num", "nr", "code", "", "name") for thing in things]


PEOPLE = usual_names("user", "customer", "person", "member", "client", "account", "reader", "viewer", "reviewer")
ITEMS = usual_names("item", "product", "movie", "film", "book", "song", "track", "artist", "article", "sku", "stock")
PEOPLE += ["users", "customers"]
ITEMS += ["items", "products", "movies", "films", "books", "isbn", "asin", "title", "description"]
TIMES = ["timestamp", "datetime", "date", "orderdate", "invoicedate", "transactiondate", "ratedat", "createdat", "time"]
EARLIEST_STAMP = 1e8  # seconds since 1970; smaller numbers are taken for times only under such a name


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


def column_of(table: Table, items: Ids, name: str) -> str:
    """The column of a second table that has these items: one that is called so, or else the one with the most.

    A column of row numbers can match more numeric ids than the true one does.
    """
    plain = [one for one, cells in table.columns.items() if not cells.dtype.is_nested()] or table.frame.columns
    matches = {one: np.count_nonzero(items.find(id_column(table, one).unique()) != UNKNOWN) for one in plain}
    likely = [one for one in plain if 2 * matches[one] > max(matches.values())]
    called = recognized(table, [name] * (not is_place(name)) + ITEMS, set(table.columns) - set(likely))
    return called or max(matches, key=lambda one: matches[one])


def is_dated(table: Table, name: str) -> bool:
    cells = table.columns[table.require(name)]
    first = cells.drop_nulls().head(1) if cells.dtype == pl.String else ()
    return any(map(has_date_shape, first)) or isinstance(cells.dtype, pl.Date | pl.Datetime)


def holds_times(table: Table, name: str) -> bool:
    """By its first cell: dates, or seconds since 1970."""
    if table.columns[name].dtype.is_nested():
        return False
    first = (
        as_text(table.columns[name].head(HEAD_ROWS).drop_nulls().head(1))
        .str.strip_chars()
        .cast(pl.Float64, strict=False)
    )
    return bool(((first >= EARLIEST_STAMP) & first.is_finite()).any()) if first.count() else is_dated(table, name)


def read_times(table: Table, name: str, history: bool | None = None) -> tuple[Floats, bool | None]:
    """Dates as seconds since 1970, or numbers as they are, with NaN for a blank; and whether days came first."""
    if not is_dated(table, name):
        return read_amounts(table, name), None
    cells, dayfirst = read_dates(table, name, history)
    return (_readable(table, name, cells, "date").dt.epoch("us") / 1e6).to_numpy(writable=True), dayfirst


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
