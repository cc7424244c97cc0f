"""Groups of products, to any depth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.addresses import is_stored
from nearkin.arrays import Numbers, order_by, places_in
from nearkin.errors import NearkinError, counted, listed, notify, quote, quote_some
from nearkin.tables import Reading, Source, Table, open_table
from nearkin.tables.ids import UNKNOWN, Ids, as_ids, as_mapping, id_column
from nearkin.tables.labels import Labels, as_text, blanks_of, fold_name
from nearkin.tables.roles import column_of


def group_columns(given: Any) -> list[str]:
    """The columns of the order lines that `groups` names, unless it is a table of its own."""
    names = [] if is_stored(given) else [given] if isinstance(given, str) else given
    return list(names) if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names) else []


def _as_table(given: Any, items: Ids) -> Source:
    """A dictionary may give each item's group, or each group's items, or be a table's columns."""
    given = as_mapping(given)
    if not isinstance(given, Mapping):
        return given
    if not any(isinstance(value, list | set | range) for value in given.values()):
        paths = [value if isinstance(value, tuple) else (value,) for value in given.values()]
        levels = {
            f"group{place + 1 if place else ''}": as_ids(level) for place, level in enumerate(zip_longest(*paths))
        }
        return pl.DataFrame({"item": as_ids(given), **levels})
    if sum((items.find(as_ids(value)) != UNKNOWN).all() for value in given.values()) < 2:
        return given
    pairs = [(item, group) for group, members in given.items() for item in listed(members)]
    return pl.DataFrame(
        {name: as_ids(cells) for name, cells in zip(("item", "group"), zip(*pairs, strict=True), strict=True)}
    )


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A *node* is an item, under its own number, or a group, under a later one."""

    items: Ids
    table: pl.DataFrame  # a row for each item, and a column of names for each level, the finest first

    @classmethod
    def read(cls, given: Any, items: Ids, column: str, reading: Reading) -> Self:
        """From a table of its own, in which `column` or else the one that has most of the items names them."""
        table = open_table(_as_table(given, items), Reading(encoding=reading.encoding), [column])
        key = column_of(table, items, column)
        numbers = items.find(id_column(table, key))
        if (numbers == UNKNOWN).all() or table.frame.width < 2:
            raise NearkinError(
                f"{table.name} needs a column of items, such as {quote(items.values[0])}, and one of groups."
            )
        return cls.of(table, [name for name in table.columns if name != key], numbers, items)

    @classmethod
    def of(cls, table: Table, levels: Sequence[str], numbers: Numbers, items: Ids) -> Self:
        """`numbers` has the item of each row of the table. The level with more groups is the finer."""
        columns = {}
        for name in (table.require(name, "groups takes a file, or columns of the order lines.") for name in levels):
            text = table.text(name)
            groups = Labels.of(text, blanks_of(name, text, table.reading.missing)).spelled(text)
            pairs = (
                pl.DataFrame({"item": numbers, "group": groups}).filter(pl.col("item") != UNKNOWN).drop_nulls().unique()
            )
            if len(torn := pairs.filter(pl.col("item").is_duplicated()).sort("item", "group")):
                item = torn["item"][0]
                raise NearkinError(
                    f"In {table.name}, {quote(items.values[item])} has more than one {quote(name)}: "
                    f"{quote_some(torn.filter(item=item)['group'])}. Give each item one."
                )
            columns[name] = pl.Series(dtype=pl.String).clear(len(items)).scatter(pairs["item"], pairs["group"])
        frame = pl.DataFrame(
            {name: columns[name] for name in sorted(columns, key=lambda name: -columns[name].n_unique())}
        )
        if len(loose := items.values.filter(frame.select(pl.all_horizontal(pl.all().is_null())).to_series())):
            notify(
                f"{table.name} has no group for {counted(len(loose), 'item')}, which stay apart: {quote_some(loose)}."
            )
        return cls(items, frame)

    def level(self, name: str) -> int:
        """Its number, from 1 for the finest groups."""
        levels = [fold_name(column) for column in self.table.columns]
        if fold_name(str(name)) not in levels:
            raise NearkinError(
                f'level cannot be {quote(name)}. Choose from "all", "auto", {quote_some(self.table.columns)}.'
            )
        return levels.index(fold_name(str(name))) + 1

    @cached_property
    def nodes(self) -> Numbers:
        """Level x item: the item itself and then its groups, or `UNKNOWN`. One name under two parents is two groups."""
        nodes, count = [np.arange(len(self.items), dtype=np.int32)], len(self.items)
        for place, name in enumerate(self.table.columns):
            path = pl.when(pl.col(name).is_not_null()).then(pl.struct(self.table.columns[place:]))
            ranks = self.table.select(path.rank("dense").cast(pl.Int32).fill_null(0)).to_series().to_numpy()
            nodes.append(np.where(ranks > 0, ranks + np.int32(count - 1), np.int32(UNKNOWN)))
            count += int(ranks.max(initial=0))
        return np.array(nodes)

    @cached_property
    def names(self) -> pl.DataFrame:
        """By node: its `name` within its level, and its `label` among all levels."""
        ids = as_text(self.items.values)
        frames = [pl.DataFrame({"name": ids, "label": ids})]
        for place, level in enumerate(self.table.columns):
            numbers, firsts = np.unique(self.nodes[place + 1], return_index=True)
            path = pl.concat_str(self.table.columns[place:][::-1], separator=" / ", ignore_nulls=True)
            name = pl.when(pl.col(level).is_duplicated()).then(path).otherwise(level)
            frames.append(self.table[firsts[numbers != UNKNOWN]].select(name=name, label=name + f" ({level})"))
        return pl.concat(frames)

    @cached_property
    def spans(self) -> Numbers:
        """By node: the places of its first item and past its last, with the items in the order of their groups."""
        places = np.tile(places_in(order_by(*self.nodes[::-1].astype(np.int64))), (len(self.nodes), 1))
        spans = np.tile(np.array([len(self.items), 0], np.int32), (self.names.height, 1))
        np.minimum.at(spans[:, 0], self.nodes[self.nodes != UNKNOWN], places[self.nodes != UNKNOWN])
        np.maximum.at(spans[:, 1], self.nodes[self.nodes != UNKNOWN], places[self.nodes != UNKNOWN] + 1)
        return spans
