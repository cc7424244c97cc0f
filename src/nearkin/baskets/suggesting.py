"""What should be in a basket but is not: for each such item, the surest rule whose condition the basket meets."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.arrays import Integers, Numbers, starts_of
from nearkin.baskets.frames import positive_rules
from nearkin.compiled import kernel
from nearkin.errors import NearkinError, check_lines
from nearkin.ragged import NO_WEIGHTS, Lists, tally
from nearkin.tables.ids import Ids
from nearkin.tables.labels import as_text
from nearkin.tables.lists import flattened
from nearkin.tables.roles import read_amounts
from nearkin.threads import map_in_blocks

SHOWN = "confidence", "lift", "count"
BLOCK_PLACES = 2**20


def usable_rules(given: Any) -> pl.DataFrame:
    """The positive rules of a table, the surest first."""
    table = positive_rules(given)
    rules = table.frame.select("condition", "result", **{name: pl.Series(read_amounts(table, name)) for name in SHOWN})
    rules = rules.cast({"count": pl.Int64}, strict=False)
    return rules.sort(-pl.col("confidence"), pl.col("condition").list.len(), -pl.col("lift"), maintain_order=True)


@dataclass(frozen=True, eq=False)
class Adviser:
    """Rules, ready to be matched. They need no baskets but those asked about."""

    rules: pl.DataFrame
    items: Ids
    conditions: Lists
    results: Numbers
    by_item: Lists  # each rule under one item of its condition: the one that is in the fewest rules

    @classmethod
    def of(cls, rules: pl.DataFrame) -> Self:
        starts, cells = flattened(rules["condition"])
        items, numbers = Ids.of(pl.concat([as_text(cells), as_text(rules["result"])]))
        if numbers.min(initial=0) < 0:
            raise NearkinError("A rule has a blank item.")
        conditions, results = Lists(starts, numbers[: len(cells)], NO_WEIGHTS), numbers[len(cells) :]
        uses = tally(conditions.items, len(items))[conditions.items] * len(items) + conditions.items
        keys = (np.minimum.reduceat(uses, starts[:-1]) % max(len(items), 1)).astype(np.int32)
        by_item = Lists.grouped(keys, len(items), np.arange(len(rules), dtype=np.int32), NO_WEIGHTS)
        return cls(rules, items, conditions, results, by_item)

    def suggest(self, baskets: Lists, n: int) -> tuple[Numbers, pl.DataFrame]:
        """For baskets of this adviser's items: whose each suggestion is, and the suggestions."""
        n = max(1, min(n, len(self.items)))
        check_lines(baskets.height * n, "Ask for fewer items, or fewer baskets at a time.")

        def work(start: int, stop: int) -> Lists:
            best = np.full((stop - start, n), len(self.rules), np.int32)
            _suggest(self.conditions, self.results, self.by_item, baskets, start, np.full(len(self.items), -1), best)
            return Lists(starts_of((best < len(self.rules)).sum(axis=1)), best[best < len(self.rules)], NO_WEIGHTS)

        found = Lists.joined(map_in_blocks(work, baskets.height, BLOCK_PLACES // n + 1, "Suggesting"))
        rules = self.rules[found.items].select(pl.col("result").alias("item"), "condition", *SHOWN)
        return found.owners, rules.insert_column(0, pl.Series("rank", found.places + 1))


@kernel
def _suggest(
    conditions: Lists, results: Numbers, by_item: Lists, baskets: Lists, first: int, held_by: Integers, best: Numbers
) -> None:
    """A basket's `best` are the numbers of rules with distinct results, in order. A lower number is a surer rule."""
    last = best.shape[1] - 1
    for row in range(len(best)):
        items = baskets.items[baskets.starts[first + row] : baskets.starts[first + row + 1]]
        for item in items:
            held_by[item] = row
        for item in items:
            for rule in by_item.items[by_item.starts[item] : by_item.starts[item + 1]]:
                if rule >= best[row, last]:
                    break
                applies = held_by[np.uint32(results[rule])] != row
                for entry in range(np.uint64(conditions.starts[rule]), np.uint64(conditions.starts[rule + 1])):
                    applies &= held_by[np.uint32(conditions.items[entry])] == row
                if not applies:
                    continue
                place = 0
                while place < last and best[row, place] < len(results) and results[best[row, place]] != results[rule]:
                    place += 1
                if rule < best[row, place]:
                    while place and best[row, place - 1] > rule:
                        best[row, place] = best[row, place - 1]
                        place -= 1
                    best[row, place] = rule
