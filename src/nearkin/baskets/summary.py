"""The baskets at a glance, and each customer's relationship."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.baskets.levels import Level
from nearkin.baskets.mining import Wanted, itemsets
from nearkin.baskets.orders import Orders
from nearkin.baskets.shelf import Shelf
from nearkin.errors import NearkinError, counted
from nearkin.prose import Prose
from nearkin.tables.ids import UNKNOWN
from nearkin.tables.labels import as_text

TOP = 10
IN_WORDS = 3
MOST_SHARES = 500


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Prose):
    """The baskets at a glance. It prints as text, and renders in a notebook.

    Attributes:
        figures: `orders`, `items` and `items_per_order`; with prices `order_value`; with customers `customers`,
            `orders_per_customer` and `items_per_customer`. Those per order or customer are means.
        left_out: The number of lines, for each reason.
        items, pairs: The commonest, each with its `count` and `support` among the orders.
        sizes: For each number of `items`, how many `orders` have it.
        relationships: For each `depth` (orders) and `breadth` (distinct items), how many `customers` have it.
    """

    figures: dict[str, float]
    left_out: dict[str, int]
    items: pl.DataFrame
    pairs: pl.DataFrame
    sizes: pl.DataFrame
    relationships: pl.DataFrame | None


def summarize(orders: Orders, shelf: Shelf, how: list[str]) -> Summary:
    """The shelf has each order's products, and `how` says how they were read."""
    sizes, relationships = shelf.baskets.sizes, None
    figures: dict[str, float] = {
        "orders": len(shelf),
        "items": len(shelf.counts),
        "items_per_order": float(sizes.mean()),
    }
    sentences = [f"{counted(len(shelf), 'order')} of {counted(len(shelf.counts), 'item')}.", *how]
    sentences.append(f"An order has {_typical(sizes, '.3g')} items.")
    values = np.zeros(0) if orders.values is None else np.bincount(orders.owners, orders.values, orders.count)
    if len(values := values[~np.isnan(values)]):
        figures["order_value"] = float(values.mean())
        sentences.append(f"It is worth {_typical(values, ',.2f')}.")
    if orders.customers and len(people := by_customer(orders, None)):
        depth, breadth = people["orders"].to_numpy(), people["breadth"].to_numpy()
        figures |= {
            "customers": len(people),
            "orders_per_customer": float(depth.mean()),
            "items_per_customer": float(breadth.mean()),
        }
        relationships = (
            people.group_by(depth="orders", breadth="breadth").agg(customers=pl.len()).sort("depth", "breadth")
        )
        nameless = f" {counted(len(shelf) - int(depth.sum()), 'order')} had no customer." * bool(
            len(shelf) > depth.sum()
        )
        habits = f"{_typical(depth, '.3g')} orders, of {_typical(breadth, '.3g')} distinct items"
        sentences.append(f"{counted(len(people), 'customer')} each placed {habits}.{nameless}")
    items = itemsets(shelf, Wanted(longest=1), None, TOP).select(
        pl.col("items").list.first().alias("item"), "count", "support"
    )
    pairs = itemsets(shelf, Wanted(shortest=2, longest=2), None, TOP)
    joined = pairs["items"].cast(pl.List(pl.String)).list.join(" with ")
    for title, names, frame in (("items", as_text(items["item"]), items), ("pairs", joined, pairs)):
        shown = [f"{name} ({support:.1%})" for name, support in zip(names[:IN_WORDS], frame["support"], strict=False)]
        sentences += [f"The commonest {title} are {'; '.join(shown)}."] * bool(shown)
    repeats = len(orders.which) - len(shelf.baskets.items)
    left_out = orders.left_out | ({"an item that its order had already": repeats} if repeats else {})
    sentences += [f"Left out: {Orders.losses(left_out)}."] * bool(left_out)
    spread = pl.DataFrame({"items": sizes}).group_by("items").agg(orders=pl.len()).sort("items")
    return Summary(sentences, figures, left_out, items, pairs, spread, relationships)


def by_customer(orders: Orders, level: Level | None) -> pl.DataFrame:
    """Shares are of spending or, with no prices, of lines."""
    if orders.customers is None:
        raise NearkinError("These baskets have no customers. Name their column with --customer.")
    ids, whose = orders.customers
    lines = pl.DataFrame({"who": whose[orders.owners], "order": orders.owners, "item": orders.which})
    lines = lines.with_columns(value=1.0 if orders.values is None else np.nan_to_num(orders.values)).filter(
        pl.col("who") != UNKNOWN
    )
    people = (
        lines.group_by("who")
        .agg(orders=pl.n_unique("order"), breadth=pl.n_unique("item"), spending=pl.sum("value"))
        .sort("who")
    )
    columns: dict[str, Any] = {"customer": ids.values[people["who"]]}
    columns |= {name: people[name].cast(pl.Int64) for name in ("orders", "breadth")}
    columns |= {} if orders.values is None else {"spending": people["spending"]}
    if level is not None:
        is_group = level.nodes[0] >= len(orders.items)
        nodes, groups = np.unique(np.where(is_group, level.nodes[0], len(level.labels)), return_inverse=True)
        if len(nodes) > MOST_SHARES:
            raise NearkinError(
                f"That level has {len(nodes):,} groups, and the limit is {MOST_SHARES}. Choose a coarser --level."
            )
        cells = groups[lines["item"]] * len(people) + people["who"].search_sorted(lines["who"]).to_numpy()
        spent = np.bincount(cells, lines["value"], len(nodes) * len(people)).reshape(len(nodes), -1)
        shares = np.divide(spent, spent.sum(axis=0), out=np.zeros_like(spent), where=spent.sum(axis=0) != 0)
        names = pl.concat([level.labels, pl.Series(["(no group)"])])[nodes]
        columns |= {f"share_{name}": share for name, share in zip(names, shares, strict=True)}
    return pl.DataFrame(columns)


def _typical(values: Any, spec: str) -> str:
    return f"{values.mean():{spec}} (median {np.median(values):{spec}})"
