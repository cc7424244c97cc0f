"""Other ways to cut a long table than it came in: by a key, or as a random sample."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.tables.ids import Ids, id_column, trimmed
from nearkin.tables.joining import stacked
from nearkin.tables.spool import Spool
from nearkin.tables.table import Table

BUCKETS = 256


def split_by(table: Table, key: str | None, buckets: int) -> list[pl.DataFrame]:
    """Rows with the same id go to the same bucket, on any machine. With no key, rows are dealt in turn."""
    places = np.arange(len(table)) % buckets
    if key is not None:
        ids, numbers = Ids.of(id_column(table, key))
        places = np.array([*(zlib.crc32(text.encode()) for text in trimmed(ids.values)), 0])[numbers] % buckets
    order = places.astype(np.uint16).argsort(kind="stable")
    frame, edges = table.frame[order], places[order].searchsorted(np.arange(buckets + 1)).tolist()
    return [frame[start:stop] for start, stop in zip(edges, edges[1:], strict=False)]  # noqa: RUF007


def grouped(pieces: Iterator[Table], key: str) -> Iterator[Table]:
    """Pieces of about the same size, with all rows of an id in one. If there are several, their order is lost."""
    first, second = next(pieces), next(pieces, None)
    if second is None:
        yield first
        return
    pattern, size = replace(first, frame=first.frame.clear(), settled=None), 0
    with Spool() as spool:
        held: list[list[int]] = [[] for _ in range(BUCKETS)]
        for table in chain([first, second], pieces):
            size = max(size, len(table))
            for numbers, frame in zip(held, split_by(table, key, BUCKETS), strict=True):
                numbers += [spool.put(frame)] if len(frame) else []
        frames: list[pl.DataFrame] = []
        for bucket, numbers in enumerate(held, 1):
            frames += map(spool.get, numbers)
            if frames and (sum(map(len, frames)) >= size or bucket == BUCKETS):
                yield replace(pattern, frame=stacked(frames))
                frames = []


def sampled(pieces: Iterator[Table], rows: int) -> Table:
    """So many of the rows at random, in their order. It never holds more than twice that, and a piece."""
    random, first = np.random.default_rng(0), next(pieces)
    frames, tickets, limit = list[pl.DataFrame](), np.zeros(0), 1.0
    for table in chain([first], pieces):
        drawn = random.random(len(table))
        frames, tickets = [*frames, table.frame.filter(drawn < limit)], np.append(tickets, drawn[drawn < limit])
        if len(tickets) > 2 * rows:
            limit = _limit(tickets, rows)
            frames, tickets = [stacked(frames).filter(tickets < limit)], tickets[tickets < limit]
    return replace(
        first, frame=stacked(frames).filter(tickets < _limit(tickets, rows)), settled=None, pandas_index=None
    )


def _limit(tickets: Floats, rows: int) -> float:
    return float(np.partition(tickets, rows)[rows]) if len(tickets) > rows else 1.0
