"""Read one file, whole or a piece at a time. Its first bytes give its format, so misnamed files work too."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

import polars as pl

from nearkin.addresses import is_saved
from nearkin.errors import NearkinError
from nearkin.files import explained
from nearkin.tables import spss
from nearkin.tables.delimited import read_delimited
from nearkin.tables.headers import Heading
from nearkin.tables.reading import Reading
from nearkin.tables.table import Table
from nearkin.tables.workbook import read_workbook

LARGEST_UNPACKED = 8 * 2**30
CELL_BYTES = 8  # about, in a text
SHORTEST_PIECE = 2**12  # bytes; a last piece has enough rows to tell one of totals
LONGEST_RECORD = 2**20
_CHUNK = 2**24
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_GZIP, _PARQUET, _WORKBOOKS, _SQLITE = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"SQLite format 3"


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


def is_empty(path: str) -> bool:
    """Once it is unpacked, and but for spaces or JSON's empty array."""
    with _opened(path) as (stream, _):
        return stream.read(SHORTEST_PIECE).strip() in (b"", b"[]") and not stream.read(1)


def rows_stated(path: str) -> int | None:
    """Of a Parquet file, which need not be read for that."""
    with _opened(path) as (stream, is_plain_file), _as_format(path, "Parquet"):
        return _count(_scan(Path(path).expanduser())) if is_plain_file and stream.read(4) == _PARQUET else None


def read_file(path: str, reading: Reading, heading: Heading, cells: int | None) -> Generator[Table]:
    """Pieces of about so many cells, or with None the whole. A workbook, an SPSS file and a JSON array come whole."""
    name = name_of(path)
    with _opened(path) as (stream, is_plain_file):
        start = stream.read(SHORTEST_PIECE)
        if start.startswith(_SQLITE):
            raise NearkinError(f'{name} is a database. Name its table, as in "sqlite:///{name}#customers".')
        if is_saved(path):
            raise NearkinError(f"{name} holds what was learned, and a table is needed here.")
        if start.startswith(_PARQUET):
            with _as_format(name, "Parquet"):
                for frame in _parquet(Path(path).expanduser() if is_plain_file else _rest(start, stream, name), cells):
                    yield Table(frame, name, reading)
        elif start.startswith(_WORKBOOKS):
            frame, has_header = read_workbook(_rest(start, stream, name), name, reading, heading)
            yield Table(frame, name, replace(reading, header=has_header))
        elif start.startswith(spss.MAGIC):
            frame, codes = spss.read_spss(_rest(start, stream, name), name, reading.encoding)
            yield Table(frame, name, reading, codes=codes)
        else:
            is_whole = cells is None or start.removeprefix(codecs.BOM_UTF8).lstrip()[:1] == b"["
            chunks = _chunks(start, stream, None if is_whole else cast(int, cells) * CELL_BYTES, name)
            yield from _text_tables(_at_records(_decoded(chunks, name, reading.encoding)), name, reading, heading)


@contextmanager
def _opened(path: str) -> Iterator[tuple[BinaryIO, bool]]:
    """The unpacked bytes, and whether they are those of a file that can be opened again."""
    with explained("read", name_of(path)), ExitStack() as stack:
        file = Path(path).expanduser()
        stream = sys.stdin.buffer if path == "-" else stack.enter_context(file.open("rb"))
        if not cast(io.BufferedReader, stream).peek(2).startswith(_GZIP):
            yield stream, path != "-" and file.is_file()
            return
        try:
            yield cast(BinaryIO, stack.enter_context(gzip.open(stream))), False
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise NearkinError(f"{name_of(path)} is damaged or cut short: {error}.") from error


