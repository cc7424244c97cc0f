"""What the user left out of a table's form, from its names and cells. A doubt is an error, and never a guess."""

from dataclasses import replace
from typing import Any

import polars as pl

from nearkin.baskets.flags import flag_columns, has_counts
from nearkin.baskets.forms import PLURALS, USUAL, Form
from nearkin.errors import NearkinError, notify, quote, quote_some
from nearkin.tables import Table
from nearkin.tables.headers import FEW_COLUMNS, HEAD_ROWS, item_places
from nearkin.tables.ids import UNKNOWN, Ids, id_column, is_each_once
from nearkin.tables.labels import as_text, fold_name, words_of
from nearkin.tables.lists import list_column
from nearkin.tables.roles import ITEMS, is_dated, is_place, named, recognized

_WRITTEN_LIST = r"""^\s*[\[{]\s*(?:['"].*['"]|[\d\s,.-]*)\s*[\]}]\s*$"""  # as Python and JSON write one


def completed(form: Form, table: Table, known: Ids | None = None) -> Form:
    """`known` items, of earlier baskets, are never split."""
    parts: dict[str, Any] = {part: name and named(table, name) for part, name in form.singles.items()}
    form = replace(form, order=tuple(name and named(table, name) for name in form.order), **parts)
    form = _as_flags(form, table) or _as_spread_lists(form, table) or _as_lines_or_lists(form, table, known)
    return replace(form, order=tuple(filter(None, form.order)))


def again(form: Form, table: Table, known: Ids) -> Form:
    """A later table's form: with the columns of this one, where it has them too."""
    order = form.order if all(table.find(str(name)) for name in form.order) else ()
    parts: dict[str, Any] = {
        part: name if name is False or table.find(str(name)) else None for part, name in form.singles.items()
    }
    return completed(replace(form, kind=None, order=order, spread=(), **parts), table, known)


def _free(form: Form, table: Table) -> list[str]:
    """The columns with no part."""
    taken = {*form.order, *form.singles.values(), *map(table.find, form.others)}
    return [name for name in table.columns if name not in taken]


def _with_usual(form: Form, table: Table, parts: list[str], barred: list[str]) -> Form:
    """Columns get the parts that their names suggest."""
    for part in parts:
        if getattr(form, part) in (None, ()):
            name = recognized(table, USUAL[part], [*map(str, form.order), *form.singles.values(), *barred])
            choice: dict[str, Any] = {part: (name,) if part == "order" else name}
            form = replace(form, **choice) if name else form
    return form


def _as_flags(form: Form, table: Table) -> Form | None:
    """Most columns are flags. An item may have any name, such as `dates`."""
    if form.kind == "flags" and (form.item or form.quantity or form.price):
        raise NearkinError("A table of flags has a column for each item, so item, quantity and price cannot apply.")
    if form.kind not in (None, "flags") or form.item:
        return None
    flags = flag_columns(table, _free(form, table))
    if form.kind is None and recognized(table, USUAL["item"], [] if table.frame.width <= FEW_COLUMNS else flags):
        return None
    form = _with_usual(form, table, ["order", "customer", "time"], flags)
    rest = [name for name in _free(form, table) if name not in flags]
    if form.kind is None and len(flags) < max(2, len(rest) + 1):
        return None
    if not form.order and (ids := [name for name in rest if _names_rows(table, name)]):
        form, rest = replace(form, order=(ids[0],)), [name for name in rest if name != ids[0]]
    if has_counts(table, flags):  # then a column with no zero is an item that is in every basket
        rest = [name for name in rest if table.text(name).str.strip_chars().cast(pl.Float64, strict=False).has_nulls()]
        flags = [name for name in _free(form, table) if name not in rest]
    if form.kind == "flags" or not flags:
        flags, rest = _free(form, table), []
    if rest:
        notify(f"{quote_some(rest)} of {table.name} held no flags, and took no part. --virtual makes items of such.")
    return replace(form, kind="flags", spread=tuple(flags))


def _names_rows(table: Table, name: str) -> bool:
    """In a short table, counts may all differ too."""
    is_wordy = table.text(name).str.contains(r"[^\d.]").all()
    return _is_once(table, [name]) and (
        is_wordy or len(table) > 2 * FEW_COLUMNS or is_place(name) or _is_called_id(name)
    )


def _is_called_id(name: str) -> bool:
    return not {"id", "no", "num", "number", "nr"}.isdisjoint(words_of(name))


def _as_spread_lists(form: Form, table: Table) -> Form | None:
    """As a spreadsheet holds baskets: an item in each cell, under `Item 1`, `Item 2` or under no names."""
    if form.kind == "lines" or form.item:
        return None
    free = _free(form, table)
    if places := item_places(free):
        return replace(
            _with_usual(form, table, ["order", "customer", "time"], places), kind="lists", spread=tuple(places)
        )
    if not free or any(table.columns[name].dtype.is_nested() for name in free):
        return None
    if all(map(is_place, free)):
        is_lists = form.kind == "lists" or not (any(form.order) or _are_nameless_lines(table, free))
    else:
        is_lists = len(free) > 1 and not recognized(table, USUAL["item"]) and form.kind == "lists"
    return replace(form, kind="lists", spread=tuple(free)) if is_lists else None


