"""Order lines as numbers, with what is known of each order, and their form in a file."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Numbers
from nearkin.errors import counted
from nearkin.storage import numbers_below
from nearkin.tables.ids import Ids, gathered


class Trait(NamedTuple):
    """One fact about each order."""

    values: Ids
    numbers: Numbers  # by order, or `UNKNOWN`

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        return cls(*Ids.of(cells))

    def column(self) -> pl.Series:
        return gathered(self.values.values, self.numbers)


@dataclass(frozen=True, eq=False)
class Orders:
    items: Ids
    count: int
    owners: Numbers  # by line, its order
    which: Numbers  # by line, its item
    values: Floats | None  # by line, its quantity times its price
    customers: Trait | None
    traits: dict[str, Trait]  # those that become virtual items
    left_out: dict[str, int]  # lines, by the reason

    @staticmethod
    def losses(left_out: dict[str, int]) -> str:
        return ", ".join(f"{counted(lines, 'line')} with {reason}" for reason, lines in left_out.items())

    def stored(self) -> tuple[dict[str, Any], dict[str, pl.DataFrame]]:
        values = {} if self.values is None else {"value": self.values}
        facts = {f"virtual.{name}": trait.column() for name, trait in self.traits.items()}
        facts |= {"customer": self.customers.column()} if self.customers else {}
        tables = {
            "items": self.items.values.to_frame("id"),
            "lines": pl.DataFrame({"order": self.owners, "item": self.which, **values}),
            "orders": pl.DataFrame({"order": np.arange(self.count, dtype=np.int32), **facts}),
        }
        return {"left_out": self.left_out}, tables

    @classmethod
    def restore(cls, settings: dict[str, Any], tables: dict[str, pl.DataFrame]) -> Self:
        items, lines, orders = Ids(tables["items"]["id"]), tables["lines"], tables["orders"]
        owners, which = numbers_below(lines["order"], orders.height), numbers_below(lines["item"], len(items))
        traits = {name.removeprefix("virtual."): Trait.of(orders[name]) for name in orders.columns if "." in name}
        values = lines["value"].to_numpy() if "value" in lines else None
        customers = Trait.of(orders["customer"]) if "customer" in orders else None
        return cls(items, orders.height, owners, which, values, customers, traits, settings["left_out"])
