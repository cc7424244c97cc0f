"""Columns whose cells hold several values: real lists, or text as programs and people write one."""

import re

import numpy as np
import polars as pl

from nearkin.arrays import Integers, starts_of
from nearkin.errors import NearkinError, quote
from nearkin.tables.joining import plain
from nearkin.tables.labels import blanks_of
from nearkin.tables.numbers import is_blank
from nearkin.tables.table import Table

SEPARATORS = "|", ";", ","
_ITEM = r"""(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,\[\]{}][^,\[\]{}]*"""
_ESCAPE = re.compile(r"""\\(['"\\/])|(?:\\u[0-9a-fA-F]{4}|\\x[0-9a-f]{2}|\\U000[0-9a-f]{5})+""")


def as_lists(starts: Integers, items: pl.Series) -> pl.Series:
    """Items that are laid end to end, as a column of lists."""
    import pyarrow

    is_coded = isinstance(items.dtype, pl.Enum)
    values = (items.to_physical() if is_coded else items).rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    lists = pl.Series(pyarrow.LargeListArray.from_arrays(starts, values))
    return lists.list.eval(pl.element().cat.to(items.dtype)) if is_coded else lists


def flattened(lists: pl.Series) -> tuple[Integers, pl.Series]:
    """The reverse: where each list starts, and the items. A blank cell is an empty list."""
    sizes = lists.list.len().fill_null(0)
    return starts_of(sizes.to_numpy().astype(np.int64)), plain(lists.filter(sizes > 0).explode())


def check_separator(separator: str | None) -> None:
    if separator is not None and not (isinstance(separator, str) and separator):
        raise NearkinError(f"separator cannot be {quote(separator)}. Give the text that divides the values.")


def list_column(table: Table, name: str) -> pl.Series | None:
    """The column, if its cells are lists of plain values."""
    cells = table.columns[table.require(name)]
    if not isinstance(cells.dtype, pl.List | pl.Array) or cells.dtype.inner.is_nested():
        return None
    return cells.alias("cells").arr.to_list() if isinstance(cells.dtype, pl.Array) else cells.alias("cells")


def find_separator(table: Table, name: str) -> str | None:
    """The first of the usual separators that a column of text has, outside brackets."""
    if list_column(table, name) is not None:
        return None
    text = table.text(name).filter(~table.text(name).str.contains(r"^\s*[\[{]"))
    return next((mark for mark in SEPARATORS if text.str.contains(mark, literal=True).any()), None)


def read_lists(table: Table, name: str, separator: str | None) -> pl.Series:
    """A column as lists of trimmed text, with null for a blank. Each cell may show its own separator."""
    lists = list_column(table, name)
    if lists is None:
        text = table.text(name).str.strip_chars()
        blanks = list(blanks_of(name, text.head(0), table.reading.missing))
        text = text.set(text.str.to_lowercase().is_in(blanks).fill_null(True), None)
        cell = pl.first()
        is_bracketed = cell.str.contains(r"(?s)^[\[{].*[\]}]$")  # as Python, NumPy and JSON write a list
        split = pl.when(is_bracketed).then(cell.str.extract_all(_ITEM).list.eval(_unquoting(text)))
        for mark in [separator] if separator else SEPARATORS:
            split = split.when(cell.str.contains(mark, literal=True)).then(cell.str.split(mark))  # type: ignore[assignment]
        lists = text.to_frame("cells").select(split.otherwise(cell.str.split("|"))).to_series()
    item = pl.element().cast(pl.String).str.strip_chars()
    return lists.list.eval(item.filter(item != ""))


def _unquoting(text: pl.Series) -> pl.Expr:
    """An item of a column's written lists, without its quotation marks and escapes."""

    def unescaped(escape: re.Match[str]) -> str:
        letters = escape[1] or escape[0].encode().decode("unicode_escape")
        return letters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # JSON writes an emoji as two

    odd = text.filter(text.str.contains("\\", literal=True)).str.extract_all(_ITEM).explode().drop_nulls().unique()
    item = pl.element()
    spelled = item.replace({one: _ESCAPE.sub(unescaped, one) for one in odd}) if len(odd) else item
    is_quoted = item.str.contains(r"""(?s)^['"].*['"]$""")
    return pl.when(is_quoted).then(spelled.str.slice(1).str.head(-1)).otherwise(item.str.strip_chars("'\""))


def read_number_lists(table: Table, name: str) -> pl.Series:
    """A column as lists of floats, with null for a blank cell or for an item that is no number."""
    lists = list_column(table, name)
    if lists is None:
        text = table.text(name)
        text = text.set(is_blank(text), None)
        text = text.str.replace_all(",", ".").zip_with(text.str.contains("[|;]"), text)  # there it is a decimal mark
        lists = text.str.extract_all(r"[^\s,;|\[\](){}]+")
    return lists if lists.dtype == pl.List(pl.Float32) else lists.cast(pl.List(pl.Float64), strict=False)
