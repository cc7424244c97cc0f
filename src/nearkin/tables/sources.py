"""The one door for tables: any file, folder, query or frame becomes a `Table`, or several in turn."""

import os
import sys
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.addresses import is_file, is_url
from nearkin.errors import NearkinError, gathering_notices
from nearkin.tables import formats
from nearkin.tables.grid import check_distinct
from nearkin.tables.headers import Heading
from nearkin.tables.joining import stacked
from nearkin.tables.parts import Head, check_columns, find_parts, spelled_as, with_values
from nearkin.tables.reading import Reading
from nearkin.tables.table import Table

# A path, a folder or pattern of parts, a database's URL, "-" for standard input, a frame, or dictionaries.
type Source = Any

PIECE_CELLS = 2**22
HEAD_CELLS = 2**14  # are enough to find a part's columns
HELD_ROWS = 250_000  # of a frame, at a time


@dataclass(frozen=True)
class Part:
    """One file or query, and how to read it."""

    address: str
    reading: Reading
    heading: Heading
    values: dict[str, str | None] = field(default_factory=dict)  # from the names of its folders
    columns: dict[str, pl.DataType] | None = None  # that all parts must have
    settled: dict[tuple[str, str], object] = field(default_factory=dict)  # of the spelling, by all parts of a table

    @property
    def name(self) -> str:
        if not is_url(self.address):
            return formats.name_of(self.address)
        from nearkin.tables import sql

        return sql.name_of(self.address)

    def anywhere(self) -> Part:
        """For a process with another working folder."""
        return replace(self, address=str(Path(self.address).expanduser().absolute()))

    def count(self) -> int:
        """Its rows."""
        with gathering_notices():
            return formats.rows_stated(self.address) or sum(map(len, self.pieces(PIECE_CELLS)))

    def pieces(self, cells: int | None) -> Iterator[Table]:
        """Of about so many cells, or with None as large as they come."""
        if is_url(self.address):
            from nearkin.tables import sql

            tables: Generator[Table] = (Table(frame, self.name, self.reading) for frame in sql.read(self.address))
        else:
            tables = formats.read_file(self.address, self.reading, self.heading, cells)
        rows = 0
        with closing(tables):
            for table in tables:
                table = with_values(table, self.values)
                table = spelled_as(table, self.columns) if self.columns else table
                name = f"{table.name} (from row {rows:,})" if rows else table.name
                yield replace(table, name=name, settled=self.settled if cells else None)
                rows += len(table)


@dataclass(frozen=True)
class Opening:
    """How to read tables of one kind. The `expected` column names tell a file's header from a title above it.

    A `bare` table is of a kind that often comes without a header, or with only spaces between its cells.
    A `ragged` file has a list on each line, and gives one column of lists. With None, its lines decide that.
    """

    reading: Reading
    expected: Sequence[str] = ()
    bare: bool = False
    ragged: bool | None = False

    def table(self, source: Source) -> Table:
        if not isinstance(source, str | os.PathLike):
            return _held(source, self.reading)
        parts = self.parts(source)
        first, *others = (table for part in parts for table in part.pieces(None))
        if not others:
            return first
        name = first.name if len(parts) == 1 else os.fspath(source)
        return replace(first, frame=stacked([table.frame for table in (first, *others)]), name=name)

    def pieces(self, source: Source, cells: int | None = None) -> Iterator[Table]:
        """The same in pieces of about so many cells, each of which knows its `first_row`. There is at least one."""
        if isinstance(source, str | os.PathLike | Part):
            parts = [source] if isinstance(source, Part) else self.parts(source)
            tables: Iterator[Table] = (table for part in parts for table in part.pieces(cells or PIECE_CELLS))
        elif isinstance(source, pl.LazyFrame):
            tables = (_held(frame, self.reading) for frame in source.collect_batches(chunk_size=HELD_ROWS))
        else:
            tables = _held(source, self.reading).slices(HELD_ROWS)
        rows, table = 0, None
        for table in tables:
            yield replace(table, first_row=rows)
            rows += len(table)
        if table is None:
            yield _held(source, self.reading)

    def parts(self, source: str | os.PathLike[str]) -> list[Part]:
        """The files of a table, once all have shown the same columns; or its one file or query."""
        address, header = os.fspath(source), self.reading.header
        heading = Heading(self.expected, header if self.bare or header is not None else True, self.bare, self.ragged)
        found = None if is_url(address) else find_parts(address)
        parts = {path: Part(path, self.reading, heading, values) for path, values in (found or {address: {}}).items()}
        if len(parts) == 1:
            return list(parts.values())
        with gathering_notices():  # they come again when the part is read
            heads = {path: Head.of(next(part.pieces(HEAD_CELLS)), part.values) for path, part in parts.items()}
        columns = check_columns(heads)
        settled = dict[tuple[str, str], object]()
        return [replace(part, columns=columns, settled=settled) for part in parts.values()]


def open_table(source: Source, reading: Reading, expected: Sequence[str] = (), *, bare: bool = False) -> Table:
    return Opening(reading, expected, bare).table(source)


def path_of(source: Source) -> str | None:
    """The full path of a table that is a file. A URL, which may have a password, is none."""
    return str(Path(source).expanduser().absolute()) if is_file(source) else None


def _held(source: Source, reading: Reading) -> Table:
    """A table that is in this program's memory."""
    if isinstance(source, pl.DataFrame):
        return Table(source, "the table", reading)
    if (pandas := sys.modules.get("pandas")) and isinstance(source, pandas.DataFrame):
        return Table(_from_pandas(source), "the table", reading, source.index)
    if isinstance(source, pl.LazyFrame):
        return Table(source.collect(), "the table", reading)
    is_records = isinstance(source, list) and all(isinstance(row, Mapping) for row in source)
    if is_records or isinstance(source, dict) or hasattr(source, "__arrow_c_stream__"):
        try:
            return Table(pl.DataFrame(source, strict=False, infer_schema_length=None), "the table", reading)
        except (pl.exceptions.PolarsError, TypeError, UnicodeError) as error:
            raise NearkinError(f"Cannot make a table of this {type(source).__name__}: {error}") from error
    raise NearkinError(f"A table is a path, or a Polars, pandas or Arrow frame, not a {type(source).__name__}.")


def _from_pandas(frame: Any) -> pl.DataFrame:
    """A named index becomes a column, a period its first day, an interval or a mix of types text; order is kept."""
    import pyarrow

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    parts = [*((name, frame.index.get_level_values(name)) for name in levels), *frame.items()]
    check_distinct([str(name) for name, _ in parts], "the table")
    columns, orders = {}, {}
    for name, cells in parts:
        if getattr(cells.dtype, "ordered", False) and all(isinstance(one, str) for one in cells.dtype.categories):
            orders[str(name)] = pl.Enum(list(cells.dtype.categories))
        kind = getattr(cells.dtype, "categories", cells).dtype.name
        if kind.startswith(("period", "interval")):
            is_period = cells.dtype.name.startswith("period")
            cells = cells.array.to_timestamp() if is_period else cells.astype("string")
        try:
            columns[str(name)] = pyarrow.array(cells, from_pandas=True)
        except pyarrow.ArrowException, OverflowError:
            columns[str(name)] = pyarrow.array(cells.astype("string"), from_pandas=True)
    table = pl.DataFrame(pyarrow.table(columns))
    return pl.DataFrame([cells.cast(orders.get(cells.name, cells.dtype)) for cells in table]) if orders else table
