"""The names of items, to show beside their ids."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nearkin.arrays import Integers, Numbers
from nearkin.errors import NearkinError, notify, quote, quote_some
from nearkin.ratings.sheets import is_numeric
from nearkin.tables import Reading, Source, open_table
from nearkin.tables.ids import UNKNOWN, Ids, as_ids, as_mapping, gathered, id_column
from nearkin.tables.labels import as_text
from nearkin.tables.roles import ITEMS, column_of, recognized

TITLES = ["name", "title", "description", "label", *(name for name in ITEMS if name.endswith("name"))]


@dataclass(frozen=True, eq=False)
class Names:
    """It may name items that nobody has rated yet."""

    items: Ids
    names: pl.Series

    @classmethod
    def read(cls, source: Source, column: str, reading: Reading, rated: Ids) -> Self:
        """From a table of ids and names, or a dictionary. `column` is what the ratings call their items."""
        source = as_mapping(source)
        if isinstance(source, Mapping) and all(np.ndim(name) == 0 for name in source.values()):
            source = pl.DataFrame({"item": as_ids(source), "name": as_ids(source.values())})
        own = Reading(encoding=reading.encoding)  # the other options describe the ratings
        table = open_table(source, own, [column, "id", *ITEMS, *TITLES], bare=True)
        if table.frame.width < 2:
            raise NearkinError(f"{table.name} needs a column of items and one of their names.")
        key = column_of(table, rated, column)
        others = [name for name in table.columns if name != key]
        title = recognized(table, TITLES, [key]) or next(
            (name for name in others if is_numeric(table, name) is False), others[0]
        )
        items, numbers = Ids.of(id_column(table, key))
        rows = np.zeros(len(items), np.int64)
        rows[numbers[numbers != UNKNOWN]] = np.flatnonzero(numbers != UNKNOWN)
        names = as_text(id_column(table, title)).str.strip_chars()
        _check_one_each(items, numbers, names, rows, f"Column {quote(title)} of {table.name}")
        nameless = int((items.find(rated.values) == UNKNOWN).sum())
        if nameless == len(rated):
            raise NearkinError(
                f"Column {quote(key)} of {table.name} has none of the items, such as {quote(rated.values[0])}."
            )
        if nameless:
            notify(f"{table.name} has no name for {nameless:,} of the {len(rated):,} items.")
        return cls(items, names[rows])

    def of(self, items: pl.Series) -> pl.Series:
        """The name of each item, or null."""
        return gathered(self.names, self.items.find(items)).alias("name")

    def identify(self, given: pl.Series, rated: Ids) -> pl.Series:
        """Items as a user typed them, with its id in place of each name. What is an item's id stays one."""
        if given.dtype != pl.String or not (is_other := pl.Series(rated.find(given) == UNKNOWN)).any():
            return given
        is_other &= pl.Series(self.items.find(given) == UNKNOWN)
        typed = _folded(given).zip_with(is_other, given.clear(len(given))).to_frame("name")
        found = typed.join(self._by_name, "name", how="left", maintain_order="left")["ids"]
        if len(shared := (found.list.len() > 1).arg_true()):
            ids = quote_some(found[shared[0]])
            raise NearkinError(f"The items {ids} are all named {quote(given[shared[0]])}. Give the id of one.")
        return found.list.first().fill_null(given).alias(given.name)

    @cached_property
    def _by_name(self) -> pl.DataFrame:
        return (
            pl.DataFrame({"name": _folded(self.names), "ids": as_text(self.items.values)}).group_by("name").agg("ids")
        )


def _check_one_each(items: Ids, numbers: Numbers, names: pl.Series, last_rows: Integers, column: str) -> None:
    """A long table may respell a few names. Where most of its rows disagree, it holds something else."""
    rows = np.flatnonzero(numbers != UNKNOWN)
    odd = rows[(names[rows] != names[last_rows[numbers[rows]]]).fill_null(False).to_numpy()]
    if len(odd):
        clash = f"{column} has several names for item {quote(items.values[int(numbers[odd[0]])])}"
        if 2 * len(odd) > len(rows) - len(items) >= len(items) / 2:
            raise NearkinError(f"{clash}. For names, give a table with one row for each item.")
        notify(f"{clash}. The last name of each item stands.")


def _folded(names: pl.Series) -> pl.Series:
    return names.str.strip_chars().str.to_lowercase()
