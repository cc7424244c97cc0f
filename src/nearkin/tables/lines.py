"""Read a text that has a list on each line, such as a basket."""

import csv
import io

import polars as pl

from nearkin.tables.formulas import unguard
from nearkin.tables.grid import LINES, Heading, are_item_places, count_expected


def read_lines(text: str, separator: str, heading: Heading) -> pl.DataFrame:
    """One column of lists of trimmed text. A line with nothing in it is no row."""
    if len(separator) == 1 and ('"' in text or "'" in text):
        records = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        lists = pl.Series([list(map(unguard, record)) for record in records], dtype=pl.List(pl.String))
    else:
        lists = pl.Series([text]).str.split("\n").explode().str.split(separator)
    item = pl.element().str.strip_chars()
    lists = lists.list.eval(item.filter(item != ""))
    lists = lists.filter(lists.list.len() > 0)
    first = lists[0].to_list() if len(lists) else []
    is_named = len(first) == count_expected(first, heading.expected) or are_item_places(first)
    if is_named:  # unless those are items, which then recur
        is_named = not lists.slice(1).explode().is_in(first).any()
    return lists.slice(int(is_named if heading.is_present is None else heading.is_present)).to_frame(LINES)
