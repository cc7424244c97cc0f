"""The names of items, to show beside their ids."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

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
        called = recognized(table, TITLES, [key])
        title = called or next((name for name in others if is_numeric(table, name) is False), others[0])
        names = as_text(id_column(table, title)).str.strip_chars()
        items, numbers = Ids.of(id_column(table, key).filter(is_named := (names != "").fill_null(False)))
        rows = pl.DataFrame({"item": numbers, "name": names.filter(is_named)}).filter(pl.col("item") != UNKNOWN)
        rows = rows.with_columns(folded=_folded(rows["name"]))
        by_item = rows.group_by("item").agg(pl.last("name"), spellings=pl.n_unique("folded")).sort("item")
        unsure = items.values.filter((by_item["spellings"] > 1) & pl.Series(rated.find(items.values) != UNKNOWN))
        if len(unsure):
            clash = f"Column {quote(title)} of {table.name} has several names for the items {quote_some(unsure)}."
            if not called and 2 * len(unsure) > len(items):  # it holds something else, such as who rated them
                raise NearkinError(f"{clash} If it does hold their names, call it name.")
            notify(f"{clash} The last of each stands.")
        nameless = int((items.find(rated.values) == UNKNOWN).sum())
        if nameless == len(rated):
            raise NearkinError(
                f"Column {quote(key)} of {table.name} has none of the items, such as {quote(rated.values[0])}."
            )
        if nameless:
            notify(f"{table.name} has no name for {nameless:,} of the {len(rated):,} items.")
        return cls(items, by_item["name"])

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


def _folded(names: pl.Series) -> pl.Series:
    return names.str.strip_chars().str.to_lowercase()
