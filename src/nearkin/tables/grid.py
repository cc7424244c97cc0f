"""Find the table in a grid of text: its header below any title, and its rows among blank ones."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import polars as pl

from nearkin.errors import NearkinError, notify, quote, quote_some
from nearkin.tables.labels import BLANKS, fold, fold_name

Row: TypeAlias = Sequence[str | None]

HEAD_ROWS = 100  # the header is looked for among these
MOST_COLUMNS = 20_000
LINES = "items"  # the one column of a ragged file
FEW_COLUMNS = 5  # up to here, a table without a header has one fact in each row

_TOTALS = frozenset({"total", "totals", "total:", "grand total", "sum"})
_FIGURE = re.compile(r"[\W\d]*\d[\W\d]*")


class Heading(NamedTuple):
    """What is known of a file's header and lines before it is read."""

    expected: Sequence[str] = ()  # names that tell it from a title above it
    is_present: bool | None = True  # None where such tables often come without one
    may_be_spaced: bool = False
    is_ragged: bool | None = False  # each line is a list and there is no header; None where that may be so


def numbered(place: int) -> str:
    """The name of a column that has none."""
    return f"column_{place + 1}"


def are_item_places(row: Row) -> bool:
    """`Item 1`, `Item 2` and so on, as above baskets."""
    names = [fold_name(cell or "") for cell in row]
    return any(names == [f"{word}{place + 1}" for place in range(len(names))] for word in ("item", "product"))


def filled(row: Row) -> list[str]:
    """The cells of a row that hold something."""
    return [cell for cell in row if cell and not cell.isspace()]


def count_expected(row: Row, expected: Sequence[str]) -> int:
    """How many of the expected column names a row holds."""
    return len(set(map(fold_name, filled(row))) & set(map(fold_name, expected))) if expected else 0


def find_top(rows: Sequence[Row], heading: Heading) -> int:
    """The table's first row: the one with the expected names or, failing that, the one that tops the first full row."""
    widths = [len(filled(row)) for row in rows]
    named = [count_expected(row, heading.expected) for row in rows]
    if not heading.is_present and max(named) < 2:  # here the rows may be sparse, and one name may be a value
        usual = Counter(len(row) for row in rows if filled(row)).most_common(1) or [(0, 0)]
        return next((place for place, row in enumerate(rows) if widths[place] > 1 and len(row) >= usual[0][0]), 0)
    if any(named):
        # A title can hold a column's name too, but it is narrower than the table.
        return max(range(len(rows)), key=lambda row: (named[row], 2 * widths[row] > max(widths), -row))
    header = widths.index(max(widths))
    while header and 2 * widths[header - 1] > max(widths) and _has_figure(rows[header]):
        header -= 1
    return header


def _has_figure(row: Row) -> bool:
    return any(map(_FIGURE.fullmatch, filled(row)))


def is_all_figures(row: Row) -> bool:
    return all(map(_FIGURE.fullmatch, filled(row)))


def check_distinct(names: Sequence[str], source: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise NearkinError(f"{source} has more than one column named {quote_some(repeated)}. Rename one.")


def tidy(top: Row, body: pl.DataFrame, source: str, heading: Heading) -> tuple[pl.DataFrame, bool]:
    """A grid as a table, without blank rows, nameless empty columns, units or totals; and whether it had a header."""
    if heading.is_present and is_all_figures(top):
        notify(f"The first row of {source} holds only numbers, and was taken for the names of its columns.")
    has_header = _is_header(top, body, source, heading) if heading.is_present is None else heading.is_present
    if not has_header:
        body = pl.concat([pl.DataFrame([[cell or None for cell in top]], body.schema, orient="row"), body])
    names = [(cell or "").strip() if has_header else "" for cell in top]
    kept = [place for place, name in enumerate(names) if name or not _is_blank(body.to_series(place)).all()]
    names = [names[place] or numbered(place) for place in kept]
    check_distinct(names, source)
    table = pl.DataFrame([body.to_series(place).alias(name) for place, name in zip(kept, names, strict=True)])
    table = _without_blank_rows(table) if table.height else table
    is_titled = has_header and min(table.shape) > 1
    return (_without_totals(_without_units(table, source), source) if is_titled else table), has_header


def _is_header(top: Row, body: pl.DataFrame, source: str, heading: Heading) -> bool:
    """Whether a first row differs in kind from those below it."""
    cells = [(cell or "").strip() for cell in top]
    if (
        count_expected(top, heading.expected)
        or (are_item_places(top) and not _recurs(cells, body))
        or (not cells[0] and all(cells[1:]))
    ):
        return True
    for cell, below in zip(cells, map(filled, body.head(HEAD_ROWS).get_columns()), strict=True):  # type: ignore[arg-type]
        if below and is_all_figures(below) and not _has_digit(cell) and fold(cell) not in BLANKS:
            return True
    if len(cells) > FEW_COLUMNS and _count_up(cells[1:]):  # the numbers of items, above their columns
        return not body.is_empty() and not _count_up(filled(body.row(0)[1:]))
    if any(map(_has_digit, cells)) or _recurs(cells, body):
        return False
    notify(f"The first row of {source}, {quote_some(cells)}, was taken for names. If it is not, add --no-header.")
    return True


def _recurs(cells: list[str], body: pl.DataFrame) -> bool:
    return any(below.is_in(cells).any() for below in body)


def _count_up(cells: list[str]) -> bool:
    return len(cells) > 2 and all(map(str.isdecimal, cells)) and all(int(a) < int(b) for a, b in pairwise(cells))


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells.is_null() | (cells.str.strip_chars() == "")


def _without_blank_rows(table: pl.DataFrame) -> pl.DataFrame:
    blank = _is_blank(table.to_series()).arg_true()
    if table.width == 1:  # here a blank line is a blank cell, unless nothing follows it
        last = (~_is_blank(table.to_series())).arg_true().last()
        return table.head(last + 1 if isinstance(last, int) else 0)
    for cells in table.iter_columns():
        if blank.is_empty():
            return table
        blank = blank.filter(_is_blank(cells[blank]))
    return table.filter(~pl.int_range(pl.len()).is_in(blank.implode()))


def _without_units(table: pl.DataFrame, source: str) -> pl.DataFrame:
    """A first row of units has words above several columns of figures, and nothing above the others."""
    pairs = list(zip(*table.head(2).rows(), strict=True))
    units = [(cell, below) for cell, below in pairs if filled([cell])]
    if not 1 < len(units) < len(pairs) or any(fold(cell) in BLANKS for cell, _ in units):
        return table
    if any(_FIGURE.fullmatch(cell) or not _FIGURE.fullmatch(below or "0") for cell, below in units):
        return table
    shown = quote_some(cell for cell, _ in units)
    notify(f"The first row of {source} was left out as a row of units: {shown}.")
    return table.slice(1)


def _without_totals(table: pl.DataFrame, source: str) -> pl.DataFrame:
    """A last row of totals has only figures besides its label, which no other row has in that column."""
    if table.height < 3:
        return table
    last = table.row(-1)
    labels = [cell for cell in filled(last) if not _FIGURE.fullmatch(cell)]
    if len(labels) != 1 or fold(labels[0]) not in _TOTALS or (table[:, last.index(labels[0])] == labels[0]).sum() > 1:
        return table
    notify(f"The last row of {source}, {quote(labels[0].strip())}, was left out as a row of totals.")
    return table.head(-1)
