"""The itemsets that a user asks for."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import order_by
from nearkin.baskets.frames import SORTED_ROWS, itemsets_frame, labels_for
from nearkin.baskets.itemsets import Itemsets, first_of, spell_out
from nearkin.baskets.limits import ANY_LENGTH, EASY, MOST, Limit, lower, refusal
from nearkin.baskets.search import Goal, Kind, Log, search
from nearkin.baskets.shelf import Shelf
from nearkin.baskets.subsets import without_prefixes, without_subsets
from nearkin.threads import map_in_blocks

KINDS = {kind.name.lower(): kind for kind in Kind}
USUAL_TOP = 100


class Wanted(NamedTuple):
    kind: Kind = Kind.ALL
    shortest: int = 1
    longest: int = ANY_LENGTH


def frequent(shelf: Shelf, least: int, longest: int, limit: Limit, kind: Kind = Kind.ALL) -> Itemsets | None:
    """None if they are too many."""
    if shelf.miner:
        return shelf.miner(least, longest, limit)  # type: ignore[no-any-return]
    logs = _logs(shelf, least, longest, limit, kind)
    return None if logs is None else spell_out(logs, longest, len(shelf.counts))


def fits(shelf: Shelf, least: int, longest: int, limit: Limit) -> bool:
    return _logs(shelf, least, longest, limit, Kind.ALL) is not None


def itemsets(shelf: Shelf, wanted: Wanted, least: int | None, top: int | None) -> pl.DataFrame:
    """With no least count, the commonest."""
    if least is None:
        top, least = top or USUAL_TOP, int(shelf.counts.max(initial=1))
        while (found := _whole(shelf, wanted, least)).sets.height < top and least > 1:
            least = lower(least, len(shelf))
    elif wanted.kind is Kind.ALL and top is None and not shelf.miner:
        return _in_parts(shelf, wanted, least)
    else:
        found = _whole(shelf, wanted, least)
    return _frame(shelf, found, top)


def _logs(shelf: Shelf, least: int, longest: int, limit: Limit, kind: Kind) -> list[Log] | None:
    return search(shelf, Goal(int(kind), least, longest, *map(float, limit)))


def _in_parts(shelf: Shelf, wanted: Wanted, least: int) -> pl.DataFrame:
    """A long list is spelled out a part at a time, so that it is never held twice."""
    logs = _logs(shelf, least, wanted.longest, MOST, Kind.ALL)
    if logs is None:
        raise refusal("itemsets", least, len(shelf), lambda count: fits(shelf, count, wanted.longest, EASY))
    if (rows := sum(log.sets for log in logs)) <= SORTED_ROWS:
        return _frame(shelf, _within(spell_out(logs, wanted.longest, len(shelf.counts)), wanted), None)
    labels = labels_for(shelf, rows)

    def part(start: int, stop: int) -> pl.DataFrame:
        found = _within(spell_out(logs[start:stop], wanted.longest, len(shelf.counts)), wanted)
        return itemsets_frame(found, labels, len(shelf))

    return pl.concat(map_in_blocks(part, len(logs), 1, "Listing"))


def _frame(shelf: Shelf, found: Itemsets, top: int | None) -> pl.DataFrame:
    if top or found.sets.height <= SORTED_ROWS:
        keys = np.int64(len(shelf)) - found.counts, found.sets.sizes
        found = found.take(first_of(order_by(*keys), keys, found.sets, top))
    return itemsets_frame(found, labels_for(shelf, found.sets.height), len(shelf))


def _whole(shelf: Shelf, wanted: Wanted, least: int) -> Itemsets:
    if (found := _find(shelf, wanted, least, MOST)) is None:
        raise refusal("itemsets", least, len(shelf), lambda count: _find(shelf, wanted, count, EASY) is not None)
    return _within(found, wanted)


def _find(shelf: Shelf, wanted: Wanted, least: int, limit: Limit) -> Itemsets | None:
    """Whether a set is closed shows in those with one more item. Whether it is maximal may show in any longer one."""
    kind, _, longest = wanted
    if kind is Kind.ALL:
        return frequent(shelf, least, longest, limit)
    closed, needs_all = kind is Kind.CLOSED, len(shelf.spans) or shelf.miner
    if not needs_all and (found := frequent(shelf, least, longest + 1 if closed else ANY_LENGTH, limit, kind)):
        return found.where(without_prefixes(found, closed=closed))
    if (needs_all or longest < ANY_LENGTH) and (found := frequent(shelf, least, longest + 1, limit)):
        return found.where(without_subsets(found, closed=closed))
    return None


def _within(found: Itemsets, wanted: Wanted) -> Itemsets:
    if wanted.shortest == 1 and wanted.longest == ANY_LENGTH:
        return found
    return found.where((found.sets.sizes >= wanted.shortest) & (found.sets.sizes <= wanted.longest))
