"""Read a text that has a list on each line, such as a basket."""

import csv

import polars as pl

from nearkin.errors import NearkinError, notify, quote
from nearkin.tables.formulas import unguard
from nearkin.tables.headers import Heading, count_expected, item_places
from nearkin.tables.lists import flattened

LINES = "items"  # the one column of such a file
TITLE_LINES = 5


def read_lines(text: str, name: str, separator: str, heading: Heading | None, lines_above: int) -> pl.DataFrame:
    """One column of lists of trimmed text. A line with nothing in it is no row. A later piece has no `heading`."""
    if '"' in text or "'" in text:
        records = [
            _cells(line, separator, number, name) for number, line in enumerate(text.split("\n"), lines_above + 1)
        ]
        if all(len(record) < 2 for record in records):  # a spreadsheet quotes a basket that it holds in one cell
            records = [record[0].split(separator) if record else [] for record in records]
        lists = pl.Series(records, dtype=pl.List(pl.String))
    else:
        lists = pl.Series([text]).str.split("\n").explode().str.split(separator)
    item = pl.element().str.strip_chars()
    lists = lists.list.eval(item.filter(item != ""))
    lists = _below_title(lists, name) if heading else lists
    lists = lists.filter(lists.list.len() > 0)
    if heading is None:
        return lists.to_frame(LINES)
    first = lists[0].to_list() if len(lists) else []
    is_named = (len(first) == count_expected(first, heading.expected) or item_places(first)) and not _recur(lists, 1)
    return lists.slice(int(bool(is_named) if heading.is_present is None else heading.is_present)).to_frame(LINES)


def _below_title(lists: pl.Series, name: str) -> pl.Series:
    """A title is a few lines above the only gap in many, none of whose cells is ever seen again."""
    rows = (lists.list.len() > 0).arg_true()
    gaps = (rows.diff() > 1).arg_true()
    if len(gaps) != 1 or gaps[0] > TITLE_LINES or len(rows) < 4 * TITLE_LINES or _recur(lists, rows[gaps[0]]):
        return lists
    notify(f"The top of {name}, from {quote(lists[rows[0]][0])}, was left out as a title.")
    return lists.slice(rows[gaps[0]])


def _recur(lists: pl.Series, count: int) -> bool:
    """Whether any cell of the first lists is in a later one."""
    return flattened(lists.slice(count))[1].is_in(flattened(lists.head(count))[1].implode()).any()


def _cells(line: str, separator: str, number: int, name: str) -> list[str]:
    cells = line.split(separator)
    if '"' in line and len(separator) == 1:
        try:
            cells = next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            if line.count('"') % 2:
                raise NearkinError(f"Line {number:,} of {name} has a quotation mark that is not closed.") from error
    return list(map(unguard, cells)) if "'" in line else cells
