"""The form of a table of baskets, and which of its columns hold what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from nearkin.arrays import starts_of
from nearkin.errors import NearkinError, check_choice, quote, quote_some
from nearkin.tables import Reading, Source, Table, open_table
from nearkin.tables.grid import FEW_COLUMNS, HEAD_ROWS, LINES, are_item_places
from nearkin.tables.ids import as_ids, id_column, is_each_once
from nearkin.tables.labels import BLANKS, as_text, fold_name
from nearkin.tables.lists import as_lists, list_column
from nearkin.tables.roles import ITEMS, PEOPLE, TIMES, is_place, named, recognized, usual_names

Column: TypeAlias = str | int | Literal[False] | None  # a name, a number from 1, or False for none

FORMS = "lines", "lists", "flags"
YES, NO = {"1", "true", "t", "yes", "y", "x"}, {"0", "false", "f", "no", "n", "-", *BLANKS}
_NAMES = ["description", "itemdescription", "productdescription", "itemname", "productname"]  # rules should read well
USUAL = {
    "order": [*usual_names("order", "invoice", "transaction", "basket", "receipt", "ticket", "bill", "cart"), "tid"],
    "item": [*_NAMES, *ITEMS],
    "customer": PEOPLE,
    "time": [*TIMES, "transactiondate", "purchasedate"],
    "quantity": ["quantity", "qty", "units", "quantityordered"],
    "price": ["unitprice", "price", "priceeach", "itemprice"],
}


@dataclass(frozen=True)
class Form:
    """In order `lines` a row is one item of an order. Otherwise a row is a basket: of `lists`, or of `flags`."""

    kind: str | None = None
    order: tuple[Column, ...] = ()  # columns that together name one
    item: Column = None  # with lists, none means every column that has no other part
    customer: Column = None
    time: Column = None
    quantity: Column = None
    price: Column = None
    others: tuple[str, ...] = ()  # columns that hold no items

    def open(self, source: Source, reading: Reading, *, is_later: bool = False) -> Table:
        """A later table may have another form."""
        if self.kind is not None:
            check_choice("form", self.kind, FORMS)
        if isinstance(source, list | tuple) and all(map(is_basket, source)):
            return Table(_as_list_column(source).to_frame(LINES), "the baskets", reading)
        given = [str(name) for name in (*self.order, *self._singles().values()) if name and not is_place(name)]
        is_open = is_later or not (self.kind or self.order or self.item)
        is_ragged = None if is_open else self.kind == "lists" and not (given or self.order or self.item)
        expected = [*given, *self.others, *(name for usual in USUAL.values() for name in usual)]
        return open_table(source, reading, expected, bare=True, ragged=is_ragged)

    def completed(self, table: Table) -> "Form":
        """What the user left out, from the table's names and cells."""
        found: dict[str, Any] = {part: name and named(table, name) for part, name in self._singles().items()}
        order = tuple(named(table, name) for name in self.order)  # type: ignore[arg-type]
        taken = [*order, *found.values(), *map(table.find, self.others)]
        is_flags = self.kind == "flags" or (not self.kind and not self.item and _are_flags(table, taken))
        taken += [name for name in table.columns if is_flags and _is_flag(table, name)]  # dates can be fruit
        taken += [name for name in table.columns if _holds_lists(table, name)]
        order = order or tuple(filter(None, [recognized(table, USUAL["order"], taken)]))
        for part in found:
            if found[part] is None and not (is_flags and part in ("item", "quantity", "price")):
                found[part] = recognized(table, USUAL[part], [*taken, *order, *found.values()])
        form = replace(self, order=order, **found)
        if is_flags:
            return form._as_flags(table)
        return form._as_lines_or_lists(table)

    def again(self, table: Table) -> "Form":
        """A later table's form: the columns that this one has, where it has them too."""
        order = self.order if all(table.find(str(name)) for name in self.order) else ()
        kept: dict[str, Any] = {
            part: name if name is False or table.find(str(name)) else None for part, name in self._singles().items()
        }
        return replace(self, kind=None, order=order, **kept).completed(table)

    def free(self, table: Table) -> list[str]:
        """The columns with no part."""
        taken = {*self.order, *self._singles().values(), *map(table.find, self.others)}
        return [name for name in table.columns if name not in taken]

    def describe(self) -> str:
        parts = [f"{' with '.join(map(quote, self.order))} as order"] * bool(self.order)
        parts += [f"{quote(name)} as {part}" for part, name in self._singles().items() if name and name != LINES]
        what = {"lines": "order lines", "lists": "a basket in each row", "flags": "a flag for each item"}[
            str(self.kind)
        ]
        return f"It was read as {what}{', with ' if parts else ''}{', '.join(parts)}."

    def _singles(self) -> dict[str, Any]:
        return {part: getattr(self, part) for part in USUAL if part != "order"}

    def _as_flags(self, table: Table) -> "Form":
        if self.item or self.quantity or self.price:
            raise NearkinError("A table of flags has a column for each item, so item, quantity and price cannot apply.")
        first = self.free(table)[:1]
        is_named = not self.order and first and not _is_flag(table, first[0]) and _is_each_once(table, first[0])
        return replace(self, kind="flags", order=tuple(first) if is_named else self.order)

    def _as_lines_or_lists(self, table: Table) -> "Form":
        free, form = self.free(table), self
        if not form.item and (lists := [name for name in free if _holds_lists(table, name)]):
            form = replace(form, item=lists[0])
        if form.item and _holds_lists(table, str(form.item)):
            return replace(form, kind="lists")
        if not form.item and form.kind != "lines" and free and _are_padded_lists(table, free):
            return replace(form, kind="lists")
        if not form.order and form.customer and form.kind != "lists":  # what one person bought at one time
            form = replace(form, order=tuple(filter(None, (form.customer, form.time))))
        if table.frame.width <= FEW_COLUMNS:
            if not form.order and form.kind != "lists" and len(free) > (not form.item):
                form = replace(form, order=(free.pop(0),))
            form = replace(form, item=form.item or next(iter(free), None))
        if not form.item or (not form.order and (form.kind == "lines" or (not self.item and table.frame.width > 1))):
            raise NearkinError(
                f"Cannot tell which columns of {table.name} hold the order and the item: it has "
                f"{quote_some(table.columns, most=8)}. Name them with --order and --item, or its form with --form."
            )
        if form.item in form.order:
            raise NearkinError(f"The order and the item are both in column {quote(form.item)}. Name two columns.")
        is_once = not form.order or (len(form.order) == 1 and _is_each_once(table, str(form.order[0])))
        return replace(
            form, kind=form.kind or ("lists" if is_once and not form.quantity and not form.price else "lines")
        )