def _are_nameless_lines(table: Table, names: list[str]) -> bool:
    """The first column has ids that repeat. They are not among the items or, beside one column, come in runs."""
    if not 1 < len(names) <= FEW_COLUMNS or table.columns[names[1]].has_nulls():
        return False
    first, second = (as_text(table.columns[name]) for name in names[:2])
    if not first.head(HEAD_ROWS).str.contains(r"\d").all() or is_each_once(first):
        return False
    in_runs = len(names) == 2 and len(first.rle()) == first.n_unique()
    return in_runs or (not first.is_in(second.implode()).any() and (table.reading.separator != " " or len(names) == 2))


def _as_lines_or_lists(form: Form, table: Table, known: Ids | None) -> Form:
    is_ordered = bool(form.order)
    lists = [] if form.kind == "lines" else [name for name in table.columns if _holds_lists(table, name)]
    if not form.item and lists:
        form = replace(form, item=recognized(table, USUAL["item"], set(table.columns) - set(lists)) or lists[0])
    form = _by_elimination(_with_usual(form, table, list(USUAL), []), table, form.item in lists)
    order, item = [str(name) for name in form.order if name], str(form.item)
    if item in order:
        raise NearkinError(f"The order and the item are both in column {quote(item)}. Name two columns.")
    if form.kind is None and item not in lists and known and (known.find(id_column(table, item)) != UNKNOWN).all():
        return replace(form, kind="lines")
    is_joined = item in lists or (_has_marks(table, item) and (fold_name(item) in PLURALS or _is_once(table, order)))
    if form.kind == "lists" or (form.kind is None and is_joined):
        own = () if form.order[:1] == (form.customer,) and not is_ordered else form.order  # a row is a basket already
        return replace(form, kind="lists", order=own, quantity=None, price=None)  # those say nothing of one item
    return replace(form, kind="lines")


def _by_elimination(form: Form, table: Table, holds_lists: bool) -> Form:
    """Columns with unusual names: the order is the only one that could be, and the item is the only one left."""
    if form.customer and not (form.order or form.item):  # as in ratings; with no person, a film may be the basket
        form = replace(form, item=recognized(table, ITEMS, set(table.columns) - set(_free(form, table))))
    free = _free(form, table)
    if not form.order and not holds_lists and form.kind != "lists":
        is_nameless = all(map(is_place, free))
        if len(free) == 2 and _could_be_orders(table, free[1]) and not table.text(free[0]).str.contains(r"\d").any():
            free.reverse()
        could_be = free[:1] if is_nameless or (not form.item and len(free) == 2) else free if form.item else []
        could_be = [name for name in could_be if len(could_be) == 1 or _could_be_orders(table, name)]
        if form.customer:
            could_be = [name for name in could_be if _is_called_id(name)]
        if len(could_be) == 1:
            form, free = replace(form, order=(could_be[0],)), [name for name in free if name != could_be[0]]
        elif form.customer and not could_be:  # what one person bought at one time
            form = replace(form, order=tuple(filter(None, (form.customer, form.time))))
    if not form.item and free and (len(free) == 1 or all(map(is_place, free))):
        form = replace(form, item=free[0])
    is_whole = form.order or holds_lists or form.kind == "lists" or table.frame.width == 1
    if (
        not form.item
        or not (is_whole or (form.kind is None and _has_marks(table, str(form.item))))
        or _are_alike(form, table)
    ):
        raise NearkinError(
            f"Cannot tell which columns of {table.name} hold the order and the item: it has "
            f"{quote_some(table.columns, most=8)}. Name them with --order and --item, or its form with --form."
        )
    return form


def _could_be_orders(table: Table, name: str) -> bool:
    return (
        not table.columns[name].dtype.is_nested()
        and not _is_once(table, [name])
        and not is_dated(table, name)
        and bool(as_text(table.columns[name].head(HEAD_ROWS)).str.contains(r"^\D*\d+$").all())
    )


def _are_alike(form: Form, table: Table) -> bool:
    """Two columns of the same words are two lists, and not an order and an item."""
    if len(form.order) != 1 or not form.order[0] or recognized(table, USUAL["order"] + USUAL["customer"]):
        return False
    orders, items = (table.columns[str(name)].head(HEAD_ROWS) for name in (form.order[0], form.item))
    are_words = orders.dtype == items.dtype == pl.String and not orders.str.contains(r"\d").any()
    return are_words and orders.is_in(items.implode()).any()


def _holds_lists(table: Table, name: str) -> bool:
    """Real ones, or written ones; or any joined text under a name that could also be that of an order's id."""
    cells = table.columns[name].head(HEAD_ROWS).drop_nulls()
    if cells.dtype != pl.String or cells.is_empty():
        return list_column(table, name) is not None
    return bool(
        cells.str.contains(_WRITTEN_LIST).all() or (fold_name(name) in USUAL["order"] and _has_marks(table, name))
    )


def _has_marks(table: Table, name: str) -> bool:
    cells = table.columns[name].head(10 * HEAD_ROWS)
    return cells.dtype == pl.String and bool(cells.str.contains(r"[|,;]|^\d+( \d+)+$").any())


def _is_once(table: Table, names: list[str]) -> bool:
    """Whether no two rows are the same in these columns."""
    return not names or is_each_once(pl.DataFrame({name: id_column(table, name) for name in names}).to_struct())
