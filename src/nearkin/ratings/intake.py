"""Read the ratings of a table, whether it has a row for each rating or for each person."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers
from nearkin.errors import NearkinError, counted, notify, quote, quote_some
from nearkin.ratings.layout import Layout
from nearkin.ratings.ledger import Ledger
from nearkin.ratings.opinions import Opinions
from nearkin.ratings.scale import MARKS_FOR_NONE
from nearkin.ratings.sheets import MARGINS, marks_as_numbers, rated_columns
from nearkin.tables import Reading, Table
from nearkin.tables.headers import FEW_COLUMNS
from nearkin.tables.ids import UNKNOWN, Ids, as_ids, id_column
from nearkin.tables.labels import as_text, fold_name
from nearkin.tables.numbers import read_numbers
from nearkin.tables.roles import read_times


@dataclass(frozen=True)
class Rows:
    """Ratings as the user gave them, without the blank ones."""

    people: pl.Series
    items: pl.Series
    ratings: Floats
    times: Floats | None = None
    source: str | None = None  # the table's name
    lines: Integers | None = None  # each one's row in it, where that is not its own place
    dayfirst: bool | None = None

    @classmethod
    def read(cls, table: Table, layout: Layout, dayfirst: bool | None = None, *, needs_time: bool = False) -> Self:
        """`dayfirst` is how earlier tables wrote their dates."""
        if layout.wide:
            return cls._read_sheet(table, layout)
        people, items = (id_column(table, str(name)) for name in (layout.user, layout.item))
        times, dayfirst = _times(table, layout, dayfirst, needs_time)
        rows = cls(people, items, np.broadcast_to(1.0, len(table)), times, table.name, dayfirst=dayfirst)
        if layout.rating is None:
            return rows
        rated = rows._rated(table, str(layout.rating))
        if blanks := len(table) - len(rated.people):
            notify(f"Left out {counted(blanks, 'row')} of {table.name} with a blank rating.")
        return rated

    @classmethod
    def given(cls, people: list[Any], items: Any, ratings: list[Any] | None) -> Self:
        """Ratings as passed in a call."""
        rows = cls(as_ids(people), as_ids(items), np.ones(len(people)))
        if ratings is None:
            return rows
        cells = as_ids([int(rating) if isinstance(rating, bool) else rating for rating in ratings])
        return rows._rated(Table(cells.to_frame("rating"), "the ratings", Reading()), "rating", may_be_blank=False)

    def where(self, row: int) -> str:
        """How a message names one rating."""
        whose = "" if self.people[row] is None else f" by {quote(self.people[row])}"
        return f"The rating of {quote(self.items[row])}{whose}{self._line(row, ' in row {} of {}')}"

    def numbered(self, ledger: Ledger | None = None) -> tuple[Ids, Ids, Opinions]:
        """The people and the items, after those of any ledger, and these rows by their numbers."""
        people, whose = ledger.people.extended(self.people) if ledger is not None else Ids.of(self.people)
        items, which = ledger.items.extended(self.items) if ledger is not None else Ids.of(self.items)
        for numbers, part in ((whose, "user"), (which, "item")):
            if numbers.min(initial=0) == UNKNOWN:
                subject = self._line(int(numbers.argmin()), "Row {} of {}") or "A rating"
                more = int((numbers == UNKNOWN).sum()) - 1
                others = f", like {more:,} more" * bool(more)
                raise NearkinError(f"{subject} has no id for its {part}{others}. Give it one, or remove it.")
        return people, items, Opinions(whose, which, self.ratings, self.times)

    def _line(self, row: int, pattern: str) -> str:
        line = row if self.lines is None else self.lines[row]
        return pattern.format(f"{line + 1:,}", self.source) if self.source else ""

    def _rated(self, table: Table, name: str, *, may_be_blank: bool = True) -> Self:
        cells = read_numbers(table, name)[0]
        faults = (
            cells.unreadable if may_be_blank else table.text(name).fill_null("").set(cells.values.is_not_null(), None)
        )
        if faults is not None and len(rows := faults.is_not_null().arg_true()):
            mend = "Correct it, or name it as a blank with --missing." if may_be_blank else "Give a number."
            raise NearkinError(f"{self.where(rows[0])} is {quote(faults[rows[0]])}, which is no number. {mend}")
        if not cells.values.has_nulls():
            return replace(self, ratings=cells.values.cast(pl.Float64).to_numpy())
        kept = cells.values.is_not_null().arg_true().to_numpy().astype(np.int64)
        times, lines = (
            None if self.times is None else self.times[kept],
            kept if self.lines is None else self.lines[kept],
        )
        ratings = cells.values.drop_nulls().cast(pl.Float64).to_numpy()
        return type(self)(self.people[kept], self.items[kept], ratings, times, self.source, lines, self.dayfirst)

    @classmethod
    def _read_sheet(cls, table: Table, layout: Layout) -> Self:
        """The cells are stacked into one column, so that one spelling of numbers holds for them all."""
        titles = str(layout.user or layout.item) if layout.user or layout.item else None
        names = rated_columns(table, titles, is_marked=layout.is_marked)
        if not names:
            raise NearkinError(f"{table.name} has no column of numbers to take for ratings.")
        if others := [name for name in table.columns if name not in {titles, *names}]:
            notify(f"Left out {quote_some(others)} of {table.name}, as text, times or totals.")
        columns = [marks_as_numbers(table, name) if layout.is_marked else table.columns[name] for name in names]
        columns = [cells.cast(pl.Int8) if cells.dtype == pl.Boolean else cells for cells in columns]
        is_text = any(cells.dtype == pl.String for cells in columns)
        columns = [as_text(cells) if is_text else cells.cast(pl.Float64) for cells in columns]
        if titles is None and _counts_the_others(table, columns):
            notify(f"The first column of {table.name} counts each row's ratings, and was left out.")
            names, columns = names[1:], columns[1:]
        down, is_rated = _names_of_rows(table, titles), np.ones(len(table), np.bool_)
        if down.dtype == pl.String and len(down) > 2 and fold_name(down[-1] or "") in MARGINS:
            notify(f"The last row of {table.name}, {quote(down[-1])}, was left out as a row of totals.")
            is_rated[-1] = False
        filled = [np.flatnonzero(cells.is_not_null().to_numpy() & is_rated) for cells in columns]
        lines = np.concatenate(filled).astype(np.int64)
        across = pl.Series(names) if table.reading.header is not False else pl.int_range(1, len(names) + 1, eager=True)
        pair = down[lines], across[np.arange(len(names)).repeat(list(map(len, filled)))]
        rows = cls(*(pair[::-1] if layout.item else pair), np.zeros(0), None, table.name, lines)
        stacked = pl.concat([cells[kept] for cells, kept in zip(columns, filled, strict=True)], rechunk=True)
        return rows._rated(Table(stacked.to_frame("rating"), table.name, table.reading), "rating")


def _names_of_rows(table: Table, column: str | None) -> pl.Series:
    if column is not None:
        return id_column(table, column)
    return as_ids(range(1, len(table) + 1) if table.pandas_index is None else table.pandas_index)


def _times(table: Table, layout: Layout, history: bool | None, is_asked: bool) -> tuple[Floats | None, bool | None]:
    """Times that nobody asked for, and that settle no repeated pair, are no reason to refuse a table."""
    try:
        return read_times(table, str(layout.time), history) if layout.time else (None, None)
    except NearkinError as error:
        if is_asked or table.frame.select(str(layout.user), str(layout.item)).is_duplicated().any():
            raise
        notify(f"The times were left out. {error}")
        return None, None


def _counts_the_others(table: Table, columns: list[pl.Series]) -> bool:
    """As in Jester's sheets, where 99 marks no rating."""
    marks = table.reading.missing or tuple(map(str, MARKS_FOR_NONE))
    head = Table(pl.DataFrame({str(n): cells.head(20) for n, cells in enumerate(columns)}), "", Reading(missing=marks))
    counts = sum(head.column(name).is_not_null().cast(pl.Int64) for name in head.frame.columns[1:])
    is_count = head.columns["0"].cast(pl.Float64, strict=False) == counts
    return len(head) > FEW_COLUMNS and len(columns) > FEW_COLUMNS and bool(is_count.fill_null(False).all())
