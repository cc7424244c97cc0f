"""Write a result, which may come in batches: to a file in the format of its extension, a folder, or a database."""

import datetime
import gzip
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from nearkin.addresses import is_url
from nearkin.errors import NearkinError, quote
from nearkin.files import PathLike, explained, replacing, replacing_folder
from nearkin.tables.formulas import guard_cells
from nearkin.tables.joining import stacked
from nearkin.tables.labels import as_text
from nearkin.threads import counting

type Frames = Iterable[pl.DataFrame]  # at least one, and all with the same columns
type Writer = Callable[[Frames, BinaryIO], None]
type Sink = PathLike | Callable[[Frames], int]  # where a result goes, or what takes it and counts its rows

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
EXACT_IN_A_SHEET = 10**15
BATCH_ROWS = 100_000
BATCH_CELLS = 2**22  # of a result, before it is written
PART = "nearkin-{:06}-{:06}.parquet"


def check_sink(sink: Sink) -> None:
    """Call it before long work, to refuse early what could not be written."""
    if is_url(sink):
        from nearkin.tables import sql

        sql.check_sink(str(sink))
    elif is_folder(sink):
        _check_folder(Path(str(sink)).expanduser())
    elif not callable(sink):
        _writer_for(sink)


def is_folder(sink: Sink | None) -> bool:
    """A name with no extension is that of a folder of Parquet parts."""
    return not (sink is None or callable(sink) or is_url(sink)) and (
        not Path(str(sink)).suffix or Path(str(sink)).is_dir()
    )


def write_table(result: pl.DataFrame | Frames, sink: Sink) -> int:
    """Write all rows and return how many or, on any failure, leave what was there as it was."""
    check_sink(sink)
    frames, sizes = [result] if isinstance(result, pl.DataFrame) else counting(result, len), list[int]()
    if callable(sink):
        return sink(frames)

    def measured(frame: pl.DataFrame) -> pl.DataFrame:
        sizes.append(frame.height)
        return frame

    frames = map(measured, frames)
    if is_url(sink):
        from nearkin.tables import sql

        sql.write(_alike(frames), str(sink))
    elif is_folder(sink):
        with replacing_folder(sink) as folder:
            for number, frame in enumerate(_alike(frames)):
                write_table(frame, folder / PART.format(0, number))
    else:
        with replacing(sink) as file:
            _writer_for(sink)(frames, file)
    return sum(sizes)


def write_csv(frames: Frames, file: BinaryIO, separator: str = ",") -> None:
    """Write UTF-8 text in which no cell can run as a formula."""
    for number, frame in enumerate(frames):
        safe = guard_cells(flattened(frame))
        for start in range(0, max(safe.height, 1), BATCH_ROWS):
            batch = safe.slice(start, BATCH_ROWS)
            file.write(batch.write_csv(separator=separator, include_header=not (number or start)).encode())


def _writer_for(path: PathLike) -> Writer:
    name = Path(path).name.lower()
    extension = Path(name.removesuffix(".gz")).suffix + ".gz" * name.endswith(".gz")
    if extension not in _WRITERS:
        raise NearkinError(f"Cannot tell the format of {path}. End its name in one of {' '.join(_WRITERS)}.")
    return _WRITERS[extension]


def _check_folder(path: Path) -> None:
    with explained("write", path):
        if path.exists() and not (
            path.is_dir() and all(re.fullmatch(r"nearkin-[\d-]+\.parquet", one.name) for one in path.iterdir())
        ):
            raise NearkinError(f"{path} is not a folder of earlier results, and would be lost. Give -o another name.")


def _alike(frames: Frames) -> Iterator[pl.DataFrame]:
    """All in the types of the first that has rows. A column that was copied from the input can change its type."""
    kinds, frame = None, None
    for frame in frames:
        if len(frame):
            kinds = kinds or {name: pl.String() if kind == pl.Null else kind for name, kind in frame.schema.items()}
            yield frame.with_columns(
                _fitted(cells, kinds[cells.name]) for cells in frame if cells.dtype != kinds[cells.name]
            )
    if kinds is None and frame is not None:
        yield frame


def _fitted(cells: pl.Series, kind: pl.DataType) -> pl.Series:
    if not cells.count():
        return pl.Series(cells.name, dtype=kind).clear(len(cells))
    if not (kind.is_nested() or cells.dtype.is_nested()):
        fitted = as_text(cells) if kind == pl.String else cells.cast(kind, strict=False)
        if as_text(fitted).equals(as_text(cells)):
            return fitted
    raise NearkinError(
        f"Column {quote(cells.name)} is of type {kind} at first, and then {cells.dtype}. "
        "Give it one type, or write a .csv file."
    )


