"""The form of a table of baskets: which of its columns hold what."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.arrays import starts_of
from nearkin.errors import check_choice, quote
from nearkin.tables import Opening, Reading, Source, Table
from nearkin.tables.ids import as_ids
from nearkin.tables.lines import LINES
from nearkin.tables.lists import as_lists
from nearkin.tables.roles import PEOPLE, TIMES, is_place, usual_names
from nearkin.tables.table import Column

FORMS = {"lines": "order lines", "lists": "a basket in each row", "flags": "a flag for each item"}
PLURALS = ["items", "products", "itemlist", "productlist"]
_THINGS = "item", "product", "article", "sku", "stock"
# These come first, since rules should read well.
_READABLE = [thing + ending for ending in ("description", "name", "") for thing in _THINGS[:3]]
USUAL = {
    "order": [
        *usual_names("order", "invoice", "transaction", "basket", "receipt", "ticket", "bill", "sale", "cart"),
        "tid",
    ],
    "item": ["description", *_READABLE, *PLURALS, *usual_names(*_THINGS), "isbn", "asin", "title"],
    "customer": PEOPLE,
    "time": TIMES,
    "quantity": ["quantity", "qty", "units", "quantityordered"],
    "price": ["unitprice", "price", "priceeach", "itemprice"],
}


@dataclass(frozen=True)
class Form:
    """In order `lines` a row is one item of an order. Otherwise a row is a basket: of `lists`, or of `flags`."""

    kind: str | None = None
    order: tuple[Column, ...] = ()  # columns that together name one
    item: Column = None
    customer: Column = None
    time: Column = None
    quantity: Column = None
    price: Column = None
    others: tuple[str, ...] = ()  # columns that hold no items
    spread: tuple[str, ...] = ()  # in place of `item`: the columns of flags, or of lists with an item in each cell

    @property
    def singles(self) -> dict[str, Any]:
        """The parts that take one column each."""
        return {part: getattr(self, part) for part in USUAL if part != "order"}

    def opening(self, reading: Reading, *, is_later: bool = False) -> Opening:
        """A later table may have another form."""
        if self.kind is not None:
            check_choice("form", self.kind, FORMS)
        given = [str(name) for name in (*self.order, *self.singles.values()) if name and not is_place(name)]
        is_open = is_later or not (self.kind or any(self.order) or self.item)
        is_ragged = None if is_open else self.kind == "lists" and not (any(self.order) or self.item)
        expected = [*given, *self.others, *(name for usual in USUAL.values() for name in usual)]
        return Opening(reading, expected, bare=True, ragged=is_ragged)

    def open(self, source: Source, reading: Reading, *, is_later: bool = False) -> Table:
        opening, source = self.opening(reading, is_later=is_later), _as_table(source)
        if isinstance(source, list | tuple) and all(map(is_basket, source)):
            return Table(_as_list_column(source).to_frame(LINES), "the baskets", reading)
        return opening.table(source)

    def describe(self) -> str:
        parts = [f"{' with '.join(map(quote, self.order))} as order"] * bool(self.order)
        parts += [f"{quote(name)} as {part}" for part, name in self.singles.items() if name and name != LINES]
        return f"It was read as {FORMS[str(self.kind)]}{', with ' if parts else ''}{', '.join(parts)}."


def is_basket(value: object) -> bool:
    return isinstance(value, list | tuple | set | frozenset | pl.Series) or getattr(value, "ndim", 0) == 1


def is_one_basket(value: Any) -> bool:
    return is_basket(value) and not any(isinstance(item, dict) or is_basket(item) for item in value)


def _as_table(source: Any) -> Source:
    """A series of baskets keeps its index, which may name the orders."""
    if isinstance(source, pl.Series) or ((pandas := sys.modules.get("pandas")) and isinstance(source, pandas.Series)):
        return source.to_frame(LINES)
    if isinstance(source, np.ndarray):
        return pl.DataFrame(source, orient="row") if source.dtype == np.bool_ else source.tolist()
    return source


def _as_list_column(baskets: Sequence[Any]) -> pl.Series:
    sizes = np.array([len(basket) for basket in baskets], np.int64)
    return as_lists(starts_of(sizes), as_ids([item for basket in baskets for item in basket]))
