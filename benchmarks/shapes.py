"""Made-up tables of awkward shapes, for timing every verb."""

import numpy as np
import polars as pl

from benchmarks.data import made_up_order_lines, made_up_ratings

ASKED = 2000


def cases(rows, columns=12, classes=2, values=8, blank=0.0, identical=0.0):
    """A history, and further rows. A third of the columns are categories, and the first of them has `values`."""
    random, count = np.random.default_rng(7), rows + min(rows, ASKED)
    traits = random.standard_normal((count, 6), np.float32)
    traits[random.random(count) < identical] = 0
    is_copy, table = ~traits.any(axis=1), {"case_id": np.arange(count)}
    for place in range(columns):
        amount = traits @ random.standard_normal(6, np.float32) + ~is_copy * random.standard_normal(count, np.float32)
        if place % 3:
            cells = pl.Series((50 + 5 * amount).round(2))
        else:
            size = 8 if place else values
            codes = (pl.Series(amount).rank("min").cast(pl.Int64) - 1) * size // count
            cells = "kind " + codes.cast(pl.String)
        table[f"field_{place}"] = cells.set(pl.Series(random.random(count) < blank), None)
    urge = pl.Series(traits[:, 0] + traits[:, 1] * traits[:, 2] / 2 + random.standard_normal(count) / 2)
    table["outcome"] = "class " + ((urge.rank("ordinal").cast(pl.Int64) - 1) * classes // count).cast(pl.String)
    frame = pl.DataFrame(table)
    return frame.head(rows), frame.slice(rows)


def ratings(count, people, items):
    return made_up_ratings(count, people, items, seed=7)


def half_rated(people, items):
    random = np.random.default_rng(7)
    stars = 3 + random.standard_normal((people, 4)) @ random.standard_normal((4, items)) / 2
    users, rated = np.nonzero(random.random(stars.shape) < 0.5)
    return pl.DataFrame({"user": users, "item": rated, "rating": stars[users, rated].round().clip(1, 5)})


def same_ratings(people):
    """All but one person in a hundred gave the same ten ratings."""
    others, user, item = (
        ratings(people // 5, people // 100, 200),
        pl.int_range(10 * people) // 10,
        pl.int_range(10 * people) % 10,
    )
    same = pl.select(user=user + people, item=item, rating=item % 5 + 1)
    return pl.concat([others, same], how="vertical_relaxed")


def half_bought(orders, items):
    order, item = np.nonzero(np.random.default_rng(7).random((orders, items)) < 0.5)
    return pl.DataFrame({"order": order, "item": item})


def same_orders(orders):
    """All but one order in a hundred have the same twelve items."""
    same = pl.select(order=pl.int_range(12 * orders) // 12 + orders, item=pl.int_range(12 * orders) % 12)
    return pl.concat([made_up_order_lines(orders // 100, 200), same])


CASES = {
    "200 rows": lambda: cases(200),
    "20,000 rows": lambda: cases(20_000),
    "5 million rows": lambda: cases(5_000_000),
    "3 columns": lambda: cases(100_000, columns=3),
    "500 columns": lambda: cases(20_000, columns=500),
    "500 classes": lambda: cases(20_000, classes=500),
    "100,000 values": lambda: cases(300_000, values=100_000),
    "half blank": lambda: cases(100_000, blank=0.5),
    "99% identical": lambda: cases(100_000, identical=0.99),
}
RATINGS = {
    "200 rows": lambda: ratings(200, 20, 40),
    "5 million rows": lambda: ratings(5_000_000, 50_000, 10_000),
    "100,000 items": lambda: ratings(1_000_000, 20_000, 100_000),
    "500 items, half rated": lambda: half_rated(2000, 500),
    "99% identical": lambda: same_ratings(20_000),
}
# Each has the count of its itemsets.
ORDERS = {
    "200 rows": lambda: (made_up_order_lines(25, 30), 3),
    "5 million rows": lambda: (made_up_order_lines(520_000, 5000), 100),
    "100,000 items": lambda: (made_up_order_lines(100_000, 100_000), 10),
    "500 items, half bought": lambda: (half_bought(2000, 500), 500),
    "99% identical": lambda: (same_orders(100_000), 20),
}
