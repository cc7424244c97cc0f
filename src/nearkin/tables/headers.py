"""Where in a file's first rows its table begins, and whether it begins with a header."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from nearkin.tables.labels import BLANKS, NO, YES, fold, fold_name

type Row = Sequence[str | None]

SEPARATORS = ",;\t|"
HEAD_ROWS = 100  # the header is looked for among these
FEW_COLUMNS = 5  # up to here, a table without a header has one fact in each row
FIGURE = re.compile(r"[\W\d]*\d[\W\d]*")


class Heading(NamedTuple):
    """What is known of a file's header and lines before it is read."""

    expected: Sequence[str] = ()  # names that tell it from a title above it
    is_present: bool | None = True  # None where such tables often come without one
    is_bare: bool = False  # such a table, whose rows may be sparse and its cells divided by spaces
    is_ragged: bool | None = False  # without a header, each line is a list; None where that may be so

    def among(self, rows: Sequence[Row]) -> Self:
        """Where there may be no header, a name that is in several rows is a value: one can buy a `ticket`."""
        if self.is_present:
            return self
        uses = Counter(cell for row in rows for cell in set(filled(row[: 4 * HEAD_ROWS])))
        values = {fold_name(cell) for cell, count in uses.items() if count > 1 and not FIGURE.fullmatch(cell)}
        return self._replace(expected=[name for name in self.expected if fold_name(name) not in values])


def numbered(place: int) -> str:
    """The name of a column that has none."""
    return f"column_{place + 1}"


def item_places(row: Row) -> list[str]:
    """`Item 1`, `Item 2` and so on, as above baskets, if a row has them from the first on."""
    names = {fold_name(cell): cell for cell in filled(row)}
    places = [name for name in names if re.fullmatch(r"(item|product)\d+", name)]
    numbers = [re.sub(r"\D", "", name) for name in places]
    is_run = len(places) > 1 and any(numbers == list(map(str, range(one, one + len(places)))) for one in (0, 1))
    return [names[name] for name in places] if is_run else []


def filled(row: Row) -> list[str]:
    """The cells of a row that hold something."""
    return [cell for cell in row if cell and not cell.isspace()]


def count_expected(row: Row, expected: Sequence[str]) -> int:
    """How many of the expected column names a row holds."""
    return count_each([row], expected)[0]


def count_each(rows: Sequence[Row], expected: Sequence[str]) -> list[int]:
    names = set(map(fold_name, expected))
    return [len(names.intersection(map(fold_name, filled(row)))) if names else 0 for row in rows]


def is_all_figures(row: Row) -> bool:
    return all(map(FIGURE.fullmatch, filled(row)))


def find_top(rows: Sequence[Row], heading: Heading) -> int:
    """The table's first row: the one with the expected names or, failing that, the one that tops the first full row."""
    widths, named = [len(filled(row)) for row in rows], count_each(rows, heading.expected)
    if not heading.is_present and max(named) < 2:  # here the rows may be sparse, and one name may be a value
        usual = Counter(len(row) for row in rows if filled(row)).most_common(1) or [(0, 0)]
        first = next((place for place, row in enumerate(rows) if _is_no_title(row) and len(row) >= usual[0][0]), 0)
        if heading.is_ragged is not False and not shows_header(rows[first], rows[first + 1 :], heading):
            while first and widths[first - 1] and len(rows[first - 1]) == len(rows[first]):
                first -= 1  # above baskets with no header, one cell is a basket and no title
        return first
    if any(named):
        # A title can hold a column's name too, but it is narrower than the table.
        return max(range(len(rows)), key=lambda row: (named[row], 2 * widths[row] > max(widths), -row))
    header = widths.index(max(widths))
    while header and 2 * widths[header - 1] > max(widths) and any(map(FIGURE.fullmatch, filled(rows[header]))):
        header -= 1
    return header


def shows_header(top: Row, below: Sequence[Row], heading: Heading) -> bool | None:
    """Whether a first row differs in kind from those below it, or None if nothing tells."""
    if not top:
        return None
    cells = [(cell or "").strip() for cell in top]
    columns = [
        [cell.strip() for cell in filled([row[place] for row in below if place < len(row)])]
        for place in range(len(top))
    ]
    later = {cell for column in columns for cell in column}
    if len(top) == 1 and heading.is_ragged is not False:  # each cell may be a whole list
        later |= {part.strip(' "') for cell in later for part in re.split(f"[{SEPARATORS}]", cell)}
    recurring = later.intersection(filled(cells))
    recurs = bool(recurring)
    if count_expected(top, heading.expected) > (recurs and heading.is_ragged is not False) or (
        item_places(top) and not recurs
    ):
        return True
    unnamed = sum(bool(column) and not cell for cell, column in zip(cells[1:], columns[1:], strict=True))
    if heading.is_ragged is not False and unnamed > len(filled(cells)):  # a short list that a spreadsheet has padded
        return False
    # Further down, as an item. A number may recur by chance, unless the row is also too short to be a header.
    is_bought = (recurs and unnamed > 0) or not is_all_figures([one for one in recurring if fold(one) not in YES | NO])
    if is_bought and heading.is_ragged is not False and 2 * sum(map(_are_flags, columns)) <= len(columns):
        return False
    counted = cells[not cells[0] :]  # as pandas names columns that have no names, after a corner above its index
    if len(counted) > 1 and counted == list(map(str, range(len(counted)))) and not is_all_figures(columns[-1]):
        return True
    signs = [sign for cell, column in zip(cells, columns, strict=True) if (sign := _differs(cell, column)) is not None]
    if 2 * sum(signs) > len(signs) or (not cells[0] and all(cells[1:]) and not is_all_figures(cells) and not recurs):
        return True
    if heading.is_ragged is False and _are_numbered_items(cells, [cell for column in columns[1:] for cell in column]):
        return True
    return False if recurs or any(map(_has_digit, cells)) else None


def _is_no_title(row: Row) -> bool:
    return len(filled(row)) > 1 or any(map(str.isdecimal, filled(row)))


def _differs(cell: str, column: list[str]) -> bool | None:
    """Whether a cell is a name above numbers, ids or flags. None if it is blank, or the column has other words."""
    values = [value for value in column if fold(value) not in BLANKS]
    if not values or fold(cell) in BLANKS:
        return None
    if is_all_figures(values) or _are_flags(values):
        return not FIGURE.fullmatch(cell) and fold(cell) not in YES | NO
    return not _has_digit(cell) if all(map(_has_digit, values)) else None


def _are_flags(column: list[str]) -> bool:
    values = set(map(fold, column)).difference(BLANKS)
    return bool(values) and values <= YES | NO


def _are_numbered_items(cells: list[str], below: list[str]) -> bool:
    """After a corner, distinct whole numbers that count up or that are no ratings."""
    numbers = cells[1:]
    if len(numbers) < 2 or not all(map(str.isdecimal, numbers)) or len(set(numbers)) < len(numbers):
        return False
    is_broad = len(cells) > FEW_COLUMNS or not cells[0]
    return (is_broad and _count_up(numbers)) or (
        set(numbers).isdisjoint(below) and len(set(below)) < len(below) and min(map(len, numbers)) > 1
    )


def _count_up(cells: list[str]) -> bool:
    return all(int(a) < int(b) for a, b in pairwise(cells))


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))
