"""Wide sheets, with a row for each person and a column for each item: how to tell one, and what is in it."""

import numpy as np
import polars as pl

from nearkin.ratings.scale import MARKS_FOR_NONE
from nearkin.tables import Table
from nearkin.tables.headers import FEW_COLUMNS, HEAD_ROWS
from nearkin.tables.labels import NO, YES, as_text, fold_name, words_of
from nearkin.tables.numbers import could_be_numbers, is_blank
from nearkin.tables.roles import ITEMS, PEOPLE, holds_times, is_place, recognized

RATINGS = ["rating", "ratings", "stars", "score", "grade", "vote", "overall"]
NAMES = ["name", "id"]  # what a sheet may also call its people
MARGINS = {"total", "sum", "average", "mean", "count"}  # rows and columns that sum up the others
ONE_SCALE = 3  # no column of ratings reaches further than this times the usual one, or than
SMALL = 10
_MARKS = dict.fromkeys(YES, "1") | dict.fromkeys(NO, "0")


def looks_wide(table: Table, user: str | None) -> bool:
    """Several columns of numbers on one scale, and none that is called the rating or the item."""
    if table.reading.header is False:
        return (
            table.frame.width > FEW_COLUMNS
            and len(rated_columns(table, table.frame.columns[0])) == table.frame.width - 1
        )
    rows = user or names_of_rows(table)
    if recognized(table, RATINGS, [rows]) or (
        recognized(table, ITEMS, [rows]) and table.frame.width <= 2 * FEW_COLUMNS
    ):
        return False
    if has_marks(table):
        return len(rated_columns(table, rows, is_marked=True)) == len(_across(table, rows))
    columns = rated_columns(table, rows)
    if len(columns) < 2 or 2 * len(columns) < table.frame.width:
        return False
    reaches = [_reach(table, name) for name in columns]
    if len(columns) <= FEW_COLUMNS and max(reaches) > max(ONE_SCALE * min(reaches), SMALL):
        return False
    return len(columns) > 2 or rows is None or table.columns[rows].n_unique() == len(table)


def names_of_rows(table: Table) -> str | None:
    """The column that names the rows: by its own name, or as the first of text, or as numbers off the scale."""
    first, texts = table.frame.columns[0], [name for name in table.columns if is_numeric(table, name) is False]
    if usual := recognized(table, [*PEOPLE, *NAMES, *ITEMS], set(table.columns) - {first, *texts}):
        return usual
    if has_marks(table):
        texts = [name for name in texts if not _holds_marks(table, name)]
    if texts := [name for name in texts if not holds_times(table, name)]:
        return texts[0]
    if table.pandas_index is not None and list(table.pandas_index[:HEAD_ROWS]) != list(
        range(min(len(table), HEAD_ROWS))
    ):
        return None
    if table.reading.header is not False and (is_place(first) or words_of(first)[-1:] == ["id"]):
        return first
    ids = as_text(table.columns[first]).str.strip_chars().cast(pl.Int64, strict=False)
    if ids.has_nulls() or ids.n_unique() < len(ids):
        return None
    counts_up = len(ids) > SMALL or (table.reading.header is False and bool((ids.diff().drop_nulls() == 1).all()))
    return (
        first
        if counts_up or _reach(table, first) > max(_reach(table, name) for name in table.frame.columns[1:]) + SMALL
        else None
    )


def rated_columns(table: Table, rows: str | None, *, is_marked: bool = False) -> list[str]:
    """Those that hold no times, no totals, and not only text. A word among numbers is a fault to report."""
    names = _across(table, rows)
    if is_marked:
        return [name for name in names if _holds_marks(table, name)]
    return [
        name
        for name in names
        if (is_numeric(table, name) is not False or _reach(table, name)) and not holds_times(table, name)
    ]


def has_marks(table: Table) -> bool:
    """Whether more columns hold such as `x`, or yes and no, than hold numbers."""
    texts = [name for name in table.columns if is_numeric(table, name) is False]
    if (marked := sum(_holds_marks(table, name) for name in texts)) < 2:
        return False
    return marked > sum(bool(len(_first_words(table, name))) for name in table.columns if name not in texts)


def marks_as_numbers(table: Table, name: str) -> pl.Series:
    text = table.text(name)
    return text.str.strip_chars().str.to_lowercase().replace_strict(_MARKS, default=text)


def _across(table: Table, rows: str | None) -> list[str]:
    return [name for name in table.columns if name != rows and fold_name(name) not in MARGINS]


def _holds_marks(table: Table, name: str) -> bool:
    """In most of its first cells that are not blank."""
    words = _first_words(table, name)
    return 2 * words.is_in(list(_MARKS)).sum() >= len(words)


def _first_words(table: Table, name: str) -> pl.Series:
    if (kind := table.columns[name].dtype).is_nested() or kind in (pl.Object, pl.Binary):
        return pl.Series(["[]"])
    text = table.text(name).head(HEAD_ROWS)
    return text.filter(~is_blank(text)).str.strip_chars().str.to_lowercase()


def is_numeric(table: Table, name: str) -> bool | None:
    """By most of the first cells, and None if those are blank."""
    cells = table.columns[name].head(HEAD_ROWS)
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric() or bool(table.codes.get(name)) or cells.dtype in (pl.Boolean, pl.Null)
    if cells.cast(pl.Float64, strict=False).count() * 2 > cells.count():
        return True
    text = cells.filter(~is_blank(cells))
    return None if text.is_empty() else 2 * could_be_numbers(text).sum() >= len(text)


def _reach(table: Table, name: str) -> float:
    """How far from zero most of a column's first numbers stay."""
    cells = table.columns[name].head(HEAD_ROWS)
    if cells.dtype.is_nested():
        return 0.0
    text = as_text(cells).str.strip_chars().str.replace(",", ".")
    sizes = np.abs(text.cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_numpy())
    return float(np.median(rated)) if len(rated := sizes[~np.isin(sizes, MARKS_FOR_NONE)]) else 0.0
