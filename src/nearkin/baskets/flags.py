"""Tables with a column for each item, which says whether it was bought."""

import numpy as np
import polars as pl

from nearkin.arrays import Integers
from nearkin.errors import NearkinError, quote
from nearkin.tables import Table
from nearkin.tables.headers import HEAD_ROWS
from nearkin.tables.labels import BLANKS, NO, YES, as_text

NONE = NO | BLANKS | {"-"}
USUAL_SHARE = 0.9  # of a column's first cells; a few odd ones are then an error, and no sign of another form
EMPTY_SHARE = 0.25  # of the cells, at least, where they count how many were bought


def flag_columns(table: Table, names: list[str]) -> list[str]:
    """Those that hold yes and no, or small counts of which some are none."""
    words = {name: _words(table, name) for name in names}
    plain = [
        name
        for name in names
        if sum(word in YES or word in NONE for word in words[name]) >= USUAL_SHARE * len(words[name])
    ]
    marks = [word in YES or word in NO for name in plain for word in words[name] if word in NO or word not in NONE]
    if 2 * sum(marks) < len(marks):  # the mostly blank ends of lists that a spreadsheet has padded
        plain = []
    counting = [
        name for name in names if name in plain or (table.reading.header is not False and _are_counts(words[name]))
    ]
    cells = [word for name in counting for word in words[name]]
    return counting if sum(word in NONE for word in cells) > EMPTY_SHARE * len(cells) else plain


def has_counts(table: Table, names: list[str]) -> bool:
    return any(word not in YES and word not in NONE for name in names for word in _words(table, name))


def read_flags(table: Table, names: tuple[str, ...]) -> tuple[Integers, pl.Series]:
    """The row and the item of each flag that is set."""
    rows = [np.flatnonzero(_flags(table, name)) for name in names]
    return np.concatenate(rows), pl.Series(names)[np.arange(len(names)).repeat(list(map(len, rows)))]


def _words(table: Table, name: str) -> list[str]:
    cells = table.columns[name].head(HEAD_ROWS)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        return ["[]"]
    return [(text or "").strip().lower().removesuffix(".0") for text in as_text(cells)]


def _are_counts(words: list[str]) -> bool:
    counts = [word for word in words if word not in NONE]
    are_small = all(len(word) < 6 and word.lstrip("-").replace(".", "", 1).isdecimal() for word in counts)
    return are_small and len(counts) < len(words) and len(set(words)) < len(words)


def _flags(table: Table, name: str) -> pl.Series:
    cells = table.column(name)
    if cells.dtype == pl.Boolean or cells.dtype.is_numeric():
        return (cells.cast(pl.Float32).fill_nan(0) > 0).fill_null(False)
    words = as_text(cells).str.strip_chars().str.to_lowercase().fill_null("")
    counts = words.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(0)
    if len(odd := (counts.is_null() & ~words.is_in([*YES, *NONE])).arg_true()):
        raise NearkinError(
            f"Row {odd[0] + 1:,} of {table.name} has {quote(cells[odd[0]])} in column {quote(name)}, which is no "
            "flag. Write 1 or yes for an item that was bought, and 0, no or nothing for one that was not."
        )
    return words.is_in(list(YES)) | (counts > 0).fill_null(False)
