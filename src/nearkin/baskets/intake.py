"""Read a table of any form as orders."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Integers, Numbers, owners_of
from nearkin.baskets.flags import read_flags
from nearkin.baskets.forms import Form
from nearkin.baskets.orders import Orders
from nearkin.baskets.traits import of_orders, virtual_column
from nearkin.errors import counted, notify, quote_some
from nearkin.ragged import tally
from nearkin.tables import Table
from nearkin.tables.ids import UNKNOWN, Ids, id_column, number_runs
from nearkin.tables.labels import BLANKS
from nearkin.tables.lists import find_separator, flattened, list_column, read_lists
from nearkin.tables.roles import read_amounts

ODD_SHARE = 0.05  # a kind of basket that is rarer than this is worth a note


class Intake(NamedTuple):
    orders: Orders
    by_row: Numbers  # each row's order, or `UNKNOWN`
    rows: Integers | None  # by line, its row in the table, where that is not its own place


def read_orders(table: Table, form: Form, virtual: Sequence[str]) -> Intake:
    rows, cells = _items_of(table, form)
    (items, which), (by_row, count) = Ids.of(cells), _order_numbers(table, form)
    owners = by_row if rows is None else by_row[rows]
    quantities = read_amounts(table, str(form.quantity)) if form.quantity else np.ones(1)
    values = read_amounts(table, str(form.price)) * np.nan_to_num(quantities, nan=1) if form.price else None
    is_kept, left_out = _sift(quantities, owners, which)
    if left_out:
        owners, which, values = owners[is_kept], which[is_kept], None if values is None else values[is_kept]
        rows = np.flatnonzero(is_kept) if rows is None else rows[is_kept]
        notify(f"Left out of {table.name}: {Orders.losses(left_out)}.")
    if left_out and form.kind == "lines":  # an order of returns alone is no basket, unlike a row with no item
        is_real = np.bincount(owners, minlength=count) > 0
        numbers = np.append(np.where(is_real, is_real.cumsum() - 1, UNKNOWN), UNKNOWN).astype(np.int32)
        by_row, owners, count = numbers[by_row], numbers[owners], int(is_real.sum())
    if values is not None and (unpriced := int(np.isnan(values).sum())):
        notify(f"{table.name} has {counted(unpriced, 'line')} with no price. Such orders have no value.")
    who = str(form.customer)
    customers = of_orders(table, who, id_column(table, who), by_row, count) if form.customer else None
    columns = dict(virtual_column(table, name, str(form.time) if form.time else None) for name in virtual)
    traits = {name: of_orders(table, name, cells, by_row, count) for name, cells in columns.items()}
    return Intake(Orders(items, count, owners, which, values, customers, traits, left_out), by_row, rows)


def question_first_row(orders: Orders, name: str) -> None:
    """A header of one's own words above lists cannot be told from a basket of rare items."""
    is_lone = tally(orders.which, len(orders.items)) == 1
    if (first := orders.which[orders.owners == 0]).size and is_lone[first].all():
        ordinary = np.count_nonzero(tally(orders.owners[~is_lone[orders.which]], orders.count))
        if ordinary >= (1 - ODD_SHARE) * orders.count:
            notify(
                f"The first row of {name}, {quote_some(orders.items.values[first])}, was read as a basket, though no "
                "other has any of its items. If it is a header or a title, remove it."
            )


def _sift(quantities: Floats, owners: Numbers, which: Numbers) -> tuple[Flags, dict[str, int]]:
    """The lines to keep, and how many go for each reason."""
    faults = {"a quantity of zero or less": quantities <= 0, "no order": owners == UNKNOWN, "no item": which == UNKNOWN}
    is_kept, left_out = np.ones(len(which), np.bool_), {}
    for reason, is_faulty in faults.items():
        if lost := int(np.count_nonzero(is_faulty & is_kept)):
            left_out[reason], is_kept = lost, is_kept & ~is_faulty
    return is_kept, left_out


def _items_of(table: Table, form: Form) -> tuple[Integers | None, pl.Series]:
    """Each line's row, unless that is its own place, and its item."""
    if form.kind == "lines":
        return None, table.column(str(form.item))
    if form.kind == "flags":
        return read_flags(table, form.spread)
    if form.spread:
        columns = [table.column(name) for name in form.spread]
        is_mixed = len({cells.dtype for cells in columns}) > 1
        cells = pl.concat([table.text(name) for name in form.spread] if is_mixed else columns)
        rows = np.tile(np.arange(len(table)), len(columns))
    else:
        lists = list_column(table, str(form.item))
        starts, cells = flattened(_split(table, str(form.item)) if lists is None else lists)
        rows, cells = owners_of(starts), Table(cells.to_frame("items"), table.name, table.reading).column("items")
    is_padding = cells.is_null()
    if form.spread and cells.dtype == pl.String:
        is_padding |= cells.str.strip_chars().str.to_lowercase().is_in(list(BLANKS))
    elif cells.dtype.is_float():
        is_padding |= cells.is_nan()
    return rows[~is_padding.to_numpy()], cells.filter(~is_padding)


def _split(table: Table, name: str) -> pl.Series:
    are_numbers = table.text(name).str.contains(r"^[\d ]*$").all()
    return read_lists(table, name, " " if are_numbers else find_separator(table, name) or "|")


def _order_numbers(table: Table, form: Form) -> tuple[Numbers, int]:
    """Each row's order, and how many there are."""
    if not form.order:
        return np.arange(len(table), dtype=np.int32), len(table)
    numbers, count = number_runs(id_column(table, str(form.order[0])))
    for name in form.order[1:]:
        more, span = number_runs(id_column(table, str(name)))
        pairs = pl.Series(numbers.astype(np.int64) * span + more).set(pl.Series(np.minimum(numbers, more) < 0), None)
        numbers, count = number_runs(pairs)
    return numbers, count
