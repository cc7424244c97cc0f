"""The benchmarks' tables: public ones from `NEARKIN_DATA`, and made-up customers."""

import gzip
import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import polars as pl

MOST_TRAINING_ROWS = 20_000
SEARCH_TABLES = (
    "adult",
    "bank_marketing",
    "diamonds",
    "king_county",
    "california_housing",
    "telco_churn",
    "vehicle_fraud",
)
RATING_FILES = {
    "MovieLens 100K": "ml-100k.u.data.gz",
    "MovieLens small": "ml-latest-small.ratings.csv.gz",
    "MovieLens 1M": "ml-1m.ratings.dat.gz",
    "FilmTrust": "filmtrust.ratings.txt.gz",
    "Jester": "jester5k.csv.gz",
    "Last.fm": "lastfm-2k.user_artists.dat.gz",
}
FRESH_RATINGS = {
    "InstEval": ("fresh_ratings/insteval.csv.gz", ["s", "d", "y"]),
    "bfi": ("fresh_ratings/bfi.csv.gz", ["person", "question", "answer"]),
    "Online Retail": ("baskets/online_retail.csv.gz", ["CustomerID", "StockCode", "Quantity"]),
}


def folder_of(name):
    if "NEARKIN_DATA" not in os.environ:
        print("\nSkipped a benchmark: set NEARKIN_DATA to the folder of public data (see docs/benchmarks.md).")
        sys.exit(0)
    return Path(os.environ["NEARKIN_DATA"]) / name


def index(folder):
    root = folder_of(folder)
    entries = json.loads((root / "index.json").read_text())
    return {name: entry | {"path": root / entry["file"]} for name, entry in entries.items()}


def split(frame):
    """Training and test rows: every fifth of a seeded shuffle is a test row."""
    order = np.random.default_rng(0).permutation(frame.height)
    return frame[np.delete(order, np.s_[::5])], frame[order[::5]]


def left_out(entry):
    return sorted({*entry["ignore"], *entry.get("id_columns", ())})


def typed_frame(entry):
    """A public table without its ids and leaks, typed as an analyst would have it."""
    frame = pl.read_csv(entry["path"], infer_schema_length=None, null_values=[" ", ""])
    texts = frame.select(pl.col(pl.String)).head(1)
    stamps = [cells.name for cells in texts if cells.str.contains(r"^\d{4}-?\d\d-?\d\d[T ]").any()]
    digits = (pl.col(name).str.replace_all(r"\D", "").str.head(14) for name in stamps)
    frame = frame.with_columns(stamp.str.to_datetime("%Y%m%d%H%M%S") for stamp in digits)
    return frame.drop(left_out(entry))


def search_frames(name):
    """A table's fields as history and queries. Blank numbers get the median, since no peer takes a blank."""
    entry = index("tables")[name]
    frame = typed_frame(entry).drop(entry["target"])
    return split(frame.with_columns(pl.col(pl.Float64).fill_null(pl.col(pl.Float64).median())))


def write_raw(entry, folder):
    """A table's training and test rows as CSV files with every cell as it was, and the same rows typed."""
    paths = folder / "past.csv", folder / "now.csv"
    for rows, path in zip(split(pl.read_csv(entry["path"], infer_schema=False)), paths, strict=True):
        rows.head(MOST_TRAINING_ROWS).write_csv(path)
    return paths, [rows.head(MOST_TRAINING_ROWS) for rows in split(typed_frame(entry))]


def made_up_customers(rows, seed):
    """Eight numbers and eight categories of 2 to 12 values, all driven by five hidden traits."""
    design, random = np.random.default_rng(0), np.random.default_rng(seed)
    traits, columns = random.standard_normal((rows, 5), np.float32), {}

    def expression():
        loadings = design.standard_normal(5).astype(np.float32)
        return traits @ (loadings / np.linalg.norm(loadings)) + 0.3 * random.standard_normal(rows, np.float32)

    for number in range(8):
        columns[f"number_{number}"] = np.exp(expression() / 2) if number % 2 else expression()
    for number, values in enumerate((2, 2, 3, 4, 5, 6, 8, 12)):
        codes = np.linspace(-1.5, 1.5, values + 1)[1:-1].searchsorted(expression())
        columns[f"category_{number}"] = pl.Series([f"value {code}" for code in range(values)])[codes]
    return pl.DataFrame(columns)


