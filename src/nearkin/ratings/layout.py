"""Which columns of a table hold the people, the items and the ratings. A doubt is an error, and never a guess."""

from dataclasses import astuple, dataclass, replace
from typing import Any

from nearkin.errors import NearkinError, notify, quote, quote_some
from nearkin.ratings.sheets import NAMES, RATINGS, has_marks, is_numeric, looks_wide, names_of_rows
from nearkin.tables import Opening, Reading, Table
from nearkin.tables.ids import UNKNOWN, Ids, as_ids, id_column, is_each_once
from nearkin.tables.labels import fold_name, words_of
from nearkin.tables.roles import ITEMS, PEOPLE, TIMES, holds_times, is_dated, is_place, named, recognized
from nearkin.tables.table import Column

USUAL = PEOPLE, ITEMS, RATINGS, TIMES
ROW_NUMBERS = {"id", "index", "row", "rownames", "unnamed:0", "column1"}


@dataclass(frozen=True)
class Layout:
    """The columns of a table with one rating in each row. A wide sheet names only its rows: as users, or as items."""

    user: Column = None
    item: Column = None
    rating: Column = None
    time: Column = None
    wide: bool | None = None
    is_in_order: bool = False  # user, item and rating came first, as a table without a header is taken to have them
    is_marked: bool = False  # a wide sheet has x, or yes and no, for 1 and 0

    @property
    def columns(self) -> tuple[Column, ...]:
        return astuple(self)[:4]

    @property
    def pairs(self) -> Layout:
        return Layout(self.user, self.item)

    def describe(self) -> str:
        if self.wide:
            rows = f"the items in {quote(self.item)}" if self.item else f"the users in {quote(self.user)}"
            return f"It was read as a wide sheet, with {rows if self.user or self.item else 'a user in each row'}."
        parts = zip(("user", "item", "rating", "time"), self.columns, strict=True)
        return f"The columns were {', '.join(f'{quote(name)} as {part}' for part, name in parts if name)}."

    def opening(self, reading: Reading) -> Opening:
        given = [str(column) for column in self.columns if column and not is_place(column)]
        return Opening(reading, [*given, *NAMES, *(name for usual in USUAL for name in usual)], bare=True)

    def completed(self, table: Table) -> Layout:
        """What the user left out, from the table's names or else from the order of its columns."""
        if self.wide and (self.rating or self.time or (self.user and self.item)):
            raise NearkinError("A wide sheet has ratings in all its columns but one, so only user or item can apply.")
        if table.frame.width < 2:
            raise NearkinError(f"{table.name} has one column, and ratings need two or more. Is --separator right?")
        may_be_wide = self.wide is None and not (self.item or self.rating or self.time)
        if self.wide or (may_be_wide and looks_wide(table, named(table, self.user) if self.user else None)):
            return replace(self._as_wide(table), is_marked=has_marks(table))
        # One who names the user and the item names the rating too, if there is one.
        found = (replace(self, rating=self.rating or False) if self.user and self.item else self)._found(table)
        unused = [name for name in table.columns if name not in found.columns and is_numeric(table, name)]
        if not found.rating and self.rating is None and unused:
            notify(
                f"Each row counts as a purchase or a play. If {quote(unused[0])} holds ratings, name it with --rating."
            )
        return found

    def again(self, table: Table, items: Ids, *, rated: bool) -> Layout:
        """A later table's layout: the learned columns where it has them, and otherwise what its own names say."""
        kept: list[Any] = [name if name and table.find(str(name)) else None for name in self.columns]
        if (
            table.reading.header is False
            and not any(kept)
            and not (self.is_in_order or (self.wide and table.frame.width < 4))
        ):
            raise NearkinError(f"{table.name} has no header, so the order of its columns is in doubt. Give it one.")
        if rated and (items.find(as_ids(table.frame.columns)) != UNKNOWN).any() and not recognized(table, RATINGS):
            wide = Layout(kept[0])._as_wide(table)
            if not wide.user and (self.user or table.pandas_index is None):
                raise NearkinError(f"{table.name} does not say whose ratings each row has. Give it a column of ids.")
            return replace(wide, is_marked=self.is_marked)
        if rated and self.wide and kept[1]:
            return Layout(item=kept[1], wide=True, is_marked=self.is_marked)
        found = Layout(*kept[: 1 if self.wide else 4])._found(table, "Name them as in the table that was learned.")
        if rated and not found.rating:
            table.require(str(self.rating or "rating"), "The ratings are needed here.")
        return found if rated else replace(found, rating=None)

    def _as_wide(self, table: Table) -> Layout:
        if self.user or self.item:
            user, item = (named(table, name) if name else None for name in (self.user, self.item))
            return Layout(user, item, wide=True)
        rows = names_of_rows(table)
        return Layout(item=rows, wide=True) if rows and rows == recognized(table, ITEMS) else Layout(rows, wide=True)

    def _found(self, table: Table, mend: str = "Name them with --user and --item, or add --wide.") -> Layout:
        is_nameless = table.reading.header is False
        found: list[Any] = [
            None if column and is_nameless and not is_place(column) else column and named(table, column)
            for column in self.columns
        ]
        if len(set(given := list(filter(None, found)))) < len(given):
            raise NearkinError(f"user, item, rating and time must be different columns: {quote_some(given)}.")
        untimely = [name for name in table.columns if fold_name(name) in TIMES and not _could_be_times(table, name)]
        for part, usual in enumerate(USUAL):
            found[part] = recognized(table, usual, found + untimely) if found[part] is None else found[part]
        free = [name for name in table.columns if name not in found + untimely]
        places = [part for part in range(4 if is_nameless else 2) if found[part] is None]
        if is_nameless:
            for part in places:
                if free and (part < 2 or self.columns[part] or holds_times(table, free[0]) == (part == 3)):
                    found[part] = free.pop(0)
            if free and self.wide is None and not self.item and is_each_once(id_column(table, found[0])):
                found[1] = None  # with a row for each person and numbers to spare, it may be a wide sheet
        elif places and len(ids := _ids_among(table, free, len(places), has_rating=bool(found[2]))) == len(places):
            for part, name in zip(places, ids, strict=True):
                found[part] = name
        if not all(found[:2]):
            raise NearkinError(
                f"Cannot tell which columns of {table.name} hold the person and the item: it has "
                f"{quote_some(table.columns, most=8)}. {mend}"
            )
        first = list(filter(None, found[:3]))
        user, item, rating, time = (name or None for name in found)
        return Layout(user, item, rating, time, False, table.frame.columns[: len(first)] == first)


def _could_be_times(table: Table, name: str) -> bool:
    return is_dated(table, name) or bool(is_numeric(table, name))


def _ids_among(table: Table, names: list[str], wanted: int, *, has_rating: bool) -> list[str]:
    """Columns with unusual names that could hold the people and the items."""
    names = [name for name in names if not (fold_name(name) in ROW_NUMBERS and is_each_once(id_column(table, name)))]
    if len(names) == wanted + 1 and not has_rating and is_numeric(table, names[-1]):
        return names[:-1]  # which counts the plays
    return names if len(names) == wanted else [name for name in names if words_of(name)[-1:] == ["id"]]
