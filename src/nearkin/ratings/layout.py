"""Which columns of a table hold the people, the items and the ratings."""

from dataclasses import astuple, dataclass, replace
from typing import TypeAlias

import polars as pl

from nearkin.errors import NearkinError, notify, quote, quote_some
from nearkin.tables import Reading, Source, Table, open_table
from nearkin.tables.grid import FEW_COLUMNS, HEAD_ROWS
from nearkin.tables.ids import id_column, is_each_once
from nearkin.tables.labels import as_text
from nearkin.tables.numbers import could_be_numbers, is_blank
from nearkin.tables.roles import ITEMS, PEOPLE, TIMES, is_dated, is_place, named, recognized

Column: TypeAlias = str | int | None  # a name, or a number from 1

RATINGS = ["rating", "ratings", "stars", "score", "grade", "vote", "overall"]
USUAL = PEOPLE, ITEMS, RATINGS, TIMES
EARLIEST_STAMP = 1e8  # seconds since 1970; smaller numbers in a nameless column are not taken for times


@dataclass(frozen=True)
class Layout:
    """The columns of a table with one rating in each row. Of a wide sheet, only `user` is known."""

    user: Column = None
    item: Column = None
    rating: Column = None
    time: Column = None
    wide: bool | None = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return astuple(self)[:4]

    @property
    def pairs(self) -> "Layout":
        return Layout(self.user, self.item)

    def describe(self) -> str:
        if self.wide:
            users = "numbered by their rows" if self.user is None else f"in {quote(self.user)}"
            return f"It was read as a wide sheet, with the users {users}."
        parts = zip(("user", "item", "rating", "time"), self.columns, strict=True)
        return f"The columns were {', '.join(f'{quote(name)} as {part}' for part, name in parts if name is not None)}."

    def open(self, source: Source, reading: Reading) -> Table:
        given = [str(column) for column in self.columns if column is not None and not is_place(column)]
        return open_table(source, reading, [*given, *(name for usual in USUAL for name in usual)], bare=True)

    def completed(self, table: Table) -> "Layout":
        """What the user left out, from the table's names or else from the order of its columns."""
        if self.wide and (self.item, self.rating, self.time) != (None, None, None):
            raise NearkinError("A wide sheet has a column for each item, so item, rating and time cannot apply.")
        if table.frame.width < 2:
            raise NearkinError(f"{table.name} has one column, and ratings need two or more. Is --separator right?")
        if self.wide or (self.wide is None and self._looks_wide(table)):
            return Layout(self._names_of_rows(table), wide=True)
        found = self._found(table)
        wants_rating = self.user is None or self.item is None  # one who names both names the rating too, if any
        if self.rating is None and not wants_rating:
            found = replace(found, rating=None)
        if found.rating is None and (unused := _numbers_among(table, found.columns)):
            notify(
                f"Each row counts as a purchase or a play. If {quote(unused[0])} holds ratings, name it with --rating."
            )
        return found

    def again(self, table: Table, *, rated: bool) -> "Layout":
        """A later table's layout: the learned columns where it has them, and otherwise what its own names say."""
        kept = [name if name is not None and table.find(str(name)) else None for name in self.columns]
        known = Layout(*kept[: 1 if self.wide else 4])  # type: ignore[arg-type]
        if rated and known._looks_wide(table):
            return Layout(known._names_of_rows(table), wide=True)
        found = known._found(table)
        if rated and found.rating is None:
            table.require(str(self.rating or "rating"), "The ratings are needed here.")
        return replace(found, rating=found.rating if rated else None, time=found.time if self.time else None)

    def _found(self, table: Table) -> "Layout":
        is_nameless = table.reading.header is False
        found = [
            None if column is None or (is_nameless and not is_place(column)) else named(table, column)
            for column in self.columns
        ]
        if len(set(filter(None, found))) < len(list(filter(None, found))):
            raise NearkinError(
                f"user, item, rating and time must be different columns: {quote_some(filter(None, found))}."
            )
        for part, usual in enumerate(USUAL):
            found[part] = found[part] or recognized(table, usual, found)
        for part in range(4 if is_nameless else 2):
            free = [name for name in table.columns if name not in found]
            if found[part] is None and free and (is_nameless or table.frame.width <= FEW_COLUMNS):
                fits = part < 2 or self.columns[part] is not None or _holds_times(table, free[0]) == (part == 3)
                found[part] = free[0] if fits else None
        if None in found[:2]:
            raise NearkinError(
                f"Cannot tell which columns of {table.name} hold the person and the item: it has "
                f"{quote_some(table.columns, most=8)}. Name them with --user and --item."
            )
        return Layout(*found, wide=False)  # type: ignore[arg-type, misc]

    def _looks_wide(self, table: Table) -> bool:
        """A column of numbers for each item, and a row for each person."""
        if self.item is not None or self.rating is not None or self.time is not None or table.frame.width < 2:
            return False
        is_broad = table.frame.width > FEW_COLUMNS
        if table.reading.header is False:
            return is_broad
        first = self._names_of_rows(table) or table.frame.columns[0]
        if not all(_is_numeric(table, name) is not False for name in table.columns if name != first):
            return False
        signs = is_broad + (recognized(table, ITEMS, [first]) is None)
        return signs == 2 or (signs == 1 and is_each_once(id_column(table, first)))

    def _names_of_rows(self, table: Table) -> str | None:
        """The column of a wide sheet that names the people, if it has one."""
        if self.user is not None:
            return named(table, self.user)
        first = table.frame.columns[0]
        if person := recognized(table, PEOPLE):
            return person
        text = as_text(id_column(table, first))
        are_ids = text.str.contains(r"^\s*\d+\s*$").fill_null(False).all() and is_each_once(text)
        return first if are_ids or _is_numeric(table, first) is False else None


def _is_numeric(table: Table, name: str) -> bool | None:
    """By the first cells, and None if those are blank."""
    cells = table.columns[name].head(HEAD_ROWS)
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null)
    text = cells.filter(~is_blank(cells))
    if text.is_empty():
        return None
    return 2 * text.cast(pl.Float64, strict=False).null_count() < len(text) or 2 * could_be_numbers(text).sum() > len(
        text
    )


def _numbers_among(table: Table, taken: tuple[Column, ...]) -> list[str]:
    return [name for name in table.columns if name not in taken and _is_numeric(table, name)]


def _holds_times(table: Table, name: str) -> bool:
    first = as_text(table.columns[name].drop_nulls().head(1)).str.strip_chars().cast(pl.Float64, strict=False)
    return is_dated(table, name) or bool((first >= EARLIEST_STAMP).any())
