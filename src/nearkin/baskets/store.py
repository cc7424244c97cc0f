"""All that is known of some orders, the shelves and rules made from it, and its form in a file."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.baskets.forms import Form
from nearkin.baskets.frames import rules_frame
from nearkin.baskets.hierarchy import Hierarchy, group_columns
from nearkin.baskets.intake import read_orders
from nearkin.baskets.levels import ALL, AUTO, Level, level_of, rolled_up, shelf_of
from nearkin.baskets.orders import Orders
from nearkin.baskets.rules import significant_rules
from nearkin.baskets.shelf import Shelf
from nearkin.baskets.suggesting import Adviser, usable_rules
from nearkin.baskets.summary import Summary, by_customer, summarize
from nearkin.errors import NearkinError, counted, notify, quote, quote_some
from nearkin.tables import Source, Table
from nearkin.tables.headers import HEAD_ROWS
from nearkin.tables.ids import UNKNOWN
from nearkin.tables.labels import fold, fold_name

ROLLED_SHARE = 0.01  # with no threshold, an item in fewer of the baskets is rolled up


class NoItemsError(NearkinError):
    """A table gives no basket."""


@dataclass(frozen=True, eq=False)
class Store:
    orders: Orders
    form: Form
    hierarchy: Hierarchy | None
    is_by_customer: bool
    given_rules: pl.DataFrame | None = None  # to suggest by
    rules_level: str | None = None
    _shelves: dict[str | None, Shelf] = field(default_factory=dict)

    @classmethod
    def read(cls, table: Table, form: Form, virtual: Sequence[str], groups: Any, is_by_customer: bool) -> Self:
        orders, _, rows = read_orders(table, form, virtual)
        if not len(orders.which):
            raise NoItemsError(f"{table.name} has no items.")
        if len(orders.which) == orders.count > HEAD_ROWS and not is_by_customer:
            notify(f"Each basket of {table.name} has one item. {form.describe()} If that is wrong, name its columns.")
        if is_by_customer:
            if orders.customers is None or (orders.customers.numbers == UNKNOWN).all():
                raise NoItemsError("A basket for each customer needs their ids. Name the column with --customer.")
            if nameless := int((orders.customers.numbers == UNKNOWN).sum()):
                notify(f"The baskets leave out {counted(nameless, 'order')} of {table.name} with no customer.")
        hierarchy = None
        if levels := group_columns(groups):
            if form.kind != "lines":
                raise NearkinError(f"There is no file {quote(levels[0])}, and only order lines have columns of groups.")
            lines = table if rows is None else replace(table, frame=table.frame[rows])
            hierarchy = Hierarchy.of(lines, levels, orders.which, orders.items)
        elif groups is not None and not (isinstance(groups, list | tuple) and not groups):
            hierarchy = Hierarchy.read(groups, orders.items, str(form.item), table.reading)
        return cls(orders, form, hierarchy, is_by_customer)

    @cached_property
    def count(self) -> int:
        """Of baskets."""
        return len(self.shelf(None, None)) if self.is_by_customer else self.orders.count

    def shelf(self, level: str | None, least: int | None) -> Shelf:
        if level == AUTO:
            least = least or math.ceil(ROLLED_SHARE * self.count)
            return shelf_of(
                self.orders, rolled_up(self.orders, self.hierarchy, least, self.is_by_customer), self.is_by_customer
            )
        if level not in self._shelves:
            self._shelves[level] = shelf_of(self.orders, self.level(level), self.is_by_customer)
        return self._shelves[level]

    def how(self) -> list[str]:
        return [self.form.describe(), *["A basket is all that one customer bought."] * self.is_by_customer]

    def summary(self) -> Summary:
        is_plain = not self.orders.traits and not self.is_by_customer
        shelf = self.shelf(None, None) if is_plain else shelf_of(self.orders, None, False, with_virtual=False)
        return summarize(self.orders, shelf, self.how())

    def customers(self, level: str | None) -> pl.DataFrame:
        if level in (ALL, AUTO):
            raise NearkinError("A customer's shares add up within one level. Name one of the groups' columns.")
        coarsest = self.hierarchy.table.columns[-1] if self.hierarchy else None
        return by_customer(self.orders, self.level(level or coarsest))

    def virtual_item(self, shelf: Shelf, column: str, value: object) -> int:
        name = next((name for name in self.orders.traits if fold_name(name) == fold_name(column)), None)
        if name is None:
            raise NearkinError(f"To compare by {quote(column)}, read the baskets with virtual={quote(column)}.")
        values = self.orders.traits[name].values.values
        for text in values:
            if fold(str(value)).zfill(2) == fold(text).zfill(2):  # hours have two digits
                return int(shelf.numbers(f"{name}={text}", "compare")[0])
        raise NearkinError(f"No order has {quote(value)} as its {quote(name)}. There are {quote_some(values)}.")

    def advised(self, rules: Source | None, level: str | None) -> Self:
        """The same, with other rules to suggest by."""
        if level == AUTO:
            raise NearkinError(
                'Suggestions need items that do not depend on a threshold. Choose another level than "auto".'
            )
        return replace(self, given_rules=None if rules is None else usable_rules(rules), rules_level=level)

    @cached_property
    def adviser(self) -> Adviser:
        shelf, rules = self.shelf(self.rules_level, None), self.given_rules
        if rules is None:
            return Adviser.of(usable_rules(rules_frame(significant_rules(shelf), shelf.labels.values)))
        results = shelf.labels.find(rules["result"])
        return Adviser.of(rules.filter((results == UNKNOWN) | ~shelf.is_virtual[results]))

    def stored(self) -> tuple[dict[str, Any], dict[str, pl.DataFrame]]:
        settings, tables = self.orders.stored()
        tables |= {"rules": self.adviser.rules} | ({"groups": self.hierarchy.table} if self.hierarchy else {})
        by = "customer" if self.is_by_customer else "order"
        return settings | {"form": asdict(self.form), "by": by, "level": self.rules_level}, tables

    @classmethod
    def restore(cls, settings: dict[str, Any], tables: dict[str, pl.DataFrame]) -> Self:
        orders, form = Orders.restore(settings, tables), Form(**settings["form"])
        hierarchy = (
            Hierarchy(orders.items, tables["groups"][np.arange(len(orders.items))]) if "groups" in tables else None
        )
        form = replace(form, order=tuple(form.order), others=tuple(form.others), spread=tuple(form.spread))
        return cls(orders, form, hierarchy, settings["by"] == "customer", tables["rules"], settings["level"])

    def level(self, name: str | None) -> Level | None:
        return None if name is None else level_of(self.hierarchy, name)
