"""Columns whose cells hold several values: real lists, or text as programs and people write one."""

import polars as pl

from nearkin.errors import NearkinError, quote
from nearkin.tables.labels import blanks_of
from nearkin.tables.numbers import is_blank
from nearkin.tables.table import Table

SEPARATORS = "|", ";", ","


def check_separator(separator: str | None) -> None:
    if separator is not None and not (isinstance(separator, str) and separator):
        raise NearkinError(f"separator cannot be {quote(separator)}. Give the text that divides the values.")


def list_column(table: Table, name: str) -> pl.Series | None:
    """The column, if its cells are lists of plain values."""
    cells = table.columns[table.require(name)]
    if not isinstance(cells.dtype, pl.List | pl.Array) or cells.dtype.inner.is_nested():
        return None
    return cells.alias("cells").arr.to_list() if isinstance(cells.dtype, pl.Array) else cells.alias("cells")


def read_lists(table: Table, name: str, separator: str | None) -> tuple[pl.Series, str | None]:
    """A column as lists of trimmed text, with null for a blank cell; and the separator, if any showed."""
    lists = list_column(table, name)
    if lists is None:
        text = table.text(name).str.strip_chars()
        blanks = list(blanks_of(name, text.head(0), table.reading.missing))
        text = text.set(text.str.to_lowercase().is_in(blanks).fill_null(True), None)
        if text.drop_nulls().str.contains(r"(?s)^[\[{].*[\]}]$").all():  # as Python, NumPy and JSON write one
            items = text.str.extract_all(r"""'[^']*'|"[^"]*"|[^\s,\[\]{}][^,\[\]{}]*""")
            lists = items.list.eval(pl.element().str.strip_chars("'\""))
        else:
            separator = separator or next(
                (mark for mark in SEPARATORS if text.str.contains(mark, literal=True).any()), None
            )
            lists = text.str.split(separator or SEPARATORS[0])
    item = pl.element().cast(pl.String).str.strip_chars()
    return lists.list.eval(item.filter(item != "")), separator


def read_number_lists(table: Table, name: str) -> pl.Series:
    """A column as lists of floats, with null for a blank cell or for an item that is no number."""
    lists = list_column(table, name)
    if lists is None:
        text = table.text(name)
        text = text.set(is_blank(text), None)
        if text.str.contains(r"[|;]").any():  # then a comma is a decimal mark
            text = text.str.replace_all(",", ".", literal=True)
        lists = text.str.extract_all(r"[^\s,;|\[\](){}]+")
    return lists if lists.dtype == pl.List(pl.Float32) else lists.cast(pl.List(pl.Float64), strict=False)