def is_basket(value: object) -> bool:
    return isinstance(value, list | tuple | set | frozenset) or hasattr(value, "ndim") or isinstance(value, pl.Series)


def _as_list_column(baskets: Sequence[Any]) -> pl.Series:
    sizes = np.array([len(basket) for basket in baskets], np.int64)
    return as_lists(starts_of(sizes), as_ids([item for basket in baskets for item in basket]))


def _holds_lists(table: Table, name: str) -> bool:
    """Real ones, or text in brackets; or any joined text under a name that could also be that of an order's id."""
    cells = table.columns[name].head(HEAD_ROWS).drop_nulls()
    if cells.dtype != pl.String or cells.is_empty():
        return list_column(table, name) is not None
    is_joined = fold_name(name) in USUAL["order"] and cells.str.contains(r"[|,;]").any()
    return bool(is_joined or cells.str.contains(r"^\s*[\[{].*[\]}]\s*$").all())


def _is_each_once(table: Table, name: str) -> bool:
    return is_each_once(id_column(table, name))


def _words(table: Table, name: str) -> list[str]:
    cells = table.columns[name].head(HEAD_ROWS)
    is_plain = not (cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary))
    return [(text or "").strip().lower().removesuffix(".0") for text in as_text(cells)] if is_plain else ["[]"]


def _is_flag(table: Table, name: str) -> bool:
    """By its first cells: yes and no, or small counts."""
    words = _words(table, name)
    may_count = table.reading.header is not False and len(set(words)) < len(words) and not NO.isdisjoint(words)
    return all(word in YES or word in NO or (may_count and word.isdecimal() and len(word) < 4) for word in words)


def _are_flags(table: Table, taken: list[Any]) -> bool:
    """Besides the columns with a usual name, and a first one that may name the baskets."""
    usual = {recognized(table, USUAL[part]) for part in ("order", "customer", "time")}
    names = [name for name in table.columns if name not in taken and name not in usual]
    if len(names) < 2 or (len(names) <= FEW_COLUMNS and recognized(table, USUAL["item"])):
        return False
    names = names[1:] if len(names) > 2 and not _is_flag(table, names[0]) else names
    if not all(_is_flag(table, name) for name in names):
        return False
    words = [word for name in names for word in _words(table, name)]
    return set(words) <= YES | NO or 4 * sum(word in NO for word in words) > len(words)


def _are_padded_lists(table: Table, names: list[str]) -> bool:
    """As a spreadsheet saves baskets: an item in each cell, under no names or under `Item 1`, `Item 2`."""
    if table.reading.header is not False:
        return are_item_places(names) or all(map(is_place, names))
    first = as_text(table.columns[names[0]].head(HEAD_ROWS))
    are_orders = first.str.contains(r"\d").all() and (first == first.shift()).any()
    is_narrow = 1 < len(names) <= FEW_COLUMNS and (table.reading.separator != " " or len(names) == 2)
    return not (are_orders and is_narrow and not table.columns[names[1]].has_nulls())