def make_alike(folder: Path) -> None:
    """Give the parts that several processes wrote the same types, as one process would have."""
    paths = sorted(folder.iterdir())
    schemas = [pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema() for path in paths]
    if any(schema != schemas[0] for schema in schemas):
        for number, frame in enumerate(_alike(pl.read_parquet(path, glob=False) for path in paths)):
            write_table(frame, folder / f".{number}.parquet")
        for path in paths:
            path.unlink()
        for path in list(folder.iterdir()):
            path.rename(folder / PART.format(0, int(path.stem[1:])))


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """A frame with text in the place of what a cell cannot hold. A list is joined by `|`."""
    flat = frame.with_columns((cs.categorical() | cs.enum()).cast(pl.String), cs.duration().dt.to_string())
    lists = (
        cells for cells in flat.iter_columns() if isinstance(cells.dtype, pl.List) and not cells.dtype.inner.is_nested()
    )
    flat = flat.with_columns(cells.cast(pl.List(pl.String)).list.join("|") for cells in lists)
    nested = [cells for cells in flat.iter_columns() if cells.dtype.is_nested() or cells.dtype == pl.Binary]
    texts = ([None if cell is None else str(cell) for cell in cells.to_list()] for cells in nested)
    return flat.with_columns(pl.Series(cells.name, text, pl.String) for cells, text in zip(nested, texts, strict=True))


def _write_tsv(frames: Frames, file: BinaryIO) -> None:
    write_csv(frames, file, "\t")


def _write_json_lines(frames: Frames, file: BinaryIO) -> None:
    file.writelines(batch.write_ndjson().encode() for frame in frames for batch in frame.iter_slices(BATCH_ROWS))


def _write_parquet(frames: Frames, file: BinaryIO) -> None:
    rest = _alike(frames)
    if len(first := list(islice(rest, 2))) == 1:  # which spares importing Arrow
        first[0].write_parquet(packed := io.BytesIO())  # Polars would report a full disk as an error of its own
        file.write(packed.getbuffer())
        return
    from pyarrow import parquet

    with parquet.ParquetWriter(file, first[0].to_arrow().schema, compression="zstd") as writer:
        for frame in chain((first.pop(0) for _ in range(2)), rest):
            writer.write_table(frame.to_arrow())


def _write_workbook(frames: Frames, file: BinaryIO) -> None:
    """Every text goes in through `write_string`, which unlike `write` never makes a formula or a link."""
    import xlsxwriter

    held = list[pl.DataFrame]()
    for frame in frames:
        held.append(frame)
        if sum(map(len, held)) >= SHEET_ROWS or frame.width > SHEET_COLUMNS:
            raise NearkinError(
                f"{sum(map(len, held)):,} rows of {frame.width:,} columns do not fit a sheet. Use .csv or .parquet."
            )
    frame = stacked(held)
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        shown = {datetime.datetime: "yyyy-mm-dd hh:mm:ss", datetime.date: "yyyy-mm-dd", datetime.time: "hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in shown.items()}
        sheet.freeze_panes(1, 0)
        for column, cells in enumerate(flattened(frame).iter_columns()):
            sheet.write_string(0, column, cells.name, bold)
            sheet.set_column(column, column, max(len(cells.name) + 2, 20 if cells.dtype.is_temporal() else 12))
            for row, cell in enumerate(cells.to_list(), 1):
                if isinstance(cell, str) and len(cell) > CELL_CHARACTERS:
                    raise NearkinError(f"A text in {quote(cells.name)} is too long for a sheet. Use .csv or .parquet.")
                if isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= EXACT_IN_A_SHEET):
                    sheet.write_string(row, column, str(cell))
                elif cell is not None:
                    sheet.write(row, column, cell, formats.get(type(cell)))
    file.write(packed.getbuffer())


def _gzipped(writer: Writer) -> Writer:
    def write(frames: Frames, file: BinaryIO) -> None:
        with gzip.GzipFile("", "wb", compresslevel=4, fileobj=file) as packed:
            writer(frames, packed)  # type: ignore[arg-type]

    return write


_TEXT_WRITERS: dict[str, Writer] = {".csv": write_csv, ".tsv": _write_tsv, ".jsonl": _write_json_lines}
_WRITERS = {**_TEXT_WRITERS, ".xlsx": _write_workbook, ".parquet": _write_parquet} | {
    f"{extension}.gz": _gzipped(writer) for extension, writer in _TEXT_WRITERS.items()
}
