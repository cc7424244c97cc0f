"""Too many baskets: their lines are dealt into heaps, each order whole, and the workers mine those in two passes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from operator import getitem
from typing import Any, NamedTuple

import polars as pl

from nearkin.baskets import Baskets, passes
from nearkin.baskets.forms import Form
from nearkin.baskets.itemsets import Itemsets
from nearkin.baskets.limits import Limit
from nearkin.baskets.passes import Census, Whole
from nearkin.baskets.recognition import completed
from nearkin.baskets.store import NoItemsError, Store
from nearkin.cluster.shares import rows_in, shares_of, tables_of
from nearkin.cluster.workers import Workers
from nearkin.errors import NearkinError, gathering_notices, notify
from nearkin.tables import Result, Source, Table
from nearkin.tables.joining import stacked
from nearkin.tables.regrouping import split_by
from nearkin.tables.sources import Opening

HEAP_ROWS = 20_000_000


@dataclass(frozen=True)
class SpreadBaskets:
    """Baskets on a cluster's workers. It has the `itemsets` and `rules` of `Baskets`, with the same options."""

    _baskets: Baskets

    def itemsets(self, *thresholds: Any, **options: Any) -> Result:
        return self._baskets.itemsets(*thresholds, **options)

    def rules(self, *thresholds: Any, **options: Any) -> Result:
        if options.get("negative") or options.get("known"):
            raise NearkinError("negative and known look into single baskets, and so do not go with a cluster.")
        return self._baskets.rules(*thresholds, **options)

    def __str__(self) -> str:
        return str(self._baskets)

    def __len__(self) -> int:
        return len(self._baskets)


class Heap(NamedTuple):
    store: Store | None  # None if it has no basket
    notices: list[str]


def read(
    workers: Workers, source: Source, opening: Opening, form: Form, virtual: Sequence[str], by_customer: bool
) -> SpreadBaskets:
    shares = list(shares_of(workers, source, opening))
    sizes = list(workers.results(workers.tell(rows_in, share) for share in shares))
    first = next(compress(shares, sizes), shares[0])
    pattern, form = next(workers.results([workers.tell(_recognize, first, opening, form)]))
    key = form.customer if by_customer else form.order[0] if form.order else None
    count = len(workers) * -(-max(sum(sizes), 1) // (HEAP_ROWS * len(workers)))
    dealt = [workers.submit(_deal, share, opening, key or None, count) for share in shares]
    heaps = [
        workers.submit(
            _heap, pattern, form, virtual, by_customer, *(workers.submit(getitem, one, place) for one in dealt)
        )
        for place in range(count)
    ]
    censuses = list(workers.results(workers.tell(_census, heap) for heap in heaps))
    if not any(censuses):
        raise NearkinError(f"{pattern.name} has no {'baskets with a customer' if by_customer else 'items'}.")
    whole = Whole.of(list(filter(None, censuses)))
    if left_out := whole.orders.left_out:
        notify(f"Left out of the orders: {whole.orders.losses(left_out)}.")
    filled = list(
        zip((heap for heap, census in zip(heaps, censuses, strict=True) if census), whole.numbers, strict=True)
    )

    def in_each(work: Any, *arguments: Any) -> list[Any]:
        return list(workers.results(workers.tell(_on_store, work, *pair, *arguments) for pair in filled))

    def mine(least: int, longest: int, limit: Limit) -> Itemsets | None:
        found = in_each(passes.candidates, whole.shelf.frequent(least), (least, len(whole.shelf)), longest, limit)
        if any(part is None for part in found):
            return None
        sets = passes.united(found)
        return passes.confirmed(sets, in_each(passes.counted, sets), least, limit)

    return SpreadBaskets(Baskets(whole.store(form, mine)))


def _recognize(share: Any, opening: Opening, form: Form) -> tuple[Table, Form]:
    """The first rows decide the form for all."""
    table = next(tables_of(share, opening))
    return replace(table, frame=table.frame.clear(), name="a share of the orders", settled=None), completed(form, table)


def _deal(share: Any, opening: Opening, key: str | None, count: int) -> list[pl.DataFrame]:
    with gathering_notices():
        pieces = [split_by(table, key, count) for table in tables_of(share, opening)]
    return [stacked(frames) for frames in zip(*pieces, strict=True)]


def _heap(pattern: Table, form: Form, virtual: Sequence[str], by_customer: bool, *frames: pl.DataFrame) -> Heap:
    with gathering_notices() as notices:
        try:
            store = Store.read(replace(pattern, frame=stacked(frames)), form, virtual, None, by_customer)
        except NoItemsError:
            return Heap(None, notices)
        store.shelf(None, None)
        return Heap(store, notices)


def _census(heap: Heap) -> Census | None:
    for notice in heap.notices:
        if not notice.startswith("Left out"):  # those lines are added up, and told once
            notify(notice)
    return Census.of(heap.store) if heap.store else None


def _on_store(work: Any, heap: Heap, *arguments: Any) -> Any:
    return work(heap.store, *arguments)
