"""Itemsets and rules as frames, and rules in words."""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.arrays import Numbers
from nearkin.baskets.itemsets import Itemsets
from nearkin.baskets.measures import MEASURES, Rules
from nearkin.baskets.shelf import Shelf
from nearkin.ragged import Lists
from nearkin.tables import Reading, Source, Table, open_table
from nearkin.tables.labels import YES
from nearkin.tables.lists import as_lists, list_column, read_lists

SORTED_ROWS = 100_000  # a longer result comes in the order of the search, since nobody reads it from the top
PLAIN_ROWS = 1_000_000  # a longer result has its items in their smallest type, which takes a fraction of the room


def labels_for(shelf: Shelf, rows: int) -> pl.Series:
    labels = shelf.labels.values
    if rows > PLAIN_ROWS and labels.dtype == pl.String:
        return labels.cast(pl.Enum(labels))
    return labels.shrink_dtype() if rows > PLAIN_ROWS and labels.dtype.is_integer() else labels


def labeled(sets: Lists, labels: pl.Series) -> pl.Series:
    return as_lists(sets.starts, _named(sets.items, labels))


def itemsets_frame(found: Itemsets, labels: pl.Series, baskets: int) -> pl.DataFrame:
    counts = found.counts.astype(np.int64)
    return pl.DataFrame({"items": labeled(found.sets, labels), "count": counts, "support": counts / baskets})


def rules_frame(rules: Rules, labels: pl.Series, *, with_negated: bool = False) -> pl.DataFrame:
    is_negated = rules.results >= len(labels)
    results = rules.results - is_negated * np.int32(len(labels)) if with_negated else rules.results
    columns = {"condition": labeled(rules.conditions, labels), "result": _named(results, labels)}
    columns |= {"negated": pl.Series(is_negated)} if with_negated else {}
    return pl.DataFrame({**columns, "count": rules.counts, **dict(zip(MEASURES, rules.measures, strict=True))})


def read_rules(source: Source) -> Table:
    """Rules as `rules` gives them or as they were exported, with each condition as a list and `negated` as a flag."""
    table = open_table(source, Reading(missing=()), ["condition", "result"])
    conditions = list_column(table, "condition")
    columns = {"condition": read_lists(table, "condition", "|") if conditions is None else conditions}
    columns |= {"result": table.column("result")}
    if table.find("negated"):
        columns["negated"] = table.text("negated").str.to_lowercase().is_in(list(YES)).fill_null(False)
    figures = {
        name: cells.cast(pl.Float64, strict=False)
        for name, cells in table.columns.items()
        if cells.dtype == pl.String and name in MEASURES
    }
    return replace(
        table,
        frame=table.frame.rename({table.require(name): name for name in columns}).with_columns(**figures, **columns),
    )


def positive_rules(source: Source) -> Table:
    table = read_rules(source)
    is_whole = (pl.col("condition").list.len() > 0) & pl.col("result").is_not_null()
    return replace(
        table, frame=table.frame.filter(is_whole & ~pl.col("negated") if "negated" in table.frame else is_whole)
    )


def in_words(rules: pl.DataFrame) -> pl.DataFrame:
    """Rules with a first column `rule` that reads as a sentence, and a blank for an endless conviction."""
    condition = pl.col("condition").cast(pl.List(pl.String)).list.join(" and ")
    negation = pl.when("negated").then(pl.lit("not ")).otherwise(pl.lit("")) if "negated" in rules else pl.lit("")
    sentence = pl.format("If {}, then {}{}", condition, negation, pl.col("result").cast(pl.String))
    return rules.select(sentence.alias("rule"), pl.exclude("rule")).with_columns(
        pl.col(pl.Float64).replace(np.inf, None)
    )


def _named(items: Numbers, labels: pl.Series) -> pl.Series:
    return labels.gather(pl.Series(items.view(np.uint32)))
