"""Read a table of any form as orders."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Integers, Numbers, owners_of
from nearkin.baskets.forms import NO, YES, Form
from nearkin.baskets.orders import Orders, Trait
from nearkin.errors import NearkinError, counted, notify, quote
from nearkin.tables import Table
from nearkin.tables.ids import UNKNOWN, Ids, gathered, id_column, number_runs
from nearkin.tables.labels import Labels, as_text, blanks_of, fold_name
from nearkin.tables.lists import find_separator, flattened, list_column, read_lists
from nearkin.tables.roles import is_dated, read_amounts, read_times

MOMENTS = {"weekday": "%A", "month": "%B", "hour": "%H"}
MOST_VALUES = 10_000  # of a virtual item's column


class Intake(NamedTuple):
    orders: Orders
    firsts: Integers  # by order, its first row in the table
    rows: Integers | None  # by line, its row in the table, where that is not its own place


def read_orders(table: Table, form: Form, virtual: Sequence[str]) -> Intake:
    rows, cells = _items_of(table, form)
    items, which = Ids.of(cells)
    by_row, count = _order_numbers(table, form)
    owners = by_row if rows is None else by_row[rows]
    amounts = {part: read_amounts(table, str(name)) for part in ("quantity", "price") if (name := getattr(form, part))}
    if amounts and rows is not None:
        amounts = {}  # of a whole basket they say nothing about its items
    faults = {"no order": owners == UNKNOWN, "no item": which == UNKNOWN}
    if "quantity" in amounts:
        faults = {"a quantity of zero or less": amounts["quantity"] <= 0} | faults
    is_kept, left_out = np.ones(len(which), np.bool_), {}
    for reason, is_faulty in faults.items():
        if lost := int(np.count_nonzero(is_faulty & is_kept)):
            left_out[reason], is_kept = lost, is_kept & ~is_faulty
    values = (
        np.nan_to_num(amounts["price"] * np.nan_to_num(amounts.get("quantity", 1), nan=1))
        if "price" in amounts
        else None
    )
    if left_out:
        owners, which, values = owners[is_kept], which[is_kept], None if values is None else values[is_kept]
        rows = np.flatnonzero(is_kept) if rows is None else rows[is_kept]
        notify(f"Left out of {table.name}: {Orders.losses(left_out)}.")
    if form.kind == "lines" and left_out:  # an order of returns alone is no basket, unlike a row with no item
        is_real = np.bincount(owners, minlength=count) > 0
        numbers = np.append(np.where(is_real, is_real.cumsum() - 1, UNKNOWN), UNKNOWN).astype(np.int32)
        by_row, owners, count = numbers[by_row], numbers[owners], int(is_real.sum())
    firsts = np.zeros(count + 1, np.int64)
    if form.order:
        firsts[by_row[::-1]] = np.arange(len(by_row))[::-1]
    firsts = firsts[:count] if form.order else np.arange(count)
    customers = (
        _of_orders(table, str(form.customer), id_column(table, str(form.customer)), by_row, count)
        if form.customer
        else None
    )
    traits = dict(_trait(table, form, name, by_row, count) for name in virtual)
    return Intake(Orders(items, count, owners, which, values, customers, traits, left_out), firsts, rows)


def _items_of(table: Table, form: Form) -> tuple[Integers | None, pl.Series]:
    """Each line's row, unless that is its own place, and its item."""
    if form.kind == "lines":
        return None, _without_blanks(table, id_column(table, str(form.item)))
    if form.item:
        lists = list_column(table, str(form.item))
        starts, cells = flattened(_split(table, str(form.item)) if lists is None else lists)
        return owners_of(starts), _without_blanks(table, cells)
    names = form.free(table)
    if form.kind == "flags":
        rows = [np.flatnonzero(_flags(table, name)) for name in names]
        return np.concatenate(rows), pl.Series(names)[np.arange(len(names)).repeat(list(map(len, rows)))]
    cells = pl.concat([table.text(name) for name in names])
    is_filled = (cells.str.strip_chars() != "").fill_null(False)
    return is_filled.arg_true().to_numpy().astype(np.int64) % len(table), cells.filter(is_filled)


def _without_blanks(table: Table, cells: pl.Series) -> pl.Series:
    return Table(cells.to_frame("items"), table.name, table.reading).column("items") if table.reading.missing else cells


def _split(table: Table, name: str) -> pl.Series:
    if id_column(table, name).dtype != pl.String:
        return id_column(table, name).reshape((-1, 1)).arr.to_list()
    are_numbers = table.text(name).str.contains(r"^[\d ]*$").all()
    return read_lists(table, name, " " if are_numbers else find_separator(table, name) or "|")


def _flags(table: Table, name: str) -> pl.Series:
    cells = table.column(name)
    if cells.dtype == pl.Boolean or cells.dtype.is_numeric():
        return (cells.cast(pl.Float32).fill_nan(0) > 0).fill_null(False)
    words = as_text(cells).str.strip_chars().str.to_lowercase().fill_null("")
    counts = words.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(0)
    if len(odd := (counts.is_null() & ~words.is_in([*YES, *NO])).arg_true()):
        raise NearkinError(
            f"Row {odd[0] + 1:,} of {table.name} has {quote(cells[odd[0]])} in column {quote(name)}, which is no "
            "flag. Write 1 or yes for an item that was bought, and 0, no or nothing for one that was not."
        )
    return words.is_in(list(YES)) | (counts > 0).fill_null(False)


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


def _of_orders(table: Table, name: str, cells: pl.Series, by_row: Numbers, count: int) -> Trait:
    """A column that should be the same on all of an order's lines. Where it is not, the lowest value stands."""
    values, numbers = Ids.of(cells)
    is_given, lowest = (numbers != UNKNOWN) & (by_row != UNKNOWN), np.full(count, len(values), np.int32)
    orders, numbers = by_row[is_given], numbers[is_given]
    np.minimum.at(lowest, orders, numbers)
    if mixed := len(np.unique(orders[lowest[orders] != numbers])):
        notify(f"In {table.name}, {counted(mixed, 'order')} had more than one {quote(name)}, and got the lowest.")
    return Trait(values, np.where(lowest == len(values), np.int32(UNKNOWN), lowest))


def _trait(table: Table, form: Form, name: str, by_row: Numbers, count: int) -> tuple[str, Trait]:
    if table.find(name) is None and fold_name(name) in MOMENTS:
        if not form.time or not is_dated(table, str(form.time)):
            raise NearkinError(f"The virtual item {quote(name)} needs a column of dates. Name it with --time.")
        seconds, moments = Ids.of(pl.Series(read_times(table, str(form.time))).fill_nan(None).cast(pl.Int64))
        texts = pl.from_epoch(seconds.values).dt.to_string(MOMENTS[fold_name(name)])
        cells = gathered(texts, moments)
    else:
        name = table.require(name, f"A virtual item is a column, or one of {', '.join(MOMENTS)}.")
        text = table.text(name)
        if text.n_unique() > MOST_VALUES:
            raise NearkinError(f"Column {quote(name)} has over {MOST_VALUES:,} values, too many for virtual items.")
        cells = Labels.of(text, blanks_of(name, text, table.reading.missing)).spelled(text)
    return name, _of_orders(table, name, cells, by_row, count)
