"""What stands for each product in a basket: itself, one of its groups, all of them, or the first that is frequent."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Numbers
from nearkin.baskets.hierarchy import Hierarchy
from nearkin.baskets.orders import Orders
from nearkin.baskets.shelf import NO_SPANS, Shelf
from nearkin.errors import NearkinError, quote
from nearkin.tables.ids import UNKNOWN
from nearkin.tables.labels import as_text

ALL, AUTO = "all", "auto"


class Level(NamedTuple):
    labels: pl.Series
    nodes: Numbers  # place x product: the numbers of its labels, or `UNKNOWN`
    spans: Numbers = NO_SPANS


def level_of(hierarchy: Hierarchy | None, name: str) -> Level:
    if hierarchy is None:
        raise NearkinError(f"level {quote(name)} needs groups of products. Give them with --groups.")
    names, nodes = hierarchy.names, hierarchy.nodes
    if name == ALL:
        return Level(names["label"], nodes, hierarchy.spans)
    groups = nodes[hierarchy.level(name)]
    labels = pl.concat([names["name"][: nodes.shape[1]] + " (no group)", names["name"][nodes.shape[1] :]])
    return Level(labels, np.where(groups == UNKNOWN, nodes[0], groups)[None])


def rolled_up(orders: Orders, hierarchy: Hierarchy | None, least: int, by_customer: bool) -> Level:
    """What is in too few baskets joins its group, which is labeled `other` if some of its products stay apart."""
    labels, nodes, spans = level_of(hierarchy, AUTO if hierarchy is None else ALL)
    now, numbers = nodes[0], pl.int_range(len(labels), dtype=pl.Int32, eager=True)
    for groups in nodes[1:]:
        shelf = shelf_of(orders, Level(numbers, now[None]), by_customer, with_virtual=False)
        is_frequent = np.isin(now, shelf.labels.values[: shelf.frequent(least)])
        now = np.where(is_frequent | (groups == UNKNOWN), now, groups)
    is_partial = pl.Series(np.bincount(now, minlength=len(labels)) < spans[:, 1] - spans[:, 0])
    return Level(("other " + labels).zip_with(is_partial, labels), now[None], spans)


def entries_of(orders: Orders, level: Level | None, *, with_virtual: bool) -> tuple[pl.Series, Numbers, Numbers]:
    """The labels, and pairs of an order and the number of a label. Virtual items come last."""
    labels, owners, items = orders.items.values, orders.owners, orders.which
    if level is not None:
        labels, owners, items = level.labels, np.tile(owners, len(level.nodes)), level.nodes[:, items].ravel()
    for name, (values, numbers) in orders.traits.items() if with_virtual else ():
        owners = np.append(owners, np.arange(orders.count, dtype=np.int32))
        items = np.append(items, np.where(numbers == UNKNOWN, numbers, numbers + len(labels)))
        labels = pl.concat([as_text(labels), f"{name}=" + values.values])
    if items.min(initial=0) == UNKNOWN:
        owners, items = owners[items != UNKNOWN], items[items != UNKNOWN]
    return labels, owners, items


def shelf_of(orders: Orders, level: Level | None, by_customer: bool, *, with_virtual: bool = True) -> Shelf:
    labels, owners, items = entries_of(orders, level, with_virtual=with_virtual)
    count, products = orders.count, len(level.labels if level else orders.items)
    if by_customer and orders.customers:
        whose = orders.customers.numbers
        buyers, numbers = np.unique(np.append(whose, np.int32(UNKNOWN)), return_inverse=True)
        owners, count = (numbers[:-1].astype(np.int32) - 1)[owners], len(buyers) - 1
        owners, items = owners[owners != UNKNOWN], items[owners != UNKNOWN]
    spans = level.spans if level else NO_SPANS
    if len(spans):
        spans = np.vstack([spans, np.zeros((len(labels) - products, 2), np.int32)])
    shelf = Shelf.of(labels, owners, count, items, np.arange(len(labels)) >= products, spans)
    if len(labels) > len(orders.items) and len(
        twice := shelf.labels.values.filter(shelf.labels.values.is_duplicated())
    ):
        raise NearkinError(f"{quote(twice[0])} names both a product and a group or a virtual item. Rename one.")
    return shelf