def made_up_leavers(rows, seed):
    """Those customers, each with an id and whether they left."""
    customers = made_up_customers(rows, seed)
    urge = pl.col("number_0") + pl.col("number_2") - pl.col("number_3") + (pl.col("category_3") == "value 1")
    luck = pl.Series(np.random.default_rng([seed, 1]).logistic(size=rows))
    left = pl.when(urge > luck).then(pl.lit("yes")).otherwise(pl.lit("no"))
    return customers.with_columns(customer_id=pl.format(f"C{seed}-{{}}", pl.int_range(rows)), left=left)


def rating_frame(name):
    """A public set as `user`, `item` and `rating`, with each pair once. Last.fm's and Online Retail's are counts."""
    columns = ["user", "item", "rating"]
    if name in FRESH_RATINGS:
        file, names = FRESH_RATINGS[name]
        frame = pl.read_csv(folder_of(file), infer_schema=False, null_values="NA").select(names).drop_nulls()
        frame.columns = columns
        return frame.cast({"rating": pl.Float64}).unique(["user", "item"], keep="last", maintain_order=True)
    path = folder_of("ratings") / RATING_FILES[name]
    if name == "Jester":
        sheet = np.loadtxt(path, delimiter=",")[:, 1:]
        people, jokes = np.nonzero(sheet != 99)
        return pl.DataFrame([people, jokes, sheet[people, jokes]], columns)
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    rows = [re.split(r"::|[,\s]", line)[:3] for line in lines if line[0].isdigit()]
    frame = pl.DataFrame(rows, columns, orient="row").cast({"user": pl.Int64, "item": pl.Int64, "rating": pl.Float64})
    return frame.unique(["user", "item"], keep="last", maintain_order=True)


def made_up_ratings(count, people, items, seed=0):
    """Ratings from 1 to 5, by 20 tastes. As in MovieLens, both activity and popularity have a long tail."""
    random = np.random.default_rng(seed)
    activity = np.minimum(random.lognormal(0, 1.1, people), 80)
    sizes = np.maximum(activity * count / activity.sum(), 1).round().astype(np.int64)
    popularity = (np.arange(items) + 100.0) ** -1.3
    genre, quality = random.integers(0, 20, items), random.normal(0, 0.4, items)
    parts = []
    for taste in range(20):
        chances = np.cumsum(popularity * np.where(genre == taste, 6, 1))
        fans = np.arange(taste, people, 20)
        draws = fans.repeat(2 * sizes[fans] + 5)
        drawn = pl.DataFrame({"user": draws, "item": chances.searchsorted(random.random(len(draws)) * chances[-1])})
        distinct = drawn.unique(maintain_order=True)
        turn = distinct.select(pl.int_range(pl.len()).over("user")).to_series().to_numpy()
        part = distinct.filter(turn < sizes[distinct["user"]])
        lean = random.normal(0, 0.4, people)[part["user"]] + quality[part["item"]] + (genre[part["item"]] == taste)
        stars = (3.3 + lean + random.normal(0, 0.8, len(part))).round().clip(1, 5)
        parts.append(part.cast(pl.Int32).with_columns(rating=stars.astype(np.float32)))
    return pl.concat(parts, rechunk=True)


def order_lines(name):
    """Public baskets, or a million made-up ones, as a frame of `order` and `item`."""
    if name == "million":
        return made_up_order_lines(1_000_000, 100_000)
    if name == "online_retail":
        lines = pl.read_csv(folder_of("baskets") / f"{name}.csv.gz", infer_schema=False)
        return lines.filter(pl.col("Quantity").cast(pl.Int64) > 0).select(order="InvoiceNo", item="StockCode")
    text = gzip.decompress(next(folder_of("baskets").glob(f"{name}.*.gz")).read_bytes()).decode()
    baskets = [line.split(",") if name == "groceries" else list(map(int, line.split())) for line in text.splitlines()]
    return pl.DataFrame({"order": range(len(baskets)), "item": baskets}).explode("item")


def made_up_order_lines(orders, items):
    """About ten items in each order: some by their long-tailed popularity, and some from one of 5,000 recipes."""
    random = np.random.default_rng(0)
    chances = np.cumsum((np.arange(items) + 10.0) ** -1)
    loose = np.arange(orders).repeat(random.poisson(6, orders) + 1)
    recipes = chances.searchsorted(random.random((5000, 5)) * chances[-1])
    cooked = recipes[(5000 * random.random(orders) ** 2).astype(int)]
    cook, place = np.nonzero(random.random(cooked.shape) < 0.6)
    drawn = chances.searchsorted(random.random(len(loose)) * chances[-1])
    item = random.permutation(items)[np.append(drawn, cooked[cook, place])]
    return pl.DataFrame({"order": np.append(loose, cook), "item": item}).unique(maintain_order=True).sort("order")
