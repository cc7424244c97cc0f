"""Read a text that has a list on each line, such as a basket."""

import csv

import polars as pl

from nearkin.errors import NearkinError
from nearkin.tables.formulas import unguard
from nearkin.tables.headers import Heading, count_expected, item_places

LINES = "items"  # the one column of such a file


def read_lines(text: str, name: str, separator: str, heading: Heading) -> pl.DataFrame:
    """One column of lists of trimmed text. A line with nothing in it is no row."""
    if '"' in text or "'" in text:
        records = [_cells(line, separator, number, name) for number, line in enumerate(text.split("\n"), 1)]
        if all(len(record) < 2 for record in records):  # a spreadsheet quotes a basket that it holds in one cell
            records = [record[0].split(separator) for record in records if record]
        lists = pl.Series(records, dtype=pl.List(pl.String))
    else:
        lists = pl.Series([text]).str.split("\n").explode().str.split(separator)
    item = pl.element().str.strip_chars()
    lists = lists.list.eval(item.filter(item != ""))
    lists = lists.filter(lists.list.len() > 0)
    first = lists[0].to_list() if len(lists) else []
    is_named = len(first) == count_expected(first, heading.expected) or bool(item_places(first))
    if is_named:  # unless those are items, which then recur
        is_named = not lists.slice(1).explode().is_in(first).any()
    return lists.slice(int(is_named if heading.is_present is None else heading.is_present)).to_frame(LINES)


def _cells(line: str, separator: str, number: int, name: str) -> list[str]:
    cells = line.split(separator)
    if '"' in line and len(separator) == 1:
        try:
            cells = next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            if line.count('"') % 2:
                raise NearkinError(f"Line {number:,} of {name} has a quotation mark that is not closed.") from error
    return list(map(unguard, cells)) if "'" in line else cells
