"""Make a table of a grid of text: its names, and its rows among blank ones."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from nearkin.errors import NearkinError, notify, quote, quote_some
from nearkin.tables.headers import FIGURE, HEAD_ROWS, Heading, Row, filled, is_all_figures, numbered, shows_header
from nearkin.tables.labels import BLANKS, YES, fold

MOST_COLUMNS = 20_000

_TOTALS = frozenset({"total", "totals", "total:", "grand total", "sum"})


def check_distinct(names: Sequence[str], source: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise NearkinError(f"{source} has more than one column named {quote_some(repeated)}. Rename one.")


def tidy(
    top: Row, body: pl.DataFrame, source: str, heading: Heading, *, is_last: bool = True
) -> tuple[pl.DataFrame, bool]:
    """A grid as a table, without blank rows, nameless empty columns, units or totals; and whether it had a header."""
    if heading.is_present and is_all_figures(top):
        notify(f"The first row of {source} holds only numbers, and was taken for the names of its columns.")
    has_header = _is_header(top, body, source, heading) if heading.is_present is None else heading.is_present
    if not has_header:
        body = pl.concat([pl.DataFrame([[cell or None for cell in top]], body.schema, orient="row"), body])
    table = _named(body, names_above(top, has_header), (), source)
    if heading.is_bare and _are_ticks(table):
        return table.head(_last_filled(table) + 1) if is_last else table, has_header
    table = _without_blank_rows(table, is_last)
    if has_header and min(table.shape) > 1:
        table = _without_units(table, source)
        table = _without_totals(table, source) if is_last else table
    return table, has_header


def further(
    body: pl.DataFrame, names: Sequence[str], kept: Sequence[str], source: str, *, is_last: bool
) -> pl.DataFrame:
    """The same for a later piece of the grid, which has at least the columns that the first one `kept`."""
    table = _named(body, names, kept, source)
    table = table if _are_ticks(table) else _without_blank_rows(table, is_last)
    return _without_totals(table, source) if is_last and table.width > 1 else table


def names_above(top: Row, has_header: bool) -> list[str]:
    return [(cell or "").strip() if has_header else "" for cell in top]


def _named(body: pl.DataFrame, names: Sequence[str], kept: Sequence[str], source: str) -> pl.DataFrame:
    columns = [
        cells.alias(name or numbered(place))
        for place, (name, cells) in enumerate(zip(names, body, strict=True))
        if name or numbered(place) in kept or not _is_blank(cells).all()
    ]
    check_distinct([cells.name for cells in columns], source)
    return pl.DataFrame(columns)


def _is_header(top: Row, body: pl.DataFrame, source: str, heading: Heading) -> bool:
    """Where the first rows do not tell, words are taken for a basket, or else for names unless they recur."""
    if (shown := shows_header(top, body.head(HEAD_ROWS).rows(), heading)) is not None:
        return shown
    if heading.is_ragged is not False or any(below.is_in(filled(top)).any() for below in body):
        return False
    notify(f"The first row of {source}, {quote_some(top)}, was taken for names. If it is not, add --no-header.")
    return True


def _are_ticks(table: pl.DataFrame) -> bool:
    """Where every cell is a tick or nothing, a row with none is still a row."""
    cells = {cell for row in table.head(HEAD_ROWS).rows() for cell in filled(row)}
    return bool(cells) and all(fold(cell) in YES for cell in cells)


def _last_filled(table: pl.DataFrame) -> int:
    last = [(~_is_blank(cells)).arg_true().last() for cells in table]
    return max((row for row in last if isinstance(row, int)), default=-1)


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells.is_null() | (cells.str.strip_chars() == "")


def _without_blank_rows(table: pl.DataFrame, is_last: bool) -> pl.DataFrame:
    if not table.height:
        return table
    blank = _is_blank(table.to_series()).arg_true()
    if table.width == 1:  # here a blank line is a blank cell, unless nothing follows it
        return table.head(_last_filled(table) + 1) if is_last else table
    for cells in table.iter_columns():
        if blank.is_empty():
            return table
        blank = blank.filter(_is_blank(cells[blank]))
    return table.filter(~pl.int_range(pl.len()).is_in(blank.implode()))


def _without_units(table: pl.DataFrame, source: str) -> pl.DataFrame:
    """A first row of units has words above several columns of figures, and nothing above the others."""
    pairs = list(zip(*table.head(2).rows(), strict=True))
    units = [(cell, below) for cell, below in pairs if filled([cell])]
    if not 1 < len(units) < len(pairs) or any(fold(cell) in BLANKS | YES for cell, _ in units):
        return table
    if any(FIGURE.fullmatch(cell) or not FIGURE.fullmatch(below or "0") for cell, below in units):
        return table
    shown = quote_some(cell for cell, _ in units)
    notify(f"The first row of {source} was left out as a row of units: {shown}.")
    return table.slice(1)


def _without_totals(table: pl.DataFrame, source: str) -> pl.DataFrame:
    """A last row of totals has only figures besides its label, which no other row has in that column."""
    if table.height < 3:
        return table
    last = table.row(-1)
    labels = [cell for cell in filled(last) if not FIGURE.fullmatch(cell)]
    if len(labels) != 1 or fold(labels[0]) not in _TOTALS or (table[:, last.index(labels[0])] == labels[0]).sum() > 1:
        return table
    notify(f"The last row of {source}, {quote(labels[0].strip())}, was left out as a row of totals.")
    return table.head(-1)
