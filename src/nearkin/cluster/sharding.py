"""A history too large for one worker: each holds a shard, and every batch of questions goes to all."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

from nearkin.addresses import is_url
from nearkin.cluster.shares import rows_in, tables_of
from nearkin.cluster.spreading import Task
from nearkin.cluster.workers import Saved, Workers, is_dask_frame
from nearkin.errors import NearkinError, gathering_notices, notify
from nearkin.memory import answering, shards
from nearkin.memory.answering import Batch, Question
from nearkin.memory.intake import with_spelling
from nearkin.memory.model import Model
from nearkin.memory.shards import Facts, Offer, Shard
from nearkin.tables import Source, Table
from nearkin.tables.sources import Opening

ROW_BYTES = 30  # for each cell of a history, with its search


@dataclass
class Held:
    """A shard on a worker. If Dask moves or spills it, only its recipe goes, and it is read again."""

    saved: Saved
    opening: Opening
    span: range  # of the whole history's rows
    shares: list[tuple[Any, int]]  # each with its first row
    notices: list[str] = field(default_factory=list)
    _shard: list[Shard | None] = field(default_factory=list)

    def shard(self) -> Shard | None:
        if not self._shard:
            with gathering_notices() as self.notices:
                self._shard.append(Shard.of(self.saved.load().model, self._tables()))
        return self._shard[0]

    def _tables(self) -> Iterator[Table]:
        for table in (table for share, first in self.shares for table in tables_of(share, self.opening, first)):
            if table.first_row >= self.span.stop:
                return
            if table.first_row + len(table) > self.span.start:
                yield table.some(max(self.span.start - table.first_row, 0), self.span.stop - table.first_row)

    def __reduce__(self) -> tuple[Any, ...]:
        return Held, (self.saved, self.opening, self.span, self.shares)

    def __sizeof__(self) -> int:
        """Dask brings work to whatever is largest."""
        return ROW_BYTES * len(self.span) * len(self.opening.expected) * bool(self._shard)


def questions(
    workers: Workers, saved: Saved, question: Question, source: Source, opening: Opening, history: Source
) -> Iterator[Task]:
    learned: Model = saved.load().model
    shards.check_sharding(learned, question)
    held = _hold(workers, saved, history, opening)
    parts = list(workers.results(workers.tell(_facts, one) for one in held))
    if not any(parts):
        raise NearkinError("The history has no usable rows.")
    facts, size = (
        Facts.joined(list(filter(None, parts))),
        max(shards.BATCH_NEIGHBORS // shards.needed(learned, question), 1),
    )
    for table in (
        some for piece in _here(workers, source, opening) for some in with_spelling(learned.history, piece).slices(size)
    ):
        offers = [workers.submit(_offer, one, question, table, facts) for one in held]
        yield _answer, saved, question, table, facts, *offers


def _hold(workers: Workers, saved: Saved, history: Source, opening: Opening) -> list[Any]:
    """A shard for each worker, of as many rows."""
    if is_dask_frame(history):
        shares = list(workers.partitions(history))
    elif isinstance(history, str | os.PathLike) and not is_url(history) and history != "-":
        shares = [part.anywhere() for part in opening.parts(history)]
    else:
        raise NearkinError("A history in shards is files or a Dask DataFrame, which each worker can read for itself.")
    starts = list(accumulate(workers.results(workers.tell(rows_in, share) for share in shares), initial=0))
    count, held = len(workers), []
    for start, stop in pairwise(starts[-1] * number // count for number in range(count + 1)):
        own = [place for place in range(len(shares)) if starts[place] < stop and start < starts[place + 1]]
        firsts = [starts[place] for place in own]
        held.append(workers.submit(_read, saved, opening, (start, stop), firsts, *(shares[place] for place in own)))
    return held


def _here(workers: Workers, source: Source, opening: Opening) -> Iterator[Table]:
    if not is_dask_frame(source):
        yield from opening.pieces(source)
        return
    rows = 0
    for partition in workers.partitions(source):
        yield from tables_of(frame := partition.result(), opening, rows)
        rows += len(frame)


def _read(saved: Saved, opening: Opening, ends: tuple[int, int], firsts: list[int], *shares: Any) -> Held:
    (held := Held(saved, opening, range(*ends), list(zip(shares, firsts, strict=True)))).shard()
    return held


def _facts(held: Held) -> Facts | None:
    shard = held.shard()
    for notice in held.notices:
        notify(notice)
    return shard.facts() if shard else None


def _offer(held: Held, question: Question, table: Table, facts: Facts) -> Offer | None:
    with gathering_notices():  # the answer gives them, and once
        return shard.offer(question, table, facts) if (shard := held.shard()) else None


def _answer(saved: Saved, question: Question, table: Table, facts: Facts, *offers: Offer | None) -> Iterator[Batch]:
    model = shards.gathered(saved.load().model, question, list(filter(None, offers)), facts, len(table))
    return answering.batches(model, question, [table])
