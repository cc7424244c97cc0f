"""A table as shares of work: the files of a folder, the partitions of a Dask DataFrame, or else pieces read here."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from nearkin.cluster.workers import Workers, is_dask_frame
from nearkin.tables import Source, Table
from nearkin.tables.sources import Opening, Part

SENT_CELLS = 2**20  # in a piece that travels through the scheduler


def shares_of(
    workers: Workers, source: Source, opening: Opening, settle: Callable[[Table], Table] = lambda table: table
) -> Iterator[Any]:
    """Each is for `tables_of` on a worker. A piece that was read here knows its first row, and its file's spelling."""
    if is_dask_frame(source):
        return workers.partitions(source)
    if isinstance(source, str | os.PathLike) and len(parts := opening.parts(source)) > 1:
        return (part.anywhere() for part in parts)
    tables = map(settle, opening.pieces(source))
    return (part for table in tables for part in table.slices(max(SENT_CELLS // max(table.frame.width, 1), 1)))


def tables_of(share: Any, opening: Opening, first_row: int = 0) -> Iterator[Table]:
    if isinstance(share, Table):
        yield share
        return
    for table in opening.pieces(share):
        yield replace(table, first_row=first_row + table.first_row, pandas_index=None)


def rows_in(share: Any) -> int:
    return share.count() if isinstance(share, Part) else len(share)
