"""Suggestions for the baskets of a user's table."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.baskets.forms import Form, is_one_basket
from nearkin.baskets.intake import read_orders
from nearkin.baskets.levels import entries_of
from nearkin.baskets.recognition import again
from nearkin.baskets.store import Store
from nearkin.baskets.traits import MOMENTS
from nearkin.errors import NearkinError, notify, quote, quote_some
from nearkin.files import is_file
from nearkin.ragged import NO_WEIGHTS, Lists
from nearkin.tables import Reading, Table
from nearkin.tables.ids import UNKNOWN
from nearkin.tables.labels import as_text, fold_name


def suggestions(store: Store, form: Form, baskets: Any, n: int, reading: Reading) -> tuple[Table, pl.DataFrame]:
    """The table that was asked with, and the answer. `form` has the columns that it may have."""
    if isinstance(baskets, str) and baskets != "-" and not is_file(baskets):
        raise NearkinError(
            f"There is no file {quote(baskets)}. One basket is a list of items, as in [{quote(baskets)}]."
        )
    is_one = is_one_basket(baskets)
    table = _open(store, form, [baskets] if is_one else baskets, reading)
    form = again(form, table, store.orders.items)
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
    names = [table.columns[str(name)][firsts[whose]] for name in form.order] or [pl.Series("row", firsts[whose])]
    named = pl.DataFrame([names[0].alias("order")] if len(form.order) == 1 else names)
    return table, found if is_one else named.hstack(found)


def _open(store: Store, form: Form, baskets: Any, reading: Reading) -> Table:
    """Where known items have spaces in them, a space divides none."""
    table = form.open(baskets, reading, is_later=True)
    is_spaced = table.reading.separator == " " and reading.separator is None and isinstance(baskets, str | os.PathLike)
    if is_spaced and is_file(baskets) and as_text(store.orders.items.values).str.contains(" ").any():
        return form.open(baskets, replace(reading, separator=","), is_later=True)
    return table
