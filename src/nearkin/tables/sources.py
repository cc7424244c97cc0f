"""The one door for tables: any file or frame becomes a `Table`."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from nearkin.errors import NearkinError
from nearkin.files import explained
from nearkin.tables.delimited import read_delimited
from nearkin.tables.grid import check_distinct
from nearkin.tables.headers import Heading
from nearkin.tables.reading import Reading
from nearkin.tables.table import Table
from nearkin.tables.workbook import read_workbook

Source: TypeAlias = Any  # a path, "-" for standard input, a Polars, pandas or Arrow frame, or dictionaries

LARGEST_UNPACKED = 8 * 2**30
_CHUNK = 2**24
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_table(
    source: Source, reading: Reading, expected: Sequence[str] = (), *, bare: bool = False, ragged: bool | None = False
) -> Table:
    """Read a table. The `expected` column names tell a file's header from a title above it.

    A `bare` table is of a kind that often comes without a header, or with only spaces between its cells.
    A `ragged` file has a list on each line, and gives one column of lists. With None, its lines decide that.
    """
    if isinstance(source, pl.DataFrame):
        return Table(source, "the table", reading)
    if isinstance(source, str | os.PathLike):
        has_header = reading.header if bare or reading.header is not None else True
        return _open_file(os.fspath(source), reading, Heading(expected, has_header, bare, ragged))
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


def path_of(source: Source) -> str | None:
    """The full path of a table that is a file."""
    return str(Path(source).expanduser().absolute()) if isinstance(source, str | os.PathLike) else None


def _open_file(path: str, reading: Reading, heading: Heading) -> Table:
    """A file's first bytes give its format, so standard input and misnamed files work too."""
    name = "standard input" if path == "-" else path
    with explained("read", name):
        data = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
    if data.startswith(_GZIP):
        data = _unpack(data, name)
    if data.startswith(_WORKBOOKS):
        frame, has_header = read_workbook(data, name, reading, heading)
        return Table(frame, name, replace(reading, header=has_header))
    try:
        if data.startswith(_PARQUET):
            return Table(pl.read_parquet(data), name, reading)
        text = _decode(data, name, reading.encoding)
        start = text[:1000].lstrip()
        if start.startswith("{"):
            return Table(pl.read_ndjson(text.encode(), infer_schema_length=None), name, reading)
        if start.startswith("[") and start[1:].lstrip().startswith("{"):
            return Table(pl.read_json(text.encode(), infer_schema_length=None), name, reading)
    except pl.exceptions.PolarsError as error:
        kind = "Parquet" if data.startswith(_PARQUET) else "JSON, in which a blank is null and not NaN"
        raise NearkinError(f"Cannot read {name} as {kind}: {str(error).splitlines()[0]}") from error
    del data
    frame, separator, has_header = read_delimited(text, name, reading.separator, heading)
    return Table(frame, name, replace(reading, separator=separator, header=has_header))


def _unpack(data: bytes, name: str) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while unpacked.write(file.read(_CHUNK)):
                if unpacked.tell() > LARGEST_UNPACKED:
                    raise NearkinError(f"{name} unpacks to over {LARGEST_UNPACKED >> 30} GB. Split it.")
    except (OSError, EOFError, zlib.error) as error:
        raise NearkinError(f"{name} is damaged or cut short: {error}.") from error
    return unpacked.getvalue()


def _decode(data: bytes, name: str, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise NearkinError(f"Cannot read {name} as {encoding}: {error}.") from error
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    # The library ranks by how like prose a reading is, which for a table can put Windows-1252 before UTF-8.
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None:
        raise NearkinError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding.")
    return str(text)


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
        except (pyarrow.ArrowException, OverflowError):
            columns[str(name)] = pyarrow.array(cells.astype("string"), from_pandas=True)
    table = pl.DataFrame(pyarrow.table(columns))
    return pl.DataFrame([cells.cast(orders.get(cells.name, cells.dtype)) for cells in table]) if orders else table
