"""Suggestions for the baskets of a user's table."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from nearkin.addresses import is_address, is_file
from nearkin.baskets.forms import Form, is_one_basket
from nearkin.baskets.intake import read_orders
from nearkin.baskets.levels import entries_of
from nearkin.baskets.recognition import again
from nearkin.baskets.store import Store
from nearkin.baskets.traits import MOMENTS
from nearkin.errors import NearkinError, gathering_notices, notify, quote, quote_some
from nearkin.ragged import NO_WEIGHTS, Lists
from nearkin.tables import Reading, Table
from nearkin.tables.ids import UNKNOWN
from nearkin.tables.labels import as_text, fold_name
from nearkin.tables.regrouping import grouped
from nearkin.tables.sources import HEAD_CELLS, PIECE_CELLS


def suggestions(store: Store, form: Form, baskets: Any, n: int, reading: Reading) -> tuple[Table, pl.DataFrame]:
    """The table that was asked with, and the answer. `form` has the columns that it may have."""
    is_one = is_one_basket(baskets)
    table = form.open([baskets] if is_one else baskets, _reading(store, form, baskets, reading), is_later=True)
    named, found = _suggested(store, again(form, table, store.orders.items), table, n)
    return table, found if is_one else named.hstack(found)


def suggestions_in_batches(store: Store, form: Form, baskets: Any, n: int, reading: Reading) -> Iterator[pl.DataFrame]:
    if not isinstance(baskets, str | os.PathLike | pl.LazyFrame):
        yield suggestions(store, form, baskets, n, reading)[1]
        return
    pieces = form.opening(_reading(store, form, baskets, reading), is_later=True).pieces(
        baskets, PIECE_CELLS // (1 + n // 4)
    )
    form = again(form, first := next(pieces), store.orders.items)
    pieces = chain([first], pieces)
    for table in grouped(pieces, str(form.order[0])) if form.order else pieces:
        named, found = _suggested(store, form, table, n)
        yield named.hstack(found)


def _suggested(store: Store, form: Form, table: Table, n: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Whose each suggestion is, and the suggestions."""
    traits = [name for name in store.orders.traits if table.find(name) or (form.time and fold_name(name) in MOMENTS)]
    orders, by_row, _ = read_orders(table, replace(form, customer=None, price=None), traits)
    asked, adviser, level = orders.items.values, store.adviser, store.level(store.rules_level)
    known = store.orders.items.find(asked)
    if len(strangers := asked.filter((known == UNKNOWN) & (adviser.items.find(asked) == UNKNOWN))):
        notify(f"No past basket has {quote_some(strangers)}.")
    if level is not None:
        level = level._replace(nodes=np.where(known == UNKNOWN, np.int32(UNKNOWN), level.nodes[:, known]))
    labels, owners, items = entries_of(orders, level, with_virtual=True)
    items = adviser.items.find(labels)[items]
    held = Lists.grouped(owners[items != UNKNOWN], orders.count, items[items != UNKNOWN], NO_WEIGHTS)
    firsts = np.flatnonzero(pl.Series(by_row).is_first_distinct().to_numpy() & (by_row != UNKNOWN))
    whose, found = adviser.suggest(held.take(by_row[firsts]), n)
    names = [table.columns[str(name)][firsts[whose]] for name in form.order] or [
        pl.Series("row", table.first_row + firsts[whose])
    ]
    return pl.DataFrame([names[0].alias("order")] if len(form.order) == 1 else names), found


def _reading(store: Store, form: Form, baskets: Any, reading: Reading) -> Reading:
    """Where known items have spaces in them, a space divides none."""
    if isinstance(baskets, str) and not is_address(baskets):
        raise NearkinError(
            f"There is no file {quote(baskets)}. One basket is a list of items, as in [{quote(baskets)}]."
        )
    if reading.separator is None and is_file(baskets) and as_text(store.orders.items.values).str.contains(" ").any():
        with gathering_notices():
            head = next(form.opening(reading, is_later=True).pieces(baskets, HEAD_CELLS))
        return replace(reading, separator=",") if head.reading.separator == " " else reading
    return reading