@contextmanager
def _as_format(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith(("polars", "pyarrow")):  # Arrow is imported only for long files
            raise
        raise NearkinError(f"Cannot read {name} as {kind}: {str(error).splitlines()[0]}") from error


def _rest(start: bytes, stream: BinaryIO, name: str) -> bytes:
    whole, is_packed = io.BytesIO(), isinstance(stream, gzip.GzipFile)
    while whole.write(start):
        if is_packed and whole.tell() > LARGEST_UNPACKED // 8:
            _check_unpacked(stream, name)
            is_packed = not _can_rewind(stream)
        start = stream.read(_CHUNK)
    return whole.getvalue()


def _check_unpacked(stream: BinaryIO, name: str) -> None:
    """A file is skimmed to its end before more of it is held. A pipe shows its size only as it comes."""
    here = stream.tell()
    if (stream.seek(LARGEST_UNPACKED + 1) if _can_rewind(stream) else here) > LARGEST_UNPACKED:
        raise NearkinError(f"{name} unpacks to over {LARGEST_UNPACKED >> 30} GB. Split it.")
    stream.seek(here)


def _can_rewind(stream: BinaryIO) -> bool:
    return cast(BinaryIO, cast(gzip.GzipFile, stream).fileobj).seekable()


def _scan(source: Path | bytes) -> pl.LazyFrame:
    return pl.scan_parquet(source, glob=False, hive_partitioning=False)


def _count(scan: pl.LazyFrame) -> int:
    return int(scan.select(pl.len()).collect().item())


def _parquet(source: Path | bytes, cells: int | None) -> Iterator[pl.DataFrame]:
    scan = _scan(source)
    rows = 0 if cells is None else max(cells // max(scan.collect_schema().len(), 1), 1)
    if not rows or isinstance(source, bytes) or _count(scan) <= rows:
        yield scan.collect()
        return
    from pyarrow import parquet

    with parquet.ParquetFile(source, buffer_size=2**20, pre_buffer=False) as file:
        yield from map(pl.DataFrame, file.iter_batches(rows, use_threads=False))


def _chunks(start: bytes, stream: BinaryIO, size: int | None, name: str) -> Iterator[tuple[bytes, bool]]:
    """Whole lines, and whether they are the last."""
    while size is not None:
        data, start = start + stream.read(size) + stream.readline(LARGEST_UNPACKED >> 3), stream.read(SHORTEST_PIECE)
        if len(start) < SHORTEST_PIECE:
            yield data + start, True
            return
        yield data, False
    yield _rest(start, stream, name), True


def _decoded(chunks: Iterable[tuple[bytes, bool]], name: str, encoding: str | None) -> Iterator[tuple[str, bool]]:
    decode: Callable[[bytes, bool], str] | None = None
    for data, is_last in chunks:
        if not (is_last or encoding) and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "utf-16"  # whose lines do not end where the bytes' do
        try:
            decode = decode or (codecs.getincrementaldecoder(encoding)().decode if encoding else None)
            text = decode(data, is_last).removeprefix("\ufeff") if decode else _recognized(data, name)
        except (UnicodeError, LookupError) as error:
            raise NearkinError(f"Cannot read {name} as {encoding}: {error}.") from error
        del data
        yield text, is_last


def _recognized(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    # The library ranks by how like prose a reading is, which for a table can put Windows-1252 before UTF-8.
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None:
        raise NearkinError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding.")
    return str(text)


def _at_records(texts: Iterable[tuple[str, bool]]) -> Iterator[tuple[str, bool]]:
    """A line that ends inside quotation marks waits for the next piece, unless the mark is a stray one far back."""
    rest = ""
    for text, is_last in texts:
        text = rest + text
        cut = end = len(text) if is_last else text.rfind("\n") + 1
        is_open = not is_last and text.count('"', 0, end) % 2
        while is_open and cut > max(end - LONGEST_RECORD, 0):
            cut, after = text.rfind("\n", 0, cut - 1) + 1, cut
            is_open ^= text.count('"', cut, after) % 2
        cut = end if is_open else cut
        rest = text[cut:]
        if cut or is_last:
            yield text[:cut], is_last


def _text_tables(texts: Iterator[tuple[str, bool]], name: str, reading: Reading, heading: Heading) -> Iterator[Table]:
    first = next(texts)
    start, texts = first[0][:1000].lstrip(), chain(iter([first]), texts)
    del first
    if start.startswith("{") or (start.startswith("[") and start[1:].lstrip().startswith("{")):
        read, names = pl.read_ndjson if start.startswith("{") else pl.read_json, list[str]()
        for text in (text for text, _ in texts if text.strip()):
            with _as_format(name, "JSON, in which a blank is null and not NaN"):
                frame = read(text.encode(), infer_schema_length=None)
            frame = frame.with_columns(pl.lit(None).alias(one) for one in names if one not in frame)
            names = frame.columns
            yield Table(frame, name, reading, is_keyed=True)
    else:
        for frame, separator, has_header in read_delimited(texts, name, reading.separator, heading):
            yield Table(frame, name, replace(reading, separator=separator, header=has_header))
